//! `tune init`: writes a commented study file to start from.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};

use super::Usage;
use crate::view::text;

const STUDY: &str = include_str!("init.toml");

/// Write a commented study file to start from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune init lunar.toml")]
pub struct InitArgs {
    /// The file to write, or the folder to write study.toml in. No file is ever overwritten
    #[arg(default_value = "study.toml")]
    file: PathBuf,
}

pub fn execute(args: InitArgs) -> anyhow::Result<ExitCode> {
    let path = if args.file.is_dir() {
        args.file.join("study.toml")
    } else {
        args.file
    };
    let name = path.to_string_lossy();
    let mut file = match std::fs::File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!(Usage(format!(
                "{name} already exists\n  = hint: name another file: tune init other.toml"
            )))
        }
        created => created.with_context(|| format!("cannot create {name}"))?,
    };
    file.write_all(STUDY.as_bytes())
        .with_context(|| format!("cannot write {name}"))?;
    let next = text::shell_words(&["tune", &name, "--dry-run"]);
    let _ = writeln!(
        std::io::stderr(),
        "Wrote {name}. Edit `command` and `[space]`, then check it with: {next}"
    );
    Ok(ExitCode::SUCCESS)
}
