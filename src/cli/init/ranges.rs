//! The hyperparameters that are usually tuned, and a range for each around its default.

use crate::cli::script_help::Flag;
use crate::space::Value;

/// How far a rate may move from its default, up and down.
const RATE_FACTOR: f64 = 10.0;
const NETWORKS: &str = "actor critic policy pi q vf value alpha";
/// With one of these before it, `lr` is a point of a schedule and not the rate itself.
const SCHEDULE_WORDS: &str = "min end final warmup decay anneal";

#[derive(Clone, Copy)]
enum Shape {
    /// On a log scale around the default, or from 0 to this if the default is 0.
    Rate {
        most_from_zero: f64,
    },
    Between(f64, f64),
    /// What matters is its distance from 1.
    Discount,
    /// Half the default, the default, and so on for this many doublings each way.
    Doublings(u32),
}

/// Those that matter most come first.
const USUAL: &[(&str, Shape)] = &[
    (
        "lr learning_rate step_size",
        Shape::Rate {
            most_from_zero: 0.0,
        },
    ),
    (
        "ent_coef entropy_coef entropy_cost",
        Shape::Rate {
            most_from_zero: 0.02,
        },
    ),
    ("gamma discount discount_factor", Shape::Discount),
    (
        "weight_decay wd l2",
        Shape::Rate {
            most_from_zero: 0.1,
        },
    ),
    (
        "dropout dropout_rate dropout_prob drop_rate",
        Shape::Between(0.0, 0.5),
    ),
    ("num_steps n_steps rollout_length", Shape::Doublings(2)),
    (
        "batch_size train_batch_size per_device_train_batch_size",
        Shape::Doublings(1),
    ),
    ("momentum", Shape::Between(0.5, 0.99)),
    (
        "clip_coef clip_range clip_ratio clip_eps",
        Shape::Between(0.1, 0.4),
    ),
    (
        "tau",
        Shape::Rate {
            most_from_zero: 0.0,
        },
    ),
    ("epsilon", Shape::Between(0.01, 0.5)),
    ("gae_lambda", Shape::Between(0.8, 1.0)),
    (
        "update_epochs ppo_epochs num_minibatches",
        Shape::Doublings(1),
    ),
    ("hidden_size hidden_dim hidden width", Shape::Doublings(1)),
    (
        "warmup_ratio label_smoothing label_smoothing_factor",
        Shape::Between(0.0, 0.2),
    ),
    ("vf_coef", Shape::Between(0.1, 1.0)),
];

pub struct Proposal {
    /// The lower, the more it is worth tuning.
    pub rank: usize,
    /// Such as `log_uniform = [0.0001, 0.01]`.
    pub range: String,
}

/// `None` for a flag that is not usually tuned, or whose default shows that it means something else.
pub fn usual(flag: &Flag) -> Option<Proposal> {
    let name = flag.plain_name();
    let name = if is_learning_rate(&name) { "lr" } else { &name };
    let rank = USUAL.iter().position(|(names, _)| is_among(name, names))?;
    let range = match (&flag.default, USUAL[rank].1) {
        (None, _) if name == "lr" && flag.takes_value => "log_uniform = [0.00001, 0.01]".to_owned(),
        (Some(Value::Int(default @ 2..)), Shape::Doublings(count)) => doublings(*default, count),
        // Such a `step_size` counts the epochs between two drops of the rate.
        (Some(Value::Int(2..)), _) => return None,
        (_, shape) => around(flag.number()?, shape, name)?,
    };
    Some(Proposal { rank, range })
}

/// For a script that has none of the usual ones: a range around any fraction.
pub fn general(flag: &Flag) -> Option<Proposal> {
    let Some(Value::Float(default)) = flag.default else {
        return None;
    };
    let (low, high) = (rounded(default / 3.0), rounded(default * 3.0));
    // It may be a probability.
    let high = if default < 1.0 { high.min(1.0) } else { high };
    (default > 0.0).then(|| Proposal {
        rank: USUAL.len(),
        range: format!("log_uniform = [{low}, {high}]"),
    })
}

fn around(default: f64, shape: Shape, name: &str) -> Option<String> {
    match shape {
        Shape::Rate { .. } if default > 0.0 => {
            let (low, high) = (
                rounded(default / RATE_FACTOR),
                rounded(default * RATE_FACTOR),
            );
            Some(format!(
                "log_uniform = [{low}, {}]",
                high.min(default.max(1.0))
            ))
        }
        Shape::Rate { most_from_zero } if default == 0.0 && most_from_zero > 0.0 => {
            Some(format!("uniform = [0, {most_from_zero}]"))
        }
        // An `epsilon` this small keeps an optimizer from dividing by zero.
        Shape::Between(..) if name == "epsilon" && default < 1e-3 => None,
        Shape::Between(low, high) if (0.0..=1.0).contains(&default) => Some(format!(
            "uniform = [{}, {}]",
            low.min(default),
            high.max(default)
        )),
        Shape::Discount if (0.9..1.0).contains(&default) => {
            let gap = 1.0 - default;
            let (low, high) = (rounded(1.0 - 5.0 * gap), rounded(1.0 - gap / 10.0));
            Some(format!(
                "uniform = [{}, {}]",
                low.min(default),
                high.max(default)
            ))
        }
        _ => None,
    }
}

fn doublings(default: i64, count: u32) -> String {
    let halves = (1..=count).rev().map(|times| default >> times);
    let doubles = (0..=count).map(|times| default.saturating_mul(1 << times));
    let values = halves.chain(doubles).filter(|value| *value > 0);
    format!("choice = {:?}", Vec::from_iter(values))
}

/// Drops the noise of binary fractions.
fn rounded(number: f64) -> f64 {
    format!("{number:.5e}").parse().unwrap_or(number)
}

fn is_learning_rate(name: &str) -> bool {
    let name = name.replace("learning_rate", "lr");
    match (name.strip_suffix("_lr"), name.strip_prefix("lr_")) {
        (Some(kind), _) => !is_among(kind, SCHEDULE_WORDS),
        (_, Some(network)) => is_among(network, NETWORKS),
        _ => name == "lr",
    }
}

pub fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|known| known == name)
}
