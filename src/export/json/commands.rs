//! The object that each of `tune export`, `tune best` and `tune status` prints.

use serde::Serialize;
use serde_json::{Value, json};

use super::space;
use super::trial::{TrialForm, trial};
use super::writer::Streamed;
use crate::assessment::{
    Assessment, BaselineLead, Comparison, Gap, Row, TaskLeader, representative_run,
};
use crate::journal::Owner;
use crate::study::{Request, Run, TrialId};
use crate::view::{self, BusySlot, Overview, StoredStudy, Tally, text};

/// `tune export`. It holds one curve in memory at a time.
pub fn export<'a>(stored: StoredStudy<'a>, assessment: &'a Assessment<'a>) -> impl Serialize {
    #[derive(Serialize)]
    struct Export<T> {
        #[serde(flatten)]
        head: Value,
        trials: T,
    }
    let study = stored.study;

    let head = json!({
        "direction": study.spec.direction,
        "best": best_trial(assessment),
        "recommended": study.estimates.recommended,
        "mode": study.spec.mode,
        "study_seed": study.seed,
        "created": study.created,
        "seconds": view::seconds(study.now),
        "rungs": study.ladder.as_ref().map(|ladder| &ladder.brackets),
        "pareto": assessment.front(),
        "also": study.spec.metric.also,
        "require": study.spec.metric.require.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "space": space::form(&study.spec.space),
        "constraints": study.spec.space.constraints.iter().map(ToString::to_string).collect::<Vec<_>>(),
    });
    let trials = study
        .trials
        .iter()
        .map(move |one| trial(stored, &assessment.of_trial(one)));
    Export {
        head,
        trials: Streamed(trials),
    }
}

fn best_trial(assessment: &Assessment) -> Option<TrialId> {
    assessment.best().map(|best| best.trial.id)
}

/// A configuration, under the number of the trial that stands for it.
fn configuration(assessment: &Assessment, row: &Row) -> Value {
    let mut form = json!(TrialForm::new(assessment.study, row));
    if assessment.layout.is_folded() {
        let params = assessment.layout.configuration(&row.trial.params);
        form["params"] = json!(assessment.study.spec.shown_params(&params));
        form["trials"] = row.trials.iter().map(|trial| trial.id.0).collect();
    }
    form
}

/// `tune best --json`.
pub fn best(stored: StoredStudy, assessment: &Assessment, top: usize) -> Value {
    let study = stored.study;
    let ranked = |row: &Row| {
        let mut trial = configuration(assessment, row);
        let run = representative_run(study, row.trial);
        let first = run.and_then(|run| run.attempts.last());
        trial["dir"] =
            json!(run.map(|run| stored.dir.join(run.folder()).to_string_lossy().into_owned()));
        trial["command"] = json!(run.and_then(|run| view::given_command(study, run)));
        trial["workdir"] = json!(first.map(|attempt| &attempt.place.workdir));
        trial["host"] = json!(first.map(|attempt| &attempt.host));
        trial
    };
    let gap = |gap: &Gap| {
        let lead = gap.lead.value;
        let interval = gap.lead.bounds();
        json!({"trial": gap.trial, "lead": lead, "interval": interval, "paired": gap.paired, "clear": gap.is_clear()})
    };
    let comparison = assessment.comparison().map(|Comparison { basis, gaps, .. }| {
        json!({"basis": basis, "clear": gaps.iter().all(Gap::is_clear), "gaps": gaps.iter().map(gap).collect::<Vec<_>>()})
    });
    let task_leader = |TaskLeader { task, row, score }| {
        let params = study
            .spec
            .shown_params(&assessment.layout.configuration(&row.trial.params));
        json!({"task": task, "trial": row.trial.id, "params": params, "mean": score.mean, "n": score.n})
    };
    let baseline = |BaselineLead {
                        trial,
                        basis,
                        lead,
                        gap,
                    }| {
        let interval = gap.map(|gap| gap.lead.bounds());
        let paired = gap.is_some_and(|gap| gap.paired);
        let clear = gap.is_some_and(|gap| gap.is_clear());
        json!({"trial": trial, "basis": basis, "lead": lead, "interval": interval, "paired": paired, "clear": clear})
    };
    let trials: Vec<Value> = assessment.ranked().iter().take(top).map(ranked).collect();
    let baselines = assessment.baseline_leads().into_iter();
    json!({
        "direction": study.spec.direction,
        "best": best_trial(assessment),
        "recommended": study.estimates.recommended,
        "dir": trials.first().map(|best| &best["dir"]),
        "environment": assessment.layout.environment,
        "best_by_task": assessment.task_leaders().into_iter().map(task_leader).collect::<Vec<_>>(),
        "trials": trials,
        "comparison": comparison,
        "advice": view::advice::of(assessment),
        "baselines": baselines.map(baseline).collect::<Vec<_>>(),
        "pareto": assessment.front(),
        "noise": assessment.seed_noise(),
        "warnings": view::warnings(assessment),
    })
}

/// `tune status --json`. `owner` is the `tune` that runs the study now.
pub fn status(
    assessment: &Assessment,
    overview: &Overview,
    owner: Option<&Owner>,
    is_submitted: bool,
) -> Value {
    let study = assessment.study;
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
    // A study that was killed has no closing, and no end in sight either.
    let mut remaining = None;
    if owner.is_some() || study.closing.is_some() {
        remaining = crate::assessment::forecast::remaining(study, overview.now);
    }
    json!({
        "state": text::study_state(study, owner).0,
        "running": owner.is_some(),
        "owner": owner.map(|owner| json!({"host": owner.host, "pid": owner.pid})),
        "submitted": is_submitted,
        "requests": study.requests.iter().map(request).collect::<Vec<_>>(),
        "mode": study.spec.mode,
        "direction": study.spec.direction,
        "seconds": view::seconds(overview.now),
        "remaining_seconds": remaining.map(view::seconds),
        "more_trials_help": study.estimates.more_trials_help,
        "planned": tally.planned,
        "counts": tally,
        "run_counts": Tally::of_runs(study),
        "best": best_trial(assessment),
        "recommended": study.estimates.recommended,
        "scoring": text::scoring_rule(study),
        "pareto": assessment.front(),
        "leaderboard": overview.leaders.iter().map(|row| configuration(assessment, row)).collect::<Vec<_>>(),
        "slots": overview.slots.iter().map(slot).collect::<Vec<_>>(),
        "failures": view::failures(study).into_iter().map(failure).collect::<Vec<_>>(),
        "warnings": view::warnings(assessment),
    })
}
