//! The fold from events to state. A live study, a restart and every reader go through `Study::apply`.

mod attempts;
mod check;
mod continuations;

use std::sync::Arc;

pub use self::check::StudyError;
use self::check::{Applied, require};
use super::{
    Attempt, Confirmation, Ending, Estimates, Event, Millis, Origin, Purpose, Record, Request, Run,
    RunId, State, Study, Trial, TrialId,
};
use crate::space::Params;
use crate::spec::Spec;

impl Study {
    /// The state after a study's first record.
    pub fn begin(first: Record) -> Result<Self, StudyError> {
        let Record(
            now,
            Event::Configured {
                source,
                root,
                seed,
                ladder,
                task_ladders,
            },
        ) = first
        else {
            return Err(StudyError::Impossible(
                "the first event does not configure the study",
            ));
        };
        let mut study = Self {
            spec: Arc::new(Spec::parse(&source)?),
            source: *source,
            root,
            seed,
            ladder,
            task_ladders,
            trials: Vec::new(),
            runs: Vec::new(),
            confirmation: None,
            confirmation_of_leaders: None,
            finalists: Default::default(),
            estimates: Estimates::default(),
            requests: Vec::new(),
            question: None,
            now,
            created: None,
            closing: None,
            varied: Default::default(),
            revision: 0,
            nonce: None,
            has_noisy_curves: false,
            versions: Default::default(),
            snapshots: Vec::new(),
            measurements: Default::default(),
            attempts_started: 0,
            index: Default::default(),
        };
        study.add_version();
        Ok(study)
    }

    /// Refuses an event that cannot follow the ones before it, so every id in the state is valid.
    pub fn apply(&mut self, Record(at, event): Record) -> Applied {
        match event.run() {
            Some(run) => self.change_run(at, run, event)?,
            None => self.change(at, event)?,
        }
        self.now = self.now.max(at);
        Ok(())
    }

    /// Ends the attempts that a killed `tune` left open, and returns the records that did it.
    pub fn end_abandoned_attempts(&mut self) -> Vec<Record> {
        let end = |run: &Run| {
            let ending = match run.state {
                State::Pruned => Ending::Pruned,
                _ => Ending::Interrupted("cut off when tune last stopped".to_owned()),
            };
            Record(
                self.now,
                Event::AttemptEnded {
                    run: run.id,
                    ending,
                    progress: None,
                    retry: false,
                },
            )
        };
        let abandoned = self.runs.iter().filter(|run| run.live_attempt().is_some());
        let mut records: Vec<Record> = abandoned.map(end).collect();
        records.retain(|record| self.apply(record.clone()).is_ok());
        records
    }

    fn change_run(&mut self, at: Millis, id: RunId, event: Event) -> Applied {
        require(
            (id.0 as usize) < self.runs.len(),
            "an event names an unknown run",
        )?;
        let former = self.run(id).state;
        self.change(at, event)?;
        if self.run(id).state != former {
            self.update_index(|index, study| index.on_state_changed(study, study.run(id), former));
            if self.run(id).purpose != Purpose::Confirm {
                self.estimates.is_final = false;
            }
        }
        Ok(())
    }

