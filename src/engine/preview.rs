//! The runs that a study would begin with, for `--dry-run`.

use super::recorder::Recorder;
use super::{StudyRequest, edits};
use crate::policy::{Decisions, GridOrder, PlannedRun, SeedAllocator, first_values};
use crate::sampler::{Observation, Sampler};
use crate::spec::{Mode, OwnSteps, RunFacts};
use crate::study::{Origin, Study, StudyError, TrialId, pause_after, run_folder};
use crate::wire::Launch;

const TRIALS_OF_A_SEARCH: u64 = 10;

/// Yields every run of a grid, in flat memory, or the first trials of a search.
pub struct Preview {
    recorder: Recorder,
    order: PreviewOrder,
    tasks: Vec<Option<String>>,
    next: u32,
}

enum PreviewOrder {
    Grid(Box<GridOrder>),
    Search(Box<Sampler>),
    Population,
}

impl Preview {
    pub fn new(request: &StudyRequest) -> Result<Self, StudyError> {
        let (recorder, _) = edits::open(None, request)?;
        let study = &recorder.study;
        let order = match study.spec.mode {
            Mode::Grid => PreviewOrder::Grid(Box::new(GridOrder::new(study))),
            Mode::Pbt => PreviewOrder::Population,
            Mode::Search => PreviewOrder::Search(Box::new(Sampler::new(study))),
        };
        let tasks = study.task_names().map(|task| task.map(str::to_owned));
        Ok(Self {
            tasks: tasks.collect(),
            recorder,
            order,
            next: 0,
        })
    }

    pub fn study(&self) -> &Study {
        &self.recorder.study
    }

    fn next_run(&mut self) -> Option<PlannedRun> {
        let spec = self.recorder.study.spec.clone();
        match &mut self.order {
            PreviewOrder::Grid(order) => order.run_at(self.next.into()),
            PreviewOrder::Population => {
                let pbt = spec.pbt.as_ref().filter(|pbt| self.next < pbt.population)?;
                let fixed = spec
                    .starts
                    .get(self.next as usize)
                    .cloned()
                    .unwrap_or_default();
                let params = first_values(&self.recorder.study, pbt, &fixed);
                self.recorder.create_trial(params.clone(), Origin::Sampled);
                Some(PlannedRun {
                    trial: self.next.into(),
                    params,
                    replicate: 0,
                    task: None,
                })
            }
            PreviewOrder::Search(sampler) => {
                let tasks = &self.tasks;
                let trial = self.next / tasks.len() as u32;
                let task = self.next as usize % tasks.len();
                if u64::from(trial) >= TRIALS_OF_A_SEARCH.min(spec.trials.unwrap_or(u64::MAX)) {
                    return None;
                }
                if task == 0 {
                    let fixed = spec.starts.get(trial as usize).cloned().unwrap_or_default();
                    sampler.learn_from(std::mem::take(&mut self.recorder.earlier));
                    for changed in self.recorder.take_changed_trials() {
                        sampler.observe(Observation::of(&self.recorder.study, changed));
                    }
                    let params = sampler.propose(TrialId(trial), &fixed);
                    self.recorder.create_trial(params, Origin::Sampled);
                }
                let params = self.recorder.study.trial(TrialId(trial)).params.clone();
                let replicate = spec
                    .seeds
                    .values
                    .iter()
                    .flatten()
                    .next()
                    .copied()
                    .unwrap_or(0);
                Some(PlannedRun {
                    trial: trial.into(),
                    params,
                    replicate,
                    task: tasks[task].clone(),
                })
            }
        }
    }
}

impl Iterator for Preview {
    type Item = Launch;

    fn next(&mut self) -> Option<Launch> {
        let PlannedRun {
            trial,
            params,
            replicate,
            task,
        } = self.next_run()?;
        let spec = &self.recorder.study.spec;
        let run = self.next;
        let trial = trial as u32;
        let seed = SeedAllocator::plain_seed(spec, run, replicate);
        self.next = self.next.checked_add(1)?;
        let folder = run_folder(TrialId(trial), seed, task.as_deref());
        Some(spec.launch(RunFacts {
            trial,
            run,
            seed,
            confirming: false,
            task: task.as_deref(),
            folder: &folder,
            params: &params,
            steps: OwnSteps {
                max_step: None,
                pause: spec.pbt.as_ref().and_then(|pbt| pause_after(pbt, None)),
            },
        }))
    }
}
