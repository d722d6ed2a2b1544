//! A search's trials: when to ask for a new one, and which runs each is owed.

use std::collections::VecDeque;

use super::{Ends, Seeder};
use crate::engine::ledger::Ledger;
use crate::engine::{Output, Proposal, Tally};
use crate::pruner;
use crate::space::{self, Params};
use crate::study::{Event, Purpose, RunId, State, Study, TrialId};

pub struct Search {
    /// The `[[start]]` tables that no trial has used.
    starts: VecDeque<Params>,
    /// One proposal at a time, so that each allows for the one before.
    asking: bool,
    ends: Ends,
}

impl Search {
    pub fn open(ledger: &mut Ledger, seeder: &mut Seeder, retry_failed: bool, ready: &mut VecDeque<RunId>) -> Self {
        let mut search = Self { starts: unused_starts(&ledger.study), asking: false, ends: Ends::default() };
        let budget = ledger.study.spec.trials.unwrap_or(u64::MAX);
        for trial in (0..ledger.study.trials.len() as u32).map(TrialId) {
            if u64::from(trial.0) < budget {
                let runs: Vec<_> = ledger.study.own_runs(ledger.study.trial(trial)).map(|run| run.id).collect();
                for run in runs {
                    if retry_failed && ledger.study.run(run).state == State::Failed {
                        ledger.record(Event::Requeued { run });
                    }
                    if ledger.study.run(run).state == State::Waiting {
                        ready.push_back(run);
                    }
                }
                create_owed_runs(ledger, seeder, trial, ready);
            }
            search.count(&ledger.study, trial);
        }
        search
    }

    pub fn trials_to_come(&self, study: &Study) -> u64 {
        study.spec.trials.unwrap_or(u64::MAX).min(u32::MAX.into()).saturating_sub(study.trials.len() as u64)
    }

    pub fn ask_sampler(&mut self, ledger: &mut Ledger) {
        if !self.asking && self.trials_to_come(&ledger.study) > 0 {
            self.asking = true;
            let trial = TrialId(ledger.study.trials.len() as u32);
            let proposal =
                Proposal { trial, fixed: self.starts.pop_front().unwrap_or_default(), news: ledger.take_news() };
            ledger.outputs.push(Output::Propose(proposal));
        }
    }

    pub fn create_trial(
        &mut self,
        ledger: &mut Ledger,
        seeder: &mut Seeder,
        params: Params,
        ready: &mut VecDeque<RunId>,
    ) {
        if std::mem::take(&mut self.asking) {
            let trial = TrialId(ledger.study.trials.len() as u32);
            let bracket = ledger.study.ladder.as_ref().map(|ladder| pruner::bracket(ladder, trial));
            ledger.record(Event::TrialCreated { trial, params, bracket });
            create_owed_runs(ledger, seeder, trial, ready);
        }
    }

    pub fn follow_up(&mut self, ledger: &mut Ledger, seeder: &mut Seeder, run: RunId, ready: &mut VecDeque<RunId>) {
        let trial = ledger.study.run(run).trial;
        create_owed_runs(ledger, seeder, trial, ready);
        self.count(&ledger.study, trial);
    }

    fn count(&mut self, study: &Study, trial: TrialId) {
        self.ends.set(trial.0, study.trial_state(study.trial(trial)));
    }

    pub fn tally(&self, study: &Study) -> Tally {
        self.ends.tally(study.spec.trials)
    }
}

/// A trial is owed its first run at once, and its other seeds when that run has completed.
fn create_owed_runs(ledger: &mut Ledger, seeder: &mut Seeder, id: TrialId, ready: &mut VecDeque<RunId>) {
    let (study, trial) = (&ledger.study, ledger.study.trial(id));
    let most = match study.own_runs(trial).next() {
        None => 1,
        Some(first) if first.state == State::Completed => usize::MAX,
        Some(_) => 0,
    };
    let owed: Vec<u64> = study.missing_replicates(trial).take(most).collect();
    ready.extend(owed.into_iter().map(|replicate| seeder.create_run(ledger, id, replicate, Purpose::Search)));
}

fn unused_starts(study: &Study) -> VecDeque<Params> {
    let mut used = Vec::new();
    let mut is_unused = |start: &&Params| {
        let wanted = space::identity(start);
        let began_there = |params: &Params| {
            let shared = start.keys().filter_map(|name| Some((name.clone(), params.get(name)?.clone())));
            space::identity(&shared.collect()) == wanted
        };
        let user = study.trials.iter().find(|trial| !used.contains(&trial.id) && began_there(&trial.params));
        used.extend(user.map(|trial| trial.id));
        user.is_none()
    };
    study.spec.starts.iter().filter(|start| is_unused(start)).cloned().collect()
}
