//! What each completed trial's mean over seeds is believed to be, from its own seeds and from
//! trials like it.
//!
//! A score is taken as a smooth surface over the parameters, plus an effect of the trial alone (the
//! nugget), plus the seed's noise. This is stochastic kriging, from Ankenman et al., "Stochastic
//! Kriging for Simulation Metamodeling" (2010). The other trials give each trial a prior, which its
//! own seeds then update.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::gaussian_process::{Hyperparameters, Prediction, Scatter, TrainingPoint};
use super::kernel::VariancePriors;
use super::score_scale::{ScoreScale, mean};
use crate::model::{Dimension, Features, SeedOutcome};

/// Trials that completed are a select group, so the seed is expected to explain as much of their
/// scores as the parameters do.
const PRIORS: VariancePriors = VariancePriors {
    noise: 0.4,
    nugget: 0.05,
    signal: 0.25,
    signal_deviation: 0.8,
};
const FIT_STEPS: usize = 12;
/// The cost of a fit is cubic in its trials, so a long study is fitted to this many and the rest
/// are predicted.
const MOST_FITTED: usize = 96;
/// The noise is taken to be no larger than what would give so small a scatter with this
/// probability.
const NOISE_BOUND_LEVEL: f64 = 0.01;
/// One trial adds at most this variance to the estimate of the noise, in units of the variance
/// among trials. Otherwise one collapse would make every other trial's seeds look meaningless.
const LARGEST_TRIAL_VARIANCE: f64 = 3.0;
/// In a trial's interval, the study's noise counts as much as this many of the trial's own seeds.
const POOLED_SEEDS: f64 = 4.0;
/// Seeds can tie by reaching a ceiling. So where their curves differ, it takes this many ties to
/// rule out noise.
const TIES_THAT_RULE_OUT_NOISE: usize = 6;

pub struct CompletedTrial<'a> {
    /// `None` for a trial that an edit has left outside the space.
    pub input: Option<Features>,
    /// It is not empty.
    pub seeds: &'a [SeedOutcome],
}

/// The belief about one trial's mean over seeds, in the unit of the scores.
#[derive(Clone, Copy, Debug)]
pub struct Posterior {
    pub mean: f64,
    pub deviation: f64,
}

pub struct SeedMeans {
    /// One for each trial, in their order.
    pub posteriors: Vec<Posterior>,
}

impl SeedMeans {
    pub fn fit(axes: &[Dimension], trials: &[CompletedTrial]) -> Self {
        let scores = steadied_scores(trials);
        let own_means: Vec<f64> = scores.iter().map(|scores| mean(scores)).collect();
        let scale = ScoreScale::new(&own_means);
        if is_noiseless(trials) {
            let posteriors = own_means
                .iter()
                .map(|mean| Posterior {
                    mean: *mean,
                    deviation: 0.0,
                })
                .collect();
            return Self { posteriors };
        }
        // A leader's collapse on some seed is what repeats are there to find, so single seeds are
        // never clipped.
        let standardised = |scores: &[f64]| {
            scores
                .iter()
                .map(|score| scale.standardise_unclipped(*score))
                .collect()
        };
        let scatter = scatter_within(
            scores.iter().map(|scores| standardised(scores)),
            LARGEST_TRIAL_VARIANCE,
        );
        let (priors, fitted_noise, nugget) = fit_surface(axes, trials, &own_means, &scale, scatter);
        // A model cannot tell noise from a rough surface, but repeats can. What they rule out as
        // noise is real.
        let noise = fitted_noise.min(noise_bound(scatter));
        let nugget = nugget + fitted_noise - noise;
        let lowest = scores.iter().flatten().copied().fold(f64::MAX, f64::min);
        let highest = scores.iter().flatten().copied().fold(f64::MIN, f64::max);

        let posterior = |((prior, own), scores): ((Prediction, f64), &Vec<f64>)| {
            let own_variance = noise / scores.len() as f64;
            // Until a repeat has shown that there is noise, and for an outlier, a trial's own score
            // stands.
            if scatter.degrees_of_freedom == 0 || own < scale.floor {
                return Posterior {
                    mean: own,
                    deviation: (scale.spread * own_variance.sqrt()).max(scale.floor - own),
                };
            }
            let shrinkage = own_variance / (own_variance + prior.variance + nugget);
            let mean = own + shrinkage * scale.spread * (prior.mean - scale.standardise(own));
            let own_squares = scatter_within([standardised(scores)], f64::INFINITY).squares;
            let own_noise =
                (POOLED_SEEDS * noise + own_squares) / (POOLED_SEEDS + scores.len() as f64 - 1.0);
            let variance = own_noise.max(noise) / scores.len() as f64 * (1.0 - shrinkage);
            Posterior {
                mean: mean.min(highest).max(lowest),
                deviation: scale.spread * variance.sqrt(),
            }
        };
        let posteriors = priors
            .into_iter()
            .zip(own_means.iter().copied())
            .zip(&scores)
            .map(posterior)
            .collect();
        Self { posteriors }
    }
}

/// Whether the repeats so far show that the seed has no effect on the score.
pub fn is_noiseless(trials: &[CompletedTrial]) -> bool {
    let pairs = || {
        trials
            .iter()
            .flat_map(|trial| trial.seeds.iter().zip(trial.seeds.iter().skip(1)))
    };
    let has_same_curves = pairs().all(|(one, other)| one.fingerprint == other.fingerprint);
    // A curve that other trials have too is a ceiling, as when a script reports only a final score.
    let is_shared = |seed: &SeedOutcome| {
        let has_it = |trial: &&CompletedTrial| {
            (trial.seeds[0].fingerprint, trial.seeds[0].score) == (seed.fingerprint, seed.score)
        };
        trials.iter().filter(has_it).nth(1).is_some()
    };
    let needed = if has_same_curves && !pairs().all(|(one, _)| is_shared(one)) {
        1
    } else {
        TIES_THAT_RULE_OUT_NOISE
    };
    pairs().all(|(one, other)| one.score == other.score) && pairs().count() >= needed
}

