//! Asks runs to save before a Slurm job ends: a host's job, or the one that the study runs in.

use std::time::Duration;

use super::Engine;
use super::attempt::LiveAttempt;
use super::hosts::{ConnectedHost, OwnJob, Term};
use crate::study::{Closing, Millis, millis};

const USUAL_WARNING: Duration = Duration::from_secs(120);
/// Runs are killed this long before their job ends, so that their ends are still recorded.
const TIME_TO_CLOSE: Millis = 5_000;
const CAUSE: &str = "its Slurm job is about to end";

impl Engine {
    /// At least half of a job is left for work, however long a warning was asked for.
    fn warning_lead(&self, term: Term, is_rented: bool) -> Option<Millis> {
        let spec = &self.study().spec;
        // In a job that the study has asked for, a run that cannot resume has nothing to gain.
        let default = (!is_rented || spec.run.checkpoints).then_some(USUAL_WARNING);
        Some(millis(spec.job_warning().or(default)?).min(term.length() / 2))
    }

    /// How long before its allocation's end a host's runs are warned, if they are.
    pub(super) fn lead_of(&self, host: &ConnectedHost) -> Option<Millis> {
        self.warning_lead(host.allocation?, host.rented)
    }

    fn host_warning_at(&self, host: &ConnectedHost) -> Option<Millis> {
        if host.was_warned {
            return None;
        }
        Some(host.allocation?.ends - self.lead_of(host)?)
    }

    fn own_warning_at(&self) -> Option<Millis> {
        let OwnJob::Running(term) = self.own_job? else {
            return None;
        };
        Some(term.ends - self.warning_lead(term, false)?)
    }

    pub(super) fn next_warning_at(&self) -> Option<Millis> {
        self.hosts
            .values()
            .filter_map(|host| self.host_warning_at(host))
            .chain(self.own_warning_at())
            .min()
    }

    pub(super) fn warn_of_job_ends(&mut self) {
        let now = self.recorder.now;
        let is_due = |at: Option<Millis>| at.is_some_and(|at| at <= now);
        if let Some(OwnJob::Running(term)) = self.own_job
            && is_due(self.own_warning_at())
        {
            self.stop_with_own_job(term.ends);
        }
        let mut due = Vec::new();
        for (id, host) in &self.hosts {
            if let Some(term) = host.allocation
                && is_due(self.host_warning_at(host))
            {
                due.push((*id, term));
            }
        }
        for (id, term) in due {
            self.hosts
                .entry(id)
                .and_modify(|host| host.was_warned = true);
            self.warn_attempts(term.ends, |live| live.host == id);
        }
    }

    pub(super) fn stop_with_own_job(&mut self, ends: Millis) {
        self.own_job = Some(OwnJob::Ending);
        self.warn_attempts(ends, |_| true);
        self.halt(Closing::Interrupted, CAUSE);
    }

    /// They get the rest of the job to save, in place of `grace`.
    fn warn_attempts(&mut self, ends: Millis, chosen: impl Fn(&LiveAttempt) -> bool) {
        let left = ends.saturating_sub(self.recorder.now);
        let grace = Duration::from_millis(left - TIME_TO_CLOSE.min(left / 4));
        for live in self.live.values_mut().filter(|live| chosen(live)) {
            live.interrupt_within(&mut self.recorder, CAUSE, grace);
        }
    }
}
