//! One attempt from its booking to its end: its reports, its verdicts and its deadlines.

mod addenda;
mod step_order;
mod stretch;

use std::sync::Arc;

use indexmap::IndexMap;

pub use self::step_order::{StepOrder, record_disorder};
use self::stretch::{Admission, StretchWatch};
use super::recorder::Recorder;
use super::{Output, questions};

use crate::policy::Policy;
use crate::primitives::{CurveHeader, Decision, Repeats, Report, Reward, Step};
use crate::progress::ProgressEvent;
use crate::space::Params;
use crate::spec::{Metric, RunRules};
use crate::study::{
    Ending, Event, LatestMetrics, Millis, Placement, Reason, RunId, Scorer, State, Study, Warning,
    millis,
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
    /// It cannot go on from its checkpoint.
    NotResumed(String),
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
    pub stretch: StretchWatch,
    /// The values that it is given, where they differ from its trial's.
    params: Option<Params>,
    /// The version of the study file that its command was made from.
    version: usize,
    is_exempt_from_rungs: bool,
    order: StepOrder,
    /// The step from which it is far past `max_step`, until it has got there.
    far_past: Option<f64>,
    /// What the attempts that it resumes reported, held until this one shows where it takes over.
    earlier: Vec<Report>,
    /// The same curve as its host has kept it, while that arrives.
    recovered: Vec<Report>,
    /// The warnings that are recorded, each with the reports that were dropped since.
    warnings: IndexMap<String, Warning>,
}

