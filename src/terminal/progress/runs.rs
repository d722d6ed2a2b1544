//! The permanent line for what happened to a run.

use super::Line;
use crate::assessment;
use crate::primitives::Step;
use crate::progress::ProgressEvent;
use crate::study::{Ending, Failure, Purpose, Run, State, Study};
use crate::view::{self, text};

pub fn line(study: &Study, event: &ProgressEvent, argument: &str) -> Option<Line> {
    match *event {
        ProgressEvent::AttemptStarted(run) if study.run(run).purpose == Purpose::Grid => {
            let (run, attempt) = (study.run(run), study.run(run).attempts.last()?);
            let host = (attempt.host != "local").then(|| format!("on {}", attempt.host));
            let gpus = (!attempt.place.gpus.is_empty())
                .then(|| format!("GPU {}", attempt.place.gpus.join(",")));
            Some(Line::faint(
                "Started",
                &about(study, run, [Some(params(study, run)), host, gpus]),
            ))
        }
        ProgressEvent::Pruned(run, verdict) => {
            let rank = verdict
                .value
                .finite()
                .map(|_| format!("rank {} of {}", verdict.rank, verdict.of));
            let parts = [Some(result(verdict.step, verdict.value.0)), rank];
            Some(Line::faint("Pruned", &about(study, study.run(run), parts)))
        }
        ProgressEvent::TrialDropped(trial) => Some(Line::faint(
            "Pruned",
            &format!("#{:<3} {}", trial.0, study.trial(trial).dropped.as_ref()?),
        )),
        ProgressEvent::TrialKilled(trial) => Some(Line::faint(
            "Pruned",
            &format!("#{:<3} by `tune kill`", trial.0),
        )),
        ProgressEvent::AttemptEnded { run, is_best } => {
            let run = study.run(run);
            match &run.attempts.last()?.ended.as_ref()?.1 {
                Ending::Completed => Some(completed(study, run, is_best)),
                Ending::Failed(failure) => Some(failed(study, run, failure, argument)),
                Ending::Interrupted(why) => Some(Line::caution(
                    "Interrupted",
                    &about(study, run, [Some(why.clone())]),
                )),
                Ending::Pruned | Ending::Paused(_) => None,
            }
        }
        _ => None,
    }
}

fn completed(study: &Study, run: &Run, is_best: bool) -> Line {
    let result = run
        .progress
        .map(|progress| result(progress.step, run.score().unwrap_or(progress.score.0)));
    let trial = study.trial(run.trial);
    let overall = || match (
        assessment::seed_scores(study, trial).len(),
        text::reward(assessment::trial_score(study, trial)?),
    ) {
        (_, score) if run.task.is_some() => Some(format!("over all tasks {score}")),
        (seeds @ 2.., score) => Some(format!("mean of {seeds} seeds {score}")),
        _ => None,
    };
    let metric = |name| {
        Some(format!(
            "{} {}",
            text::printable(name),
            text::reward(study.last_metrics(run).get(name)?)
        ))
    };
    let mut metrics: Vec<String> = view::metric_names(study)
        .into_iter()
        .filter_map(metric)
        .collect();
    metrics.extend(
        assessment::first_breach(study, [run].into_iter()).map(|_| "breaks require".to_owned()),
    );
    let metrics = (!metrics.is_empty()).then(|| metrics.join("  "));
    let text = about(
        study,
        run,
        [
            result,
            metrics,
            is_best.then(overall).flatten(),
            Some(params(study, run)),
        ],
    );
    if is_best {
        Line::good("Best", &text)
    } else {
        Line::plain("Completed", &text)
    }
}

fn failed(study: &Study, run: &Run, failure: &Failure, argument: &str) -> Line {
    const LONGEST_QUOTE: usize = 100;
    let last_words = text::last_lines(&failure.tail, 1).pop();
    let last_words = last_words.map(|line| {
        format!(
            ": {}",
            console::truncate_str(line.trim(), LONGEST_QUOTE, "…")
        )
    });
    let cause = text::failure(failure) + &last_words.unwrap_or_default();
    if run.state == State::Waiting {
        return Line::caution("Retrying", &about(study, run, [Some(cause)]));
    }
    let seed = if names_seed(study, run) {
        format!(" --seed {}", run.seed)
    } else {
        String::new()
    };
    let task = run
        .task
        .as_ref()
        .map(|task| format!(" --task {}", text::shell_word(task)))
        .unwrap_or_default();
    Line::bad(
        "Failed",
        &about(
            study,
            run,
            [Some(format!(
                "{cause}; see `tune logs {argument} {}{seed}{task}`",
                run.trial
            ))],
        ),
    )
}

fn about<const N: usize>(study: &Study, run: &Run, parts: [Option<String>; N]) -> String {
    let seed = names_seed(study, run).then(|| format!("seed {}", run.seed));
    let parts: Vec<String> = run
        .task
        .clone()
        .into_iter()
        .chain(seed)
        .chain(parts.into_iter().flatten())
        .collect();
    format!("#{:<3} {}", run.trial.0, parts.join("  ").trim_end())
}

fn names_seed(study: &Study, run: &Run) -> bool {
    run.purpose == Purpose::Confirm || run.extra || study.spec.seeds.values.is_some()
}

fn result(step: Step, reward: f64) -> String {
    format!(
        "step {:<5} reward {:<6}",
        text::step(step),
        text::reward(reward)
    )
}

fn params(study: &Study, run: &Run) -> String {
    text::params(study, &study.trial(run.trial).params)
}
