//! The steps that one attempt is to train: from its checkpoint to its stop step.

use super::step_order::starts_again;
use crate::primitives::{Reward, Step};
use crate::spec::OwnSteps;
use crate::study::{Ending, Failure, Progress, Reason, Run, Scorer, Standing, Study};

/// With fewer reports their noise cannot be told.
const REPORTS_FOR_NOISE: f64 = 3.0;

#[derive(Clone, Debug, Default)]
pub struct StretchWatch {
    pub pause: Option<Step>,
    /// The attempt has been told to stop, and its further reports do not count.
    pub is_over: bool,
    /// It is trusted to exit by itself at its stop step, and is stopped only if it goes further.
    pub stops_itself: bool,
    /// The step of the checkpoint that its first report must follow.
    from: Option<Step>,
    /// It has not trained unless it reports a step above this.
    to_pass: Option<Step>,
    stop: Option<Step>,
    max_step: Option<Step>,
    /// The step of its first report at or past its stop step.
    arrived_at: Option<Step>,
    has_reported: bool,
    /// In a population a model is worth what it scored lately, however long its curve is.
    scores_lately: bool,
    later_half: LaterHalf,
}

#[derive(Clone, Debug, Default)]
struct LaterHalf {
    after_step: f64,
    reports: f64,
    sum: f64,
    latest: f64,
    squared_changes: f64,
}

/// What becomes of a report.
pub enum Admission {
    Counts,
    Ignored,
    /// It shows that the script has not resumed, for this cause.
    BeganAgain(String),
}

impl StretchWatch {
    pub fn new(study: &Study, run: &Run) -> Self {
        let OwnSteps { max_step, pause } = study.next_steps(run);
        let from = run.goes_on_from().map(|checkpoint| checkpoint.step);
        if from.is_none() && pause.is_none() && max_step.is_none() && study.spec.pbt.is_none() {
            return Self::default();
        }
        let usual = run.usual_max_step(&study.spec);
        let reported = run.stretches.last().map(|stretch| stretch.reported);
        let stop = pause.or(max_step).or(usual);
        let middle = from
            .unwrap_or_default()
            .as_f64()
            .midpoint(stop.unwrap_or_default().as_f64());
        Self {
            pause,
            stops_itself: study.spec.passes_stop_step(pause.is_none()),
            from: from.filter(|_| !run.is_revived()),
            to_pass: reported.max(usual.filter(|_| pause.is_none() && max_step > usual)),
            stop,
            max_step: max_step.or(usual),
            scores_lately: study.spec.pbt.is_some(),
            later_half: LaterHalf {
                after_step: middle,
                ..LaterHalf::default()
            },
            ..Self::default()
        }
    }

    /// Such an attempt meets no rung.
    pub fn is_watched(&self) -> bool {
        self.from.is_some() || self.stop.is_some()
    }

    /// The step from which its reports need an answer.
    pub fn next_check(&self) -> Option<Step> {
        if self.is_over {
            None
        } else if self.from.is_some() && !self.has_reported {
            // A script that has begun again must not get past its first report.
            Some(Step::ZERO)
        } else {
            self.stop
        }
    }

    pub fn begins_again(&self, first_step: Step) -> bool {
        self.from
            .is_some_and(|from| first_step < from && starts_again(first_step, from))
    }

    pub fn admit(&mut self, step: Step, reward: f64) -> Admission {
        if self.is_over {
            return Admission::Ignored;
        }
        if !std::mem::replace(&mut self.has_reported, true) && self.begins_again(step) {
            self.is_over = true;
            return Admission::BeganAgain(format!(
                "it was to go on from step {}, but reported step {step}; the script must save in {{tune.dir}}, load \
                 from there, and count its steps on",
                self.from.unwrap_or_default()
            ));
        }
        if self.stop.is_some_and(|stop| step >= stop) {
            let arrived_at = *self.arrived_at.get_or_insert(step);
            self.is_over = !self.stops_itself || step > arrived_at;
        }
        self.later_half.push(step, reward);
        Admission::Counts
    }

    pub fn progress(&self, scorer: &Scorer) -> Option<Progress> {
        let mut progress = scorer.progress()?;
        if self.scores_lately && progress.score.0.is_finite() {
            progress.smoothed = Reward(self.standing(scorer, progress).score);
        }
        Some(progress)
    }

    fn standing(&self, scorer: &Scorer, progress: Progress) -> Standing {
        let lately = self.later_half.standing().filter(|_| !scorer.is_finished());
        lately.unwrap_or(Standing {
            score: progress.score.0,
            error: None,
        })
    }

    /// How an attempt ends that would otherwise complete its run.
    pub fn ending(&self, scorer: &Scorer) -> Ending {
        let Some(progress) = scorer.progress() else {
            return Ending::Completed;
        };
        let step = progress.step;
        if progress.reports > 0 && self.to_pass.is_some_and(|to_pass| step <= to_pass) {
            let detail = format!(
                "it was to train on to step {}, but ended at step {step}; the script must take its length from \
                 {{tune.max_step}} or {{tune.stop_step}}",
                self.stop.unwrap_or_default()
            );
            return Ending::Failed(Failure {
                reason: Reason::NotResumed,
                detail,
                tail: String::new(),
            });
        }
        if self.pause.is_some() && self.max_step.is_none_or(|max_step| step < max_step) {
            return Ending::Paused(self.standing(scorer, progress));
        }
        Ending::Completed
    }
}

impl LaterHalf {
    fn push(&mut self, step: Step, reward: f64) {
        if step.as_f64() <= self.after_step || !reward.is_finite() {
            return;
        }
        if self.reports > 0.0 {
            self.squared_changes += (reward - self.latest).powi(2);
        }
        self.reports += 1.0;
        self.sum += reward;
        self.latest = reward;
    }

    /// The noise comes from the changes between neighbours, so that a rising curve adds little to it.
    fn standing(&self) -> Option<Standing> {
        let score = Some(self.sum / self.reports).filter(|mean| mean.is_finite())?;
        let variance = self.squared_changes / (2.0 * (self.reports - 1.0));
        let error = (variance / self.reports).sqrt();
        Some(Standing {
            score,
            error: (self.reports >= REPORTS_FOR_NOISE && error.is_finite()).then_some(error),
        })
    }
}
