//! How long runs take, and how long the study has left.

use crate::spec::{Confirm, Mode};
use crate::statistics::mean;
use crate::study::{Closing, Millis, Purpose, Run, State, Study, Trial, millis};

/// Only so many of the latest runs and trials are looked at, since they are most like the next.
const LATEST: usize = 100;
/// The slots are counted over this many lengths of a run.
const RECENT_LENGTHS: f64 = 3.0;
/// Under `count = "auto"`, repeats add this much to the training of the first seeds.
const REPEAT_OVERHEAD: f64 = 1.0 / 3.0;

/// The time that the attempts behind a run's reports have taken until `now`.
fn time_taken(study: &Study, run: &Run, now: Millis) -> f64 {
    let attempts = study.scoring_attempts(run).map(|attempt| {
        let end = attempt.ended.as_ref().map_or(now, |(at, _)| *at);
        end.saturating_sub(attempt.started) as f64
    });
    attempts.sum()
}

fn mean_length<'a>(study: &Study, runs: impl Iterator<Item = &'a Run>) -> Option<f64> {
    let completed = runs.filter(|run| run.state == State::Completed);
    let lengths = completed.map(|run| time_taken(study, run, study.now));
    mean(&Vec::from_iter(lengths.take(LATEST)))
}

/// How long the trial's own completed runs took on average.
pub fn own_run_length(study: &Study, trial: &Trial) -> Option<Millis> {
    mean_length(study, study.own_runs(trial)).map(|length| length as Millis)
}

/// How long the run should take, going by its trial's other runs on the same task.
pub fn run_length(study: &Study, run: &Run) -> Option<Millis> {
    let trial = study.trial(run.trial);
    let on_its_task = |other: &&Run| other.task == run.task;
    let own = mean_length(study, study.own_runs(trial).filter(on_its_task));
    if run.purpose != Purpose::Confirm {
        return own.map(|length| length as Millis);
    }
    let confirmed = mean_length(study, study.confirmation_runs(trial).filter(on_its_task));
    let length = confirmed.or(own.map(|length| length * confirmation_stretch(study)));
    length.map(|length| length as Millis)
}

/// How many times longer `[confirm] max_step` makes a run.
fn confirmation_stretch(study: &Study) -> f64 {
    let confirmed = study.spec.confirm.and_then(|confirm| confirm.max_step);
    match confirmed.zip(study.spec.pruner.as_ref()) {
        Some((confirmed, pruner)) => confirmed.as_f64() / pruner.max_step.as_f64(),
        None => 1.0,
    }
}

/// How long a confirmation by these rules takes, where a run of the search takes `run_length`.
pub fn confirmation_time(study: &Study, rules: Confirm, run_length: Millis, slots: u64) -> Millis {
    let may_recommend = study.spec.seeds.auto && !study.estimates.is_noiseless;
    let finalists =
        u64::from(rules.top) + study.baselines().len() as u64 + u64::from(may_recommend);
    let runs = finalists
        .saturating_mul(u64::from(rules.seeds))
        .saturating_mul(study.task_names().count() as u64);
    let waves = runs.div_ceil(slots.max(1)) as f64;
    (waves * run_length as f64 * confirmation_stretch(study)) as Millis
}

/// The expected time from `now` until a study that is running is done, with as many slots as it has
/// in use. `None` if that cannot be told yet, or if the study has no end.
pub fn remaining(study: &Study, now: Millis) -> Option<Millis> {
    match study.closing {
        Some(Closing::Interrupted | Closing::Aborted | Closing::Stuck(_)) => return None,
        Some(_) => return Some(0),
        None => {}
    }
    let limit = study.spec.time_limit.map(millis);
    // Only `tune confirm` goes on past the limit.
    let until_limit = limit.and_then(|limit| limit.checked_sub(now));
    until_limit.into_iter().chain(by_work(study, now)).min()
}

fn by_work(study: &Study, now: Millis) -> Option<Millis> {
    let searched = || {
        let latest_first = study.runs.iter().rev();
        latest_first.filter(|run| run.purpose != Purpose::Confirm)
    };
    let typical = mean_length(study, searched())?;
    let mut work = 0.0;
    let mut longest = 0.0;
    let slots = busy_slots(
        study,
        now.saturating_sub((RECENT_LENGTHS * typical) as Millis),
    );
    let is_confirming = study
        .runs
        .iter()
        .any(|run| run.purpose == Purpose::Confirm && run.state == State::Running);
    for run in study.runs.iter().filter(|run| !run.state.has_ended()) {
        let trial = study.trial(run.trial);
        if trial.superseded || trial.killed || (run.purpose == Purpose::Confirm) != is_confirming {
            continue;
        }
        let length = run_length(study, run).map_or(typical, |length| length as f64);
        let left = (length - time_taken(study, run, now)).max(0.0);
        work += left;
        longest = f64::max(longest, left);
    }
    let mut confirmation = 0;
    if !is_confirming {
        work += work_to_come(study, typical)?;
        if let Some(rules) = study.spec.confirm {
            confirmation = confirmation_time(study, rules, typical as Millis, slots);
        }
    }
    let search = f64::max(longest, work / slots.max(1) as f64) as Millis;
    Some(search.saturating_add(confirmation))
}

/// The most attempts that have been live at once since this moment. Fewer are live while the last
/// trials end, but the confirmation will use every slot again.
fn busy_slots(study: &Study, since: Millis) -> u64 {
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    for attempt in study.runs.iter().filter_map(|run| run.attempts.last()) {
        let end = attempt.ended.as_ref().map_or(Millis::MAX, |(at, _)| *at);
        if end > since {
            starts.push(attempt.started);
            ends.push(end);
        }
    }
    starts.sort_unstable();
    ends.sort_unstable();
    let live_at = |(before, start): (usize, &Millis)| {
        (before + 1).saturating_sub(ends.partition_point(|end| end <= start))
    };
    starts.iter().enumerate().map(live_at).max().unwrap_or(0) as u64
}

/// The time that the runs which do not exist yet will take together.
fn work_to_come(study: &Study, run_length: f64) -> Option<f64> {
    let spec = &study.spec;
    let seeds = spec.seeds.values.as_ref().map_or(1, Vec::len);
    let runs_of_a_trial = (seeds * study.task_names().count()) as f64;
    if spec.mode == Mode::Grid {
        let cells = study.trials.iter();
        let cells = cells.filter(|cell| !cell.superseded && !study.is_left_over(cell));
        let created: usize = cells.map(|cell| study.own_runs(cell).count()).sum();
        let planned = spec.space.grid()?.cells() as f64 * runs_of_a_trial;
        return Some((planned - created as f64).max(0.0) * run_length);
    }
    if spec.ends_when_converged && study.estimates.more_trials_help == Some(false) {
        return Some(0.0);
    }
    let trials = spec.trials?.saturating_sub(study.budgeted_trials());
    // Trials that were pruned or failed count too, since so will some of those to come.
    let latest_first = study.trials.iter().rev();
    let ended = latest_first.filter(|trial| study.trial_state(trial).has_ended());
    let work_of = |trial: &Trial| -> f64 {
        let runs = study.own_runs(trial).filter(|run| !run.extra);
        runs.map(|run| time_taken(study, run, study.now)).sum()
    };
    let mut each = mean(&Vec::from_iter(ended.take(LATEST).map(work_of)))
        .unwrap_or(runs_of_a_trial * run_length);
    if spec.seeds.auto && !study.estimates.is_noiseless {
        each *= 1.0 + REPEAT_OVERHEAD;
    }
    Some(trials as f64 * each)
}
