//! From starting a carrier to the agent's hello, and the cause in plain words when it does not come.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::carrier::{Carrier, Remains, read_line};
use super::post::{Post, Route};
use crate::launch::{Mark, OwnBinary, Program, Script};
use crate::wire;

const LONGEST_LINE: u64 = 1 << 16;
/// From a mark to the next line. It is long since `setup` may install packages, and an upload may crawl.
const STEP_PATIENCE: Duration = Duration::from_secs(30 * 60);
const LOGIN_PATIENCE: Duration = Duration::from_secs(120);
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

/// An agent that has said hello.
pub struct Greeted {
    pub carrier: Carrier,
    /// The post's `workdir`, absolute.
    pub root: String,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub kind: Kind,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// We stopped waiting for it.
    Withdrawn,
    /// It may pass by itself.
    Unreachable,
    /// The login or the job was refused, and asking often would be rude.
    Refused,
    /// The host was reached, but something there needs mending.
    Broken,
}

pub struct Greeting<'a> {
    post: &'a Post,
    binary: &'a OwnBinary,
    /// The step that the script is in.
    step: Option<Mark>,
    root: String,
}

impl Failure {
    fn broken(cause: String) -> Self {
        Self { kind: Kind::Broken, cause }
    }
}

impl<'a> Greeting<'a> {
    pub fn new(post: &'a Post, binary: &'a OwnBinary) -> Self {
        Self { post, binary, step: None, root: post.workdir.clone() }
    }

    /// Gives up, leaving no carrier behind, once `withdrawal` is ready.
    pub async fn run(mut self, withdrawal: impl Future, on_mark: impl FnMut(&Mark)) -> Result<Greeted, Failure> {
        let command = self.post.command(self.binary);
        let name = command.get_program().to_string_lossy().into_owned();
        let mut carrier =
            Carrier::spawn(command).map_err(|error| Failure::broken(format!("cannot run `{name}`: {error}")))?;
        let heard = tokio::select! {
            heard = self.converse(&mut carrier, on_mark) => heard,
            _ = withdrawal => Err(Failure { kind: Kind::Withdrawn, cause: "no longer needed".to_owned() }),
        };
        match heard {
            Ok(true) => Ok(Greeted { carrier, root: self.root }),
            Ok(false) => Err(explain(self.post, self.step.as_ref(), &carrier.finish(EXIT_PATIENCE).await)),
            Err(failure) => {
                carrier.finish(Duration::ZERO).await;
                Err(failure)
            }
        }
    }

    /// False if the output ends before a hello.
    async fn converse(&mut self, carrier: &mut Carrier, mut on_mark: impl FnMut(&Mark)) -> Result<bool, Failure> {
        let unreadable = |error| Failure::broken(format!("cannot read the `tune` binary to upload it: {error}"));
        if let Some(script) = self.script().await.map_err(unreadable)? {
            // If the carrier has gone, its output and its last words tell why.
            let _ = carrier.input.write_all(script.as_bytes()).await;
        }
        let mut line = Vec::new();
        loop {
            line.clear();
            let reading = read_line(&mut carrier.output, &mut line, LONGEST_LINE);
            if !timeout(self.patience(), reading).await.map_err(|_| self.stuck())? {
                return Ok(false);
            }
            let text = String::from_utf8_lossy(&line);
            if let Some(version) = hello_version(&text) {
                return check_version(version).map(|()| true);
            }
            let Some(mark) = Mark::parse(&text) else { continue };
            on_mark(&mark);
            match &mark {
                Mark::Setup { root } => self.root.clone_from(root),
                Mark::Upload { system } => {
                    check_system(system)?;
                    self.upload(carrier).await.map_err(unreadable)?;
                }
                Mark::Folder { .. } | Mark::Cache | Mark::Agent => {}
            }
            self.step = Some(mark);
        }
    }

    async fn script(&self) -> io::Result<Option<String>> {
        let own_path = self.binary.path.to_string_lossy();
        let program = match &self.post.route {
            Route::Direct => return Ok(None),
            Route::Ssh { program: Some(program), .. } => Program::Installed(program),
            Route::Ssh { program: None, .. } => {
                let (digest, size) = self.binary.content().await?;
                Program::Uploaded { digest, size: *size }
            }
            Route::Shell | Route::Node { .. } | Route::Job { .. } => Program::Installed(&own_path),
        };
        Ok(Some(Script { workdir: &self.post.workdir, setup: self.post.setup.as_deref(), program }.text()))
    }

