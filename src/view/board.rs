//! The leaderboard: each trial's scores over its seeds, best first.

use super::stats::Sample;
use crate::primitives::Step;
use crate::study::{Purpose, Run, State, Study, Trial};

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub trial: &'a Trial,
    pub state: State,
    /// From 1; `None` for a trial that cannot be the best.
    pub rank: Option<usize>,
    /// Over the trial's own runs that have a score.
    pub score: Option<Sample>,
    /// Over its confirmations that completed.
    pub confirmed: Option<Sample>,
    /// Its failed runs, confirmations included.
    pub failed: usize,
    /// The furthest step of its own runs, as of their last verdict or ending.
    pub step: Option<Step>,
}

impl<'a> Entry<'a> {
    /// Without its rank, which takes the whole study to find.
    pub fn of(study: &'a Study, trial: &'a Trial) -> Self {
        let runs = || trial.runs.iter().map(|id| study.run(*id));
        Self {
            trial,
            state: study.trial_state(trial),
            rank: None,
            score: Sample::of(study.own_runs(trial).filter_map(Run::score)),
            confirmed: Sample::of(study.confirmation_runs(trial).filter_map(Run::score)),
            failed: runs().filter(|run| run.state == State::Failed).count(),
            step: runs().filter(|run| run.purpose != Purpose::Confirm).filter_map(|run| Some(run.progress?.step)).max(),
        }
    }
}

/// Every trial with a score or a failure. Those that can be the best come first, in the study's ranking. The rest
/// follow by score, pruned ones last and by how far they came, since an early score says less.
pub fn leaderboard(study: &Study) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = study.trials.iter().map(|trial| Entry::of(study, trial)).collect();
    for (position, id) in study.ranking().into_iter().enumerate() {
        entries[id.0 as usize].rank = Some(position + 1);
    }
    entries.retain(|entry| entry.score.is_some() || entry.failed > 0);
    let group = |entry: &Entry| {
        let pruned_at = (entry.state == State::Pruned).then_some(std::cmp::Reverse(entry.step));
        (entry.rank.unwrap_or(usize::MAX), entry.score.is_none(), pruned_at)
    };
    let upward = |entry: &Entry| entry.score.map_or(0.0, |score| study.spec.direction.upward(score.mean));
    entries.sort_by(|a, b| group(a).cmp(&group(b)).then(upward(b).total_cmp(&upward(a))));
    entries
}
