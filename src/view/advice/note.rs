//! One piece of advice, as data for scripts and as a sentence.

use serde::Serialize;

use crate::primitives::Step;
use crate::space::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    #[serde(flatten)]
    pub finding: Finding,
    /// The finding and what to do about it, in plain sentences.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Finding {
    /// The best trials crowd one end of a range. `range` is the one to try.
    Edge {
        name: String,
        side: Side,
        range: [Value; 2],
    },
    /// The order of runs at `rung` says little about their order at the rung `later`, or at their end for `None`.
    Rung {
        rung: Step,
        later: Option<Step>,
        correlation: f64,
        runs: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Low,
    High,
}
