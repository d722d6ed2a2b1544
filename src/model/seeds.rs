//! What repeats show about the noise of a seed.

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::score_scale::ScoreScale;
use super::unit_cube::Features;
use crate::statistics::{mean, median};

/// The noise is taken to be no larger than what would give so small a scatter with this chance.
const NOISE_BOUND_LEVEL: f64 = 0.01;
/// One trial adds at most this variance to the scatter, where that among trials is about 1.
/// Otherwise one collapse would make every other trial's seeds look meaningless.
const LARGEST_TRIAL_VARIANCE: f64 = 3.0;
/// The normal prior on the log odds that a residual is noise, and not its trial's own effect.
const NOISE_LOG_ODDS: f64 = 2.5;
const NOISE_LOG_ODDS_DEVIATION: f64 = 2.0;
/// Where a script only ever succeeds or fails, it takes this many ties to rule out noise.
const TIES_OF_TWO_OUTCOMES: usize = 6;

/// A range has values before it, in it and after it.
const STRETCHES_OF_ONE_RANGE: usize = 3;

/// What one seed of a trial gave. Higher is better, and both values are finite.
#[derive(Clone, Copy, Debug)]
pub struct SeedOutcome {
    pub score: f64,
    /// The mean of the last part of its reports.
    pub smoothed: f64,
    /// Equal for two seeds that gave the same curves.
    pub fingerprint: u32,
}

/// Whether the repeats so far show that the seed has no effect on the score. Each trial has at
/// least one seed, and has its place in `inputs`.
pub fn is_noiseless(trials: &[&[SeedOutcome]], inputs: impl FnOnce() -> Vec<Features>) -> bool {
    let repeated = || trials.iter().filter(|seeds| seeds.len() > 1);
    let ties: usize = repeated().map(|seeds| seeds.len() - 1).sum();
    if ties == 0 || repeated().any(|seeds| seeds.iter().any(|each| each.score != seeds[0].score)) {
        return false;
    }
    let is_same =
        |a: &SeedOutcome, b: &SeedOutcome| a.fingerprint == b.fingerprint && a.score == b.score;
    // Seeds can tie by reaching a ceiling, but then other trials have that curve too.
    let has_its_own_curve_twice = |seeds: &&[SeedOutcome]| {
        let alike = trials.iter().filter(|other| is_same(&other[0], &seeds[0]));
        is_same(&seeds[0], &seeds[1]) && alike.count() == 1
    };
    if repeated().any(has_its_own_curve_twice) || ties >= TIES_OF_TWO_OUTCOMES {
        return true;
    }
    let mut scores = Vec::from_iter(trials.iter().map(|seeds| seeds[0].score));
    scores.sort_unstable_by(f64::total_cmp);
    scores.dedup();
    let is_tie_below_ceiling = |seeds: &&[SeedOutcome]| Some(&seeds[0].score) != scores.last();
    match scores.len() {
        1 => ties >= 2,
        2 => ties >= 2 && follows_one_axis(trials, &inputs()),
        _ => ties >= 2 && repeated().any(is_tie_below_ceiling),
    }
}

/// Whether one range of one parameter has all the trials with one of two scores. Chance would mix
/// them, which shows noise without any repeat.
fn follows_one_axis(trials: &[&[SeedOutcome]], inputs: &[Features]) -> bool {
    let separates = |axis: usize| {
        let mut order = Vec::from_iter(0..trials.len());
        order.sort_by(|a, b| inputs[*a][axis].total_cmp(&inputs[*b][axis]));
        let stretches = order.chunk_by(|a, b| trials[*a][0].score == trials[*b][0].score);
        stretches.count() <= STRETCHES_OF_ONE_RANGE
    };
    (0..inputs[0].len()).any(separates)
}

/// How results vary among the seeds of one trial, summed over trials.
#[derive(Clone, Copy, Default)]
pub struct Scatter {
    /// The sum of the squared deviations from each trial's own mean.
    squares: f64,
    /// The number of seeds beyond each trial's first.
    degrees_of_freedom: usize,
}

impl Scatter {
    /// The values are levels.
    pub fn within(trials: impl IntoIterator<Item = Vec<f64>>) -> Self {
        Self::capped(trials, LARGEST_TRIAL_VARIANCE)
    }

    fn capped(trials: impl IntoIterator<Item = Vec<f64>>, largest_variance: f64) -> Self {
        let mut scatter = Self::default();
        for values in trials.into_iter().filter(|values| values.len() > 1) {
            let centre = mean(&values).unwrap_or_default();
            let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
            scatter.squares += squares.min(largest_variance * (values.len() - 1) as f64);
            scatter.degrees_of_freedom += values.len() - 1;
        }
        scatter
    }

