//! The lasting warnings, which every display of a study shows.

use std::collections::{HashMap, HashSet};

use super::stats::Sample;
use super::text;
use crate::spec::Mode;
use crate::study::{Purpose, Run, State, Study, Trial, TrialId};

/// Every lasting warning, as one printable line each.
pub fn warnings(study: &Study) -> Vec<String> {
    let all = study
        .warnings()
        .into_iter()
        .chain(ignored_seed(study))
        .chain(failed_confirmations(study));
    let all = all
        .chain(unranked_leader(study))
        .chain(ruled_out(study))
        .chain(removed_seeds(study));
    let all = all
        .chain(incomplete_leader(study))
        .chain(crashed_repeats(study));
    all.map(|warning| text::printable(&warning)).collect()
}

/// The search's leader has lost its place to a crash or to a missing confirmation, and not to a better trial.
pub(super) fn unranked_leader(study: &Study) -> Option<String> {
    study.confirmation.as_ref()?;
    let leader = study.trial(*study.search_ranking().first()?);
    let led = format!(
        "trial {} led the {}",
        leader.id,
        if study.spec.mode == Mode::Grid {
            "grid"
        } else {
            "search"
        }
    );
    if study.has_failed_confirmation(leader) {
        let failed = study
            .confirmation_runs(leader)
            .filter(|run| run.state == State::Failed)
            .count();
        return Some(format!(
            "{led}, but cannot be the best, since {} failed; `tune confirm --retry-failed` tries again",
            text::count(failed, "confirmation run")
        ));
    }
    let is_under_way = study
        .runs
        .iter()
        .any(|run| run.purpose == Purpose::Confirm && run.state == State::Running);
    (study.confirmed_score(leader).is_none() && study.has_confirmed_finalist() && !is_under_way).then(|| {
        format!("{led}, but has not been confirmed, so it ranks below the trials that have; `tune confirm` settles it")
    })
}

/// A trial that would lead on the seeds that it completed, but lacks another. While the study runs, that may yet come.
fn incomplete_leader(study: &Study) -> Option<String> {
    let is_stuck = |trial: &&Trial| match study.trial_state(trial) {
        State::Waiting => study.closing.is_some(),
        state => state == State::Failed,
    };
    let stuck = study
        .trials
        .iter()
        .filter(is_stuck)
        .filter(|trial| study.is_feasible(trial) && !study.is_left_over(trial));
    let upward = |score| study.spec.direction.upward(score);
    let scored = stuck.filter_map(|trial| Some((trial, Sample::of(study.seed_scores(trial))?)));
    let (trial, sample) = scored.max_by(|a, b| upward(a.1.mean).total_cmp(&upward(b.1.mean)))?;
    let leader = study.trial_score(study.trial(*study.search_ranking().first()?))?;
    let cause = match study.trial_state(trial) {
        State::Failed => "a run of it failed; `--retry-failed` tries again",
        _ => {
            "it has not finished; it does if the study goes on, for which `time_limit` or `trials` may need raising"
        }
    };
    (upward(sample.mean) > upward(leader)).then(|| {
        let (score, seeds) = (text::reward(sample.mean), text::count(sample.n, "seed"));
        format!(
            "trial {} leads with {score} on {seeds}, but cannot be the best, since {cause}",
            trial.id
        )
    })
}

fn crashed_repeats(study: &Study) -> Option<String> {
    let crashed = |run: &&Run| {
        run.state == State::Failed && run.is_crashed_repeat() && run.is_current(&study.spec)
    };
    let runs: Vec<&Run> = study.runs.iter().filter(crashed).collect();
    let example = runs.first()?;
    Some(format!(
        "{} on further seeds failed, such as trial {}'s with {}; such a trial is ranked by its other runs, although it may \
         be unreliable, and `--retry-failed` tries again",
        text::count(runs.len(), "run"),
        example.trial,
        text::failure(example.failure()?)
    ))
}