    fn change(&mut self, at: Millis, event: Event) -> Applied {
        match event {
            Event::Configured {
                source,
                root,
                seed,
                ladder,
                task_ladders,
            } => {
                self.edit(Spec::parse(&source)?);
                self.source = *source;
                self.root = root;
                self.seed = seed;
                self.ladder = ladder;
                self.task_ladders = task_ladders;
            }
            Event::Opened { unix_time, nonce } => {
                self.created.get_or_insert(unix_time);
                self.nonce.get_or_insert(nonce);
                self.closing = None;
            }
            Event::TrialCreated {
                trial,
                params,
                bracket,
                origin,
            } => self.create_trial(trial, params, bracket, origin)?,
            Event::TrialRevised { trial, params } => self.revise_trial(trial, params)?,
            Event::TrialDropped { trial, reason } => self.trial_mut(trial)?.dropped = Some(reason),
            Event::TrialSuperseded { trial } => {
                self.trial_mut(trial)?.superseded = true;
                self.recount();
            }
            Event::RunCreated {
                run,
                trial,
                seed,
                replicate,
                purpose,
                task,
                extra,
            } => self.create_run(Run {
                task,
                extra,
                ..Run::new(run, trial, seed, replicate, purpose)
            })?,
            Event::Forked {
                trial,
                params,
                sources,
                max_step,
                seat,
            } => self.fork(trial, params, &sources, max_step, seat)?,
            Event::Extended { trial, max_step } => self.extend(trial, max_step)?,
            Event::Retained { run } => self.run_mut(run).is_resting = false,
            Event::AttemptStarted { run, host, place } => {
                self.start_attempt(at, run, host, place)?
            }
            Event::CodeLoaded { run, code } => self.load_code(run, code)?,
            Event::Judged {
                run,
                verdict,
                progress,
            } => self.judge(run, verdict, progress)?,
            Event::Measured { run, metrics } => self
                .measurements
                .insert(&self.runs[run.0 as usize], metrics),
            Event::Finished { run, score } => self.run_mut(run).finished = Some(score),
            Event::Warned { run, warning } => self.last_attempt_mut(run)?.warnings.push(warning),
            Event::AttemptEnded {
                run,
                ending,
                progress,
                retry,
            } => self.end_attempt(at, run, ending, progress, retry)?,
            Event::Requeued { run } => {
                require(
                    self.run(run).state == State::Failed,
                    "a run is requeued that has not failed",
                )?;
                self.requeue(run);
            }
            Event::Voided { run } => self.void(run)?,
            Event::Rescored {
                run,
                ending,
                progress,
            } => self.rescore(run, ending, progress)?,
            Event::Superseded { run } => {
                let run = self.run_mut(run);
                require(
                    run.purpose == Purpose::Confirm,
                    "a run is superseded that is no confirmation",
                )?;
                run.superseded = true;
                self.index.take();
            }
            Event::CodeSeen(digests) => self.see_code(&digests),
            Event::ChangesAccepted => {
                self.versions.accept(self.attempts_started);
                self.recount();
            }
            Event::Migrated => {
                let version = self.versions.latest();
                self.trials
                    .iter_mut()
                    .for_each(|trial| trial.version = version);
                self.versions.carry_over(self.attempts_started);
                self.recount();
            }
            Event::ScoringChosen { averages_tails } => {
                self.has_noisy_curves = averages_tails;
                self.apply_scoring_rule();
            }
            Event::Estimated(estimates) => self.estimate(*estimates)?,
            Event::Asked(question) => self.question = Some(question),
            Event::Answered => self.question = None,
            Event::ConfirmationPlanned(plan) => self.plan_confirmation(plan)?,
            Event::Requested(request) => self.take_request(at, request)?,
            Event::SnapshotTaken(snapshot) => self.snapshots.push(snapshot),
            Event::Tick => {}
            Event::Closed { closing } => self.closing = Some(closing),
        }
        Ok(())
    }

    /// Forgets all that was worked out from the results, since they now count differently.
    fn recount(&mut self) {
        self.index.take();
        self.estimates = Estimates::default();
        self.revision += 1;
    }

    fn edit(&mut self, spec: Spec) {
        let averaged_tails = self.averages_tails();
        let former = std::mem::replace(&mut self.spec, Arc::new(spec));
        let mut former_tasks = former.tasks.iter().flat_map(|tasks| tasks.tasks.keys());
        // A trial may have been dropped for the very task that is now gone.
        if former_tasks.any(|name| self.spec.task(Some(name)).is_none()) {
            self.trials
                .iter_mut()
                .for_each(|trial| trial.dropped = None);
        }
        self.add_version();
        if self.averages_tails() != averaged_tails {
            self.apply_scoring_rule();
        }
        self.recount();
    }

    fn add_version(&mut self) {
        let names = self.spec.space.axes().flat_map(|axis| axis.names());
        self.varied.extend(names.map(str::to_owned));
        self.versions.push(&self.spec);
    }