impl LiveAttempt {
    pub fn new(
        study: &Study,
        policy: &dyn Policy,
        run: RunId,
        host: HostId,
        params: Option<Params>,
    ) -> Self {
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
            stretch: StretchWatch::new(study, study.run(run)),
            params,
            version: study.version(),
            is_exempt_from_rungs: false,
            order: StepOrder::default(),
            far_past: questions::far_past(study, study.run(run)),
            earlier: Vec::new(),
            recovered: Vec::new(),
            warnings: IndexMap::new(),
        };
        attempt.next_check = attempt.find_next_check(study, policy);
        attempt
    }

    fn find_next_check(&self, study: &Study, policy: &dyn Policy) -> Option<Step> {
        let run = study.run(self.id.run);
        if self.stop.is_some() {
            None
        } else if self.is_exempt_from_rungs {
            self.stretch.next_check()
        } else {
            self.stretch
                .next_check()
                .or_else(|| policy.next_check(study, run, &self.scorer))
        }
    }

    pub fn exempt_from_rungs(&mut self) {
        self.is_exempt_from_rungs = true;
        self.next_check = self.stretch.next_check();
    }

    pub fn on_started(&mut self, recorder: &mut Recorder, host: String, started: Started) {
        let run = self.id.run;
        let is_first = self.id.number == 1;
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
            reads_stop_step,
        } = started;
        self.stretch.stops_itself |= reads_stop_step;
        // An attempt that needs a checkpoint never begins in an empty folder, even if it cannot start.
        let resumed = resumed || recorder.study.run(run).goes_on_from().is_some();
        let goes_on = resumed && !is_first && !recorder.study.run(run).must_begin_anew;
        self.started = Some(recorder.now);
        let header = CurveHeader {
            fresh: !goes_on && !is_first,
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
            fresh: !goes_on,
            pause: self.stretch.pause,
            code: code.map(Arc::new),
            params: self.params.take(),
            version: Some(self.version).filter(|version| *version != recorder.study.version()),
        };
        recorder.record(Event::AttemptStarted { run, host, place });
        recorder.tell(ProgressEvent::AttemptStarted(run));
        if goes_on {
            recorder.outputs.push(Output::Recall(run));
        }
        if let Some(warning) = missing_parameter(&recorder.study, run) {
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
        if self.last_report.is_none()
            && let Some(score) = study.run(self.id.run).finished
        {
            self.scorer.finish(score.0);
        }
    }

    pub fn on_reports(
        &mut self,
        recorder: &mut Recorder,
        policy: &mut dyn Policy,
        mut reports: Vec<Report>,
        asks: bool,
        by_socket: bool,
    ) {
        let run = self.id.run;
        let is_pruned = |recorder: &Recorder| recorder.study.run(run).state == State::Pruned;
        let was_stopped = is_pruned(recorder) || self.stretch.is_over;
        let first_output = recorder.outputs.len();
        reports.retain_mut(|report| {
            !is_pruned(recorder) && self.on_report(recorder, policy, report, by_socket)
        });
        if !reports.is_empty() {
            // A verdict's report is stored before the verdict is.
            recorder
                .outputs
                .insert(first_output, Output::Store(run, reports));
        }
        let is_stopped = is_pruned(recorder) || self.stretch.is_over;
        if asks || is_stopped != was_stopped {
            let decision = if is_stopped {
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
    fn on_report(
        &mut self,
        recorder: &mut Recorder,
        policy: &mut dyn Policy,
        report: &mut Report,
        by_socket: bool,
    ) -> bool {
        report.0 = self
            .order
            .renumber(report.0, recorder.study.spec.metric.restarts);
        let Report(step, reward, _) = *report;
        match self.stretch.admit(step, reward.0) {
            Admission::Counts if self.stretch.is_watched() => {
                self.next_check = self.stretch.next_check()
            }
            Admission::Counts => {}
            Admission::Ignored => return false,
            Admission::BeganAgain(cause) => {
                // Given the time, the script would save over the checkpoint that it has passed by.
                self.stop = Some(StopCause::NotResumed(cause));
                recorder.send(self.host, ToAgent::Kill(self.id));
                return false;
            }
        }
        self.last_report = Some(recorder.now);
        if !self.earlier.is_empty()
            && !by_socket
            && recorder.study.spec.metric.source.counts_steps()
        {
            if step == Step::whole(1) || self.next_check.is_some() {
                self.warn(recorder, counted_after_resume(step));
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
            self.judge(recorder, policy);
            if recorder.study.run(self.id.run).state == State::Pruned {
                return false;
            }
        }
        if !self.order.admits(step, self.scorer.step()) {
            return true;
        }
        let counts = self.scorer.push(step, reward.0);
        self.metrics
            .push(&recorder.study.spec.metric, report, counts);
        if self.far_past.take_if(|far| step.as_f64() > *far).is_some() {
            questions::check_step_units(recorder, self.id.run, step);
        }
        if counts && !judges_late && is_due(self, step) {
            self.judge(recorder, policy);
        }
        true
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

    pub fn record_dropped_reports(&mut self, recorder: &mut Recorder, ending: &Ending) {
        let has_completed =
            *ending == Ending::Completed && recorder.study.run(self.id.run).state == State::Running;
        // A score from `finish` does not rest on the order of the reports.
        if has_completed
            && !self.scorer.is_finished()
            && let Some(warning) = self.order.disorder(recorder.study.spec.metric.restarts)
        {
            record_disorder(recorder, self.id.run, warning);
        }
        let counted = std::mem::take(&mut self.warnings)
            .into_values()
            .filter(|warning| warning.dropped > 0);
        counted.for_each(|warning| recorder.record_warning(self.id.run, warning));
    }

    pub fn record_metrics(&self, recorder: &mut Recorder) {
        let study = &recorder.study;
        let run = self.id.run;
        let metrics = self.metrics.named(&study.spec.metric);
        if !study.last_metrics(study.run(run)).equals(&metrics) {
            recorder.record(Event::Measured { run, metrics });
        }
    }

    fn judge(&mut self, recorder: &mut Recorder, policy: &mut dyn Policy) {
        let run = self.id.run;
        if self.stretch.is_watched() {
            return;
        }
        if self.scorer.has_finite_reward() {
            self.record_metrics(recorder);
        }
        while let Some(verdict) =
            policy.on_report(&recorder.study, recorder.study.run(run), &self.scorer)
        {
            let Some(progress) = self.scorer.progress() else {
                break;
            };

            recorder.record(Event::Judged {
                run,
                verdict,
                progress,
            });

            if verdict.decision == Decision::Prune {
                recorder.tell(ProgressEvent::Pruned(run, verdict));
                self.next_check = None;
                return;
            }
        }
        self.next_check = self.find_next_check(&recorder.study, policy);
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
        if self.stop.is_some() || study.run(self.id.run).state != State::Running {
            return None;
        }
        let started = self.started?;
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

/// A count cannot tell how far back the checkpoint was. `step` is that of the resumed attempt's first report.
fn counted_after_resume(step: Step) -> Warning {
    let text = format!(
        "it resumed, and its next report was counted as step {step}, which may be wrong, so it met no further \
         rung; let `[metric]` read the script's own step"
    );
    Warning {
        topic: "counted_after_resume".to_owned(),
        text,
        dropped: 0,
    }
}

/// For a run whose trial has results from before a parameter was added to the space.
fn missing_parameter(study: &Study, run: RunId) -> Option<Warning> {
    let params = &study.trial(study.run(run).trial).params;
    let missing = study
        .spec
        .space
        .axes()
        .find(|axis| !params.contains_key(&axis.name) && axis.applies_to(params))?;
    let name = &missing.name;
    let middle = missing.domain.decode(0.5);
    let text = format!(
        "it is older than `{name}` in `[space]` and has no value for it, so its new runs get no such argument, and \
         `{{{name}}}` is {middle} in them; a `[[start]]` table tries its values with a `{name}` of your choice"
    );
    Some(Warning {
        topic: format!("missing_parameter {name}"),
        text,
        dropped: 0,
    })
}
