//! Which cells of a table are marked. The mark goes only to what the assessment could name as the
//! best, and where a table shows a study's whole configurations, to the one that it does name.

use std::borrow::Cow;

use serde::Serialize;

use super::dataset::Dataset;
use super::grouping::{Headings, ResultsQuery};
use super::seeds::SeedResult;
use super::statistic::Statistic;
use super::summary::{IntervalMethod, Summary};
use crate::assessment::{Assessment, Environment, Row};
use crate::spec::{Aggregate, Direction};
use crate::study::Purpose;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CellMark {
    /// It is the best of its column.
    Best,
    /// The seeds cannot tell it from the best.
    Tied,
}

pub struct Eligibility<'d, 'a> {
    /// For each study. A configuration spans the columns if those are its environments.
    of_cells: Vec<Cow<'d, Assessment<'a>>>,
    /// For each study. A configuration spans the columns, whatever they are.
    of_rows: Vec<Cow<'d, Assessment<'a>>>,
    /// `None` if neither end is known to be better.
    direction: Option<Direction>,
    /// A row's aggregate is what the assessment ranks by.
    shows_assessment: bool,
    interval: IntervalMethod,
}

/// For each cell of a column, the best configuration in it, if all in it can be the best.
pub struct Column<'r, 'a> {
    contenders: Vec<Option<Contender<'r, 'a>>>,
    direction: Option<Direction>,
    goes_by_rank: bool,
    takes_intervals: bool,
}

#[derive(Clone, Copy)]
struct Contender<'r, 'a> {
    row: &'r Row<'a>,
    is_alone: bool,
    is_confirmed: bool,
}

impl<'d, 'a> Eligibility<'d, 'a> {
    pub fn new(
        dataset: &'d Dataset<'a>,
        query: &ResultsQuery,
        columns: &Headings,
        has_own_ranges: bool,
    ) -> Self {
        let across = |guessed: &'d Assessment<'a>, name: Option<&String>| {
            if guessed.layout.environment.as_ref() == name || guessed.study.spec.tasks.is_some() {
                return Cow::Borrowed(guessed);
            }
            let environment = name.map_or(Environment::None, |name| Environment::Named(name));
            Cow::Owned(Assessment::across(guessed.study, environment))
        };
        let split = columns.names.first();
        let of_cells = |guessed: &'d Assessment<'a>| {
            across(
                guessed,
                split.filter(|name| guessed.task_parameter() == Some(*name)),
            )
        };
        let spec = &dataset.studies[0].study.spec;
        let statistic = match spec
            .tasks
            .as_ref()
            .map(|tasks| tasks.aggregate)
            .unwrap_or_default()
        {
            Aggregate::Mean => Some(Statistic::Mean),
            Aggregate::Iqm => Some(Statistic::Iqm),
            Aggregate::Median => Some(Statistic::Median),
            Aggregate::Worst => None,
        };
        let takes_every_run = query.conditions.is_empty() && query.pooled.is_empty();
        let is_setting = |name: &String| {
            ["trial", "role"].contains(&name.as_str())
                || spec
                    .space
                    .parameters
                    .iter()
                    .any(|each| each.names().any(|own| own == name))
        };
        let has_configurations = query
            .compared
            .iter()
            .all(|name| is_setting(name) && !dataset.assessments[0].layout.seeds.contains(name));
        let has_tasks_as_columns = spec
            .tasks
            .as_ref()
            .is_none_or(|tasks| split == Some(&tasks.name));
        Self {
            of_cells: dataset.assessments.iter().map(of_cells).collect(),
            of_rows: dataset
                .assessments
                .iter()
                .map(|guessed| across(guessed, split))
                .collect(),
            direction: match &dataset.metric {
                Some(metric) => metric.direction,
                None => Some(spec.direction),
            },
            shows_assessment: dataset.studies.len() == 1
                && dataset.metric.is_none()
                && statistic == Some(query.statistic)
                && has_own_ranges
                && takes_every_run
                && has_configurations
                && has_tasks_as_columns,
            interval: query.interval,
        }
    }

