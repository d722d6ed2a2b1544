//! `tune best`.

use std::process::ExitCode;

use super::reading::{self, Named};
use crate::export::json;
use crate::terminal::best;

const DEFAULT_TOP: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune best study.toml --top 3")]
pub struct Args {
    #[command(flatten)]
    study: Named,
    /// List this many trials, each with its command [default: 5, and the winner's command]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let opened = args.study.open()?;
    let (top, commands) = args.top.map_or((DEFAULT_TOP, 1), |top| (top as usize, top as usize));
    if args.json {
        json::write(&mut reading::stdout(), &json::best(opened.stored(), top))?;
    } else {
        reading::print(|page| best::write(page, opened.stored(), top, commands))?;
    }
    Ok(if opened.study.ranking().is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
