//! The lines that a run and its agent exchange, as `proto/` describes them.

mod lines;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use lines::{Line, Lines};

use super::reports::Verdict;
use crate::wire::{Decision, Metrics, Report, Reward};

pub const LONGEST_LINE: usize = 256 * 1024;

#[derive(Debug, PartialEq)]
pub enum Request {
    Report(Report),
    Finish(Reward),
}

#[derive(Debug, PartialEq)]
pub struct Parsed {
    pub request: Result<Request, String>,
    /// `None` for a line too broken to say whether it wants a reply.
    pub reply: Option<bool>,
}

/// `None` for a blank line.
pub fn parse(line: Line) -> Option<Parsed> {
    let broken = |error| Some(Parsed { request: Err(error), reply: None });
    let text = match line {
        Line::Whole(text) if text.trim_ascii().is_empty() => return None,
        Line::Whole(text) => text,
        Line::TooLong => return broken(format!("a line may hold at most {LONGEST_LINE} bytes")),
    };
    let fields = serde_json::from_slice(text).or_else(|_| serde_json::from_slice(&quote_bare_floats(text)));
    let fields = match fields {
        Ok(Value::Object(fields)) => fields,
        Ok(_) => return broken("not a JSON object".into()),
        Err(error) => return broken(format!("not a JSON object: {error}")),
    };
    match fields.get("reply") {
        None | Some(Value::Null) => Some(Parsed { request: request(&fields), reply: Some(true) }),
        Some(Value::Bool(reply)) => Some(Parsed { request: request(&fields), reply: Some(*reply) }),
        Some(_) => broken("`reply` must be true or false".into()),
    }
}

fn request(fields: &Map<String, Value>) -> Result<Request, String> {
    let reward = || fields.get("reward").and_then(number).ok_or("`reward` must be a number");
    match fields.get("type").and_then(Value::as_str) {
        Some("report") => {
            let reward = reward()?;
            let step = fields.get("step").and_then(step).ok_or("`step` must be a non-negative integer")?;
            Ok(Request::Report(Report(step.into(), reward, metrics(fields.get("metrics"))?)))
        }
        Some("finish") => Ok(Request::Finish(reward()?)),
        _ => Err(r#"`type` must be "report" or "finish""#.into()),
    }
}

fn number(value: &Value) -> Option<Reward> {
    serde::Deserialize::deserialize(value).ok()
}

fn step(value: &Value) -> Option<u64> {
    match value.as_i64() {
        Some(whole) => whole.try_into().ok(),
        None => whole_step(value.as_f64()?),
    }
}

/// A step that was written as a float, such as `1e6`.
pub fn whole_step(step: f64) -> Option<u64> {
    (step.fract() == 0.0 && (0.0..i64::MAX as f64).contains(&step)).then_some(step as u64)
}

fn metrics(value: Option<&Value>) -> Result<Option<Metrics>, &'static str> {
    const WRONG: &str = "`metrics` must be an object of numbers";
    match value {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Object(named)) if named.is_empty() => Ok(None),
        Some(Value::Object(named)) => {
            let numbers = named.iter().map(|(name, value)| Some((name.clone(), number(value)?)));
            Ok(Some(Box::new(numbers.collect::<Option<_>>().ok_or(WRONG)?)))
        }
        Some(_) => Err(WRONG),
    }
}

/// Turns the `NaN` and `Infinity` that Python writes, which are not JSON, into the strings that `Reward` reads.
fn quote_bare_floats(mut text: &[u8]) -> Vec<u8> {
    const SPELLINGS: [(&[u8], &[u8]); 3] =
        [(b"NaN", b"\"nan\""), (b"Infinity", b"\"inf\""), (b"-Infinity", b"\"-inf\"")];
    let mut quoted = Vec::with_capacity(text.len() + 8);
    let (mut in_string, mut escaped) = (false, false);
    while let [byte, rest @ ..] = text {
        if !in_string && let Some((bare, string)) = SPELLINGS.iter().find(|(bare, _)| text.starts_with(bare)) {
            quoted.extend_from_slice(string);
            text = &text[bare.len()..];
            continue;
        }
        in_string ^= *byte == b'"' && !escaped;
        escaped = in_string && *byte == b'\\' && !escaped;
        quoted.push(*byte);
        text = rest;
    }
    quoted
}

pub(super) fn verdict_line(verdict: Verdict) -> String {
    let step = verdict.step;
    match (verdict.decision, verdict.next_check) {
        (Decision::Prune, _) => format!("{{\"decision\": \"prune\", \"step\": {step}}}\n"),
        (Decision::Continue, next_check) => {
            let next_check = serde_json::json!(next_check);
            format!("{{\"decision\": \"continue\", \"step\": {step}, \"next_check\": {next_check}}}\n")
        }
    }
}

pub(super) fn error_line(error: &str) -> String {
    format!("{{\"error\": {}}}\n", Value::from(error))
}
