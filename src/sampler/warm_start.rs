//! An earlier study as today's space sees it, whatever ranges and choices it had itself.

use super::auto::EarlierModel;
use super::history::TrialHistory;
use super::observation::{Observation, TrialResults};
use super::outdated;
use crate::assessment;
use crate::assessment::Assessment;
use crate::assessment::stages::Stage;
use crate::model::{Dimension, UnitPoint};
use crate::space::{Domain, Parameter, Params, Space, Value};
use crate::study::{Study, Trial};

/// Values further outside a range than this many of its widths all count as lying there. They say
/// nothing about the inside, but their trials still show what the other parameters do.
const FURTHEST: f64 = 1.0;
/// The position of a choice that is no longer offered. It is as far from each of today's as they
/// are from each other.
const WITHDRAWN: f64 = -1.0;
/// So many of its best trials are run again, or so many from along its front.
const LEADERS: usize = 3;
const LEADERS_OF_A_FRONT: usize = 6;

#[derive(Clone, Debug)]
pub struct EarlierStudy {
    /// `None` if its trials are all alike in today's parameters.
    pub(super) model: Option<EarlierModel>,
    /// The values of its best trials, moved into today's ranges. Each may leave parameters out.
    pub(super) leaders: Vec<Params>,
    /// How many of its trials have a result.
    pub trials: usize,
    /// Today's parameters that it did not vary.
    pub unvaried: Vec<String>,
}

/// Why there is nothing to learn from a study.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("none of its trials has a score")]
    NoScores,
    #[error("it varied none of this study's parameters, in or near their ranges")]
    NothingShared,
}

impl EarlierStudy {
    pub fn of(study: &Study, space: &Space) -> Result<Self, Unusable> {
        let is_scored = |trial: &Trial| assessment::trial_score(study, trial).is_some();
        if !study.trials.iter().any(is_scored) {
            return Err(Unusable::NoScores);
        }
        let results = study
            .trials
            .iter()
            .filter_map(|trial| Some((trial, Observation::of(study, trial.id).results?)));
        let earlier = Self::new(results, &leaders(study), space);
        match earlier.model {
            Some(_) => Ok(earlier),
            None => Err(Unusable::NothingShared),
        }
    }

    /// The results that `--rerun-outdated` has set aside in this study, if it has.
    pub fn of_outdated_trials(study: &Study) -> Option<Self> {
        let trials = outdated::latest_results(study);
        let mut completed = Vec::from_iter(trials.iter().filter_map(|(trial, results)| {
            let end = results.ranked_stages().last()?;
            (end.0 == Stage::End).then_some((*trial, end.1))
        }));
        completed.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        let mut leaders = Vec::from_iter(completed.into_iter().map(|(trial, _)| trial));
        leaders.retain(|trial| !trial.killed && !study.is_removed(trial));
        leaders.truncate(LEADERS);
        let space = &study.spec.space;
        (!leaders.is_empty()).then(|| Self::new(trials.into_iter(), &leaders, space))
    }

    fn new<'a>(
        results: impl Iterator<Item = (&'a Trial, TrialResults)>,
        leaders: &[&Trial],
        space: &Space,
    ) -> Self {
        let mut history = TrialHistory::default();
        let mut trials = 0;
        for (trial, results) in results {
            if results.failed || !results.stages.is_empty() {
                history.record(trial.id, locate(space, &trial.params), results);
                trials += 1;
            }
        }
        let all = history.rated();
        let differs = |axis: usize| {
            let mut positions = all.rated.iter().filter_map(|trial| trial.point[axis]);
            let first = positions.next();
            positions.any(|position| Some(position) != first)
        };
        let varied = Vec::from_iter((0..space.axes().count()).map(differs));
        let unvaried = space.axes().zip(&varied).filter(|(_, varied)| !**varied);
        let unvaried = unvaried.map(|(axis, _)| axis.name.clone()).collect();
        let mut leaders = Vec::from_iter(leaders.iter().map(|trial| moved(&trial.params, space)));
        leaders.retain(|values| !values.is_empty());
        let has_shared_axis = varied.contains(&true);
        Self {
            model: has_shared_axis
                .then(|| EarlierModel::fit(&Dimension::all_of(space), &all, varied)),
            leaders,
            trials,
            unvaried,
        }
    }
}

