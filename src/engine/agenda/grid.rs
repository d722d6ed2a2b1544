//! Walks a grid, passing over the runs that the study already has.

use std::collections::HashMap;

use super::{Ends, GridOrder, Seeder, Visit};
use crate::engine::Tally;
use crate::engine::ledger::Ledger;
use crate::space::{self, Params};
use crate::study::{Event, Purpose, Run, RunId, State, Study, TrialId};

pub struct GridWalk {
    order: GridOrder,
    /// The position of the next run that is owed.
    next: u64,
    trials: HashMap<String, TrialId>,
    /// Runs from before this start that the walk has not come to.
    earlier: Vec<bool>,
    retry_failed: bool,
    /// Positions that repeat an earlier one, as when a set overrides an axis.
    repeats: u64,
    ends: Ends,
}

impl GridWalk {
    pub fn open(study: &Study, retry_failed: bool) -> Self {
        let mut walk = Self {
            order: GridOrder::new(&study.spec, study.seed),
            next: 0,
            trials: study.trials.iter().map(|trial| (cell_key(study, &trial.params), trial.id)).collect(),
            earlier: vec![true; study.runs.len()],
            retry_failed,
            repeats: 0,
            ends: Ends::default(),
        };
        walk.count_ahead(study);
        walk.pass_what_is_done(study);
        walk
    }

    /// Makes the tally right from the start, where that is quick.
    fn count_ahead(&mut self, study: &Study) {
        const QUICK: u64 = 50_000;
        if !study.runs.is_empty() && self.order.runs() <= QUICK {
            for position in 0..self.order.runs() {
                let run = self.order.visit(position).and_then(|visit| self.existing(study, &visit));
                if let Some(run) = run.filter(|run| !self.is_owed(run)) {
                    self.count(run);
                }
            }
        }
    }

    pub fn remaining(&self) -> u64 {
        self.order.runs() - self.next
    }

    pub fn take(&mut self, ledger: &mut Ledger, seeder: &mut Seeder) -> Option<RunId> {
        let visit = self.order.visit(self.next)?;
        let run = match self.existing(&ledger.study, &visit).map(|run| (run.id, run.state)) {
            Some((run, state)) => {
                if state == State::Failed {
                    ledger.record(Event::Requeued { run });
                }
                self.earlier[run.0 as usize] = false;
                run
            }
            None => {
                let trial = *self.trials.entry(cell_key(&ledger.study, &visit.params)).or_insert_with(|| {
                    let trial = TrialId(ledger.study.trials.len() as u32);
                    ledger.record(Event::TrialCreated { trial, params: visit.params, bracket: None });
                    trial
                });
                seeder.create_run(ledger, trial, visit.replicate, Purpose::Grid)
            }
        };
        self.next += 1;
        self.pass_what_is_done(&ledger.study);
        Some(run)
    }

    fn pass_what_is_done(&mut self, study: &Study) {
        while let Some(run) = self.order.visit(self.next).and_then(|visit| self.existing(study, &visit)) {
            if self.is_owed(run) {
                return;
            }
            match self.earlier.get_mut(run.id.0 as usize).map(std::mem::take) {
                Some(true) => self.count(run),
                _ => self.repeats += 1,
            }
            self.next += 1;
        }
    }

    fn existing<'a>(&self, study: &'a Study, visit: &Visit) -> Option<&'a Run> {
        let trial = self.trials.get(&cell_key(study, &visit.params))?;
        study.own_runs(study.trial(*trial)).find(|run| run.replicate == visit.replicate)
    }

    fn is_owed(&self, run: &Run) -> bool {
        let unfinished = run.state == State::Waiting || (self.retry_failed && run.state == State::Failed);
        unfinished && self.earlier.get(run.id.0 as usize) == Some(&true)
    }

    pub fn count(&mut self, run: &Run) {
        self.ends.set(run.id.0, run.state);
    }

    pub fn tally(&self) -> Tally {
        self.ends.tally(Some(self.order.runs() - self.repeats))
    }
}

/// Constants are left out, so that an accepted change of one does not run the whole grid again.
fn cell_key(study: &Study, params: &Params) -> String {
    let varied = params.iter().filter(|(name, _)| study.varied.contains(*name));
    space::identity(&varied.map(|(name, value)| (name.clone(), value.clone())).collect())
}
