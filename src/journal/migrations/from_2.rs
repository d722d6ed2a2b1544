//! Format 2 to format 3, which stores what format 2 left to the release that read it: the defaults,
//! each trial's origin and the estimates.

use serde_json::{Value, json};

use super::estimates_of_2;
use super::lines::{Lines, events, rewrite};
use crate::spec::{Mode, Source, Spec};
use crate::study::{Event, Record, Study};
use crate::wire::ReportSource;

pub fn upgrade(lines: &mut Lines) {
    // A study that began in format 1 is known by its first attempt, which format 2 would call fresh.
    let first_attempt = events(lines, "attempt_started").next();
    let began_in_format_1 = first_attempt.is_some_and(|attempt| attempt["place"]["fresh"] != true);
    let mut specs = Vec::new();
    let mut seed = Value::from(0);
    rewrite(lines, "configured", |configured| {
        let Some(source) = configured.get_mut("source").and_then(Value::as_object_mut) else {
            return;
        };
        source.insert("defaults".to_owned(), defaults("all"));
        let spec = serde_json::from_value::<Source>(source.clone().into())
            .ok()
            .and_then(|source| Spec::parse(&source).ok());
        // Only the first report at a step counted on the socket, and in format 1 anywhere.
        if began_in_format_1
            || spec
                .as_ref()
                .is_some_and(|spec| spec.metric.source == ReportSource::Socket)
        {
            source.insert("defaults".to_owned(), defaults("first"));
        }
        specs.extend(spec);
        seed = configured.get("seed").cloned().unwrap_or_default();
    });
    // The study's seed stood in its identity, which its folders on ssh hosts are stamped with.
    rewrite(lines, "opened", |opened| {
        _ = opened.insert("nonce".to_owned(), seed.clone())
    });

    let mut starts = specs
        .last()
        .map(|spec| spec.starts.clone())
        .unwrap_or_default();
    let is_grid = specs.last().is_some_and(|spec| spec.mode == Mode::Grid);
    rewrite(lines, "trial_created", |trial| {
        let has = |(name, value): (&String, _)| {
            trial.get("params").and_then(|params| params.get(name)) == Some(&json!(value))
        };
        let start = starts
            .iter()
            .position(|start| start.iter().all(has))
            .map(|position| starts.remove(position));
        let origin = match start {
            _ if is_grid => "grid",
            Some(_) => "start",
            None => "sampled",
        };
        trial.insert("origin".to_owned(), origin.into());
    });
}

/// Those of the releases that wrote formats 1 and 2.
fn defaults(repeats: &str) -> Value {
    json!({
        "keys": {
            "confirm.baseline": false, "confirm.seeds": 5, "confirm.top": 3, "grid.shuffle": false,
            "hooks.timeout": "30s", "metric.repeats": repeats, "metric.restarts": "ignore",
            "metric.score": "last", "mode": "search", "private": false, "pruner.kind": "auto",
            "resources.gpus": "auto", "resources.gpus_per_run": 1, "resources.mask": true,
            "resources.runs_per_gpu": 1, "run.abort_after": 5, "run.checkpoints": false,
            "run.grace": "10s", "run.retries": 0, "sampler.kind": "auto", "seeds.distinct": false,
            "seeds.name": "seed", "shell": false, "slurm.gpus_per_job": 1, "slurm.jobs": 1,
            "tasks.aggregate": "mean", "tasks.name": "task",
        },
        "repeats_leaders": false,
        "averages_noisy_tails": false,
        "least_range_share": 0.0,
    })
}

/// Applies the records that complete a migrated study, and returns them. Readers of format 2 fitted
/// the estimates themselves, so these are made here, once.
pub fn closing_records(study: &mut Study) -> Vec<Record> {
    let mut records = Vec::new();
    let mut record = |study: &mut Study, event: Event| {
        let record = Record(study.now, event);
        study
            .apply(record.clone())
            .expect("these events can follow any others");
        records.push(record);
    };
    record(study, Event::Migrated);
    if let Some(estimates) = estimates_of_2::of(study) {
        record(study, Event::Estimated(Box::new(estimates)));
    }
    records
}
