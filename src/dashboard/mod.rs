//! Shows a study in a browser: one page, served live or written as a file.
//!
//! The page in `assets` draws two kinds of JSON: a `snapshot` of the whole study, and the `detail` of one trial.
//! They are private to one build of `tune`, unlike an export.

mod axes;
mod band;
mod compute;
mod curves;
mod detail;
mod page;
mod secrets;
mod server;
mod snapshot;
mod source;
#[cfg(test)]
mod tests;
mod thin;

pub use page::DOCTYPE;
pub use server::Server;
pub use source::Source;

/// Six digits are more than a chart can show, and a third of the bytes.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().ok().filter(|short: &f64| short.is_finite()).unwrap_or(value)
}
