//! The work that a search hands to the model's thread, and what comes back.

use super::estimates::Evidence;
use crate::sampler::{News, Sampler};
use crate::space::Params;
use crate::study::{Estimates, Origin, TrialId};

#[derive(Clone, Debug)]
pub struct Proposal {
    /// The next trial's number and the values that a `[[start]]` table fixes. It is `None` once
    /// `trials` is reached.
    pub(super) trial: Option<(TrialId, Params)>,
    /// The budget for repeats has room for one more.
    pub(super) may_repeat: bool,
    pub(super) news: News,
    /// What to make new estimates from, if they are due.
    pub(super) evidence: Option<Evidence>,
    pub(super) revision: u64,
}

#[derive(Clone, Debug)]
pub struct Suggestion {
    pub(super) choice: Choice,
    pub(super) estimates: Option<Estimates>,
    /// The study's revision when it was asked for.
    pub(super) revision: u64,
}

/// What the sampler would run next.
#[derive(Clone, Debug)]
pub enum Choice {
    Trial(Params, Origin),
    /// Another seed for this trial.
    Repeat(TrialId),
    Nothing,
}

impl Proposal {
    pub fn make(self, sampler: &mut Sampler) -> Suggestion {
        sampler.hear(self.news);
        let repeat = if self.may_repeat {
            sampler.repeat()
        } else {
            None
        };
        let choice = match (repeat, self.trial) {
            (Some(trial), _) => Choice::Repeat(trial),
            (None, Some((trial, fixed))) => {
                let origin = if fixed.is_empty() {
                    Origin::Sampled
                } else {
                    Origin::Start
                };
                Choice::Trial(sampler.propose(trial, &fixed), origin)
            }
            (None, None) => Choice::Nothing,
        };
        Suggestion {
            choice,
            estimates: self.evidence.map(Evidence::estimates),
            revision: self.revision,
        }
    }
}
