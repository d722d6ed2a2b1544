//! What follows the end of an attempt.

use super::attempt::{LiveAttempt, Stop};
use super::{Engine, Host, Notice, Output, outcome};
use crate::study::{Closing, Ending, Event, Millis, Purpose, RunId, State};
use crate::wire::Ended;

/// The longest that a run waits after its host has cut it off again and again.
const LONGEST_BACK_OFF: Millis = 60_000;

impl Engine {
    pub(super) fn unbook(&mut self, run: RunId) -> Option<LiveAttempt> {
        let live = self.live.remove(&run)?;
        self.hosts.entry(live.host).and_modify(|host| {
            host.booked -= 1;
            host.idle_since = self.ledger.now;
        });
        Some(live)
    }

    pub(super) fn on_ended(&mut self, run: RunId, ended: Ended) {
        let Some(mut live) = self.unbook(run) else { return };
        let spec = &self.ledger.study.spec;
        if spec.run.checkpoints {
            // A run that resumes from its last checkpoint may have nothing left to report.
            live.take_over_at(crate::primitives::Step::MAX);
        }
        let leaving = self.hosts[&live.host].leaving.clone().map(Stop::Interrupted);
        let ending = outcome::ending(spec, live.stop.clone().or(leaving), ended, live.scorer.progress());
        self.conclude(&live, ending, 0);
    }

    /// Gives up on attempts whose end will not be heard. Their runs wait until they are surely gone.
    pub(super) fn abandon_attempts(&mut self, cause: &str, linger: Millis, chosen: impl Fn(&LiveAttempt) -> bool) {
        let runs: Vec<RunId> = self.live.values().filter(|live| chosen(live)).map(|live| live.id.run).collect();
        for run in runs {
            match self.unbook(run) {
                Some(live) if live.started.is_some() => {
                    self.conclude(&live, Ending::Interrupted(cause.to_owned()), linger)
                }
                _ => self.agenda.put_back(&self.ledger.study, run, self.ledger.now.saturating_add(linger)),
            }
        }
    }

    fn conclude(&mut self, live: &LiveAttempt, ending: Ending, linger: Millis) {
        let (id, study) = (live.id.run, &self.ledger.study);
        let ending = if study.run(id).state == State::Pruned { Ending::Pruned } else { ending };
        let failed = matches!(ending, Ending::Failed(_));
        let retry = failed && study.run(id).failures < study.spec.run.retries;
        let progress = live.scorer.progress().filter(|_| ending != Ending::Pruned);
        self.ledger.record(Event::AttemptEnded { run: id, ending, progress, retry });

        let (host, state) = (self.hosts[&live.host].name.clone(), self.study().run(id).state);
        if state == State::Waiting {
            let wait = if failed { 0 } else { linger.max(self.back_off(id)) };
            self.agenda.put_back(&self.ledger.study, id, self.ledger.now.saturating_add(wait));
        }
        self.on_changed(id);
        if state == State::Completed {
            self.on_completed(id);
        }
        if failed {
            self.blame.on_failure(&host, id);
        } else if state.ended_well() {
            for broken in self.blame.on_success(&host, id) {
                self.set_aside(
                    &broken,
                    &format!("every run failed there, and one of them has now ended well on {host}"),
                );
            }
        } else {
            self.check_allocations_suffice(live);
        }
    }

    fn on_changed(&mut self, run: RunId) {
        self.breaker.on_changed(run, self.ledger.study.run(run).state, &self.live);
        self.agenda.on_changed(&mut self.ledger, run);
    }

    /// Grows with the short attempts that were cut off in a row, so that a host that ends each at once is no busy loop.
    fn back_off(&self, run: RunId) -> Millis {
        let attempts = self.study().run(run).attempts.iter().rev();
        let cut_short = attempts.take_while(|attempt| {
            matches!(attempt.ended, Some((at, Ending::Interrupted(_))) if at.saturating_sub(attempt.started) < LONGEST_BACK_OFF)
        });
        match cut_short.take(10).count() {
            0..=2 => 0,
            times => (125 << times).min(LONGEST_BACK_OFF),
        }
    }

