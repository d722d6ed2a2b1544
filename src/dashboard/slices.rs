//! What a search's model expects over each pair of parameters, with the others at the best trial's
//! values.

use serde::Serialize;

use super::axes::ParameterAxis;
use crate::assessment::Assessment;
use crate::model::features;
use crate::sampler::Landscape;
use crate::view::advice::Advice;

/// The pairs grow with the square of this, so only the most important parameters have slices.
const MOST_AXES: usize = 8;
const MOST_STOPS: usize = 16;

#[derive(Serialize)]
pub struct Slice<'a> {
    names: [&'a str; 2],
    /// For each of the two, its stops in the manner of `ParameterAxis::values`.
    stops: [Vec<f64>; 2],
    /// The second parameter varies fastest.
    scores: Vec<f32>,
}

/// There are none while the results show no clear effect, since a slice would show only the prior.
pub fn of<'a>(
    assessment: &Assessment,
    landscape: Option<&Landscape>,
    advice: &Advice,
    axes: &'a [ParameterAxis],
) -> Vec<Slice<'a>> {
    let (Some(landscape), Some(best)) = (landscape, assessment.best()) else {
        return Vec::new();
    };
    let space = &assessment.study.spec.space;
    let by_importance = advice.importance.iter();
    let important =
        by_importance.filter_map(|each| axes.iter().find(|axis| axis.parameter == each.name));
    let drawable = important.filter(|axis| (2..=MOST_STOPS).contains(&axis.stops.len()));
    let chosen = Vec::from_iter(drawable.take(MOST_AXES));
    let slice = |pair: [&'a ParameterAxis; 2]| {
        let mut params = best.trial.params.clone();
        let mut inputs = Vec::new();
        for (_, first) in &pair[0].stops {
            params.insert(pair[0].parameter.clone(), first.clone());
            for (_, second) in &pair[1].stops {
                params.insert(pair[1].parameter.clone(), second.clone());
                inputs.push(features(&space.encode(&params)));
            }
        }
        Slice {
            names: pair.map(|axis| axis.name.as_str()),
            stops: pair.map(|axis| axis.stops.iter().map(|(place, _)| *place).collect()),
            scores: landscape
                .scores(&inputs)
                .into_iter()
                .map(|score| score as f32)
                .collect(),
        }
    };
    let mut slices = Vec::new();
    for (place, first) in chosen.iter().enumerate() {
        slices.extend(
            chosen[place + 1..]
                .iter()
                .map(|second| slice([first, second])),
        );
    }
    slices
}
