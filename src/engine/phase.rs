//! Where a study is on its way from its start to its close.

use crate::policy::ConfirmationRequest;
use crate::progress::Activity;
use crate::study::{Closing, Millis};

/// A study moves down this list and only a reload, a kill or an added trial takes it back up. It may skip any phase.
#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    /// The search or the grid runs.
    Searching(ConfirmationRequest),
    /// `target` was reached: the trials that have begun go on, and no others start.
    Draining(ConfirmationRequest),
    /// The search is over for this cause, and its last attempts are ending.
    SearchOver(ConfirmationRequest, Closing),
    /// The study closes for this cause once the confirmation is done.
    Confirming(ConfirmationRequest, Closing),
    /// No attempt starts, and the study closes when the live ones have ended.
    Halting { closing: Closing, force: Force },
}

/// What the live attempts of a halting study have been sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Force {
    /// They run to their ends, as `tune stop --drain` asks.
    Nothing,
    StopSignal,
    /// Their ends are waited for only until then.
    Kill {
        give_up_at: Millis,
    },
}

/// What this start of `tune` is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    WholeStudy,
    /// `tune confirm`, `extend` or `fork` has started it, so the search does not run.
    Sequel,
}

impl Phase {
    pub fn is_halting(&self) -> bool {
        matches!(self, Self::Halting { .. })
    }

    /// Whether the search or the grid may add to the runs that are already queued.
    pub fn takes_new_work(&self) -> bool {
        matches!(self, Self::Searching(_))
    }

    pub fn pending_confirmation(&self) -> Option<&ConfirmationRequest> {
        match self {
            Self::Searching(request) | Self::Draining(request) | Self::SearchOver(request, _) => {
                Some(request)
            }
            Self::Confirming(..) | Self::Halting { .. } => None,
        }
    }

    /// Why the study would close if nothing were left to do.
    pub fn closing(&self) -> Closing {
        match self {
            Self::Searching(_) => Closing::Done,
            Self::Draining(_) => Closing::TargetReached,
            Self::SearchOver(_, closing)
            | Self::Confirming(_, closing)
            | Self::Halting { closing, .. } => closing.clone(),
        }
    }

    pub fn give_up_at(&self) -> Option<Millis> {
        match self {
            Self::Halting {
                force: Force::Kill { give_up_at },
                ..
            } => Some(*give_up_at),
            _ => None,
        }
    }

    pub fn activity(&self) -> Activity {
        match self {
            Self::Searching(_) | Self::Draining(_) | Self::SearchOver(..) => Activity::Searching,
            Self::Confirming(..) => Activity::Confirming,
            Self::Halting { .. } => Activity::Stopping,
        }
    }
}
