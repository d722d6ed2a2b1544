//! The study together with the outputs that are still to be carried out, so that no change goes unrecorded.

use std::collections::{BTreeMap, BTreeSet};

use super::{EarlierResults, Output, StudyRequest};
use crate::primitives::Step;
use crate::progress::ProgressEvent;
use crate::pruner;
use crate::sampler::{EarlierStudy, News, Observation};
use crate::spec::{Source, Spec};
use crate::study::{
    Event, Ladder, Millis, Record, Request, RunId, Study, StudyError, TrialId, Warning,
};
use crate::wire::{HostId, ToAgent};

pub struct Recorder {
    pub study: Study,
    pub now: Millis,
    pub outputs: Vec<Output>,
    /// Trials that changed since the sampler last heard of them.
    unobserved: BTreeSet<TrialId>,
    /// The studies of `warm_start`, and whether the sampler has heard of them.
    earlier: Vec<EarlierStudy>,
    is_earlier_heard: bool,
    /// The tasks' ranges as the sampler last heard of them. When one moves, so does every trial's score.
    observed_ranges: Vec<Option<[f64; 2]>>,
    /// The topics of the warnings that this process has displayed.
    displayed_topics: BTreeSet<String>,
}

impl Recorder {
    /// Also says whether the study file has changed what a run does.
    pub fn open(stored: Option<Study>, request: &StudyRequest) -> Result<(Self, bool), StudyError> {
        let spec = Spec::parse(&request.source)?;
        let configured = configured(stored.as_ref(), &spec, request);
        let edited = stored
            .as_ref()
            .is_some_and(|study| changes_what_runs_do(&spec, &study.spec));
        let mut recorder = match stored {
            None => {
                let first = Record(0, configured);
                Self::new(Study::begin(first.clone())?, vec![first])
            }
            Some(mut study) => {
                let abandoned = study.end_abandoned_attempts();
                let mut recorder = Self::new(study, abandoned);
                if (&recorder.study.source, &recorder.study.root)
                    != (&request.source, &request.root)
                {
                    recorder.record(configured);
                }
                recorder
            }
        };
        request
            .snapshot
            .iter()
            .for_each(|snapshot| recorder.record(Event::SnapshotTaken(snapshot.clone())));
        recorder.take_over(request.earlier.clone());
        Ok((recorder, edited || request.snapshot.is_some()))
    }

    /// `spec` is what `source` says.
    pub fn reconfigure(&mut self, source: Source, spec: &Spec, earlier: EarlierResults) {
        let request = StudyRequest {
            source,
            root: self.study.root.clone(),
            ..StudyRequest::default()
        };
        self.record(configured(Some(&self.study), spec, &request));
        self.take_over(earlier);
    }

    fn take_over(&mut self, EarlierResults { studies, metrics }: EarlierResults) {
        self.earlier = studies;
        metrics
            .into_iter()
            .for_each(|(run, metrics)| self.record(Event::Measured { run, metrics }));
    }

    /// A new sampler has heard of no trial.
    pub fn forget_observations(&mut self) {
        self.is_earlier_heard = false;
        self.unobserved
            .extend(self.study.trials.iter().map(|trial| trial.id));
    }

    fn new(study: Study, records: Vec<Record>) -> Self {
        Self {
            now: study.now,
            outputs: records.into_iter().map(Output::Record).collect(),
            unobserved: study.trials.iter().map(|trial| trial.id).collect(),
            earlier: Vec::new(),
            is_earlier_heard: false,
            observed_ranges: Vec::new(),
            displayed_topics: BTreeSet::new(),
            study,
        }
    }

    pub fn record(&mut self, event: Event) {
        self.unobserved.extend(match &event {
            Event::TrialCreated { trial, .. }
            | Event::TrialRevised { trial, .. }
            | Event::TrialDropped { trial, .. }
            | Event::Requested(Request::Kill(trial))
            | Event::RunCreated { trial, .. } => Some(*trial),
            _ => event.run().map(|run| self.study.run(run).trial),
        });
        let record = Record(self.now, event);
        self.study
            .apply(record.clone())
            .expect("the engine records only what can follow");
        self.outputs.push(Output::Record(record));
    }