    async fn upload(&self, carrier: &mut Carrier) -> io::Result<()> {
        let (mut file, mut block) = (File::open(self.binary.unchanged())?, vec![0; 1 << 16]);
        while let length @ 1.. = file.read(&mut block)? {
            if carrier.input.write_all(&block[..length]).await.is_err() {
                break;
            }
        }
        Ok(())
    }

    fn patience(&self) -> Duration {
        match (&self.step, &self.post.route) {
            (None, Route::Job { .. }) => Duration::MAX,
            (Some(Mark::Setup { .. } | Mark::Upload { .. }), _) => STEP_PATIENCE,
            _ => LOGIN_PATIENCE,
        }
    }

    fn stuck(&self) -> Failure {
        let what = match self.step {
            None => "no shell answered",
            Some(Mark::Setup { .. }) => "`setup` did not end",
            Some(Mark::Agent) => "the agent did not answer",
            Some(_) => "its file system did not answer",
        };
        Failure { kind: Kind::Unreachable, cause: format!("{what} in {}", humantime::format_duration(self.patience())) }
    }
}

/// Reads no more of a hello than every release has to keep, and skips any noise in front of it.
pub fn hello_version(line: &str) -> Option<u64> {
    let hello: serde_json::Value = serde_json::from_str(&line[line.rfind(r#"{"hello""#)?..]).ok()?;
    hello["hello"]["wire"].as_u64()
}

fn check_version(version: u64) -> Result<(), Failure> {
    if version == u64::from(wire::VERSION) {
        return Ok(());
    }
    Err(Failure::broken(format!(
        "its `tune` is another release (wire version {version}, not {}); install the same one on both machines",
        wire::VERSION
    )))
}

pub fn check_system(system: &str) -> Result<(), Failure> {
    let own = rustix::system::uname();
    let own = format!("{} {}", own.sysname().to_string_lossy(), own.machine().to_string_lossy());
    if system == own {
        return Ok(());
    }
    Err(Failure::broken(format!(
        "it cannot run this binary: it is {system} and this machine is {own}; install `tune` there and set `[ssh] program`"
    )))
}

/// Why a carrier ended in `step`, before any hello.
pub fn explain(post: &Post, step: Option<&Mark>, remains: &Remains) -> Failure {
    let words = remains.describe();
    let over_ssh = matches!(post.route, Route::Ssh { .. });
    let cause = match step {
        None if over_ssh => return explain_login(remains),
        None if !post.is_local() => return super::slurm::explain_refusal(remains),
        Some(_) if over_ssh && remains.is_link_failure() => {
            return Failure { kind: Kind::Unreachable, cause: format!("the connection broke ({words})") };
        }
        None => format!("its agent ended at once ({words})"),
        Some(Mark::Folder { .. }) => {
            let hint = if over_ssh {
                "code is not copied, so put it there or set `workdir`"
            } else {
                "it must be on a shared file system"
            };
            let reason = remains.errors.first().and_then(|line| line.rsplit(": ").next()).unwrap_or(&words);
            format!("cannot enter the folder {} ({reason}); {hint}", post.workdir)
        }
        Some(Mark::Setup { .. }) => format!("`setup` failed ({words})"),
        Some(Mark::Cache | Mark::Upload { .. }) => format!("cannot store the `tune` binary there ({words})"),
        Some(Mark::Agent) if remains.mentions(&["GLIBC_"]) => {
            let first = remains.errors.first().unwrap_or(&words);
            format!("cannot run the `tune` binary: its glibc is too old ({first}); docs/slurm.md shows a build for it")
        }
        Some(Mark::Agent) => format!("cannot run the `tune` binary ({words})"),
    };
    Failure::broken(cause)
}

fn explain_login(remains: &Remains) -> Failure {
    // The lines before it may be a banner.
    let last = remains.errors.last().cloned().unwrap_or_else(|| remains.describe());
    let (kind, cause) = if !remains.is_link_failure() {
        (Kind::Broken, format!("its login shell ended ({})", remains.describe()))
    } else if remains.mentions(&["Host key verification failed"]) {
        (Kind::Refused, "its host key is unknown or has changed; log in once with `ssh` to check it".to_owned())
    } else if remains.mentions(&["Permission denied (", "Too many authentication failures"]) {
        (Kind::Refused, format!("it wants a password or another key, and `tune` never asks for one ({last})"))
    } else {
        let reason = remains.errors.iter().rfind(|line| line.starts_with("ssh: "));
        (Kind::Unreachable, format!("cannot connect ({})", reason.cloned().unwrap_or_else(|| remains.describe())))
    };
    Failure { kind, cause }
}
