//! The agent's supervisor processes: starting them, keeping empty ones for reuse, and cleaning up after a killed one.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;

use super::environment;
use super::platform::{self, ProcessEntry};
use super::supervisor::{FromSupervisor, SupervisorSettings, ToSupervisor, encode, relay_warning};

const SUSPENSION_CHECK: Duration = Duration::from_millis(250);

pub struct SupervisorPool {
    settings: SupervisorSettings,
    idle: RefCell<Vec<SupervisorHandle>>,
    pids: RefCell<HashSet<i32>>,
    /// Processes in these sessions are spared: they are no runs, but what a host's `setup` left in the background.
    own_sessions: [i32; 2],
}

pub struct SupervisorHandle {
    process: Child,
    channel: Lines<BufReader<UnixStream>>,
    /// The cards of its latest attempt, which are the only ones that its warm worker can serve.
    gpus: Vec<String>,
}

impl SupervisorHandle {
    pub fn pid(&self) -> i32 {
        Pid::from_child(&self.process).as_raw_pid()
    }

    /// A failure is ignored here, since `receive` reports a dead supervisor.
    pub async fn send(&mut self, message: &ToSupervisor) {
        let _ = self.channel.get_mut().write_all(&encode(message)).await;
    }

    /// `None` once the supervisor is dead.
    pub async fn receive(&mut self) -> Option<FromSupervisor> {
        serde_json::from_str(&self.channel.next_line().await.ok()??).ok()
    }

    /// As `receive`, for a supervisor that has been told to end something, which it cannot do while it is suspended.
    pub async fn receive_awake(&mut self) -> Option<FromSupervisor> {
        loop {
            let pid = Pid::from_child(&self.process);
            let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
            if let Ok(Some(_)) = rustix::process::waitid(WaitId::Pid(pid), options) {
                platform::signal(pid.as_raw_pid(), Signal::CONT);
                return Some(FromSupervisor::Trace(format!(
                    "supervisor {pid} was suspended, so it was sent SIGCONT"
                )));
            }
            if let Ok(message) = tokio::time::timeout(SUSPENSION_CHECK, self.receive()).await {
                return message;
            }
        }
    }

    /// An idle supervisor sends nothing, so a channel that can be read has been closed.
    fn has_left(&mut self) -> bool {
        self.channel.get_mut().get_ref().try_read(&mut [0]).is_ok()
    }
}

impl SupervisorPool {
    /// Starts one supervisor ahead of need, so that there is always one to clean up if the agent is killed.
    pub fn new(settings: SupervisorSettings) -> io::Result<Self> {
        let first_session = platform::own_session();
        platform::adopt_orphans();
        let own_sessions = [first_session, platform::own_session()];
        let pool = Self {
            settings,
            idle: RefCell::default(),
            pids: RefCell::default(),
            own_sessions,
        };
        pool.give_back(pool.spawn()?);
        Ok(pool)
    }

    fn spawn(&self) -> io::Result<SupervisorHandle> {
        let (mut ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        ours.write_all(&encode(&self.settings))?;
        ours.set_nonblocking(true)?;
        let channel = BufReader::with_capacity(1024, UnixStream::from_std(ours)?).lines();
        let mut command = Command::new(platform::own_program()?);
        for variable in environment::not_for_runs() {
            command.env_remove(variable);
        }
        let process = command
            .arg0("tune")
            .arg("__supervisor")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        self.pids.borrow_mut().insert(process.id() as i32);
        Ok(SupervisorHandle {
            process,
            channel,
            gpus: Vec::new(),
        })
    }

    pub async fn take_for(&self, gpus: &[String]) -> io::Result<SupervisorHandle> {
        let mut supervisor = loop {
            let Some(mut supervisor) = self.take_idle(gpus) else {
                break self.spawn()?;
            };
            if !supervisor.has_left() {
                break supervisor;
            }
            self.dismiss(&mut supervisor).await;
        };
        supervisor.gpus = gpus.to_vec();
        Ok(supervisor)
    }

    /// The latest that served these cards, or else the one that has waited longest.
    fn take_idle(&self, gpus: &[String]) -> Option<SupervisorHandle> {
        let mut idle = self.idle.borrow_mut();
        if idle.is_empty() {
            return None;
        }
        let place = idle.iter().rposition(|supervisor| supervisor.gpus == gpus);
        Some(idle.remove(place.unwrap_or(0)))
    }

    /// Has each supervisor pass a scheduler's SIGUSR1 or SIGUSR2 on to its run, unless that got it too.
    pub fn pass_on_warning(&self, number: libc::c_int) {
        for pid in self.pids.borrow().iter() {
            relay_warning(*pid, number);
        }
    }

    /// The supervisor must have no run's process below it, and hold no folder.
    pub fn give_back(&self, supervisor: SupervisorHandle) {
        self.idle.borrow_mut().push(supervisor);
    }

    /// Returns the supervisor's exit code, if it has one, when it and all that was below it are gone.
    pub async fn dismiss(&self, supervisor: &mut SupervisorHandle) -> Option<i32> {
        let _ = supervisor.channel.get_mut().shutdown().await;
        while supervisor.receive_awake().await.is_some() {}
        // Its end of the channel closes only as it exits, so this wait is short.
        let code = supervisor
            .process
            .wait()
            .ok()
            .and_then(|status| status.code());
        self.pids.borrow_mut().remove(&supervisor.pid());
        while code != Some(0) && self.kill_strays() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        code
    }

    /// The processes of a killed supervisor become the agent's own. Returns whether there were any.
    fn kill_strays(&self) -> bool {
        let pids = self.pids.borrow();
        let spared = |process: &ProcessEntry| {
            pids.contains(&process.pid) || self.own_sessions.contains(&process.session)
        };
        let strays = platform::descendants(spared);
        for stray in &strays {
            platform::signal(stray.pid, Signal::KILL);
            let _ = rustix::process::waitpid(Pid::from_raw(stray.pid), WaitOptions::NOHANG);
        }
        !strays.is_empty()
    }

    pub async fn close(&self) {
        let mut idle = self.idle.take();
        for supervisor in &mut idle {
            let _ = supervisor.channel.get_mut().shutdown().await;
        }
        for mut supervisor in idle {
            self.dismiss(&mut supervisor).await;
        }
    }
}
