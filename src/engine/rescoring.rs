//! Scores ended runs again after an edit of `[metric]`, from what they have left on disk.

use super::attempt::{StepOrder, record_disorder};
use super::configuration::configured;
use super::io::NewResult;
pub use super::io::Rescoring;
use super::recorder::Recorder;
use super::{Output, outcome};
use crate::primitives::{CurveHeader, Repeats, Report, Reward};
use crate::spec::{Metric, Restarts, Source, Spec};
use crate::study::{
    Ending, Event, Failure, LatestMetrics, Progress, Reason, Record, Run, Scorer, State, Study,
    StudyError, Warning, named_metrics,
};
use crate::wire::{Doubt, Metrics, ReportSource};

/// What today's `[metric]` finds in a run's stored output or files.
#[derive(Default)]
pub struct Reread {
    pub reports: Vec<Report>,
    /// Those of the rows that have no reward.
    pub metrics: Metrics,
    pub doubts: Vec<Doubt>,
}

pub struct Rescorer<'a> {
    stored: &'a Study,
    /// The same study after the edit.
    today: Study,
}

impl<'a> Rescorer<'a> {
    /// `None` for a study whose file has never been edited.
    pub fn new(stored: &'a Study, source: &Source) -> Result<Option<Self>, StudyError> {
        let source = stored.with_own_defaults(source.clone());
        if source == stored.source && stored.version() == 0 {
            return Ok(None);
        }
        let mut today = stored.clone();
        if source != stored.source {
            let spec = Spec::parse(&source)?;
            let event = configured(Some(stored), &spec, source, stored.root.clone(), 0);
            today.apply(Record(stored.now, event))?;
        }
        Ok(Some(Self { stored, today }))
    }

    pub fn rules(&self) -> &Metric {
        &self.today.spec.metric
    }

    /// The runs that were scored by other rules, or that lack a metric.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.today.runs.iter().filter(|run| {
            let is_set_aside = run.superseded || self.today.trial(run.trial).superseded;
            let is_due = self.today.former_scoring_rules(run).is_some() || self.lacks_metric(run);
            is_due && !is_set_aside && self.ended_by_itself_or_a_rung(run)
        })
    }

    fn ended_by_itself_or_a_rung(&self, run: &Run) -> bool {
        let has_ended = run.state.has_ended() && run.live_attempt().is_none();
        let has_result = self.today.is_result(run) && !run.attempts.is_empty();
        has_ended && (has_result || failure(run).is_some_and(outcome::exited_well))
    }

    fn lacks_metric(&self, run: &Run) -> bool {
        let lacks = |name: &String| self.today.last_metrics(run).get(name).is_none();
        match failure(run) {
            Some(failure) => failure.reason == Reason::MissingMetric,
            None => run.state == State::Completed && named_metrics(self.rules()).any(lacks),
        }
    }

    /// `curve` is the run's stored one. `reread` is called only if that is not enough. A run that
    /// cannot be read again keeps its result, which is then outdated.
    pub fn rescore(
        &self,
        run: &Run,
        curve: Vec<Report>,
        reread: impl Fn() -> Reread,
    ) -> Option<Rescoring> {
        let rules = self.rules();
        let former = self.today.former_scoring_rules(run);
        let mut metrics = LatestMetrics::default();
        for report in &curve {
            metrics.push(rules, report, true);
        }
        let mut result = None;
        if let Some(former) = former.map(|spec| &spec.metric) {
            let given = self.given_score(run, &curve);
            let has_every_report =
                former.repeats == Repeats::All || former.repeats == rules.repeats;
            let has_one_phase = former.restarts != Restarts::Continue
                && run.progress.map_or(0, |stored| stored.reports) == curve.len() as u64;
            if let Some(given) = given
                && former.source == rules.source
                && (former.restarts == rules.restarts || has_one_phase)
                && has_every_report
            {
                result = Some(self.by_curve(run, &curve, given));
            } else {
                metrics = LatestMetrics::default();
                let is_other_reward = former.source != rules.source;
                let given = given.flatten().or(run.finished);
                let mut new = self.by_reread(run, reread(), given, &mut metrics)?;
                if is_other_reward && run.state == State::Pruned {
                    new.warnings.push(pruned_by_other_reward());
                }
                result = Some(new);
            }
        }
        let mut values = metrics.named(rules);
        let is_unmeasured = named_metrics(rules).any(|name| !values.contains_key(name));
        if is_unmeasured && matches!(rules.source, ReportSource::File { .. }) {
            metrics.push_values(rules, reread().metrics);
        }
        let known = self.today.last_metrics(run);
        if result.as_ref().is_none_or(|new| new.curve.is_none()) {
            metrics.push_values(rules, Box::new(known.values()));
        }
        values = metrics.named(rules);

        // A metric that no run has is more likely a typo than a cause to fail what has completed.
        if let Some(failure) = failure(run) {
            let new = result
                .take()
                .unwrap_or_else(|| self.result_with(run, run.progress));
            let tail = failure.tail.clone();
            let ending = outcome::unless_unmeasured(new.ending.clone(), rules, &metrics, tail);
            if former.is_some() || ending == Ending::Completed {
                result = Some(NewResult { ending, ..new });
            }
        }
        let metrics = (!known.equals(&values)).then_some(values);
        (metrics.is_some() || result.is_some()).then_some(Rescoring {
            run: run.id,
            metrics,
            result,
        })
    }

    /// What the run passed to `finish`, if anything. No curve holds that, but it is part of the
    /// run's fingerprint. The outer `None` says that the curve does not give the stored score.
    fn given_score(&self, run: &Run, curve: &[Report]) -> Option<Option<Reward>> {
        let Some(stored) = run.progress else {
            return Some(None);
        };
        let mut scorer = Scorer::of_run(self.stored, run);
        for report in curve {
            scorer.push(report.0, report.1.0);
        }
        let of_curve = scorer.progress();
        scorer.finish(stored.score.0);
        if scorer.progress()?.fingerprint == stored.fingerprint {
            return Some(Some(stored.score));
        }
        let is_same =
            |own: Progress| own.fingerprint == stored.fingerprint || own.score == stored.score;
        of_curve.is_some_and(is_same).then_some(None)
    }

    fn by_curve(&self, run: &Run, curve: &[Report], given: Option<Reward>) -> NewResult {
        let mut scorer = Scorer::of_run(&self.today, run);
        for report in curve {
            scorer.push(report.0, report.1.0);
        }
        if let Some(given) = given {
            scorer.finish(given.0);
        }
        self.result_with(run, scorer.progress())
    }

    fn by_reread(
        &self,
        run: &Run,
        mut found: Reread,
        given: Option<Reward>,
        metrics: &mut LatestMetrics,
    ) -> Option<NewResult> {
        if found.reports.is_empty() {
            return None;
        }
        if self.today.scoring_attempts(run).count() > 1 {
            found.reports = without_lost_work(found.reports);
        }
        let rules = self.rules();
        let mut scorer = Scorer::of_run(&self.today, run);
        let mut order = StepOrder::default();
        found.reports.retain_mut(|report| {
            report.0 = order.renumber(report.0, rules.restarts);
            let is_in_order = order.admits(report.0, scorer.step());
            if is_in_order {
                metrics.push(rules, report, scorer.push(report.0, report.1.0));
            }
            is_in_order
        });
        metrics.push_values(rules, found.metrics);
        if let Some(given) = given {
            scorer.finish(given.0);
            order = StepOrder::default();
        }
        let warning = |doubt: Doubt| Warning {
            topic: doubt.topic,
            text: doubt.text,
            dropped: doubt.dropped,
        };
        Some(NewResult {
            warnings: found.doubts.into_iter().map(warning).collect(),
            curve: Some(found.reports.into()),
            disorder: order.disorder(rules.restarts),
            ..self.result_with(run, scorer.progress())
        })
    }

    fn result_with(&self, run: &Run, progress: Option<Progress>) -> NewResult {
        let attempt = run.attempts.last();
        let ending = match (progress, attempt.and_then(|attempt| attempt.ended.as_ref())) {
            _ if run.state == State::Pruned => Ending::Pruned,
            (None, Some((_, stored))) => stored.clone(),
            (Some(Progress { score, .. }), _) if !score.0.is_finite() => Ending::Failed(Failure {
                reason: Reason::Diverged,
                detail: format!("its score is {}", score.0),
                tail: String::new(),
            }),
            _ => Ending::Completed,
        };
        NewResult {
            ending,
            progress,
            warnings: attempt
                .map(|last| last.warnings.clone())
                .unwrap_or_default(),
            curve: None,
            disorder: None,
        }
    }
}

