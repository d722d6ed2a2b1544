//! Gets each attempt the checkpoint that it must go on from, or fails it.

use super::attempt::StopCause;
use super::{Engine, Output, Transfer};
use crate::spec::Hosts;
use crate::study::{Closing, Ending, Failure, Reason, Run, RunId, Study};
use crate::wire::{AttemptId, HostId, Inheritance, Started};

pub fn inheritance_of(study: &Study, run: &Run) -> Option<Inheritance> {
    let checkpoint = run.goes_on_from()?;
    Some(Inheritance {
        folder: study.run(checkpoint.run).folder(),
        attempt: checkpoint.attempt,
        former_path: study.attempt_of(checkpoint).place.dir.clone(),
        is_shared: study.needed_checkpoints().contains(&checkpoint),
    })
}

impl Engine {
    /// The host that has the run's checkpoint, if a slot is free there.
    pub(super) fn host_with_checkpoint(&self, run: RunId) -> Option<HostId> {
        let study = self.study();
        let name = &study.attempt_of(study.run(run).goes_on_from()?).host;
        let mut hosts = self.hosts.iter().filter(|(_, host)| host.name == *name);
        let (id, _) = hosts.find(|(_, host)| host.booked < host.slots() && self.has_time(host))?;
        (!self.health.is_suspect(name)).then_some(*id)
    }

    /// `folder` is the attempt's own, on its host.
    pub(super) fn on_lacks_checkpoint(&mut self, attempt: AttemptId, host: HostId, folder: String) {
        let study = self.study();
        let Some(checkpoint) = study.run(attempt.run).goes_on_from() else {
            return;
        };
        let source = study.attempt_of(checkpoint);
        let host = self.hosts[&host].name.clone();
        let uses_ssh = matches!(study.spec.hosts, Hosts::Ssh(_))
            || study.ssh_host_of_attempt(source).is_some();
        if uses_ssh && source.host != host {
            self.recorder.outputs.push(Output::Transfer(Transfer {
                attempt,
                checkpoint,
                host,
                folder,
            }));
        } else {
            self.on_no_checkpoint(
                attempt,
                &format!("{} is gone or has changed", source.place.dir),
            );
        }
    }

    pub(super) fn on_no_checkpoint(&mut self, attempt: AttemptId, cause: &str) {
        if let Some(live) = self.live.get_mut(&attempt.run)
            && live.id == attempt
            && live.started.is_none()
        {
            let cause = format!("its checkpoint cannot be had: {cause}");
            live.terminate(&mut self.recorder, StopCause::NotResumed(cause));
        }
    }

    /// An attempt that was withdrawn for want of its checkpoint has failed. Any other is as if it
    /// had never been booked.
    pub(super) fn on_declined(&mut self, run: RunId) {
        let Some(mut live) = self.unbook(run) else {
            return;
        };
        let Some(StopCause::NotResumed(detail)) = live.stop.clone() else {
            return self.put_back(run, self.recorder.now);
        };
        live.on_started(
            &mut self.recorder,
            self.hosts[&live.host].name.clone(),
            Started::default(),
        );
        let failure = Failure {
            reason: Reason::NotStarted,
            detail,
            tail: String::new(),
        };
        self.conclude(live, Ending::Failed(failure), 0);
    }

    /// A population whose script cannot resume would only replace failure with failure.
    pub(super) fn check_script_resumes(&mut self, run: RunId) {
        let study = self.study();
        let run = self.study().run(run);
        let Some(failure) = run
            .last_failure()
            .filter(|failure| failure.reason == Reason::NotResumed)
        else {
            return;
        };
        let has_resumed = |run: &Run| {
            let endings = run
                .attempts
                .iter()
                .filter_map(|attempt| attempt.ended.as_ref());
            let stretches = endings
                .filter(|(_, ending)| matches!(ending, Ending::Paused(_) | Ending::Completed));
            stretches.count() + usize::from(run.source.is_some()) > 1
        };
        if study.is_member(run) && !study.runs.iter().any(has_resumed) {
            let cause = format!(
                "trial {}: {}\n  = hint: once the script does, begin again with `--fresh`",
                run.trial, failure.detail
            );
            self.halt(Closing::Stuck(cause), "the study stopped");
        }
    }
}
