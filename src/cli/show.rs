//! `tune show`.

use std::process::ExitCode;

use super::reading::{self, NamedTrial, WantedRun};
use crate::assessment::Assessment;
use crate::export::json;
use crate::journal::curves::Curve;
use crate::study::State;
use crate::terminal::trial;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune show study.toml 12")]
pub struct ShowArgs {
    #[command(flatten)]
    named: NamedTrial,
    #[command(flatten)]
    run: WantedRun,
    /// Print the trial as `tune export` has it
    #[arg(long)]
    json: bool,
}

pub fn execute(args: ShowArgs) -> anyhow::Result<ExitCode> {
    let opened = args.named.study.open()?;
    let chosen = opened.trial(args.named.trial)?;
    let run = opened.run(chosen, &args.run, &[State::Failed])?;
    if args.json {
        let assessment = Assessment::of(&opened.study);
        let entry = assessment.of_trial(chosen);
        json::write(
            &mut reading::stdout(),
            &json::trial(opened.stored(), &entry),
        )?;
    } else {
        let curve = run
            .map(|run| Curve::open(&opened.dir, run.id)?.series(None))
            .transpose()?;
        reading::print(|page| {
            trial::write(page, opened.stored(), chosen, run.zip(curve.as_deref()))
        })?;
    }
    Ok(ExitCode::SUCCESS)
}
