//! Failures that nothing has answered yet, on one card or in the whole study.
//!
//! A failure is answered once a run that started no earlier has got past the point where it failed.
//! That shows that the place still works, and leaves the run's own values as the cause. So a pruned
//! run says nothing about a crash in the last step, nor does a run that loaded its data before that
//! went missing.

use std::collections::BTreeMap;

use crate::primitives::Step;
use crate::study::{Failure, Millis, Reason, Run, RunId, State};

/// How far an attempt has got.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Reach {
    Start,
    Step(Step),
    End,
}

impl Reach {
    /// Of a run that has ended.
    pub fn of(run: &Run) -> Self {
        match run.progress {
            _ if run.state == State::Completed => Self::End,
            Some(progress) if progress.reports > 0 => Self::Step(progress.step),
            _ => Self::Start,
        }
    }
}

/// What like failures have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FailureKind {
    pub reason: Reason,
    /// The detail and the last line of output, without the words that hold a digit, since times,
    /// pids and run folders differ from run to run.
    words: String,
}

impl FailureKind {
    fn of(failure: &Failure) -> Self {
        let last_line = failure.tail.lines().next_back().unwrap_or_default();
        let words: Vec<&str> = [&failure.detail, last_line]
            .into_iter()
            .flat_map(str::split_whitespace)
            .filter(|word| !word.contains(|letter: char| letter.is_ascii_digit()))
            .collect();
        Self {
            reason: failure.reason,
            words: words.join(" "),
        }
    }
}

#[derive(Clone)]
pub struct OpenFailure {
    pub kind: FailureKind,
    pub reach: Reach,
    started: Millis,
}

impl OpenFailure {
    /// `None` unless the run has failed for good.
    pub fn of(run: &Run) -> Option<Self> {
        Some(Self {
            kind: FailureKind::of(run.failure()?),
            reach: Reach::of(run),
            started: run.attempts.last()?.started,
        })
    }
}

#[derive(Default)]
pub struct Streak {
    pub failures: BTreeMap<RunId, OpenFailure>,
}

impl Streak {
    /// Takes out the failures that an attempt with this start and reach answers.
    pub fn answer(&mut self, started: Millis, reach: Reach, answered: &mut AnsweredFailures) {
        self.failures.retain(|_, failure| {
            let is_answered = started >= failure.started && reach > failure.reach;
            if is_answered {
                answered.add(&failure.kind);
            }
            !is_answered
        });
    }
}

/// How often each kind of failure has turned out to be a run's own. The more often it has, the
/// longer a streak of it must be to mean anything.
#[derive(Default)]
pub struct AnsweredFailures(BTreeMap<FailureKind, usize>);

impl AnsweredFailures {
    pub fn add(&mut self, kind: &FailureKind) {
        *self.0.entry(kind.clone()).or_default() += 1;
    }

    pub fn count(&self, kind: &FailureKind) -> usize {
        self.0.get(kind).copied().unwrap_or(0)
    }
}