    /// `cells` holds the seeds of each cell.
    pub fn column(&self, cells: Vec<Vec<&SeedResult>>) -> Column<'_, 'a> {
        self.column_by(&self.of_cells, cells, false)
    }

    /// The column of aggregates. `rows` holds the seeds of each row.
    pub fn whole_rows(&self, rows: Vec<Vec<&SeedResult>>) -> Column<'_, 'a> {
        self.column_by(&self.of_rows, rows, self.shows_assessment)
    }

    fn column_by<'r>(
        &self,
        assessments: &'r [Cow<Assessment<'a>>],
        cells: Vec<Vec<&SeedResult>>,
        goes_by_rank: bool,
    ) -> Column<'r, 'a> {
        let contender = |seeds: Vec<&SeedResult>| {
            let scored: Vec<&SeedResult> = seeds
                .into_iter()
                .filter(|seed| seed.score.is_some())
                .collect();
            let rows = scored
                .iter()
                .map(|seed| Some(assessments[seed.study].row_of(seed.trial?)));
            let rows: Vec<&Row> = rows.collect::<Option<_>>()?;
            if rows.iter().any(|row| row.status.is_err())
                || scored.iter().any(|seed| seed.set_aside.is_some())
            {
                return None;
            }
            let row = *rows.iter().min_by_key(|row| row.rank())?;
            Some(Contender {
                row,
                is_alone: rows.iter().all(|other| other.trial.id == row.trial.id),
                is_confirmed: scored.iter().any(|seed| seed.purpose == Purpose::Confirm),
            })
        };
        Column {
            contenders: cells.into_iter().map(contender).collect(),
            direction: self.direction,
            goes_by_rank,
            takes_intervals: goes_by_rank && self.interval == IntervalMethod::SmallSample,
        }
    }
}

impl Column<'_, '_> {
    /// For each cell, the assessment's own score and interval, where the cell shows that very thing.
    /// `is_confirmed` says whose scale the table has.
    pub fn assessed(&self, is_confirmed: bool) -> impl Iterator<Item = Option<Summary>> {
        self.contenders.iter().map(move |contender| {
            let Contender {
                row,
                is_alone,
                is_confirmed: shows_confirmation,
            } = (*contender)?;
            if !self.takes_intervals || !is_alone || shows_confirmation != is_confirmed {
                return None;
            }
            if is_confirmed {
                row.confirmed
            } else {
                row.score
            }
            .map(Summary::from)
        })
    }

    /// A column with a single result has nothing to compare, and gets no marks.
    pub fn marks(&self, summaries: &[Option<Summary>]) -> Vec<Option<CellMark>> {
        let Some(direction) = self.direction else {
            return vec![None; summaries.len()];
        };
        let cells = self
            .contenders
            .iter()
            .zip(summaries)
            .map(|(contender, summary)| contender.zip(*summary));
        let cells: Vec<Option<(Contender, Summary)>> = cells.collect();
        let best = cells
            .iter()
            .flatten()
            .min_by(|(one, ours), (other, theirs)| {
                if self.goes_by_rank {
                    one.row.rank().cmp(&other.row.rank())
                } else {
                    other
                        .is_confirmed
                        .cmp(&one.is_confirmed)
                        .then(direction.compare(theirs.value, ours.value))
                }
            });
        let has_rivals = summaries.iter().flatten().count() > 1;
        let mark = |cell: &Option<(Contender, Summary)>| {
            let ((contender, summary), (winner, best)) = (cell.as_ref()?, best?);
            if !has_rivals || (winner.is_confirmed && !contender.is_confirmed) {
                None
            } else if summary.value == best.value
                && (!self.goes_by_rank || contender.row.rank() == winner.row.rank())
            {
                Some(CellMark::Best)
            } else if summary.value == best.value || !summary.differs_from(best) {
                Some(CellMark::Tied)
            } else {
                None
            }
        };
        cells.iter().map(mark).collect()
    }
}
