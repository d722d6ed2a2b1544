//! The order of the configurations that can be the best, and the Pareto front among them.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::row::{Excluded, Row, Scales};
use super::scale::Scale;
use super::scores::{RunScore, Scores};
use crate::primitives::Step;
use crate::statistics;
use crate::study::{State, Study};

/// What a row is ranked by. Higher is better in every part.
#[derive(Clone, Debug)]
struct Place {
    row: usize,
    length: Step,
    /// It was measured on unseen seeds, and goes before all that were not.
    is_confirmed: bool,
    value: f64,
    /// On the objectives of `also`. They break ties, so that the best row is always on the front.
    further: Option<Vec<f64>>,
}

impl Place {
    fn new(study: &Study, rows: &[Row], row: usize, value: f64) -> Self {
        let also = study.spec.metric.also.iter();
        let further = also.map(|(name, direction)| {
            Some(direction.upward(*rows[row].metrics.get(name.as_str())?))
        });
        // Adding zero turns -0 into 0, which would otherwise sort apart from it.
        let value = study.spec.direction.upward(value) + 0.0;
        Self {
            row,
            length: rows[row].length,
            is_confirmed: false,
            value,
            further: further.collect(),
        }
    }

    fn best_first(&self, other: &Self) -> Ordering {
        let by_further = other
            .further
            .partial_cmp(&self.further)
            .unwrap_or(Ordering::Equal);
        (other.length, other.is_confirmed)
            .cmp(&(self.length, self.is_confirmed))
            .then(other.value.total_cmp(&self.value))
            .then(by_further)
    }
}

/// Ranks the rows that are not excluded, and marks the front. Returns the positions of the rows
/// that their own runs do not exclude, as those runs order them.
pub fn rank(study: &Study, rows: &mut [Row], scales: &Scales) -> Vec<usize> {
    let own_values = own_values(rows, &scales.own);
    let mut leaders = Vec::new();
    for (position, value) in own_values.iter().enumerate() {
        leaders.extend(value.map(|value| Place::new(study, rows, position, value)));
    }
    leaders.sort_by(Place::best_first);

    let mut places = places(study, rows, &own_values, &scales.confirmed);
    places.sort_by(Place::best_first);
    // A row that only its longer confirmation redeems has nothing to be compared with.
    for row in rows.iter_mut().filter(|row| row.status.is_ok()) {
        row.status = Err(row.excluded_by_own_runs.unwrap_or(Excluded::NoScore));
    }
    for (rank, place) in (1..).zip(&places) {
        rows[place.row].status = Ok(rank);
    }
    if !study.spec.metric.also.is_empty() {
        mark_front(rows, places);
    }
    leaders.into_iter().map(|place| place.row).collect()
}

/// For each row that its own runs do not exclude: its estimate, or else its score on shared seeds.
fn own_values(rows: &[Row], scale: &Scale) -> Vec<Option<f64>> {
    let is_candidate = |row: &&Row| row.excluded_by_own_runs.is_none();
    let references = Reference::by_length(rows.iter().filter(is_candidate), |row| &row.own, scale);
    let value = |row: &Row| match row.estimate {
        _ if !is_candidate(&row) => None,
        Some(estimate) => Some(estimate.mean),
        None => references.get(&row.length)?.value_of(&row.own),
    };
    rows.iter().map(value).collect()
}

/// Confirmed rows go first if leaders were confirmed. While only rows that the user named are, being
/// confirmed says nothing about being good, so their confirmed means compete with the others'
/// scores. Means of longer runs cannot even do that, and are passed over.
fn places(study: &Study, rows: &[Row], own_values: &[Option<f64>], scale: &Scale) -> Vec<Place> {
    let confirmed = || {
        rows.iter()
            .filter(|row| row.status.is_ok() && row.confirmed.is_some())
    };
    let has_finalists = confirmed()
        .flat_map(|row| &row.trials)
        .any(|trial| study.finalists.contains(&trial.id));
    let confirms_longer = study
        .spec
        .confirm
        .is_some_and(|confirm| confirm.max_step.is_some());
    let uses_confirmations = has_finalists || !confirms_longer;
    let references = Reference::by_length(confirmed(), |row| &row.confirmations, scale);

    let mut places = Vec::new();
    for (position, row) in rows
        .iter()
        .enumerate()
        .filter(|(_, row)| row.status.is_ok())
    {
        let is_confirmed = row.confirmed.is_some() && uses_confirmations;
        let value = match references.get(&row.length) {
            Some(reference) if is_confirmed => reference.value_of(&row.confirmations),
            _ => own_values[position],
        };
        if let Some(value) = value {
            let place = Place::new(study, rows, position, value);
            places.push(Place {
                is_confirmed: is_confirmed && has_finalists,
                ..place
            });
        }
    }
    places
}

/// The scores that all others are compared with: the best of those with the most runs.
///
/// Some seeds are easier than others, so a mean over fewer seeds may be higher by that alone. Each
/// configuration is therefore placed by how far it leads the reference on the runs that both have.
/// Where all have the same seeds, or none in common, that is simply their own score.
struct Reference<'s, 'a> {
    scores: &'s Scores<'a>,
    scale: &'s Scale,
    value: f64,
}

