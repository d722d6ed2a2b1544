//! The parameters that are no setting to choose: seeds, and the environment of a grid.

use std::sync::LazyLock;

use regex::Regex;

use super::domain::Domain;
use super::parameters::{Parameter, Space};
use super::value::Value;

static SEED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)(^|[._-])seed$"));
static ENVIRONMENT: LazyLock<Regex> = LazyLock::new(|| {
    let nouns =
        "env|environment|gym|task|data|dataset|corpus|game|map|scenario|benchmark|problem|world";
    regex(&format!(r"(?i)(^|[._+-])({nouns})s?([._-]?(id|name))?$"))
});
static METHOD: LazyLock<Regex> = LazyLock::new(|| regex("(?i)algo|model|method"));
/// Such as `Hopper-v4`.
static GYMNASIUM_ID: LazyLock<Regex> = LazyLock::new(|| regex(r"^[A-Z].*-v\d+$"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid regex")
}

pub fn is_seed_name(name: &str) -> bool {
    // Compiling the regex would slow the start of every study, and few have such a name.
    name.to_ascii_lowercase().ends_with("seed") && SEED.is_match(name)
}

impl Space {
    /// The varied parameters that are seeds. A switch such as `fix_seed` is none.
    pub fn seed_axes(&self) -> impl Iterator<Item = &Parameter> {
        self.axes().filter(|axis| {
            let is_switch = || matches!(axis.domain.decode(0.5), Value::Bool(_));
            is_seed_name(&axis.name) && !is_switch()
        })
    }

    /// The parameter that seems to name the problem, by its own name or by its values. There is
    /// none unless something else is varied that could be compared across the problems.
    pub fn environment_axis(&self) -> Option<&Parameter> {
        let is_varied =
            |axis: &&Parameter| axis.domain.count() != Some(1) && !is_seed_name(&axis.name);
        let varied: Vec<&Parameter> = self.axes().filter(is_varied).collect();
        if varied.len() < 2 {
            return None;
        }
        let named_by_words = varied
            .into_iter()
            .filter_map(|axis| Some((axis, words_of(axis)?)));
        let candidates: Vec<(&Parameter, Vec<&str>)> = named_by_words.collect();
        let by_name = candidates
            .iter()
            .find(|(axis, _)| ENVIRONMENT.is_match(&axis.name));
        let by_values = || {
            candidates.iter().find(|(axis, words)| {
                !METHOD.is_match(&axis.name) && words.iter().all(|word| GYMNASIUM_ID.is_match(word))
            })
        };
        by_name.or_else(by_values).map(|(axis, _)| *axis)
    }
}

/// The values of a choice among words. A number, as in `num_envs`, names no problem.
fn words_of(axis: &Parameter) -> Option<Vec<&str>> {
    if !axis.when.is_empty() {
        return None;
    }
    match &axis.domain {
        Domain::Sets(sets) => Some(sets.keys().map(String::as_str).collect()),
        Domain::Choice(values) => {
            let words = values.iter().map(|value| match value {
                Value::Text(text) => Some(text.as_str()),
                _ => None,
            });
            let words: Vec<&str> = words.collect::<Option<_>>()?;
            words
                .iter()
                .any(|word| word.parse::<f64>().is_err())
                .then_some(words)
        }
        _ => None,
    }
}
