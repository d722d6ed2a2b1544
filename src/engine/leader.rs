//! Follows the best configuration for the live display, and says when `target` is reached.

use crate::assessment::{self, Assessment, Environment};
use crate::study::{Study, TrialId};

/// An assessment takes time in proportion to the study's trials. Each result pays for this many of
/// them, so that the time for all assessments grows only as fast as the study.
const TRIALS_PER_RESULT: i64 = 16;
/// A result that may well be a new best is looked at on credit, up to this many assessments ahead.
const MOST_ON_CREDIT: i64 = 30;

#[derive(Default)]
pub struct Leader {
    best: Option<Best>,
    /// In trials.
    balance: i64,
}

#[derive(Clone, Copy)]
struct Best {
    trial: TrialId,
    score: f64,
}

impl Leader {
    pub fn score(&self) -> Option<f64> {
        self.best.map(|best| best.score)
    }

    /// Returns whether this trial's configuration has just become the best.
    pub fn on_result(&mut self, study: &Study, trial: TrialId) -> bool {
        let cost = study.trials.len() as i64;
        self.balance += TRIALS_PER_RESULT;
        let may_lead = || {
            let Some(score) = assessment::feasible_score(study, study.trial(trial)) else {
                return false;
            };
            self.best.is_none_or(|best| {
                best.trial == trial || study.spec.direction.is_better(score, best.score)
            })
        };
        if self.balance < cost && (self.balance < -MOST_ON_CREDIT * cost || !may_lead()) {
            return false;
        }
        self.balance -= cost;
        let former = self.best.map(|best| best.trial);
        let assessment = self.look_at(study);
        let own = assessment.row_of(trial);
        own.rank() == Some(1)
            && former.is_none_or(|former| assessment.row_of(former).rank() != Some(1))
    }

    pub fn look_at<'a>(&mut self, study: &'a Study) -> Assessment<'a> {
        let assessment = Assessment::of(study);
        self.best = assessment.best().and_then(|best| {
            Some(Best {
                trial: best.trial.id,
                score: best.deciding_score()?.1,
            })
        });
        assessment
    }
}

/// `changed` is the only trial that can have reached it since this was last asked, if there is one.
pub fn reaches_target(study: &Study, changed: Option<TrialId>) -> bool {
    let Some(target) = study.spec.target else {
        return false;
    };
    if let Some(trial) = changed
        && study.spec.space.seed_axes().next().is_none()
    {
        let score = assessment::trial_score(study, study.trial(trial));
        if score.is_none_or(|score| study.spec.direction.is_better(target, score)) {
            return false;
        }
    }
    // Scores over environments are on a scale of the study's own, on which any target would be met
    // at once or never.
    Assessment::across(study, Environment::None).reaches_target()
}
