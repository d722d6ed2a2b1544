//! Why a configuration cannot be the best.

use std::collections::HashSet;

use super::feasibility::{broken_constraint, first_breach};
use super::row::{Excluded, Row};
use crate::spec::Mode;
use crate::study::{Purpose, Run, State, Study, Trial};

/// One crash of a further seed may be the host's fault. A second is taken to be the trial's.
pub const CRASHED_REPEATS_THAT_EXCLUDE: usize = 2;

/// What rules a trial out whatever it scored.
pub fn retirement(study: &Study, trial: &Trial) -> Option<Excluded> {
    if trial.killed {
        Some(Excluded::Killed)
    } else if trial.superseded {
        Some(Excluded::Outdated)
    } else if study.is_removed(trial) {
        Some(Excluded::Removed)
    } else if broken_constraint(study, trial).is_some() {
        Some(Excluded::Infeasible)
    } else {
        None
    }
}

/// Gives each row its exclusion, or the rank 0 for the ranking to replace.
pub fn exclude(study: &Study, rows: &mut [Row]) {
    let rules = Rules::of(study, rows);
    for row in rows.iter_mut() {
        row.excluded_by_own_runs = rules.by_own_runs(row);
        row.status = rules.by_all_runs(row).map_or(Ok(0), Err);
    }
    exclude_fragile_rows(study, rows);
    if study.question.is_some() {
        for row in rows.iter_mut().filter(|row| row.status.is_ok()) {
            row.status = Err(Excluded::Undecided);
        }
    }
}

/// What the whole study contributes to the judgement of one row.
struct Rules<'a> {
    study: &'a Study,
    /// How many tasks or environments a row needs a score on.
    required_tasks: usize,
    /// Where no confirmation at all has worked, the fault lies with the set-up, and says nothing
    /// about the configurations.
    confirmations_work: bool,
    /// Likewise where the only runs that crash are further seeds, and all of those do.
    repeats_work: bool,
}

impl<'a> Rules<'a> {
    fn of(study: &'a Study, rows: &[Row]) -> Self {
        // A constraint or a broken installation may leave an environment without any score.
        let widest_coverage = rows
            .iter()
            .map(|row| row.own.covered_tasks())
            .max()
            .unwrap_or(0);
        let mut searched = study
            .runs
            .iter()
            .filter(|run| run.purpose == Purpose::Search);
        Self {
            study,
            required_tasks: widest_coverage.max(study.task_names().count()),
            confirmations_work: rows.iter().any(|row| row.confirmed.is_some()),
            repeats_work: searched.any(|run| {
                if run.extra {
                    run.state == State::Completed
                } else {
                    run.has_crashed()
                }
            }),
        }
    }

    fn by_own_runs(&self, row: &Row<'a>) -> Option<Excluded> {
        let study = self.study;
        if let Some(retirement) = retirement(study, row.trial) {
            return Some(retirement);
        }
        if row.own.covered_tasks() < self.required_tasks || row.state == State::Pruned {
            return Some(self.why_no_score(row));
        }
        // A search gives a trial its other seeds because the first was good, so that one alone would
        // flatter it. A grid's cell is compared on the seeds that it has.
        if study.spec.mode != Mode::Grid && !row.state.has_ended() {
            return Some(Excluded::Unfinished);
        }
        if first_breach(study, row.own_runs(study)).is_some() {
            return Some(Excluded::Infeasible);
        }
        self.has_crashed_too_often(row).then_some(Excluded::Crashed)
    }

    fn by_all_runs(&self, row: &Row<'a>) -> Option<Excluded> {
        // A confirmation trains a configuration to its end, on today's code.
        let is_redeemed = row.confirmed.is_some() && retirement(self.study, row.trial).is_none();
        match row.excluded_by_own_runs {
            Some(Excluded::Pruned | Excluded::Outdated) if is_redeemed => {}
            Some(excluded) => return Some(excluded),
            None => {}
        }
        if row.breach.is_some() {
            return Some(Excluded::Infeasible);
        }
        let has_failed = row
            .confirmation_runs(self.study)
            .any(|run| run.state == State::Failed);
        (has_failed && self.confirmations_work).then_some(Excluded::FailedConfirmation)
    }

    fn why_no_score(&self, row: &Row<'a>) -> Excluded {
        let study = self.study;
        let mut results = row.own_runs(study).filter(|run| run.state.ended_well());
        if results.clone().any(|run| !study.is_comparable(run)) {
            return Excluded::Outdated;
        }
        match row.state {
            State::Pruned => Excluded::Pruned,
            State::Failed if row.own_runs(study).any(Run::has_diverged) => Excluded::Diverged,
            State::Failed => Excluded::Crashed,
            State::Waiting | State::Running => Excluded::Unfinished,
            State::Completed if results.any(|run| !study.has_todays_seed(run)) => Excluded::Removed,
            State::Completed if row.own.0.is_empty() => Excluded::NoScore,
            State::Completed => Excluded::Unfinished,
        }
    }

    /// A seed that crashed is only missing, unless that is the rule for this configuration.
    fn has_crashed_too_often(&self, row: &Row<'a>) -> bool {
        let crashed = failed_runs(self.study, row).filter(|run| run.has_crashed());
        let (repeats, others): (Vec<&Run>, Vec<&Run>) = crashed.partition(|run| run.extra);
        let repeated_seeds: HashSet<u64> = repeats.iter().map(|run| run.replicate).collect();
        let repeats_crash =
            self.repeats_work && repeated_seeds.len() >= CRASHED_REPEATS_THAT_EXCLUDE;
        repeats_crash || others.len() > row.own.0.len()
    }
}

/// The row's own runs that have failed, as they would today.
pub fn failed_runs<'a>(study: &'a Study, row: &Row<'a>) -> impl Iterator<Item = &'a Run> {
    let failed = row.own_runs(study).filter(|run| run.state == State::Failed);
    failed.filter(|run| study.has_todays_seed(run) && study.is_comparable(run))
}

/// A seed that diverged has no score to average, and is worse than any that has. So only the
/// configurations that diverge least often can be the best.
fn exclude_fragile_rows(study: &Study, rows: &mut [Row]) {
    let diverged_share = |row: &Row| {
        let diverged = failed_runs(study, row)
            .filter(|run| run.has_diverged())
            .count();
        diverged as f64 / (diverged + row.own.0.len()).max(1) as f64
    };
    let candidates = rows.iter().filter(|row| row.excluded_by_own_runs.is_none());
    let least = candidates.map(diverged_share).fold(1.0, f64::min);
    for row in rows
        .iter_mut()
        .filter(|row| row.excluded_by_own_runs.is_none())
    {
        if row.failed > 0 && diverged_share(row) > least {
            row.excluded_by_own_runs = Some(Excluded::Diverged);
            row.status = Err(Excluded::Diverged);
        }
    }
}
