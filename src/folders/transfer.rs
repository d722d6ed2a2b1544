//! Copies a checkpoint from one host to another, through this machine.

use std::path::Path;
use std::process::Stdio;

use anyhow::Context;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use super::shell::{Folder, MARK, Machine, framed, quoted};
use crate::engine::Transfer;
use crate::primitives::run_folder::{self, LOG, STAMP};
use crate::spec::Hosts;
use crate::study::Study;

/// The checkpoint's run may go on while it is being read. By the next try it has a saved copy.
const TRIES: usize = 2;

/// Dropping it ends its processes.
pub struct CheckpointCopy {
    from: Folder,
    to: Folder,
    attempt: u32,
    study: String,
}

impl CheckpointCopy {
    pub fn new(study: &Study, dir: &Path, transfer: &Transfer) -> Self {
        let checkpoint = transfer.checkpoint;
        let machine = match &study.spec.hosts {
            Hosts::Ssh(ssh) if transfer.host != "local" => Machine::Ssh {
                host: transfer.host.clone(),
                options: ssh.options.clone(),
            },
            _ => Machine::This,
        };
        Self {
            from: Folder::of(
                study,
                dir,
                study.run(checkpoint.run),
                study.attempt_of(checkpoint),
            ),
            to: Folder {
                machine,
                path: run_folder::incoming(Path::new(&transfer.folder), transfer.attempt.number),
            },
            attempt: checkpoint.attempt,
            study: study.identity(),
        }
    }

    pub async fn run(self) -> anyhow::Result<()> {
        let mut outcome = Ok(());
        for _ in 0..TRIES {
            outcome = self.try_once().await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    async fn try_once(&self) -> anyhow::Result<()> {
        let (folder, saved) = (
            quoted(&self.from.path),
            quoted(&run_folder::saved(&self.from.path, self.attempt)),
        );
        let (study, attempt) = (&self.study, self.attempt);
        let pack = format!(
            "is_it() {{ grep -qs '\"{study}\".*:{attempt}}}' \"$1/{STAMP}\"; }}\n\
             if is_it {saved}; then cd {saved}; else cd {folder}; fi && is_it . && tar -cf - --exclude=./{LOG} . && is_it . \
             || {{ echo {folder} is gone or has changed >&2; exit 2; }}"
        );
        let (partial, whole) = (
            quoted(&run_folder::partial(&self.to.path)),
            quoted(&self.to.path),
        );
        let unpack = format!("rm -rf {partial} && mkdir -p {partial} && tar -xf - -C {partial}");

        let (packer, mut archive) = start(&self.from.machine, &pack).await?;
        let (mut unpacker, _) = start(&self.to.machine, &unpack).await?;
        let mut input = unpacker.stdin.take().context("the shell has no input")?;
        let copy = async move { tokio::io::copy_buf(&mut archive, &mut input).await };
        // Their errors are read meanwhile: where the hosts' clocks differ, `tar` warns of every
        // file, and would block on a full pipe.
        let (copied, packed, unpacked) =
            tokio::join!(copy, packer.wait_with_output(), unpacker.wait_with_output());
        let (packed, unpacked) = (packed?, unpacked?);
        // Where the copy went well, a broken archive is the packer's fault, and otherwise the unpacker's.
        if copied.is_ok() {
            self.from.machine.check(&packed)?;
        }
        self.to.machine.check(&unpacked)?;
        self.from.machine.check(&packed)?;

        let (mover, _) = start(
            &self.to.machine,
            &format!("rm -rf {whole} && mv {partial} {whole}"),
        )
        .await?;
        self.to.machine.check(&mover.wait_with_output().await?)
    }
}

/// Returns once the script has begun.
async fn start(machine: &Machine, script: &str) -> anyhow::Result<(Child, BufReader<ChildStdout>)> {
    let mut shell = Command::from(machine.shell());
    shell
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let mut child = shell.spawn().context("cannot start a shell")?;
    if let Some(input) = &mut child.stdin {
        // If ssh has gone, its exit tells why.
        let _ = input.write_all(framed(script).as_bytes()).await;
    }
    let mut output = BufReader::new(child.stdout.take().context("the shell has no output")?);
    let mut line = Vec::new();
    while line.trim_ascii_end() != MARK.as_bytes() {
        line.clear();
        if output.read_until(b'\n', &mut line).await? == 0 {
            machine.check(&child.wait_with_output().await?)?;
            anyhow::bail!("the shell on {} ran nothing", machine.name());
        }
    }
    Ok((child, output))
}
