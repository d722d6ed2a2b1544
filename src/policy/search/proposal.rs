//! The work that a search hands to the model's thread, and what comes back.

use super::estimates::{self, Evidence};
use crate::sampler::{Cutoffs, EarlierStudy, Observation, Sampler, TimeBudget};
use crate::space::Params;
use crate::spec::SamplerKind;
use crate::study::{Millis, Origin, Recommendation, TrialEstimate, TrialId};

#[derive(Clone, Debug)]
pub struct Proposal {
    /// The earlier studies that give hints. Only the first proposal has them.
    pub(super) earlier: Vec<EarlierStudy>,
    /// Of the trials that have changed since the last proposal.
    pub(super) observations: Vec<Observation>,
    /// `None` once no new trial may begin.
    pub(super) next: Option<NextTrial>,
    /// The budget for repeats has room for one more.
    pub(super) may_repeat: bool,
    /// The study's runs are judged by the model's cutoffs.
    pub(super) wants_cutoffs: bool,
    /// What one point of a trial's score is worth in the rewards at the rungs.
    pub(super) reward_unit: f64,
    pub(super) time: Option<TimeBudget>,
    /// New results are to be reviewed.
    pub(super) is_review_due: bool,
    /// What to make new estimates from in that review, if the study has estimates.
    pub(super) evidence: Option<Evidence>,
    pub(super) revision: u64,
}

#[derive(Clone, Debug)]
pub struct NextTrial {
    pub id: TrialId,
    /// The values that a `[[start]]` table fixes.
    pub fixed: Params,
    /// `trials` allows none after it.
    pub is_last: bool,
    /// The search has not yet run a recommendation.
    pub may_be_recommended: bool,
}

#[derive(Clone, Debug)]
pub struct Suggestion {
    pub(super) choice: Choice,
    /// Of each run of the choice, under a `time_limit`.
    pub(super) run_length: Option<Millis>,
    pub(super) cutoffs: Cutoffs,
    pub(super) review: Option<Review>,
    /// The best trial, in a study that repeats have shown to have no noise.
    pub(super) top_scorer: Option<TrialId>,
    /// The study's revision when it was asked for.
    pub(super) revision: u64,
}

/// What the sampler would run next.
#[derive(Clone, Debug)]
pub enum Choice {
    Trial(Params, Origin),
    /// Another seed for this trial.
    Repeat(TrialId),
    /// No new trial is expected to finish within the `time_limit`.
    OutOfTime,
    Nothing,
}

/// What the model makes of the results so far.
#[derive(Clone, Debug, Default)]
pub struct Review {
    pub trials: Vec<TrialEstimate>,
    /// Values that the model trusts more than any trial.
    pub untried: Option<Recommendation>,
    pub more_trials_help: Option<bool>,
}

impl Proposal {
    pub fn make(mut self, sampler: &mut Sampler) -> Suggestion {
        sampler.learn_from(std::mem::take(&mut self.earlier));
        for observation in std::mem::take(&mut self.observations) {
            sampler.observe(observation);
        }
        if let Some(time) = self.time {
            sampler.limit_time(time);
        }
        let review = self.is_review_due.then(|| self.review(sampler));
        let has_converged = sampler.spec().ends_when_converged
            && review.as_ref().and_then(|review| review.more_trials_help) == Some(false);
        let mut choice = self.choose(sampler, has_converged);
        let mut run_length = None;
        if let Choice::Trial(params, _) = &choice {
            run_length = sampler.run_length(params);
            if run_length
                .zip(self.time)
                .is_some_and(|(length, time)| length > time.left)
            {
                choice = Choice::OutOfTime;
            }
        }
        let new = match (&choice, &self.next) {
            (Choice::Trial(params, _), Some(next)) => Some((next.id, params)),
            _ => None,
        };
        let has_no_noise = sampler.spec().seeds.auto && sampler.is_noiseless();
        Suggestion {
            cutoffs: if self.wants_cutoffs {
                sampler.cutoffs(new, self.reward_unit)
            } else {
                Cutoffs::new()
            },
            top_scorer: if has_no_noise {
                sampler.top_scorer()
            } else {
                None
            },
            choice,
            run_length,
            review,
            revision: self.revision,
        }
    }

    fn review(&self, sampler: &mut Sampler) -> Review {
        let mut review = Review::default();
        let spec = sampler.spec();
        let direction = spec.direction;
        if spec.sampler == SamplerKind::Auto || spec.ends_when_converged {
            review.more_trials_help = sampler.more_trials_help();
        }
        if let Some(evidence) = &self.evidence
            && !sampler.is_noiseless()
        {
            review.trials = evidence.estimates(sampler);
            if self.next.is_some()
                && let Some(choice) = sampler.untried_choice()
            {
                review.untried = estimates::untried(&choice, direction);
            }
        }
        review
    }

    fn choose(&self, sampler: &mut Sampler, has_converged: bool) -> Choice {
        let open = self.next.as_ref().filter(|next| next.fixed.is_empty());
        let may_recommend =
            sampler.spec().seeds.auto && open.is_some_and(|next| next.may_be_recommended);
        if may_recommend
            && (has_converged || sampler.is_last_chance())
            && let Some(recommended) = self.recommended(sampler)
        {
            return recommended;
        }
        if self.may_repeat
            && let Some(trial) = sampler.repeat()
        {
            return Choice::Repeat(trial);
        }
        match &self.next {
            None => Choice::Nothing,
            Some(next) if !next.fixed.is_empty() => {
                Choice::Trial(sampler.propose(next.id, &next.fixed), Origin::Start)
            }
            Some(_) if has_converged => Choice::Nothing,
            Some(next) => {
                if may_recommend
                    && next.is_last
                    && let Some(recommended) = self.recommended(sampler)
                {
                    return recommended;
                }
                Choice::Trial(sampler.propose(next.id, &next.fixed), Origin::Sampled)
            }
        }
    }

    /// The model's choice from the whole space, unless that has run or has no time to.
    fn recommended(&self, sampler: &mut Sampler) -> Option<Choice> {
        let params = sampler.untried_choice()?.params;
        match sampler.run_length(&params).zip(self.time) {
            Some((length, time)) if length > time.left => None,
            _ => Some(Choice::Trial(params, Origin::Recommended)),
        }
    }
}
