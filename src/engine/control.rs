//! What a running study does about a user's request, once that is recorded.

use std::sync::Arc;

use super::breaker::CircuitBreaker;
use super::curves::CurveTally;
use super::phase::{Force, Goal, Phase};
use super::{ControlAnswer, ControlRequest, Engine, Output, requests};
use crate::policy;
use crate::progress::ProgressEvent;
use crate::spec::{Effect, Spec};
use crate::study::{Closing, Request, RunId, TrialId};

impl Engine {
    pub(super) fn on_control(&mut self, request: ControlRequest) {
        let answer = self.carry_out(request);
        self.recorder.outputs.push(Output::Answer(answer));
    }

    fn carry_out(&mut self, request: ControlRequest) -> ControlAnswer {
        if let ControlRequest::Continue(continuation) = &request {
            let done = self.take_continuation(continuation)?;
            self.recorder.inform(done.clone());
            return Ok(done);
        }
        let former = Arc::clone(&self.study().spec);
        let recorded = self.study().requests.len();
        let mut done = requests::record(&mut self.recorder, request)?;
        let Some(&(_, request)) = self.study().requests.get(recorded) else {
            return Ok(done);
        };
        let live = format!(
            "{} live run{}",
            self.live.len(),
            if self.live.len() == 1 { "" } else { "s" }
        );
        match request {
            Request::Stop => {
                done += &format!(" {live}");
                self.halt(Closing::Interrupted, "`tune stop` was run");
                return Ok(done);
            }
            Request::Drain if self.phase.is_halting() => {
                done = format!("already stopping; waiting for {live}")
            }
            Request::Drain => {
                done += &format!("; waiting for {live}");
                self.phase = Phase::Halting {
                    closing: Closing::Interrupted,
                    force: Force::Nothing,
                };
                self.dequeue_unwanted_runs();
            }
            Request::Kill(trial) => {
                self.on_kill(trial);
                return Ok(done);
            }
            Request::Reload => self.on_reload(&former),
            Request::Add(_) if self.is_search_closed() => {
                done += ", which runs when the search is started again"
            }
            Request::Add(_) => self.reopen_search(),
        }
        done.lines()
            .for_each(|line| self.recorder.inform(line.trim().to_owned()));
        Ok(done)
    }

    fn is_search_closed(&self) -> bool {
        self.goal == Goal::Sequel || self.phase.is_halting()
    }

    fn on_kill(&mut self, trial: TrialId) {
        self.recorder.tell(ProgressEvent::TrialKilled(trial));
        self.dequeue_unwanted_runs();
        let runs = self.study().trial(trial).runs.clone();
        self.interrupt_attempts("`tune kill` was run", |live| runs.contains(&live.id.run));
        let killed: Vec<RunId> = runs
            .into_iter()
            .filter(|run| self.study().was_killed(self.study().run(*run)))
            .collect();
        killed.into_iter().for_each(|run| self.on_changed(run));
        self.leader.look_at(&self.recorder.study);
        // The next leader takes the place of a finalist.
        if let Phase::Confirming(request, closing) = self.phase.clone() {
            self.phase = Phase::SearchOver(request, closing);
            self.dequeue_unwanted_runs();
        }
    }

    fn on_reload(&mut self, former: &Spec) {
        self.recorder.outputs.push(Output::Reconfigure);
        let study = &self.recorder.study;
        let effects: Vec<Effect> = study
            .spec
            .changes_from(former)
            .iter()
            .map(|change| change.effect)
            .collect();
        // Their reports are added up by the old rules, and must not meet the new ones at a rung.
        if effects.contains(&Effect::Judging) || effects.contains(&Effect::Reading) {
            self.live
                .values_mut()
                .for_each(|live| live.exempt_from_rungs());
        }
        self.first_new_trial = TrialId(study.trials.len() as u32);
        self.curves = CurveTally::of(study);
        let is_superseded = |run: &RunId| study.trial(study.run(*run).trial).superseded;
        let superseded: Vec<RunId> = self.live.keys().copied().filter(is_superseded).collect();
        let is_edited = study.spec.space != former.space
            || effects.iter().any(|effect| *effect != Effect::Nothing);
        if !self.is_search_closed() {
            let (breaker, retry) = CircuitBreaker::open(study, is_edited, false);
            self.breaker = breaker;
            if retry {
                self.recorder.retry_failed_by = Some(self.recorder.now);
            }
            self.reopen_search();
        }
        self.interrupt_attempts("it is from before an edit", |live| {
            superseded.contains(&live.id.run)
        });
    }

    /// As a restart would, but the live attempts go on.
    fn reopen_search(&mut self) {
        self.recorder.outputs.push(Output::RestartSampler);
        self.queue.ready.clear();
        let recorder = &self.recorder;
        self.policy = policy::for_study(
            &recorder.study,
            recorder.earlier.clone(),
            recorder.retry_failed_by,
        );
        self.resume_search();
    }
}
