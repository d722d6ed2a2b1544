//! The study together with the outputs that are still to be carried out, so that no change goes
//! unrecorded.

use std::collections::BTreeSet;

use super::Output;
use crate::policy::{Decisions, Proposal, TimeLeft};
use crate::progress::ProgressEvent;
use crate::sampler::EarlierStudy;
use crate::study::{Event, Millis, Record, Request, RunId, Study, TrialId, Warning};
use crate::wire::{HostId, ToAgent};

pub struct Recorder {
    pub study: Study,
    pub now: Millis,
    pub outputs: Vec<Output>,
    /// The runs that the policy has started, on their way to the queue.
    pub started: Vec<RunId>,
    /// The runs that had failed by this moment are run again.
    pub retry_failed_by: Option<Millis>,
    /// The studies of `warm_start`.
    pub earlier: Vec<EarlierStudy>,
    /// As of the last free slot.
    pub time_left: Option<TimeLeft>,
    changed_trials: BTreeSet<TrialId>,
    /// The topics of the warnings that this process has displayed.
    displayed_topics: BTreeSet<String>,
}

impl Recorder {
    /// `records` have been applied to the study, and are yet to be written.
    pub fn new(study: Study, records: Vec<Record>) -> Self {
        Self {
            now: study.now,
            outputs: records.into_iter().map(Output::Record).collect(),
            started: Vec::new(),
            retry_failed_by: None,
            earlier: Vec::new(),
            time_left: None,
            changed_trials: BTreeSet::new(),
            displayed_topics: BTreeSet::new(),
            study,
        }
    }

    pub fn record(&mut self, event: Event) {
        self.changed_trials.extend(match &event {
            Event::TrialCreated { trial, .. }
            | Event::TrialRevised { trial, .. }
            | Event::Forked { trial, .. }
            | Event::Extended { trial, .. }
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
}

impl Decisions for Recorder {
    fn study(&self) -> &Study {
        &self.study
    }

    fn record(&mut self, event: Event) {
        Recorder::record(self, event);
    }

    fn start(&mut self, run: RunId) {
        self.started.push(run);
    }

    fn ask(&mut self, proposal: Proposal) {
        self.outputs.push(Output::Propose(proposal));
    }

    fn tell(&mut self, event: ProgressEvent) {
        Recorder::tell(self, event);
    }

    fn take_changed_trials(&mut self) -> BTreeSet<TrialId> {
        std::mem::take(&mut self.changed_trials)
    }

    fn time_left(&self) -> Option<TimeLeft> {
        self.time_left
    }

    fn retry_failed_by(&self) -> Option<Millis> {
        self.retry_failed_by
    }
}
