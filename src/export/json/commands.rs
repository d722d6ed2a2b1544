//! The object that each of `tune export`, `tune best` and `tune status` prints.

use serde::Serialize;
use serde_json::{Value, json};

use super::space;
use super::trial::{TrialForm, trial};
use super::writer::Streamed;
use crate::journal::Owner;
use crate::study::{Request, Run, Study};
use crate::view::{self, BaselineLead, BusySlot, Entry, Gap, Overview, StoredStudy, Tally, text};

/// `tune export`. It holds one curve in memory at a time.
pub fn export(stored: StoredStudy) -> impl Serialize {
    #[derive(Serialize)]
    struct Export<T> {
        #[serde(flatten)]
        head: Value,
        trials: T,
    }
    let study = stored.study;
    let ranking = study.ranking();
    let mut ranks = vec![None; study.trials.len()];
    for (position, id) in ranking.iter().enumerate() {
        ranks[id.0 as usize] = Some(position + 1);
    }
    let head = json!({
        "direction": study.spec.direction,
        "best": ranking.first(),
        "mode": study.spec.mode,
        "study_seed": study.seed,
        "created": study.created,
        "seconds": view::seconds(study.now),
        "rungs": study.ladder.as_ref().map(|ladder| &ladder.brackets),
        "pareto": study.pareto_front(),
        "also": study.spec.metric.also,
        "require": study.spec.metric.require.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "space": space::form(&study.spec.space),
        "constraints": study.spec.space.constraints.iter().map(ToString::to_string).collect::<Vec<_>>(),
    });
    let trials = study.trials.iter().zip(ranks).map(move |(one, rank)| {
        trial(
            stored,
            &Entry {
                rank,
                ..Entry::of(study, one)
            },
        )
    });
    Export {
        head,
        trials: Streamed(trials),
    }
}

/// `tune best --json`.
pub fn best(stored: StoredStudy, top: usize) -> Value {
    let study = stored.study;
    let ranked = |entry: &Entry| {
        let mut trial = json!(TrialForm::new(study, entry));
        let first = study
            .representative_run(entry.trial)
            .and_then(|run| run.attempts.last());
        trial["command"] = json!(first.map(|attempt| &attempt.place.command));
        trial["workdir"] = json!(first.map(|attempt| &attempt.place.workdir));
        trial["host"] = json!(first.map(|attempt| &attempt.host));
        trial
    };
    let gap = |gap: &Gap| {
        let (lead, interval) = (gap.lead.value, gap.lead.bounds());
        json!({"trial": gap.trial, "lead": lead, "interval": interval, "paired": gap.paired, "clear": gap.is_clear()})
    };
    let comparison = view::compare_leaders(study).map(|view::Comparison { basis, gaps, .. }| {
        json!({"basis": basis, "clear": gaps.iter().all(Gap::is_clear), "gaps": gaps.iter().map(gap).collect::<Vec<_>>()})
    });
    let entries = view::leaderboard(study);
    let winner = entries
        .first()
        .filter(|entry| entry.rank.is_some())
        .map(|entry| entry.trial);
    let baseline = |BaselineLead {
                        trial,
                        basis,
                        lead,
                        gap,
                    }| {
        let (interval, paired) = (
            gap.map(|gap| gap.lead.bounds()),
            gap.is_some_and(|gap| gap.paired),
        );
        let clear = gap.is_some_and(|gap| gap.is_clear());
        json!({"trial": trial, "basis": basis, "lead": lead, "interval": interval, "paired": paired, "clear": clear})
    };
    let baselines = winner
        .into_iter()
        .flat_map(|winner| view::compare_baselines(study, winner));
    json!({
        "direction": study.spec.direction,
        "best": winner.map(|winner| winner.id),
        "trials": entries.iter().filter(|entry| entry.rank.is_some()).take(top).map(ranked).collect::<Vec<_>>(),
        "comparison": comparison,
        "advice": view::advice::of(study),
        "baselines": baselines.map(baseline).collect::<Vec<_>>(),
        "pareto": study.pareto_front(),
        "noise": view::misleading_noise(study),
        "warnings": view::warnings(study),
    })
}

/// `tune status --json`. `owner` is the `tune` that runs the study now.
pub fn status(
    study: &Study,
    overview: &Overview,
    owner: Option<&Owner>,
    is_submitted: bool,
) -> Value {
    let tally = Tally::of_trials(study);
    let slot = |BusySlot {
                    run,
                    attempt,
                    latest,
                }: &BusySlot| {
        json!({
            "host": attempt.host, "slot": attempt.place.slot, "gpus": attempt.place.gpus,
            "trial": run.trial, "seed": run.seed, "task": run.task, "purpose": run.purpose, "state": run.state,
            "attempt": run.attempts.len(), "seconds": view::seconds(overview.now.saturating_sub(attempt.started)),
            "step": latest.as_ref().map(|report| report.0), "reward": latest.as_ref().map(|report| report.1),
        })
    };
    let failure = |group: view::FailureGroup| {
        let run = |run: &&Run| match &run.task {
            None => json!({"trial": run.trial, "seed": run.seed}),
            Some(task) => json!({"trial": run.trial, "seed": run.seed, "task": task}),
        };
        let runs: Vec<Value> = group.runs.iter().map(run).collect();
        json!({"reason": group.failure.reason, "detail": group.failure.detail, "runs": runs})
    };
    let request = |(at, request): &(_, Request)| json!({"seconds": view::seconds(*at), "request": request.name(), "trial": request.trial()});
    json!({
        "state": text::study_state(study, owner).0,
        "running": owner.is_some(),
        "owner": owner.map(|owner| json!({"host": owner.host, "pid": owner.pid})),
        "submitted": is_submitted,
        "requests": study.requests.iter().map(request).collect::<Vec<_>>(),
        "mode": study.spec.mode,
        "direction": study.spec.direction,
        "seconds": view::seconds(overview.now),
        "planned": tally.planned,
        "counts": tally,
        "run_counts": Tally::of_runs(study),
        "best": study.ranking().first(),
        "pareto": study.pareto_front(),
        "leaderboard": overview.leaders.iter().map(|entry| TrialForm::new(study, entry)).collect::<Vec<_>>(),
        "slots": overview.slots.iter().map(slot).collect::<Vec<_>>(),
        "failures": view::failures(study).into_iter().map(failure).collect::<Vec<_>>(),
        "warnings": view::warnings(study),
    })
}
