//! Lays out the rungs, and judges reports at them. `docs/pruning.md` has the rules.

mod asha;
mod auto;
mod discordance;
mod hyperband;
mod rivals;
pub mod tasks;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

use crate::assessment;
use crate::primitives::{Decision, Reward, Step};
use crate::spec::{Direction, Pruner, PrunerKind, Spec};
use crate::study::{Ladder, Pool, Run, Scorer, Spared, State, Study, Verdict};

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

/// Whether the study's runs are judged by the cutoffs of the model of curves. With tasks or with
/// further objectives a run's rivals differ from run to run, and `auto` goes by its rank among
/// those.
pub fn follows_model(study: &Study) -> bool {
    let is_adaptive = study.ladder.as_ref().is_some_and(|ladder| ladder.adaptive);
    is_adaptive && study.task_names().count() == 1 && !assessment::has_objectives(study)
}

/// The lowest verdict that the latest report makes due. The caller records it, and asks again
/// unless it is a prune. `model_cutoff` gives the model's cutoff at a rung, with higher being
/// better.
pub fn judge(
    study: &Study,
    run: &Run,
    scorer: &Scorer,
    model_cutoff: impl Fn(Step) -> Option<f64>,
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
        let cutoff = model_cutoff(rung).ok_or(Spared::UnprovenRung);
        cutoff.map(|cutoff| Some(direction.upward(cutoff)))
    } else {
        let kept = quota(study, run, ladder, rung, others + 1).ok_or(Spared::UnprovenRung);
        kept.map(|kept| nth_best(&pool, kept, direction))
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

/// How many of the trials that are present at a rung go on; `None` lets everyone pass.
fn quota(study: &Study, run: &Run, ladder: &Ladder, rung: Step, present: usize) -> Option<usize> {
    if ladder.adaptive {
        auto::quota(study, run, ladder, rung, present)
    } else {
        Some(asha::quota(ladder, present))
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
