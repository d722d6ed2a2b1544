//! Accounts for a study's compute: when each slot was busy, how much had been spent when each trial
//! completed, and how much pruning spared.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::rows;
use crate::assessment::Assessment;
use crate::statistics::Sample;
use crate::study::{Attempt, Ending, Millis, Purpose, Run, State, Study};
use crate::view::{self, seconds, text};

pub fn end(study: &Study, attempt: &Attempt) -> Millis {
    attempt
        .ended
        .as_ref()
        .map_or(study.now, |(at, _)| *at)
        .max(attempt.started)
}

pub fn outcome(attempt: &Attempt) -> &'static str {
    attempt
        .ended
        .as_ref()
        .map_or("running", |(_, ending)| match ending {
            Ending::Completed | Ending::Paused(_) => "completed",
            Ending::Pruned => "pruned",
            Ending::Interrupted(_) => "interrupted",
            Ending::Failed(_) => "failed",
        })
}

fn attempts(study: &Study) -> impl Iterator<Item = (&Run, &Attempt)> {
    study
        .runs
        .iter()
        .flat_map(|run| run.attempts.iter().map(move |attempt| (run, attempt)))
}

/// The time that all slots together have been held, in seconds.
pub fn spent(study: &Study) -> f64 {
    study
        .runs
        .iter()
        .map(|run| seconds(view::running_time(study, run)))
        .sum()
}

/// `[compute, trial]` for each trial that can be the best: what the study had spent when that trial
/// completed.
pub fn completions(assessment: &Assessment) -> Vec<(f64, u32)> {
    let study = assessment.study;
    // Each entry holds a moment, the change in the number of busy slots, and the trial that
    // completed then.
    let mut moments: Vec<(Millis, i32, Option<u32>)> = attempts(study)
        .flat_map(|(_, attempt)| [(attempt.started, 1, None), (end(study, attempt), -1, None)])
        .collect();
    for trial in study
        .trials
        .iter()
        .filter(|trial| assessment.row_of(trial.id).status.is_ok())
    {
        let ends = study
            .own_runs(trial)
            .filter_map(|run| run.attempts.last())
            .map(|attempt| end(study, attempt));
        moments.extend(ends.max().map(|at| (at, 0, Some(trial.id.0))));
    }
    moments.sort_unstable();
    let (mut spent, mut busy, mut before, mut completions) = (0.0, 0, 0, Vec::new());
    for (at, change, completed) in moments {
        spent += f64::from(busy) * (at - before) as f64;
        (busy, before) = (busy + change, at);
        completions.extend(completed.map(|trial| (spent / 1000.0, trial)));
    }
    completions
}

#[derive(Serialize)]
pub struct PruningSaving {
    /// The steps that pruned runs did not take.
    steps: f64,
    /// Those steps as a share of what the search's ended runs would have taken with no pruning.
    share: f64,
    /// The time spared, if each pruned run would have lasted as long as the mean completed one. It
    /// is `None` until a run has completed.
    seconds: Option<f64>,
}

/// `None` for a study with no rungs, or with no run that has ended.
pub fn saving(study: &Study) -> Option<PruningSaving> {
    let usual = study.ladder.as_ref()?;
    let max_step = |run: &Run| study.ladder_of(run).unwrap_or(usual).max_step;
    let ended = |state| {
        // A trial that the user killed ends as pruned too, but the pruner had no part in that.
        study
            .runs
            .iter()
            .filter(move |run| run.purpose == Purpose::Search && run.state == state)
            .filter(|run| !study.trial(run.trial).killed)
    };
    let taken = |run: &Run| {
        run.progress
            .map_or(0.0, |progress| progress.step.min(max_step(run)).as_f64())
    };
    let time = |run: &Run| seconds(view::running_time(study, run));
    let steps =
        ended(State::Pruned).fold(0.0, |sum, run| sum + (max_step(run).as_f64() - taken(run)));
    let used: f64 = [State::Pruned, State::Completed, State::Failed]
        .into_iter()
        .flat_map(ended)
        .map(taken)
        .sum();
    let full = Sample::of(ended(State::Completed).map(time));
    let seconds = full.map(|full| {
        ended(State::Pruned)
            .map(|run| full.mean - time(run))
            .sum::<f64>()
            .max(0.0)
    });
    (steps + used > 0.0).then(|| PruningSaving {
        steps,
        share: steps / (steps + used),
        seconds,
    })
}

/// A lane per slot, and `[lane, start, end, trial, outcome, run]` per attempt.
pub fn timeline(study: &Study) -> Value {
    let mut lanes: BTreeMap<(&str, u32), usize> = attempts(study)
        .map(|(_, attempt)| ((attempt.host.as_str(), attempt.place.slot), 0))
        .collect();
    lanes
        .values_mut()
        .enumerate()
        .for_each(|(index, lane)| *lane = index);
    let bar = |(run, attempt): (&Run, &Attempt)| {
        let outcome = match outcome(attempt) {
            "completed" if run.purpose == Purpose::Confirm => "confirmation",
            other => other,
        };
        let lane = lanes[&(attempt.host.as_str(), attempt.place.slot)];
        json!([
            lane,
            seconds(attempt.started),
            seconds(end(study, attempt)),
            run.trial,
            outcome,
            rows::place_of(study, run)
        ])
    };
    let name = |(host, slot): &(&str, u32)| format!("{} {slot}", text::printable(host));
    json!({
        "lanes": lanes.keys().map(name).collect::<Vec<_>>(),
        "bars": attempts(study).map(bar).collect::<Vec<_>>(),
    })
}
