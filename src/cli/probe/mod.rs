//! Starts a study's first run in a directory that is thrown away, and watches it for a while.
//!
//! `tune check` and `tune init` learn from it what a script prints, logs and writes. The run goes
//! through an agent like any other, so it is started, read and ended as in a real study.

pub mod candidate;
pub mod candidates;
mod logged;
pub mod names;
mod printed;
#[cfg(test)]
mod tests;
pub mod written;

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, bail};
use base64::Engine;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use super::load::StudyFile;
use super::{reading, run};
use crate::engine::Preview;
use crate::fleet::{Fleet, FleetConfig};
use crate::journal::Lock;
use crate::primitives::{Report, Reward, RunId, Secrets, run_folder};
use crate::terminal::progress::Line;
use crate::view::text;
use crate::wire::{
    Addendum, AttemptId, Ended, Exit, FromAgent, HostEvent, HostId, Launch, Started, ToAgent,
};

const ATTEMPT: AttemptId = AttemptId {
    run: RunId(0),
    number: 1,
};
/// The run has nothing to save, so it is not given the study's whole grace.
const GRACE: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const MOST_REPORTS: usize = 100_000;
const SHOWN_LINES: usize = 8;
const OUTPUT_BYTES: u64 = 1 << 20;

/// What the run has shown so far.
pub struct Probe {
    pub folder: PathBuf,
    /// The study file's folder.
    pub root: PathBuf,
    pub started: Option<Started>,
    pub reports: Vec<Report>,
    pub metric_names: BTreeSet<String>,
    pub finish: Option<Reward>,
    /// The first text on each topic.
    pub doubts: indexmap::IndexMap<String, String>,
    pub unreadable: Option<String>,
    pub ended: Option<Ended>,
    /// The signal with which the user cut the probe short.
    pub interruption: Option<i32>,
    pub secrets: Secrets,
    was_stopped: bool,
    began: Option<Instant>,
    /// By the file system's own clock.
    created: SystemTime,
    dir: tempfile::TempDir,
}

/// The user has cut a probe short, and the command ends as the signal asks.
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Interrupted(pub i32);

impl Probe {
    /// Returns when the run has ended: by itself, or because `has_seen_enough`.
    pub fn run(
        file: &StudyFile,
        has_seen_enough: &mut dyn FnMut(&Self) -> bool,
    ) -> anyhow::Result<Self> {
        let mut preview = Preview::new(&run::request(file, &run::Flags::default()))?;
        let launch = preview.next().context("the study has no run")?;
        // Hosts that share the study directory share one beside it too.
        let parent = file.dir.parent().filter(|parent| parent.is_dir());
        let parent = parent.unwrap_or(&file.root);
        let dir = tempfile::Builder::new()
            .prefix(".tune-check-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)
            .with_context(|| format!("cannot write in {}", parent.display()))?;
        let lock = Lock::take(dir.path())?;
        let config = FleetConfig {
            snapshot: None,
            root: file.root.clone(),
            study_dir: dir.path().to_owned(),
            owner_token: lock.owner.token.clone(),
        };
        let identity = lock.owner.token.clone();
        let spec = preview.study().spec.clone();
        let mut secrets = file.spec.secrets();
        for (name, value) in std::env::vars_os() {
            secrets.add(&name.to_string_lossy(), &value.to_string_lossy());
        }
        let mut probe = Self {
            folder: dir.path().join(&launch.folder),
            root: file.root.clone(),
            started: None,
            reports: Vec::new(),
            metric_names: BTreeSet::new(),
            finish: None,
            doubts: Default::default(),
            unreadable: None,
            ended: None,
            interruption: None,
            secrets,
            was_stopped: false,
            began: None,
            created: dir.path().metadata()?.modified()?,
            dir,
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        runtime.block_on(async {
            let (sender, events) = mpsc::channel(64);
            let mut driver = Driver {
                fleet: Fleet::start(config, identity.clone(), spec, sender),
                launch,
                identity,
                host: None,
                probe: &mut probe,
            };
            let outcome = driver.drive(events, has_seen_enough).await;
            driver.fleet.close().await;
            outcome
        })?;
        Ok(probe)
    }

    /// How long the command has been running.
    pub fn age(&self) -> Duration {
        self.began.map(|began| began.elapsed()).unwrap_or_default()
    }

    /// How the run ended, unless it had to be stopped.
    pub fn own_exit(&self) -> Option<&Exit> {
        let ended = self.ended.as_ref()?;
        (ended.exited_unasked || !self.was_stopped).then_some(&ended.exit)
    }

    pub fn has_completed(&self) -> bool {
        self.own_exit() == Some(&Exit::Code(0))
    }

    /// Why the run failed, if it did.
    pub fn failure(&self) -> Option<String> {
        match self.own_exit()? {
            Exit::Code(0) => None,
            Exit::Code(code) => Some(format!("exit code {code}")),
            Exit::Signal(name) => Some(format!("killed by {name}")),
            Exit::NotStarted(cause) => Some(cause.clone()),
        }
    }

    /// The end of what the run has printed.
    pub fn output(&self) -> String {
        let mut bytes = Vec::new();
        let _ = File::open(self.folder.join(run_folder::LOG)).and_then(|mut log| {
            let start = log.metadata()?.len().saturating_sub(OUTPUT_BYTES);
            log.seek(SeekFrom::Start(start))?;
            log.take(OUTPUT_BYTES).read_to_end(&mut bytes)
        });
        console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).into_owned()
    }

    /// The last lines of output, fit to be shown.
    pub fn last_lines(&self) -> Vec<String> {
        let lines = text::last_lines(&self.output(), SHOWN_LINES);
        lines.iter().map(|line| self.secrets.hide(line)).collect()
    }

    /// Whether it is a Hydra application, whose `main` may return the score.
    pub fn is_hydra(&self) -> bool {
        self.folder.join(".hydra").is_dir()
    }

    fn append_remote_output(&self, base64: &str) -> std::io::Result<()> {
        let bytes = base64::engine::general_purpose::STANDARD.decode(base64);
        std::fs::create_dir_all(&self.folder)?;
        let path = self.folder.join(run_folder::LOG);
        let mut log = File::options().append(true).create(true).open(path)?;
        log.write_all(&bytes.unwrap_or_default())
    }
}

struct Driver<'a> {
    fleet: Fleet,
    launch: Launch,
    /// Tells this study from every other on a host.
    identity: String,
    /// The host that has been asked to start the run.
    host: Option<HostId>,
    probe: &'a mut Probe,
}

