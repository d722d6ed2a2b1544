//! A study's rows in their order, and what the rest of `tune` asks of them.

use std::borrow::Cow;
use std::collections::HashSet;

use super::exclusion::{exclude, retirement};
use super::layout::{Environment, Layout};
use super::ranking::{listing_order, rank};
use super::row::{Excluded, Row, Scales, TaskScore};
use super::scale::{Range, Scale, found_range, widened};
use super::scores::Scores;
use crate::space;
use crate::spec::Mode;
use crate::study::{Origin, State, Study, Trial, TrialId};

/// Built once from a study. Displays only format it.
#[derive(Clone, Debug)]
pub struct Assessment<'a> {
    pub study: &'a Study,
    pub layout: Layout,
    /// One for each configuration: first the ranked ones, best first, and last those with no result.
    pub rows: Vec<Row<'a>>,
    pub(super) scales: Scales,
    /// The positions of the rows that their own runs do not exclude, as those runs order them.
    leaders: Vec<usize>,
    /// By trial, the position of its row.
    positions: Vec<usize>,
}

/// The configuration that is best on one task or environment.
#[derive(Clone, Copy, Debug)]
pub struct TaskLeader<'r, 'a> {
    pub task: &'r str,
    pub row: &'r Row<'a>,
    pub score: TaskScore,
}

/// The trials whose runs would confirm some configurations.
#[derive(Clone, Debug, Default)]
pub struct Finalists {
    /// Those that lead.
    pub leaders: Vec<TrialId>,
    /// Those that were asked for by name, and are no leaders.
    pub named: Vec<TrialId>,
}

impl<'a> Assessment<'a> {
    pub fn of(study: &'a Study) -> Self {
        Self::across(study, Environment::Guessed)
    }

    pub fn across(study: &'a Study, environment: Environment) -> Self {
        let layout = Layout::of(study, environment);
        let groups = layout.groups(study, |trial| retirement(study, trial));
        let mut rows: Vec<Row> = groups
            .into_iter()
            .map(|trials| Row::gather(study, &layout, trials))
            .collect();
        let scales = scales(study, &layout, &rows);
        for row in &mut rows {
            row.summarise(study, &layout, &scales);
        }
        exclude(study, &mut rows);
        let leaders = rank(study, &mut rows, &scales);
        let leading_trials: Vec<TrialId> =
            leaders.into_iter().map(|row| rows[row].trial.id).collect();

        // A row is large, so the small positions are sorted, and each row is moved only once.
        let order = listing_order(study, &rows);
        let mut unsorted: Vec<Option<Row>> = rows.into_iter().map(Some).collect();
        let rows: Vec<Row> = order
            .into_iter()
            .filter_map(|position| unsorted[position].take())
            .collect();
        let mut positions = vec![0; study.trials.len()];
        for (position, row) in rows.iter().enumerate() {
            for trial in &row.trials {
                positions[trial.id.0 as usize] = position;
            }
        }
        let leaders = leading_trials
            .into_iter()
            .map(|trial| positions[trial.0 as usize])
            .collect();
        Self {
            study,
            layout,
            rows,
            scales,
            leaders,
            positions,
        }
    }

