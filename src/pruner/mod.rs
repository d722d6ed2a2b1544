//! Lays out the rungs, and judges reports at them. `docs/pruning.md` has the rules.

mod asha;
mod auto;
mod hyperband;
mod rivals;
pub mod tasks;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

use crate::assessment::stages::Stage;
use crate::primitives::{Decision, Reward, Step};
use crate::spec::{Direction, Pruner, PrunerKind, Spec};
use crate::study::{Ladder, Origin, Pool, Run, Scorer, Spared, State, Study, Verdict};

pub use hyperband::bracket;

pub fn ladder(spec: &Spec) -> Option<Ladder> {
    Some(ladder_with(spec, spec.pruner.as_ref()?))
}

/// The ladder that the study would have with these rules in place of its own.
pub fn ladder_with(spec: &Spec, pruner: &Pruner) -> Ladder {
    match pruner.kind {
        PrunerKind::Auto => auto::ladder(pruner, spec.metric.window.is_some()),
        PrunerKind::Asha => asha::ladder(pruner),
        PrunerKind::Hyperband => hyperband::ladder(pruner),
    }
}

/// The least step at which a verdict can be due; `None` for a run that is never judged again.
pub fn next_check(study: &Study, run: &Run, scorer: &Scorer) -> Option<Step> {
    let rung = *Ahead::of(study, run, scorer)?.rungs.first()?;
    // A rung that is behind and not judged waits for a finite reward, which any report may bring.
    let next_step = |step: Step| {
        if step.as_whole().and(rung.as_whole()).is_some() {
            step.next_whole()
        } else {
            step
        }
    };
    Some(
        scorer
            .step()
            .filter(|step| *step >= rung)
            .map_or(rung, next_step),
    )
}

/// Whether the study's runs are judged by the cutoffs of the model of curves, and not by a fixed
/// share at each rung.
pub fn follows_model(study: &Study) -> bool {
    study.ladder.as_ref().is_some_and(|ladder| ladder.adaptive)
}

/// The lowest verdict that the latest report makes due. The caller records it, and asks again
/// unless it is a prune. `model_cutoff` gives the model's cutoff at a rung, with higher being
/// better.
pub fn judge(
    study: &Study,
    run: &Run,
    scorer: &Scorer,
    model_cutoff: impl Fn(Stage) -> Option<f64>,
) -> Option<Verdict> {
    let Ahead { ladder, rungs } = Ahead::of(study, run, scorer)?;
    let rung = *rungs.first()?;
    let step = scorer.step()?;
    let patience = rungs.get(1).copied().unwrap_or(ladder.max_step);
    if step < rung || (!scorer.has_finite_reward() && step < patience) {
        return None;
    }
    let value = Reward(scorer.rung_value());
    let pool = rivals::at(study, run, rung, value.0);
    let direction = study.spec.direction;
    let others = pool.ascending().len();
    let mut objectives = study.spec.metric.also.keys();
    let is_measured = objectives.all(|name| study.metrics_at(run, rung).get(name).is_some());
    let bar = if !is_measured {
        Err(Spared::Unmeasured)
    } else if follows_model(study) {
        auto::bar_at_rung(study, run, rung, &pool, model_cutoff(Stage::Rung(rung)))
    } else {
        Ok(nth_best(&pool, asha::quota(ladder, others + 1), direction))
    };
    let cutoff = bar.unwrap_or_default();
    let (better, is_behind, spared) = match value.finite() {
        Some(value) => (
            pool.strictly_better_than(value, direction),
            cutoff.is_some_and(|cutoff| direction.is_better(cutoff, value)),
            bar.err(),
        ),
        None => (others, true, None),
    };
    let decision = if is_behind && step < ladder.max_step {
        Decision::Prune
    } else {
        Decision::Continue
    };
    Some(Verdict {
        rung,
        step,
        value,
        rank: better as u32 + 1,
        of: others as u32 + 1,
        cutoff,
        decision,
        spared,
    })
}

/// Why the trial of a run that has just completed should not start its remaining tasks, if it
/// should not. `model_cutoff` is as in `judge`.
pub fn reason_to_drop(
    study: &Study,
    run: &Run,
    model_cutoff: impl Fn(Stage) -> Option<f64>,
) -> Option<String> {
    let trial = study.trial(run.trial);
    let is_open = run.task.is_some()
        && study.ladder.is_some()
        && trial.dropped.is_none()
        && crate::assessment::counts(study, run)
        && tasks::is_judged(study, run)
        && study.first_runs(trial).count() < study.task_names().count();
    if !is_open || study.baselines().contains(&trial.id) || trial.origin == Origin::Recommended {
        return None;
    }
    if follows_model(study) {
        auto::reason_to_drop(study, trial, model_cutoff)
    } else {
        tasks::behind(study, trial, None)
    }
}

/// The rungs at which a run has yet to be judged.
struct Ahead<'a> {
    ladder: &'a Ladder,
    rungs: &'a [Step],
}

impl<'a> Ahead<'a> {
    fn of(study: &'a Study, run: &Run, scorer: &Scorer) -> Option<Self> {
        if scorer.is_finished() || run.state == State::Pruned {
            return None;
        }
        let ladder = study.ladder_of(run)?;
        // An edit may have added the pruner, or removed this bracket. Such a trial trains to its
        // end.
        let bracket = study.trial(run.trial).bracket?;
        let rungs = ladder.brackets.get(bracket as usize)?;
        let judged = run
            .verdicts
            .last()
            .map_or(0, |last| rungs.partition_point(|rung| *rung <= last.rung));
        Some(Self {
            ladder,
            rungs: &rungs[judged..],
        })
    }
}

/// The best value is in place 1.
fn nth_best(pool: &Pool, place: usize, direction: Direction) -> Option<f64> {
    let mut values = pool.ascending().iter().copied();
    match direction {
        Direction::Maximize => values.nth_back(place - 1),
        Direction::Minimize => values.nth(place - 1),
    }
}