    /// Stores a lasting warning, and displays the first of each topic.
    pub fn record_warning(&mut self, run: RunId, warning: Warning) {
        if self.displayed_topics.insert(warning.topic.clone()) {
            self.warn(format!(
                "trial {}: {}",
                self.study.run(run).trial,
                warning.text
            ));
        }
        self.record(Event::Warned { run, warning });
    }

    pub fn send(&mut self, host: HostId, message: ToAgent) {
        self.outputs.push(Output::Send(host, message));
    }

    pub fn tell(&mut self, event: ProgressEvent) {
        self.outputs.push(Output::Progress(event));
    }

    pub fn inform(&mut self, text: String) {
        self.tell(ProgressEvent::Note(text));
    }

    /// For what concerns the study's progress and not its scores, so it is displayed but not stored.
    pub fn warn(&mut self, text: String) {
        self.tell(ProgressEvent::Warning(text));
    }

    pub fn warn_once(&mut self, topic: String, text: String) {
        if self.displayed_topics.insert(topic) {
            self.warn(text);
        }
    }

    pub fn take_news(&mut self) -> News {
        let ranges: Vec<_> = self
            .study
            .task_names()
            .flatten()
            .map(|task| self.study.task_range(task))
            .collect();
        if std::mem::replace(&mut self.observed_ranges, ranges) != self.observed_ranges {
            self.forget_observations();
        }
        let trials = std::mem::take(&mut self.unobserved);
        let observations = trials
            .into_iter()
            .map(|trial| Observation::of(&self.study, trial))
            .collect();
        let is_heard = std::mem::replace(&mut self.is_earlier_heard, true);
        News {
            earlier: if is_heard {
                Vec::new()
            } else {
                self.earlier.clone()
            },
            observations,
        }
    }
}

pub fn changes_what_runs_do(spec: &Spec, former: &Spec) -> bool {
    spec.space != former.space
        || spec
            .changes_from(former)
            .iter()
            .any(|change| change.breaking)
}

fn configured(stored: Option<&Study>, spec: &Spec, request: &StudyRequest) -> Event {
    let kept = stored.filter(|old| {
        (&old.spec.pruner, old.spec.metric.window) == (&spec.pruner, spec.metric.window)
    });
    Event::Configured {
        source: Box::new(request.source.clone()),
        root: request.root.clone(),
        seed: spec
            .study_seed
            .or(stored.map(|old| old.seed))
            .unwrap_or(request.drawn_seed),
        ladder: kept.map_or_else(|| pruner::ladder(spec), |old| old.ladder.clone()),
        task_ladders: task_ladders(spec, kept),
    }
}

/// A task with its own `max_step` has its rungs at the same shares of its training as the other tasks do.
fn task_ladders(spec: &Spec, kept: Option<&Study>) -> BTreeMap<String, Ladder> {
    let ladder = |name: &String, max_step: Step| {
        let stored = kept
            .and_then(|old| old.task_ladders.get(name))
            .filter(|ladder| ladder.max_step == max_step);
        let mut own = spec.clone();
        let rules = own.pruner.as_mut()?;
        let scaled = |step: Step| {
            let exact = step.as_f64() * max_step.as_f64() / rules.max_step.as_f64();
            Step::rounded(if step.as_whole().and(max_step.as_whole()).is_some() {
                exact.ceil()
            } else {
                exact
            })
        };
        rules.min_step = rules
            .min_step
            .and_then(scaled)
            .filter(|step| *step > Step::ZERO);
        rules.max_step = max_step;
        stored.cloned().or_else(|| pruner::ladder(&own))
    };
    let tasks = spec.tasks.iter().flat_map(|tasks| &tasks.tasks);
    tasks
        .filter_map(|(name, task)| Some((name.clone(), ladder(name, task.max_step?)?)))
        .collect()
}
