//! The conversation between the coordinator and an agent.
//!
//! The agent says `Hello`, is told `Setup`, and answers with its `Capacity`. Each `Start` then gets either one
//! `Declined`, or one `Started`, any number of messages about the attempt, and one `Ended`, in that order.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Launch, Resources, Setup};
use crate::primitives::{Code, Decision, Metrics, Report, Reward, RunId, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AttemptId {
    pub run: RunId,
    /// Counts from 1.
    pub number: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToAgent {
    Setup(Box<Setup>),
    /// The setup for attempts that start from now on. It undoes a `Retire`.
    Reconfigure(Box<Setup>),
    /// The agent starts no more attempts, and says `Retired` when it has none.
    Retire,
    /// The answer to `WantsSnapshot`, in base64. It is empty at the archive's end.
    SnapshotPart(String),
    /// Asks for `Gpus`. It may come in place of `Setup`, and it claims and writes nothing.
    Survey(Resources),
    Start {
        attempt: AttemptId,
        launch: Box<Launch>,
        /// Tells this study from an earlier one in the same directory, whose run folders a host may still have.
        study: String,
        /// The attempt may go on in the folder that the attempt before it left: the study keeps checkpoints, and that
        /// attempt had the same values. Any other folder in its place is moved aside.
        resume: bool,
        inheritance: Option<Inheritance>,
        next_check: Option<Step>,
    },
    /// One for each `Reports` that asks, in order. A prune may also come unasked. The agent ends a pruned attempt.
    Answer {
        attempt: AttemptId,
        decision: Decision,
        next_check: Option<Step>,
    },
    /// The stop signal now and SIGKILL after the grace. An attempt that has not started is declined.
    Terminate(AttemptId),
    /// The same, with this long in place of the grace.
    TerminateWithin(AttemptId, Duration),
    /// SIGKILL now.
    Kill(AttemptId),
    /// These cards get no new attempt, for as long as the host has enough others. It replaces the
    /// last such list.
    AvoidCards(Vec<String>),
    /// The coordinator's Slurm job was sent this warning signal, which the runs are to hear once.
    Warn(i32),
    /// Renews the lease, and is answered with `Pong`.
    Ping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromAgent {
    Hello {
        wire: u32,
        hostname: String,
    },
    /// Asks for the snapshot's archive from this byte on, before the first `Capacity`.
    WantsSnapshot(u64),
    Capacity(Capacity),
    /// The answer to `Survey`.
    Gpus {
        gpus: Vec<GpuStatus>,
        capacity: Capacity,
    },
    /// Nothing was started, as when another study took the card first. Any new `Capacity` has been sent before it.
    Declined(AttemptId),
    /// The attempt's `Inheritance` is not on this host. It waits until it is stopped, or until the
    /// checkpoint appears beside this folder as `run_folder::incoming`.
    Lacks(AttemptId, String),
    Started(AttemptId, Box<Started>),
    /// `asks` is set when the last report is at or past `next_check`; the attempt's later reports wait for the answer.
    Reports {
        attempt: AttemptId,
        reports: Vec<Report>,
        asks: bool,
        /// They came by the socket, and not from output or files, which decides the default of `[metric] repeats`.
        by_socket: bool,
    },
    Finish(AttemptId, Reward),
    Addendum(AttemptId, Addendum),
    /// Something that may make the attempt's score wrong. It is stored, and shown for as long as that score is.
    Doubt(AttemptId, Doubt),
    /// The attempt's reports cannot be read without guessing, for this cause. The coordinator ends it as failed.
    Unreadable(AttemptId, String),
    /// The attempt has made no report and no output, and used no CPU or GPU, for this long.
    Idle(AttemptId, Duration),
    /// The study's command cannot work on this host's slots, for this cause. The coordinator stops
    /// the study.
    Refused(String),
    /// A line for the diagnostic log.
    Trace(String),
    /// More of an attempt's output, in base64, from a host that cannot see the study directory.
    Log(AttemptId, String),
    /// Sent once no process of the attempt is left, so its slot is free.
    Ended(AttemptId, Ended),
    /// Something for the user to know.
    Warning(String),
    /// The agent cannot write to its study directory, as on a full disk. The attempts that this ends are interrupted.
    CannotWrite(String),
    /// The agent cannot work on this host, and exits.
    Fatal(String),
    /// The agent was told to go by a signal: it ends its attempts as interrupted, and exits.
    Leaving(String),
    /// The agent has done what `Retire` asked, and exits.
    Retired,
    Pong,
}

/// The checkpoint that an attempt must go on from: a run's folder as one attempt left it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inheritance {
    /// Relative to the study directory.
    pub folder: String,
    pub attempt: u32,
    /// Where the folder was for that attempt, which absolute links in it may name.
    pub former_path: String,
    /// Other runs may yet need it, so a copy is kept before the folder changes.
    pub is_shared: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Capacity {
    /// The most attempts at once, live ones included.
    pub slots: u32,
    /// The cards behind those slots; 0 for CPU slots.
    pub gpus: u32,
    /// Which cards are left out and why, and how to override that.
    pub note: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuStatus {
    /// As a run's mask would name it.
    pub id: String,
    pub uuid: Option<String>,
    pub name: Option<String>,
    pub utilization: Option<u32>,
    pub memory_used_mib: Option<u64>,
    pub memory_total_mib: Option<u64>,
    pub processes: Option<u32>,
    pub usable: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Started {
    /// The lowest number that no other live attempt on the host has.
    pub slot: u32,
    pub gpus: Vec<String>,
    pub command: Vec<String>,
    /// Absolute, on the agent's host.
    pub workdir: String,
    /// The run's folder: absolute, on the agent's host.
    pub dir: String,
    /// The folder is as the attempt before this one left it.
    pub resumed: bool,
    /// `TUNE_DEVICE`, under `mask = false`. With a mask it follows from `gpus`.
    pub device: Option<String>,
    /// The `CUDA_VISIBLE_DEVICES` that the attempt inherited, under `mask = false`.
    pub visible_devices: Option<String>,
    pub code: Option<Code>,
    /// The code mentions the stop step, so it is trusted to save and exit there by itself.
    pub reads_stop_step: bool,
}

/// What an agent adds to a started attempt beside its own reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Addendum {
    /// The next piece of the curve that a resumed attempt found in its folder, which may be ahead
    /// of the stored one. All pieces come before the attempt's own reports.
    EarlierReports(Vec<Report>),
    /// That curve is whole. `finish` is the final score that an earlier attempt gave.
    EarlierEnd { finish: Option<Reward> },
    /// The latest values of columns that a log has on other rows than its reward.
    Metrics(Metrics),
    /// The attempt's code with the modules that it has loaded, in place of what `Started` said.
    Code(Code),
    /// Why no report has been found, although the run has printed or logged much.
    NothingRead(String),
}

/// The makings of a lasting warning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// Doubts with one topic make one warning, which shows the first one's text.
    pub topic: String,
    /// The cause, an example and the key that settles it, in words that can follow "trial 3: ".
    pub text: String,
    /// The reports that were dropped for this cause since the last doubt on the topic. It may be 0.
    pub dropped: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub exit: Exit,
    /// The last lines of output. It may be empty when the attempt reported and exited 0.
    pub tail: String,
    /// The output or the kernel says that memory ran out.
    pub out_of_memory: bool,
    /// The host ended it, as at a preemption or a shutdown, so its exit status means nothing.
    pub interrupted: bool,
    /// Why `pattern` or `tensorboard` gave no report, such as the tags that were found instead.
    pub hint: Option<String>,
    /// The command had exited by itself before anything told it to stop, so its exit status stands.
    pub exited_unasked: bool,
    /// Why the failure is the card's and not the run's. The agent has left that card, and the run starts again.
    pub card_fault: Option<String>,
}

impl Ended {
    /// An end of which only the exit status is known.
    pub fn new(exit: Exit) -> Self {
        let (tail, hint, card_fault) = Default::default();
        Self {
            exit,
            tail,
            out_of_memory: false,
            interrupted: false,
            hint,
            exited_unasked: false,
            card_fault,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    /// The signal's name, such as `SIGSEGV`.
    Signal(String),
    /// Why the command, or its `prepare`, could not run.
    NotStarted(String),
}
