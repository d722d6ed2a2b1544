//! The types of value that keys take: how each is read, and what the schema says of it.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Serialize;

use serde_json::{Value as Json, json};

use super::key::Key;
use crate::primitives::Step;
use crate::spec::document::{Node, Parsed, short};
use crate::spec::keywords::{DIRECTIONS, Direction, Trials, Words, word_for};
use crate::spec::limits;
use crate::wire::{Gpus, StopSignal};

fn plain<T: Serialize + 'static>(
    schema: Json,
    read: impl Fn(&Node) -> Parsed<T> + 'static,
) -> Key<T> {
    Key::new(schema, read, |value| json!(value))
}

/// A value whose meaning depends on other keys, such as text with placeholders. Its reader gets the node, and
/// `changes` compares what that reader made of it.
pub fn deferred(schema: Json) -> Key<Node> {
    Key::new(schema, |node| Ok(node.clone()), |_| Json::Null)
}

pub fn boolean() -> Key<bool> {
    plain(json!({"type": "boolean"}), Node::boolean)
}

pub fn number() -> Key<f64> {
    plain(json!({"type": "number"}), Node::number)
}

pub fn integer<T>(range: RangeInclusive<T>) -> Key<T>
where
    T: TryFrom<i64> + Into<i128> + Copy + Serialize + 'static,
{
    plain(
        json!({"type": "integer", "minimum": range.start()}),
        move |node| node.integer(range.clone()),
    )
}

pub fn count() -> Key<u32> {
    integer(1..=limits::COUNT)
}

pub fn count_or_zero() -> Key<u32> {
    integer(0..=limits::COUNT)
}

pub fn step() -> Key<Step> {
    plain(json!({"type": "number", "exclusiveMinimum": 0}), read_step)
}

pub fn read_step(node: &Node) -> Parsed<Step> {
    match node.number()? {
        number if number <= 0.0 => Err(node.must_be("above zero")),
        // A float would round a whole step above 2^53.
        number if number.fract() == 0.0 => node.integer(1..=u64::MAX).map(Step::whole),
        number => Step::from_f64(number).ok_or_else(|| node.must_be("a step")),
    }
}

/// A glob that stays inside the run's folder. A file outside it would be shared, and give every run the same score.
pub fn run_file() -> Key<String> {
    plain(
        json!({"type": "string", "examples": ["progress.csv", "**/metrics.csv"]}),
        |node| {
            let written = node.filled_text()?;
            let glob = written
                .trim_start_matches("{tune.dir}/")
                .trim_start_matches("./");
            let (cause, hint) = match glob::Pattern::new(glob) {
                Err(error) => (
                    format!("is not a valid glob: {}", error.msg),
                    "write `[*]` for a literal `*`",
                ),
                _ if glob.is_empty() || glob.ends_with('/') => {
                    ("names a folder".into(), "add the log's name, or `*.csv`")
                }
                _ if glob.starts_with(['/', '~']) || glob.split('/').any(|part| part == "..") => (
                    "is outside the run's folder".into(),
                    "have the script write its log under {tune.dir}, and give the path from there",
                ),
                _ if glob.contains('{') => (
                    "takes no placeholders or braces".into(),
                    "write `*` for the part that varies",
                ),
                _ => return Ok(glob.to_owned()),
            };
            Err(node.fault(format!("`{}` {cause}", node.name())).hint(hint))
        },
    )
}

pub fn any_text() -> Key<String> {
    plain(json!({"type": "string"}), Node::text)
}

/// Text that is not blank.
pub fn text() -> Key<String> {
    plain(json!({"type": "string", "minLength": 1}), Node::filled_text)
}

pub fn keyword<T: Copy + PartialEq>(words: Words<T>) -> Key<T> {
    let schema = json!({"enum": words.iter().map(|(word, _)| word).collect::<Vec<_>>()});
    Key::new(
        schema,
        |node| node.keyword(words),
        |meaning| word_for(words, meaning).into(),
    )
}

pub fn duration() -> Key<Duration> {
    duration_read_by(Node::duration)
}

/// A duration that is longer than zero.
pub fn time_limit() -> Key<Duration> {
    duration_read_by(|node| match node.duration()? {
        Duration::ZERO => Err(node
            .must_be("longer than zero")
            .hint("leave the key out for no limit")),
        duration => Ok(duration),
    })
}

fn duration_read_by(read: fn(&Node) -> Parsed<Duration>) -> Key<Duration> {
    let schema =
        json!({"type": ["string", "number"], "minimum": 0, "examples": ["90s", "1h 30m", "10d"]});
    Key::new(schema, read, |duration| {
        humantime::format_duration(*duration).to_string().into()
    })
}

