//! What an agent is told before any attempt, and again after a reload.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::primitives::CodeSnapshot;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// Fills `{tune.host}`: `local`, a name as `ssh` knows it, or a Slurm node.
    pub host: String,
    /// The folder that stands for the study file's on this host: absolute, or starting with `~`.
    pub root: String,
    /// The study directory on this host: absolute, or relative to `root`.
    pub study_dir: String,
    /// An agent that finds this text in the file `lock` of `study_dir` shares the coordinator's file system. Any other
    /// sends its logs. `None` says that the agent is the coordinator's own child and shares it for certain.
    pub owner_token: Option<String>,
    pub snapshot: Option<CodeSnapshot>,
    pub resources: Resources,
    pub reports: ReportSource,
    #[serde(default)]
    pub stop_signal: StopSignal,
    pub grace: Duration,
    /// The grace that attempts get once the coordinator is gone.
    pub orphan_grace: Duration,
    pub stagger: Duration,
    pub checkpoints: bool,
    /// The agent ends its attempts and exits after this long without a message.
    pub lease: Option<Duration>,
    /// How often the agent looks whether an attempt is idle.
    #[serde(default = "Setup::usual_idle_check")]
    pub idle_check: Duration,
    /// Tells this study from others whose directories have the same path on this host.
    #[serde(default)]
    pub study: String,
    /// Only its owner may open the study directory.
    #[serde(default)]
    pub is_private: bool,
}

impl Setup {
    pub fn usual_idle_check() -> Duration {
        Duration::from_secs(60)
    }
}

/// The signal that asks a run to save and end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopSignal {
    #[default]
    Term,
    Int,
    Hup,
    Quit,
    Usr1,
    Usr2,
}

impl StopSignal {
    pub const ALL: [Self; 6] = [
        Self::Term,
        Self::Int,
        Self::Hup,
        Self::Quit,
        Self::Usr1,
        Self::Usr2,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Term => "SIGTERM",
            Self::Int => "SIGINT",
            Self::Hup => "SIGHUP",
            Self::Quit => "SIGQUIT",
            Self::Usr1 => "SIGUSR1",
            Self::Usr2 => "SIGUSR2",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    pub gpus: Gpus,
    /// `None` is "auto".
    pub runs_per_gpu: Option<u32>,
    pub gpus_per_run: u32,
    pub parallel: Option<u32>,
    pub idle: Idle,
    pub mask: bool,
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            gpus: Gpus::Auto,
            runs_per_gpu: Some(1),
            gpus_per_run: 1,
            parallel: None,
            idle: Idle::default(),
            mask: true,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gpus {
    Auto,
    All,
    None,
    /// Indices or UUIDs.
    Listed(Vec<String>),
}

/// A card is idle while it is under both percentages and has no more than this many compute processes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Idle {
    pub utilization: f64,
    pub memory: f64,
    pub processes: Option<u32>,
}

impl Default for Idle {
    fn default() -> Self {
        Self {
            utilization: 20.0,
            memory: 10.0,
            processes: None,
        }
    }
}

/// Where reports come from, beside the socket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReportSource {
    #[default]
    Socket,
    Pattern {
        /// A regex with a `reward` group and an optional `step` group.
        pattern: String,
        /// A regex with a `step` group.
        step_pattern: Option<String>,
    },
    /// A scalar's tag, which may start with a folder.
    Tensorboard(String),
    /// A CSV or JSON-lines log.
    File {
        /// Relative to the run's folder.
        glob: String,
        /// The names of its two columns. Without `step`, the rows that have a reward are counted.
        reward: String,
        step: Option<String>,
    },
}

impl ReportSource {
    /// Whether it reads no step, and numbers the reports instead.
    pub fn counts_steps(&self) -> bool {
        match self {
            Self::Pattern {
                pattern,
                step_pattern,
            } => step_pattern.is_none() && !pattern.contains("<step>"),
            Self::File { step, .. } => step.is_none(),
            Self::Socket | Self::Tensorboard(_) => false,
        }
    }
}
