//! `time_limit`. It covers the whole study, so the search leaves time for the confirmation, and no
//! run starts that is not expected to finish.

use super::Engine;
use super::hosts::ConnectedHost;
use super::phase::{Goal, Phase};
use crate::assessment::forecast;
use crate::policy::TimeLeft;
use crate::study::{Closing, Millis, Purpose, RunId, millis};

/// However long the confirmation would take, the search has this share of the time.
const LEAST_SHARE_OF_SEARCH: u64 = 2;

impl Engine {
    /// When the study is to be over. What `tune confirm`, `extend` or `fork` starts has no limit.
    pub(super) fn time_limit(&self) -> Option<Millis> {
        if self.goal == Goal::Sequel {
            return None;
        }
        self.study().spec.time_limit.map(millis)
    }

    fn slots(&self) -> u64 {
        let slots = self.hosts.values().map(ConnectedHost::slots);
        slots.map(u64::from).sum()
    }

    /// What the search leaves to the confirmation. It is nothing until a run has completed, and
    /// while the hosts are still joining.
    fn reserve(&self, limit: Millis) -> Millis {
        let study = self.study();
        let slots = self.slots();
        let (Some(rules), Some(length)) = (study.spec.confirm, self.run_length.expected) else {
            return 0;
        };
        if slots == 0 {
            return 0;
        }
        forecast::confirmation_time(study, rules, length, slots).min(limit / LEAST_SHARE_OF_SEARCH)
    }

    /// The time within which a run of the search or the grid must be expected to end.
    pub(super) fn time_left(&self) -> Option<TimeLeft> {
        let limit = self.time_limit()?;
        let end = limit - self.reserve(limit);
        Some(TimeLeft {
            time: end.saturating_sub(self.recorder.now),
            slots: self.slots(),
        })
    }

    /// When the present phase's runs are stopped. Those of the search may overrun into half of the
    /// reserve, since they would be wasted, while a confirmation on fewer seeds still counts.
    pub(super) fn time_limit_at(&self) -> Option<Millis> {
        let limit = self.time_limit()?;
        match self.phase {
            Phase::Searching(_) | Phase::Draining(_) => Some(limit - self.reserve(limit) / 2),
            Phase::Confirming(..) if !self.live.is_empty() => Some(limit),
            _ => None,
        }
    }

    pub(super) fn meet_time_limit(&mut self) {
        const CAUSE: &str = "`time_limit` was reached";
        if self.time_limit_at().is_none_or(|at| self.recorder.now < at) {
            return;
        }
        let Some(request) = self.phase.pending_confirmation().cloned() else {
            return self.halt(Closing::TimeLimit, CAUSE);
        };
        let closing = if self.has_only_confirmations_live() && self.is_out_of_work() {
            self.closing_when_done()
        } else {
            Closing::TimeLimit
        };
        self.enter(Phase::SearchOver(request, closing), CAUSE);
    }

    /// Whether the run is expected to end in time. If it is not, it stays waiting for a later start
    /// of the study with a higher limit, and no further work is taken on.
    pub(super) fn admits_in_time(&mut self, id: RunId) -> bool {
        let Some(limit) = self.time_limit() else {
            return true;
        };
        let study = self.study();
        let run = self.study().run(id);
        // The user has asked for this very run.
        if study.trial(run.trial).is_continued && run.purpose != Purpose::Confirm {
            return true;
        }
        let end = match run.purpose {
            Purpose::Confirm => limit,
            _ => limit - self.reserve(limit),
        };
        let length = forecast::run_length(study, run)
            .or(self.policy.run_length(run.trial))
            .or(self.run_length.expected);
        let admits = self.recorder.now.saturating_add(length.unwrap_or(1)) <= end;
        self.is_short_of_time |= !admits;
        admits
    }

    /// Why the study would close if nothing were left to do.
    pub(super) fn closing_when_done(&self) -> Closing {
        match self.phase.closing() {
            Closing::Done if self.is_short_of_time => Closing::TimeLimit,
            Closing::Done if self.goal == Goal::WholeStudy => self.policy.closing(self.study()),
            closing => closing,
        }
    }
}