    pub fn shows_noise(&self) -> bool {
        self.squares > 0.0
    }

    fn variance(&self) -> f64 {
        self.squares / self.degrees_of_freedom as f64
    }

    /// The variance of the noise is hardly less than this.
    pub fn least_variance(&self) -> f64 {
        self.squares / (self.degrees_of_freedom as f64 + 2.0)
    }

    /// The share of the residuals' variance that is noise. It is above 0 and below 1.
    pub fn share_of(&self, residual_variance: f64) -> f64 {
        let freedom = self.degrees_of_freedom as f64;
        let (mut shares, mut log_posteriors) = (Vec::new(), Vec::new());
        for log_odds in (-40..=16).map(|step| f64::from(step) / 2.0) {
            let share = 1.0 / (1.0 + (-log_odds).exp());
            let noise = share * residual_variance;
            let prior = ((log_odds - NOISE_LOG_ODDS) / NOISE_LOG_ODDS_DEVIATION).powi(2);
            shares.push(share);
            log_posteriors.push(-(prior + self.squares / noise + freedom * noise.ln()) / 2.0);
        }
        let highest = log_posteriors.iter().copied().fold(f64::MIN, f64::max);
        let weights = Vec::from_iter(log_posteriors.iter().map(|log| (log - highest).exp()));
        let weighted: f64 = shares.iter().zip(&weights).map(|(a, b)| a * b).sum();
        let expected = weighted / weights.iter().sum::<f64>();
        // What the repeats rule out as noise is real, whatever was expected.
        match ChiSquared::new(freedom) {
            Ok(distribution) if self.shows_noise() => {
                let bound = self.squares / distribution.inverse_cdf(NOISE_BOUND_LEVEL);
                expected.min(bound / residual_variance)
            }
            _ => expected,
        }
    }
}

/// Takes the jitter of a run's last reward out of its score, as a control variate.
///
/// The gap between a run's score and its smoothed score shows that jitter. The gap also differs
/// between trials for good reasons, such as a curve that still rises, so only the share of it
/// counts that varies among the seeds of one trial.
pub struct Steadying {
    weight: f64,
    usual_gap: f64,
    median_gap: f64,
    /// A gap that is further from the median one comes from a spike, and says nothing of jitter.
    widest_gap: f64,
}

impl Steadying {
    pub fn of(trials: &[&[SeedOutcome]]) -> Self {
        let seeds = || trials.iter().copied().flatten();
        let scores = Vec::from_iter(seeds().map(|seed| seed.score));
        let gaps = Vec::from_iter(seeds().map(|seed| seed.score - seed.smoothed));
        let best = scores.iter().copied().fold(f64::MIN, f64::max);
        let mut steadying = Self {
            weight: 0.0,
            usual_gap: 0.0,
            median_gap: median(&gaps).unwrap_or_default(),
            widest_gap: best - ScoreScale::new(&scores).floor,
        };
        let gaps_of = |seeds: &&[SeedOutcome]| -> Vec<f64> {
            let gaps = seeds.iter().filter_map(|seed| steadying.gap(seed));
            gaps.collect()
        };
        let by_trial = Vec::from_iter(trials.iter().map(gaps_of));
        let all = by_trial.concat();
        steadying.usual_gap = mean(&all).unwrap_or_default();
        let share = Scatter::capped(by_trial, f64::INFINITY).variance()
            / Scatter::capped([all], f64::INFINITY).variance();
        let differs = |seeds: &&[SeedOutcome]| seeds.iter().any(|a| a.score != seeds[0].score);
        if share > 0.0 && trials.iter().any(differs) {
            // The score is what counts, so at most half of the gap is taken off.
            steadying.weight = share.min(1.0) / 2.0;
        }
        steadying
    }

    pub fn scores(&self, seeds: &[SeedOutcome]) -> Vec<f64> {
        let steadied = |seed: &SeedOutcome| {
            let jitter = self.gap(seed).map_or(0.0, |gap| gap - self.usual_gap);
            let score = seed.score - self.weight * jitter;
            if score.is_finite() { score } else { seed.score }
        };
        seeds.iter().map(steadied).collect()
    }

    fn gap(&self, seed: &SeedOutcome) -> Option<f64> {
        let gap = seed.score - seed.smoothed;
        ((gap - self.median_gap).abs() <= self.widest_gap).then_some(gap)
    }
}
