//! Gaussian process regression with a linear trend, as in Rasmussen and Williams, "Gaussian
//! Processes for Machine Learning" (2006), sections 2.2, 2.7 and 5.4.

use nalgebra::{DMatrix, DVector, SMatrix, SVector};

/// The number of terms in the trend.
pub const TERMS: usize = 4;
/// Up to this size a matrix is factored directly. Larger ones are split, so that nearly all the
/// work is in matrix products, which are many times quicker.
const LARGEST_BLOCK: usize = 12;

/// The values of the trend's terms at one point, or their coefficients.
pub type Terms = SVector<f64, TERMS>;

/// A normal belief about the trend's coefficients.
#[derive(Clone, Debug)]
pub struct Trend {
    pub mean: Terms,
    pub covariance: SMatrix<f64, TERMS, TERMS>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Prediction {
    pub mean: f64,
    pub variance: f64,
}

#[derive(Clone)]
pub struct Row {
    /// Its index in the kernel matrices.
    pub point: usize,
    pub terms: Terms,
    pub noise: f64,
    /// `None` for a result to come. It lowers the uncertainty around it and leaves the mean alone.
    pub value: Option<f64>,
}

pub struct Regression {
    /// Those with a value come first.
    rows: Vec<Row>,
    observed: usize,
    /// It multiplies the kernel.
    amplitude: f64,
    prior: Trend,
    /// The inverse of the Cholesky factor of the rows' covariance.
    whitener: DMatrix<f64>,
    whitened_values: DVector<f64>,
    /// The posterior mean of the trend's coefficients.
    pub coefficients: Terms,
}

/// What is believed of the smooth surface at one point, so without any noise.
#[derive(Clone, Copy, Debug, Default)]
pub struct Belief {
    pub mean: f64,
    pub variance: f64,
    /// The variance once the results to come are in.
    pub later_variance: f64,
}

pub struct Surprise {
    pub point: usize,
    pub size: f64,
}

/// The slopes of the log likelihood.
pub struct Slopes {
    pub by_log_amplitude: f64,
    pub by_log_noise: f64,
}

impl Regression {
    pub fn fit(mut rows: Vec<Row>, kernel: &DMatrix<f64>, amplitude: f64, prior: Trend) -> Self {
        rows.sort_by_key(|row| row.value.is_none());
        let observed = rows.partition_point(|row| row.value.is_some());
        let terms = term_matrix(rows.iter().map(|row| &row.terms));
        let mut covariance = trend_covariances(&prior, &terms, &terms);
        let columns = covariance.as_mut_slice().chunks_mut(rows.len().max(1));
        for (index, (column, own)) in columns.zip(&rows).enumerate() {
            add_kernel_column(column, &rows, kernel, own.point, amplitude);
            column[index] += own.noise;
        }
        let whitener = inverse_factor(covariance);
        let residuals = rows.iter().map(|row| match row.value {
            Some(value) => value - prior.mean.dot(&row.terms),
            None => 0.0,
        });
        let mut whitened_values = &whitener * DVector::from_iterator(rows.len(), residuals);
        whitened_values.as_mut_slice()[observed..].fill(0.0);
        let weighted_terms = &terms * whitener.tr_mul(&whitened_values);
        let coefficients =
            prior.mean + prior.covariance * Terms::from_column_slice(weighted_terms.as_slice());
        Self {
            rows,
            observed,
            amplitude,
            prior,
            whitener,
            whitened_values,
            coefficients,
        }
    }

    /// `kernel` has a column for each of the `terms`, and `own` is a point's kernel with itself.
    pub fn predict(&self, terms: &[Terms], kernel: &DMatrix<f64>, own: f64) -> Vec<Belief> {
        let size = self.rows.len();
        let row_terms = term_matrix(self.rows.iter().map(|row| &row.terms));
        let mut covariances =
            trend_covariances(&self.prior, &row_terms, &term_matrix(terms.iter()));
        let columns = covariances.as_mut_slice().chunks_mut(size.max(1));
        for (point, column) in columns.enumerate() {
            add_kernel_column(column, &self.rows, kernel, point, self.amplitude);
        }
        let whitened = &self.whitener * covariances;
        let belief = |(point, terms): (usize, &Terms)| {
            let column = &whitened.as_slice()[point * size..][..size];
            let (observed, to_come) = column.split_at(self.observed);
            let prior_variance = self.amplitude * own + terms.dot(&(self.prior.covariance * terms));
            let variance = (prior_variance - dot(observed, observed)).max(0.0);
            Belief {
                mean: dot(self.prior.mean.as_slice(), terms.as_slice())
                    + dot(observed, self.whitened_values.as_slice()),
                variance,
                later_variance: (variance - dot(to_come, to_come)).max(0.0),
            }
        };
        terms.iter().enumerate().map(belief).collect()
    }

