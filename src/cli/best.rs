//! `tune best`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use super::reading::{self, Named};
use crate::export::config::{Config, ConfigFormat};
use crate::export::json;
use crate::terminal::best;
use crate::view::{self, StoredStudy, text};

const DEFAULT_TOP: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune best study.toml --top 3
  tune best study.toml --format yaml > best.yaml")]
pub struct BestArgs {
    #[command(flatten)]
    study: Named,
    /// List this many trials, each with its command [default: 5, and the winner's command]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print only the winner's parameters, as a configuration file with dotted names nested
    #[arg(long, value_enum, conflicts_with_all = ["json", "top"])]
    format: Option<ConfigFormat>,
}

pub fn execute(args: BestArgs) -> anyhow::Result<ExitCode> {
    let opened = args.study.open()?;
    let (top, commands) = args
        .top
        .map_or((DEFAULT_TOP, 1), |top| (top as usize, top as usize));
    if let Some(format) = args.format {
        write_config(opened.stored(), format)?;
    } else if args.json {
        json::write(&mut reading::stdout(), &json::best(opened.stored(), top))?;
    } else {
        reading::print(|page| best::write(page, opened.stored(), top, commands))?;
    }
    Ok(if opened.study.ranking().is_empty() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// Stdout holds only the file, so warnings go to stderr.
fn write_config(stored: StoredStudy, format: ConfigFormat) -> anyhow::Result<()> {
    let study = stored.study;
    view::warnings(study)
        .iter()
        .for_each(|warning| reading::note(&format!("warning: {warning}")));
    let Some(best) = study.ranking().first().copied() else {
        reading::note(&view::why_no_best(study));
        return Ok(());
    };
    let config = Config::of(stored, study.trial(best), format);
    for name in &config.unnested {
        let name = text::printable(name);
        reading::note(&format!(
            "warning: `{name}` is not nested, since the start of its name is a parameter too"
        ));
    }
    for name in &config.indexed {
        let name = text::printable(name);
        reading::note(&format!(
            "warning: the number in `{name}` is written as a key, also where the base has a list"
        ));
    }
    for name in &config.left_out {
        reading::note(&format!(
            "warning: `{}` is none and is left out, since TOML has no null",
            text::printable(name)
        ));
    }
    let mut file = Vec::new();
    config.write(&mut file)?;
    if std::io::stdout().is_terminal() {
        file = String::from_utf8_lossy(&file)
            .lines()
            .flat_map(|line| (text::printable(line) + "\n").into_bytes())
            .collect();
    }
    Ok(std::io::stdout().write_all(&file)?)
}
