//! `tune export`.

use std::io::IsTerminal;
use std::process::ExitCode;

use super::reading::{self, Named};
use crate::assessment::Assessment;
use crate::export::csv::Sheet;
use crate::export::{json, optuna};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune export study.toml --format json > study.json
  tune export study.toml --format csv --curves > curves.csv
  tune export study.toml --format optuna > study.log && optuna-dashboard study.log")]
pub struct ExportArgs {
    #[command(flatten)]
    study: Named,
    /// JSON holds everything; CSV has a row per run; optuna is a journal file for Optuna and its dashboard
    #[arg(long, value_enum, default_value = "json")]
    format: Format,
    /// Give CSV a row per report (JSON always holds the curves)
    #[arg(long)]
    curves: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Csv,
    Optuna,
}

pub fn execute(args: ExportArgs) -> anyhow::Result<ExitCode> {
    let opened = args.study.open()?;
    let sheet = || {
        Sheet::new(
            opened.stored(),
            reading::stdout(),
            std::io::stdout().is_terminal(),
        )
    };
    match args.format {
        Format::Json => json::write(
            &mut reading::stdout(),
            &json::export(opened.stored(), &Assessment::of(&opened.study)),
        )?,
        Format::Csv if args.curves => sheet().write_curves()?,
        Format::Csv => sheet().write_runs()?,
        Format::Optuna => {
            optuna::write(&mut reading::stdout(), opened.stored())?;
            optuna::caveat(&opened.study)
                .iter()
                .for_each(|caveat| reading::note(&format!("warning: {caveat}")));
        }
    }
    Ok(ExitCode::SUCCESS)
}
