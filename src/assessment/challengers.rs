//! The configurations that a reader might take for the winner, and why they are not.

use super::answer::Assessment;
use super::feasibility::Breach;
use super::row::{Excluded, Row};
use crate::spec::Score;
use crate::study::State;

#[derive(Clone, Copy, Debug)]
pub enum Challenger<'r, 'a> {
    /// The best of so many that score better, but break `require`.
    Infeasible {
        row: &'r Row<'a>,
        breach: Breach<'a>,
        count: usize,
    },
    /// It led before the confirmation, and did worse there.
    Overtaken(&'r Row<'a>),
    /// It has the top score, but a fresh seed of it is expected to do worse.
    Lucky(&'r Row<'a>),
    /// Under `score = "best"` it beat the winner before it was pruned, and further training could
    /// only have raised its score.
    PrunedAtPeak(&'r Row<'a>),
}

impl<'a> Assessment<'a> {
    pub fn challengers(&self) -> Vec<Challenger<'_, 'a>> {
        let Some(best) = self.best() else {
            return Vec::new();
        };
        let mut challengers = Vec::new();
        let breaching = self.outscoring(best, |row| {
            row.breach.is_some() && row.state == State::Completed
        });
        if let Some(row) = breaching.first() {
            let count = breaching.len();
            challengers.extend(row.breach.map(|breach| Challenger::Infeasible {
                row,
                breach,
                count,
            }));
        }
        if best.confirmed.is_some() {
            let overtaken = |row: &&Row| {
                row.trial.id != best.trial.id && row.confirmed.is_some() && row.status.is_ok()
            };
            challengers.extend(
                self.leaders()
                    .next()
                    .filter(overtaken)
                    .map(Challenger::Overtaken),
            );
            return challengers;
        }
        let lucky = self.outscoring(best, |row| row.status.is_ok() && row.estimate.is_some());
        challengers.extend(lucky.first().map(|row| Challenger::Lucky(row)));
        challengers.extend(self.pruned_at_peak(best).map(Challenger::PrunedAtPeak));
        challengers
    }

    /// For a study without a winner: the configuration that came nearest to meeting `require`.
    pub fn nearest_to_feasible(&self) -> Option<(&Row<'a>, Breach<'a>)> {
        let study = self.study;
        let conditions_met = |breach: &Breach| {
            study
                .spec
                .metric
                .require
                .iter()
                .position(|condition| condition == breach.condition)
        };
        let margin = |breach: &Breach| {
            study
                .last_metrics(breach.run)
                .margin(breach.condition)
                .unwrap_or(f64::MIN)
        };
        let infeasible = self
            .rows
            .iter()
            .filter(|row| row.status == Err(Excluded::Infeasible));
        let breaching = infeasible.filter_map(|row| Some((row, row.breach?)));
        breaching.max_by(|(_, a), (_, b)| {
            conditions_met(a)
                .cmp(&conditions_met(b))
                .then(margin(a).total_cmp(&margin(b)))
        })
    }

    fn pruned_at_peak(&self, best: &Row<'a>) -> Option<&Row<'a>> {
        let spec = &self.study.spec;
        if spec.metric.score != Score::Best || !self.layout.tasks.is_empty() {
            return None;
        }
        let pruned = *self
            .outscoring(best, |row| row.status == Err(Excluded::Pruned))
            .first()?;
        let peak = pruned.score?.mean;
        // The peak is from one seed, so it must beat each of the winner's.
        best.own
            .0
            .iter()
            .all(|each| spec.direction.is_better(peak, each.score))
            .then_some(pruned)
    }

    /// The chosen rows whose own score is better than that of `best`, best first.
    pub(super) fn outscoring(&self, best: &Row, is_chosen: impl Fn(&Row) -> bool) -> Vec<&Row<'a>> {
        let direction = self.study.spec.direction;
        let Some(bar) = best.score else {
            return Vec::new();
        };
        let score = |row: &Row| row.score.map_or(bar.mean, |score| score.mean);
        let mut rows: Vec<&Row> = self.rows.iter().filter(|row| is_chosen(row)).collect();
        rows.retain(|row| direction.is_better(score(row), bar.mean));
        rows.sort_by(|a, b| direction.compare(score(b), score(a)));
        rows
    }
}
