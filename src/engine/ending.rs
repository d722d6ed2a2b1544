//! What follows the end of an attempt.

use super::attempt::LiveAttempt;
use super::{Engine, outcome, questions};
use crate::policy::Policy;
use crate::progress::ProgressEvent;
use crate::study::{Attempt, Closing, Ending, Event, Millis, Purpose, RunId, State};
use crate::wire::{Ended, Exit};

/// The longest that a run waits after its host has cut it off again and again.
const LONGEST_BACK_OFF: Millis = 60_000;

impl Engine {
    pub(super) fn unbook(&mut self, run: RunId) -> Option<LiveAttempt> {
        let live = self.live.remove(&run)?;
        self.hosts.entry(live.host).and_modify(|host| {
            host.booked -= 1;
            host.idle_since = self.recorder.now;
        });
        Some(live)
    }

    pub(super) fn on_ended(&mut self, run: RunId, mut ended: Ended) {
        let Some(mut live) = self.unbook(run) else {
            return;
        };
        live.take_over_everything(self.study());
        let stop = live.stop.clone();
        let leaving = self.hosts[&live.host].leaving.clone();
        let tail = ended.tail.clone();
        // As after a prune, the way in which a script leaves when it is told to says nothing.
        if live.stretch.is_over {
            ended.exit = Exit::Code(0);
        }
        let ending = outcome::ending(
            &self.study().spec,
            stop,
            leaving,
            ended,
            live.scorer.progress(),
        );
        let ending = match ending {
            Ending::Completed => live.stretch.ending(&live.scorer),
            other => other,
        };
        let ending =
            outcome::unless_unmeasured(ending, &self.study().spec.metric, &live.metrics, tail);
        self.conclude(live, ending, 0);
    }

    /// Queues a run that is waiting again, if the present phase still wants it.
    pub(super) fn put_back(&mut self, run: RunId, not_before: Millis) {
        if self.wants(run) {
            self.queue.delay(run, not_before);
        } else {
            self.queue.hold(run, not_before);
        }
    }

    /// Gives up on attempts whose end will not be heard. Their runs wait until they are surely gone.
    pub(super) fn abandon_attempts(
        &mut self,
        cause: &str,
        linger: Millis,
        chosen: impl Fn(&LiveAttempt) -> bool,
    ) {
        let runs: Vec<RunId> = self
            .live
            .values()
            .filter(|live| chosen(live))
            .map(|live| live.id.run)
            .collect();
        for run in runs {
            match self.unbook(run) {
                Some(live) if live.started.is_some() => {
                    self.conclude(live, Ending::Interrupted(cause.to_owned()), linger)
                }
                _ => self.put_back(run, self.recorder.now.saturating_add(linger)),
            }
        }
    }

    pub(super) fn conclude(&mut self, mut live: LiveAttempt, ending: Ending, linger: Millis) {
        live.record_dropped_reports(&mut self.recorder, &ending);
        let id = live.id.run;
        let study = &self.recorder.study;
        let ending = if study.run(id).state == State::Pruned {
            Ending::Pruned
        } else {
            ending
        };
        let failed = matches!(ending, Ending::Failed(_));
        let retry = failed && study.run(id).failures < study.spec.run.retries;
        let was_killed = study.was_killed(study.run(id));
        // A verdict has recorded the progress of the run that it pruned.
        let progress = match ending {
            Ending::Pruned if !was_killed => None,
            _ => live.stretch.progress(&live.scorer),
        };
        let is_paused = matches!(ending, Ending::Paused(_));
        let is_told = match ending {
            Ending::Interrupted(_) => !self.phase.is_halting(),
            _ => !is_paused,
        };
        if ending == Ending::Completed {
            live.record_metrics(&mut self.recorder);
        }
        self.recorder.record(Event::AttemptEnded {
            run: id,
            ending,
            progress,
            retry,
        });

        let state = self.study().run(id).state;
        self.idleness.on_ended(id, state == State::Completed);
        if state == State::Waiting && !self.study().run(id).is_resting {
            let wait = if failed {
                0
            } else {
                linger.max(self.back_off(id))
            };
            self.put_back(id, self.recorder.now.saturating_add(wait));
        }
        self.look_at_curve(id);
        let is_best = state == State::Completed && !failed && self.on_completed(id);
        if is_told {
            self.recorder
                .tell(ProgressEvent::AttemptEnded { run: id, is_best });
        }
        self.on_changed(id);
        self.check_target(Some(self.study().run(id).trial));
        if failed {
            self.check_script_resumes(id);
            self.note_failure(live.host, id);
        } else if (state.ended_well() || is_paused) && !was_killed {
            self.note_success(live.host, id);
        } else {
            self.check_allocations_suffice(&live);
        }
    }

    pub(super) fn on_changed(&mut self, run: RunId) {
        self.breaker.on_changed(&self.recorder.study, run);
        self.policy.on_run_changed(&mut self.recorder, run);
        if let Some(confirmation) = &mut self.confirmation {
            confirmation.on_run_changed(&mut self.recorder, run);
        }
        self.queue_started_runs();
    }

    fn look_at_curve(&mut self, run: RunId) {
        self.curves
            .add(&self.recorder.study, self.recorder.study.run(run));
        self.curves.choose_scoring(&mut self.recorder);
        questions::check_direction(&mut self.recorder, &self.curves, false);
    }

    /// Grows with the short attempts that were cut off in a row, so that a host that ends each at once is no busy loop.
    fn back_off(&self, run: RunId) -> Millis {
        let attempts = self.study().run(run).attempts.iter().rev();
        let is_short = |length| length < LONGEST_BACK_OFF;
        let cut_short =
            attempts.take_while(|attempt| length_if_cut_off(attempt).is_some_and(is_short));
        match cut_short.take(10).count() {
            0..=2 => 0,
            times => (125 << times).min(LONGEST_BACK_OFF),
        }
    }

    /// Without checkpoints, a run that outlasts a whole allocation would be started again for ever.
    fn check_allocations_suffice(&mut self, live: &LiveAttempt) {
        let host = &self.hosts[&live.host];
        let Some(term) = host.allocation else { return };
        if live.stop.is_some() && !host.was_warned {
            return;
        }
        let nearly_all = (term.length() - self.lead_of(host).unwrap_or(0)) / 10 * 9;
        let run = self.study().run(live.id.run);
        let lengths = run.attempts.iter().filter_map(length_if_cut_off);
        let outlasted = lengths.filter(|length| *length >= nearly_all);
        if outlasted.count() >= 2 && !self.study().spec.run.checkpoints {
            let cause = format!(
                "trial {} has twice outlasted a whole allocation; raise `[slurm] time`, or save checkpoints and set \
                 `[run] checkpoints = true`",
                run.trial
            );
            self.halt(Closing::Stuck(cause), "the study stopped");
        }
    }

    /// Returns whether the run's trial has become the best.
    fn on_completed(&mut self, id: RunId) -> bool {
        let study = &self.recorder.study;
        let run = study.run(id);
        if let Some(attempt) = run.attempts.last() {
            self.run_length.note(attempt);
        }
        run.purpose != Purpose::Confirm && self.leader.on_result(study, run.trial)
    }
}

fn length_if_cut_off(attempt: &Attempt) -> Option<Millis> {
    match attempt.ended {
        Some((at, Ending::Interrupted(_))) => Some(at.saturating_sub(attempt.started)),
        _ => None,
    }
}
