//! Which runs' files nobody will miss.

use std::collections::HashSet;

use super::answer::Assessment;
use super::row::{Excluded, Row};
use crate::spec::Mode;
use crate::study::{Closing, Run, RunId, State};

impl<'a> Assessment<'a> {
    /// The runs of the configurations that can no longer be among the best `top` of their
    /// length, except those that are live or that another run is to go on from.
    pub fn disposable_runs(&self, top: usize) -> Vec<&'a Run> {
        let study = self.study;
        if study.question.is_some() || self.doubt_of_edits().is_some() {
            return Vec::new();
        }
        let needed: HashSet<RunId> = study
            .needed_checkpoints()
            .iter()
            .map(|each| each.run)
            .collect();
        let is_spared = |run: &Run| {
            !run.state.has_ended() || run.live_attempt().is_some() || needed.contains(&run.id)
        };
        let mut disposable = Vec::new();
        for row in self
            .rows
            .iter()
            .filter(|row| self.is_out_of_running(row, top))
        {
            let runs = row
                .trials
                .iter()
                .flat_map(|trial| &trial.runs)
                .map(|run| study.run(*run));
            if !runs.clone().any(is_spared) {
                disposable.extend(runs.filter(|run| !run.attempts.is_empty()));
            }
        }
        disposable
    }

    fn is_out_of_running(&self, row: &Row, top: usize) -> bool {
        let is_final = self
            .study
            .closing
            .as_ref()
            .is_some_and(Closing::is_finished);
        match (row.status, is_final) {
            _ if row.is_on_front => false,
            (Err(Excluded::Unfinished | Excluded::Undecided), _) => false,
            (Err(Excluded::Pruned | Excluded::Killed), _) => true,
            // A failed run may be tried again from its checkpoint, and an edit may be undone.
            (Err(_), _) => is_final && self.ranked().len() >= top,
            (Ok(rank), true) => self.ahead_at_same_length(row, rank).len() >= top,
            (Ok(rank), false) => {
                let finalists = self
                    .study
                    .spec
                    .confirm
                    .map_or(0, |confirm| confirm.top as usize);
                let places = top.max(finalists);
                let ahead = self
                    .ahead_at_same_length(row, rank)
                    .iter()
                    .filter(|rival| self.stays_ahead(rival, row));
                ahead.take(places).count() == places
                    && !self.study.baselines().contains(&row.trial.id)
            }
        }
    }

    /// A longer trial ranks first however badly it does, so it is no reason to delete a shorter one.
    fn ahead_at_same_length(&self, row: &Row, rank: usize) -> &[Row<'a>] {
        let ahead = &self.ranked()[..rank - 1];
        &ahead[ahead.partition_point(|rival| rival.length > row.length)..]
    }

    /// Whether no run that is still to come can put `row` before `rival`.
    fn stays_ahead(&self, rival: &Row, row: &Row) -> bool {
        let study = self.study;
        let has_every_run = |row: &Row| {
            let is_whole = row.trials.iter().all(|trial| !study.lacks_runs(trial));
            row.state == State::Completed
                && is_whole
                && (study.spec.mode != Mode::Grid || !self.layout.is_folded())
        };
        // Scores on tasks are normalised by ranges that later runs may move.
        if !self.layout.tasks.is_empty() || !has_every_run(rival) || !has_every_run(row) {
            return false;
        }
        if !study.spec.seeds.auto || study.estimates.is_noiseless {
            return true;
        }
        let Some((ahead, behind)) = rival.estimate.zip(row.estimate) else {
            return false;
        };
        ahead.interval[0] > behind.interval[1] || ahead.interval[1] < behind.interval[0]
    }
}
