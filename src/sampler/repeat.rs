//! Chooses the trial that earns a further seed under `count = "auto"`.
//!
//! It is the one with the highest upper confidence bound on its mean, as in Auer et al.,
//! "Finite-time Analysis of the Multiarmed Bandit Problem" (2002). Under `also` it is the least
//! certain trial on the front of those bounds.

use super::fitted::Fitted;
use super::history::{Remembered, TrialHistory};
use crate::statistics::is_no_worse;
use crate::study::TrialId;

/// Among fewer completed trials than this, the leader is unlikely to stay one.
const FEWEST_COMPLETED: usize = 4;
/// This many repeats may start before they have shown whether the seed matters.
const MOST_BEFORE_EVIDENCE: usize = 2;
/// Nothing is repeated after this many repeats have crashed, if none has completed.
const MOST_CRASHES: usize = 3;
/// A mean that is known to within this share of the spread of all scores needs no further seed.
const SETTLED_SHARE: f64 = 0.05;

/// Whether any trial could earn a seed, which takes no model to tell.
pub fn is_due(history: &TrialHistory) -> bool {
    let completed = || history.completed().map(|trial| &trial.results);
    let done: usize = completed().map(|results| results.seeds.len() - 1).sum();
    let pending: usize = completed().map(|results| results.pending_seeds).sum();
    let crashed: usize = completed().map(|results| results.crashed_seeds).sum();
    let awaits_evidence =
        pending > 0 && done + pending >= MOST_BEFORE_EVIDENCE && !has_seen_noise(history);
    let always_crashes = done == 0 && crashed >= MOST_CRASHES;
    completed().count() >= FEWEST_COMPLETED
        && !awaits_evidence
        && !always_crashes
        && !history.is_noiseless()
}

fn has_seen_noise(history: &TrialHistory) -> bool {
    history.completed().any(|trial| {
        let seeds = &trial.results.seeds;
        seeds.iter().any(|seed| seed.score != seeds[0].score)
    })
}

/// A completed trial that may win.
struct Contender<'a> {
    trial: &'a Remembered,
    bound: f64,
    /// Of its mean, once the seeds that are under way are in.
    deviation: f64,
    /// On the objectives of `also`.
    further: Vec<f64>,
}

impl<'a> Contender<'a> {
    fn of(trial: &'a Remembered, fitted: &Fitted) -> Option<Self> {
        let results = &trial.results;
        let level = fitted.estimates[&trial.id].level;
        // Seeds that are under way will narrow the estimate, so free workers turn to its rivals.
        let precision_to_come = results.pending_seeds as f64 / fitted.model.seed_variance;
        let deviation = (1.0 / level.variance + precision_to_come).powf(-0.5);
        let further = results
            .objectives
            .iter()
            .map(|values| Some(values.last()?.1));
        results.may_win.then_some(Self {
            trial,
            bound: level.mean + deviation,
            deviation,
            further: further.collect::<Option<_>>()?,
        })
    }

    fn seeds(&self) -> usize {
        self.trial.results.seeds.len() + self.trial.results.pending_seeds
    }

    fn first_score(&self) -> f64 {
        self.trial.results.seeds[0].score
    }
}

/// `fits` says whether there is time for another run of a trial.
pub fn choose(
    history: &TrialHistory,
    fitted: &Fitted,
    fits: impl Fn(&Remembered) -> bool,
) -> Option<TrialId> {
    let contenders = history
        .completed()
        .filter(|trial| fits(trial))
        .filter_map(|trial| Contender::of(trial, fitted));
    let mut contenders = Vec::from_iter(contenders);
    // Of equal bounds the earliest is taken, as it is in the ranking.
    contenders.sort_by(|a, b| b.bound.total_cmp(&a.bound));
    if !has_seen_noise(history)
        && let Some(probe) = probe_for_noise(&contenders)
    {
        return Some(probe);
    }
    // Without `also`, the one with the highest bound is the only leader.
    let mut leaders: Vec<Contender> = Vec::new();
    for contender in contenders {
        let outdoes = |leader: &Contender| is_no_worse(&leader.further, &contender.further);
        if !leaders.iter().any(outdoes) {
            leaders.push(contender);
        }
    }
    // A leader always gets a second seed, since the noise may be larger there than elsewhere.
    leaders.retain(|leader| leader.seeds() == 1 || leader.deviation > SETTLED_SHARE);
    let latest_first = leaders.iter().rev();
    let least_certain = latest_first.max_by(|a, b| a.deviation.total_cmp(&b.deviation))?;
    Some(least_certain.trial.id)
}

/// The top score may be a ceiling, at which seeds tie however noisy they are. So the second repeat
/// of a study that has shown no noise goes to a trial below it.
fn probe_for_noise(best_first: &[Contender]) -> Option<TrialId> {
    let repeats: usize = best_first.iter().map(|each| each.seeds() - 1).sum();
    if repeats != 1 {
        return None;
    }
    let top = best_first
        .iter()
        .map(Contender::first_score)
        .reduce(f64::max)?;
    let mut below = best_first.iter().filter(|each| each.first_score() < top);
    Some(below.find(|each| each.seeds() == 1)?.trial.id)
}
