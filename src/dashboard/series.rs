//! The cells of a grid that differ only in a parameter named `seed`, and so share one mean.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::axes::{self, SEED};
use crate::assessment::Row;
use crate::space;
use crate::spec::Mode;
use crate::statistics::Sample;
use crate::study::{State, Study, TrialId};
use crate::view;

/// The entries of each series, in the order first met. It is `None` unless the study is a grid that varies `seed`.
pub fn of<'a>(study: &Study, entries: &'a [Row<'a>]) -> Option<Vec<Vec<&'a Row<'a>>>> {
    let mut names = view::varying_names(study);
    if study.spec.mode != Mode::Grid || !names.contains(&SEED) {
        return None;
    }
    names.retain(|name| *name != SEED && !axes::is_derived(study, name));
    let mut series: IndexMap<Vec<_>, Vec<&Row>> = IndexMap::new();
    for entry in entries {
        let key = names
            .iter()
            .map(|name| entry.trial.params.get(*name).map(space::Value::identity));
        series.entry(key.collect()).or_default().push(entry);
    }
    Some(series.into_values().collect())
}

/// The series with the best mean, and the next one. As in a table, one with a cell that breaks `require` cannot win.
pub fn best(study: &Study, entries: &[Row]) -> Option<Value> {
    let mean = |cells: &Vec<&Row>| {
        let completed = cells.iter().filter(|cell| cell.state == State::Completed);
        let trials: Vec<TrialId> = cells.iter().map(|cell| cell.trial.id).collect();
        Some((
            Sample::of(completed.filter_map(|cell| Some(cell.score?.mean)))?,
            trials,
        ))
    };
    let series = of(study, entries)?;
    let feasible = series
        .iter()
        .filter(|cells| cells.iter().all(|cell| cell.breach.is_none()));
    let mut means: Vec<_> = feasible.filter_map(mean).collect();
    let upward = |sample: &Sample| study.spec.direction.upward(sample.mean);
    means.sort_by(|a, b| upward(&b.0).total_cmp(&upward(&a.0)));
    let (best, trials) = means.first()?;
    let next = means.get(1).map(|(next, trials)| {
        json!({"trial": trials[0], "is_tied": best.minus(next).is_none_or(|lead| lead.value.abs() <= lead.margin)})
    });
    let margin = best.interval().map(|interval| interval.margin);
    Some(json!({"trials": trials, "mean": best.mean, "n": best.n, "margin": margin, "next": next}))
}
