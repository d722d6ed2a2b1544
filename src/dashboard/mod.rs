//! Shows a study in a browser: one page, served live or written as a file.
//!
//! The page in `assets` draws two kinds of JSON: a `snapshot` of the whole study, and the `detail` of one trial.
//! Unlike an export, they may change with any build, since the page always comes from the same binary.

mod axes;
mod band;
mod compute;
mod curves;
mod detail;
mod page;
mod reader;
mod secrets;
mod server;
mod snapshot;
#[cfg(test)]
mod tests;
mod thin;

pub use page::DOCTYPE;
pub use reader::PageReader;
pub use server::DashboardServer;