    fn apply_scoring_rule(&mut self) {
        let averages_tails = self.averages_tails();
        for run in &mut self.runs {
            run.is_scored_by_tail = averages_tails;
        }
        self.recount();
    }

    fn create_trial(
        &mut self,
        id: TrialId,
        params: Params,
        bracket: Option<u32>,
        origin: Origin,
    ) -> Applied {
        require(
            id.0 as usize == self.trials.len(),
            "a trial is out of order",
        )?;
        self.trials.push(Trial {
            id,
            params,
            bracket,
            runs: Vec::new(),
            dropped: None,
            origin,
            killed: false,
            superseded: false,
            max_step: None,
            is_continued: false,
            version: self.versions.latest(),
        });
        self.update_index(|index, study| index.add_trial(study, study.trial(id)));
        Ok(())
    }

    fn revise_trial(&mut self, id: TrialId, params: Params) -> Applied {
        let version = self.versions.latest();
        let trial = self.trial_mut(id)?;
        trial.version = version;
        let former = std::mem::replace(&mut trial.params, params);
        for run in trial.runs.clone() {
            for attempt in &mut self.run_mut(run).attempts {
                attempt.place.params.get_or_insert_with(|| former.clone());
            }
        }
        Ok(())
    }

    fn create_run(&mut self, mut run: Run) -> Applied {
        let id = run.id;
        require(id.0 as usize == self.runs.len(), "a run is out of order")?;
        self.trial_mut(run.trial)?.runs.push(id);
        run.state = self.state_when_queued(run.trial);
        run.is_scored_by_tail = self.averages_tails();
        run.max_step = self.trial(run.trial).max_step;
        self.runs.push(run);
        self.update_index(|index, study| index.add_run(study, study.run(id)));
        Ok(())
    }

    fn estimate(&mut self, estimates: Estimates) -> Applied {
        let recommended = estimates.recommended.as_ref().and_then(|each| each.trial);
        for trial in estimates
            .trials
            .iter()
            .map(|each| each.trial)
            .chain(recommended)
        {
            self.trial_mut(trial)?;
        }
        self.estimates = estimates;
        Ok(())
    }

    fn plan_confirmation(&mut self, plan: Confirmation) -> Applied {
        let are_known = plan
            .all_trials()
            .all(|trial| (trial.0 as usize) < self.trials.len());
        require(are_known, "a confirmation names an unknown trial")?;
        self.finalists.extend(&plan.trials);
        if !plan.trials.is_empty() {
            self.confirmation_of_leaders = Some(plan.clone());
        }
        self.confirmation = Some(plan);
        Ok(())
    }

    fn take_request(&mut self, at: Millis, request: Request) -> Applied {
        match request {
            Request::Add(trial) => self.trial_mut(trial)?.origin = Origin::Added,
            Request::Kill(trial) => {
                let trial = self.trial_mut(trial)?;
                trial.killed = true;
                for id in trial.runs.clone() {
                    let run = self.run_mut(id);
                    if !run.state.has_ended() {
                        run.state = State::Pruned;
                    }
                }
                self.recount();
            }
            Request::Stop | Request::Drain | Request::Reload => {}
        }
        self.requests.push((at, request));
        Ok(())
    }

    fn state_when_queued(&self, trial: TrialId) -> State {
        if self.trial(trial).killed {
            State::Pruned
        } else {
            State::Waiting
        }
    }

    fn trial_mut(&mut self, id: TrialId) -> Result<&mut Trial, StudyError> {
        let trial = self.trials.get_mut(id.0 as usize);
        trial.ok_or(StudyError::Impossible("an event names an unknown trial"))
    }

    fn run_mut(&mut self, id: RunId) -> &mut Run {
        &mut self.runs[id.0 as usize]
    }

    fn last_attempt_mut(&mut self, run: RunId) -> Result<&mut Attempt, StudyError> {
        let attempt = self.run_mut(run).attempts.last_mut();
        attempt.ok_or(StudyError::Impossible(
            "an event is about a run that never started",
        ))
    }
}
