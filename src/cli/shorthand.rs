//! `tune STUDY` as short for `tune run STUDY`.

use std::ffi::OsString;
use std::path::Path;

use super::Usage;

/// Puts `run` into a command line that names no subcommand.
pub fn expand(mut words: Vec<OsString>, cli: &clap::Command) -> Result<Vec<OsString>, Usage> {
    let Some(first) = words.get(1).map(|word| word.to_string_lossy()) else {
        return Ok(words);
    };
    let names: Vec<&str> = cli
        .get_subcommands()
        .map(clap::Command::get_name)
        .chain(["help"])
        .collect();
    if names.contains(&&*first) || ["-h", "--help", "-V", "--version"].contains(&&*first) {
        return Ok(words);
    }
    if !first.starts_with('-') && !first.contains(['.', '/']) && !might_be_study(&first) {
        return Err(mistyped(&first, &names));
    }
    if let [_, study, command, ..] = words.as_slice()
        && !first.starts_with('-')
        && let Some(command) = names.iter().find(|name| command == *name)
    {
        return Err(Usage(format!(
            "the command comes first\n  = hint: try `tune {command} {}`",
            study.display()
        )));
    }
    words.insert(1, "run".into());
    Ok(words)
}

fn might_be_study(word: &str) -> bool {
    ["", ".toml", ".tune"]
        .iter()
        .any(|ending| Path::new(&format!("{word}{ending}")).exists())
}

fn mistyped(word: &str, names: &[&str]) -> Usage {
    let likeness = |name: &str| strsim::jaro_winkler(&word.to_lowercase(), name);
    let nearest = names
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|name| likeness(name) > 0.8);
    let hint = nearest.map_or("`tune --help` lists the commands".to_owned(), |name| {
        format!("did you mean `tune {name}`?")
    });
    Usage(format!(
        "`{word}` is neither a command nor a study file\n  = hint: {hint}"
    ))
}
