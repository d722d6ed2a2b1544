//! The Cholesky factor of a covariance matrix, grown a row at a time.
//!
//! It is written here because pending trials add rows to a finished factor, and because a linear
//! algebra crate picks its order of summation by processor, while every reader of a journal must
//! get the same estimates.

/// The factor is lower triangular, so row `i` has `i + 1` entries.
#[derive(Default)]
pub struct Cholesky {
    rows: Vec<Vec<f64>>,
}

/// Rounding can make a pivot negative, and then it would have no square root.
const LEAST_PIVOT: f64 = 1e-12;

impl Cholesky {
    /// Adds a variable, given its covariance with each earlier one and its own variance.
    pub fn push(&mut self, covariances: Vec<f64>, variance: f64) {
        let mut row = self.whiten(covariances);
        row.push((variance - dot(&row, &row)).max(LEAST_PIVOT).sqrt());
        self.rows.push(row);
    }

    /// Divides by the factor, or by as many of its rows as the vector has entries.
    pub fn whiten(&self, mut vector: Vec<f64>) -> Vec<f64> {
        for (index, row) in self.rows.iter().enumerate().take(vector.len()) {
            vector[index] = (vector[index] - dot(&row[..index], &vector[..index])) / row[index];
        }
        vector
    }

    /// The lower triangle of `w·wᵀ − K⁻¹`, where `K·w` is the values that were whitened. A change
    /// in `K` changes their log likelihood by half of its inner product with this.
    pub fn likelihood_slope(&self, whitened: &[f64]) -> Vec<Vec<f64>> {
        let columns = self.inverse_columns(whitened.len());
        let weights: Vec<f64> = (0..columns.len())
            .map(|index| dot(&columns[index], &whitened[index..]))
            .collect();
        let entry =
            |i: usize, j: usize| weights[i] * weights[j] - dot(&columns[i], &columns[j][i - j..]);
        (0..columns.len())
            .map(|i| (0..=i).map(|j| entry(i, j)).collect())
            .collect()
    }

    /// Each entry of that `w`, with the entry on the diagonal of `K⁻¹`.
    pub fn weights_and_precisions(&self, whitened: &[f64]) -> Vec<(f64, f64)> {
        let columns = self.inverse_columns(whitened.len());
        columns
            .iter()
            .enumerate()
            .map(|(index, column)| (dot(column, &whitened[index..]), dot(column, column)))
            .collect()
    }

    /// The columns of the inverse of the factor's first `size` rows, each from the diagonal down.
    fn inverse_columns(&self, size: usize) -> Vec<Vec<f64>> {
        let column = |first: usize| {
            let mut column = Vec::with_capacity(size - first);
            for (index, row) in self.rows.iter().enumerate().take(size).skip(first) {
                column.push(
                    (f64::from(index == first) - dot(&row[first..index], &column)) / row[index],
                );
            }
            column
        };
        (0..size).map(column).collect()
    }
}

/// The inner product of the entries that both have. Four running sums let the processor overlap the
/// additions, and slice patterns, unlike iterators, are quick in unoptimised test builds too.
pub fn dot(mut one: &[f64], mut other: &[f64]) -> f64 {
    let mut sums = [0.0; 4];
    while let ([a0, a1, a2, a3, a @ ..], [b0, b1, b2, b3, b @ ..]) = (one, other) {
        sums = [
            sums[0] + *a0 * *b0,
            sums[1] + *a1 * *b1,
            sums[2] + *a2 * *b2,
            sums[3] + *a3 * *b3,
        ];
        (one, other) = (a, b);
    }
    while let ([a0, a @ ..], [b0, b @ ..]) = (one, other) {
        sums[0] += *a0 * *b0;
        (one, other) = (a, b);
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}
