//! Ranks and correlations.

/// Each item's place in ascending order, in `0.0..1.0` and with a mean of one half. Ties share their middle place.
pub fn quantiles(items: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..items.len()).collect();
    order.sort_by(|a, b| items[*a].total_cmp(&items[*b]));
    let mut quantiles = vec![0.0; items.len()];
    let mut below = 0;
    for tied in order.chunk_by(|a, b| items[*a] == items[*b]) {
        for index in tied {
            quantiles[*index] = (below as f64 + tied.len() as f64 / 2.0) / items.len() as f64;
        }
        below += tied.len();
    }
    quantiles
}

fn covariance(first: &[f64], second: &[f64]) -> f64 {
    let count = first.len() as f64;
    let [first_mean, second_mean] =
        [first, second].map(|values| values.iter().sum::<f64>() / count);
    first
        .iter()
        .zip(second)
        .map(|(a, b)| (a - first_mean) * (b - second_mean))
        .sum::<f64>()
        / count
}

pub fn variance(values: &[f64]) -> f64 {
    covariance(values, values)
}

/// Pearson's; `None` if either side has one value throughout.
pub fn correlation(first: &[f64], second: &[f64]) -> Option<f64> {
    let scale = (variance(first) * variance(second)).sqrt();
    (scale > 1e-12).then(|| (covariance(first, second) / scale).clamp(-1.0, 1.0))
}

/// The correlation that lies this many standard errors from one measured on `count` pairs, by Fisher's transform.
pub fn shifted(correlation: f64, count: usize, errors: f64) -> f64 {
    (correlation.clamp(-0.999, 0.999).atanh() + errors / (count as f64 - 3.0).sqrt()).tanh()
}