/// The best trials, or some from along the front.
fn leaders(study: &Study) -> Vec<&Trial> {
    let assessment = Assessment::of(study);
    if let Some(front) = assessment.front().filter(|front| front.len() > 1) {
        let count = front.len().min(LEADERS_OF_A_FRONT);
        let spaced = (0..count).map(|place| front[place * (front.len() - 1) / (count - 1)]);
        return spaced.map(|id| study.trial(id)).collect();
    }
    let best = assessment.ranked().iter().take(LEADERS);
    best.map(|row| study.trial(row.trial.id)).collect()
}

/// The nearest values that today's space has.
fn moved(params: &Params, space: &Space) -> Params {
    let entry = |axis: &Parameter| {
        let value = nearest(&axis.domain, &value_on(axis, params)?)?;
        Some((axis.name.clone(), value))
    };
    space.axes().filter_map(entry).collect()
}

fn value_on(axis: &Parameter, params: &Params) -> Option<Value> {
    let value = params.get(&axis.name)?;
    value
        .spelled_number()
        .filter(|_| axis.domain.encode(value).is_none())
        .or_else(|| Some(value.clone()))
}

fn nearest(domain: &Domain, value: &Value) -> Option<Value> {
    let range = domain.without_null();
    match domain.encode(value) {
        // A float would come back from its position a little changed.
        Some(_) if matches!(range, Domain::Float { .. }) && *value != Value::Null => {
            value.as_f64().map(Value::Float)
        }
        Some(position) => Some(domain.decode(position)),
        None => Some(range.decode(position_along(range, value.as_f64()?)?)),
    }
}

fn locate(space: &Space, params: &Params) -> UnitPoint {
    let position = |axis: &Parameter| {
        let value = &value_on(axis, params)?;
        let domain = &axis.domain;
        let null_share = axis.domain.null_share();
        if domain.encode(value).is_some() || !domain.is_ordered() {
            return domain.encode(value).or(Some(WITHDRAWN));
        }
        let position = position_along(domain.without_null(), value.as_f64()?)?;
        // Below a nullable range lie the positions of none.
        let lowest = if null_share > 0.0 { 0.0 } else { -FURTHEST };
        Some(null_share + position.clamp(lowest, 1.0 + FURTHEST) * (1.0 - null_share))
    };
    space.axes().map(position).collect()
}

/// Where a number lies along an ordered domain that need not hold it: below 0 or above 1 if it is
/// beyond an end.
fn position_along(domain: &Domain, number: f64) -> Option<f64> {
    let at = |position: f64| {
        domain
            .decode(position)
            .as_f64()
            .filter(|_| domain.is_ordered())
    };
    let low = at(0.0)?;
    let high = at(1.0)?;
    if (low..=high).contains(&number) {
        let halve = |(below, above): (f64, f64), _| match below.midpoint(above) {
            middle if at(middle) < Some(number) => (middle, above),
            middle => (below, middle),
        };
        let (below, above) = (0..40).fold((0.0, 1.0), halve);
        return Some(if number - at(below)? < at(above)? - number {
            below
        } else {
            above
        });
    }
    // Choices such as 32, 64 and 128 are spaced by ratios too.
    let by_ratio = domain.is_log() || (matches!(domain, Domain::Choice(_)) && low > 0.0);
    let [low, high, number] =
        [low, high, number].map(|each| if by_ratio { each.ln() } else { each });
    Some((number - low) / (high - low)).filter(|position| position.is_finite())
}
