//! What an agent adds to an attempt beside its own reports.

use std::sync::Arc;

use super::{LiveAttempt, StepOrder};
use crate::engine::Output;
use crate::engine::recorder::Recorder;
use crate::primitives::{CurveHeader, Report, Reward};
use crate::study::{Event, State};
use crate::wire::Addendum;

impl LiveAttempt {
    pub fn on_addendum(&mut self, recorder: &mut Recorder, addendum: Addendum) {
        let run = recorder.study.run(self.id.run);
        match addendum {
            Addendum::Code(code) => recorder.record(Event::CodeLoaded {
                run: self.id.run,
                code: Arc::new(code),
            }),
            _ if run.state != State::Running => {}
            Addendum::EarlierReports(reports) => self.recovered.extend(reports),
            Addendum::EarlierEnd { finish } => self.store_recovered(recorder, finish),
            Addendum::Metrics(values) => self
                .metrics
                .push_values(&recorder.study.spec.metric, values),
            Addendum::NothingRead(why) => {
                let trial = run.trial;
                if recorder.study.runs.iter().all(|run| run.progress.is_none()) {
                    recorder.inform(format!("trial {trial} has given no report so far: {why}"));
                }
            }
        }
    }

    /// Stores what the attempts before this one reported while nobody heard them, as a part of the
    /// curve of its own. This attempt then takes over from the curve as it is stored.
    fn store_recovered(&mut self, recorder: &mut Recorder, finish: Option<Reward>) {
        let run = self.id.run;
        let mut on_host = std::mem::take(&mut self.recovered);
        let mut order = StepOrder::default();
        for report in &mut on_host {
            report.0 = order.renumber(report.0, recorder.study.spec.metric.restarts);
        }
        let unheard = unheard(on_host, &self.earlier);
        if unheard
            .first()
            .is_some_and(|first| !self.stretch.begins_again(first.0))
        {
            let header = CurveHeader {
                fresh: false,
                repeats: self.scorer.repeats(),
            };
            recorder.outputs.extend([
                Output::Store(run, unheard),
                Output::BeginCurve(run, header),
                Output::Recall(run),
            ]);
        }
        if let Some(score) = finish
            && recorder.study.run(run).finished != finish
        {
            recorder.record(Event::Finished { run, score });
        }
    }
}

/// The part of the host's curve that follows its last stored report. It begins with a whole step,
/// since it replaces the stored curve from that step on.
fn unheard(mut on_host: Vec<Report>, stored: &[Report]) -> Vec<Report> {
    let stored_at = |report: &Report| {
        let first = stored.partition_point(|known| known.0 < report.0);
        let end = stored.partition_point(|known| known.0 <= report.0);
        &stored[first..end]
    };
    let is_stored = |report: &Report| stored_at(report).iter().any(|known| known.1 == report.1);
    let next = on_host
        .iter()
        .rposition(is_stored)
        .map_or(0, |last| last + 1);
    let Some(step) = on_host.get(next).map(|report| report.0) else {
        return Vec::new();
    };
    let at_same_step = on_host[..next]
        .iter()
        .rev()
        .take_while(|report| report.0 == step);
    let first = next - at_same_step.count();
    on_host.split_off(first)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::Step;

    fn curve(points: &[(u64, f64)]) -> Vec<Report> {
        let report = |&(step, reward): &(u64, f64)| Report(Step::whole(step), Reward(reward), None);
        points.iter().map(report).collect()
    }

    #[test]
    fn only_what_follows_the_stored_reports_is_unheard() {
        let stored = curve(&[(1, 1.0), (2, 2.0), (3, 3.0)]);
        let unheard = |on_host| unheard(curve(on_host), &stored);
        assert_eq!(unheard(&[(1, 1.0), (2, 2.0), (3, 3.0)]), []);
        assert_eq!(unheard(&[(1, 1.0), (1, 9.0), (2, 2.0)]), []);
        assert_eq!(unheard(&[(3, 3.0), (4, 4.0)]), curve(&[(4, 4.0)]));
        assert_eq!(unheard(&[(1, 1.0), (2, 7.0)]), curve(&[(2, 7.0)]));
        assert_eq!(
            unheard(&[(2, 2.0), (3, 3.0), (3, 5.0)]),
            curve(&[(3, 3.0), (3, 5.0)])
        );
    }
}
