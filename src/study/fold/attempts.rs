//! The fold of the events that take a run from its first attempt to its result.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::check::{Applied, require};
use crate::primitives::{Code, Decision};
use crate::study::{Attempt, Ending, Millis, Placement, Progress, RunId, State, Study, Verdict};

impl Study {
    pub(super) fn start_attempt(
        &mut self,
        at: Millis,
        id: RunId,
        host: String,
        mut place: Placement,
    ) -> Applied {
        let version = place.version.unwrap_or(self.version());
        require(
            version <= self.version(),
            "an attempt names an unknown version of the study file",
        )?;
        // An agent may have started an attempt before it heard that the trial was killed.
        let queued = self.state_when_queued(self.run(id).trial);
        let is_waiting = self.run(id).state == queued && self.run(id).live_attempt().is_none();
        require(is_waiting, "a run starts that is not waiting")?;
        if let Some(code) = &mut place.code {
            self.see_code(&code.files);
            self.versions.share(code);
        }
        let attempt = Attempt {
            host,
            place,
            started: at,
            ended: None,
            warnings: Vec::new(),
            version,
            snapshot: self.snapshot_number(),
            serial: self.attempts_started,
            was_judged: false,
            failed_silently: false,
        };
        self.attempts_started += 1;
        let run = self.run_mut(id);
        if run.state == State::Waiting {
            run.state = State::Running;
        }
        if attempt.place.fresh {
            run.progress = None;
            run.finished = None;
        }
        run.must_begin_anew = false;
        run.rescored_under = None;
        run.attempts.reserve_exact(1);
        run.attempts.push(attempt);
        Ok(())
    }

    pub(super) fn load_code(&mut self, run: RunId, mut code: Arc<Code>) -> Applied {
        // What the attempt loaded earlier may have been edited since, and is no news of today's code.
        let mut news = code.files.clone();
        if let Some(known) = &self.last_attempt_mut(run)?.place.code {
            news.retain(|path, _| !known.files.contains_key(path));
        }
        if self.versions.note_outputs(&code.outputs) {
            self.recount();
        }
        self.see_code(&news);
        self.versions.share(&mut code);
        self.last_attempt_mut(run)?.place.code = Some(code);
        Ok(())
    }

    pub(super) fn see_code(&mut self, digests: &BTreeMap<String, String>) {
        if self.versions.note_digests(digests) {
            self.recount();
        }
    }

    pub(super) fn judge(&mut self, id: RunId, verdict: Verdict, progress: Progress) -> Applied {
        let run = self.run_mut(id);
        require(
            run.state == State::Running,
            "a run is judged that is not running",
        )?;
        let is_new_rung = run
            .verdicts
            .last()
            .is_none_or(|last| last.rung < verdict.rung);
        require(is_new_rung, "a rung is judged twice")?;
        if verdict.decision == Decision::Prune {
            run.state = State::Pruned;
        }
        run.verdicts.push(verdict);
        run.progress = Some(progress);
        self.last_attempt_mut(id)?.was_judged = true;
        self.update_index(|index, study| index.add_verdict(study, study.run(id), &verdict));
        Ok(())
    }

    pub(super) fn end_attempt(
        &mut self,
        at: Millis,
        id: RunId,
        ending: Ending,
        progress: Option<Progress>,
        retry: bool,
    ) -> Applied {
        let run = self.run_mut(id);
        require(
            run.live_attempt().is_some(),
            "an attempt ends that is not running",
        )?;
        let was_pruned = run.state == State::Pruned;
        require(
            was_pruned == (ending == Ending::Pruned),
            "an ending denies a verdict",
        )?;
        let has_failed = matches!(ending, Ending::Failed(_));
        run.state = if has_failed && retry {
            State::Waiting
        } else {
            state_after(&ending)
        };
        run.failures += u32::from(has_failed);
        run.progress = progress.or(run.progress);
        let attempt = self.last_attempt_mut(id)?;
        attempt.ended = Some((at, ending));
        attempt.failed_silently = has_failed && progress.is_none();
        self.settle_continuation(id);
        Ok(())
    }

    pub(super) fn requeue(&mut self, id: RunId) {
        let state = self.state_when_queued(self.run(id).trial);
        let run = self.run_mut(id);
        run.state = state;
        run.failures = 0;
    }

    pub(super) fn void(&mut self, id: RunId) -> Applied {
        require(
            self.run(id).live_attempt().is_none(),
            "a run is voided that is running",
        )?;
        self.requeue(id);
        self.measurements.remove(id);
        let run = self.run_mut(id);
        run.verdicts.clear();
        run.progress = None;
        run.must_begin_anew = true;
        run.stretches.clear();
        run.is_resting = false;
        run.before_extension = None;
        for attempt in &mut run.attempts {
            attempt.was_judged = false;
            attempt.warnings.clear();
        }
        let trial = run.trial;
        self.trial_mut(trial)?.dropped = None;
        self.recount();
        Ok(())
    }

    pub(super) fn rescore(
        &mut self,
        id: RunId,
        ending: Ending,
        progress: Option<Progress>,
    ) -> Applied {
        let version = self.version();
        let run = self.run(id);
        let has_ended = run.state.has_ended() && run.live_attempt().is_none();
        require(has_ended, "a run is scored again that has not ended")?;
        let state = state_after(&ending);
        let attempt = self.last_attempt_mut(id)?;
        if let Some((_, stored)) = &mut attempt.ended {
            *stored = ending;
        }
        // They were about the way in which the reports were read before.
        attempt.warnings.clear();
        let run = self.run_mut(id);
        run.state = state;
        run.progress = progress;
        run.rescored_under = Some(version);
        self.recount();
        Ok(())
    }
}

fn state_after(ending: &Ending) -> State {
    match ending {
        Ending::Completed => State::Completed,
        Ending::Pruned => State::Pruned,
        Ending::Failed(_) => State::Failed,
        Ending::Paused(_) | Ending::Interrupted(_) => State::Waiting,
    }
}
