//! Lays out the rungs, and judges reports at them. `docs/pruning.md` has the rules.

mod layout;
mod quota;
pub mod tasks;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;

use crate::primitives::{Decision, Reward, Step};
use crate::spec::Direction;
use crate::study::{Ladder, Pool, Run, Scorer, State, Study, Verdict};

pub use layout::{bracket, ladder};

/// The least step at which a verdict can be due; `None` for a run that is never judged again.
pub fn next_check(study: &Study, run: &Run, scorer: &Scorer) -> Option<Step> {
    let rung = *Ahead::of(study, run, scorer)?.rungs.first()?;
    // A rung that is behind and not judged waits for a finite reward, which any report may bring.
    Some(scorer.step().map_or(rung, |step| rung.max(step.next_whole())))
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
    let (pool, direction) = (study.pool_of(run, rung), study.spec.direction);
    let others = pool.ascending().len();
    let kept = quota::going_on(study, ladder, rung, others + 1);
    let better = value.finite().map(|value| pool.strictly_better_than(value, direction));
    let goes_on = step >= ladder.max_step || better.is_some_and(|better| better < kept);
    Some(Verdict {
        rung,
        step,
        value,
        rank: better.unwrap_or(others) as u32 + 1,
        of: others as u32 + 1,
        cutoff: nth_best(pool, kept, direction),
        decision: if goes_on { Decision::Continue } else { Decision::Prune },
        spared: None,
    })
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
        let judged = run.verdicts.last().map_or(0, |last| rungs.partition_point(|rung| *rung <= last.rung));
        Some(Self { ladder, rungs: &rungs[judged..] })
    }
}

/// Counts from 1.
fn nth_best(pool: &Pool, place: usize, direction: Direction) -> Option<f64> {
    let mut values = pool.ascending().iter().copied();
    match direction {
        Direction::Maximize => values.nth_back(place - 1),
        Direction::Minimize => values.nth(place - 1),
    }
}
