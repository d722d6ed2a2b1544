//! Walks a grid, passing over the runs that the study already has.

use std::collections::HashMap;

use super::ended::EndedSet;
use super::seeds::NewRun;
use super::{Decisions, GridOrder, PlannedRun, Policy, SeedAllocator};
use crate::progress::Completion;
use crate::study::{Event, Millis, Origin, Purpose, Run, RunId, State, Study, TrialId};

pub struct GridPolicy {
    order: GridOrder,
    /// The position of the next run that is owed.
    next: u64,
    trials: HashMap<String, TrialId>,
    /// Runs from before this start that the walk has not come to.
    earlier: Vec<bool>,
    /// The runs that had failed by this moment are run again.
    retry_failed_by: Option<Millis>,
    /// Positions that repeat an earlier one, as when a set overrides an axis.
    duplicates: u64,
    seeds: SeedAllocator,
    ended: EndedSet,
}

impl GridPolicy {
    pub fn new(study: &Study, retry_failed_by: Option<Millis>) -> Self {
        let mut walk = Self {
            order: GridOrder::new(study),
            next: 0,
            trials: study
                .trials
                .iter()
                .filter(|trial| !trial.superseded)
                .map(|trial| (study.cell_key(&trial.params), trial.id))
                .collect(),
            earlier: vec![true; study.runs.len()],
            retry_failed_by,
            duplicates: 0,
            seeds: SeedAllocator::new(study),
            ended: EndedSet::default(),
        };
        walk.count_ahead(study);
        walk.pass_what_is_done(study);
        walk
    }

    /// Counts the finished runs beyond the first one that is owed, so that progress is right from the start, where that is quick.
    fn count_ahead(&mut self, study: &Study) {
        const QUICK: u64 = 50_000;
        if !study.runs.is_empty() && self.order.runs() <= QUICK {
            for position in 0..self.order.runs() {
                let run = self
                    .order
                    .run_at(position)
                    .and_then(|planned| self.existing(study, &planned));
                if let Some(run) = run.filter(|run| !self.is_owed(run)) {
                    self.count(run);
                }
            }
        }
    }

    fn pass_what_is_done(&mut self, study: &Study) {
        while let Some(run) = self
            .order
            .run_at(self.next)
            .and_then(|planned| self.existing(study, &planned))
        {
            if self.is_owed(run) {
                return;
            }
            match self.earlier.get_mut(run.id.0 as usize).map(std::mem::take) {
                Some(true) => self.count(run),
                _ => self.duplicates += 1,
            }
            self.next += 1;
        }
    }

    fn existing<'a>(&self, study: &'a Study, planned: &PlannedRun) -> Option<&'a Run> {
        let trial = self.trials.get(&study.cell_key(&planned.params))?;
        study.find_run(*trial, planned.replicate, planned.task.as_deref())
    }

    fn is_owed(&self, run: &Run) -> bool {
        let unfinished = run.state == State::Waiting || run.had_failed_by(self.retry_failed_by);
        unfinished && self.earlier.get(run.id.0 as usize) == Some(&true)
    }

    fn count(&mut self, run: &Run) {
        self.ended.set(run.id.0, run.state);
    }
}

impl Policy for GridPolicy {
    fn backlog(&self, _: &Study) -> u64 {
        self.order.runs() - self.next
    }

    fn on_free_slot(&mut self, decisions: &mut dyn Decisions) {
        let Some(planned) = self.order.run_at(self.next) else {
            return;
        };
        if let Some(run) = self.existing(decisions.study(), &planned).map(|run| run.id) {
            self.earlier[run.0 as usize] = false;
            // After a reload, a run that was being started may have failed since the walk came to it.
            if decisions
                .study()
                .run(run)
                .had_failed_by(self.retry_failed_by)
            {
                decisions.record(Event::Requeued { run });
            }
            decisions.start(run);
        } else {
            let PlannedRun {
                params,
                replicate,
                task,
                ..
            } = planned;
            let cell = self.trials.entry(decisions.study().cell_key(&params));
            let trial = *cell.or_insert_with(|| decisions.create_trial(params, Origin::Grid));
            let new = NewRun {
                trial,
                replicate: Some(replicate),
                task,
                extra: false,
            };
            let run = self.seeds.create_run(decisions, new);
            decisions.start(run);
        }
        self.next += 1;
        self.pass_what_is_done(decisions.study());
    }

    fn on_run_changed(&mut self, decisions: &mut dyn Decisions, run: RunId) {
        let run = decisions.study().run(run);
        if run.purpose != Purpose::Confirm && !decisions.study().trial(run.trial).superseded {
            self.count(run);
        }
    }

    fn completion(&self, _: &Study) -> Completion {
        self.ended
            .completion(Some(self.order.runs() - self.duplicates))
    }
}
