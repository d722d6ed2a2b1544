//! Holds back new runs while everything fails, so that a typo or a lost file does not spend the budget.

use std::collections::BTreeMap;

use super::explanation::Evidence;
use super::streak::{AnsweredFailures, FailureKind, OpenFailure, Reach, Streak};
use crate::study::{Closing, Millis, Reason, Run, RunId, State, Study};

/// Once the script has worked, a streak must be this many times `abort_after` to stop the study.
const LATER_STREAK: usize = 2;
/// From this many times `abort_after` on, a search is no longer taken to be in a crashing region.
const LONG_STREAK: usize = 3;
/// A longer streak is looked into only each time that it has doubled, since that takes a while.
const MOST_CLOSELY_WATCHED: usize = 64;

pub struct CircuitBreaker {
    /// `abort_after`.
    limit: usize,
    /// Every failed run, until one has completed.
    first_failures: Option<BTreeMap<RunId, OpenFailure>>,
    /// The furthest that a pruned run has got.
    pruned_reach: Option<Reach>,
    live_reach: BTreeMap<RunId, Reach>,
    streak: Streak,
    answered: AnsweredFailures,
    /// The kind of failure that the runs' values do not explain.
    unexplained: Option<FailureKind>,
    /// The runs of the streak that stopped the study last time.
    to_retry: Vec<RunId>,
}

impl CircuitBreaker {
    /// Also says whether all failed runs are to run again, as they do after a correction.
    pub fn open(study: &Study, edited: bool, retry_failed: bool) -> (Self, bool) {
        let mut breaker = Self {
            limit: study.spec.run.abort_after as usize,
            first_failures: Some(BTreeMap::new()),
            pruned_reach: None,
            live_reach: BTreeMap::new(),
            streak: Streak::default(),
            answered: AnsweredFailures::default(),
            unexplained: None,
            to_retry: Vec::new(),
        };
        let mut runs: Vec<&Run> = study.runs.iter().collect();
        runs.sort_by_key(|run| run.attempts.last().map(|attempt| attempt.started));
        runs.into_iter().for_each(|run| breaker.count(study, run));

        let was_aborted = study.closing == Some(Closing::Aborted);
        let has_never_worked = breaker.first_failures.is_some();
        let retries_all =
            retry_failed || breaker.is_tripped() || (has_never_worked && (edited || was_aborted));
        if retries_all {
            breaker.first_failures.iter_mut().for_each(BTreeMap::clear);
            breaker.streak = Streak::default();
        } else if was_aborted {
            breaker.to_retry =
                Vec::from_iter(std::mem::take(&mut breaker.streak).failures.into_keys());
        }
        (breaker, retries_all)
    }

    pub fn take_runs_to_retry(&mut self) -> Vec<RunId> {
        std::mem::take(&mut self.to_retry)
    }

    /// No run starts while it is, and a live run may yet reset it by getting past the failures.
    pub fn is_tripped(&self) -> bool {
        self.limit > 0 && (self.unexplained.is_some() || self.has_never_worked())
    }

    fn has_never_worked(&self) -> bool {
        let Some(failures) = &self.first_failures else {
            return false;
        };
        if failures.len() < self.limit {
            return false;
        }
        let is_passed = |failure: &OpenFailure| {
            // A run that diverges has shown no fault of the script, so any other result passes it.
            let diverged = failure.kind.reason == Reason::Diverged;
            let mut reaches = self.live_reach.values().chain(&self.pruned_reach);
            reaches.any(|reach| diverged || *reach > failure.reach)
        };
        let mut standing = failures.values().filter(|failure| !is_passed(failure));
        standing.nth(self.limit - 1).is_some()
    }

    pub fn on_report(&mut self, run: RunId, started: Millis, reach: Reach) {
        self.live_reach.insert(run, reach);
        self.streak.answer(started, reach, &mut self.answered);
        self.reconsider();
    }

    /// An attempt of the run has ended, or the run has been requeued.
    pub fn on_changed(&mut self, study: &Study, run: RunId) {
        if self.limit == 0 {
            return;
        }
        self.live_reach.remove(&run);
        self.count(study, study.run(run));
        self.reconsider();
        if let Some(failure) = self.streak.failures.get(&run) {
            self.look_into(study, failure.kind.clone(), LATER_STREAK);
        }
    }

    /// With no run left to start, stopping costs nothing, so a shorter streak is enough.
    pub fn on_out_of_work(&mut self, study: &Study) {
        if let Some((_, failure)) = self.streak.failures.last_key_value() {
            self.look_into(study, failure.kind.clone(), 1);
        }
    }

    fn count(&mut self, study: &Study, run: &Run) {
        self.streak.failures.remove(&run.id);
        if let Some(failures) = &mut self.first_failures {
            failures.remove(&run.id);
        }
        if let Some(failure) = OpenFailure::of(run) {
            if let Some(failures) = &mut self.first_failures {
                failures.insert(run.id, failure.clone());
            }
            // These come of a run's own values far more often than of anything else.
            let is_its_own = matches!(
                failure.kind.reason,
                Reason::OutOfMemory | Reason::Diverged | Reason::Timeout
            );
            if !is_its_own {
                self.streak.failures.insert(run.id, failure);
            }
        } else if let Some(attempt) = run.attempts.last()
            && study.is_result(run)
        {
            let reach = Reach::of(run);
            self.streak
                .answer(attempt.started, reach, &mut self.answered);
            if run.state == State::Completed {
                self.first_failures = None;
            } else if self.pruned_reach < Some(reach) {
                self.pruned_reach = Some(reach);
            }
        }
    }

    fn like_failures<'a>(
        &'a self,
        kind: &'a FailureKind,
    ) -> impl Iterator<Item = (&'a RunId, &'a OpenFailure)> {
        (self.streak.failures.iter()).filter(move |(_, failure)| failure.kind == *kind)
    }

    /// How many like failures in a row amount to this many times `abort_after`.
    fn length_for(&self, kind: &FailureKind, times: usize) -> usize {
        times * (self.limit + self.answered.count(kind))
    }

    fn reconsider(&mut self) {
        if let Some(kind) = &self.unexplained
            && self.like_failures(kind).count() < self.length_for(kind, LATER_STREAK)
        {
            self.unexplained = None;
        }
    }

    fn look_into(&mut self, study: &Study, kind: FailureKind, times: usize) {
        let in_all = self.streak.failures.len();
        let is_due = in_all <= MOST_CLOSELY_WATCHED.max(LONG_STREAK * self.limit)
            || in_all.is_power_of_two();
        if !is_due || self.like_failures(&kind).count() < self.length_for(&kind, times) {
            return;
        }
        let has_got_past = |run: &&Run| {
            let reach = match self.live_reach.get(&run.id) {
                Some(reach) => *reach,
                None if study.is_result(run) => Reach::of(run),
                None => return false,
            };
            self.like_failures(&kind)
                .all(|(_, failure)| reach > failure.reach)
        };
        let evidence = Evidence {
            study,
            failed: Vec::from_iter(self.like_failures(&kind).map(|(run, _)| study.run(*run))),
            sound: study.runs.iter().filter(has_got_past).collect(),
        };
        let is_long = evidence.failed.len() >= self.length_for(&kind, LONG_STREAK);
        if !evidence.values_explain(is_long) {
            self.unexplained = Some(kind);
        }
    }
}
