//! `tune best`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Context;

use super::reading::{self, Named};
use super::{Usage, fetch};
use crate::assessment::{Assessment, Doubt, Environment, Row, representative_run};
use crate::export::config::{Config, ConfigFormat};
use crate::export::json;
use crate::spec::Mode;
use crate::study::Study;
use crate::terminal::best::{self, CommandForm};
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
    /// Also give each command as a line that works from any folder, with all that tune sets up for a run
    #[arg(long)]
    full: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print only the winner's values as a config file: in the study's base config, if it has one
    #[arg(long, value_enum, conflicts_with_all = ["json", "top"])]
    format: Option<ConfigFormat>,
    /// Print only the winner's folder, after copying it here from its ssh host
    #[arg(long, conflicts_with_all = ["json", "top", "format", "full"])]
    dir: bool,
    /// The parameter of a grid that names the environment, or none [default: one named like env or dataset]
    #[arg(long, value_name = "P")]
    columns: Option<String>,
}

pub fn execute(args: BestArgs) -> anyhow::Result<ExitCode> {
    let opened = args.study.open()?;
    let (top, commands) = args
        .top
        .map_or((DEFAULT_TOP, 1), |top| (top as usize, top as usize));
    let assessment = Assessment::across(
        &opened.study,
        environment(&opened.study, args.columns.as_deref())?,
    );
    if let Some(format) = args.format {
        return write_config(opened.stored(), &assessment, format);
    }
    if args.dir {
        return write_dir(opened.stored(), &assessment);
    }
    if args.json {
        json::write(
            &mut reading::stdout(),
            &json::best(opened.stored(), &assessment, top),
        )?;
    } else {
        let form = if args.full {
            CommandForm::Full
        } else {
            CommandForm::Sufficient
        };
        reading::print(|page| {
            best::write(page, opened.stored(), &assessment, top, commands, form)
        })?;
    }
    Ok(if assessment.best().is_some() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn environment<'a>(study: &Study, columns: Option<&'a str>) -> Result<Environment<'a>, Usage> {
    let Some(name) = columns else {
        return Ok(Environment::Guessed);
    };
    let spec = &study.spec;
    let choices: Vec<&str> = spec.space.axes().map(|axis| axis.name.as_str()).collect();
    if spec.tasks.as_ref().is_some_and(|tasks| tasks.name == name) {
        Ok(Environment::Guessed)
    } else if spec.mode != Mode::Grid || spec.tasks.is_some() {
        Err(Usage(
            "`--columns` is for a grid without `[tasks]`".to_owned(),
        ))
    } else if choices.contains(&name) {
        Ok(Environment::Named(name))
    } else if name == "none" {
        Ok(Environment::None)
    } else {
        Err(Usage(format!(
            "the grid does not vary `{name}`\n  = hint: the choices are {} and none",
            choices.join(", ")
        )))
    }
}

/// Stdout holds only the answer, so warnings go to stderr. A program cannot heed a warning, so it
/// gets no winner that the study's own evidence speaks against.
fn winner_for_programs<'r, 'a>(assessment: &'r Assessment<'a>) -> Option<&'r Row<'a>> {
    let doubts = assessment.doubts();
    for doubt in &doubts {
        let label = if doubt.withholds_winner() {
            "error"
        } else {
            "warning"
        };
        reading::note(&format!(
            "{label}: {}",
            view::warning(assessment.study, doubt)
        ));
    }
    if doubts.iter().any(Doubt::withholds_winner) {
        return None;
    }
    if assessment.best().is_none() {
        reading::note(&view::why_no_best(assessment));
    }
    assessment.best()
}

fn write_dir(stored: StoredStudy, assessment: &Assessment) -> anyhow::Result<ExitCode> {
    let best = winner_for_programs(assessment);
    let Some(run) = best.and_then(|best| representative_run(stored.study, best.trial)) else {
        return Ok(ExitCode::FAILURE);
    };
    fetch::fetch(stored.study, stored.dir, run).context("cannot fetch the winner's folder")?;
    let mut line = stored.dir.join(run.folder()).into_os_string();
    line.push("\n");
    std::io::stdout().write_all(line.as_encoded_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn write_config(
    stored: StoredStudy,
    assessment: &Assessment,
    format: ConfigFormat,
) -> anyhow::Result<ExitCode> {
    let Some(best) = winner_for_programs(assessment) else {
        return Ok(ExitCode::FAILURE);
    };
    if let Some(parent) = stored.study.parent_of(best.trial) {
        reading::note(&format!(
            "warning: these values hold only from step {} on; `tune best` has the whole schedule",
            parent.step
        ));
    }
    let config = Config::of(stored, &assessment.layout, best.trial, format);
    for warning in &config.warnings {
        reading::note(&format!("warning: {warning}"));
    }
    let mut file = Vec::new();
    config.write(&mut file)?;
    if std::io::stdout().is_terminal() {
        let secrets = stored.study.spec.secrets();
        file = secrets
            .hide_known(&String::from_utf8_lossy(&file))
            .lines()
            .flat_map(|line| (text::printable(line) + "\n").into_bytes())
            .collect();
    }
    std::io::stdout().write_all(&file)?;
    Ok(ExitCode::SUCCESS)
}