impl Driver<'_> {
    async fn drive(
        &mut self,
        mut events: mpsc::Receiver<HostEvent>,
        has_seen_enough: &mut dyn FnMut(&Probe) -> bool,
    ) -> anyhow::Result<()> {
        let mut interrupt = signal(SignalKind::interrupt())?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut next_look = tokio::time::Instant::now();
        self.fleet.set_backlog(1);
        while self.probe.ended.is_none() {
            let is_watched = self.probe.started.is_some() && !self.probe.was_stopped;
            tokio::select! {
                _ = interrupt.recv() => self.interrupt(libc::SIGINT)?,
                _ = terminate.recv() => self.interrupt(libc::SIGTERM)?,
                Some(event) = events.recv() => self.hear(event)?,
                () = tokio::time::sleep_until(next_look), if is_watched => {
                    let before = tokio::time::Instant::now();
                    if self.probe.unreadable.is_some() || has_seen_enough(self.probe) {
                        self.stop();
                    }
                    // A look through a large project takes a while, and must not slow the run.
                    next_look = before + SHORTEST_PAUSE.max(4 * before.elapsed());
                }
            }
        }
        Ok(())
    }

    fn interrupt(&mut self, signal: i32) -> Result<(), Interrupted> {
        if self.probe.started.is_none() {
            return Err(Interrupted(signal));
        }
        self.probe.interruption = Some(signal);
        self.stop();
        Ok(())
    }

    fn stop(&mut self) {
        self.probe.was_stopped = true;
        if let Some(host) = self.host {
            self.fleet
                .send(host, ToAgent::TerminateWithin(ATTEMPT, GRACE));
        }
    }

    fn hear(&mut self, event: HostEvent) -> anyhow::Result<()> {
        match event {
            HostEvent::Message(host, message) => return self.hear_agent(host, message),
            HostEvent::Down { host, cause, .. } if self.host == Some(host) => {
                bail!("the run's host was lost: {cause}")
            }
            HostEvent::Exhausted(cause) => bail!(cause),
            HostEvent::Notice(notice) => tell("Note", &notice),
            HostEvent::Waiting(Some(cause)) => tell("Waiting", &cause),
            _ => {}
        }
        Ok(())
    }

    fn hear_agent(&mut self, host: HostId, message: FromAgent) -> anyhow::Result<()> {
        let probe = &mut *self.probe;
        match message {
            FromAgent::Capacity(capacity) if self.host.is_none() && capacity.slots == 0 => {
                tell(
                    "Waiting",
                    capacity.note.as_deref().unwrap_or("no slot is free"),
                );
            }
            FromAgent::Capacity(_) if self.host.is_none() => self.start(host),
            FromAgent::Declined(_) => self.host = None,
            FromAgent::Started(_, started) => {
                probe.began = Some(Instant::now());
                probe.started = Some(*started);
            }
            FromAgent::Reports { reports, .. } => {
                let metrics = reports.iter().flat_map(|report| &report.2);
                probe
                    .metric_names
                    .extend(metrics.flat_map(|all| all.keys().cloned()));
                if probe.reports.len() < MOST_REPORTS {
                    probe.reports.extend(reports);
                }
            }
            FromAgent::Addendum(_, Addendum::Metrics(metrics)) => {
                probe.metric_names.extend(metrics.into_keys());
            }
            FromAgent::Finish(_, reward) => probe.finish = Some(reward),
            FromAgent::Doubt(_, doubt) => {
                probe.doubts.entry(doubt.topic).or_insert(doubt.text);
            }
            FromAgent::Unreadable(_, cause) => probe.unreadable = Some(cause),
            FromAgent::Log(_, chunk) => probe.append_remote_output(&chunk)?,
            FromAgent::Ended(_, ended) => probe.ended = Some(ended),
            FromAgent::Warning(warning) => tell("Warning", &warning),
            FromAgent::CannotWrite(cause) | FromAgent::Refused(cause) => bail!(cause),
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, host: HostId) {
        self.host = Some(host);
        self.fleet.set_backlog(0);
        let start = ToAgent::Start {
            attempt: ATTEMPT,
            launch: Box::new(self.launch.clone()),
            study: self.identity.clone(),
            resume: false,
            inheritance: None,
            next_check: None,
        };
        self.fleet.send(host, start);
    }
}

fn tell(word: &'static str, text: &str) {
    reading::note(&Line::caution(word, text).to_string());
}
