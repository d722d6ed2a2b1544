//! The assessment's answer, in the words and digits of `tune best`.

use serde_json::{Value, json};

use crate::assessment::{Assessment, Row, TaskLeader, has_objectives, representative_run};
use crate::export::command::Pasteable;
use crate::space::Params;
use crate::spec::Mode;
use crate::study::{ExpectedScore, Origin, Phase, Recommendation, Study, Trial, TrialId};
use crate::view::{self, Sentence, Stance, StoredStudy, text};

pub fn of(stored: StoredStudy, assessment: &Assessment) -> Value {
    let best = assessment.best();
    let note = |Sentence { stance, text }| {
        let tone = match stance {
            Stance::For => "good",
            Stance::Against => "warning",
            Stance::Neutral => "plain",
        };
        json!({"text": text, "tone": tone})
    };
    let notes = view::conclusion(stored, assessment).into_iter().map(note);
    let recommended = stored.study.estimates.recommended.as_ref();
    json!({
        "winner": best.map(|best| winner(stored, assessment, best)),
        "why_none": best.is_none().then(|| view::why_no_best(assessment)),
        "notes": notes.collect::<Vec<_>>(),
        "task_leaders": task_leaders(assessment),
        "recommended": recommended.map(|recommended| recommendation(stored.study, recommended)),
    })
}

fn winner(stored: StoredStudy, assessment: &Assessment, best: &Row) -> Value {
    let study = stored.study;
    let rival = assessment.ranked().get(1).and_then(Row::deciding_score);
    let deciding = best.deciding_score();
    let Evidence { interval, seeds } = Evidence::of(best);
    let given = view::trial_params(stored, best.trial);
    let tasks = best.deciding_tasks().iter();
    let tasks = tasks.map(|(name, score)| [text::printable(name), text::reward(score.mean)]);
    json!({
        "trials": trials_of(best),
        "name": name_of(assessment, best),
        "kind": deciding.map(|(kind, _)| kind),
        "score": deciding.map(|(_, score)| text::score(score, rival.map(|(_, score)| score))),
        "interval": interval,
        "seeds": seeds,
        "values": named_values(&assessment.layout.configuration(&given)),
        "tasks": tasks.collect::<Vec<_>>(),
        "schedule": schedule(study, best.trial),
        "commands": commands(stored, best.trial),
    })
}

/// The lines that each repeat the trial: the script's own command where that is enough, and the
/// whole line with its folder and its environment.
fn commands(stored: StoredStudy, trial: &Trial) -> Vec<String> {
    let Some(run) = representative_run(stored.study, trial) else {
        return Vec::new();
    };
    // No one command repeats a model that several attempts have trained one after another.
    if trial.origin == Origin::Fork || stored.study.is_member(run) {
        let confirm = stored.suggest("confirm", &format!("--trial {}", trial.id));
        return vec![confirm.trim_matches('`').to_owned()];
    }
    let pasteable = Pasteable::new(stored.study, stored.dir, run);
    let short = pasteable.short().map(str::to_owned);
    short.into_iter().chain([pasteable.line()]).collect()
}

/// The values that a fork and its ancestors trained with. It is empty for any other trial.
pub fn schedule(study: &Study, trial: &Trial) -> Vec<Value> {
    let phases = study.schedule(trial);
    if phases.is_empty() {
        return Vec::new();
    }
    let names = view::varying_names(study);
    let phase = |Phase {
                     step,
                     trial,
                     params,
                 }| {
        let shown = |name: &&str| {
            let value = study.spec.shown_value(name, params.get(*name)?);
            Some([text::printable(name), text::value(study, name, &value)])
        };
        let values: Vec<_> = names.iter().filter_map(shown).collect();
        json!({"step": step, "trial": trial, "values": values})
    };
    phases.into_iter().map(phase).collect()
}

/// What lies behind the deciding score.
struct Evidence {
    interval: Option<String>,
    seeds: String,
}

impl Evidence {
    fn of(row: &Row) -> Self {
        if let Some(confirmed) = row.confirmed {
            return Self {
                interval: confirmed.interval().map(text::interval),
                seeds: text::count(confirmed.n, "unseen seed"),
            };
        }
        let interval = match row.estimate {
            Some(ExpectedScore { interval, .. }) if interval[0] < interval[1] => {
                Some(text::range(interval))
            }
            _ => row
                .score
                .and_then(|score| score.interval())
                .map(text::interval),
        };
        let seeds = text::count(row.score.map_or(0, |score| score.n), "seed");
        Self { interval, seeds }
    }
}

/// The trial that stands for the configuration comes first.
fn trials_of(row: &Row) -> Vec<TrialId> {
    let mut trials: Vec<TrialId> = row.trials.iter().map(|trial| trial.id).collect();
    trials.sort_by_key(|trial| *trial != row.trial.id);
    trials
}

/// A grid's methods are known by their values, and a search's trials by their numbers.
fn name_of(assessment: &Assessment, row: &Row) -> String {
    let study = assessment.study;
    let values = text::params(study, &assessment.layout.configuration(&row.trial.params));
    if study.spec.mode == Mode::Grid && !values.is_empty() {
        values
    } else {
        format!("trial {}", row.trial.id)
    }
}

/// The values keep every digit, since users copy them.
pub fn named_values(params: &Params) -> Vec<[String; 2]> {
    params
        .iter()
        .map(|(name, value)| [text::printable(name), text::printable(&value.to_string())])
        .collect()
}

fn task_leaders(assessment: &Assessment) -> Vec<Value> {
    if assessment.ranked().len() < 2 {
        return Vec::new();
    }
    let leader = |TaskLeader { task, row, score }| {
        let environment = assessment.layout.environment.as_ref();
        let on_task = row.trials.iter().find(|trial| {
            let value = environment.and_then(|name| trial.params.get(name));
            value.is_some_and(|value| value.to_string() == task)
        });
        json!({
            "task": text::printable(task),
            "trial": on_task.unwrap_or(&row.trial).id,
            "name": name_of(assessment, row),
            "score": text::reward(score.mean),
        })
    };
    assessment.task_leaders().into_iter().map(leader).collect()
}

fn recommendation(study: &Study, recommended: &Recommendation) -> Value {
    let mut varied = recommended.params.clone();
    let names = view::varying_names(study);
    varied.retain(|name, _| names.contains(&name.as_str()));
    json!({
        "values": named_values(&varied),
        "estimate": text::reward(recommended.estimate.mean),
        "trial": recommended.trial,
    })
}

/// The numbers by which each configuration is on the Pareto front, or is not.
pub fn tradeoffs(assessment: &Assessment) -> Vec<Value> {
    if !has_objectives(assessment.study) {
        return Vec::new();
    }
    let tradeoff = |row: &Row| {
        let (_, score) = row.deciding_score()?;
        let metrics = row.metrics.iter();
        let metrics = metrics.map(|(name, value)| (text::printable(name), *value));
        Some(json!({
            "trials": trials_of(row),
            "score": score,
            "metrics": metrics.collect::<Value>(),
        }))
    };
    assessment.rows.iter().filter_map(tradeoff).collect()
}
