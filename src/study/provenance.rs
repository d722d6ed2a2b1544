//! What each score was produced by, and whether the study file or the code has changed since.

use indexmap::IndexSet;

use super::{Attempt, Purpose, Run, State, Study, Trial};
use crate::primitives::CodeSnapshot;
use crate::space::Params;
use crate::spec::{Hosts, Snapshot, Spec, Ssh, SshHost};

impl Study {
    /// The values that the run's latest attempt was given, its task's included. For a run that has not started,
    /// they are its trial's.
    pub fn run_params(&self, run: &Run) -> Params {
        run.with_task(self.spec_of(run), self.params_without_task(run))
    }

    pub fn params_without_task<'a>(&'a self, run: &'a Run) -> &'a Params {
        let given = run
            .attempts
            .last()
            .and_then(|attempt| attempt.place.params.as_ref());
        given.unwrap_or(&self.trial(run.trial).params)
    }

    /// The run that shows how to get the trial's score again. That is its first, unless it was confirmed with other
    /// constants or at another length.
    pub fn representative_run<'a>(&'a self, trial: &'a Trial) -> Option<&'a Run> {
        let first = self.own_runs(trial).next()?;
        let differs = |run: &&Run| {
            self.params_without_task(run) != self.params_without_task(first)
                || self
                    .spec_of(run)
                    .confirm
                    .is_some_and(|confirm| confirm.max_step.is_some())
        };
        let confirmed = self
            .confirmation_runs(trial)
            .find(|run| run.state == State::Completed);
        confirmed.filter(differs).or(Some(first))
    }

    /// The study file as it was when the run's latest attempt started.
    pub fn spec_of(&self, run: &Run) -> &Spec {
        run.attempts.last().map_or(&self.spec, |attempt| {
            &self.versions.get(attempt.version).spec
        })
    }

    /// The ssh host of the run's latest attempt, as the study file describes it today or else as it did then.
    pub fn ssh_host_of(&self, run: &Run) -> Option<(&Ssh, &SshHost)> {
        let name = &run
            .attempts
            .last()
            .filter(|attempt| attempt.host != "local")?
            .host;
        [&self.spec, self.spec_of(run)]
            .into_iter()
            .find_map(|spec| {
                let Hosts::Ssh(ssh) = &spec.hosts else {
                    return None;
                };
                Some((ssh, ssh.hosts.iter().find(|host| host.name == *name)?))
            })
    }

    /// Tells this study's folders on a host from those of another with the same path.
    pub fn identity(&self) -> String {
        format!("{}-{}", self.created.unwrap_or(0), self.seed)
    }

    /// How many edits the study file has had.
    pub fn version(&self) -> usize {
        self.versions.latest()
    }

    pub(super) fn snapshot_number(&self) -> Option<usize> {
        self.snapshots
            .len()
            .checked_sub(1)
            .filter(|_| self.spec.snapshot != Snapshot::Off)
    }

    /// The copy of the code that attempts start from today.
    pub fn snapshot(&self) -> Option<&CodeSnapshot> {
        self.snapshots.get(self.snapshot_number()?)
    }

    /// The last snapshot that was taken, also if the study file no longer asks for one.
    pub fn last_snapshot(&self) -> Option<&CodeSnapshot> {
        self.snapshots.last()
    }

    /// The copy of the code that the run's latest attempt started from, or that its first will.
    pub fn snapshot_of(&self, run: &Run) -> Option<&CodeSnapshot> {
        self.snapshots.get(
            run.attempts
                .last()
                .map_or(self.snapshot_number(), |attempt| attempt.snapshot)?,
        )
    }

    fn had_other_snapshot(&self, attempt: &Attempt) -> bool {
        let (own, today) = (
            attempt.snapshot.map(|number| &self.snapshots[number]),
            self.snapshot(),
        );
        own.zip(today)
            .is_some_and(|(own, today)| own.revision != today.revision)
    }

    /// The attempts that the run's reports come from, latest first: the last one, and those that it went on from.
    pub fn scoring_attempts<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Attempt> {
        let began_anew = |attempt: &Attempt| {
            attempt.place.fresh || !self.versions.get(attempt.version).spec.run.checkpoints
        };
        let first = run.attempts.iter().rposition(began_anew).unwrap_or(0);
        let attempts = run.attempts[first..].iter().rev().enumerate();
        attempts
            .filter(|(age, attempt)| *age == 0 || !attempt.failed_silently)
            .map(|(_, attempt)| attempt)
    }

    /// The keys and the files that were edited after the run got its result, each as a message would name it.
    pub fn edits_since(&self, run: &Run) -> IndexSet<String> {
        let mut edits = IndexSet::new();
        let params = &self.trial(run.trial).params;
        for attempt in self
            .scoring_attempts(run)
            .filter(|_| run.state.ended_well())
        {
            let version = self.versions.get(attempt.version);
            edits.extend(version.edited_keys.iter().map(|key| format!("`{key}`")));
            let chosen = version
                .edited_sets
                .iter()
                .filter(|(axis, set)| params.get(axis) == Some(set));
            edits.extend(chosen.map(|(axis, set)| format!("the set `{set}` of `{axis}`")));
            edits.extend(
                self.had_other_length(run, attempt)
                    .then(|| "`confirm.max_step`".to_owned()),
            );
            let was_pruned_the_other_way =
                run.state == State::Pruned && version.spec.direction != self.spec.direction;
            edits.extend(was_pruned_the_other_way.then(|| "`direction`".to_owned()));
            edits.extend(
                self.had_other_snapshot(attempt)
                    .then(|| "the code".to_owned()),
            );
            // Without a snapshot, nothing tells whether today's code is still what the copy held.
            edits.extend(
                (attempt.snapshot.is_some() && self.snapshot().is_none())
                    .then(|| "`code.snapshot`".to_owned()),
            );
            let files = attempt
                .place
                .code
                .iter()
                .flat_map(|code| self.versions.edited_files(code));
            edits.extend(files.map(str::to_owned));
        }
        edits
    }

    /// Whether the run's result is from before an edit of the study file or of the code.
    pub fn is_outdated(&self, run: &Run) -> bool {
        !self.edits_since(run).is_empty()
    }

    pub fn trial_is_outdated(&self, trial: &Trial) -> bool {
        self.own_runs(trial)
            .chain(self.confirmation_runs(trial))
            .any(|run| self.is_outdated(run))
    }

    /// Whether a confirmation run measures something else than one that starts today would.
    pub fn is_incomparable(&self, run: &Run) -> bool {
        let differs = |attempt: &Attempt| {
            let (version, params) = (
                self.versions.get(attempt.version),
                &self.trial(run.trial).params,
            );
            version.is_incomparable
                || version
                    .edited_sets
                    .iter()
                    .any(|(axis, set)| params.get(axis) == Some(set))
                || self.had_other_length(run, attempt)
                || self.had_other_snapshot(attempt)
        };
        run.state != State::Waiting && self.scoring_attempts(run).any(differs)
    }

    fn had_other_length(&self, run: &Run, attempt: &Attempt) -> bool {
        let lengths = [&self.versions.get(attempt.version).spec, &self.spec]
            .map(|spec| spec.confirm?.max_step);
        run.purpose == Purpose::Confirm && lengths[0] != lengths[1]
    }
}