fn removed_seeds(study: &Study) -> Option<String> {
    let wanted: HashSet<&u64> = study
        .spec
        .seeds
        .values
        .as_ref()
        .filter(|_| study.version() > 0)?
        .iter()
        .collect();
    let own = study.trials.iter().flat_map(|trial| study.own_runs(trial));
    let removed: Vec<&Run> = own
        .filter(|run| run.score().is_some() && !run.extra && !wanted.contains(&run.replicate))
        .collect();
    let example = removed.first()?;
    Some(format!(
        "runs on seeds that are no longer in `[seeds]` still count: {} in all, such as trial {}'s on seed {}; \
         `tune table --where seed=…` chooses seeds, and `--fresh` starts the study again",
        removed.len(),
        example.trial,
        example.seed
    ))
}

fn ruled_out(study: &Study) -> Option<String> {
    let completed = study
        .trials
        .iter()
        .filter(|trial| study.trial_state(trial) == State::Completed);
    let broken: Vec<_> = completed
        .filter_map(|trial| Some((trial.id, study.broken_constraint(trial)?)))
        .collect();
    let (example, constraint) = broken.first()?;
    Some(format!(
        "an edit of `constraints` has ruled out {}, which cannot be the best: trial {example} breaks `{constraint}`.",
        text::trials(&broken.iter().map(|(trial, _)| *trial).collect::<Vec<_>>())
    ))
}

fn ignored_seed(study: &Study) -> Option<String> {
    let identical = identical_curves(study);
    (!identical.is_empty()).then(|| {
        format!(
            "different seeds gave identical curves in {}, so the script may ignore its seed, and a spread of 0 then \
             means nothing. Check that it reads its seed argument or TUNE_SEED.",
            text::trials(&identical)
        )
    })
}

/// A confirmation differs from a search run mainly by its seed argument, so that is the likely cause when all fail.
fn failed_confirmations(study: &Study) -> Option<String> {
    let counts = |run: &&Run| {
        run.purpose == Purpose::Confirm && run.is_current(&study.spec) && run.state.has_ended()
    };
    let ended: Vec<&Run> = study.runs.iter().filter(counts).collect();
    let example = ended
        .first()
        .filter(|_| ended.iter().all(|run| run.state == State::Failed))?;
    let advice = match study.spec.seed_name() {
        "" => {
            "Each was given its seed only in TUNE_SEED, since `[seeds] name` is empty.".to_owned()
        }
        name => format!(
            "Each was given its seed as the argument `{name}`. If the script has another name for that, set `[seeds] \
             name`; `name = \"\"` passes no argument, and leaves the seed in TUNE_SEED."
        ),
    };
    Some(format!(
        "every confirmation run failed, such as trial {}'s with {}, so the trials are ranked unconfirmed. {advice}",
        example.trial,
        text::failure(example.failure()?)
    ))
}

/// The trials whose seeds all gave one curve. Two equal curves among a trial's different ones are taken for chance.
pub(super) fn identical_curves(study: &Study) -> Vec<TrialId> {
    let agreements = |trial: &Trial| {
        let (own, confirming) = (study.own_runs(trial), study.confirmation_runs(trial));
        [
            seeds_agree(own.clone().chain(confirming.clone())),
            seeds_agree(own),
            seeds_agree(confirming),
        ]
    };
    // Under `count = "auto"` many trials have just two seeds, which agree by chance when both reach the top reward.
    if study.spec.seeds.auto
        && study
            .trials
            .iter()
            .any(|trial| agreements(trial).contains(&Some(false)))
    {
        return Vec::new();
    }
    study
        .trials
        .iter()
        .filter(|trial| agreements(trial).contains(&Some(true)))
        .map(|trial| trial.id)
        .collect()
}

/// Whether the completed runs of each task have one curve. There is no answer unless some task has two such runs.
fn seeds_agree<'a>(runs: impl Iterator<Item = &'a Run> + Clone) -> Option<bool> {
    runs.clone().nth(1)?;
    let (mut latest_curves, mut agree) = (HashMap::new(), None);
    for run in runs.filter(|run| run.state == State::Completed) {
        let Some(curve) = run
            .progress
            .map(|progress| (progress.fingerprint, progress.score))
        else {
            continue;
        };
        if let Some(earlier) = latest_curves.insert(&run.task, curve) {
            agree = Some(agree.unwrap_or(true) && earlier == curve);
        }
    }
    agree
}
