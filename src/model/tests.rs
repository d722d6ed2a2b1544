use nalgebra::{DMatrix, SMatrix};

use super::kernel::KernelSettings;
use super::regression::{Regression, Row, Terms, Trend};
use super::*;

const LINE: [Dimension; 1] = [Dimension {
    ordered: true,
    spacing: 0.0,
    null: None,
}];
/// Enough for the factor to be worked out in blocks.
const POINTS: usize = 30;

fn inputs() -> Vec<Features> {
    Vec::from_iter((0..POINTS).map(|point| vec![(point as f64 * 0.618).fract()]))
}

fn value(point: usize) -> f64 {
    (5.0 * inputs()[point][0]).sin() + 0.3 * (point as f64 * 40.0).sin()
}

fn kernel_matrix() -> DMatrix<f64> {
    let kernel = KernelSettings::new(1, 4.0).kernel(&LINE);
    kernel.matrix(&inputs(), &inputs())
}

fn regression(amplitude: f64, noise: f64, value: impl Fn(usize) -> Option<f64>) -> Regression {
    let row = |point| Row {
        point,
        terms: Terms::x(),
        noise,
        value: value(point),
    };
    let trend = Trend {
        mean: Terms::zeros(),
        covariance: SMatrix::identity(),
    };
    let rows = (0..POINTS).map(row).collect();
    Regression::fit(rows, &kernel_matrix(), amplitude, trend)
}

#[test]
fn the_slopes_are_those_of_the_likelihood() {
    let likelihood = |amplitude: f64, noise: f64| {
        let covariance = (kernel_matrix() * amplitude).add_scalar(1.0)
            + DMatrix::identity(POINTS, POINTS) * noise;
        let values = nalgebra::DVector::from_iterator(POINTS, (0..POINTS).map(value));
        let factor = covariance.cholesky().unwrap();
        -(values.dot(&factor.solve(&values)) + factor.ln_determinant()) / 2.0
    };
    let fitted = regression(0.8, 0.2, |point| Some(value(point)));
    let slopes = fitted.slopes(&kernel_matrix(), &mut DMatrix::zeros(POINTS, POINTS));
    let (step, at) = (1e-6f64, likelihood(0.8, 0.2));
    let by_amplitude = (likelihood(0.8 * step.exp(), 0.2) - at) / step;
    let by_noise = (likelihood(0.8, 0.2 * step.exp()) - at) / step;
    assert!((slopes.by_log_amplitude - by_amplitude).abs() < 1e-4);
    assert!((slopes.by_log_noise - by_noise).abs() < 1e-4);
}

#[test]
fn a_surprise_is_the_distance_from_a_fit_without_that_point() {
    let whole = regression(0.8, 0.2, |point| Some(value(point))).surprises();
    for left_out in [0, 13, POINTS - 1] {
        let others = regression(0.8, 0.2, |point| (point != left_out).then(|| value(point)));
        let belief = others.predict(&[Terms::x(); POINTS], &kernel_matrix(), 1.0)[left_out];
        let expected = (value(left_out) - belief.mean).powi(2) / (belief.variance + 0.2);
        assert!((whole[left_out].size - expected).abs() < 1e-9);
        assert!(belief.later_variance < belief.variance);
    }
}

/// Every run is measured halfway, and those in the left half of the line also at the end.
fn forecast_on_the_right(end: impl Fn(f64) -> f64) -> f64 {
    let halfway = |x: f64| (12.0 * x).sin();
    let curve = |input: Features| Curve {
        early: vec![Some(halfway(input[0]))],
        scores: Vec::from_iter((input[0] < 0.55).then(|| end(halfway(input[0])))),
        is_running: false,
        has_broken_down: false,
        input,
    };
    let curves = Vec::from_iter(inputs().into_iter().map(curve));
    let model = CurveLearner::new(&LINE, &[0.5]).fit(&curves, false, 30);
    let [crest, trough] = model.predict(&[vec![0.654], vec![0.916]])[..] else {
        panic!("two points were asked for")
    };
    crest.mean - trough.mean
}

#[test]
fn pruned_runs_count_as_far_as_their_stage_foretells_the_end() {
    let telling = forecast_on_the_right(|halfway| 100.0 * halfway);
    let misleading = forecast_on_the_right(|halfway| -100.0 * halfway);
    assert!(telling > 1.5 && misleading < 0.5, "{telling} {misleading}");
}

#[test]
fn ties_rule_out_noise_only_where_they_cannot_be_a_ceiling() {
    let noiseless = |trials: &[&[f64]]| {
        let outcome = |score: &f64| SeedOutcome {
            score: *score,
            smoothed: *score,
            fingerprint: 0,
        };
        let trials = trials.iter().map(|scores| scores.iter().map(outcome));
        let trials = Vec::from_iter(trials.map(Vec::from_iter));
        let inputs = || Vec::from_iter((0..trials.len()).map(|place| vec![place as f64]));
        is_noiseless(&Vec::from_iter(trials.iter().map(Vec::as_slice)), inputs)
    };
    assert!(noiseless(&[&[3.0, 3.0], &[2.0], &[1.0]]));
    assert!(noiseless(&[&[3.0, 3.0], &[3.0, 3.0], &[3.0]]));
    assert!(noiseless(&[
        &[3.0, 3.0],
        &[3.0],
        &[2.0, 2.0],
        &[2.0],
        &[1.0]
    ]));
    assert!(!noiseless(&[&[3.0, 3.0, 3.0], &[3.0], &[2.0], &[1.0]]));
    assert!(noiseless(&[&[1.0, 1.0], &[1.0], &[0.0, 0.0], &[0.0]]));
    assert!(!noiseless(&[&[1.0, 1.0], &[0.0], &[1.0], &[0.0, 0.0]]));
    assert!(!noiseless(&[&[3.0, 3.0], &[2.0, 2.1]]));
}
