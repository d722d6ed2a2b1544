//! What the study still owes. It is derived from the state, so any prefix of a journal is a place to go on from.

mod confirm;
mod grid;
mod order;
mod refit;
mod search;
mod seeds;

use std::collections::{BTreeSet, VecDeque};

pub use order::{GridOrder, Visit};
pub use refit::params_for_launch;
pub use seeds::Seeder;

use self::grid::GridWalk;
use self::search::Search;
use super::Tally;
use super::ledger::Ledger;
use crate::space::Params;
use crate::spec::{Confirm, Mode};
use crate::study::{Millis, Purpose, RunId, State, Study};

pub struct Agenda {
    phase: Phase,
    /// Waiting runs, in the order in which they start.
    ready: VecDeque<RunId>,
    /// Waiting runs that must not start before a certain time.
    delayed: BTreeSet<(Millis, RunId)>,
    seeder: Seeder,
    retry_failed: bool,
    /// No more trials start.
    capped: bool,
    /// How the search or the grid ended.
    pub last_tally: Tally,
}

enum Phase {
    Search(Search),
    Grid(GridWalk),
    /// The search is over, and no confirmation has begun.
    Over,
    Confirm(Vec<RunId>),
}

impl Agenda {
    pub fn open(ledger: &mut Ledger, retry_failed: bool, skip_search: bool) -> Self {
        let (mut ready, mut seeder) = (VecDeque::new(), Seeder::new(&ledger.study));
        let phase = match ledger.study.spec.mode {
            _ if skip_search => Phase::Over,
            Mode::Search => Phase::Search(Search::open(ledger, &mut seeder, retry_failed, &mut ready)),
            Mode::Grid => Phase::Grid(GridWalk::open(&ledger.study, retry_failed)),
        };
        Self {
            phase,
            ready,
            delayed: BTreeSet::new(),
            seeder,
            retry_failed,
            capped: false,
            last_tally: Tally::default(),
        }
    }

    pub fn is_searching(&self) -> bool {
        matches!(self.phase, Phase::Search(_) | Phase::Grid(_))
    }

    pub fn is_confirming(&self) -> bool {
        matches!(self.phase, Phase::Confirm(_))
    }

    /// Runs that could start now.
    pub fn backlog(&self, study: &Study) -> u64 {
        let new = match &self.phase {
            Phase::Search(search) if !self.capped => search.trials_to_come(study),
            Phase::Grid(walk) if !self.capped => walk.remaining(),
            _ => 0,
        };
        new.saturating_add(self.ready.len() as u64)
    }

    pub fn is_empty(&self, study: &Study) -> bool {
        self.delayed.is_empty() && self.backlog(study) == 0
    }

    pub fn next_deadline(&self) -> Option<Millis> {
        self.delayed.first().map(|(at, _)| *at)
    }

    pub fn wake(&mut self, now: Millis) {
        while let Some(&(_, run)) = self.delayed.first().filter(|(at, _)| *at <= now) {
            self.delayed.pop_first();
            self.ready.push_front(run);
        }
    }

    /// The run for a free slot. A search that has none asks its sampler, and has one when that has answered.
    pub fn take(&mut self, ledger: &mut Ledger) -> Option<RunId> {
        self.ready.pop_front().or_else(|| match &mut self.phase {
            Phase::Search(search) if !self.capped => {
                search.ask_sampler(ledger);
                None
            }
            Phase::Grid(walk) if !self.capped => walk.take(ledger, &mut self.seeder),
            _ => None,
        })
    }

    pub fn on_proposed(&mut self, ledger: &mut Ledger, params: Params) {
        if let (Phase::Search(search), false) = (&mut self.phase, self.capped) {
            search.create_trial(ledger, &mut self.seeder, params, &mut self.ready);
        }
    }

    /// A run is waiting again.
    pub fn put_back(&mut self, study: &Study, run: RunId, not_before: Millis) {
        if self.still_wants(study, run) {
            self.delayed.insert((not_before, run));
        }
    }

    /// A run has ended, or a failed one has been requeued.
    pub fn on_changed(&mut self, ledger: &mut Ledger, run: RunId) {
        match &mut self.phase {
            Phase::Search(search) => search.follow_up(ledger, &mut self.seeder, run, &mut self.ready),
            Phase::Grid(walk) => walk.count(ledger.study.run(run)),
            Phase::Over | Phase::Confirm(_) => {}
        }
    }

    pub fn still_wants(&self, study: &Study, run: RunId) -> bool {
        let run = study.run(run);
        let trial_has_begun = || study.own_runs(study.trial(run.trial)).any(|run| !run.attempts.is_empty());
        match run.purpose {
            Purpose::Confirm => self.is_confirming(),
            Purpose::Search | Purpose::Grid => self.is_searching() && (!self.capped || trial_has_begun()),
        }
    }

    /// Trials that have begun go on, and no others start.
    pub fn cap(&mut self, study: &Study) {
        self.capped = true;
        let mut ready = std::mem::take(&mut self.ready);
        ready.retain(|run| self.still_wants(study, *run));
        self.ready = ready;
    }

    pub fn end_search(&mut self, study: &Study) {
        self.last_tally = self.tally(study);
        self.phase = Phase::Over;
        self.ready.clear();
        self.delayed.clear();
    }

    /// Stays as it is when there is nothing to confirm.
    pub fn begin_confirmation(&mut self, ledger: &mut Ledger, wanted: Option<Confirm>) {
        let runs = confirm::runs(ledger, &self.seeder, wanted, self.retry_failed);
        self.ready = runs.iter().copied().filter(|run| ledger.study.run(*run).state == State::Waiting).collect();
        if !self.ready.is_empty() {
            self.phase = Phase::Confirm(runs);
        }
    }

    pub fn tally(&self, study: &Study) -> Tally {
        match &self.phase {
            Phase::Search(search) => search.tally(study),
            Phase::Grid(walk) => walk.tally(),
            Phase::Over => self.last_tally,
            Phase::Confirm(runs) => {
                let count = |test: fn(State) -> bool| runs.iter().filter(|run| test(study.run(**run).state)).count();
                let (ended, failed) = (count(State::has_ended), count(|state| state == State::Failed));
                Tally { ended: ended as u64, failed: failed as u64, total: Some(runs.len() as u64) }
            }
        }
    }
}

/// Which of some trials or runs have ended, and which of those failed.
#[derive(Default)]
struct Ends {
    ended: BTreeSet<u32>,
    failed: BTreeSet<u32>,
}

impl Ends {
    fn set(&mut self, id: u32, state: State) {
        for (set, belongs) in [(&mut self.ended, state.has_ended()), (&mut self.failed, state == State::Failed)] {
            if belongs {
                set.insert(id);
            } else {
                set.remove(&id);
            }
        }
    }

    fn tally(&self, total: Option<u64>) -> Tally {
        Tally { ended: self.ended.len() as u64, failed: self.failed.len() as u64, total }
    }
}
