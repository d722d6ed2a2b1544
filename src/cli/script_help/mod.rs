//! Asks a script for its `--help`, and reads its flags from the answer.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Context;
use indexmap::IndexMap;
use regex::Regex;

use crate::cli::load::StudyFile;
use crate::cli::probe::{Interrupted, Probe};
use crate::cli::study_text::{string, words};
use crate::config_file::{ConfigFile, Content, Format, ItemId};
use crate::space::Value;
use crate::spec::{Source, limits};

/// Importing a large framework from a network disk can take most of this.
const TIME_LIMIT: Duration = Duration::from_secs(90);
/// A script that has printed this many lines and still runs a while later is training.
const MANY_LINES: usize = 10;
const TIME_TO_EXIT: Duration = Duration::from_secs(5);
/// Deeper lines continue a usage or a description.
const DEEPEST_FLAG: usize = 8;

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("this module's regexes are valid")
}

static FLAG: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"(?:^|[ ,/])(--?[A-Za-z][A-Za-z0-9_.-]*)"));
static DEFAULT: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"(?i)(?:[(\[]default[:= ]|default[:=]) *([^;)\]]*)"));
static CHOICES: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"[ =][{\[]([\w.-]+(?:[,|][\w.-]+)+)[}\]]"));

#[derive(Debug, Default)]
pub struct Help {
    pub flags: Vec<Flag>,
    pub style: Style,
    /// Hydra's config groups, each with its options.
    pub groups: IndexMap<String, Vec<String>>,
}

/// How the script takes a value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    /// `--lr=0.1`
    #[default]
    Equals,
    /// `--lr 0.1`
    Space,
    Hydra,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flag {
    /// Without its dashes.
    pub name: String,
    /// Each way to write it, with its dashes, the main one first.
    pub spellings: Vec<String>,
    /// `None` if it is not known.
    pub default: Option<Value>,
    pub choices: Vec<String>,
    pub takes_value: bool,
    /// It has a form such as `--no-cuda`.
    pub can_be_negated: bool,
}

/// The inner error says why there is no help.
pub fn ask(command: &[String]) -> anyhow::Result<Result<Help, String>> {
    let hook = tempfile::tempdir()?;
    let defaults_file = hook.path().join("defaults.json");
    std::fs::write(
        hook.path().join("sitecustomize.py"),
        include_str!("show_defaults.py"),
    )?;
    let mut python_path = hook.path().to_string_lossy().into_owned();
    if let Ok(inherited) = std::env::var("PYTHONPATH") {
        python_path += &format!(":{inherited}");
    }
    let text = format!(
        "command = {}\nmode = 'grid'\n[resources]\ngpus = 'none'\nmask = false\n\
         [env]\nCOLUMNS = 1000\nPYTHONPATH = {}\n",
        words(&[command, &["--help".to_owned()]].concat()),
        string(&python_path),
    );
    let source = Source {
        name: "the command".to_owned(),
        text,
        ..Source::default()
    };
    let root = std::env::current_dir().context("cannot open the current folder")?;
    let file = StudyFile::new(source, root, Path::new("help.tune"))?;
    let mut deadline = TIME_LIMIT;
    let probe = Probe::run(&file, &mut |probe| {
        if probe.output().lines().count() >= MANY_LINES {
            deadline = deadline.min(probe.age() + TIME_TO_EXIT);
        }
        probe.age() > deadline
    })?;
    if let Some(signal) = probe.interruption {
        return Err(Interrupted(signal).into());
    }
    let output = probe.output();
    let mut help = Help::parse(&output);
    if let Ok(json) = std::fs::read(defaults_file) {
        help.add_python_defaults(&serde_json::from_slice(&json).unwrap_or_default());
    }
    if !help.flags.is_empty() {
        return Ok(Ok(help));
    }
    Ok(Err(match (probe.failure(), probe.own_exit()) {
        (Some(failure), _) => match probe.last_lines().pop() {
            Some(line) if !line.contains(&failure) => format!("{failure}: {line}"),
            _ => failure,
        },
        (None, Some(_)) => "it lists no flags".to_owned(),
        (None, None) => "the script did not end".to_owned(),
    }))
}

impl Help {
    pub fn parse(output: &str) -> Self {
        if let Some(help) = Self::of_hydra(output) {
            return help;
        }
        let mut flags = IndexMap::new();
        let mut style = Style::Space;
        for entry in entries(output) {
            let head = entry.split("  ").next().unwrap_or_default();
            if head.contains('=') {
                style = Style::Equals;
            }
            if let Some(flag) = Flag::of(head, &entry) {
                flags.entry(flag.name.clone()).or_insert(flag);
            }
        }
        flags.retain(|name, _| !["h", "help", "version"].contains(&name.as_str()));
        Self {
            flags: flags.into_values().collect(),
            style,
            ..Self::default()
        }
    }

    /// Python's parsers also all take `--name=value`, whatever their help shows.
    fn add_python_defaults(&mut self, defaults: &serde_json::Map<String, serde_json::Value>) {
        if self.style == Style::Space {
            self.style = Style::Equals;
        }
        for flag in &mut self.flags {
            let exact = flag.spellings.first().and_then(|main| defaults.get(main));
            match exact.and_then(|json| serde_json::from_value(json.clone()).ok()) {
                // argparse reads a default that is text as if it had been typed.
                Some(Value::Text(text)) => flag.default = Some(typed(&text)),
                Some(Value::Null) if flag.default.is_some() => {}
                Some(exact) => flag.default = Some(exact),
                None => {}
            }
        }
    }

