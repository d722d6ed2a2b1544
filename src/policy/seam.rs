//! The one seam between the engine and whatever chooses its runs.

use std::collections::BTreeSet;

use super::search::{Proposal, Suggestion};
use crate::primitives::Step;
use crate::progress::{Completion, ProgressEvent};
use crate::space::Params;
use crate::study::{
    Closing, Estimates, Event, Millis, Origin, Run, RunId, Scorer, State, Study, TrialId, Verdict,
};

/// A policy hears of reports and results, and answers through `Decisions`. Hosts, retries, deadlines
/// and processes are the engine's.
pub trait Policy {
    /// Starts what earlier starts of the study have left undone.
    fn resume(&mut self, _decisions: &mut dyn Decisions) {}

    /// How many more runs it would start if there were slots for them now.
    fn backlog(&self, study: &Study) -> u64;

    fn completion(&self, study: &Study) -> Completion;

    /// Why the study closes once it has nothing more to start.
    fn closing(&self, _study: &Study) -> Closing {
        Closing::Done
    }

    /// How long it expects a run of a trial with no completed run to take, if it knows better than
    /// the study's usual length.
    fn run_length(&self, _trial: TrialId) -> Option<Millis> {
        None
    }

    /// A slot is free, and no run is waiting for it.
    fn on_free_slot(&mut self, _decisions: &mut dyn Decisions) {}

    /// The answer to `Decisions::ask`.
    fn on_suggestion(&mut self, _decisions: &mut dyn Decisions, _suggestion: Suggestion) {}

    /// The least step from which it wants to hear the run's reports. Below it, the run's own host
    /// answers them.
    fn next_check(&self, _study: &Study, _run: &Run, _scorer: &Scorer) -> Option<Step> {
        None
    }

    /// The run has reached its next check, and waits. A verdict that prunes stops it. After any
    /// other verdict the policy is asked again, since one report may pass several rungs.
    fn on_report(&mut self, _study: &Study, _run: &Run, _scorer: &Scorer) -> Option<Verdict> {
        None
    }

    /// An attempt of the run has ended, or the run has been requeued. It may be another policy's.
    fn on_run_changed(&mut self, decisions: &mut dyn Decisions, run: RunId);

    /// None of its runs is live, and none will start. This is the moment to recommend.
    fn conclude(&mut self, _decisions: &mut dyn Decisions) {}
}

/// The time within which a run that starts now has to end.
#[derive(Clone, Copy, Debug)]
pub struct TimeLeft {
    pub time: Millis,
    /// How many runs can go on at once.
    pub slots: u64,
}

/// What a policy can do. Each decision is journalled before anything acts on it.
pub trait Decisions {
    fn study(&self) -> &Study;

    fn record(&mut self, event: Event);

    /// The waiting run gets a slot after those that were started before it.
    fn start(&mut self, run: RunId);

    /// Hands work to the model's thread, so that no verdict waits for it.
    fn ask(&mut self, proposal: Proposal);

    fn tell(&mut self, event: ProgressEvent);

    /// The trials that events have changed since this was last called.
    fn take_changed_trials(&mut self) -> BTreeSet<TrialId>;

    /// The runs that had failed by this moment are to run again.
    fn retry_failed_by(&self) -> Option<Millis>;

    /// `None` without a `time_limit`.
    fn time_left(&self) -> Option<TimeLeft>;

    fn create_trial(&mut self, params: Params, origin: Origin) -> TrialId {
        let trial = TrialId(self.study().trials.len() as u32);
        let bracket = self
            .study()
            .ladder
            .as_ref()
            .map(|ladder| crate::pruner::bracket(ladder, trial));
        self.record(Event::TrialCreated {
            trial,
            params,
            bracket,
            origin,
        });
        trial
    }

    /// Starts a run from an earlier start again, if it is waiting or its failure is to be retried.
    fn go_on_with(&mut self, run: RunId) {
        if self.study().run(run).had_failed_by(self.retry_failed_by()) {
            self.record(Event::Requeued { run });
        }
        if self.study().run(run).state == State::Waiting {
            self.start(run);
        }
    }

    fn recommend(&mut self, estimates: Estimates) {
        self.record(Event::Estimated(Box::new(estimates)));
    }
}