/// A run's last reward jitters around its curve, and the gap between its score and its smoothed
/// score shows by how much. Up to half of that gap is taken off, as a control variate. The gap also
/// differs between trials for good reasons, such as a curve that still rises, so only the share of
/// it counts that varies among the seeds of one trial.
fn steadied_scores(trials: &[CompletedTrial]) -> Vec<Vec<f64>> {
    let gap = gap_without_spikes(trials);
    let gaps = |trial: &CompletedTrial| trial.seeds.iter().filter_map(&gap).collect::<Vec<_>>();
    let all_gaps: Vec<f64> = trials.iter().flat_map(gaps).collect();
    let usual_gap = mean(&all_gaps);
    let variance = |scatter: Scatter| scatter.squares / scatter.degrees_of_freedom as f64;
    let share = variance(scatter_within(trials.iter().map(gaps), f64::INFINITY))
        / variance(scatter_within([all_gaps], f64::INFINITY));
    let weight = if share > 0.0 && !is_noiseless(trials) {
        share.min(1.0) / 2.0
    } else {
        0.0
    };
    let steadied = |seed: &SeedOutcome| {
        let steadied = gap(seed).map(|gap| seed.score - weight * (gap - usual_gap));
        steadied
            .filter(|score| score.is_finite())
            .unwrap_or(seed.score)
    };
    trials
        .iter()
        .map(|trial| trial.seeds.iter().map(steadied).collect())
        .collect()
}

/// A gap that is further from the median one than ordinary scores are from each other comes from a
/// spike in the curve. It says nothing about jitter, and would shift every other score, so there is
/// none for such a seed.
fn gap_without_spikes(trials: &[CompletedTrial]) -> impl Fn(&SeedOutcome) -> Option<f64> {
    let seeds = || trials.iter().flat_map(|trial| trial.seeds);
    let scores: Vec<f64> = seeds().map(|seed| seed.score).collect();
    let widest = scores.iter().copied().fold(f64::MIN, f64::max) - ScoreScale::new(&scores).floor;
    let mut gaps: Vec<f64> = seeds().map(|seed| seed.score - seed.smoothed).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    let median = gaps.get(gaps.len() / 2).copied().unwrap_or_default();
    move |seed| Some(seed.score - seed.smoothed).filter(|gap| (gap - median).abs() <= widest)
}

fn scatter_within(groups: impl IntoIterator<Item = Vec<f64>>, largest_variance: f64) -> Scatter {
    let mut scatter = Scatter::default();
    for values in groups.into_iter().filter(|values| values.len() > 1) {
        let centre = mean(&values);
        let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
        scatter.squares += squares.min(largest_variance * (values.len() - 1) as f64);
        scatter.degrees_of_freedom += values.len() - 1;
    }
    scatter
}

/// An upper confidence bound on the variance of the noise.
fn noise_bound(scatter: Scatter) -> f64 {
    let distribution = ChiSquared::new(scatter.degrees_of_freedom as f64)
        .ok()
        .filter(|_| scatter.squares > 0.0);
    distribution.map_or(f64::INFINITY, |distribution| {
        scatter.squares / distribution.inverse_cdf(NOISE_BOUND_LEVEL)
    })
}

/// What the other trials predict for each trial, then the variances of the noise and of the nugget.
/// All are standardised.
fn fit_surface(
    axes: &[Dimension],
    trials: &[CompletedTrial],
    own_means: &[f64],
    scale: &ScoreScale,
    scatter: Scatter,
) -> (Vec<Prediction>, f64, f64) {
    let fitted = fitted_subset(trials);
    let sample = |index: &usize| {
        let CompletedTrial { input, seeds } = &trials[*index];
        Some(TrainingPoint {
            input: input.clone()?,
            value: scale.standardise(own_means[*index]),
            seeds: seeds.len(),
        })
    };
    let samples: Vec<TrainingPoint> = fitted.iter().filter_map(sample).collect();
    let process = Hyperparameters::new(PRIORS, axes.len()).fit(axes, &samples, scatter, FIT_STEPS);
    let left_out = process.leave_one_out(&samples);
    let predict = |(index, trial): (usize, &CompletedTrial)| match (
        fitted.binary_search(&index),
        &trial.input,
    ) {
        (Ok(place), _) => left_out[place],
        (Err(_), Some(input)) => process.predict(input),
        (Err(_), None) => Prediction {
            mean: 0.0,
            variance: 1.0,
        },
    };
    (
        trials.iter().enumerate().map(predict).collect(),
        process.kernel.noise(),
        process.kernel.nugget(),
    )
}

/// The ascending indices of the trials to fit, all of which have an input: those with the most
/// seeds, and an even selection of the rest. Choosing by score would teach the model that luck is
/// the rule.
fn fitted_subset(trials: &[CompletedTrial]) -> Vec<usize> {
    let mut inside: Vec<usize> = (0..trials.len())
        .filter(|index| trials[*index].input.is_some())
        .collect();
    if inside.len() > MOST_FITTED {
        inside.sort_by_key(|index| std::cmp::Reverse(trials[*index].seeds.len()));
        let repeated = inside
            .partition_point(|index| trials[*index].seeds.len() > 1)
            .min(MOST_FITTED / 3);
        let rest = inside.split_off(repeated);
        let room = MOST_FITTED - repeated;
        inside.extend((0..room).map(|place| rest[place * rest.len() / room]));
        inside.sort_unstable();
    }
    inside
}
