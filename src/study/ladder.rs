//! A study's rungs, and the values that have met at one.

use serde::{Deserialize, Serialize};

use crate::primitives::{Decision, Reward, Step};
use crate::spec::Direction;

/// It is stored, so that a release with other defaults does not move a study's rungs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Ladder {
    pub max_step: Step,
    /// A rung lets about one in this many go on.
    pub reduction_factor: u64,
    /// Each bracket's rungs, ascending and below `max_step`.
    pub brackets: Vec<Vec<Step>>,
    /// The proportions in which trials are dealt to the brackets.
    pub shares: Vec<u64>,
    /// A rung's value is the mean of this last part of the reports so far, in place of `[metric]
    /// window`.
    pub tail_share: Option<f64>,
    /// More trials go on from a rung that has predicted later results badly, and fewer from one
    /// that has done it well.
    pub adaptive: bool,
}

/// Why a run went on from a rung whatever its rank there.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Spared {
    /// The study's results do not show that this rung predicts the end, so it lets everyone pass.
    UnprovenRung,
    /// Its trial is a `[confirm] baseline`.
    Baseline,
    /// Its trial is the search's recommendation.
    Recommended,
    /// Its trial could still win on its other tasks.
    OtherTasks,
    /// It had not reported every metric of `[metric] also`, so it might be the cheapest of all.
    Unmeasured,
}

/// The finite values judged at one rung of one bracket.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool {
    ascending: Vec<f64>,
}

impl Pool {
    pub const EMPTY: &Self = &Self {
        ascending: Vec::new(),
    };

    pub fn insert(&mut self, value: f64) {
        let position = self.ascending.partition_point(|other| *other < value);
        self.ascending.insert(position, value);
    }

    pub fn ascending(&self) -> &[f64] {
        &self.ascending
    }

    pub fn strictly_better_than(&self, value: f64, direction: Direction) -> usize {
        match direction {
            Direction::Maximize => {
                self.ascending.len() - self.ascending.partition_point(|other| *other <= value)
            }
            Direction::Minimize => self.ascending.partition_point(|other| *other < value),
        }
    }
}

impl FromIterator<f64> for Pool {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut ascending = Vec::from_iter(values);
        ascending.sort_unstable_by(f64::total_cmp);
        Self { ascending }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Verdict {
    pub rung: Step,
    /// The step of the report that was judged.
    pub step: Step,
    pub value: Reward,
    /// One more than the number of strictly better values.
    pub rank: u32,
    /// The values at the rung, this one included.
    pub of: u32,
    /// The worst value that would have gone on; `None` when there was nothing to compare with.
    pub cutoff: Option<f64>,
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spared: Option<Spared>,
}
