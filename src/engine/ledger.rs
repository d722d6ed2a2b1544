//! The study together with what is still to be told of it, so that no change goes unrecorded.

use std::collections::BTreeSet;

use super::{HostId, Notice, Output, Request};
use crate::pruner;
use crate::sampler::Observation;
use crate::spec::Spec;
use crate::study::{Event, Millis, Record, Study, StudyError, TrialId};
use crate::wire::ToAgent;

pub struct Ledger {
    pub study: Study,
    pub now: Millis,
    pub outputs: Vec<Output>,
    /// Trials that changed since the sampler last heard of them.
    unobserved: BTreeSet<TrialId>,
}

impl Ledger {
    /// Also says whether the study file has changed what a run does.
    pub fn open(stored: Option<Study>, request: &Request) -> Result<(Self, bool), StudyError> {
        let spec = Spec::parse(&request.source)?;
        let same_rungs =
            |old: &&Study| (&old.spec.pruner, old.spec.metric.window) == (&spec.pruner, spec.metric.window);
        let ladder = stored.as_ref().filter(same_rungs).map_or_else(|| pruner::ladder(&spec), |old| old.ladder.clone());
        let seed = spec.study_seed.or(stored.as_ref().map(|old| old.seed)).unwrap_or(request.drawn_seed);
        let configured = Event::Configured {
            source: Box::new(request.source.clone()),
            root: request.root.clone(),
            seed,
            ladder,
            task_ladders: Default::default(),
        };

        let Some(mut study) = stored else {
            let first = Record(0, configured);
            return Ok((Self::new(Study::begin(first.clone())?, vec![first]), false));
        };
        let edited =
            study.spec.space != spec.space || spec.changes_from(&study.spec).iter().any(|change| change.breaking);
        let abandoned = study.end_abandoned_attempts();
        let mut ledger = Self::new(study, abandoned);
        if (&ledger.study.source, &ledger.study.root) != (&request.source, &request.root) {
            ledger.record(configured);
        }
        Ok((ledger, edited))
    }

    fn new(study: Study, records: Vec<Record>) -> Self {
        Self {
            now: study.now,
            outputs: records.into_iter().map(Output::Record).collect(),
            unobserved: study.trials.iter().map(|trial| trial.id).collect(),
            study,
        }
    }

    pub fn record(&mut self, event: Event) {
        match &event {
            Event::TrialCreated { trial, .. } | Event::TrialRevised { trial, .. } => {
                self.unobserved.insert(*trial);
            }
            Event::Judged { run, .. } | Event::AttemptEnded { run, .. } | Event::Requeued { run } => {
                self.unobserved.insert(self.study.run(*run).trial);
            }
            _ => {}
        }
        let record = Record(self.now, event);
        self.study.apply(record.clone()).expect("the engine records only what can follow");
        self.outputs.push(Output::Record(record));
    }

    pub fn send(&mut self, host: HostId, message: ToAgent) {
        self.outputs.push(Output::Send(host, message));
    }

    pub fn inform(&mut self, text: String) {
        self.outputs.push(Output::Notice(Notice::Info(text)));
    }

    pub fn warn(&mut self, text: String) {
        self.outputs.push(Output::Notice(Notice::Warning(text)));
    }

    pub fn take_news(&mut self) -> Vec<Observation> {
        let trials = std::mem::take(&mut self.unobserved);
        trials.into_iter().map(|trial| Observation::of(&self.study, trial)).collect()
    }
}