fn failure(run: &Run) -> Option<&Failure> {
    match &run.attempts.last()?.ended {
        Some((_, Ending::Failed(failure))) if run.state == State::Failed => Some(failure),
        _ => None,
    }
}

/// In the log of several attempts, a step goes back where one resumed from an earlier checkpoint.
fn without_lost_work(reports: Vec<Report>) -> Vec<Report> {
    let mut curve: Vec<Report> = Vec::new();
    for report in reports {
        if curve.last().is_some_and(|last| report.0 < last.0) {
            curve.truncate(curve.partition_point(|earlier| earlier.0 < report.0));
        }
        curve.push(report);
    }
    curve
}

fn pruned_by_other_reward() -> Warning {
    let text = "it was pruned by what `[metric]` read before its edit, and might have gone on by \
                today's reward; `--fresh` starts the study again";
    Warning {
        topic: "pruned_by_other_reward".to_owned(),
        text: text.to_owned(),
        dropped: 0,
    }
}

impl Rescoring {
    pub(super) fn record(&self, recorder: &mut Recorder) {
        let run = self.run;
        if let Some(metrics) = self.metrics.clone() {
            recorder.record(Event::Measured { run, metrics });
        }
        let Some(result) = &self.result else { return };
        if let Some(curve) = &result.curve {
            let header = CurveHeader {
                fresh: true,
                repeats: recorder.study.spec.metric.repeats,
            };
            recorder.outputs.push(Output::BeginCurve(run, header));
            recorder.outputs.push(Output::Store(run, curve.to_vec()));
        }
        recorder.record(Event::Rescored {
            run,
            ending: result.ending.clone(),
            progress: result.progress,
        });
        for warning in result.warnings.iter().cloned() {
            recorder.record(Event::Warned { run, warning });
        }
    }

    /// This may ask a question, so it follows the answer to the last one.
    pub(super) fn record_disorder(&self, recorder: &mut Recorder) {
        if let Some(result) = &self.result
            && let Some(warning) = &result.disorder
            && recorder.study.run(self.run).state == State::Completed
        {
            record_disorder(recorder, self.run, warning.clone());
        }
    }
}
