//! A study as a table that pandas and spreadsheets read: a row for each trial, run or report.

mod cells;
mod header;
mod sheet;

pub use cells::{Encoding, number, safe_text};
pub use sheet::Sheet;
