//! A regression tree over axes that are cut into levels.

use super::training_set::{BinnedAxis, MOST_LEVELS, TrainingRow};

const DEEPEST: usize = 16;

/// One bit per level of an axis.
pub type Levels = u64;

pub enum RegressionTree {
    Leaf(f64),
    /// The first child has the levels in `first`.
    Split {
        axis: usize,
        first: Levels,
        children: Box<[RegressionTree; 2]>,
    },
}

struct Cut {
    axis: usize,
    first: Levels,
    /// The fall in squared error.
    gain: f64,
}

pub fn lowest(count: usize) -> Levels {
    Levels::MAX
        .checked_shr((MOST_LEVELS - count) as u32)
        .unwrap_or(0)
}

fn holds(levels: Levels, level: u8) -> bool {
    levels >> level & 1 == 1
}

impl RegressionTree {
    /// `rows` is not empty.
    pub fn fit(axes: &[BinnedAxis], rows: Vec<&TrainingRow>, smallest_leaf: usize) -> Self {
        Self::grow(axes, rows, smallest_leaf, 0)
    }

    fn grow(
        axes: &[BinnedAxis],
        rows: Vec<&TrainingRow>,
        smallest_leaf: usize,
        depth: usize,
    ) -> Self {
        let can_split = depth < DEEPEST && rows.len() >= 2 * smallest_leaf;
        let axes_to_try = if can_split { axes.len() } else { 0 };
        let cuts = (0..axes_to_try).filter_map(|axis| best_cut(axes, axis, &rows, smallest_leaf));
        let Some(Cut { axis, first, .. }) = cuts.max_by(|a, b| a.gain.total_cmp(&b.gain)) else {
            return Self::Leaf(
                rows.iter().map(|row| row.quantile).sum::<f64>() / rows.len() as f64,
            );
        };
        let sides: (Vec<_>, Vec<_>) = rows
            .into_iter()
            .partition(|row| holds(first, row.levels[axis]));
        let children =
            [sides.0, sides.1].map(|side| Self::grow(axes, side, smallest_leaf, depth + 1));
        Self::Split {
            axis,
            first,
            children: Box::new(children),
        }
    }

    pub fn predict(&self, point: &[u8]) -> f64 {
        match self {
            Self::Leaf(value) => *value,
            Self::Split {
                axis,
                first,
                children,
            } => children[usize::from(!holds(*first, point[*axis]))].predict(point),
        }
    }

    /// Calls `visit` with each leaf's value and its part of `region`, which has a set of levels per axis.
    pub fn leaves(&self, region: &mut [Levels], visit: &mut impl FnMut(f64, &[Levels])) {
        match self {
            Self::Leaf(value) => visit(*value, region),
            Self::Split {
                axis,
                first,
                children,
            } => {
                let whole = region[*axis];
                for (child, side) in children.iter().zip([*first, !*first]) {
                    region[*axis] = whole & side;
                    child.leaves(region, visit);
                }
                region[*axis] = whole;
            }
        }
    }
}

/// How much of the squared error one cut of this axis can remove.
pub fn best_gain(axes: &[BinnedAxis], axis: usize, rows: &[&TrainingRow]) -> f64 {
    best_cut(axes, axis, rows, 1).map_or(0.0, |cut| cut.gain)
}

fn best_cut(
    axes: &[BinnedAxis],
    axis: usize,
    rows: &[&TrainingRow],
    smallest_leaf: usize,
) -> Option<Cut> {
    let mut counts = [0usize; MOST_LEVELS];
    let mut sums = [0.0; MOST_LEVELS];
    for row in rows {
        counts[row.levels[axis] as usize] += 1;
        sums[row.levels[axis] as usize] += row.quantile;
    }
    let BinnedAxis { levels, is_ordered } = axes[axis];
    let mut seen: Vec<usize> = (0..levels).filter(|level| counts[*level] > 0).collect();
    if !is_ordered {
        // The best split of unordered levels is a cut in the order of their means.
        seen.sort_by(|a, b| {
            (sums[*a] / counts[*a] as f64).total_cmp(&(sums[*b] / counts[*b] as f64))
        });
    }
    let total: f64 = seen.iter().map(|level| sums[*level]).sum();
    let mut count = 0;
    let mut sum = 0.0;
    let mut taken = 0;
    let mut best = None::<Cut>;
    for pair in seen.windows(2) {
        (count, sum, taken) = (
            count + counts[pair[0]],
            sum + sums[pair[0]],
            taken | 1 << pair[0],
        );
        let rest = rows.len() - count;
        let gap = sum / count as f64 - (total - sum) / rest as f64;
        let gain = gap * gap * (count * rest) as f64 / rows.len() as f64;
        if count.min(rest) >= smallest_leaf && gain > best.as_ref().map_or(1e-12, |cut| cut.gain) {
            let first = if is_ordered {
                lowest(pair[0].midpoint(pair[1] + 1))
            } else {
                taken
            };
            best = Some(Cut { axis, first, gain });
        }
    }
    best
}
