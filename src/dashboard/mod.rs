//! Shows a study in a browser: one page, served live or written as a file.
//!
//! The page in `assets` draws four kinds of JSON: a `snapshot` of the whole study, the `curves` of
//! some trials, the `detail` of one trial, and a grid's results `table`. Unlike an export, they may
//! change with any build, since the page always comes from the same binary. Every rank, winner and
//! interval in them is the assessment's.

mod answer;
mod axes;
mod compute;
mod curves;
mod detail;
mod extra_metrics;
mod failures;
mod file;
mod log;
mod metric;
mod pace;
mod page;
mod reader;
mod rows;
mod secrets;
mod server;
mod slices;
mod snapshot;
mod table;
#[cfg(test)]
mod tests;
mod thin;

pub use page::DOCTYPE;
pub use reader::PageReader;
pub use server::DashboardServer;