    /// Without checkpoints, a run that outlasts a whole allocation would be started again for ever.
    fn check_allocations_suffice(&mut self, live: &LiveAttempt) {
        let Some((began, ends)) = self.hosts[&live.host].term.filter(|_| live.stop.is_none()) else { return };
        let nearly_all = (ends - began) / 10 * 9;
        let run = self.study().run(live.id.run);
        let outlasted = run.attempts.iter().filter(|attempt| {
            matches!(attempt.ended, Some((at, Ending::Interrupted(_))) if at.saturating_sub(attempt.started) >= nearly_all)
        });
        if outlasted.count() >= 2 && !self.study().spec.run.checkpoints {
            let cause = format!(
                "trial {} has twice outlasted a whole allocation; raise `[slurm] time`, or save checkpoints and set \
                 `[run] checkpoints = true`",
                run.trial
            );
            self.halt(Closing::Stuck(cause), "the study stopped");
        }
    }

    fn on_completed(&mut self, id: RunId) {
        self.warnings.check_completed(&mut self.ledger, id);
        let (study, run) = (&self.ledger.study, self.ledger.study.run(id));
        run.attempts.last().into_iter().for_each(|attempt| self.pace.note(attempt));
        let trial = study.trial(run.trial);
        if run.purpose == Purpose::Confirm || study.missing_replicates(trial).next().is_some() {
            return;
        }
        let Some(score) = study.completed_score(trial) else { return };
        let upward = |score| study.spec.direction.upward(score);
        if self.best.is_none_or(|(_, best)| upward(score) > upward(best)) {
            self.best = Some((trial.id, score));
            self.ledger.outputs.push(Output::Notice(Notice::Best(id)));
            self.check_target();
        }
    }

    pub(super) fn check_target(&mut self) {
        let spec = &self.study().spec;
        let (Some(target), Some((_, best))) = (spec.target, self.best) else { return };
        if spec.direction.upward(best) >= spec.direction.upward(target) && self.agenda.is_searching() {
            self.search_end = Closing::TargetReached;
            self.agenda.cap(&self.ledger.study);
            let is_unwanted = |run: &&RunId| !self.agenda.still_wants(&self.ledger.study, **run);
            let unwanted: Vec<RunId> = self.live.keys().filter(is_unwanted).copied().collect();
            self.interrupt_attempts("`target` was reached", |live| unwanted.contains(&live.id.run));
        }
    }

    pub(super) fn set_aside(&mut self, name: &str, cause: &str) {
        if self.blame.is_set_aside(name) {
            return;
        }
        self.blame.set_aside(name);
        self.ledger.warn(format!("{name} is set aside: {cause}"));
        let mut ids = Vec::new();
        for (id, host) in self.hosts.iter_mut().filter(|(_, host)| host.name == name) {
            host.leaving = Some(format!("{name} was set aside"));
            ids.push(*id);
        }
        self.interrupt_attempts(&format!("{name} was set aside"), |live| ids.contains(&live.host));
    }

    /// Gives a suspect host's failed runs to a host that has succeeded, or to an idle one that has not failed.
    pub(super) fn retry_doubtful_failures(&mut self) {
        let can_tell = |host: &Host| {
            let untried = host.booked == 0 && !self.blame.has_failed(&host.name);
            host.slots() > 0 && (self.blame.has_succeeded(&host.name) || untried)
        };
        if !self.blame.has_doubtful_failures() || !self.hosts.values().any(can_tell) {
            return;
        }
        for run in self.blame.take_doubtful_failures() {
            if self.study().run(run).state == State::Failed && self.agenda.still_wants(self.study(), run) {
                self.ledger.record(Event::Requeued { run });
                self.agenda.put_back(&self.ledger.study, run, self.ledger.now);
                self.on_changed(run);
            }
        }
    }
}
