//! Says in plain words why text is not TOML.

use super::fault::{Fault, Parsed, Place};
use crate::spec::limits;

pub fn check_encoding(text: &str) -> Parsed<()> {
    let Some(at) = text.find(char::REPLACEMENT_CHARACTER) else {
        return Ok(());
    };
    Err(
        Fault::new(Place::File(at..at + 1), "this line is not UTF-8 text")
            .hint("save the file with the encoding UTF-8"),
    )
}

pub fn explain(error: &toml::de::Error, name: &str, text: &str) -> Fault {
    if let Some(format) = other_format(name, text) {
        let fault = Fault::new(
            Place::WholeFile,
            format!("{name} looks like {format}, but a study file is TOML"),
        );
        return fault.hint("`tune init` writes a study file to start from");
    }
    let place = error.span().map_or(Place::WholeFile, Place::File);
    if error.message().contains("recurs") {
        return too_deep(place);
    }
    let at = error.span().map_or(0, |span| span.start);
    let (before, after) = text.split_at_checked(at).unwrap_or((text, ""));
    let (before, after) = (
        before.rsplit('\n').next().unwrap_or(""),
        after.split('\n').next().unwrap_or(""),
    );
    let fault = Fault::new(
        place,
        format!("this is not valid TOML: {}", error.message()),
    );
    match hint(error.message(), &format!("{before}{after}"), after) {
        Some(hint) => fault.hint(hint),
        None => fault,
    }
}

pub fn too_deep(place: Place) -> Fault {
    Fault::new(
        place,
        format!(
            "lists and tables are nested too deeply: the limit is {} levels",
            limits::NESTING
        ),
    )
}

fn hint(message: &str, line: &str, from_error: &str) -> Option<&'static str> {
    let word = from_error
        .split(|character: char| !character.is_alphanumeric())
        .next()
        .unwrap_or("");
    let key = line.split('=').next().unwrap_or("").trim();
    let value = line.split_once('=').map_or("", |(_, value)| value.trim());
    Some(match word {
        _ if line.contains(['“', '”', '„', '‘', '’']) => {
            "this line has curly quotes; type straight ones: \" or '"
        }
        _ if line.starts_with("<<<<<<<") => "the file has an unresolved merge conflict",
        _ if message.contains("duplicate") => "a key or a table can be written only once",
        _ if message.contains("escape") || (message.contains("unicode") && line.contains('\\')) => {
            r"in single quotes a backslash is itself: 'reward=(?<reward>\S+)'"
        }
        "True" | "False" | "TRUE" | "FALSE" => "booleans are `true` and `false`",
        "None" | "null" => "TOML has no empty value: leave the key out, or pass the text \"None\"",
        _ if is_yaml(line) => "write `key = value`, not `key: value`",
        _ if !key.is_ascii() && !key.starts_with(['"', '\'']) => {
            "a name that is not ASCII needs quotes: \"α\" = 0.1"
        }
        _ if value.starts_with('(') => "lists are written in square brackets: [1, 2]",
        _ if from_error.starts_with('.') => {
            "a number needs a digit on both sides of the point: 0.5"
        }
        _ if from_error.starts_with(',')
            && value.starts_with(|first: char| first.is_ascii_digit()) =>
        {
            "numbers have no commas (0.5, 1_000_000), and a list has brackets: [1, 2]"
        }
        _ if value.starts_with(char::is_alphanumeric) => {
            "text and durations need quotes: \"python train.py\", \"90s\""
        }
        _ => return None,
    })
}

fn other_format(name: &str, text: &str) -> Option<&'static str> {
    let extension = name
        .rsplit_once('.')
        .map_or(String::new(), |(_, extension)| extension.to_lowercase());
    let first = text
        .lines()
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with('#'))
        .unwrap_or("");
    Some(match extension.as_str() {
        "yaml" | "yml" => "YAML",
        "py" => "a Python script",
        _ if text.starts_with("#!") || extension == "sh" => "a script",
        _ if first.starts_with("{\\rtf") => "a rich-text document",
        _ if first.starts_with('{') => "JSON",
        _ if first == "---" || is_yaml(first) => "YAML",
        _ => return None,
    })
}

fn is_yaml(line: &str) -> bool {
    let is_name = |key: &str| {
        key.chars()
            .all(|character| character.is_alphanumeric() || "_-.".contains(character))
    };
    line.trim()
        .split_once(':')
        .is_some_and(|(key, value)| is_name(key) && (value.is_empty() || value.starts_with(' ')))
}
