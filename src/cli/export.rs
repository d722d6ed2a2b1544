//! `tune export`.

use std::io::IsTerminal;
use std::process::ExitCode;

use super::Usage;
use super::reading::{self, Named};
use crate::assessment::Assessment;
use crate::export::csv::{Encoding, Sheet};
use crate::export::{json, optuna};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune export study.toml --format json > study.json
  tune export study.toml --format csv --trials > trials.csv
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
    /// Give CSV a row per trial, with its rank
    #[arg(long, conflicts_with = "curves")]
    trials: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Json,
    Csv,
    Optuna,
    /// The tables of CSV with their types, for `tune_client.load` of the same release.
    #[value(hide = true)]
    Python,
}

pub fn execute(args: ExportArgs) -> anyhow::Result<ExitCode> {
    if args.trials && matches!(args.format, Format::Json | Format::Optuna) {
        return Err(Usage("`--trials` needs `--format csv`".to_owned()).into());
    }
    let opened = args.study.open()?;
    let write_table = |encoding| {
        let sheet = Sheet::new(opened.stored(), reading::stdout(), encoding);
        if args.trials {
            sheet.write_trials()
        } else if args.curves {
            sheet.write_curves()
        } else {
            sheet.write_runs()
        }
    };
    match args.format {
        Format::Json => json::write(
            &mut reading::stdout(),
            &json::export(opened.stored(), &Assessment::of(&opened.study)),
        )?,
        Format::Csv => write_table(Encoding::Csv {
            is_terminal: std::io::stdout().is_terminal(),
        })?,
        Format::Python => write_table(Encoding::Python)?,
        Format::Optuna => {
            optuna::write(&mut reading::stdout(), opened.stored())?;
            optuna::caveat(&opened.study)
                .iter()
                .for_each(|caveat| reading::note(&format!("warning: {caveat}")));
        }
    }
    Ok(ExitCode::SUCCESS)
}
