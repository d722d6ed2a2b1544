//! `tune reload`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;

use super::load::{self, key_of};
use super::run::EditFlags;
use super::{Usage, control};
use crate::engine::ControlRequest;
use crate::fleet::hosts_of;
use crate::journal;
use crate::spec::{Hosts, Spec};
use crate::study::{Closing, Study};
use crate::view::{normalized, text};
use crate::wire::Resources;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tune reload study.toml\n  tune reload study.toml --set trials=200"
)]
pub struct ReloadArgs {
    /// A study file or a study directory
    study: PathBuf,
    /// Override a key of the study file, on top of the overrides that the study runs with
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    #[command(flatten)]
    edits: EditFlags,
}

pub fn execute(args: ReloadArgs) -> anyhow::Result<ExitCode> {
    let dir = load::study_dir(&args.study)?;
    let _turn = control::wait_for_turn(&dir)?;
    let Study {
        source: stored,
        root,
        spec,
        ..
    } = journal::read(&dir)?;
    let root = normalized(&dir.join(root));
    let beside = load::path_of(&stored, &root);
    // A study directory stands for the file that it was started from, if there is one.
    let path = if args.study.is_dir() && beside.is_file() {
        &beside
    } else {
        &args.study
    };
    let mut kept = if path.is_dir() {
        Vec::new()
    } else {
        stored.overrides
    };
    kept.retain(|earlier| {
        !args
            .overrides
            .iter()
            .any(|new| key_of(new) == key_of(earlier))
    });
    let mut file = load::study_file(path, &[kept.as_slice(), &args.overrides].concat())?;
    ensure!(
        file.root == root,
        Usage(format!(
            "the study was started from a file in {}, and only a restart can move it",
            root.display()
        ))
    );
    file.source.name = stored.name;

    let secrets = file.spec.secrets();
    let request = ControlRequest::Reload {
        source: Box::new(file.source),
        settlement: args.edits.settlement(),
        earlier: Default::default(),
    };
    let mut done = control::carry_out(&dir, &request)?;
    let today = journal::read(&dir)?;
    journal::set_privacy(&dir, spec.private, today.spec.private)?;
    done.text.extend(
        kept.iter()
            .map(|setting| format!("\n`--set {}` from before still holds", key_of(setting))),
    );
    if !done.is_running {
        done.text += "\nthe study is not running";
        if today.closing == Some(Closing::Interrupted) {
            let study = text::shell_word(&args.study.to_string_lossy());
            let overrides: String = [kept, args.overrides]
                .concat()
                .iter()
                .map(|setting| format!(" --set {}", secrets.shell_word(setting)))
                .collect();
            done.text += &format!("; `tune {study}{overrides}` goes on with it");
        }
    }
    Ok(control::tell(&done.text))
}

/// Refuses a reload that cannot work in the process that runs the study.
pub fn check_here(study: &Study, request: &ControlRequest) -> Result<(), String> {
    let ControlRequest::Reload { source, .. } = request else {
        return Ok(());
    };
    let spec = Spec::parse_to_run(source).map_err(|error| error.to_string())?;
    let asks_for_jobs = |spec| matches!(hosts_of(spec), Hosts::Slurm(_));
    if asks_for_jobs(&spec) != asks_for_jobs(&study.spec) {
        return Err(
            "adding or removing `[slurm]` needs a restart\n  = hint: `tune stop --drain` lets the live runs end first"
                .to_owned(),
        );
    }
    let changed = own_resources(&spec).filter(|today| Some(*today) != own_resources(&study.spec));
    changed.map_or(Ok(()), crate::agent::check_resources)
}

/// What the study asks of this machine, where its agent would see the same cards as this process does.
fn own_resources(spec: &Spec) -> Option<&Resources> {
    match hosts_of(spec) {
        Hosts::Here => Some(&spec.resources).filter(|_| std::env::var_os("SLURM_JOB_ID").is_none()),
        Hosts::Ssh(ssh) => ssh
            .hosts
            .iter()
            .find(|host| host.name == "local" && host.setup.is_none())
            .map(|host| &host.resources),
        Hosts::Slurm(_) => None,
    }
}
