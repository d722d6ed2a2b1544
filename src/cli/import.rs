//! `tune import`: prints the study file for a W&B sweep or a Hydra sweeper.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use super::{Usage, load, reading};
use crate::import::import_sweep;
use crate::spec::{Source, Spec};

/// Print the study file for a W&B sweep or a Hydra sweeper, and name what it cannot carry over
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune import sweep.yaml > study.toml")]
pub struct ImportArgs {
    /// The sweep's YAML or JSON file, or a Hydra config with `hydra.sweeper`
    sweep: PathBuf,
}

pub fn execute(args: ImportArgs) -> anyhow::Result<ExitCode> {
    let refusal = |cause: String| Usage(format!("cannot import {}: {cause}", args.sweep.display()));
    let text = load::text_file(&args.sweep).map_err(refusal)?;
    let imported = import_sweep(&text).map_err(|error| refusal(error.to_string()))?;
    std::io::stdout().write_all(imported.study.as_bytes())?;
    imported
        .notes
        .iter()
        .for_each(|note| reading::note(&format!("note: {note}")));
    // The study is printed even if it has an error, since mending one line is easier than starting again.
    Spec::parse_to_run(&Source {
        name: "the printed study".to_owned(),
        text: imported.study,
        ..Source::default()
    })?;
    Ok(ExitCode::SUCCESS)
}
