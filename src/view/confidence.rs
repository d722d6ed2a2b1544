//! How sure the winner is: how far it leads the next best trials and the baselines, and whether scores are noisy.

use std::collections::BTreeMap;

use serde::Serialize;

use super::stats::{Interval, Sample};
use crate::spec::{Aggregate, Mode};
use crate::study::{Study, Trial, TrialId};

/// The best trial is compared with this many of those behind it.
const RIVALS: usize = 10;
/// Scores count as noisy when the standard error of one is above this part of the best trial's lead over the median
/// trial. Picking the luckiest of many then gives away a good part of what the search has gained.
const NOISY_SHARE: f64 = 0.1;

/// What a comparison rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Confirmation,
    /// The trials' own runs.
    Seeds,
    /// The trials' estimates. Under `count = "auto"` a trial earns seeds by scoring well, so its own are no fair sample.
    Estimate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub best: TrialId,
    pub basis: Basis,
    /// Never empty, and in the ranking's order.
    pub gaps: Vec<Gap>,
}

/// How far the best trial is ahead of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub trial: TrialId,
    /// Positive when the best trial is better, in either direction.
    pub lead: Interval,
    /// Compared seed by seed, which cancels the luck that a seed brings to both.
    pub paired: bool,
}

/// How far the best trial is ahead of a `[confirm] baseline`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BaselineLead {
    pub trial: TrialId,
    pub basis: Basis,
    /// Positive when the best trial is better. A baseline that has no score gives none.
    pub lead: Option<f64>,
    /// The same lead with its interval, where there are enough seeds for one.
    pub gap: Option<Gap>,
}

impl Gap {
    pub fn is_clear(&self) -> bool {
        self.lead.value > self.lead.margin
    }

    /// The ranking goes by all of a trial's seeds, so it can disagree with the seeds that two trials share.
    pub fn is_clear_deficit(&self) -> bool {
        -self.lead.value > self.lead.margin
    }
}

impl Basis {
    /// The best evidence that all these trials have.
    fn shared_by(study: &Study, trials: &[&Trial]) -> Self {
        if trials
            .iter()
            .all(|trial| study.confirmed_score(trial).is_some())
        {
            Self::Confirmation
        } else if trials
            .iter()
            .all(|trial| study.estimates().contains_key(&trial.id))
        {
            Self::Estimate
        } else {
            Self::Seeds
        }
    }

    /// The trial's score on a scale where higher is better.
    fn upward_score(self, study: &Study, trial: &Trial) -> Option<f64> {
        Some(study.spec.direction.upward(match self {
            Self::Confirmation => study.confirmed_score(trial)?,
            Self::Seeds => study.completed_score(trial)?,
            Self::Estimate => study.estimates().get(&trial.id)?.mean,
        }))
    }

    fn gap(self, study: &Study, best: &Trial, other: &Trial) -> Option<Gap> {
        let by_seed = match self {
            Self::Confirmation => Study::confirmed_by_seed,
            Self::Seeds => Study::scores_by_seed,
            Self::Estimate => return estimated_gap(study, best, other),
        };
        let upward = |(seed, score)| (seed, study.spec.direction.upward(score));
        let [ours, theirs]: [BTreeMap<u64, f64>; 2] =
            [best, other].map(|trial| by_seed(study, trial).into_iter().map(upward).collect());
        let differences = Sample::of(
            ours.iter()
                .filter_map(|(seed, score)| Some(score - theirs.get(seed)?)),
        );
        let paired = differences.and_then(|differences| differences.interval());
        let unpaired =
            || Sample::of(ours.values().copied())?.minus(&Sample::of(theirs.values().copied())?);
        let mut lead = paired.or_else(unpaired)?;
        // Of the aggregates only the mean is the same whether seeds or tasks are taken first. For the others the seeds
        // give the margin, and the lead is that of the scores that the ranking goes by.
        if study
            .spec
            .tasks
            .as_ref()
            .is_some_and(|tasks| tasks.aggregate != Aggregate::Mean)
        {
            lead.value = self.upward_score(study, best)? - self.upward_score(study, other)?;
        }
        Some(Gap {
            trial: other.id,
            lead,
            paired: paired.is_some(),
        })
    }
}

