//! What each score was produced by, and whether the study file or the code has changed since.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::versions::Moment;
use super::{Attempt, Purpose, Run, Study, Trial};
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

    /// The study file as it was when the run's latest attempt started.
    pub fn spec_of(&self, run: &Run) -> &Spec {
        run.attempts
            .last()
            .map_or(&self.spec, |attempt| self.versions.spec(attempt.version))
    }

    /// The ssh host of the run's latest attempt, as the study file describes it today or else as it did then.
    pub fn ssh_host_of(&self, run: &Run) -> Option<(&Ssh, &SshHost)> {
        self.ssh_host_of_attempt(run.attempts.last()?)
    }

    pub fn ssh_host_of_attempt(&self, attempt: &Attempt) -> Option<(&Ssh, &SshHost)> {
        let name = Some(&attempt.host).filter(|host| *host != "local")?;
        [&self.spec, self.versions.spec(attempt.version)]
            .into_iter()
            .find_map(|spec| {
                let Hosts::Ssh(ssh) = &spec.hosts else {
                    return None;
                };
                Some((ssh, ssh.hosts.iter().find(|host| host.name == *name)?))
            })
    }

    /// How many edits the study file has had.
    pub fn version(&self) -> usize {
        self.versions.latest()
    }

    pub(super) fn snapshot_number(&self) -> Option<usize> {
        if self.spec.snapshot == Snapshot::Off {
            return None;
        }
        self.snapshots.len().checked_sub(1)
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

    /// The digest that each file of the code had when it was last seen.
    pub fn code_digests(&self) -> &BTreeMap<String, String> {
        self.versions.digests()
    }

    /// Whether the study file or the code has ever changed.
    pub fn has_edits(&self) -> bool {
        self.versions.has_edits()
    }

    /// The attempts that the run's reports come from, latest first: the last one, and those that
    /// it went on from.
    pub fn scoring_attempts<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Attempt> {
        let began_anew = |attempt: &Attempt| {
            attempt.place.fresh || !self.versions.spec(attempt.version).run.checkpoints
        };
        let first = run.attempts.iter().rposition(began_anew).unwrap_or(0);
        let attempts = run.attempts[first..].iter().rev().enumerate();
        attempts
            .filter(|(age, attempt)| *age == 0 || !attempt.failed_silently)
            .map(|(_, attempt)| attempt)
    }

    /// The keys and the files that differ today from those behind the run's reports, each as a
    /// message would name it. Edits that the user has accepted are not among them.
    pub fn edits_since(&self, run: &Run) -> IndexSet<String> {
        if !self.has_edits() || run.must_begin_anew {
            return IndexSet::new();
        }
        let attempts = self.scoring_attempts(run);
        attempts
            .flat_map(|attempt| self.unaccepted_edits(run, attempt))
            .collect()
    }

    /// The study file whose `[metric]` gave the run its score, if today's would give another.
    pub fn former_scoring_rules(&self, run: &Run) -> Option<&Spec> {
        let oldest = self.scoring_attempts(run).last()?.version;
        let version = oldest.max(run.rescored_under.unwrap_or(0));
        let differs = !self.versions.difference(version).reading.is_empty();
        differs.then(|| self.versions.spec(version))
    }

    /// Whether the run has a result, and that is from before an edit.
    pub fn is_outdated(&self, run: &Run) -> bool {
        run.state.ended_well() && !self.edits_since(run).is_empty()
    }

    /// Whether the run measures what one that starts today would, on a task that the study still has.
    pub fn is_comparable(&self, run: &Run) -> bool {
        run.is_current(&self.spec)
            && !self.trial(run.trial).superseded
            && (!self.has_edits()
                || self
                    .scoring_attempts(run)
                    .all(|attempt| self.is_like_today(run, attempt)))
    }

    /// Whether other runs are compared with this one at the rungs.
    pub fn is_rival(&self, run: &Run) -> bool {
        let trial = self.trial(run.trial);
        if trial.killed || trial.superseded || self.is_removed(trial) {
            return false;
        }
        let mut judged = run.attempts.iter().filter(|attempt| attempt.was_judged);
        // A run that was scored again still has the values at the rungs that the old rules gave.
        run.rescored_under.is_none() && judged.all(|attempt| self.is_like_today(run, attempt))
    }

    /// Whether an edit has taken the trial's values out of the space.
    pub fn is_removed(&self, trial: &Trial) -> bool {
        if trial.version == self.version() {
            return self.is_left_over(trial);
        }
        let today = &self.spec.space;
        // `tune add` and `[[start]]` may give a value that the space never had, and that one stays.
        let mut former_axes = self.versions.spec(trial.version).space.axes();
        let has_removed_value = former_axes.any(|axis| {
            trial.params.get(&axis.name).is_some_and(|value| {
                let mut givers = today
                    .parameters
                    .iter()
                    .filter(|each| each.names().any(|name| name == axis.name));
                let is_offered = givers.any(|each| each.can_give(&axis.name, value));
                axis.can_give(&axis.name, value) && !is_offered
            })
        });
        has_removed_value || self.is_left_over(trial)
    }

    fn is_like_today(&self, run: &Run, attempt: &Attempt) -> bool {
        if !self.has_edits() || self.unaccepted_edits(run, attempt).is_empty() {
            return true;
        }
        let carried_over = self.versions.carried_over.as_ref();
        carried_over.is_some_and(|moment| self.edits_after(run, attempt, Some(moment)).is_empty())
    }

    fn unaccepted_edits(&self, run: &Run, attempt: &Attempt) -> Vec<String> {
        let edits = self.edits_after(run, attempt, None);
        match &self.versions.accepted {
            Some(moment) if !edits.is_empty() => self.edits_after(run, attempt, Some(moment)),
            _ => edits,
        }
    }

    /// The edits since the attempt, or since `moment` if the attempt came before that.
    fn edits_after(&self, run: &Run, attempt: &Attempt, moment: Option<&Moment>) -> Vec<String> {
        let version = attempt
            .version
            .max(moment.map_or(0, |moment| moment.version));
        let difference = self.versions.difference(version);
        let scored_under = version.max(run.rescored_under.unwrap_or(0));
        let keys = difference
            .given
            .iter()
            .chain(&self.versions.difference(scored_under).reading);
        let mut edits: Vec<String> = keys.map(|key| format!("`{key}`")).collect();

        for (axis, set) in &difference.sets {
            if self.trial(run.trial).params.get(axis) == Some(set) {
                edits.push(format!("the set `{set}` of `{axis}`"));
            }
        }
        let confirmation_length = |spec: &Spec| spec.confirm?.max_step;
        let former_length = confirmation_length(self.versions.spec(attempt.version));
        if run.purpose == Purpose::Confirm && former_length != confirmation_length(&self.spec) {
            edits.push("`confirm.max_step`".to_owned());
        }

        let covering = moment.filter(|moment| attempt.serial < moment.attempts);
        for (path, own) in attempt.place.code.iter().flat_map(|code| &code.files) {
            let digest = covering
                .and_then(|moment| moment.digests.get(path))
                .unwrap_or(own);
            if self.code_digests().get(path) != Some(digest) && !self.versions.is_output(path) {
                edits.push(path.clone());
            }
        }
        edits
    }
}
