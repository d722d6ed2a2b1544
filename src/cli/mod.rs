//! The command line: a file per subcommand.

mod add;
mod best;
mod check;
mod clean;
mod completions;
mod confirm;
mod continuation;
mod control;
mod dashboard;
mod export;
mod fetch;
mod gpus;
mod grid;
mod import;
mod init;
mod kill;
mod load;
mod logs;
mod only_study;
mod plot;
mod probe;
mod reading;
mod reload;
mod report;
mod run;
mod schema;
mod script_help;
mod search;
mod shorthand;
mod show;
mod status;
mod stop;
mod study_text;
mod submit;
mod sweep;
mod table;
#[cfg(test)]
mod tests;
mod usage;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::usage::Usage;
use crate::spec::SpecError;
use crate::view::text;

/// Tunes hyperparameters and launches sweeps, on this machine's GPUs, over ssh or on Slurm
#[derive(Parser)]
#[command(
    name = "tune",
    version,
    max_term_width = 110,
    arg_required_else_help = true
)]
#[command(override_usage = "tune [OPTIONS] <STUDY>\n       tune <COMMAND>")]
#[command(
    after_help = "STUDY is a study file or a study directory, and `tune STUDY` is short for `tune run STUDY`.
After a command it may be left out, if this folder has only one study.

Examples:
  tune init -- python train.py
  tune study.toml
  tune best
  tune grid --seeds 3 lr=0.001,0.01 -- python train.py"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Start a study, or continue it
    Run(run::RunArgs),
    /// Run a grid with no study file
    Grid(grid::GridArgs),
    /// Run a search with no study file
    Search(search::SearchArgs),
    /// Write a study file for a script
    Init(init::InitArgs),
    /// Try a study's first run, and show what it reads and writes
    Check(check::CheckArgs),
    /// Print the study file for a W&B sweep or a Hydra sweeper
    Import(import::ImportArgs),
    /// Run a study in Slurm jobs that follow each other until it is done
    Submit(submit::SubmitArgs),
    /// Stop a running study, at once or when its live runs have ended
    Stop(stop::StopArgs),
    /// Apply the edited study file without interrupting a run
    Reload(reload::ReloadArgs),
    /// Queue a trial with these values next
    Add(add::AddArgs),
    /// End a trial for good
    Kill(kill::KillArgs),
    /// Show the leaderboard and the slots, also while the study runs
    Status(status::StatusArgs),
    /// Show the best trials, how sure they are, and a command to paste
    Best(best::BestArgs),
    /// Show a trial's parameters, curve, runs and verdicts
    Show(show::ShowArgs),
    /// Print a run's output
    Logs(logs::LogsArgs),
    /// Copy a trial's folders from its ssh hosts
    Fetch(fetch::FetchArgs),
    /// Write everything as JSON or CSV
    Export(export::ExportArgs),
    /// Print a table of results with intervals, as text, Markdown, LaTeX, CSV or JSON
    Table(table::TableArgs),
    /// Draw learning curves with bands, as SVG, PDF or PNG
    Plot(plot::PlotArgs),
    /// Rerun the best trials on unseen seeds
    Confirm(confirm::ConfirmArgs),
    /// Train the best trials longer, from their checkpoints
    Extend(continuation::ExtendArgs),
    /// Go on from a copy of a trial's checkpoint, with other values
    Fork(continuation::ForkArgs),
    /// Delete the checkpoints of the trials that can no longer be among the best
    Clean(clean::CleanArgs),
    /// Show a study in a browser, or write it as one HTML file
    Dashboard(dashboard::DashboardArgs),
    /// List each host's GPUs, and why each is or is not usable
    Gpus(gpus::GpusArgs),
    /// Report a reward from inside a run: exit 0 to go on, 3 to stop
    Report(report::ReportArgs),
    /// Print the study file's JSON Schema, for editors
    Schema(schema::SchemaArgs),
    /// Print a completion script for a shell
    Completions(completions::CompletionsArgs),
}

pub fn main() -> ExitCode {
    if let Some(status) = crate::launch::askpass() {
        return status;
    }
    // These two roles start often and are typed by no user, so they skip the parser.
    match std::env::args_os()
        .nth(1)
        .as_deref()
        .and_then(|word| word.to_str())
    {
        Some("__agent") => return crate::agent::main(),
        Some("__supervisor") => return crate::agent::supervisor_main(),
        _ => {}
    }
    execute().unwrap_or_else(|error| explain(&error))
}

fn execute() -> anyhow::Result<ExitCode> {
    let mut cli = Cli::command();
    let words = shorthand::expand(std::env::args_os().collect(), &cli)?;
    let words = only_study::fill_in(words, &mut cli, only_study::find)?;
    let matches = cli.get_matches_from(words);
    match Cli::from_arg_matches(&matches)?.command {
        Command::Run(args) => run::execute(args),
        Command::Grid(args) => grid::execute(args),
        Command::Search(args) => search::execute(args),
        Command::Init(args) => init::execute(args),
        Command::Check(args) => check::execute(args),
        Command::Import(args) => import::execute(args),
        Command::Submit(args) => submit::execute(args),
        Command::Stop(args) => stop::execute(args),
        Command::Reload(args) => reload::execute(args),
        Command::Add(args) => add::execute(args),
        Command::Kill(args) => kill::execute(args),
        Command::Fetch(args) => fetch::execute(args),
        Command::Status(args) => status::execute(args),
        Command::Best(args) => best::execute(args),
        Command::Show(args) => show::execute(args),
        Command::Logs(args) => logs::execute(args),
        Command::Export(args) => export::execute(args),
        Command::Table(args) => table::execute(args),
        Command::Plot(args) => plot::execute(args),
        Command::Confirm(args) => confirm::execute(args),
        Command::Extend(args) => continuation::extend(args),
        Command::Fork(args) => continuation::fork(args),
        Command::Clean(args) => clean::execute(args),
        Command::Dashboard(args) => dashboard::execute(args),
        Command::Gpus(args) => gpus::execute(args),
        Command::Report(args) => report::execute(args),
        Command::Schema(args) => schema::execute(args),
        Command::Completions(args) => completions::execute(args, Cli::command()),
    }
}

/// Prints an error once, and gives its exit status.
fn explain(error: &anyhow::Error) -> ExitCode {
    // Only a bare one is stdout's: an error on any other pipe comes with the context that names it.
    let outermost = error
        .chain()
        .next()
        .and_then(|cause| cause.downcast_ref::<std::io::Error>());
    if outermost.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if let Some(probe::Interrupted(signal)) = error.downcast_ref() {
        return ExitCode::from(128 + *signal as u8);
    }
    let spec_error = error.downcast_ref::<SpecError>();
    let message = spec_error.map_or_else(|| format!("error: {error:#}"), SpecError::to_string);
    let lines: String = message
        .trim_end()
        .lines()
        .map(|line| text::printable(line) + "\n")
        .collect();
    let _ = std::io::stderr().write_all(lines.as_bytes());
    if spec_error.is_some() || error.is::<Usage>() {
        ExitCode::from(2)
    } else {
        ExitCode::FAILURE
    }
}
