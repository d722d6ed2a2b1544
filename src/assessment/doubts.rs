//! All that casts doubt on the answer, and that `tune` cannot settle by itself.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::answer::Assessment;
use super::exclusion::failed_runs;
use super::row::{Excluded, Row};
use super::scores::Scores;
use crate::study::{Purpose, Question, Run, RunId, State, TrialId, Warning};

#[derive(Clone, Debug)]
pub enum Doubt<'a> {
    /// The study has stopped to ask this.
    Question(&'a Question),
    /// Something about the reports of these runs. It lapses with the attempts that caused it.
    Reports {
        trial: TrialId,
        first: &'a Warning,
        dropped: u64,
        runs: usize,
    },
    /// So many results are from before these edits, and the user has not said what becomes of them.
    Edits {
        example: TrialId,
        outdated: usize,
        results: usize,
        edits: IndexSet<String>,
        are_ranked: bool,
    },
    /// These configurations were asked to run on several seeds, and gave one curve.
    IgnoredSeed(Vec<TrialId>),
    /// So many runs of ranked configurations crashed, and are missing from their scores.
    MissingSeeds { example: &'a Run, runs: usize },
    /// Every confirmation run failed.
    NoConfirmation { example: &'a Run },
    /// The leader has lost its place to so many failed confirmation runs.
    FailedLeader { trial: TrialId, runs: usize },
    /// The leader ranks below the confirmed ones only because it has not been confirmed.
    UnconfirmedLeader { trial: TrialId, beats_winner: bool },
    /// A trial that has not had all its seeds leads on those that it has.
    UnfinishedLeader {
        trial: TrialId,
        score: f64,
        seeds: usize,
    },
}

impl Doubt<'_> {
    /// Whether the study's own evidence speaks against its winner, so that no program may be handed it.
    pub fn withholds_winner(&self) -> bool {
        match self {
            Self::Question(_) => true,
            Self::Edits { are_ranked, .. } => !are_ranked,
            Self::UnconfirmedLeader { beats_winner, .. } => *beats_winner,
            _ => false,
        }
    }
}

impl<'a> Assessment<'a> {
    pub fn doubts(&self) -> Vec<Doubt<'a>> {
        let mut doubts = Vec::from_iter(self.study.question.as_ref().map(Doubt::Question));
        doubts.extend(self.doubts_of_reports());
        doubts.extend(self.doubt_of_edits());
        doubts.extend(self.ignored_seed());
        doubts.extend(self.missing_seeds());
        doubts.extend(self.no_confirmation());
        doubts.extend(self.displaced_leader());
        doubts.extend(self.unfinished_leader());
        doubts
    }

    fn doubts_of_reports(&self) -> Vec<Doubt<'a>> {
        struct Topic<'a> {
            trial: TrialId,
            first: &'a Warning,
            dropped: u64,
            runs: BTreeSet<RunId>,
        }
        let study = self.study;
        let mut topics: IndexMap<&str, Topic> = IndexMap::new();
        for run in study.runs.iter().filter(|run| study.is_comparable(run)) {
            for first in study
                .scoring_attempts(run)
                .flat_map(|attempt| &attempt.warnings)
            {
                let new = Topic {
                    trial: run.trial,
                    first,
                    dropped: 0,
                    runs: BTreeSet::new(),
                };
                let topic = topics.entry(&first.topic).or_insert(new);
                topic.dropped = topic.dropped.saturating_add(first.dropped);
                topic.runs.insert(run.id);
            }
        }
        let doubt = |Topic {
                         trial,
                         first,
                         dropped,
                         runs,
                     }| Doubt::Reports {
            trial,
            first,
            dropped,
            runs: runs.len(),
        };
        topics.into_values().map(doubt).collect()
    }

    /// A confirmation on today's code settles an edit, once the best from before it has taken part.
    pub fn doubt_of_edits(&self) -> Option<Doubt<'a>> {
        let study = self.study;
        if !study.has_edits() {
            return None;
        }
        let candidates = self
            .rows
            .iter()
            .filter(|row| self.may_confirm(row.trial.id));
        let results = candidates
            .flat_map(|row| row.own_runs(study))
            .filter(|run| study.is_result(run));
        let mut results: Vec<&Run> = results.filter(|run| study.has_todays_seed(run)).collect();
        results.sort_by_key(|run| run.id);
        let outdated: Vec<&Run> = results
            .iter()
            .copied()
            .filter(|run| study.is_outdated(run))
            .collect();
        let example = outdated.first()?.trial;
        let are_ranked = outdated.iter().all(|run| study.is_comparable(run));

        let took_part = |row: &Row<'a>| {
            row.confirmed.is_some() || row.status == Err(Excluded::FailedConfirmation)
        };
        let is_confirmed = self.best().is_some_and(|best| best.confirmed.is_some());
        if !are_ranked && is_confirmed && self.outdated_leaders().next().is_none_or(took_part) {
            return None;
        }
        let edits = outdated
            .iter()
            .flat_map(|run| study.edits_since(run))
            .collect();
        Some(Doubt::Edits {
            example,
            outdated: outdated.len(),
            results: results.len(),
            edits,
            are_ranked,
        })
    }

    /// The repeats of `count = "auto"` are there to find out whether the seed matters, so they raise
    /// no doubt. Nor does one steady configuration among others that vary.
    fn ignored_seed(&self) -> Option<Doubt<'a>> {
        if self.scales.has_noise {
            return None;
        }
        let agree = |scores: &Scores| scores.seeds_agree() == Some(true);
        let was_asked = !self.study.spec.seeds.auto;
        let ignoring = self
            .rows
            .iter()
            .filter(|row| (was_asked && agree(&row.own)) || agree(&row.confirmations));
        let mut trials: Vec<TrialId> = ignoring.map(|row| row.trial.id).collect();
        trials.sort_unstable();
        (!trials.is_empty()).then_some(Doubt::IgnoredSeed(trials))
    }

    fn missing_seeds(&self) -> Option<Doubt<'a>> {
        let failed = self.ranked().iter().filter(|row| row.failed > 0);
        let runs: Vec<&Run> = failed
            .flat_map(|row| failed_runs(self.study, row))
            .collect();
        Some(Doubt::MissingSeeds {
            example: runs.first()?,
            runs: runs.len(),
        })
    }

    fn no_confirmation(&self) -> Option<Doubt<'a>> {
        let study = self.study;
        let confirmations = study
            .runs
            .iter()
            .filter(|run| run.purpose == Purpose::Confirm);
        let mut ended =
            confirmations.filter(|run| run.is_current(&study.spec) && run.state.has_ended());
        let example = ended.clone().next()?;
        ended
            .all(|run| run.state == State::Failed)
            .then_some(Doubt::NoConfirmation { example })
    }

    /// The leader has lost its place to a crash or to a missing confirmation, and not to a better row.
    fn displaced_leader(&self) -> Option<Doubt<'a>> {
        let leader = self.leaders().next()?;
        let trial = leader.trial.id;
        let in_state = |state| {
            leader
                .confirmation_runs(self.study)
                .filter(move |run| run.state == state)
        };
        if leader.status == Err(Excluded::FailedConfirmation) {
            return Some(Doubt::FailedLeader {
                trial,
                runs: in_state(State::Failed).count(),
            });
        }
        let best = self.best()?;
        let confirmed = best.confirmed?;
        let is_under_way = in_state(State::Running).next().is_some();
        let is_behind_finalist = best
            .trials
            .iter()
            .any(|trial| self.study.finalists.contains(&trial.id));
        if leader.confirmed.is_some()
            || leader.status.is_err()
            || is_under_way
            || !is_behind_finalist
        {
            return None;
        }
        let direction = self.study.spec.direction;
        let lead = direction.upward(leader.deciding_score()?.1 - confirmed.mean);
        let beats_winner = lead > confirmed.interval().map_or(0.0, |interval| interval.margin);
        Some(Doubt::UnconfirmedLeader {
            trial,
            beats_winner,
        })
    }

    /// While the study runs, the missing seeds may yet come.
    fn unfinished_leader(&self) -> Option<Doubt<'a>> {
        self.study.closing.as_ref()?;
        let is_unfinished = |row: &Row| {
            row.status == Err(Excluded::Unfinished)
                && row.own.covered_tasks() == self.scales.own.tasks()
        };
        let row = *self
            .outscoring(self.leaders().next()?, is_unfinished)
            .first()?;
        let score = row.score?;
        Some(Doubt::UnfinishedLeader {
            trial: row.trial.id,
            score: score.mean,
            seeds: score.n,
        })
    }
}
