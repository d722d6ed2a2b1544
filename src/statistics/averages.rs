//! One number for several finite ones. Each average is `None` for no values.

pub fn mean(values: &[f64]) -> Option<f64> {
    let first = *values.first()?;
    // Rounding in the sum would break a tie between two lists of one value.
    if values.iter().all(|value| *value == first) {
        return Some(first);
    }
    let count = values.len() as f64;
    let exact = values.iter().sum::<f64>() / count;
    if exact.is_finite() {
        return Some(exact);
    }
    // Dividing first rounds more, but keeps the sum of huge values finite.
    Some(values.iter().map(|value| value / count).sum())
}

/// The mean of the middle half.
pub fn interquartile_mean(values: &[f64]) -> Option<f64> {
    trimmed_mean(values, values.len() / 4)
}

pub fn median(values: &[f64]) -> Option<f64> {
    trimmed_mean(values, values.len().saturating_sub(1) / 2)
}

/// The mean of what is left when this many values are cut from each end.
fn trimmed_mean(values: &[f64], cut: usize) -> Option<f64> {
    let mut ascending = values.to_vec();
    ascending.sort_by(f64::total_cmp);
    mean(&ascending[cut..values.len() - cut])
}
