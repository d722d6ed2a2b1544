//! `tune run`.

#[derive(clap::Args)]
pub struct Args {}

pub fn execute(_args: Args) -> anyhow::Result<std::process::ExitCode> {
    todo!()
}

/// The flags of every command that starts runs.
#[derive(clap::Args, Default)]
pub struct Flags {
    /// Override a key of the study file, such as pruner.kind=asha
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub overrides: Vec<String>,
    /// Print the commands and the plan, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

/// Runs a study whose `--set` overrides are already applied.
pub fn start(_file: super::load::StudyFile, _flags: &Flags) -> anyhow::Result<std::process::ExitCode> {
    todo!()
}
