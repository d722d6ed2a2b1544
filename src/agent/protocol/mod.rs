//! The lines that a run and its agent exchange, as `proto/` describes them.

mod excerpts;
mod lines;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use excerpts::{listed, quoted};
pub use lines::{LineSplitter, RawLine};

use crate::wire::{Decision, Doubt, Metrics, Report, Reward, Step};

pub const LONGEST_LINE: usize = 256 * 1024;

#[derive(Debug, PartialEq)]
pub enum RunRequest {
    Report(Report),
    Finish(Reward),
}

#[derive(Debug, PartialEq)]
pub struct ParsedLine {
    pub request: Result<RunRequest, String>,
    /// `None` for a line too broken to say whether it wants a reply.
    pub reply: Option<bool>,
}

/// What a run is told in answer to a report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReportReply {
    pub decision: Decision,
    pub step: Step,
    pub next_check: Option<Step>,
}

/// `None` for a blank line.
pub fn parse(line: RawLine) -> Option<ParsedLine> {
    let broken = |error| {
        Some(ParsedLine {
            request: Err(error),
            reply: None,
        })
    };
    let text = match line {
        RawLine::Whole(text) if text.trim_ascii().is_empty() => return None,
        RawLine::Whole(text) => text,
        RawLine::TooLong(_) => {
            return broken(format!("a line may hold at most {LONGEST_LINE} bytes"));
        }
    };
    let fields = match python_json(text) {
        Ok(Value::Object(fields)) => fields,
        Ok(_) => return broken("not a JSON object".into()),
        Err(error) => return broken(format!("not a JSON object: {error}")),
    };
    match fields.get("reply") {
        None | Some(Value::Null) => Some(ParsedLine {
            request: request(&fields),
            reply: Some(true),
        }),
        Some(Value::Bool(reply)) => Some(ParsedLine {
            request: request(&fields),
            reply: Some(*reply),
        }),
        Some(_) => broken("`reply` must be true or false".into()),
    }
}

fn request(fields: &Map<String, Value>) -> Result<RunRequest, String> {
    let reward = || {
        fields
            .get("reward")
            .and_then(number)
            .ok_or("`reward` must be a number")
    };
    match fields.get("type").and_then(Value::as_str) {
        Some("report") => {
            let reward = reward()?;
            let step = fields
                .get("step")
                .and_then(step)
                .ok_or("`step` must be a non-negative number")?;
            Ok(RunRequest::Report(Report(
                step,
                reward,
                metrics(fields.get("metrics"))?,
            )))
        }
        Some("finish") => Ok(RunRequest::Finish(reward()?)),
        _ => Err(r#"`type` must be "report" or "finish""#.into()),
    }
}

fn number(value: &Value) -> Option<Reward> {
    serde::Deserialize::deserialize(value).ok()
}

/// The limit lets a client in any language hold a step in a signed integer.
fn step(value: &Value) -> Option<Step> {
    serde::Deserialize::deserialize(value)
        .ok()
        .filter(|step| *step < Step::whole(1 << 63))
}

fn metrics(value: Option<&Value>) -> Result<Option<Metrics>, &'static str> {
    const WRONG: &str = "`metrics` must be an object of numbers";
    match value {
        None | Some(Value::Null) => Ok(None),
        Some(Value::Object(named)) if named.is_empty() => Ok(None),
        Some(Value::Object(named)) => {
            let numbers = named
                .iter()
                .map(|(name, value)| Some((name.clone(), number(value)?)));
            Ok(Some(Box::new(numbers.collect::<Option<_>>().ok_or(WRONG)?)))
        }
        Some(_) => Err(WRONG),
    }
}

/// Parses JSON as Python writes it, with bare `NaN` and `Infinity`. They become the strings that `Reward` reads.
pub fn python_json(text: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(text).or_else(|_| serde_json::from_slice(&quote_bare_floats(text)))
}

fn quote_bare_floats(mut text: &[u8]) -> Vec<u8> {
    const SPELLINGS: [(&[u8], &[u8]); 3] = [
        (b"NaN", b"\"nan\""),
        (b"Infinity", b"\"inf\""),
        (b"-Infinity", b"\"-inf\""),
    ];
    let mut quoted = Vec::with_capacity(text.len() + 8);
    let (mut in_string, mut escaped) = (false, false);
    while let [byte, rest @ ..] = text {
        if !in_string
            && let Some((bare, string)) = SPELLINGS.iter().find(|(bare, _)| text.starts_with(bare))
        {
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

/// A client that sends whole steps may parse only integers, so a fraction is shown only in answer to one. Rounding
/// `next_check` down is safe: it makes a client wait for an answer sooner than it has to.
pub(super) fn reply_line(reply: ReportReply, shows_fractions: bool) -> String {
    let shown = |step: Step| match step.as_whole() {
        None if !shows_fractions => Step::whole(step.as_f64() as u64),
        _ => step,
    };
    let step = shown(reply.step);
    match (reply.decision, reply.next_check.map(shown)) {
        (Decision::Prune, _) => format!("{{\"decision\": \"prune\", \"step\": {step}}}\n"),
        (Decision::Continue, next_check) => {
            let next_check = serde_json::json!(next_check);
            format!(
                "{{\"decision\": \"continue\", \"step\": {step}, \"next_check\": {next_check}}}\n"
            )
        }
    }
}

/// The lasting warning about a line that was refused with this error.
pub(super) fn refusal(line: RawLine, error: &str) -> Doubt {
    let (topic, text, advice) = match line {
        RawLine::Whole(text) => ("socket-line-refused", text, ""),
        RawLine::TooLong(text) => ("socket-line-too-long", text, "; send fewer `metrics`"),
    };
    let example = quoted(&String::from_utf8_lossy(&text[..text.len().min(1024)]));
    Doubt {
        topic: topic.into(),
        text: format!("TUNE_SOCKET refused the line {example}: {error}{advice}"),
        dropped: 1,
    }
}

pub(super) fn error_line(error: &str) -> String {
    format!("{{\"error\": {}}}\n", Value::from(error))
}
