//! The numbers of a results table and of a figure of learning curves, over the runs of one study or several.
//!
//! `dataset` lists every seed with its parameters, `grouping` chooses and groups them by the names that the user
//! gave, and `table` and `curves` summarise each group with `summary`.

mod bootstrap;
mod curves;
mod dataset;
mod factor;
mod grouping;
mod marks;
mod metric;
mod names;
mod roles;
mod seeds;
mod statistic;
mod summary;
mod table;
#[cfg(test)]
mod tests;

pub use curves::{CurvePanel, CurvePoint, CurveSet, MeanCurve};
pub use dataset::{Dataset, NamedStudy, OtherMetric};
pub use factor::Level;
pub use grouping::{GroupingError, Headings, ResultsQuery};
pub use marks::CellMark;
pub use names::{metric_name, study_name};
pub use seeds::SeedCounts;
pub use statistic::Statistic;
pub use summary::{IntervalMethod, Summary};
pub use table::{ResultsTable, TableCell, TableRow};
