//! The flags of the commands that start runs, and what they ask of the engine.

use crate::cli::load::StudyFile;
use crate::engine::StudyRequest;

/// The flags of every command that starts runs.
#[derive(clap::Args, Default)]
pub struct Flags {
    /// Override a key of the study file, such as pruner.kind=asha
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<String>,
    /// Print the commands and the plan, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Move the study's directory aside and start again
    #[arg(long, conflicts_with_all = ["accept_changes", "repair"])]
    pub fresh: bool,
    /// Keep the results although an edit makes new scores incomparable with them
    #[arg(long)]
    pub accept_changes: bool,
    /// Run the failed runs again
    #[arg(long)]
    pub retry_failed: bool,
    /// Go on from the good part of a damaged journal, keeping a copy of the whole
    #[arg(long)]
    pub repair: bool,
}

pub fn request(file: &StudyFile, flags: &Flags) -> StudyRequest {
    let root = pathdiff::diff_paths(&file.root, &file.dir).unwrap_or_else(|| file.root.clone());
    StudyRequest {
        source: file.source.clone(),
        root: root.to_string_lossy().into_owned(),
        // Short enough to type into `study_seed`.
        drawn_seed: u64::from(getrandom::u32().unwrap_or_else(|_| std::process::id())) % 1_000_000,
        unix_time: std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs()),
        retry_failed: flags.retry_failed,
        ..StudyRequest::default()
    }
}
