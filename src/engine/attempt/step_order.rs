//! Reports whose step is below an earlier one: a few from workers that race, or a whole new phase.

use crate::engine::questions;
use crate::engine::recorder::Recorder;
use crate::primitives::Step;
use crate::spec::Restarts;
use crate::study::{Event, RunId, Warning};

/// A step has started again, and is not merely late, if it is under this share of the one before.
const RESTART_SHARE: f64 = 0.5;
/// Workers that race put fewer than one report in so many out of order.
const REPORTS_PER_LATE_ONE: u64 = 4;

#[derive(Default)]
pub struct StepOrder {
    reports: u64,
    dropped: u64,
    /// The first step that was dropped, with the step that it came after.
    first_drop: Option<LateReport>,
    /// The same for the latest report, if that was dropped.
    latest_drop: Option<LateReport>,
    /// As the script gave it.
    latest_step: Option<Step>,
    /// The steps of the phases that have ended, under `restarts = "continue"`.
    offset: f64,
}

#[derive(Clone, Copy)]
struct LateReport {
    step: Step,
    after: Step,
}

pub fn starts_again(step: Step, after: Step) -> bool {
    step.as_f64() <= RESTART_SHARE * after.as_f64()
}

impl LateReport {
    fn starts_again(self) -> bool {
        starts_again(self.step, self.after)
    }
}

impl StepOrder {
    /// The step under which the report counts.
    pub fn renumber(&mut self, step: Step, restarts: Restarts) -> Step {
        if restarts != Restarts::Continue {
            return step;
        }
        if let Some(after) = self.latest_step.replace(step)
            && step < after
            && (LateReport { step, after }).starts_again()
        {
            self.offset += after.as_f64();
        }
        Step::from_f64(step.as_f64() + self.offset).unwrap_or(step)
    }

    /// Whether a report at this step counts, after one at `highest`.
    pub fn admits(&mut self, step: Step, highest: Option<Step>) -> bool {
        self.reports += 1;
        self.latest_drop = highest
            .filter(|after| step < *after)
            .map(|after| LateReport { step, after });
        if let Some(drop) = self.latest_drop {
            self.dropped += 1;
            self.first_drop.get_or_insert(drop);
        }
        self.latest_drop.is_none()
    }

    /// For a run that has completed, and whose score comes from its reports.
    pub fn disorder(&self, restarts: Restarts) -> Option<Warning> {
        let first = self.first_drop?;
        if restarts == Restarts::Ignore {
            return None;
        }
        let is_new_phase =
            first.starts_again() && self.dropped * REPORTS_PER_LATE_ONE >= self.reports;
        // A second phase that is shorter than the first, or as long, leaves the last report behind.
        let ends_in_new_phase = self
            .latest_drop
            .filter(|drop| drop.starts_again() || first.starts_again());
        let dropped = self.dropped;
        if restarts == Restarts::Ask && (is_new_phase || ends_in_new_phase.is_some()) {
            let LateReport { step, after } = if is_new_phase {
                first
            } else {
                ends_in_new_phase.unwrap_or(first)
            };
            let text = format!(
                "it reported step {step} after step {after}, so it is unclear which reports give its score"
            );
            Some(Warning {
                topic: questions::RESTART.to_owned(),
                text,
                dropped,
            })
        } else {
            let LateReport { step, after } = first;
            let text = format!(
                "it reported step {step} after step {after}, and only rising steps count toward verdicts and scores"
            );
            Some(Warning {
                topic: "step_order".to_owned(),
                text,
                dropped,
            })
        }
    }
}

/// Records what `StepOrder::disorder` has found. A restart also stops the study with a question.
pub fn record_disorder(recorder: &mut Recorder, run: RunId, warning: Warning) {
    if warning.topic == questions::RESTART {
        questions::ask_about_restart(recorder, run, &warning.text);
        recorder.record(Event::Warned { run, warning });
    } else {
        recorder.record_warning(run, warning);
    }
}
