//! The one way by which the fleet asks Slurm anything, so that each call is logged and tests can answer instead.

use std::process::Stdio;
use std::time::Duration;

use crate::launch::slurm::tool;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);

pub trait SlurmTools {
    /// The output of `squeue`, `scancel` or `scontrol`, or why there is none.
    async fn call(&self, name: &str, arguments: &[&str]) -> Result<String, String>;

    /// Lets time pass between two calls.
    async fn pause(&self, length: Duration);
}

/// The programs on the `PATH`.
pub struct InstalledTools;

impl SlurmTools for InstalledTools {
    async fn call(&self, name: &str, arguments: &[&str]) -> Result<String, String> {
        let mut command = tokio::process::Command::from(tool(name));
        // Its own process group keeps a second Ctrl-C from ending a `scancel`.
        command
            .args(arguments)
            .stdin(Stdio::null())
            .process_group(0)
            .kill_on_drop(true);
        let answer = match tokio::time::timeout(ANSWER_TIMEOUT, command.output()).await {
            Ok(Ok(output)) if output.status.success() => {
                Ok(String::from_utf8_lossy(&output.stdout).into_owned())
            }
            Ok(Ok(output)) => Err(String::from_utf8_lossy(&output.stderr)
                .trim()
                .replace('\n', "; ")),
            Ok(Err(error)) => Err(format!("cannot run `{name}`: {error}")),
            Err(_) => Err(format!("`{name}` did not answer")),
        };
        // A user may have thousands of other jobs, which would push everything else out of the log.
        tracing::info!(
            "{name} {}: {:.2000}",
            arguments.join(" "),
            format!("{answer:?}")
        );
        answer
    }

    async fn pause(&self, length: Duration) {
        tokio::time::sleep(length).await;
    }
}
