//! Reads one node as a number, a duration, a keyword or text, in the spellings that people use.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::fault::{Parsed, Place};
use super::node::{Node, NodeKind, float};
use crate::space::Value;
use crate::spec::{limits, suggestions};

impl Node {
    pub fn as_str(&self) -> Option<&str> {
        if let NodeKind::Scalar(Value::Text(text)) = &self.kind {
            Some(text)
        } else {
            None
        }
    }

    /// The number that this node holds, also if it is written in quotes.
    pub fn as_number(&self) -> Option<Value> {
        match &self.kind {
            NodeKind::Scalar(Value::Text(text)) => {
                let digits = text.trim().replace('_', "").replace('−', "-");
                digits
                    .parse()
                    .ok()
                    .map(Value::Int)
                    .or_else(|| float(&digits))
            }
            NodeKind::Scalar(number @ (Value::Int(_) | Value::Float(_))) => Some(number.clone()),
            _ => None,
        }
    }

    /// The node as the value of a parameter.
    pub fn value(&self) -> Parsed<Value> {
        match &self.kind {
            NodeKind::Scalar(value) => Ok(value.clone()),
            NodeKind::List(items) => items
                .iter()
                .map(Self::value)
                .collect::<Parsed<_>>()
                .map(Value::List),
            NodeKind::Table(_) => Err(self.must_be("a number, a string, a boolean or a list")),
        }
    }

    /// TOML has no null, so a word stands for the none of a nullable parameter.
    pub fn says_none(&self) -> bool {
        self.as_str().is_some_and(|text| {
            ["none", "null"]
                .iter()
                .any(|word| text.trim().eq_ignore_ascii_case(word))
        })
    }

    pub fn text(&self) -> Parsed<String> {
        match (&self.kind, &self.location.value) {
            // A shell strips quotes, so any scalar of an override can be text, as in `--set dir=2024`.
            (NodeKind::Scalar(value @ Value::Text(_)), _)
            | (NodeKind::Scalar(value), Place::Override(_)) => Ok(value.to_string()),
            _ => Err(self.must_be("a string")),
        }
    }

    /// Text that is not blank.
    pub fn filled_text(&self) -> Parsed<String> {
        let text = self.text()?;
        if text.trim().is_empty() {
            Err(self.fault(format!("`{}` is empty", self.name())))
        } else {
            Ok(text)
        }
    }

    /// Text, or a number or a boolean as text.
    pub fn word(&self) -> Parsed<String> {
        match &self.kind {
            NodeKind::Scalar(value) => Ok(value.to_string()),
            _ => Err(self.must_be("a string, a number or a boolean")),
        }
    }

    pub fn boolean(&self) -> Parsed<bool> {
        let word = self.word().unwrap_or_default();
        word.trim()
            .to_lowercase()
            .parse()
            .map_err(|_| self.must_be("true or false"))
    }

    pub fn number(&self) -> Parsed<f64> {
        self.as_number()
            .and_then(|number| number.as_f64())
            .ok_or_else(|| self.must_be("a number"))
    }

    pub fn integer<T>(&self, range: RangeInclusive<T>) -> Parsed<T>
    where
        T: TryFrom<i64> + Into<i128> + Copy,
    {
        let number = self
            .as_number()
            .ok_or_else(|| self.must_be("a whole number"))?;
        let (low, high): (i128, i128) = ((*range.start()).into(), (*range.end()).into());
        let whole = match (number.as_i64(), number) {
            (Some(whole), _) => i128::from(whole),
            (None, Value::Float(large)) if large.fract() == 0.0 => large as i128,
            _ => return Err(self.must_be("a whole number")),
        };
        if whole < low {
            return Err(self.must_be(&format!("at least {low}")));
        }
        let fitting = i64::try_from(whole)
            .ok()
            .filter(|_| whole <= high)
            .and_then(|whole| T::try_from(whole).ok());
        fitting.ok_or_else(|| {
            self.must_be(&format!(
                "within the limit of {}",
                high.min(i64::MAX.into())
            ))
        })
    }

    pub fn duration(&self) -> Parsed<Duration> {
        let seconds = self.as_number().and_then(|number| number.as_f64());
        let duration = match (seconds, self.as_str()) {
            (Some(seconds), _) => Duration::try_from_secs_f64(seconds).ok(),
            (_, Some(text))
                if text
                    .split(|letter: char| !letter.is_alphabetic())
                    .any(|unit| unit == "M") =>
            {
                return Err(self
                    .fault("`M` could be minutes or months")
                    .hint("write `m` for minutes, or `d` for days"));
            }
            (_, Some(text)) => {
                clock(text.trim()).or_else(|| humantime::parse_duration(&text.to_lowercase()).ok())
            }
            _ => None,
        };
        match duration {
            Some(duration) if duration.as_secs() <= limits::SECONDS => Ok(duration),
            Some(_) => Err(self.must_be("within the limit of 100 years")),
            None => Err(self
                .must_be("a duration")
                .hint("write \"90s\", \"1h 30m\", \"10d\" or a number of seconds")),
        }
    }

    /// The meaning of one of these words, which may be written in any case.
    pub fn keyword<T: Copy>(&self, meanings: &[(&'static str, T)]) -> Parsed<T> {
        let word = self
            .as_str()
            .unwrap_or_default()
            .trim()
            .to_lowercase()
            .replace('_', "-");
        if let Some((_, meaning)) = meanings.iter().find(|(known, _)| *known == word) {
            return Ok(*meaning);
        }
        let words = || meanings.iter().map(|(known, _)| *known);
        let fault = self.must_be(&suggestions::listed(words()));
        Err(match suggestions::nearest(&word, words()) {
            Some(nearest) => fault.hint(format!("did you mean \"{nearest}\"?")),
            None => fault,
        })
    }

    pub fn list(&self) -> Parsed<&[Self]> {
        if let NodeKind::List(items) = &self.kind {
            Ok(items)
        } else {
            Err(self.must_be("a list"))
        }
    }

    /// The items of a list that is not empty.
    pub fn filled_list(&self) -> Parsed<&[Self]> {
        let items = self.list()?;
        if items.is_empty() {
            Err(self.fault(format!("`{}` is an empty list", self.name())))
        } else {
            Ok(items)
        }
    }
}

/// `HH:MM:SS` or `D-HH:MM:SS`, as Slurm writes a time.
fn clock(text: &str) -> Option<Duration> {
    let (days, time) = text.split_once('-').unwrap_or(("0", text));
    let fields = [days]
        .into_iter()
        .chain(time.split(':'))
        .map(|field| field.parse::<u32>().ok().map(u64::from));
    let [days, hours, minutes, seconds] = fields.collect::<Option<Vec<_>>>()?[..] else {
        return None;
    };
    Some(Duration::from_secs(
        ((days * 24 + hours) * 60 + minutes) * 60 + seconds,
    ))
}