impl<'s, 'a> Reference<'s, 'a> {
    fn by_length(
        rows: impl Iterator<Item = &'s Row<'a>> + Clone,
        scores_of: fn(&'s Row<'a>) -> &'s Scores<'a>,
        scale: &'s Scale,
    ) -> BTreeMap<Step, Self> {
        let lengths: BTreeSet<Step> = rows.clone().map(|row| row.length).collect();
        let reference_at = |length| {
            let alike = rows.clone().filter(move |row| row.length == length);
            Some((length, Self::among(alike.map(scores_of), scale)?))
        };
        lengths.into_iter().filter_map(reference_at).collect()
    }

    fn among(
        candidates: impl Iterator<Item = &'s Scores<'a>> + Clone,
        scale: &'s Scale,
    ) -> Option<Self> {
        let most_runs = candidates.clone().map(|scores| scores.0.len()).max()?;
        let fullest = candidates.filter(|scores| scores.0.len() == most_runs);
        let valued = fullest.filter_map(|scores| {
            Some(Self {
                scores,
                scale,
                value: scores.value(scale)?,
            })
        });
        valued.max_by(|a, b| scale.direction.compare(a.value, b.value))
    }

    fn value_of(&self, scores: &Scores) -> Option<f64> {
        let own_value = scores.value(self.scale)?;
        let key = |each: &RunScore| (each.task, each.seed());
        if scores.0.iter().map(key).eq(self.scores.0.iter().map(key)) {
            return Some(own_value);
        }
        let shared_with = |scores: &Scores<'_>, other: &Scores<'_>| -> Vec<(usize, f64)> {
            let keys: HashSet<_> = other.0.iter().map(key).collect();
            let shared = scores.0.iter().filter(|each| keys.contains(&key(each)));
            shared.map(|each| (each.task, each.score)).collect()
        };
        let ours = shared_with(scores, self.scores);
        let shared_tasks: HashSet<usize> = ours.iter().map(|(task, _)| *task).collect();
        if ours.len() == self.scores.0.len() || shared_tasks.len() < scores.covered_tasks() {
            return Some(own_value);
        }
        let theirs = shared_with(self.scores, scores);
        let lead =
            self.scale.combine(ours.into_iter())? - self.scale.combine(theirs.into_iter())?;
        Some((self.value + lead).clamp(f64::MIN, f64::MAX))
    }
}

/// The front holds the rows that no other matches in the ranking and on every objective of `also`
/// while beating it on one.
fn mark_front(rows: &mut [Row], mut best_first: Vec<Place>) {
    let longest = best_first.first().map(|place| place.length);
    best_first.retain(|place| Some(place.length) == longest);
    let mut members = Vec::new();
    let mut points = Vec::new();
    let mut level = 0.0;
    for tied in best_first.chunk_by(|a, b| (a.is_confirmed, a.value) == (b.is_confirmed, b.value)) {
        level -= 1.0;
        for place in tied {
            let Some(further) = &place.further else {
                continue;
            };
            members.push(place.row);
            points.push([&[level], further.as_slice()].concat());
        }
    }
    for position in statistics::front(&points) {
        rows[members[position]].is_on_front = true;
    }
}

/// The positions of all rows in the order of a leaderboard. Those that can be the best come first.
/// The rest follow by score, pruned ones later and by how far they came, since an early score says
/// less.
pub fn listing_order(study: &Study, rows: &[Row]) -> Vec<usize> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Section {
        Ranked(usize),
        Scored,
        Pruned(Reverse<Distance>),
        Failed,
        NoResult,
    }
    let section = |row: &Row| match row.status {
        Ok(rank) => Section::Ranked(rank),
        _ if row.score.is_none() && row.failed > 0 => Section::Failed,
        _ if row.score.is_none() => Section::NoResult,
        _ if row.state == State::Pruned => Section::Pruned(Reverse(Distance::of(study, row))),
        _ => Section::Scored,
    };
    let sections: Vec<Section> = rows.iter().map(section).collect();
    let score = |position: usize| rows[position].score.map_or(0.0, |score| score.mean);
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by(|a, b| {
        sections[*a]
            .cmp(&sections[*b])
            .then(study.spec.direction.compare(score(*b), score(*a)))
    });
    order
}

/// How far a pruned trial came. The step of the report that was judged does not count, since two
/// runs may cross one rung at different steps.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Distance {
    completed_runs: usize,
    rung: Option<Step>,
}

impl Distance {
    fn of<'a>(study: &'a Study, row: &Row<'a>) -> Self {
        let in_state = |state| row.own_runs(study).filter(move |run| run.state == state);
        let rungs = in_state(State::Pruned).filter_map(|run| Some(run.verdicts.last()?.rung));
        Self {
            completed_runs: in_state(State::Completed).count(),
            rung: rungs.max(),
        }
    }
}
