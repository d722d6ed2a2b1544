//! `tune clean`.

use std::process::ExitCode;

use anyhow::{bail, ensure};

use super::reading::Named;
use super::{Usage, control};
use crate::assessment::Assessment;
use crate::folders::Machine;
use crate::folders::deletion::{Deletion, Found};
use crate::spec::{Keep, run_glob};
use crate::terminal;
use crate::view::text;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune clean study.toml --files 'checkpoint-*' --dry-run
  tune clean study.toml --top 1 --files '**/*.ckpt'")]
pub struct CleanArgs {
    #[command(flatten)]
    study: Named,
    /// How many of the best trials keep all their files [default: `[run] keep`, or 3]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// What to delete of the others, under each run's folder; may be repeated [default: `[run] keep`]
    #[arg(long, value_name = "GLOB", value_parser = run_glob)]
    files: Vec<String>,
    /// List the files, and delete nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn execute(args: CleanArgs) -> anyhow::Result<ExitCode> {
    // `tune extend` and `tune fork` wait for the same turn, so no run is taken up meanwhile.
    let _turn = if args.dry_run {
        None
    } else {
        Some(control::wait_for_turn(&args.study.dir()?)?)
    };
    let opened = args.study.open()?;
    let keep = opened.study.spec.run.keep.as_ref();
    let top = args
        .top
        .or(keep.map(|keep| keep.top))
        .unwrap_or(Keep::DEFAULT_TOP);
    let globs = match keep {
        _ if !args.files.is_empty() => &args.files,
        Some(keep) => &keep.files,
        None => bail!(Usage(
            "no files are named\n  = hint: name them, as in `--files 'checkpoint-*'`".to_owned()
        )),
    };
    let assessment = Assessment::of(&opened.study);
    let runs = assessment.disposable_runs(top as usize);

    let (mut files, mut bytes, mut failures) = (0, 0, Vec::new());
    for found in Deletion::new(&opened.study, &opened.dir, &runs, globs).find() {
        match found.and_then(|found| Ok((found.files.len(), clean(&found, args.dry_run)?))) {
            Ok((more_files, more_bytes)) => {
                files += more_files;
                bytes += more_bytes;
            }
            Err(error) => failures.push(format!("cannot clean {error:#}")),
        }
    }
    control::tell(&format!(
        "{} {} ({}) of the {} that can no longer be among the best {top}",
        if args.dry_run {
            "would delete"
        } else {
            "deleted"
        },
        text::count(files, "file"),
        text::bytes(bytes),
        text::count(runs.len(), "run"),
    ));
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(ExitCode::SUCCESS)
}

/// Returns the size of the files.
fn clean(found: &Found, only_lists: bool) -> anyhow::Result<u64> {
    let bytes = found.bytes()?;
    if !only_lists {
        return found.delete().map(|()| bytes);
    }
    for file in &found.files {
        control::tell(&match &found.machine {
            Machine::This => terminal::path(file),
            Machine::Ssh { host, .. } => format!("{host}:{}", file.display()),
        });
    }
    Ok(bytes)
}
