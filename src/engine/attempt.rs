//! One attempt from its booking to its end: its reports, its verdicts and its deadlines.

mod addenda;

use std::sync::Arc;

use indexmap::IndexMap;

use super::Output;
use super::recorder::Recorder;
use super::warnings;
use crate::primitives::{CurveHeader, Decision, Repeats, Report, Reward, Step};
use crate::progress::ProgressEvent;
use crate::pruner;
use crate::space::Params;
use crate::spec::{Metric, RunRules};
use crate::study::{
    Event, LatestMetrics, Millis, Placement, Reason, RunId, Scorer, Spared, State, Study, Verdict,
    Warning, millis,
};
use crate::wire::{AttemptId, HostId, Started, ToAgent};

/// An agent names its own topics, so their number is bounded here.
const MOST_TOPICS: usize = 16;

/// Why `tune` ended an attempt. This outranks its exit status.
#[derive(Clone, Debug, PartialEq)]
pub enum StopCause {
    /// `Timeout` or `Stalled`, and the limit that ran out.
    Overdue(Reason, std::time::Duration),
    Interrupted(String),
    /// Its reports cannot be read without guessing.
    Unreadable(String),
}

pub struct LiveAttempt {
    pub id: AttemptId,
    pub host: HostId,
    /// `None` while the agent prepares it or waits its turn.
    pub started: Option<Millis>,
    pub last_report: Option<Millis>,
    pub stop: Option<StopCause>,
    pub scorer: Scorer,
    pub metrics: LatestMetrics,
    pub next_check: Option<Step>,
    /// The values that it is given, where they differ from its trial's.
    params: Option<Params>,
    /// The version of the study file that its command was made from.
    version: usize,
    is_exempt_from_rungs: bool,
    /// What the attempts that it resumes reported, held until this one shows where it takes over.
    earlier: Vec<Report>,
    /// The same curve as its host has kept it, while that arrives.
    recovered: Vec<Report>,
    /// The warnings that are recorded, each with the reports that were dropped since.
    warnings: IndexMap<String, Warning>,
}

impl LiveAttempt {
    pub fn new(study: &Study, run: RunId, host: HostId, params: Option<Params>) -> Self {
        let mut attempt = Self {
            id: AttemptId {
                run,
                number: study.run(run).attempts.len() as u32 + 1,
            },
            host,
            started: None,
            last_report: None,
            stop: None,
            scorer: Scorer::of_run(study, study.run(run)),
            metrics: LatestMetrics::default(),
            next_check: None,
            params,
            version: study.version(),
            is_exempt_from_rungs: false,
            earlier: Vec::new(),
            recovered: Vec::new(),
            warnings: IndexMap::new(),
        };
        attempt.next_check = attempt.find_next_check(study);
        attempt
    }

    fn find_next_check(&self, study: &Study) -> Option<Step> {
        let run = study.run(self.id.run);
        let is_judged = pruner::tasks::is_judged(study, run)
            && self.stop.is_none()
            && !self.is_exempt_from_rungs;
        is_judged
            .then(|| pruner::next_check(study, run, &self.scorer))
            .flatten()
    }

    pub fn exempt_from_rungs(&mut self) {
        (self.is_exempt_from_rungs, self.next_check) = (true, None);
    }

    pub fn on_started(&mut self, recorder: &mut Recorder, host: String, started: Started) {
        let (run, is_first) = (self.id.run, self.id.number == 1);
        let Started {
            slot,
            gpus,
            command,
            workdir,
            dir,
            resumed,
            device,
            visible_devices,
            code,
        } = started;
        self.started = Some(recorder.now);
        let header = CurveHeader {
            fresh: !resumed && !is_first,
            repeats: self.scorer.repeats(),
        };
        if header != CurveHeader::default() {
            recorder.outputs.push(Output::BeginCurve(run, header));
        }
        let place = Placement {
            slot,
            gpus,
            command,
            workdir,
            dir,
            device,
            visible_devices,
            fresh: !resumed,
            code: code.map(Arc::new),
            params: self.params.take(),
            version: Some(self.version).filter(|version| *version != recorder.study.version()),
        };
        recorder.record(Event::AttemptStarted { run, host, place });
        recorder.tell(ProgressEvent::AttemptStarted(run));
        if resumed {
            recorder.outputs.push(Output::Recall(run));
        }
        if let Some(warning) = warnings::missing_parameters(&recorder.study, run) {
            self.warn(recorder, warning);
        }
    }

    pub fn recall(&mut self, reports: Vec<Report>) {
        self.earlier = reports;
    }

