//! What each score was produced by, and whether the study file or the code has changed since.

use indexmap::IndexSet;

use super::{Attempt, Purpose, Run, Study, Trial};
use crate::space::Params;
use crate::spec::Spec;

impl Study {
    /// The values that the run's latest attempt was given, its task's included. For a run that has not started,
    /// they are its trial's.
    pub fn run_params(&self, run: &Run) -> Params {
        let given = run.attempts.last().and_then(|attempt| attempt.place.params.as_ref());
        run.with_task(self.spec_of(run), given.unwrap_or(&self.trial(run.trial).params))
    }

    /// The study file as it was when the run's latest attempt started.
    pub fn spec_of(&self, run: &Run) -> &Spec {
        run.attempts.last().map_or(&self.spec, |attempt| &self.versions.get(attempt.version).spec)
    }

    /// The attempts that the run's reports come from, latest first: the last one, and those that it went on from.
    pub fn scoring_attempts<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Attempt> {
        let began_anew =
            |attempt: &Attempt| attempt.place.fresh || !self.versions.get(attempt.version).spec.run.checkpoints;
        let first = run.attempts.iter().rposition(began_anew).unwrap_or(0);
        let attempts = run.attempts[first..].iter().rev().enumerate();
        attempts.filter(|(age, attempt)| *age == 0 || !attempt.failed_silently).map(|(_, attempt)| attempt)
    }

    /// The keys and the files that were edited after the run got its result, each as a message would name it.
    pub fn edits_since(&self, run: &Run) -> IndexSet<String> {
        let mut edits = IndexSet::new();
        let params = &self.trial(run.trial).params;
        for attempt in self.scoring_attempts(run).filter(|_| run.state.ended_well()) {
            let version = self.versions.get(attempt.version);
            edits.extend(version.edited_keys.iter().map(|key| format!("`{key}`")));
            let chosen = version.edited_sets.iter().filter(|(axis, set)| params.get(axis) == Some(set));
            edits.extend(chosen.map(|(axis, set)| format!("the set `{set}` of `{axis}`")));
            edits.extend(self.had_other_length(run, attempt).then(|| "`confirm.max_step`".to_owned()));
            let files = attempt.place.code.iter().flat_map(|code| self.versions.edited_files(code));
            edits.extend(files.map(str::to_owned));
        }
        edits
    }

    /// Whether the run's result is from before an edit of the study file or of the code.
    pub fn is_outdated(&self, run: &Run) -> bool {
        !self.edits_since(run).is_empty()
    }

    pub fn trial_is_outdated(&self, trial: &Trial) -> bool {
        self.own_runs(trial).chain(self.confirmation_runs(trial)).any(|run| self.is_outdated(run))
    }

    /// Whether a confirmation run measured something else than one that starts today would.
    pub fn is_incomparable(&self, run: &Run) -> bool {
        let differs = |attempt: &Attempt| {
            self.versions.get(attempt.version).is_incomparable || self.had_other_length(run, attempt)
        };
        run.state.has_ended() && self.scoring_attempts(run).any(differs)
    }

    fn had_other_length(&self, run: &Run, attempt: &Attempt) -> bool {
        let lengths = [&self.versions.get(attempt.version).spec, &self.spec].map(|spec| spec.confirm?.max_step);
        run.purpose == Purpose::Confirm && lengths[0] != lengths[1]
    }
}
