//! `tune search`: a search with no study file.

use std::process::ExitCode;

use super::sweep::{Sweep, SweepFlags};
use crate::spec::Mode;

const EXAMPLES: &str = "\
The script reports its reward, or `--set metric.pattern=REGEX` reads it from the output. Run it again with more trials to go on. A Hydra multirun line is understood as it stands, and what `main` returns is the score.

Examples:
  tune search --trials 40 lr=log:1e-4:1e-2 depth=int:2:8 optimizer=adam,sgd -- python train.py
  tune search --set direction=minimize -- python app.py -m 'lr=tag(log,interval(1e-4,1e-2))'
  tune best train.tune";

/// Search for the best values in some ranges, with no study file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct SearchArgs {
    /// How many trials the study has in all [default: 50, or as many as fit in a `time_limit`]
    #[arg(long, value_name = "N")]
    trials: Option<String>,
    #[command(flatten)]
    flags: SweepFlags,
    /// A parameter and its range: log:1e-4:1e-2, uniform:0:1, int:2:8, log_int:8:512 or a,b,c
    #[arg(value_name = "NAME=RANGE")]
    axes: Vec<String>,
    /// The command, after `--`
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn execute(args: SearchArgs) -> anyhow::Result<ExitCode> {
    let sweep = Sweep {
        mode: Mode::Search,
        trials: args.trials.as_deref(),
        flags: &args.flags,
        axes: &args.axes,
        command: &args.command,
    };
    sweep.run()
}