    pub fn best(&self) -> Option<&Row<'a>> {
        self.ranked().first()
    }

    /// The configurations that can be the best, best first.
    pub fn ranked(&self) -> &[Row<'a>] {
        &self.rows[..self.rows.partition_point(|row| row.status.is_ok())]
    }

    /// The trials that stand for those.
    pub fn ranking(&self) -> Vec<TrialId> {
        self.ranked().iter().map(|row| row.trial.id).collect()
    }

    /// The configurations with a score or a failure.
    pub fn leaderboard(&self) -> &[Row<'a>] {
        let has_result = |row: &Row| row.status.is_ok() || row.score.is_some() || row.failed > 0;
        &self.rows[..self.rows.partition_point(has_result)]
    }

    /// The configurations as the search or the grid orders them, whatever their confirmations say.
    pub fn leaders(&self) -> impl ExactSizeIterator<Item = &Row<'a>> + Clone {
        self.leaders.iter().map(|position| &self.rows[*position])
    }

    /// The Pareto front, best first. There is none without `also`.
    pub fn front(&self) -> Option<Vec<TrialId>> {
        self.study.spec.metric.also.first()?;
        let members = self.ranked().iter().filter(|row| row.is_on_front);
        Some(members.map(|row| row.trial.id).collect())
    }

    /// The configuration that the trial belongs to.
    pub fn row_of(&self, trial: TrialId) -> &Row<'a> {
        &self.rows[self.positions[trial.0 as usize]]
    }

    /// The trial's own scores, with the rank or the exclusion of its configuration.
    pub fn of_trial(&self, trial: &'a Trial) -> Cow<'_, Row<'a>> {
        let study = self.study;
        let configuration = self.row_of(trial.id);
        if !self.layout.is_folded() {
            return Cow::Borrowed(configuration);
        }
        let layout = Layout::unfolded(study);
        let scales = Scales {
            own: Scale::of_tasks(study),
            confirmed: Scale::of_confirmed_tasks(study),
            has_noise: self.scales.has_noise,
        };
        let mut row = Row::gather(study, &layout, vec![trial]);
        row.summarise(study, &layout, &scales);
        Cow::Owned(Row {
            status: configuration.status,
            is_on_front: configuration.is_on_front,
            ..row
        })
    }

    /// The parameter that carries the task or the environment, if there is one.
    pub fn task_parameter(&self) -> Option<&String> {
        let of_tasks = self.study.spec.tasks.as_ref().map(|tasks| &tasks.name);
        of_tasks.or(self.layout.environment.as_ref())
    }

    /// The scores that count as 0 and 1 on a task or an environment.
    pub fn range(&self, task: &str, is_confirmation: bool) -> Option<Range> {
        let scale = if is_confirmation {
            &self.scales.confirmed
        } else {
            &self.scales.own
        };
        scale.ranges[self.layout.tasks.iter().position(|name| name == task)?]
    }

    /// For each task or environment, the best there of the configurations that could be the best
    /// overall. If the winner was confirmed, only the confirmed ones are compared.
    pub fn task_leaders(&self) -> Vec<TaskLeader<'_, 'a>> {
        let is_confirmed = self.best().is_some_and(|best| best.confirmed.is_some());
        let mut leaders = Vec::new();
        for task in &self.layout.tasks {
            let alike = self
                .ranked()
                .iter()
                .filter(|row| row.confirmed.is_some() == is_confirmed);
            let scored = alike.filter_map(|row| {
                Some(TaskLeader {
                    task,
                    row,
                    score: *row.deciding_tasks().get(task)?,
                })
            });
            leaders.extend(scored.min_by(|a, b| {
                self.study
                    .spec
                    .direction
                    .compare(b.score.mean, a.score.mean)
            }));
        }
        leaders
    }

    /// Whether a configuration scores `target` on all the seeds that it is to get. Under
    /// `count = "auto"` that takes a second seed, unless the seed is known not to matter.
    pub fn reaches_target(&self) -> bool {
        let study = self.study;
        let Some(target) = study.spec.target else {
            return false;
        };
        let needs_repeat = study.spec.seeds.auto && !study.estimates.is_noiseless;
        let seed_counts = study
            .spec
            .space
            .seed_axes()
            .filter_map(|axis| axis.domain.count());
        let cells = match study.spec.mode {
            Mode::Grid => seed_counts.fold(1, u64::saturating_mul),
            Mode::Search | Mode::Pbt => 1,
        };
        self.ranked().iter().any(|row| {
            let has_every_run = row.state.has_ended()
                && row.trials.len() as u64 >= cells
                && row.trials.iter().all(|trial| !study.lacks_runs(trial));
            let is_repeated = row.own.by_seed(&self.scales.own).len() > 1;
            let score = row.own.value(&self.scales.own);
            let is_good_enough =
                score.is_some_and(|score| !study.spec.direction.is_better(target, score));
            is_good_enough && has_every_run && (is_repeated || !needs_repeat)
        })
    }

    /// The configurations whose results are all from before an edit that the user has not settled,
    /// best first by those results.
    pub(super) fn outdated_leaders(&self) -> impl Iterator<Item = &Row<'a>> {
        let is_outdated = |row: &&Row| {
            row.excluded_by_own_runs == Some(Excluded::Outdated)
                && !row.trial.superseded
                && row.state == State::Completed
        };
        let mut rows: Vec<&Row> = self.rows.iter().filter(is_outdated).collect();
        let score = |row: &Row| row.score.map_or(0.0, |score| score.mean);
        rows.sort_by(|a, b| {
            self.study
                .spec
                .direction
                .compare(score(b), score(a))
                .then(a.trial.id.cmp(&b.trial.id))
        });
        rows.into_iter()
    }

    /// The best `top` configurations, and those of the `named` trials. After an edit the best from
    /// before it take part too, so that the confirmation settles which is better on today's code.
    pub fn finalists(&self, top: usize, named: &[TrialId]) -> Finalists {
        let planned = self.study.confirmation.iter().flat_map(|plan| &plan.trials);
        let planned: HashSet<TrialId> = planned.copied().collect();
        // A small space is searched more than once, and equal values on equal seeds would only repeat
        // each other. A trial that has its place keeps it, so that starting again changes no plan.
        let mut seen = HashSet::new();
        let longest = self.leaders().next().map(|row| row.length);
        let alike = self.leaders().filter(|row| Some(row.length) == longest);
        let mut leaders = alike.filter(|row| {
            row.trial.origin == Origin::Fork
                || seen.insert(space::identity(&row.trial.params))
                || planned.contains(&row.trial.id)
        });
        let mut chosen: Vec<&Row> = leaders.by_ref().take(top).collect();
        // Naming the leaders one by one is the same as asking for them with `--top`.
        let is_named = |row: &&Row| row.trials.iter().any(|trial| named.contains(&trial.id));
        chosen.extend(leaders.take_while(is_named));
        chosen.extend(self.outdated_leaders().take(top));

        let leaders: Vec<TrialId> = chosen
            .into_iter()
            .flat_map(|row| self.trials_to_confirm(row))
            .collect();
        let allowed = named.iter().filter(|trial| self.may_confirm(**trial));
        let mut named: Vec<TrialId> = allowed
            .flat_map(|trial| self.trials_to_confirm(self.row_of(*trial)))
            .collect();
        named.retain(|trial| !leaders.contains(trial));
        named.sort_unstable();
        named.dedup();
        Finalists { leaders, named }
    }

    /// Whether further runs of the trial could still make it the best.
    pub fn may_confirm(&self, trial: TrialId) -> bool {
        retirement(self.study, self.study.trial(trial)).is_none()
    }

    /// One trial for each environment, since a confirmation brings its own seeds.
    fn trials_to_confirm(&self, row: &Row<'a>) -> Vec<TrialId> {
        let mut trials = row.trials.clone();
        trials.sort_by_key(|trial| self.study.confirmation_runs(trial).next().is_none());
        let mut environments = HashSet::new();
        trials.retain(|trial| environments.insert(self.layout.environment_of(trial)));
        trials.into_iter().map(|trial| trial.id).collect()
    }
}

