//! `{tune.name}`: a short name for a run that shows its values.

use super::filler::Filler;
use crate::space::{Domain, Parameter, Value};

/// Trackers and file systems limit a name, and a reader takes in no more.
const LONGEST_VALUES: usize = 80;
const LONGEST_TEXT: usize = 24;

impl Filler<'_> {
    /// Such as `12-lr=0.00031-gamma=0.97-seed=3`. The trial, the task and the seed make it unique.
    pub fn run_name(&self) -> String {
        let (spec, run) = (self.spec, &self.run);
        let varying = spec
            .space
            .axes()
            .filter(|axis| axis.domain.count() != Some(1));
        let mut name = run.trial.to_string();
        for axis in varying {
            let Some(value) = run.params.get(&axis.name) else {
                continue;
            };
            let last_part = axis.name.rsplit('.').next().unwrap_or_default();
            let pair = format!("-{}={}", plain(last_part), shown(axis, value));
            if name.len() + pair.len() <= LONGEST_VALUES {
                name += &pair;
            }
        }
        if let Some(task) = run.task {
            name += &format!(
                "-{}",
                plain(task).chars().take(LONGEST_VALUES).collect::<String>()
            );
        }
        // A parameter of that name has been shown among the values.
        if !run.params.contains_key("seed") {
            name += &format!("-seed={}", run.seed);
        }
        name
    }
}

fn shown(axis: &Parameter, value: &Value) -> String {
    let text = match (axis.domain.without_null(), value) {
        (Domain::Float { .. }, Value::Float(drawn)) => {
            let rounded = format!("{drawn:.2e}").parse().unwrap_or(*drawn);
            Value::Float(rounded).to_string()
        }
        _ => value.to_string(),
    };
    // The end of a path says more than its start.
    let text = plain(&text);
    match value {
        Value::Text(_) => text[text.len().saturating_sub(LONGEST_TEXT)..].to_owned(),
        _ => text,
    }
}

/// With only the characters that are safe in a file's name and in a tracker's id.
fn plain(text: &str) -> String {
    text.replace(
        |letter: char| !letter.is_ascii_alphanumeric() && !".-".contains(letter),
        "_",
    )
}
