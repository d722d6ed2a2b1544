//! What the displays show of `[metric] require` and `also`.

use super::board::Entry;
use super::text;
use crate::study::{Breach, Purpose, Study, Trial};

/// The rows of the Pareto front that a table has room for.
pub struct Front<'a> {
    /// In the order of the ranking. Of a longer front they are an even selection, with both ends.
    pub rows: Vec<Entry<'a>>,
    /// The number of trials on the front.
    pub size: usize,
}

impl<'a> Front<'a> {
    /// `top` is the number of leaders that the user asked for.
    pub fn among(entries: &[Entry<'a>], top: usize) -> Self {
        const USUAL_ROWS: usize = 20;
        let all: Vec<&Entry> = entries.iter().filter(|entry| entry.is_on_front).collect();
        let (size, shown) = (all.len(), all.len().min(top.max(USUAL_ROWS)));
        Self {
            rows: (0..shown)
                .map(|row| all[row * (size - 1) / (shown - 1).max(1)].clone())
                .collect(),
            size,
        }
    }
}

/// `` breaks `latency < 20` with latency = 23.5 on seed 3 ``. It can follow a trial's name.
pub fn breach_text(study: &Study, Breach { run, condition }: Breach) -> String {
    let metrics = study.last_metrics(run);
    let value = |name: &String| match metrics.get(name) {
        Some(value) => format!("{name} = {}", text::score(value, None)),
        None => format!("no value for {name}"),
    };
    let values: Vec<String> = condition.names().iter().map(value).collect();
    let place = match run.purpose {
        Purpose::Confirm => format!(" in its confirmation on {}", text::seed_and_task(run)),
        _ if study.trial(run.trial).runs.len() > 1 => format!(" on {}", text::seed_and_task(run)),
        _ => String::new(),
    };
    text::printable(&format!(
        "breaks `{condition}` with {}{place}",
        values.join(", ")
    ))
}

/// The completed trials that break `require`.
pub fn breaching_trials(study: &Study) -> impl Iterator<Item = (&Trial, Breach<'_>)> {
    let completed = study
        .trials
        .iter()
        .filter(|trial| study.completed_score(trial).is_some());
    completed.filter_map(|trial| Some((trial, study.breach(trial)?)))
}

/// For a study that has no winner. It names the trial that came nearest to meeting its condition.
pub fn why_none_is_feasible(study: &Study) -> Option<String> {
    let place = |breach: &Breach| {
        let met = study
            .spec
            .metric
            .require
            .iter()
            .position(|condition| condition == breach.condition);
        (
            met,
            study
                .last_metrics(breach.run)
                .margin(breach.condition)
                .unwrap_or(f64::MIN),
        )
    };
    let breaches = breaching_trials(study).map(|(trial, breach)| (place(&breach), trial, breach));
    let (_, trial, breach) =
        breaches.max_by(|(a, ..), (b, ..)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))?;
    Some(format!(
        "There is no best trial: none meets `[metric] require`. The nearest, trial {}, {}.",
        trial.id,
        breach_text(study, breach)
    ))
}

/// Says what the conditions cost, where a trial that breaks one scored better than the winner.
pub fn passed_over(study: &Study, winner: &Entry) -> Option<String> {
    let upward = |trial: &Trial| Some(study.spec.direction.upward(study.trial_score(trial)?));
    let own = upward(winner.trial)?;
    let scored =
        breaching_trials(study).filter_map(|(trial, breach)| Some((upward(trial)?, trial, breach)));
    let better: Vec<_> = scored.filter(|(score, ..)| *score > own).collect();
    let (_, top, breach) = better.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!(
        "`[metric] require` rules out {} with a better score. Trial {} scored {}, but {}.",
        text::count(better.len(), "trial"),
        top.id,
        text::reward(study.trial_score(top)?),
        breach_text(study, *breach)
    ))
}
