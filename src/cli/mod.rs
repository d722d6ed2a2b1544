//! The command line: a file per subcommand.

mod best;
mod confirm;
mod dashboard;
mod export;
mod gpus;
mod grid;
mod init;
mod load;
mod logs;
mod report;
mod run;
mod schema;
mod show;
mod status;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// An error in what the user typed or wrote, which exits with 2. So does a `SpecError`; any other exits with 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

#[derive(Parser)]
#[command(name = "tune", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Grid(grid::Args),
    Init(init::Args),
    Status(status::Args),
    Best(best::Args),
    Show(show::Args),
    Logs(logs::Args),
    Export(export::Args),
    Confirm(confirm::Args),
    Dashboard(dashboard::Args),
    Gpus(gpus::Args),
    Report(report::Args),
    Schema(schema::Args),
}

pub fn main() -> ExitCode {
    // These two roles start often and are typed by no user, so they skip the parser.
    match std::env::args_os().nth(1).as_deref().and_then(|word| word.to_str()) {
        Some("__agent") => return crate::agent::main(),
        Some("__supervisor") => return crate::agent::supervisor_main(),
        _ => {}
    }
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::execute(args),
        Command::Grid(args) => grid::execute(args),
        Command::Init(args) => init::execute(args),
        Command::Status(args) => status::execute(args),
        Command::Best(args) => best::execute(args),
        Command::Show(args) => show::execute(args),
        Command::Logs(args) => logs::execute(args),
        Command::Export(args) => export::execute(args),
        Command::Confirm(args) => confirm::execute(args),
        Command::Dashboard(args) => dashboard::execute(args),
        Command::Gpus(args) => gpus::execute(args),
        Command::Report(args) => report::execute(args),
        Command::Schema(args) => schema::execute(args),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}
