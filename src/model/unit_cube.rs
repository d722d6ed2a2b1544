//! The parameter space as a model sees it: a unit cube with one dimension for each parameter that varies.

use crate::space::{Domain, Parameter, Params, Space};

/// The squared distance between two different values of an unordered choice.
const CHOICE_DISTANCE: f64 = 0.25;
/// Before any result, the centre of the cube is expected to beat a random point by this many standard deviations.
const CENTRE_ADVANTAGE: f64 = 0.9;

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
}

impl Dimension {
    pub fn all_of(space: &Space) -> Vec<Self> {
        let dimension = |parameter: &Parameter| Self {
            ordered: parameter.domain.is_ordered(),
            spacing: parameter.domain.count().map_or(0.0, |count| 1.0 / count as f64),
        };
        space.axes().map(dimension).collect()
    }

    pub fn squared_gap(&self, one: f64, other: f64) -> f64 {
        if self.ordered || one == other { (one - other) * (one - other) } else { CHOICE_DISTANCE }
    }
}

/// `None` for a trial that today's ranges and choices no longer hold.
pub fn locate(space: &Space, params: &Params) -> Option<UnitPoint> {
    let outside = |(parameter, in_effect): (&Parameter, bool)| {
        let is_axis = !matches!(parameter.domain, Domain::Constant(_));
        in_effect
            && is_axis
            && params.get(&parameter.name).is_some_and(|value| parameter.domain.encode(value).is_none())
    };
    (!space.parameters.iter().zip(space.in_effect(params)).any(outside)).then(|| space.encode(params))
}

/// An absent parameter can be put in the middle, since the choice that left it out already tells such trials apart.
pub fn features(point: &UnitPoint) -> Features {
    point.iter().map(|position| position.unwrap_or(0.5)).collect()
}

/// The prior mean, which averages zero over the cube. It favours the centre, because people put a range around the
/// values that they believe in, and training tends to break at its ends.
pub fn centre_preference(axes: &[Dimension], features: &[f64]) -> f64 {
    let ordered = axes.iter().zip(features).filter(|(axis, _)| axis.ordered);
    let total: f64 = ordered.map(|(_, position)| 1.0 - 12.0 * (position - 0.5).powi(2)).sum();
    CENTRE_ADVANTAGE * total / axes.len().max(1) as f64
}
