//! Population-based training (Jaderberg et al., 2017), without a barrier between intervals.
//!
//! A member rests at the end of each interval until a slot is free. Only then is it compared with
//! the others, so that the decision uses all that is known, and no slot waits for a slow member.

mod selection;
mod values;

use std::collections::BTreeSet;

pub use self::values::first_values;
use super::ended::EndedSet;
use super::seeds::NewRun;
use super::{Decisions, Policy, SeedAllocator};
use crate::progress::{Completion, ProgressEvent};
use crate::spec::Pbt;
use crate::study::{
    Checkpoint, Event, Origin, Purpose, Run, RunId, Seat, State, Study, TrialId, intervals_at,
};

pub struct PopulationPolicy {
    seeds: SeedAllocator,
    /// The runs that have a place in the population: those under way, and those that completed.
    members: BTreeSet<RunId>,
    ended: EndedSet,
}

impl PopulationPolicy {
    pub fn new(study: &Study) -> Self {
        Self {
            seeds: SeedAllocator::new(study),
            members: BTreeSet::new(),
            ended: EndedSet::default(),
        }
    }

    fn count(&mut self, study: &Study, id: RunId) {
        let run = study.run(id);
        let has_left =
            matches!(run.state, State::Pruned | State::Failed) || study.trial(run.trial).superseded;
        if has_left || run.purpose != Purpose::Search {
            self.members.remove(&id);
        } else {
            self.members.insert(id);
            self.ended.set(id.0, run.state);
        }
    }

    fn members<'a>(&self, study: &'a Study) -> impl Iterator<Item = &'a Run> {
        self.members.iter().map(|run| study.run(*run))
    }

    fn resting<'a>(&self, study: &'a Study) -> impl Iterator<Item = &'a Run> {
        self.members(study)
            .filter(|run| run.is_resting && run.state == State::Waiting)
    }

    /// Failed members are replaced too, but not for ever: there are never more trials than if every
    /// member were replaced at every interval.
    fn vacancies(&self, study: &Study, pbt: &Pbt) -> u64 {
        let population = u64::from(pbt.population);
        let most_trials = population.saturating_mul(intervals_at(pbt, pbt.max_step) + 1);
        let current = study
            .trials
            .iter()
            .filter(|trial| !trial.superseded)
            .count();
        let trials_left = most_trials.saturating_sub(current as u64);
        population
            .saturating_sub(self.members.len() as u64)
            .min(trials_left)
    }

    fn add_member(&mut self, decisions: &mut dyn Decisions, pbt: &Pbt) {
        let study = decisions.study();
        let members: Vec<&Run> = self.members(study).collect();
        if study.budgeted_trials() >= pbt.population.into()
            && let Some(donor) = selection::donor(study, pbt, &members, None)
        {
            return self.fork(decisions, pbt, donor, Seat::Vacant);
        }
        let start = study.unused_starts().next();
        let origin = if start.is_some() {
            Origin::Start
        } else {
            Origin::Sampled
        };
        let params = first_values(study, pbt, &start.cloned().unwrap_or_default());
        let trial = decisions.create_trial(params, origin);
        self.start_first_run(decisions, trial);
    }

    fn start_first_run(&mut self, decisions: &mut dyn Decisions, trial: TrialId) {
        let new = NewRun {
            trial,
            replicate: None,
            task: None,
            extra: false,
        };
        let run = self.seeds.create_run(decisions, new);
        self.count(decisions.study(), run);
        decisions.start(run);
    }

    fn decide_on(&mut self, decisions: &mut dyn Decisions, pbt: &Pbt, run: RunId) {
        let study = decisions.study();
        let members: Vec<&Run> = self.members(study).collect();
        let member = study.run(run);
        if selection::is_weak(study, pbt, &members, member)
            && let Some(donor) = selection::donor(study, pbt, &members, Some(member))
        {
            return self.fork(decisions, pbt, donor, Seat::Of(run));
        }
        decisions.record(Event::Retained { run });
        decisions.start(run);
    }

    fn fork(&mut self, decisions: &mut dyn Decisions, pbt: &Pbt, donor: Checkpoint, seat: Seat) {
        let study = decisions.study();
        let parent = study.trial(study.run(donor.run).trial);
        let trial = TrialId(study.trials.len() as u32);
        let run = RunId(study.runs.len() as u32);
        let mut note = format!(
            "trial {trial} goes on from trial {} at step {}",
            parent.id, donor.step
        );
        if let Seat::Of(weak) = seat {
            note += &format!(", in place of trial {}", study.run(weak).trial);
            self.members.remove(&weak);
        }
        let params = values::changed(study, pbt, parent);
        decisions.record(Event::Forked {
            trial,
            params,
            sources: vec![donor],
            max_step: None,
            seat: Some(seat),
        });
        decisions.tell(ProgressEvent::Note(note));
        self.count(decisions.study(), run);
        decisions.start(run);
    }
}

impl Policy for PopulationPolicy {
    fn resume(&mut self, decisions: &mut dyn Decisions) {
        for trial in (0..decisions.study().trials.len() as u32).map(TrialId) {
            let study = decisions.study();
            let stored = study.trial(trial);
            let own = study
                .own_runs(stored)
                .next()
                .map(|run| (run.id, run.is_resting));
            match own {
                _ if stored.superseded || stored.killed => {}
                None => self.start_first_run(decisions, trial),
                Some((run, true)) => self.count(study, run),
                Some((run, false)) => {
                    decisions.go_on_with(run);
                    self.count(decisions.study(), run);
                }
            }
        }
    }

    fn backlog(&self, study: &Study) -> u64 {
        let vacancies = study
            .spec
            .pbt
            .as_ref()
            .map_or(0, |pbt| self.vacancies(study, pbt));
        vacancies + self.resting(study).count() as u64
    }

    fn completion(&self, study: &Study) -> Completion {
        self.ended
            .completion(study.spec.pbt.as_ref().map(|pbt| pbt.population.into()))
    }

    fn on_free_slot(&mut self, decisions: &mut dyn Decisions) {
        let spec = decisions.study().spec.clone();
        let Some(pbt) = &spec.pbt else { return };
        if self.vacancies(decisions.study(), pbt) > 0 {
            return self.add_member(decisions, pbt);
        }
        let reached = |run: &&Run| run.goes_on_from().map(|checkpoint| checkpoint.step);
        let furthest_behind = self.resting(decisions.study()).min_by_key(reached);
        if let Some(run) = furthest_behind.map(|run| run.id) {
            self.decide_on(decisions, pbt, run);
        }
    }

    fn on_run_changed(&mut self, decisions: &mut dyn Decisions, run: RunId) {
        self.count(decisions.study(), run);
    }
}
