//! The flags of the commands that start runs, and what they ask of the engine.

use std::time::Instant;

use crate::cli::load::StudyFile;
use crate::engine::{Settlement, StudyRequest};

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
    #[arg(long, conflicts_with_all = ["accept_changes", "rerun_outdated", "repair"])]
    pub fresh: bool,
    #[command(flatten)]
    pub edits: EditFlags,
    /// Run the failed runs again
    #[arg(long)]
    pub retry_failed: bool,
    /// Go on from the good part of a damaged journal, keeping a copy of the whole
    #[arg(long)]
    pub repair: bool,
    #[command(flatten)]
    pub detach: Detach,
    /// Go on with the stored snapshot, whatever has become of the code.
    #[arg(skip)]
    pub keeps_code: bool,
    /// This process is a job of `tune submit`.
    #[arg(skip)]
    pub job: Option<SubmittedJob>,
}

/// What becomes of the results from before an edit.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct EditFlags {
    /// The edit does not affect scores: the earlier results count as current
    #[arg(long, conflicts_with = "rerun_outdated")]
    accept_changes: bool,
    /// The edit affects scores: set the earlier results aside, and train again
    #[arg(long)]
    rerun_outdated: bool,
}

impl EditFlags {
    pub fn settlement(self) -> Option<Settlement> {
        if self.accept_changes {
            Some(Settlement::AcceptChanges)
        } else if self.rerun_outdated {
            Some(Settlement::RerunOutdated)
        } else {
            None
        }
    }
}

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Detach {
    /// Go on away from the terminal, and return once the study has started
    #[arg(long = "detach")]
    pub is_asked: bool,
    /// What `--detach` starts this program with
    #[arg(long = "detached", hide = true)]
    pub is_done: bool,
}

#[derive(Clone, Copy)]
pub struct SubmittedJob {
    /// `None` if it has no limit.
    pub ends: Option<Instant>,
}

pub fn request(file: &StudyFile, flags: &Flags) -> StudyRequest {
    let root = pathdiff::diff_paths(&file.root, &file.dir).unwrap_or_else(|| file.root.clone());
    StudyRequest {
        source: file.source.clone(),
        root: root.to_string_lossy().into_owned(),
        // Short enough to type into `study_seed`.
        drawn_seed: u64::from(getrandom::u32().unwrap_or_else(|_| std::process::id())) % 1_000_000,
        unix_time: std::time::UNIX_EPOCH
            .elapsed()
            .map_or(0, |elapsed| elapsed.as_secs()),
        nonce: getrandom::u32().map_or(0, u64::from),
        settlement: flags.edits.settlement(),
        retry_failed: flags.retry_failed,
        time_left: flags
            .job
            .and_then(|job| job.ends)
            .map(|ends| ends.saturating_duration_since(Instant::now())),
        ..StudyRequest::default()
    }
}
