//! How far a study has come, and what runs now.

use serde::Serialize;

use crate::spec::Mode;
use crate::study::{Attempt, Millis, Run, State, Study};

/// How many trials, or runs, are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// The trials that the study file asks for; `None` for no limit, and for runs.
    #[serde(skip)]
    pub planned: Option<u64>,
    pub waiting: u64,
    pub running: u64,
    pub completed: u64,
    pub pruned: u64,
    pub failed: u64,
}

impl Tally {
    /// A grid counts only the cells that it has today.
    pub fn of_trials(study: &Study) -> Self {
        let planned = match study.spec.mode {
            Mode::Pbt => None,
            Mode::Search => study.planned_trials(),
            Mode::Grid => study.spec.space.grid().map(|grid| grid.cells()),
        };
        let current = study
            .trials
            .iter()
            .filter(|trial| !trial.superseded && !study.is_left_over(trial));
        Self {
            planned,
            ..Self::of(current.map(|trial| study.trial_state(trial)))
        }
    }

    /// Leaves out the runs that no longer count toward any score.
    pub fn of_runs(study: &Study) -> Self {
        let current = study
            .trials
            .iter()
            .filter(|trial| !trial.superseded && !study.is_left_over(trial));
        Self::of(
            current
                .flat_map(|trial| study.own_runs(trial).chain(study.confirmation_runs(trial)))
                .map(|run| run.state),
        )
    }

    fn of(states: impl Iterator<Item = State>) -> Self {
        let mut tally = Self::default();
        for state in states {
            *match state {
                State::Waiting => &mut tally.waiting,
                State::Running => &mut tally.running,
                State::Completed => &mut tally.completed,
                State::Pruned => &mut tally.pruned,
                State::Failed => &mut tally.failed,
            } += 1;
        }
        tally
    }

    pub fn ended(&self) -> u64 {
        self.completed + self.pruned + self.failed
    }
}

/// In order of host and slot. A pruned run is among them until its processes are gone, since it still holds its slot.
pub fn live_attempts(study: &Study) -> Vec<(&Run, &Attempt)> {
    let mut live: Vec<_> = study
        .runs
        .iter()
        .filter_map(|run| Some((run, run.live_attempt()?)))
        .collect();
    live.sort_by_key(|(_, attempt)| (&attempt.host, attempt.place.slot));
    live
}

/// The time that a run has held a slot, over all its attempts.
pub fn running_time(study: &Study, run: &Run) -> Millis {
    let end = |attempt: &Attempt| attempt.ended.as_ref().map_or(study.now, |(at, _)| *at);
    run.attempts
        .iter()
        .map(|attempt| end(attempt).saturating_sub(attempt.started))
        .fold(0, Millis::saturating_add)
}

pub fn seconds(time: Millis) -> f64 {
    time as f64 / 1000.0
}