fn scales(study: &Study, layout: &Layout, rows: &[Row]) -> Scales {
    let disagree = |scores: &Scores| scores.seeds_agree() == Some(false);
    let has_noise = rows
        .iter()
        .any(|row| disagree(&row.own) || disagree(&row.confirmations));
    if layout.environment.is_none() {
        return Scales {
            own: Scale::of_tasks(study),
            confirmed: Scale::of_confirmed_tasks(study),
            has_noise,
        };
    }
    let todays_rows = || rows.iter().filter(|row| !study.is_removed(row.trial));
    let own = ascending_by_task(layout, todays_rows().map(|row| &row.own));
    let confirmed = ascending_by_task(layout, todays_rows().map(|row| &row.confirmations));
    let ranges: Vec<Option<Range>> = own
        .iter()
        .map(|scores| found_range(study, scores))
        .collect();
    let wider = ranges
        .iter()
        .zip(&confirmed)
        .map(|(range, scores)| widened(study, *range, scores));
    Scales {
        confirmed: Scale::new(study, wider.collect()),
        own: Scale::new(study, ranges),
        has_noise,
    }
}

fn ascending_by_task<'s, 'a: 's>(
    layout: &Layout,
    all: impl Iterator<Item = &'s Scores<'a>>,
) -> Vec<Vec<f64>> {
    let mut by_task = vec![Vec::new(); layout.tasks.len()];
    for each in all.flat_map(|scores| &scores.0) {
        by_task[each.task].push(each.score);
    }
    for scores in &mut by_task {
        scores.sort_unstable_by(f64::total_cmp);
    }
    by_task
}
