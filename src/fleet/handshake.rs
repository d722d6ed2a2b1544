//! Brings a new transport as far as the agent's hello: sends the script, follows its marks, and uploads the binary.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::diagnosis::{check_system, check_version, explain_exit, explain_timeout};
use super::events::{ConnectionEnd, EndReason};
use super::host::{HostPlan, Route};
use super::transport::{Transport, read_line};
use crate::launch::slurm::watchdog;
use crate::launch::{AgentBinary, Mark, OwnBinary, StartScript};

const LONGEST_LINE: u64 = 1 << 16;
/// This is long since `setup` may install packages, and an upload may crawl.
const SLOW_STEP_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const STEP_TIMEOUT: Duration = Duration::from_secs(120);
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Handshake<'a> {
    host: &'a mut HostPlan,
    binary: &'a OwnBinary,
    /// The step that the script is in.
    step: Option<Mark>,
    root: String,
    creates_workdir: bool,
}

impl<'a> Handshake<'a> {
    /// The handshake fills in what only the host can tell, such as the node that a job was given.
    pub fn new(host: &'a mut HostPlan, binary: &'a OwnBinary) -> Self {
        Self {
            root: host.workdir.clone(),
            host,
            binary,
            step: None,
            creates_workdir: false,
        }
    }

    /// A host that is sent the code needs no folder of its own beforehand.
    pub fn creating_workdir(self, creates_workdir: bool) -> Self {
        Self {
            creates_workdir,
            ..self
        }
    }

    /// Returns the transport and the absolute form of the host's `workdir`. Once `withdrawal` is ready it gives up, and
    /// leaves no process behind.
    pub async fn run(
        mut self,
        withdrawal: impl Future,
        on_reached: impl Fn(&HostPlan),
    ) -> Result<(Transport, String), ConnectionEnd> {
        let command = self.host.command(self.binary);
        let program = command.get_program().to_string_lossy().into_owned();
        tracing::info!(host = self.host.name, program, arguments = ?Vec::from_iter(command.get_args()), "connecting");
        let cannot_run =
            |error| EndReason::Broken.because(format!("cannot run `{program}`: {error}"));
        let mut transport =
            Transport::spawn(command).map_err(|error| self.logged(cannot_run(error)))?;
        let srun = transport
            .pid()
            .filter(|_| matches!(self.host.route, Route::Node { .. } | Route::Job { .. }));
        let watchdog =
            srun.map(|pid| tokio::process::Command::from(watchdog(pid.as_raw_nonzero().get())));
        // It is killed when the handshake ends, since the job has then left the queue.
        let _watchdog = watchdog.and_then(|mut command| command.kill_on_drop(true).spawn().ok());
        let heard = tokio::select! {
            heard = self.wait_for_hello(&mut transport, on_reached) => heard,
            _ = withdrawal => Err(EndReason::Withdrawn.because("no longer needed")),
        };
        let end = match heard {
            Ok(true) => return Ok((transport, self.root)),
            Ok(false) => explain_exit(
                self.host,
                self.step.as_ref(),
                &transport.finish(EXIT_TIMEOUT).await,
            ),
            Err(end) => {
                transport.finish(Duration::ZERO).await;
                end
            }
        };
        Err(self.logged(end))
    }

    fn logged(&self, end: ConnectionEnd) -> ConnectionEnd {
        // What `setup` says and prints may hold secrets.
        let cause = if matches!(self.step, Some(Mark::SetupLine(_))) {
            "`setup` did not succeed"
        } else {
            &end.cause
        };
        tracing::info!(host = self.host.name, reason = ?end.reason, cause, "not connected");
        end
    }

    /// False if the output ends before a hello.
    async fn wait_for_hello(
        &mut self,
        transport: &mut Transport,
        on_reached: impl Fn(&HostPlan),
    ) -> Result<bool, ConnectionEnd> {
        let unreadable = |error| {
            EndReason::Broken.because(format!(
                "cannot read the `tune` binary to upload it: {error}"
            ))
        };
        if let Some(script) = self.script().await.map_err(unreadable)? {
            // If the transport has gone, its exit tells why.
            let _ = transport.input.write_all(script.as_bytes()).await;
        }
        let mut line = Vec::new();
        loop {
            line.clear();
            let limit = self.step_timeout();
            let reading = timeout(
                limit,
                read_line(&mut transport.output, &mut line, LONGEST_LINE),
            );
            if !reading
                .await
                .map_err(|_| explain_timeout(self.step.as_ref(), limit))?
            {
                return Ok(false);
            }
            let text = String::from_utf8_lossy(&line);
            if let Some(version) = hello_version(&text) {
                return check_version(version).map(|()| true);
            }
            let Some(mark) = Mark::parse(&text) else {
                continue;
            };
            tracing::info!(host = self.host.name, step = ?mark, "preparing");
            match &mark {
                Mark::Folder(grant) => {
                    if let (Route::Node { .. } | Route::Job { .. }, Some(grant)) =
                        (&self.host.route, grant)
                    {
                        self.host.keep_to(grant);
                    }
                    on_reached(self.host);
                }
                Mark::Setup { root } => self.root.clone_from(root),
                Mark::Upload { system } => {
                    check_system(system)?;
                    self.upload(transport).await.map_err(unreadable)?;
                }
                Mark::SetupLine(_) | Mark::Cache | Mark::Agent => {}
            }
            self.step = Some(mark);
        }
    }

    async fn script(&self) -> io::Result<Option<String>> {
        let own_path = self.binary.path.to_string_lossy();
        let binary = match &self.host.route {
            Route::Direct => return Ok(None),
            Route::Ssh {
                program: Some(program),
                ..
            } => AgentBinary::Installed(program),
            Route::Ssh { program: None, .. } => {
                let (digest, size) = self.binary.content().await?;
                AgentBinary::Uploaded {
                    digest,
                    size: *size,
                }
            }
            Route::Shell | Route::Node { .. } | Route::Job { .. } => {
                AgentBinary::Installed(&own_path)
            }
        };
        let (workdir, setup) = (&self.host.workdir, self.host.setup.as_deref());
        Ok(Some(
            StartScript {
                workdir,
                creates_workdir: self.creates_workdir,
                setup,
                binary,
            }
            .text(),
        ))
    }

    async fn upload(&self, transport: &mut Transport) -> io::Result<()> {
        let (mut file, mut block) = (File::open(self.binary.unchanged())?, vec![0; 1 << 16]);
        while let length @ 1.. = file.read(&mut block)? {
            if transport.input.write_all(&block[..length]).await.is_err() {
                break;
            }
        }
        Ok(())
    }

    /// How long the next line of output may take.
    fn step_timeout(&self) -> Duration {
        match (&self.step, &self.host.route) {
            (None, Route::Job { .. }) => Duration::MAX,
            (Some(Mark::SetupLine(_) | Mark::Upload { .. }), _) => SLOW_STEP_TIMEOUT,
            _ => STEP_TIMEOUT,
        }
    }
}

/// Reads no more of a hello than every release has to keep, and skips any noise in front of it.
pub fn hello_version(line: &str) -> Option<u64> {
    let hello: serde_json::Value =
        serde_json::from_str(&line[line.rfind(r#"{"hello""#)?..]).ok()?;
    hello["hello"]["wire"].as_u64()
}
