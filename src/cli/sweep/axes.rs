//! Reads the `NAME=VALUES` words of `tune grid` and `tune search`.

use super::entry::{Entry, is_constant};
use crate::cli::Usage;
use crate::cli::study_text::{list, string};
use crate::space::Value;
use crate::spec::{Mode, without_placeholders};

const RANGES: &str = "a range is log:1e-4:1e-2, uniform:0:1, int:2:8 or log_int:8:512";

/// `more_keys` are added to each entry.
pub fn entries(axes: &[String], mode: Mode, more_keys: &str) -> Result<Vec<Entry>, Usage> {
    let entry = |axis: &String| {
        let Some((name, values)) = axis.split_once('=') else {
            return Err(Usage(format!(
                "`{axis}` is not NAME=V1,V2\n  = hint: put no space after a comma, and the \
                 command after `--`"
            )));
        };
        let keys = match range(values, mode) {
            Ok(Some(range)) => Ok(range),
            Ok(None) => choice(name, values, mode),
            Err(cause) => Err(cause),
        };
        let keys = keys.map_err(|cause| Usage(format!("`{axis}` {cause}")))?;
        Ok(Entry {
            name: name.to_owned(),
            values: format!("{{ {keys}{more_keys} }}"),
        })
    };
    axes.iter().map(entry).collect()
}

/// `None` for text that is not meant as a range.
fn range(text: &str, mode: Mode) -> Result<Option<String>, String> {
    let Some((kind, rest)) = text.split_once(':') else {
        return Ok(None);
    };
    let form = match kind {
        "log" => Some("log_uniform"),
        "uniform" | "log_uniform" | "int" | "log_int" => Some(kind),
        _ => None,
    };
    let finite = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
    let numbers: Option<Vec<f64>> = rest.split(':').map(finite).collect();
    match (form, numbers.as_deref(), mode) {
        (Some(form), Some([low, high]), Mode::Search | Mode::Pbt) => {
            Ok(Some(format!("{form} = [{low:?}, {high:?}]")))
        }
        (Some(_), Some([_, _]), Mode::Grid) => {
            Err("is a range\n  = hint: list the values, or use `tune search`".to_owned())
        }
        (_, _, Mode::Grid) => Ok(None),
        // A mistyped range must not pass for a constant. One number after a word is `cuda:0`.
        (Some(_), ..) | (None, Some([_, _, ..]), _) => {
            Err(format!("is no range\n  = hint: {RANGES}"))
        }
        (None, Some(_), _) if finite(kind).is_some() => Err(format!(
            "does not say its kind of range\n  = hint: {RANGES}"
        )),
        (None, ..) => Ok(None),
    }
}

fn choice(name: &str, text: &str, mode: Mode) -> Result<String, String> {
    let values = split_values(text);
    if values.iter().any(String::is_empty) {
        return Err("has an empty value\n  = hint: put no space after a comma".to_owned());
    }
    // The sampler knows that numbers are ordered, so it is given `1e-3` as one.
    let for_search = |typed: &str| match Value::Text(typed.to_owned()).spelled_number() {
        Some(_) if typed.contains(['e', 'E']) => typed.to_owned(),
        _ => literal(typed),
    };
    let values = match (&values[..], mode) {
        ([only], _) if is_constant(name, mode) => {
            return Ok(format!("value = {}", literal(&without_placeholders(only))));
        }
        (_, Mode::Search | Mode::Pbt) => list(values.iter().map(|value| for_search(value))),
        (_, Mode::Grid) => list(values.iter().map(|value| literal(value))),
    };
    Ok(format!("choice = {values}"))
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