    /// Counts the earlier attempts' reports below this step as this attempt's own.
    fn take_over_at(&mut self, first_step: Step, rules: &Metric) {
        for report in std::mem::take(&mut self.earlier) {
            if report.0 < first_step {
                self.metrics
                    .push(rules, &report, self.scorer.push(report.0, report.1.0));
            }
        }
    }

    /// A run that resumes from its last checkpoint may have nothing left to report, not even its final score.
    pub fn take_over_everything(&mut self, study: &Study) {
        self.take_over_at(Step::MAX, &study.spec.metric);
        if let Some(score) = study
            .run(self.id.run)
            .finished
            .filter(|_| self.last_report.is_none())
        {
            self.scorer.finish(score.0);
        }
    }

    pub fn on_reports(
        &mut self,
        recorder: &mut Recorder,
        mut reports: Vec<Report>,
        asks: bool,
        by_socket: bool,
    ) {
        let run = self.id.run;
        let is_pruned = |recorder: &Recorder| recorder.study.run(run).state == State::Pruned;
        let was_pruned = is_pruned(recorder);
        let first_output = recorder.outputs.len();
        reports
            .retain(|report| !is_pruned(recorder) && self.on_report(recorder, report, by_socket));
        if !reports.is_empty() {
            // A verdict's report is stored before the verdict is.
            recorder
                .outputs
                .insert(first_output, Output::Store(run, reports));
        }
        if asks || is_pruned(recorder) != was_pruned {
            let decision = if is_pruned(recorder) {
                Decision::Prune
            } else {
                Decision::Continue
            };
            recorder.send(
                self.host,
                ToAgent::Answer {
                    attempt: self.id,
                    decision,
                    next_check: self.next_check,
                },
            );
        }
    }

    /// Returns whether the report is to be stored.
    fn on_report(&mut self, recorder: &mut Recorder, report: &Report, by_socket: bool) -> bool {
        let &Report(step, reward, _) = report;
        self.last_report = Some(recorder.now);
        if !self.earlier.is_empty()
            && !by_socket
            && recorder.study.spec.metric.source.counts_steps()
        {
            if step == Step::whole(1) || self.next_check.is_some() {
                self.warn(recorder, warnings::counted_after_resume(step));
            }
            self.exempt_from_rungs();
        }
        self.take_over_at(step, &recorder.study.spec.metric);
        // Which report is a step's last is known only when the next step comes.
        let judges_late = self.scorer.repeats() == Repeats::Last;
        let is_due = |attempt: &Self, step| attempt.next_check.is_some_and(|due| step >= due);
        if judges_late
            && self
                .scorer
                .step()
                .is_some_and(|held| held < step && is_due(self, held))
        {
            self.judge(recorder);
            if recorder.study.run(self.id.run).state == State::Pruned {
                return false;
            }
        }
        // The socket's default holds beside a `pattern` or a file too.
        let keeps_first = (by_socket || self.scorer.repeats() == Repeats::First)
            && recorder.study.spec.metric.repeats.is_none();
        match self.scorer.latest_report() {
            Some((latest, _)) if step < latest => {
                self.warn_of_dropped(recorder, warnings::STEP_ORDER, || {
                    warnings::step_went_back(latest, step)
                });
                return true;
            }
            Some((latest, first)) if step == latest && keeps_first => {
                if Reward(first) != reward {
                    self.warn_of_dropped(recorder, warnings::REPEATS, || {
                        warnings::repeated(step, first, reward.0)
                    });
                } else if let Some((name, first, again)) =
                    self.metrics.conflict(&recorder.study.spec.metric, report)
                {
                    let text = || warnings::repeated_metric(step, &name, first, again);
                    self.warn_of_dropped(recorder, warnings::REPEATS, text);
                }
                self.metrics
                    .push(&recorder.study.spec.metric, report, false);
                return self.scorer.repeats() == Repeats::First;
            }
            _ => {}
        }
        let counts = self.scorer.push(step, reward.0);
        self.metrics
            .push(&recorder.study.spec.metric, report, counts);
        if !self.warnings.contains_key(warnings::STEP_UNITS)
            && let Some(warning) = warnings::far_past_the_end(&recorder.study, self.id.run, step)
        {
            self.warn(recorder, warning);
        }
        if counts && !judges_late && is_due(self, step) {
            self.judge(recorder);
        }
        true
    }

    /// A script may drop every report, so the text is made only for the first.
    fn warn_of_dropped(
        &mut self,
        recorder: &mut Recorder,
        topic: &str,
        text: impl FnOnce() -> String,
    ) {
        match self.warnings.get_mut(topic) {
            Some(warning) => warning.dropped += 1,
            None => self.warn(
                recorder,
                Warning {
                    topic: topic.to_owned(),
                    text: text(),
                    dropped: 1,
                },
            ),
        }
    }

