//! How sure the winner is: how far it leads the next best configurations and the baselines.

use std::collections::HashMap;

use serde::Serialize;

use super::answer::Assessment;
use super::row::Row;
use super::scores::SeedKey;
use crate::statistics::{Interval, Sample};
use crate::study::{Origin, TrialId};

/// The best configuration is compared with this many of those behind it.
const RIVALS: usize = 10;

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
}

impl Basis {
    /// The best evidence that all these rows have.
    fn shared_by(rows: &[&Row]) -> Self {
        let is_uncertain = |row: &&Row| {
            row.estimate
                .is_some_and(|each| each.interval[0] < each.interval[1])
        };
        if rows.iter().all(|row| row.confirmed.is_some()) {
            Self::Confirmation
        } else if rows.iter().all(is_uncertain) {
            Self::Estimate
        } else {
            Self::Seeds
        }
    }

    fn sample(self, row: &Row) -> Option<Sample> {
        match self {
            Self::Confirmation => row.confirmed,
            Self::Seeds if row.own.0.is_empty() => None,
            Self::Seeds => row.score,
            Self::Estimate => Some(Sample {
                mean: row.estimate?.mean,
                std: None,
                n: 1,
            }),
        }
    }
}

impl Assessment<'_> {
    /// There is none unless the best configuration and another have estimates, or two seeds each.
    pub fn comparison(&self) -> Option<Comparison> {
        let (best, rivals) = self.ranked().split_first()?;
        let basis = Basis::shared_by(&[best]);
        let rivals = rivals.iter().filter(|rival| {
            rival.trial.params != best.trial.params || best.trial.origin == Origin::Fork
        });
        let gaps: Vec<Gap> = rivals
            .take(RIVALS)
            .filter_map(|rival| self.gap(basis, best, rival))
            .collect();
        (!gaps.is_empty()).then_some(Comparison {
            best: best.trial.id,
            basis,
            gaps,
        })
    }

    /// One for each baseline but the best configuration itself.
    pub fn baseline_leads(&self) -> Vec<BaselineLead> {
        let Some(best) = self.best() else {
            return Vec::new();
        };
        let compare = |trial: TrialId| {
            let baseline = self.row_of(trial);
            let basis = Basis::shared_by(&[best, baseline]);
            let gap = self.gap(basis, best, baseline);
            let lead = gap
                .map(|gap| gap.lead.value)
                .or(self.difference(basis, best, baseline));
            BaselineLead {
                trial,
                basis,
                lead,
                gap,
            }
        };
        let others = self
            .study
            .baselines()
            .into_iter()
            .filter(|trial| self.row_of(*trial).trial.id != best.trial.id);
        others.map(compare).collect()
    }

    /// The standard deviation between the seeds of one configuration, pooled over those that have
    /// several. It is `None` until two seeds have differed. Confirmations are a group of their own,
    /// since they may train for longer.
    pub fn seed_noise(&self) -> Option<f64> {
        let mut squares = 0.0;
        let mut freedom = 0.0;
        for sample in self
            .ranked()
            .iter()
            .flat_map(|row| [row.score, row.confirmed])
            .flatten()
        {
            squares += sample.std.unwrap_or(0.0).powi(2) * (sample.n - 1) as f64;
            freedom += (sample.n - 1) as f64;
        }
        (squares > 0.0).then(|| (squares / freedom).sqrt())
    }

    fn difference(&self, basis: Basis, best: &Row, other: &Row) -> Option<f64> {
        if best.length != other.length {
            return None;
        }
        Some(
            self.study
                .spec
                .direction
                .upward(basis.sample(best)?.mean - basis.sample(other)?.mean),
        )
    }

    fn gap(&self, basis: Basis, best: &Row, other: &Row) -> Option<Gap> {
        let trial = other.trial.id;
        let difference = self.difference(basis, best, other)?;
        if basis == Basis::Estimate {
            // The two errors are taken as independent. Similar trials err alike, so for them the
            // interval is on the wide side.
            let margin = |row: &Row| {
                row.estimate
                    .map(|each| each.interval[1] / 2.0 - each.interval[0] / 2.0)
            };
            let lead = Interval {
                value: difference,
                margin: margin(best)?.hypot(margin(other)?),
            };
            return Some(Gap {
                trial,
                lead,
                paired: false,
            });
        }
        // Seeds that a script ignores are one sample, however many there are.
        if basis.sample(best)?.n == 1 && basis.sample(other)?.n == 1 {
            return None;
        }
        let ours = self.upward_by_seed(basis, best);
        let theirs = self.upward_by_seed(basis, other);
        let by_seed: HashMap<SeedKey, f64> = theirs.iter().copied().collect();
        let differences = ours
            .iter()
            .filter_map(|(seed, score)| Some(score - by_seed.get(seed)?));
        let paired = Sample::of(differences).and_then(|differences| differences.interval());
        let sample = |scores: &[(SeedKey, f64)]| Sample::of(scores.iter().map(|(_, score)| *score));
        let mut lead = paired.or_else(|| sample(&ours)?.minus(&sample(&theirs)?))?;
        // Over several tasks the seeds give only the margin, as they do for a row's own score.
        if !self.layout.tasks.is_empty() && ours.len() == theirs.len() {
            lead.value = difference;
        }
        Some(Gap {
            trial,
            lead,
            paired: paired.is_some(),
        })
    }

    fn upward_by_seed(&self, basis: Basis, row: &Row) -> Vec<(SeedKey, f64)> {
        let mut scores = match basis {
            Basis::Confirmation => row.confirmations.by_seed(&self.scales.confirmed),
            Basis::Seeds | Basis::Estimate => row.own.by_seed(&self.scales.own),
        };
        for (_, score) in &mut scores {
            *score = self.study.spec.direction.upward(*score);
        }
        scores
    }
}
