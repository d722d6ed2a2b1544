//! The permanent line for what happened to a run.

use super::Line;
use crate::engine::Engine;
use crate::primitives::{Decision, Step};
use crate::study::{Ending, Event, Failure, Purpose, Run, RunId, Study};
use crate::terminal::text;

pub fn line(engine: &Engine, event: &Event, argument: &str, is_best: impl Fn(RunId) -> bool) -> Option<Line> {
    let study = engine.study();
    match event {
        Event::AttemptStarted { run, host, place } if study.run(*run).purpose == Purpose::Grid => {
            let run = study.run(*run);
            let host = (host != "local").then(|| format!("on {host}"));
            let gpus = (!place.gpus.is_empty()).then(|| format!("GPU {}", place.gpus.join(",")));
            Some(Line::faint("Started", &about(study, run, [Some(params(study, run)), host, gpus])))
        }
        Event::Judged { run, verdict, .. } if verdict.decision == Decision::Prune => {
            let rank = verdict.value.finite().map(|_| format!("rank {} of {}", verdict.rank, verdict.of));
            let parts = [Some(standing(verdict.step, verdict.value.0)), rank];
            Some(Line::faint("Pruned", &about(study, study.run(*run), parts)))
        }
        Event::AttemptEnded { run, ending, retry, .. } => {
            let run = study.run(*run);
            match ending {
                Ending::Completed => Some(completed(study, run, is_best(run.id))),
                Ending::Failed(failure) => Some(failed(study, run, failure, *retry, argument)),
                Ending::Interrupted(cause) if !engine.is_halting() => {
                    Some(Line::caution("Interrupted", &about(study, run, [Some(cause.clone())])))
                }
                Ending::Interrupted(_) | Ending::Pruned => None,
            }
        }
        _ => None,
    }
}

fn completed(study: &Study, run: &Run, is_best: bool) -> Line {
    let result = run.progress.map(|progress| standing(progress.step, progress.score.0));
    let trial = study.trial(run.trial);
    let seeds = study.own_runs(trial).count();
    let mean = study.trial_score(trial).filter(|_| is_best && seeds > 1);
    let mean = mean.map(|mean| format!("mean of {seeds} seeds {}", text::reward(mean)));
    let text = about(study, run, [result, mean, Some(params(study, run))]);
    if is_best { Line::good("Best", &text) } else { Line::plain("Completed", &text) }
}

fn failed(study: &Study, run: &Run, failure: &Failure, retry: bool, argument: &str) -> Line {
    const LONGEST_QUOTE: usize = 100;
    let last_words = text::last_lines(&failure.tail, 1).pop();
    let last_words = last_words.map(|line| format!(": {}", console::truncate_str(line.trim(), LONGEST_QUOTE, "…")));
    let cause = text::failure(failure) + &last_words.unwrap_or_default();
    if retry {
        return Line::caution("Retrying", &about(study, run, [Some(cause)]));
    }
    let seed = if names_seed(study, run) { format!(" --seed {}", run.seed) } else { String::new() };
    Line::bad("Failed", &about(study, run, [Some(format!("{cause}; see `tune logs {argument} {}{seed}`", run.trial))]))
}

fn about<const N: usize>(study: &Study, run: &Run, parts: [Option<String>; N]) -> String {
    let seed = names_seed(study, run).then(|| format!("seed {}", run.seed));
    let parts: Vec<String> = seed.into_iter().chain(parts.into_iter().flatten()).collect();
    format!("#{:<3} {}", run.trial.0, parts.join("  ").trim_end())
}

fn names_seed(study: &Study, run: &Run) -> bool {
    run.purpose == Purpose::Confirm || study.spec.seeds.values.is_some()
}

fn standing(step: Step, reward: f64) -> String {
    format!("step {:<5} reward {:<6}", text::step(step), text::reward(reward))
}

fn params(study: &Study, run: &Run) -> String {
    text::params(study, &study.trial(run.trial).params)
}
