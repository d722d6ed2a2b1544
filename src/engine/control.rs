//! What a running study does about a user's request, once that is recorded.

use std::sync::Arc;

use super::breaker::CircuitBreaker;
use super::phase::{Force, Phase};
use super::recorder::changes_what_runs_do;
use super::{ControlAnswer, ControlRequest, Engine, Output, requests};
use crate::progress::ProgressEvent;
use crate::spec::Spec;
use crate::study::{Closing, Request, RunId, TrialId};

impl Engine {
    pub(super) fn on_control(&mut self, request: ControlRequest) {
        let answer = self.carry_out(request);
        self.recorder.outputs.push(Output::Answer(answer));
    }

    fn carry_out(&mut self, request: ControlRequest) -> ControlAnswer {
        let (former, recorded) = (Arc::clone(&self.study().spec), self.study().requests.len());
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
        self.only_confirms || self.phase.is_halting()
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
        self.find_best();
    }

    fn on_reload(&mut self, former: &Spec) {
        self.recorder.outputs.push(Output::Reconfigure);
        let study = &self.recorder.study;
        // Their scores are made by the old rules, and must not meet the new ones at a rung.
        if study
            .spec
            .changes_from(former)
            .iter()
            .any(|change| change.breaking)
        {
            self.live
                .values_mut()
                .for_each(|live| live.exempt_from_rungs());
        }
        self.first_new_trial = TrialId(study.trials.len() as u32);
        if !self.is_search_closed() {
            let (breaker, retry) =
                CircuitBreaker::open(study, changes_what_runs_do(&study.spec, former), false);
            self.breaker = breaker;
            self.retry_failed_by = retry.then_some(self.recorder.now).or(self.retry_failed_by);
            self.reopen_search();
        }
    }

    /// As a restart would, but the live attempts go on.
    fn reopen_search(&mut self) {
        self.recorder.outputs.push(Output::RestartSampler);
        self.recorder.forget_observations();
        self.queue.ready.clear();
        self.open_search();
    }
}
