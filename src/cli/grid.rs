//! `tune grid`: a grid with no study file.

use std::process::ExitCode;

use super::sweep::{Sweep, SweepFlags};
use crate::spec::Mode;

const EXAMPLES: &str = "\
Run it again with more values or seeds, and only the missing runs start. A Hydra multirun line is understood as it stands.

Examples:
  tune grid --seeds 3 lr=1e-3,1e-4 batch=64,256 -- python train.py
  tune grid -- python app.py -m db=mysql,postgres 'depth=range(2,8,2)'
  tune status train.tune";

/// Run a command on every combination of some values, with no study file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct GridArgs {
    #[command(flatten)]
    flags: SweepFlags,
    /// A parameter and its values, passed as typed. A comma in brackets or after a backslash is part of the value
    #[arg(value_name = "NAME=V1,V2")]
    axes: Vec<String>,
    /// The command, after `--`
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn execute(args: GridArgs) -> anyhow::Result<ExitCode> {
    let sweep = Sweep {
        mode: Mode::Grid,
        trials: None,
        flags: &args.flags,
        axes: &args.axes,
        command: &args.command,
    };
    sweep.run()
}