    /// The first warning on a topic is recorded at once. Later ones are added up until the attempt ends.
    pub fn warn(&mut self, recorder: &mut Recorder, warning: Warning) {
        if let Some(first) = self.warnings.get_mut(&warning.topic) {
            first.dropped = first.dropped.saturating_add(warning.dropped);
        } else if self.warnings.len() < MOST_TOPICS {
            self.warnings.insert(
                warning.topic.clone(),
                Warning {
                    dropped: 0,
                    ..warning.clone()
                },
            );
            recorder.record_warning(self.id.run, warning);
        }
    }

    pub fn record_dropped_reports(&mut self, recorder: &mut Recorder) {
        let counted = std::mem::take(&mut self.warnings)
            .into_values()
            .filter(|warning| warning.dropped > 0);
        counted.for_each(|warning| recorder.record_warning(self.id.run, warning));
    }

    pub fn record_metrics(&self, recorder: &mut Recorder) {
        let (study, run) = (&recorder.study, self.id.run);
        let metrics = self.metrics.named(&study.spec.metric);
        if !study.last_metrics(study.run(run)).equals(&metrics) {
            recorder.record(Event::Measured { run, metrics });
        }
    }

    fn judge(&mut self, recorder: &mut Recorder) {
        let run = self.id.run;
        if self.scorer.has_finite_reward() {
            self.record_metrics(recorder);
        }
        while let Some(verdict) =
            pruner::judge(&recorder.study, recorder.study.run(run), &self.scorer)
        {
            let Some(progress) = self.scorer.progress() else {
                break;
            };
            let verdict = unless_spared(&recorder.study, run, verdict);
            recorder.record(Event::Judged {
                run,
                verdict,
                progress,
            });
            warnings::check_rung(recorder, run, verdict.rung);
            if verdict.decision == Decision::Prune {
                recorder.tell(ProgressEvent::Pruned(run, verdict));
                self.next_check = None;
                return;
            }
        }
        self.next_check = self.find_next_check(&recorder.study);
    }

    pub fn on_finish(&mut self, recorder: &mut Recorder, score: Reward) {
        let run = self.id.run;
        if recorder.study.run(run).state == State::Running {
            self.last_report = Some(recorder.now);
            self.take_over_at(Step::MAX, &recorder.study.spec.metric);
            self.scorer.finish(score.0);
            self.next_check = None;
            if recorder.study.spec.run.checkpoints {
                recorder.record(Event::Finished { run, score });
            }
        }
    }

    /// When `timeout` or `stall_timeout` runs out, and which.
    pub fn deadline(&self, study: &Study) -> Option<(Millis, StopCause)> {
        let RunRules {
            timeout,
            stall_timeout,
            ..
        } = study.spec.run;
        let started = self
            .started
            .filter(|_| self.stop.is_none() && study.run(self.id.run).state == State::Running)?;
        let limits = [
            (started, Reason::Timeout, timeout),
            (
                self.last_report.unwrap_or(started),
                Reason::Stalled,
                stall_timeout,
            ),
        ];
        let due = |(since, reason, limit): (Millis, _, Option<_>)| {
            Some((
                since.saturating_add(millis(limit?)),
                StopCause::Overdue(reason, limit?),
            ))
        };
        limits.into_iter().filter_map(due).min_by_key(|(at, _)| *at)
    }

    /// As `terminate`, with this long in place of the study's grace.
    pub fn interrupt_within(
        &mut self,
        recorder: &mut Recorder,
        cause: &str,
        grace: std::time::Duration,
    ) {
        if self.stop.is_none() {
            (self.stop, self.next_check) = (Some(StopCause::Interrupted(cause.to_owned())), None);
            recorder.send(self.host, ToAgent::TerminateWithin(self.id, grace));
        }
    }

    /// The first cause stands, except that unreadable reports must never pass for a result.
    pub fn terminate(&mut self, recorder: &mut Recorder, cause: StopCause) {
        if self.stop.is_none() {
            self.next_check = None;
            recorder.send(self.host, ToAgent::Terminate(self.id));
        }
        if self.stop.is_none() || matches!(cause, StopCause::Unreadable(_)) {
            self.stop = Some(cause);
        }
    }
}

/// A rung compares runs, and knows nothing of what their trials are for.
fn unless_spared(study: &Study, run: RunId, verdict: Verdict) -> Verdict {
    let run = study.run(run);
    let spared = match verdict.decision {
        Decision::Prune if study.baselines().contains(&run.trial) => Spared::Baseline,
        Decision::Prune if pruner::tasks::spares(study, run, &verdict) => Spared::OtherTasks,
        _ => return verdict,
    };
    Verdict {
        decision: Decision::Continue,
        spared: Some(spared),
        ..verdict
    }
}
