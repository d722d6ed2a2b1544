//! Short ways to ask a study's assessment.

use std::collections::BTreeSet;

use tune::assessment::{Assessment, counts};
use tune::study::{Study, TrialId};

pub trait Answer {
    fn ranking(&self) -> Vec<TrialId>;
    /// The order before any confirmation.
    fn search_ranking(&self) -> Vec<TrialId>;
    fn confirmed_seeds(&self, trial: TrialId) -> usize;
    fn warnings(&self) -> Vec<String>;
}

impl Answer for Study {
    fn ranking(&self) -> Vec<TrialId> {
        Assessment::of(self).ranking()
    }

    fn search_ranking(&self) -> Vec<TrialId> {
        let assessment = Assessment::of(self);
        assessment.leaders().map(|row| row.trial.id).collect()
    }

    fn confirmed_seeds(&self, trial: TrialId) -> usize {
        let completed = self
            .confirmation_runs(self.trial(trial))
            .filter(|run| counts(self, run));
        completed.map(|run| run.seed).collect::<BTreeSet<_>>().len()
    }

    fn warnings(&self) -> Vec<String> {
        tune::view::warnings(&Assessment::of(self))
    }
}
