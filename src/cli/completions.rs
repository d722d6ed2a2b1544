//! `tune completions`.

use std::io::Write;
use std::process::ExitCode;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune completions bash > ~/.local/share/bash-completion/completions/tune
  tune completions fish > ~/.config/fish/completions/tune.fish")]
pub struct CompletionsArgs {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub fn execute(args: CompletionsArgs, mut cli: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics when a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "tune", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
