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

/// The lowest verdict that the latest report makes due. The caller records it, and asks again unless it is a prune.
pub fn judge(study: &Study, run: &Run, scorer: &Scorer) -> Option<Verdict> {
    let Ahead { ladder, rungs } = Ahead::of(study, run, scorer)?;
    let (rung, step) = (*rungs.first()?, scorer.step()?);
    let patience = rungs.get(1).copied().unwrap_or(ladder.max_step);
    if step < rung || (!scorer.has_finite_reward() && step < patience) {
        return None;
    }
    let value = Reward(scorer.rung_value());
    let (pool, direction) = (rivals::at(study, run, rung, value.0), study.spec.direction);
    let others = pool.ascending().len();
    let is_measured = study
        .spec
        .metric
        .also
        .keys()
        .all(|name| study.metrics_at(run, rung).get(name).is_some());
    let kept = quota(study, run, ladder, rung, others + 1).filter(|_| is_measured);
    let spared = if is_measured {
        Spared::UnprovenRung
    } else {
        Spared::Unmeasured
    };
    let better = value
        .finite()
        .map(|value| pool.strictly_better_than(value, direction));
    let goes_on = step >= ladder.max_step
        || better.is_some_and(|better| kept.is_none_or(|kept| better < kept));
    Some(Verdict {
        rung,
        step,
        value,
        rank: better.unwrap_or(others) as u32 + 1,
        of: others as u32 + 1,
        cutoff: kept.and_then(|kept| nth_best(&pool, kept, direction)),
        decision: if goes_on {
            Decision::Continue
        } else {
            Decision::Prune
        },
        spared: (kept.is_none() && better.is_some()).then_some(spared),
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
        // An edit may have added the pruner, or removed this bracket. Such a trial trains to its end.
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