pub fn percentage() -> Key<f64> {
    plain(
        json!({"type": "number", "minimum": 0, "maximum": 100}),
        |node| {
            let with_sign = node
                .as_str()
                .and_then(|text| text.trim().strip_suffix('%')?.trim().parse().ok());
            let number = with_sign.map_or_else(|| node.number(), Ok)?;
            if (0.0..=100.0).contains(&number) {
                Ok(number)
            } else {
                Err(node.must_be("a percentage from 0 to 100"))
            }
        },
    )
}

/// A whole number up to `most`, or `None` for the word.
pub fn count_or_word<T>(most: T, word: &'static str) -> Key<Option<T>>
where
    T: Copy + Into<u64> + TryFrom<u64> + Into<Json> + 'static,
{
    let read = move |node: &Node| match node.as_str() {
        Some(text) if text.trim().eq_ignore_ascii_case(word) => Ok(None),
        _ if node.as_number().is_none() => {
            Err(node.must_be(&format!("a whole number or \"{word}\"")))
        }
        _ => Ok(T::try_from(node.integer(1..=most.into())?).ok()),
    };
    let schema = json!({"anyOf": [{"type": "integer", "minimum": 1}, {"const": word}]});
    Key::new(schema, read, move |count| {
        count.map_or(word.into(), Into::into)
    })
}

pub fn trials() -> Key<Trials> {
    let read = |node: &Node| {
        let word = node.as_str().map(|text| text.trim().to_ascii_lowercase());
        match word.as_deref() {
            Some("unlimited") => Ok(Trials::Unlimited),
            Some("auto") => Ok(Trials::Auto),
            _ if node.as_number().is_none() => {
                Err(node.must_be("a whole number, \"auto\" or \"unlimited\""))
            }
            _ => node.integer(1..=limits::TRIALS).map(Trials::Count),
        }
    };
    let words = json!({"enum": ["auto", "unlimited"]});
    let schema = json!({"anyOf": [{"type": "integer", "minimum": 1}, words]});
    Key::new(schema, read, |trials| match trials {
        Trials::Count(count) => Json::from(*count),
        Trials::Auto => "auto".into(),
        Trials::Unlimited => "unlimited".into(),
    })
}

pub fn direction() -> Key<Direction> {
    Key::new(direction_schema(), read_direction, |direction| {
        word_for(DIRECTIONS, direction).into()
    })
}

pub fn read_direction(node: &Node) -> Parsed<Direction> {
    match node
        .as_str()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
        .as_str()
    {
        "max" | "maximise" | "maximum" => Ok(Direction::Maximize),
        "min" | "minimise" | "minimum" => Ok(Direction::Minimize),
        _ => node.keyword(DIRECTIONS),
    }
}

pub fn direction_schema() -> Json {
    json!({"enum": ["maximize", "minimize", "maximise", "minimise", "max", "min"]})
}

/// Expressions that are true or false, in a list or as one string.
pub fn conditions(example: &str) -> Key<Option<Node>> {
    deferred(
        json!({"type": ["array", "string"], "items": {"type": "string"}, "examples": [[example]]}),
    )
    .optional()
}

/// Paths, in a list or as one string.
pub fn paths() -> Key<Vec<String>> {
    plain(
        json!({"type": ["array", "string"], "items": {"type": "string"}}),
        |node| node.one_or_many().iter().map(Node::filled_text).collect(),
    )
}

/// A regex that has a group with this name.
pub fn regex_with(group: &'static str, example: &'static str) -> Key<String> {
    plain(
        json!({"type": "string", "examples": [example]}),
        move |node| {
            let (pattern, name) = (node.text()?, node.name());
            let cause = match regex::Regex::new(&pattern) {
                Ok(regex) if regex.capture_names().any(|name| name == Some(group)) => {
                    return Ok(pattern);
                }
                Ok(_) => format!("`{name}` has no group named `{group}`"),
                Err(error) => {
                    let message = error.to_string();
                    let cause = message
                        .lines()
                        .last()
                        .unwrap_or_default()
                        .trim_start_matches("error: ");
                    format!("`{name}` is not a valid regex: {cause}")
                }
            };
            let key = name.rsplit('.').next().unwrap_or(name);
            Err(node
                .fault(cause)
                .hint(format!("for example: {key} = '{example}'")))
        },
    )
}

pub fn seeds() -> Key<Vec<u64>> {
    let schema = json!({"type": "array", "items": {"type": "integer", "minimum": 0}, "minItems": 1, "uniqueItems": true});
    plain(schema, |node| {
        let items = node.filled_list()?;
        if items.len() as u64 > limits::SEEDS {
            return Err(node.fault(format!(
                "there are {} seeds, and the limit is {}",
                items.len(),
                limits::SEEDS
            )));
        }
        let mut seen = HashSet::new();
        let seed = |item: &Node| {
            let seed = item.integer(0..=u64::MAX)?;
            if seen.insert(seed) {
                Ok(seed)
            } else {
                Err(item.fault(format!("seed {seed} is listed twice")))
            }
        };
        items.iter().map(seed).collect()
    })
}

pub fn gpus() -> Key<Gpus> {
    let list = json!({"type": "array", "items": {"type": ["integer", "string"]}, "minItems": 1, "uniqueItems": true});
    Key::new(
        json!({"anyOf": [{"enum": ["auto", "all", "none"]}, list]}),
        read_gpus,
        |gpus| match gpus {
            Gpus::Listed(cards) => json!(cards),
            word => json!(word),
        },
    )
}

fn read_gpus(node: &Node) -> Parsed<Gpus> {
    let cards: Vec<String> = match node
        .as_str()
        .map(|text| text.trim().to_lowercase())
        .as_deref()
    {
        Some("auto") => return Ok(Gpus::Auto),
        Some("all") => return Ok(Gpus::All),
        Some("none") => return Ok(Gpus::None),
        Some(text) if text.contains(',') => node
            .text()?
            .split(',')
            .map(|card| card.trim().to_owned())
            .collect(),
        _ if node.list().is_ok() => {
            let items = node
                .filled_list()
                .map_err(|fault| fault.hint("for CPU slots, write gpus = \"none\""))?;
            items.iter().map(Node::word).collect::<Parsed<_>>()?
        }
        _ => {
            let hint =
                "a number could be a count or an index: write [0, 1] for the first two cards";
            let fault = node.must_be("\"auto\", \"all\", \"none\" or a list of indices or UUIDs");
            return Err(if node.as_number().is_some() {
                fault.hint(hint)
            } else {
                fault
            });
        }
    };
    let mut seen = HashSet::new();
    for card in &cards {
        if card.parse::<u32>().is_err() && !card.starts_with("GPU-") && !card.starts_with("MIG-") {
            let fault = node.fault(format!(
                "`{}` is neither a GPU's index nor its UUID",
                short(card)
            ));
            return Err(fault.hint("`tune gpus` lists them"));
        }
        if !seen.insert(card) {
            let fault = node.fault(format!("GPU {} is listed twice", short(card)));
            return Err(fault.hint("`runs_per_gpu` puts several runs on a card"));
        }
    }
    Ok(Gpus::Listed(cards))
}

pub fn stop_signal() -> Key<StopSignal> {
    let read = |node: &Node| {
        let written = node.as_str().unwrap_or_default().trim().to_uppercase();
        let name = format!("SIG{}", written.trim_start_matches("SIG"));
        let found = StopSignal::ALL
            .into_iter()
            .find(|signal| signal.name() == name);
        found.ok_or_else(|| {
            node.must_be(&format!(
                "one of {}",
                StopSignal::ALL.map(StopSignal::name).join(", ")
            ))
        })
    };
    let names = StopSignal::ALL
        .into_iter()
        .flat_map(|signal| [signal.name(), &signal.name()["SIG".len()..]]);
    Key::new(json!({"enum": names.collect::<Vec<_>>()}), read, |signal| {
        signal.name().into()
    })
}

/// Which files are copied for runs to start from.
#[derive(Clone, Debug, PartialEq)]
pub enum Snapshot {
    Off,
    /// What git tracks or would track.
    Git,
    /// Relative to the study file's folder. The list is never empty.
    Globs(Vec<String>),
}

pub fn snapshot() -> Key<Snapshot> {
    let read_glob = |node: &Node| {
        let written = node.filled_text()?;
        match glob::Pattern::new(&written) {
            Err(error) => Err(node.fault(format!(
                "`{}` is not a valid glob: {}",
                short(&written),
                error.msg
            ))),
            _ if written.starts_with(['/', '~']) => {
                Err(node.must_be("relative to the study file's folder"))
            }
            _ => Ok(written),
        }
    };
    let read = move |node: &Node| match node.boolean() {
        Ok(is_on) => Ok(if is_on { Snapshot::Git } else { Snapshot::Off }),
        Err(_) if node.list().is_err() => {
            Err(node.must_be("true, false or a list of globs such as [\"**/*.py\"]"))
        }
        Err(_) => node
            .filled_list()?
            .iter()
            .map(read_glob)
            .collect::<Parsed<_>>()
            .map(Snapshot::Globs),
    };
    let schema = json!({"type": ["boolean", "array"], "items": {"type": "string"}, "minItems": 1});
    Key::new(schema, read, |snapshot| match snapshot {
        Snapshot::Globs(globs) => json!(globs),
        other => json!(*other == Snapshot::Git),
    })
}

pub fn host_name() -> Key<String> {
    plain(
        json!({"type": "string", "pattern": "^[^-]"}),
        read_host_name,
    )
}

pub fn read_host_name(node: &Node) -> Parsed<String> {
    let name = node.filled_text()?.trim().to_owned();
    if name.starts_with('-') {
        let fault = node.fault(format!(
            "the host name `{}` starts with `-`, as an option does",
            short(&name)
        ));
        return Err(fault.hint("arguments for ssh go in `options`"));
    }
    if name.contains(|character: char| {
        character.is_whitespace() || character.is_control() || character == ','
    }) {
        let fault = node.fault(format!("`{}` is not one host name", short(&name)));
        return Err(fault.hint(
            "list each on its own, [\"gpu1\", \"gpu2\"], and put arguments for ssh in `options`",
        ));
    }
    Ok(name)
}

/// Shell lines, in one string or a list.
pub fn lines() -> Key<String> {
    plain(
        json!({"type": ["string", "array"], "items": {"type": "string"}}),
        |node| {
            Ok(node
                .one_or_many()
                .iter()
                .map(Node::text)
                .collect::<Parsed<Vec<_>>>()?
                .join("\n"))
        },
    )
}

/// A program's arguments, in a list or in a string that is split as a shell would split it.
pub fn options() -> Key<Vec<String>> {
    plain(
        json!({"type": ["array", "string"], "items": {"type": ["string", "number"]}}),
        |node| match node.as_str() {
            Some(text) => shlex::split(text)
                .ok_or_else(|| node.fault(format!("`{}` has an open quote", node.name()))),
            None => node.list()?.iter().map(Node::word).collect(),
        },
    )
}

pub fn command() -> Key<Node> {
    let words = json!({"type": ["string", "number", "boolean"]});
    deferred(json!({"type": ["string", "array"], "items": words, "minItems": 1, "minLength": 1}))
}

/// The two bounds of a range, each with this schema.
pub fn bounds(bound: Json) -> Key<Option<Node>> {
    deferred(pair_schema(bound)).optional()
}

pub fn pair_schema(item: Json) -> Json {
    json!({"type": "array", "items": item, "minItems": 2, "maxItems": 2})
}

/// The schema of a parameter's value.
pub fn value_schema() -> Json {
    json!({"$ref": "#/definitions/value"})
}

/// The schema of a table whose keys the user chooses.
pub fn map_schema(value: Json) -> Json {
    json!({"type": "object", "additionalProperties": value})
}

pub fn choice() -> Key<Option<Node>> {
    deferred(json!({"type": "array", "items": value_schema(), "minItems": 1})).optional()
}

pub fn sets() -> Key<Option<Node>> {
    let wrapped = json!({"type": "object", "properties": {"value": value_schema()}, "required": ["value"], "maxProperties": 1});
    let set = map_schema(json!({"anyOf": [value_schema(), wrapped]}));
    deferred(json!({"type": "object", "minProperties": 1, "additionalProperties": set})).optional()
}

pub fn run_globs() -> Key<Vec<String>> {
    let schema = json!({"type": ["array", "string"], "items": {"type": "string"}, "minItems": 1});
    plain(schema, |node| {
        let read = |node: &Node| run_glob(&node.filled_text()?).map_err(|cause| node.fault(cause));
        node.one_or_many().iter().map(read).collect()
    })
}

/// A glob that can match only inside a run's folder, written relative to that.
pub fn run_glob(written: &str) -> Result<String, String> {
    let glob = written
        .trim_start_matches("{tune.dir}/")
        .trim_start_matches("./")
        .trim_end_matches('/');
    let is_outside = glob.starts_with(['/', '~']) || glob.split('/').any(|part| part == "..");
    match glob::Pattern::new(glob) {
        Err(error) => Err(format!("`{written}` is not a valid glob: {}", error.msg)),
        Ok(_) if is_outside || glob.is_empty() => {
            Err(format!("`{written}` is not inside a run's folder"))
        }
        Ok(_) => Ok(glob.to_owned()),
    }
}