    fn of_hydra(output: &str) -> Option<Self> {
        let (groups, config) = output.split_once("\n== Config ==\n")?;
        let (_, config) = config.split_once('\n')?;
        let config = config.split("\nPowered by Hydra").next()?;
        let mut help = Self {
            style: Style::Hydra,
            ..Self::default()
        };
        let groups = groups
            .split("== Configuration groups ==")
            .nth(1)
            .unwrap_or_default();
        for (group, options) in groups.lines().filter_map(|line| line.split_once(": ")) {
            let options = Vec::from_iter(options.split(", ").map(str::to_owned));
            help.flags.push(Flag {
                choices: options.clone(),
                ..Flag::of_key(group.to_owned(), None)
            });
            help.groups.insert(group.to_owned(), options);
        }
        let config = Format::Yaml.parse(config).ok()?;
        help.add_keys(&config, config.root(), "");
        Some(help)
    }

    fn add_keys(&mut self, config: &ConfigFile, table: ItemId, prefix: &str) {
        for (key, item) in config.entries(table) {
            let name = format!("{prefix}{key}");
            let default = match config.content(item) {
                _ if key.starts_with('_') || self.flags.len() >= limits::PARAMETERS => continue,
                Content::Table(_) => {
                    self.add_keys(config, item, &format!("{name}."));
                    continue;
                }
                // Such a value follows another, and is not one to set.
                Content::Scalar { text, .. } if text.contains("${") => continue,
                Content::Scalar {
                    text,
                    is_plain: true,
                } => Some(typed(text)),
                Content::Scalar { text, .. } => Some(Value::Text(text.clone())),
                _ => None,
            };
            self.flags.push(Flag::of_key(name, default));
        }
    }
}

/// Each flag's line, joined with the lines of its description.
fn entries(output: &str) -> Vec<String> {
    let mut entries: Vec<String> = Vec::new();
    let mut is_in_entry = false;
    for line in output.lines() {
        // tyro and typer draw boxes around their flags.
        let line = line.trim_matches('│').replace('\t', "    ");
        let text = line.trim_start_matches([' ', '*']);
        let indent = line.len() - text.len();
        if indent <= DEEPEST_FLAG && text.starts_with('-') && FLAG.is_match(text) {
            entries.push(text.trim_end().to_owned());
            is_in_entry = true;
        } else if let Some(entry) = entries.last_mut()
            && is_in_entry
            && indent > 0
        {
            entry.extend(["  ", text.trim_end()]);
        } else {
            is_in_entry = false;
        }
    }
    entries
}

impl Flag {
    /// `head` is the start of the `entry`, which names the flag.
    fn of(head: &str, entry: &str) -> Option<Self> {
        let head = head.split(": ").next()?;
        let mut spellings =
            Vec::from_iter(FLAG.captures_iter(head).map(|found| found[1].to_owned()));
        spellings.sort_by_key(|spelling| !spelling.starts_with("--"));
        let name = spellings.first()?.trim_start_matches('-').to_owned();
        let is_negative = |spelling: &str| spelling.replace('_', "-").contains("no-");
        let shown = DEFAULT.captures_iter(entry).last();
        let default = shown.map(|found| typed(found[1].trim().trim_matches(['\'', '"'])));
        let has_placeholder = FLAG.replace_all(head, "").contains(char::is_alphanumeric);
        let is_number = default.as_ref().and_then(Value::as_f64).is_some();
        let choices = CHOICES
            .captures(head)
            .map(|found| Vec::from_iter(found[1].split([',', '|']).map(str::to_owned)));
        Some(Self {
            can_be_negated: is_negative(spellings.last()?) && !is_negative(&spellings[0]),
            takes_value: has_placeholder || is_number,
            choices: choices.unwrap_or_default(),
            name,
            spellings,
            default,
        })
    }

    fn of_key(name: String, default: Option<Value>) -> Self {
        Self {
            spellings: vec![name.clone()],
            name,
            default,
            takes_value: true,
            ..Self::default()
        }
    }

    /// The last part of its name, in one spelling: `learning_rate` for `--optim.learning-rate`.
    pub fn plain_name(&self) -> String {
        let last = self.name.rsplit('.').next().unwrap_or_default();
        last.to_lowercase().replace('-', "_")
    }

    pub fn number(&self) -> Option<f64> {
        self.default.as_ref()?.as_f64()
    }
}

/// A value as a help or a command line shows it.
pub fn typed(text: &str) -> Value {
    let digits = text.replace('_', "");
    match (text, digits.parse(), digits.parse::<f64>()) {
        ("True" | "true", ..) => Value::Bool(true),
        ("False" | "false", ..) => Value::Bool(false),
        ("None" | "null", ..) => Value::Null,
        (_, Ok(integer), _) => Value::Int(integer),
        (_, _, Ok(float)) if float.is_finite() => Value::Float(float),
        _ => Value::Text(text.to_owned()),
    }
}