    /// For each row with a value, the square of how many standard deviations it lies from what the
    /// others predict.
    pub fn surprises(&self) -> Vec<Surprise> {
        let weights = self.whitener.tr_mul(&self.whitened_values);
        let surprise = |index: usize| {
            let column = &self.whitener.as_slice()[index * self.rows.len()..][..self.observed];
            Surprise {
                point: self.rows[index].point,
                size: weights[index].powi(2) / dot(column, column).max(f64::MIN_POSITIVE),
            }
        };
        (0..self.observed).map(surprise).collect()
    }

    /// How much the log likelihood rises if this effect, which has an entry for each row with a
    /// value, is added to the prior mean.
    pub fn gain_by(&self, effect: &[f64]) -> f64 {
        let whitener = self.whitener.view((0, 0), (self.observed, self.observed));
        let whitened = whitener * DVector::from_column_slice(effect);
        dot(whitened.as_slice(), self.whitened_values.as_slice()) - whitened.norm_squared() / 2.0
    }

    /// Also adds the slope by each entry of `kernel` to `by_kernel`.
    pub fn slopes(&self, kernel: &DMatrix<f64>, by_kernel: &mut DMatrix<f64>) -> Slopes {
        let rows = &self.rows[..self.observed];
        let whitener = self.whitener.view((0, 0), (rows.len(), rows.len()));
        let weights = self.whitener.tr_mul(&self.whitened_values);
        let precision = whitener.transpose() * whitener;
        let (weights, precision) = (weights.as_slice(), precision.as_slice());
        let points = kernel.nrows();
        let (kernel, by_kernel) = (kernel.as_slice(), by_kernel.as_mut_slice());
        let mut slopes = Slopes {
            by_log_amplitude: 0.0,
            by_log_noise: 0.0,
        };
        for (i, one) in rows.iter().enumerate() {
            let by_covariance =
                |j: usize| (weights[i] * weights[j] - precision[i * rows.len() + j]) / 2.0;
            slopes.by_log_noise += by_covariance(i) * one.noise;
            for (j, other) in rows.iter().enumerate() {
                let entry = one.point * points + other.point;
                let slope = by_covariance(j) * self.amplitude;
                by_kernel[entry] += slope;
                slopes.by_log_amplitude += slope * kernel[entry];
            }
        }
        slopes
    }
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

/// A column for each point.
fn term_matrix<'a>(points: impl ExactSizeIterator<Item = &'a Terms>) -> DMatrix<f64> {
    let columns = points.len();
    let entries = points.flat_map(|terms| terms.as_slice()).copied();
    DMatrix::from_vec(TERMS, columns, entries.collect())
}

fn trend_covariances(trend: &Trend, rows: &DMatrix<f64>, columns: &DMatrix<f64>) -> DMatrix<f64> {
    let weighted = DMatrix::from_column_slice(TERMS, TERMS, trend.covariance.as_slice()) * rows;
    let mut entries = Vec::with_capacity(rows.ncols() * columns.ncols());
    for column in columns.as_slice().as_chunks::<TERMS>().0 {
        for row in weighted.as_slice().as_chunks::<TERMS>().0 {
            entries.push(dot(row, column));
        }
    }
    DMatrix::from_vec(rows.ncols(), columns.ncols(), entries)
}

fn add_kernel_column(
    column: &mut [f64],
    rows: &[Row],
    kernel: &DMatrix<f64>,
    point: usize,
    amplitude: f64,
) {
    let source = &kernel.as_slice()[point * kernel.nrows()..];
    for (entry, row) in column.iter_mut().zip(rows) {
        *entry += amplitude * source[row.point];
    }
}

/// The inverse of the lower Cholesky factor of a positive definite matrix.
fn inverse_factor(matrix: DMatrix<f64>) -> DMatrix<f64> {
    let size = matrix.nrows();
    let mut inverse = DMatrix::zeros(size, size);
    if size <= LARGEST_BLOCK {
        // Rounding could make the matrix indefinite, and those rows are then ignored.
        if let Some(factor) = matrix.cholesky() {
            inverse.fill_diagonal(1.0);
            factor.l_dirty().solve_lower_triangular_mut(&mut inverse);
        }
        return inverse;
    }
    let (first, second) = (size / 2, size - size / 2);
    let top = inverse_factor(matrix.view((0, 0), (first, first)).into_owned());
    let coupling = matrix.view((first, 0), (second, first)) * top.transpose();
    let mut rest = matrix.view((first, first), (second, second)).into_owned();
    rest.gemm(-1.0, &coupling, &coupling.transpose(), 1.0);
    let bottom = inverse_factor(rest);
    inverse
        .view_mut((first, 0), (second, first))
        .gemm(-1.0, &bottom, &(coupling * &top), 0.0);
    inverse.view_mut((0, 0), top.shape()).copy_from(&top);
    inverse
        .view_mut((first, first), bottom.shape())
        .copy_from(&bottom);
    inverse
}
