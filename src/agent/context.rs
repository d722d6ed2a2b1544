//! The state that all of an agent's attempts share, and how it is built from the coordinator's setup.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Instant;

use tokio::sync::Mutex;

use super::code::{self, CodeIdentifier};
use super::follow::ReportFollower;
use super::outbox::Outbox;
use super::pool::SupervisorPool;
use super::scratch::Scratch;
use super::slots::{self, Booking, Slots};
use super::supervisor::SupervisorSettings;
use super::{client, platform};
use crate::wire::{Ended, FromAgent, RunId, Setup};

/// An attempt needs descriptors for its supervisor, its socket and a connection, and at times for a
/// port, its kept reports and the file that they are read from.
const FILES_PER_ATTEMPT: u64 = 6;
const FILES_FOR_THE_AGENT: u64 = 24;

/// What a reload may change. An attempt keeps the settings that it was booked under.
pub struct AgentSettings {
    pub setup: Setup,
    pub follower: Option<ReportFollower>,
}

impl AgentSettings {
    fn new(setup: Setup) -> Result<Rc<Self>, String> {
        Ok(Rc::new(Self {
            follower: ReportFollower::new(&setup.reports)?,
            setup,
        }))
    }
}

pub struct AgentContext {
    settings: RefCell<Rc<AgentSettings>>,
    /// Where runs find their code, which is in the snapshot if there is one.
    pub root: PathBuf,
    pub study_dir: PathBuf,
    /// Logs must be sent, because the coordinator cannot see this host's files.
    pub sends_logs: bool,
    pub outbox: Rc<Outbox>,
    pub code: CodeIdentifier,
    pub slots: RefCell<Slots>,
    pub pool: SupervisorPool,
    pub scratch: Scratch,
    /// The `prepare` commands that have ended well.
    pub prepared: RefCell<HashSet<Vec<String>>>,
    pub preparing: Mutex<()>,
    /// The earliest start that `stagger` allows.
    pub next_start: Mutex<Instant>,
    /// The agent is on its way out, and ends every attempt that is still running.
    pub leaving: Cell<bool>,
}

impl AgentContext {
    pub fn new(setup: Setup, outbox: Rc<Outbox>) -> Result<Self, String> {
        let (root, study_dir) = find_folders(&setup)?;
        let root = setup
            .snapshot
            .as_ref()
            .map_or(root, |snapshot| snapshot.unpacked_root(&study_dir));
        let scratch = Scratch::create()?;
        // The study directory is preferred, because the commands that `tune` prints need the client after the study.
        let install = |dir: &Path| {
            let entry = client::install(dir)?;
            code::install(&entry).map(|()| entry)
        };
        let client = install(&study_dir).or_else(|_| install(scratch.path()));
        let client = client
            .map_err(|error| format!("cannot write {}: {error}", scratch.path().display()))?;

        let file_limit = platform::file_limit();
        platform::set_file_limit(file_limit.max(1 << 20));
        let pool = SupervisorPool::new(SupervisorSettings {
            scratch: scratch.path().to_owned(),
            client,
            file_limit,
            in_slurm_job: std::env::var_os("SLURM_JOB_ID").is_some(),
        });
        Ok(Self {
            sends_logs: setup
                .owner_token
                .as_ref()
                .is_some_and(|token| !holds_token(&study_dir, token)),
            pool: pool.map_err(|error| format!("cannot start a supervisor: {error}"))?,
            code: CodeIdentifier::new(&root, &study_dir, setup.snapshot.clone()),
            slots: RefCell::default(),
            prepared: RefCell::default(),
            preparing: Mutex::default(),
            next_start: Mutex::new(Instant::now()),
            leaving: Cell::new(false),
            settings: RefCell::new(AgentSettings::new(setup)?),
            root,
            study_dir,
            outbox,
            scratch,
        })
    }

    pub fn settings(&self) -> Rc<AgentSettings> {
        self.settings.borrow().clone()
    }

    /// Returns whether `watch_slots` must start again, until when no attempt is booked.
    pub fn reconfigure(&self, setup: Setup) -> Result<bool, String> {
        let former = self.settings.replace(AgentSettings::new(setup)?);
        let mut slots = self.slots.borrow_mut();
        slots.is_closed |= former.setup.resources != self.settings().setup.resources;
        Ok(slots.is_closed)
    }

    /// No attempt is booked from now on.
    pub fn close_slots(&self) {
        self.slots.borrow_mut().is_closed = true;
        self.tell_capacity();
    }