/// The two errors are taken as independent. Similar trials err alike, so for them the interval is on the wide side.
fn estimated_gap(study: &Study, best: &Trial, other: &Trial) -> Option<Gap> {
    let (ours, theirs) = (
        study.estimates().get(&best.id)?,
        study.estimates().get(&other.id)?,
    );
    let margin = |[low, high]: [f64; 2]| high / 2.0 - low / 2.0;
    let value = study.spec.direction.upward(ours.mean - theirs.mean);
    let lead = Interval {
        value,
        margin: margin(ours.interval).hypot(margin(theirs.interval)),
    };
    Some(Gap {
        trial: other.id,
        lead,
        paired: false,
    })
}

/// There is no comparison unless the best trial and another have estimates, or two seeds each.
pub fn compare_leaders(study: &Study) -> Option<Comparison> {
    let ranking = study.ranking();
    let (best, rivals) = ranking.split_first()?;
    let best = study.trial(*best);
    let basis = Basis::shared_by(study, &[best]);
    let rivals = rivals
        .iter()
        .map(|id| study.trial(*id))
        .filter(|rival| rival.params != best.params);
    let gaps: Vec<Gap> = rivals
        .take(RIVALS)
        .filter_map(|rival| basis.gap(study, best, rival))
        .collect();
    (!gaps.is_empty()).then_some(Comparison {
        best: best.id,
        basis,
        gaps,
    })
}

/// One for each baseline but the best trial itself.
pub fn compare_baselines(study: &Study, best: &Trial) -> Vec<BaselineLead> {
    let compare = |trial: TrialId| {
        let baseline = study.trial(trial);
        let basis = Basis::shared_by(study, &[best, baseline]);
        let difference = basis
            .upward_score(study, best)
            .zip(basis.upward_score(study, baseline));
        let gap = difference.and_then(|_| basis.gap(study, best, baseline));
        let lead = gap
            .map(|gap| gap.lead.value)
            .or(difference.map(|(ours, theirs)| ours - theirs));
        BaselineLead {
            trial,
            basis,
            lead,
            gap,
        }
    };
    study
        .baselines()
        .into_iter()
        .filter(|trial| *trial != best.id)
        .map(compare)
        .collect()
}

/// The standard deviation between seeds, if it is enough to mislead a search that lacks `count = "auto"`. Repeated
/// seeds measure it directly, so the model is asked only when no trial has any.
pub fn misleading_noise(study: &Study) -> Option<f64> {
    if study.spec.mode != Mode::Search || study.spec.seeds.auto {
        return None;
    }
    let Some(noise) = pooled_deviation(study) else {
        return study.seed_noise();
    };
    let ranking = study.search_ranking();
    let score = |position: usize| study.trial_score(study.trial(*ranking.get(position)?));
    let lead = (score(0)? - score(ranking.len() / 2)?).abs();
    let seeds = study.spec.seeds.values.as_ref().map_or(1, Vec::len);
    (ranking.len() > 1 && noise / (seeds as f64).sqrt() > NOISY_SHARE * lead).then_some(noise)
}

/// The deviation between the seeds of one trial, pooled over the trials that have several. Confirmations are a group of
/// their own, since they may train for longer.
fn pooled_deviation(study: &Study) -> Option<f64> {
    let groups = study.trials.iter().flat_map(|trial| {
        [
            study.seed_scores(trial),
            study
                .confirmed_by_seed(trial)
                .into_iter()
                .map(|(_, score)| score)
                .collect(),
        ]
    });
    let (mut squares, mut freedom) = (0.0, 0.0);
    for Sample { std, n, .. } in groups.filter_map(Sample::of) {
        squares += std.unwrap_or(0.0).powi(2) * (n - 1) as f64;
        freedom += (n - 1) as f64;
    }
    (freedom > 0.0).then(|| (squares / freedom).sqrt())
}
