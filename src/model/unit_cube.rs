//! The space as a model sees it: a unit cube with one dimension for each parameter that varies.

use crate::space::{Parameter, Params, Space};

/// The squared distance between two different values of an unordered choice.
const CHOICE_DISTANCE: f64 = 0.25;
/// Before any result, the centre of the cube is expected to beat a random point by at most this
/// many standard deviations.
const CENTRE_ADVANTAGE: f64 = 0.9;
/// Each parameter has an equal part in that, and no more than it would have among this many.
const FEWEST_SHARING_AXES: usize = 6;

/// A trial's position in each dimension; `None` where a condition leaves the parameter out.
pub type UnitPoint = Vec<Option<f64>>;

/// A point with a position in every dimension, as a kernel needs it.
pub type Features = Vec<f64>;

#[derive(Clone, Copy, Debug)]
pub struct Dimension {
    /// Whether nearby positions mean similar values.
    pub ordered: bool,
    /// The distance between neighbouring values; 0 for a continuous range.
    pub spacing: f64,
    /// The position of none in a nullable parameter: the middle of its share, which begins at 0.
    pub null: Option<f64>,
}

impl Dimension {
    pub fn all_of(space: &Space) -> Vec<Self> {
        let dimension = |parameter: &Parameter| Self {
            ordered: parameter.domain.is_ordered(),
            spacing: parameter
                .domain
                .count()
                .map_or(0.0, |count| 1.0 / count as f64),
            null: Some(parameter.domain.null_share() / 2.0).filter(|position| *position > 0.0),
        };
        space.axes().map(dimension).collect()
    }

    pub fn squared_gap(&self, one: f64, other: f64) -> f64 {
        // None is no small number, but a choice of its own.
        let is_ordered =
            self.ordered && !matches!(self.null, Some(null) if null == one || null == other);
        if is_ordered || one == other {
            (one - other) * (one - other)
        } else {
            CHOICE_DISTANCE
        }
    }
}

/// `None` for a trial that today's ranges and choices no longer hold.
pub fn locate(space: &Space, params: &Params) -> Option<UnitPoint> {
    let outside = |(parameter, in_effect): (&Parameter, bool)| {
        in_effect
            && parameter.is_axis()
            && params
                .get(&parameter.name)
                .is_some_and(|value| parameter.domain.encode(value).is_none())
    };
    (!space
        .parameters
        .iter()
        .zip(space.in_effect(params))
        .any(outside))
    .then(|| space.encode(params))
}

/// An absent parameter can be put in the middle, since the choice that left it out already tells
/// such trials apart.
pub fn features(point: &UnitPoint) -> Features {
    point
        .iter()
        .map(|position| position.unwrap_or(0.5))
        .collect()
}

/// What is expected of each point before there are results. It averages zero over the cube.
#[derive(Clone, Copy, Debug)]
pub enum PriorMean {
    Flat,
    /// It favours the centre, because people put a range around the values that they believe in,
    /// and training tends to break at its ends.
    Centred,
}

impl PriorMean {
    pub fn at(self, axes: &[Dimension], features: &[f64]) -> f64 {
        let Self::Centred = self else { return 0.0 };
        let along = |(axis, position): (&Dimension, &f64)| {
            let start = 2.0 * axis.null.unwrap_or(0.0);
            (axis.ordered && axis.null != Some(*position))
                .then(|| ((position - start) / (1.0 - start)).clamp(0.0, 1.0))
        };
        let positions = axes.iter().zip(features).filter_map(along);
        let total: f64 = positions
            .map(|position| 1.0 - 12.0 * (position - 0.5).powi(2))
            .sum();
        CENTRE_ADVANTAGE * total / axes.len().max(FEWEST_SHARING_AXES) as f64
    }
}
