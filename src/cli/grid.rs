//! `tune grid`: writes the study that its arguments describe, and runs it.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};

use super::load::StudyFile;
use super::{Usage, run};
use crate::space::Value;
use crate::spec::Source;

const EXAMPLE: &str = "\
Run it again with more values or seeds, and only the missing runs start.

Example:
  tune grid --seeds 3 lr=1e-3,1e-4 batch=64,256 -- python train.py
  tune status train.tune";

/// Run a command on every combination of some values, with no study file
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct GridArgs {
    /// Run each combination on the seeds 0 to N-1, passed as --seed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seeds: Option<u32>,
    /// The study directory [default: named after the command, such as train.tune]
    #[arg(long)]
    dir: Option<String>,
    #[command(flatten)]
    flags: run::Flags,
    /// A parameter and its values, passed as typed. A comma in brackets or after a backslash is part of the value
    #[arg(value_name = "NAME=V1,V2")]
    axes: Vec<String>,
    /// The command, after `--`
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn execute(args: GridArgs) -> anyhow::Result<ExitCode> {
    let (text, overrides) = (study_text(&args)?, args.flags.overrides.clone());
    let source = Source {
        name: "tune grid".to_owned(),
        text,
        overrides,
        ..Source::default()
    };
    let root = std::env::current_dir().context("cannot open the current folder")?;
    let file = StudyFile::new(
        source,
        root,
        Path::new(&format!("{}.tune", study_name(&args.command))),
    )?;
    run::start(file, &args.flags)
}

fn study_text(args: &GridArgs) -> anyhow::Result<String> {
    let command = match &args.command[..] {
        [line] if !Path::new(line).exists() => string(line),
        words => list(words.iter().map(|word| string(word))),
    };
    let mut lines = vec![format!("command = {command}"), "mode = \"grid\"".to_owned()];
    lines.extend(
        args.dir
            .as_deref()
            .map(|dir| format!("dir = {}", string(dir))),
    );
    lines.push("[space]".to_owned());
    let mut names = Vec::new();
    for axis in &args.axes {
        let Some((name, values)) = axis.split_once('=') else {
            bail!(Usage(format!(
                "`{axis}` is not NAME=V1,V2\n  = hint: put no space after a comma, and the command after `--`"
            )));
        };
        if names.contains(&name) {
            bail!(Usage(format!(
                "`{name}` is given twice\n  = hint: list all its values at once: {name}=V1,V2"
            )));
        }
        names.push(name);
        let values = split_values(values);
        if values.iter().any(String::is_empty) {
            bail!(Usage(format!(
                "`{axis}` has an empty value\n  = hint: put no space after a comma"
            )));
        }
        // Even one value is a choice, so that another may take its place in the same study.
        lines.push(format!(
            "{} = {}",
            string(name),
            list(values.iter().map(|value| literal(value)))
        ));
    }
    lines.extend(["[args]", "bools = \"value\"", "quote = false"].map(String::from));
    lines.extend(args.seeds.map(|count| format!("[seeds]\ncount = {count}")));
    Ok(lines.join("\n") + "\n")
}

fn split_values(text: &str) -> Vec<String> {
    let (mut values, mut value, mut depth) = (Vec::new(), String::new(), 0_usize);
    let nests = text.matches(['[', '(', '{']).count() == text.matches([']', ')', '}']).count();
    for character in text.chars() {
        match character {
            ',' if value.ends_with('\\') => drop(value.pop()),
            ',' if depth == 0 => {
                values.push(std::mem::take(&mut value));
                continue;
            }
            '[' | '(' | '{' if nests => depth += 1,
            ']' | ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        value.push(character);
    }
    values.push(value);
    values
}

/// A number or a boolean if that is passed exactly as it was typed, and otherwise text.
fn literal(typed: &str) -> String {
    match serde_json::from_str(typed) {
        Ok(Value::Null | Value::List(_) | Value::Text(_)) | Err(_) => string(typed),
        Ok(value) if value.to_string() == typed => typed.to_owned(),
        Ok(_) => string(typed),
    }
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

/// The script or the module, not its interpreter: `train` for `python -u scripts/train.py`.
fn study_name(command: &[String]) -> String {
    const SCRIPTS: &[&str] = &[
        "py", "sh", "bash", "jl", "R", "r", "js", "ts", "lua", "pl", "rb",
    ];
    let words: Vec<&str> = match command {
        [line] => line.split_whitespace().collect(),
        words => words.iter().map(String::as_str).collect(),
    };
    let stem = |word: &str| Some(Path::new(word).file_stem()?.to_str()?.to_owned());
    let named = words
        .iter()
        .enumerate()
        .find_map(|(position, word)| match word.rsplit_once('.') {
            Some((_, extension)) if SCRIPTS.contains(&extension) && !word.contains(['=', ' ']) => {
                stem(word)
            }
            _ if *word == "-m" && words[..position].iter().any(|word| word.contains("python")) => {
                words[position + 1..]
                    .iter()
                    .take(2)
                    .find(|module| **module != "tune_client")
                    .map(|module| module.to_string())
            }
            _ => None,
        });
    let name = named.or_else(|| stem(words.first()?)).unwrap_or_default();
    let tame = |character: char| {
        if character.is_alphanumeric() || "_-.".contains(character) {
            character
        } else {
            '_'
        }
    };
    let name: String = name
        .trim_start_matches(['-', '.'])
        .chars()
        .take(60)
        .map(tame)
        .collect();
    if name.is_empty() {
        "grid".to_owned()
    } else {
        name
    }
}