    /// Tells the coordinator the capacity, at first and whenever it changes. Returns only why the host cannot be used.
    pub async fn watch_slots(&self) -> String {
        let most = platform::file_limit().saturating_sub(FILES_FOR_THE_AGENT) / FILES_PER_ATTEMPT;
        let most = most.clamp(1, u32::MAX.into()) as u32;
        let settings = self.settings();
        match slots::watch(
            &self.slots,
            &settings.setup.resources,
            most,
            self.holder(),
            || self.tell_capacity(),
        )
        .await
        {
            Ok(()) => std::future::pending().await,
            Err(cause) => cause,
        }
    }

    /// Names this study to others that want its cards. Only a local agent's parent is the `tune` that the user started.
    fn holder(&self) -> String {
        let coordinator =
            rustix::process::getppid().filter(|_| self.settings().setup.owner_token.is_none());
        let pid = coordinator.unwrap_or_else(rustix::process::getpid);
        let user = std::env::var("USER")
            .unwrap_or_else(|_| rustix::process::getuid().as_raw().to_string());
        let project = self
            .study_dir
            .parent()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));
        format!(
            "pid {pid}, user {user}, {}",
            self.study_dir
                .strip_prefix(project)
                .unwrap_or(&self.study_dir)
                .display()
        )
    }

    /// Why a card, and not the run, caused this failure.
    pub async fn find_card_fault(
        &self,
        booking: &Booking,
        run: RunId,
        ended: &Ended,
    ) -> Option<String> {
        slots::find_card_fault(&self.slots, booking, run, ended).await
    }

    pub fn book(&self) -> Option<Booking> {
        let booking = self.slots.borrow_mut().book();
        self.tell_capacity();
        booking
    }

    pub fn release(&self, booking: &Booking) {
        self.slots.borrow_mut().release(booking);
        self.tell_capacity();
    }

    fn tell_capacity(&self) {
        if let Some(capacity) = self.slots.borrow_mut().changed_capacity() {
            self.outbox.send(&FromAgent::Capacity(capacity));
        }
    }
}

/// The folder that stands for the study file's on this host, and the study directory.
pub fn find_folders(setup: &Setup) -> Result<(PathBuf, PathBuf), String> {
    let root = find_root(&setup.root)?;
    let study_dir = root.join(&setup.study_dir);
    let token = setup.owner_token.as_ref();
    if token.is_none_or(|token| holds_token(&study_dir, token)) {
        return Ok((root, study_dir));
    }
    Ok((root, own_study_dir(study_dir, &setup.study)))
}

/// On a host with files of its own, several studies may ask for one path. The first keeps it, and
/// each later one adds its identity to the name, so that none meets another's checkpoints.
fn own_study_dir(wanted: PathBuf, study: &str) -> PathBuf {
    let mark = wanted.join(".tune-study");
    // A study that is run from this host has its lock here.
    if !wanted.join("lock").exists() {
        // A link is made whole or not at all. If the folder cannot be written, a run will say so.
        let _ = std::fs::create_dir_all(&wanted);
        let _ = std::os::unix::fs::symlink(study, &mark);
        if std::fs::read_link(&mark).map_or(true, |owner| owner == Path::new(study)) {
            return wanted;
        }
    }
    let mut name = wanted.into_os_string();
    name.push(format!("-{study}"));
    name.into()
}

fn find_root(written: &str) -> Result<PathBuf, String> {
    let root = match Path::new(written).strip_prefix("~") {
        Ok(rest) => std::env::home_dir()
            .ok_or("there is no home folder for `~`")?
            .join(rest),
        Err(_) => PathBuf::from(written),
    };
    // A name that is not UTF-8 is refused below, because paths reach commands and the journal as text.
    let root: PathBuf = std::path::absolute(&root)
        .unwrap_or(root)
        .components()
        .collect();
    let problem = match root.metadata() {
        Ok(_) if root.to_str().is_none() => "has a name that is not UTF-8".to_owned(),
        Ok(found) if found.is_dir() => return Ok(root),
        Ok(_) => "is a file".to_owned(),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            "does not exist on this host; copy your code there, or set the host's `workdir`"
                .to_owned()
        }
        Err(error) => format!("cannot be read: {error}"),
    };
    Err(format!("the folder {} {problem}", root.display()))
}

fn holds_token(study_dir: &Path, token: &str) -> bool {
    std::fs::read_to_string(study_dir.join("lock")).is_ok_and(|note| note.contains(token))
}
