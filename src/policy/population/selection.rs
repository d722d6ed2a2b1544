//! Which members are weak, and which are worth copying.
//!
//! Members are at different steps, so two are always compared at the last interval that both have
//! finished. A fork that has finished none of its own stands where its parent stood.

use std::cmp::Ordering;

use rand::seq::IndexedRandom;

use super::values::generator;
use crate::spec::Pbt;
use crate::study::{Checkpoint, Reason, Run, Standing, Study, intervals_at};

/// This share of the population is weak, and the same share is strong.
const QUARTILE: f64 = 0.25;
/// A lead is clear once it is this many standard errors.
const CLEAR_LEAD: f64 = 1.5;

/// Whether the member is in the lowest quarter. It takes half the population to tell.
pub fn is_weak(study: &Study, pbt: &Pbt, members: &[&Run], member: &Run) -> bool {
    let orders = orders_against(study, pbt, members, member);
    let not_ahead = orders.iter().filter(|order| order.is_ge()).count();
    2 * (orders.len() + 1) >= members.len() && not_ahead < quarter_of(orders.len() + 1)
}

/// The latest checkpoint of one of the strongest quarter, which must be clearly ahead of `weak`.
pub fn donor(study: &Study, pbt: &Pbt, members: &[&Run], weak: Option<&Run>) -> Option<Checkpoint> {
    let losses = |member: &&Run| {
        let orders = orders_against(study, pbt, members, member);
        orders.iter().filter(|order| order.is_lt()).count()
    };
    let lost = lost_checkpoints(study);
    let mut strong: Vec<&Run> = members.to_vec();
    strong.retain(|run| {
        let latest = run.stretches.last();
        study.is_member(run) && latest.is_some_and(|stretch| !lost.contains(&stretch.end))
    });
    strong.sort_by_cached_key(losses);
    strong.truncate(quarter_of(members.len()));
    strong.retain(|run| weak.is_none_or(|weak| is_clearly_ahead(study, pbt, run, weak)));
    strong.choose(&mut generator(study))?.goes_on_from()
}

/// The checkpoints that a run could not start from. Copying the best of them again and again would
/// use up the population's trials.
fn lost_checkpoints(study: &Study) -> Vec<Checkpoint> {
    let could_not_start = |run: &&Run| {
        run.last_failure()
            .is_some_and(|failure| failure.reason == Reason::NotStarted)
    };
    let stranded = study.runs.iter().filter(could_not_start);
    stranded.filter_map(Run::goes_on_from).collect()
}

fn quarter_of(members: usize) -> usize {
    (members as f64 * QUARTILE).ceil() as usize
}

/// How the member compares with each other one that it can be compared with. Greater is better.
fn orders_against(study: &Study, pbt: &Pbt, members: &[&Run], member: &Run) -> Vec<Ordering> {
    let order = |other: &&Run| {
        let [ours, theirs] = standings(study, pbt, [member, other], 0)?;
        Some(study.spec.direction.compare(ours.score, theirs.score))
    };
    members
        .iter()
        .filter(|other| other.id != member.id)
        .filter_map(order)
        .collect()
}

/// Where there are too few reports to tell the noise, it takes a lead at two intervals in a row, so
/// that no member is replaced on one lucky report.
fn is_clearly_ahead(study: &Study, pbt: &Pbt, strong: &Run, weak: &Run) -> bool {
    let lead =
        |[ahead, behind]: [Standing; 2]| study.spec.direction.upward(ahead.score - behind.score);
    let Some(latest) = standings(study, pbt, [strong, weak], 0) else {
        return false;
    };
    let error = latest[0]
        .error
        .zip(latest[1].error)
        .map(|(ours, theirs)| ours.hypot(theirs));
    if error.is_some_and(|error| lead(latest) > CLEAR_LEAD * error) {
        return true;
    }
    let before = standings(study, pbt, [strong, weak], 1);
    lead(latest) > 0.0 && before.is_some_and(|before| lead(before) > 0.0)
}

/// Both runs' standings, `back` intervals before the last one that both have finished.
fn standings(study: &Study, pbt: &Pbt, runs: [&Run; 2], back: u64) -> Option<[Standing; 2]> {
    let finished = |run: &Run| Some(intervals_at(pbt, run.goes_on_from()?.step));
    let shared = finished(runs[0])?
        .min(finished(runs[1])?)
        .checked_sub(back)?;
    let standing = |run| study.stretch_at(pbt, run, shared)?.standing;
    Some([standing(runs[0])?, standing(runs[1])?])
}
