//! One attempt from its booking to its end: its reports, its verdicts and its deadlines.

use super::ledger::Ledger;
use super::warnings::Warnings;
use super::{HostId, Output};
use crate::pruner;
use crate::spec::RunRules;
use crate::study::{Event, Millis, Purpose, Reason, RunId, Scorer, State, Study, millis};
use crate::wire::{AttemptId, Decision, Report, Reward, Step, ToAgent};

/// Why `tune` ended an attempt. This outranks its exit status.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// `Timeout` or `Stalled`, and the limit that ran out.
    Overdue(Reason, std::time::Duration),
    Interrupted(String),
}

pub struct LiveAttempt {
    pub id: AttemptId,
    pub host: HostId,
    /// `None` while the agent prepares it or waits its turn.
    pub started: Option<Millis>,
    pub last_report: Option<Millis>,
    pub stop: Option<Stop>,
    pub scorer: Scorer,
    pub next_check: Option<Step>,
    /// What earlier attempts reported, held until this one shows where it takes over.
    earlier: Vec<Report>,
    highest_step: Option<Step>,
}

impl LiveAttempt {
    pub fn new(study: &Study, run: RunId, host: HostId) -> Self {
        let mut attempt = Self {
            id: AttemptId { run, number: study.run(run).attempts.len() as u32 + 1 },
            host,
            started: None,
            last_report: None,
            stop: None,
            scorer: Scorer::new(&study.spec, study.ladder.as_ref()),
            next_check: None,
            earlier: Vec::new(),
            highest_step: None,
        };
        attempt.next_check = attempt.find_next_check(study);
        attempt
    }

    fn find_next_check(&self, study: &Study) -> Option<Step> {
        let run = study.run(self.id.run);
        let is_judged = run.purpose == Purpose::Search && study.trial(run.trial).runs.first() == Some(&run.id);
        if is_judged && self.stop.is_none() { pruner::next_check(study, run, &self.scorer) } else { None }
    }

    pub fn recall(&mut self, reports: Vec<Report>) {
        self.earlier = reports;
    }

    /// Counts the earlier attempts' reports below this step as this attempt's own.
    pub fn take_over_at(&mut self, first_step: Step) {
        for Report(step, reward, _) in std::mem::take(&mut self.earlier) {
            if step < first_step {
                self.scorer.push(step, reward.0);
            }
        }
    }

    pub fn on_reports(&mut self, ledger: &mut Ledger, warnings: &mut Warnings, mut reports: Vec<Report>, asks: bool) {
        let run = self.id.run;
        let is_pruned = |ledger: &Ledger| ledger.study.run(run).state == State::Pruned;
        let was_pruned = is_pruned(ledger);
        let first_output = ledger.outputs.len();
        let mut counted = 0;
        for &Report(step, reward, _) in &reports {
            if is_pruned(ledger) {
                break;
            }
            self.on_report(ledger, warnings, step, reward);
            counted += 1;
        }
        reports.truncate(counted);
        if !reports.is_empty() {
            // A verdict's report is stored before the verdict is.
            ledger.outputs.insert(first_output, Output::Store(run, reports));
        }
        if asks || is_pruned(ledger) != was_pruned {
            let decision = if is_pruned(ledger) { Decision::Prune } else { Decision::Continue };
            ledger.send(self.host, ToAgent::Answer { attempt: self.id, decision, next_check: self.next_check });
        }
    }

    fn on_report(&mut self, ledger: &mut Ledger, warnings: &mut Warnings, step: Step, reward: Reward) {
        let run = self.id.run;
        self.last_report = Some(ledger.now);
        match self.highest_step {
            None => self.take_over_at(step),
            Some(highest) if step < highest => warnings.step_went_back(ledger, run, highest, step),
            Some(_) => {}
        }
        self.highest_step = self.highest_step.max(Some(step));
        let is_new = self.scorer.push(step, reward.0);
        warnings.check_step(ledger, run, step);
        if is_new && self.next_check.is_some_and(|due| step >= due) {
            self.judge(ledger, warnings);
        }
    }

    fn judge(&mut self, ledger: &mut Ledger, warnings: &mut Warnings) {
        let run = self.id.run;
        while let Some(verdict) = pruner::judge(&ledger.study, ledger.study.run(run), &self.scorer) {
            let Some(progress) = self.scorer.progress() else { break };
            ledger.record(Event::Judged { run, verdict, progress });
            warnings.check_rung(ledger, run, verdict.rung);
            if verdict.decision == Decision::Prune {
                self.next_check = None;
                return;
            }
        }
        self.next_check = self.find_next_check(&ledger.study);
    }

    pub fn on_finish(&mut self, ledger: &Ledger, reward: Reward) {
        if ledger.study.run(self.id.run).state == State::Running {
            self.last_report = Some(ledger.now);
            if ledger.study.spec.run.checkpoints {
                self.take_over_at(Step::MAX);
            }
            self.scorer.finish(reward.0);
            self.next_check = None;
        }
    }

    /// When `timeout` or `stall_timeout` runs out, and which.
    pub fn deadline(&self, study: &Study) -> Option<(Millis, Stop)> {
        let RunRules { timeout, stall_timeout, .. } = study.spec.run;
        let started = self.started.filter(|_| self.stop.is_none() && study.run(self.id.run).state == State::Running)?;
        let limits = [
            (started, Reason::Timeout, timeout),
            (self.last_report.unwrap_or(started), Reason::Stalled, stall_timeout),
        ];
        let due = |(since, reason, limit): (Millis, _, Option<_>)| {
            Some((since.saturating_add(millis(limit?)), Stop::Overdue(reason, limit?)))
        };
        limits.into_iter().filter_map(due).min_by_key(|(at, _)| *at)
    }

    /// The first cause stands.
    pub fn terminate(&mut self, ledger: &mut Ledger, cause: Stop) {
        if self.stop.is_none() {
            self.stop = Some(cause);
            self.next_check = None;
            ledger.send(self.host, ToAgent::Terminate(self.id));
        }
    }
}
