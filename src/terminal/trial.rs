//! One trial in full: its parameters, a curve, and what happened to each run and attempt.

use std::collections::HashSet;

use super::page::{Page, Tone};
use super::{board, chart, details, failures};
use crate::assessment::Assessment;
use crate::primitives::{Decision, Report};
use crate::study::{Attempt, Ending, Request, Run, Study, Trial, Verdict};
use crate::view::{self, StoredStudy, text};

/// `featured` is the run whose curve and command are shown.
pub fn write(
    page: &mut Page,
    stored: StoredStudy,
    trial: &Trial,
    featured: Option<(&Run, &[Report])>,
) {
    let study = stored.study;
    let assessment = Assessment::of(study);
    let row = assessment.of_trial(study.trial(trial.id));
    let mut heading = format!(
        "Trial {}: {}",
        trial.id,
        if trial.killed {
            "killed"
        } else {
            text::state(row.state)
        }
    );
    heading.extend(
        row.score
            .map(|score| format!(", score {}", text::score(score.mean, None))),
    );
    heading.extend(
        row.rank()
            .map(|rank| format!(", rank {rank} of {}", assessment.ranked().len())),
    );
    heading.extend(row.is_on_front.then_some(", on the Pareto front"));
    let has_brackets = study
        .ladder
        .as_ref()
        .is_some_and(|ladder| ladder.brackets.len() > 1);
    heading.extend(
        trial
            .bracket
            .filter(|_| has_brackets)
            .map(|bracket| format!(", bracket {bracket}")),
    );
    heading.extend(
        study
            .baselines()
            .contains(&trial.id)
            .then_some(", a baseline"),
    );
    page.heading(&heading);
    if let Some(reason) = &trial.dropped {
        page.say(
            0,
            Tone::Warning,
            &format!(
                "Its other tasks were not started: {}",
                text::printable(reason)
            ),
        );
    }
    write_requests(page, study, trial);
    details::write_scores(page, study, &row);
    details::write_params(page, &view::trial_params(stored, trial));
    if study.spec.tasks.is_some() {
        details::write_tasks(page, &assessment, &row);
    }
    details::write_schedule(page, study, trial);
    if let Some((run, curve)) = featured {
        write_curve(page, run, curve);
    }
    for run in trial.runs.iter().map(|id| study.run(*id)) {
        write_run(page, stored, run);
    }
    if let Some((run, _)) = featured {
        page.heading(&format!(
            "Run it again on {} with:",
            text::seed_and_task(run)
        ));
        details::write_command(page, 2, stored, run);
    }
}

/// Those that name the trial, and those that came while one of its attempts was running.
fn write_requests(page: &mut Page, study: &Study, trial: &Trial) {
    let attempts = || trial.runs.iter().flat_map(|run| &study.run(*run).attempts);
    let was_running = |at| {
        attempts()
            .any(|each| each.started <= at && each.ended.as_ref().is_none_or(|end| at <= end.0))
    };
    for &(at, request) in &study.requests {
        let what = match request {
            _ if request
                .trial()
                .map_or_else(|| !was_running(at), |named| named != trial.id) =>
            {
                continue;
            }
            Request::Add(_) => "The user added it with `tune add`",
            Request::Kill(_) => "The user killed it with `tune kill`",
            Request::Stop => "The user interrupted it with `tune stop`",
            Request::Drain => "It was running when the user ran `tune stop --drain`",
            Request::Reload => "It was running when the user ran `tune reload`",
        };
        page.say(
            0,
            Tone::Plain,
            &format!("{what}, {} into the study.", text::clock(at)),
        );
    }
}

fn write_curve(page: &mut Page, run: &Run, curve: &[Report]) {
    let Some(Report(step, reward, _)) = curve.last() else {
        return;
    };
    let mut heading = format!(
        "Curve of {}: {}",
        text::seed_and_task(run),
        text::count(curve.len(), "report")
    );
    let not_finite = curve
        .iter()
        .filter(|report| report.1.finite().is_none())
        .count();
    heading.extend((not_finite > 0).then(|| format!(" ({not_finite} not finite)")));
    page.heading(&format!(
        "{heading}, the last {} at step {step}",
        text::reward(reward.0)
    ));
    chart::write(
        page,
        curve,
        &run.verdicts
            .iter()
            .map(|verdict| verdict.rung)
            .collect::<Vec<_>>(),
    );
}

fn write_run(page: &mut Page, stored: StoredStudy, run: &Run) {
    let study = stored.study;
    let name = text::seed_and_task(run).replacen('s', "S", 1);
    let mut heading = format!(
        "{name} ({}): {}",
        text::purpose(run.purpose),
        text::state(run.state)
    );
    heading.extend(
        run.score()
            .map(|score| format!(", score {}", text::score(score, None))),
    );
    heading.extend(study.is_outdated(run).then_some(", from before an edit"));
    heading.extend((!run.is_current(&study.spec)).then_some(", no longer counted"));
    page.heading(&heading);
    for verdict in &run.verdicts {
        let tone = if verdict.decision == Decision::Prune {
            board::tone(run.state)
        } else {
            Tone::Plain
        };
        page.say(2, tone, &explained(verdict));
        if let Some(grounds) = text::grounds(stored.study, verdict) {
            page.say(4, Tone::Plain, &grounds);
        }
    }
    for (index, attempt) in run.attempts.iter().enumerate() {
        let has_failed = matches!(attempt.ended, Some((_, Ending::Failed(_))));
        let tone = if has_failed { Tone::Bad } else { Tone::Plain };
        page.say(
            2,
            tone,
            &format!(
                "attempt {} on {}: {}",
                index + 1,
                place(attempt),
                outcome(attempt)
            ),
        );
    }
    let warnings = study
        .scoring_attempts(run)
        .flat_map(|attempt| &attempt.warnings);
    let mut topics = HashSet::new();
    for warning in warnings.filter(|warning| topics.insert(&warning.topic)) {
        page.say(
            2,
            Tone::Warning,
            &format!("warning: {}", text::printable(&warning.text)),
        );
    }
    if let Some(failure) = run.failure() {
        failures::write_evidence(page, stored, run, failure);
    }
}

/// The rung is named only where it is not the step itself.
fn explained(verdict: &Verdict) -> String {
    let value = verdict
        .value
        .finite()
        .map(|value| format!("value {}", text::beside(value, verdict.cutoff)));
    let rung = (verdict.rung != verdict.step).then(|| format!("rung {}", verdict.rung));
    match value.into_iter().chain(rung).collect::<Vec<_>>().join(", ") {
        facts if facts.is_empty() => text::verdict(verdict),
        facts => format!("{} ({facts})", text::verdict(verdict)),
    }
}

fn place(attempt: &Attempt) -> String {
    text::printable(&match attempt.place.gpus.as_slice() {
        [] => attempt.host.clone(),
        gpus => format!("{}, GPU {}", attempt.host, gpus.join(",")),
    })
}

fn outcome(attempt: &Attempt) -> String {
    let Some((at, ending)) = &attempt.ended else {
        return "running".to_owned();
    };
    let after = format!("after {}", text::clock(at.saturating_sub(attempt.started)));
    match ending {
        Ending::Completed => format!("completed {after}"),
        Ending::Paused(standing) => {
            format!("paused {after}, scoring {}", text::reward(standing.score))
        }
        Ending::Pruned => format!("pruned {after}"),
        Ending::Interrupted(cause) => format!("interrupted {after}: {}", text::printable(cause)),
        Ending::Failed(failure) => format!("failed {after}: {}", text::failure(failure)),
    }
}
