//! The `auto` sampler: model every trial's merit with a Gaussian process, and draw a point that may well be better.

mod cholesky;
mod crowding;
mod kernel;
mod process;
mod selection;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::Rng;
use super::cube::{Axis, Cube, Draft};
use super::history::Evidence;
use crowding::Crowd;
use kernel::{Site, site};
use process::{Process, Settings};

const RESULTS_BEFORE_MODEL: usize = 8;
/// Steps that the settings take at once when there are none yet, as after a restart.
const FIRST_FIT_STEPS: usize = 8;
const MOST_PENDING: usize = 64;

/// A point's promise is its expected merit plus this many standard deviations.
const OPTIMISM: f64 = 2.0;
/// Before any result, the middle of the space is expected to have this much more merit than a random point.
const MIDDLE_ADVANTAGE: f64 = 0.9;
/// Divided by the root of the number of results. A point with this much less promise is e times less likely.
const TEMPERATURE: f64 = 0.7;

/// The share of proposals that keep their distance from other trials. The rest are free to refine the best.
const SHY_SHARE: f64 = 2.0 / 3.0;
/// The promise that such a proposal gives up for each unit of crowding.
const SHYNESS: f64 = 3.0;
/// A model that leaves less of the merits' variance unexplained is trusted more: shyness falls in proportion.
const ROUGH_NOISE: f64 = 0.25;

const SPREAD_CANDIDATES: usize = 10;
const FIRST_CANDIDATES: usize = 24;
const ROUNDS: usize = 3;
const VARIATIONS: usize = 12;

#[derive(Default)]
pub struct Auto {
    settings: Option<Settings>,
}

impl Auto {
    pub fn propose(&mut self, cube: &Cube, evidence: &Evidence, rng: &mut Rng) -> Draft {
        if evidence.rated.len() < RESULTS_BEFORE_MODEL {
            return spread_out(cube, evidence, rng);
        }
        let process = self.fit(&cube.axes, evidence);
        let crowd = rng.random_bool(SHY_SHARE).then(|| Crowd::new(&cube.axes, evidence));
        let shyness = SHYNESS * (process.noise() / ROUGH_NOISE).min(1.0);
        let promise = |draft: &Draft| {
            let point = cube.settle(draft);
            if !cube.is_welcome(&point) {
                return f64::MIN;
            }
            let site = site(&point);
            let (mean, deviation) = process.predict(&site);
            let crowding = crowd.as_ref().map_or(0.0, |crowd| crowd.around(&site));
            prior_merit(&cube.axes, &site) + mean + OPTIMISM * deviation - shyness * crowding
        };
        let temperature = TEMPERATURE / (evidence.rated.len() as f64).sqrt();
        let mut drafts: Vec<Draft> = (0..FIRST_CANDIDATES).map(|_| cube.uniform(rng)).collect();
        for _ in 0..ROUNDS {
            let chosen = draw_by(promise, temperature, drafts, rng);
            drafts = (0..VARIATIONS).map(|_| vary(&chosen, &cube.axes, rng)).collect();
            drafts.push(chosen);
        }
        draw_by(promise, temperature, drafts, rng)
    }

    fn fit<'a>(&mut self, axes: &'a [Axis], evidence: &Evidence) -> Process<'a> {
        let steps = if self.settings.is_some() { 1 } else { FIRST_FIT_STEPS };
        let settings = self.settings.get_or_insert_with(|| Settings::from_priors(axes.len()));
        let surprise = |(site, merit): (Site, f64)| (merit - prior_merit(axes, &site), site);
        let selected = selection::select(evidence, &settings.kernel(axes));
        let (values, sites): (Vec<f64>, Vec<Site>) = selected.into_iter().map(surprise).unzip();
        let mut step = || {
            let process = Process::through(settings.kernel(axes), &sites, &values);
            settings.learn_from(&process, axes.len());
            process
        };
        let mut process = (1..steps).fold(step(), |_, _| step());
        evidence.pending.iter().rev().take(MOST_PENDING).for_each(|point| process.expect(site(point)));
        process
    }
}

/// People put a range around the values that they believe in, and the ends are where training breaks.
fn prior_merit(axes: &[Axis], site: &Site) -> f64 {
    let ordered = axes.iter().zip(site).filter(|(axis, _)| axis.ordered);
    MIDDLE_ADVANTAGE * ordered.map(|(_, position)| 1.0 - 12.0 * (position - 0.5).powi(2)).sum::<f64>()
        / axes.len() as f64
}

/// The draft whose values lie furthest from those tried, axis by axis.
fn spread_out(cube: &Cube, evidence: &Evidence, rng: &mut Rng) -> Draft {
    let room = |draft: &Draft| {
        let point = cube.settle(draft);
        let gaps = evidence.tried().flat_map(|other| other.iter().zip(&point)).filter_map(|(a, b)| Some((*a)? - (*b)?));
        -gaps.map(|gap| 1.0 / (gap.abs() + 0.05)).sum::<f64>()
    };
    let drafts = (0..SPREAD_CANDIDATES).map(|_| cube.uniform(rng)).collect();
    draw_by(room, 0.0, drafts, rng)
}

/// Draws in proportion to `exp(worth / temperature)`. Unlike the maximum, that leaves the axes that seem not to matter
/// as varied as they were, and keeps workers apart.
fn draw_by(worth: impl Fn(&Draft) -> f64, temperature: f64, drafts: Vec<Draft>, rng: &mut Rng) -> Draft {
    let shaken = drafts.into_iter().map(|draft| (worth(&draft) - temperature * rng.sample::<f64, _>(Exp1).ln(), draft));
    shaken.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, draft)| draft).unwrap_or_default()
}

/// Changes one axis and a few more: each is drawn anew, or nudged.
fn vary(draft: &Draft, axes: &[Axis], rng: &mut Rng) -> Draft {
    let certain = rng.random_range(0..axes.len());
    let position = |(index, axis): (usize, &Axis)| {
        if index != certain && !rng.random_bool(0.15) {
            draft[index]
        } else if axis.ordered && rng.random_bool(0.5) {
            let nudged = (draft[index] + 0.15 * rng.sample::<f64, _>(StandardNormal)).abs();
            nudged.min(2.0 - nudged).max(0.0)
        } else {
            rng.random()
        }
    };
    axes.iter().enumerate().map(position).collect()
}
