//! The `auto` pruner: its rungs, and how it applies the cutoffs of the model of curves.

use super::{asha, rivals};
use crate::assessment;
use crate::assessment::stages::Stage;
use crate::primitives::Step;
use crate::spec::Pruner;
use crate::study::{Ladder, Pool, Run, Spared, Study, Trial};

/// Unless the study says otherwise, the rungs double from a tenth of the training.
const GROWTH: u64 = 2;
const SPAN: u64 = 10;
const TAIL_SHARE: f64 = 0.3;

pub fn ladder(pruner: &Pruner, has_window: bool) -> Ladder {
    let max_step = pruner.max_step;
    let growth = pruner.reduction_factor.unwrap_or(GROWTH);
    let first = pruner.min_step.unwrap_or(asha::part(max_step, SPAN));
    // Late rungs that nobody asked for are left out, since a prune there saves little and loses a
    // candidate.
    let is_given = pruner.min_step.is_some() && pruner.reduction_factor.is_some();
    let worthwhile = |rung: &Step| {
        *rung < max_step
            && (is_given
                || *rung == first
                || rung.checked_mul(2).is_some_and(|twice| twice <= max_step))
    };
    Ladder {
        brackets: vec![asha::powers(first, growth).take_while(worthwhile).collect()],
        tail_share: (!has_window).then_some(TAIL_SHARE),
        adaptive: pruner.reduction_factor.is_none(),

        ..asha::ladder(pruner)
    }
}

/// The worst reward with which a run goes on from a rung, or why it goes on with any.
///
/// The model has the rungs of a trial's first task, and then the end of each task.
pub fn bar_at_rung(
    study: &Study,
    run: &Run,
    rung: Step,
    rivals: &Pool,
    cutoff: Option<f64>,
) -> Result<Option<f64>, Spared> {
    if study.task_names().next() != Some(run.task.as_deref()) {
        return Err(Spared::OtherTasks);
    }
    let cutoff = cutoff.ok_or(Spared::UnprovenRung)?;
    let direction = study.spec.direction;
    if study.spec.metric.also.is_empty() {
        return Ok(Some(direction.upward(cutoff)));
    }
    // The best value of a pool is at one of its ends.
    let ends = |pool: &Pool| {
        let ends = [pool.ascending().first(), pool.ascending().last()];
        Vec::from_iter(ends.into_iter().flatten().map(|end| direction.upward(*end)))
    };
    let bar = among_rivals(cutoff, &ends(study.pool_of(run, rung)), &ends(rivals));
    Ok(bar.map(|bar| direction.upward(bar)))
}

/// Why a trial that has just completed a task should not start the next, if it should not.
pub fn reason_to_drop(
    study: &Study,
    trial: &Trial,
    cutoff: impl Fn(Stage) -> Option<f64>,
) -> Option<String> {
    let direction = study.spec.direction;
    let scores = assessment::partial_scores(study, trial);
    let (done, own) = (scores.len(), *scores.last()?);
    let mut bar = cutoff(Stage::Tasks(done))?;
    if !study.spec.metric.also.is_empty() {
        let (mut all, mut of_rivals) = (Vec::new(), Vec::new());
        for (other, _) in rivals::latest_scored(study) {
            let score = assessment::partial_scores(study, other)
                .get(done - 1)
                .map(|score| direction.upward(*score));
            all.extend(score);
            if rivals::is_no_costlier_so_far(study, other, trial) {
                of_rivals.extend(score);
            }
        }
        bar = among_rivals(bar, &all, &of_rivals)?;
    }
    (direction.upward(own) < bar).then(|| {
        format!(
            "after {done} of {} tasks it had {own:.3}, and needed {:.3} for a fair chance of ending as the best",
            study.task_names().count(),
            direction.upward(bar)
        )
    })
}

/// Under `also`, a cheap run need not keep up with a costly one. It may lie as far behind the best
/// of its rivals as the model would let it lie behind the best of all. Higher is better.
fn among_rivals(cutoff: f64, all: &[f64], rivals: &[f64]) -> Option<f64> {
    let best = |values: &[f64]| values.iter().copied().reduce(f64::max);
    Some(best(rivals)? - (best(all)? - cutoff).max(0.0))
}
