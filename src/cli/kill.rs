//! `tune kill`.

use std::process::ExitCode;

use super::control;
use super::reading::NamedTrial;
use crate::engine::ControlRequest;
use crate::study::TrialId;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune kill study.toml 12")]
pub struct KillArgs {
    #[command(flatten)]
    named: NamedTrial,
}

pub fn execute(KillArgs { named }: KillArgs) -> anyhow::Result<ExitCode> {
    Ok(control::tell(
        &control::carry_out(
            &named.study.dir()?,
            &ControlRequest::Kill(TrialId(named.trial)),
        )?
        .text,
    ))
}
