//! Refuses to maximise a metric that is named like a loss, unless the study file says so.

use std::sync::LazyLock;

use regex::Regex;

use crate::spec::document::{Node, Parsed, short};
use crate::spec::model::Spec;
use crate::wire::ReportSource;

const LOSSES: &[&str] = &[
    "bce",
    "bpb",
    "bpc",
    "ce",
    "cer",
    "cost",
    "crossentropy",
    "ece",
    "err",
    "error",
    "errors",
    "fid",
    "latency",
    "logloss",
    "loss",
    "losses",
    "mae",
    "mape",
    "mse",
    "nll",
    "perplexity",
    "ppl",
    "regret",
    "rmse",
    "rmsle",
    "smape",
    "wer",
    "xent",
];
/// As in scikit-learn's `neg_log_loss`.
const NEGATIONS: &[&str] = &["neg", "negative", "minus"];
/// Words that say which data a metric is of or how it is averaged, and not what it measures.
const QUALIFIERS: &[&str] = &[
    "at",
    "average",
    "avg",
    "best",
    "dev",
    "epoch",
    "eval",
    "evaluation",
    "final",
    "is",
    "mean",
    "of",
    "on",
    "set",
    "test",
    "train",
    "training",
    "val",
    "valid",
    "validation",
    "value",
    "was",
];

pub fn check(root: &Node, spec: &Spec) -> Parsed<()> {
    if spec.has_direction {
        return Ok(());
    }
    let (key, text) = match &spec.metric.source {
        ReportSource::Socket => return Ok(()),
        ReportSource::Pattern { pattern, .. } => ("metric.pattern", label_of_reward(pattern)),
        ReportSource::Tensorboard(tag) => ("metric.tensorboard", tag.clone()),
        ReportSource::File { reward, .. } => ("metric.reward", reward.clone()),
    };
    let Some(name) = loss_in(&text) else {
        return Ok(());
    };
    let cause = format!(
        "`{}` looks like a loss, but the study does not say that lower is better",
        short(name)
    );
    let hint = "add `direction = \"minimize\"` at the top of the file, or `direction = \"maximize\"` \
                if higher is better";
    Err(root.at(key).fault(cause).hint(hint))
}

/// The literal text of a pattern between its reward group and the group before that.
fn label_of_reward(pattern: &str) -> String {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\(\?P?<\w+>|\(\?\w+[:)]|\\.|\[(?:\\.|[^\]])*\]").expect("a valid regex")
    });
    let before = pattern.split("<reward>").next().unwrap_or_default();
    let before = before.trim_end_matches('P');
    let label = before.rsplit("<step>").next().unwrap_or_default();
    SYNTAX.replace_all(label, " ").into_owned()
}

/// The last name in the text that says what is measured, if that is a loss.
fn loss_in(text: &str) -> Option<&str> {
    let is_among = |word: &String, list: &[&str]| list.contains(&word.as_str());
    let names = text.rsplit(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
    let mut names = names.filter(|name| words(name).iter().any(|word| !is_among(word, QUALIFIERS)));
    let name = names.next()?;
    let words = words(name);
    let is_loss = words
        .iter()
        .any(|word| is_among(word, LOSSES) || word.ends_with("loss"));
    let is_negated = words.iter().any(|word| is_among(word, NEGATIONS));
    let is_cross_entropy = text
        .to_lowercase()
        .replace(['_', '-', ' '], "")
        .contains("crossentropy")
        && words.iter().any(|word| word == "entropy");
    ((is_loss || is_cross_entropy) && !is_negated).then_some(name)
}

/// The words of `val_loss`, `valLoss` or `top1-error`, in lower case.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("a valid regex"));
    WORD.find_iter(name)
        .map(|word| word.as_str().to_lowercase())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losses_are_told_from_rewards_by_name() {
        for name in [
            "val_loss",
            "Loss/val",
            "eval/loss",
            "valLoss",
            "top1-error",
            "test/RMSE",
            "val/ppl",
            "cross_entropy",
            "Validation Loss",
            "trainloss",
        ] {
            assert!(loss_in(name).is_some(), "{name}");
        }
        for name in [
            "reward",
            "charts/episodic_return",
            "losses/explained_variance",
            "neg_log_loss",
            "val_acc",
            "entropy",
            "terrain",
            "power",
        ] {
            assert_eq!(loss_in(name), None, "{name}");
        }
    }

    #[test]
    fn only_the_label_of_a_patterns_reward_counts() {
        let is_loss = |pattern| loss_in(&label_of_reward(pattern)).is_some();
        assert!(is_loss(r"val_loss: (?<reward>\S+)"));
        assert!(is_loss(
            r"epoch (?P<step>\d+).*loss \(val\)\s*=\s*(?P<reward>[\d.e]+)"
        ));
        assert!(is_loss(r"'eval_loss': '?(?<reward>[^,']+)"));
        assert!(!is_loss(r"loss=\S+ reward=(?<reward>\S+)"));
        assert!(!is_loss(r"acc=(?<reward>\S+) loss=\S+"));
    }
}
