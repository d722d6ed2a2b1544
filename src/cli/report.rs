//! `tune report`: one report from a shell script, with the verdict as the exit status.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{GenericFilePath, Stream, ToFsName};
use serde_json::{Value, json};

use crate::primitives::run_folder;
use crate::wire::{Reward, Step};

const STOP: u8 = 3;
/// What launchers set besides `RANK`: Lightning and DeepSpeed, `srun`, and the `mpirun` of Open MPI and of MPICH.
const OTHER_RANK_VARIABLES: [&str; 4] = [
    "LOCAL_RANK",
    "SLURM_PROCID",
    "OMPI_COMM_WORLD_RANK",
    "PMI_RANK",
];

/// Report a reward from inside a run: exits 0 to go on, 3 to stop
///
/// Outside a run it does nothing and exits 0, so the script also works by itself. So it does on every rank but 0.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune report \"$reward\" \"$step\" || exit")]
pub struct ReportArgs {
    /// A number, or nan, inf or -inf
    #[arg(allow_hyphen_values = true, value_parser = reward)]
    reward: f64,
    /// A non-negative number, such as 1000, 1e3 or 0.5
    #[arg(allow_negative_numbers = true, value_parser = step)]
    step: Step,
}

fn reward(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().map_err(|_| "it must be a number")
}

fn step(text: &str) -> Result<Step, &'static str> {
    text.trim()
        .parse()
        .map_err(|_| "it must be a non-negative number")
}

/// The Python client has the same rule. A value such as -1, which scripts use for "not distributed", names no rank.
fn is_rank_0() -> bool {
    let rank = |name: &str| std::env::var(name).ok()?.parse::<u64>().ok();
    rank("RANK")
        .or_else(|| OTHER_RANK_VARIABLES.into_iter().filter_map(rank).max())
        .unwrap_or(0)
        == 0
}

pub fn execute(args: ReportArgs) -> anyhow::Result<ExitCode> {
    let Some(socket) =
        std::env::var_os("TUNE_SOCKET").filter(|socket| !socket.is_empty() && is_rank_0())
    else {
        return Ok(ExitCode::SUCCESS);
    };
    let socket = Path::new(&socket);
    let request = json!({"type": "report", "reward": Reward(args.reward), "step": args.step});
    let reply = exchange(socket, &request)
        .inspect_err(|_| _ = keep_for_next_attempt(&request))
        .with_context(|| format!("cannot reach tune at {}", socket.display()))?;
    match (reply["decision"].as_str(), reply["error"].as_str()) {
        (Some("continue"), _) => Ok(ExitCode::SUCCESS),
        (Some(_), _) => Ok(ExitCode::from(STOP)),
        (None, error) => bail!(
            "the report was refused: {}",
            error.unwrap_or("the reply holds no decision")
        ),
    }
}

/// A script may save a checkpoint after `tune` has died, and its report must not be left behind.
fn keep_for_next_attempt(request: &Value) -> anyhow::Result<()> {
    let folder = std::env::var_os("TUNE_DIR").context("this is no run")?;
    let mut kept = std::fs::OpenOptions::new()
        .append(true)
        .open(Path::new(&folder).join(run_folder::REPORTS))?;
    Ok(kept.write_all(format!("\n{request}\n").as_bytes())?)
}

fn exchange(socket: &Path, request: &Value) -> anyhow::Result<Value> {
    let mut stream = Stream::connect(socket.to_fs_name::<GenericFilePath>()?)?;
    stream.write_all(format!("{request}\n").as_bytes())?;
    let mut reply = String::new();
    if BufReader::new(stream).read_line(&mut reply)? == 0 {
        bail!("it closed the connection");
    }
    Ok(serde_json::from_str(&reply)?)
}
