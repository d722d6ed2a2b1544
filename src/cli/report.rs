//! `tune report`: one report from a shell script, with the verdict as the exit status.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use interprocess::local_socket::traits::Stream as _;
use interprocess::local_socket::{GenericFilePath, Stream, ToFsName};
use serde_json::{Value, json};

use crate::agent::protocol::whole_step;
use crate::wire::Reward;

const STOP: u8 = 3;

/// Report a reward from inside a run: exits 0 to go on, 3 to stop
///
/// Outside a run it does nothing and exits 0, so the script also works by itself.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune report \"$reward\" \"$step\" || exit 0")]
pub struct Args {
    /// A number, or nan, inf or -inf
    #[arg(allow_hyphen_values = true, value_parser = reward)]
    reward: f64,
    /// A non-negative integer, such as 1000 or 1e3
    #[arg(allow_negative_numbers = true, value_parser = step)]
    step: u64,
}

fn reward(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().map_err(|_| "it must be a number")
}

fn step(text: &str) -> Result<u64, &'static str> {
    let text = text.trim();
    text.parse().ok().or_else(|| whole_step(text.parse().ok()?)).ok_or("it must be a non-negative integer")
}

pub fn execute(args: Args) -> anyhow::Result<ExitCode> {
    let Some(socket) = std::env::var_os("TUNE_SOCKET").filter(|socket| !socket.is_empty()) else {
        return Ok(ExitCode::SUCCESS);
    };
    let socket = Path::new(&socket);
    let request = json!({"type": "report", "reward": Reward(args.reward), "step": args.step});
    let reply = exchange(socket, &request).with_context(|| format!("cannot reach tune at {}", socket.display()))?;
    match (reply["decision"].as_str(), reply["error"].as_str()) {
        (Some("continue"), _) => Ok(ExitCode::SUCCESS),
        (Some(_), _) => Ok(ExitCode::from(STOP)),
        (None, error) => bail!("the report was refused: {}", error.unwrap_or("the reply holds no decision")),
    }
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
