//! How states, verdicts, parameters and the output of runs are worded, in every display.

pub use super::numbers::{
    aligned_rewards, beside, clock, interval, range, reward, score, significant, step,
};
use super::parameters::is_drawn_from_range;
use super::tally::Tally;
use crate::primitives::{Decision, Owner};
use crate::space::{Params, Value};
use crate::spec::Score;
use crate::study::{
    Closing, Failure, Millis, Purpose, Reason, Run, Spared, State, Study, TrialId, Verdict,
};
pub use crate::wire::{is_unprintable, shell_word, shell_words};

/// One line that cannot move the cursor or change colours.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in console::strip_ansi_codes(text).chars() {
        match character {
            '\t' => line.push(' '),
            _ if is_unprintable(character) => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line
}

/// The last lines of some output that are not blank, each as a terminal would have left it, and printable.
pub fn last_lines(output: &str, most: usize) -> Vec<String> {
    let shown = |line: &str| {
        line.rsplit('\r')
            .map(printable)
            .find(|redrawn| !redrawn.trim().is_empty())
    };
    let mut lines: Vec<String> = output.lines().rev().filter_map(shown).take(most).collect();
    lines.reverse();
    lines
}

/// `1 run`, `2 runs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `trial 3`, `trials 3, 5 and 8`, `trials 0, 1, 2, 3, 4, 5, 6, 7 and 12 more`.
pub fn trials(ids: &[TrialId]) -> String {
    const MOST: usize = 8;
    let mut items: Vec<String> = ids.iter().take(MOST).map(TrialId::to_string).collect();
    items.extend((ids.len() > MOST).then(|| format!("{} more", ids.len() - MOST)));
    match items.as_slice() {
        [] => "no trial".to_owned(),
        [only] => format!("trial {only}"),
        [most @ .., last] => format!("trials {} and {last}", most.join(", ")),
    }
}

/// `12 completed, 26 pruned, 2 running`.
pub fn tally(tally: &Tally) -> String {
    let counts = [
        (tally.completed, State::Completed),
        (tally.pruned, State::Pruned),
        (tally.failed, State::Failed),
        (tally.running, State::Running),
        (tally.waiting, State::Waiting),
    ];
    let present = counts.into_iter().filter(|(number, _)| *number > 0);
    present
        .map(|(number, kind)| format!("{number} {}", state(kind)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The study's state as a word for scripts, and as a phrase. `owner` is the `tune` that runs it now.
pub fn study_state(study: &Study, owner: Option<&Owner>) -> (&'static str, String) {
    match (owner, &study.closing) {
        (Some(owner), _) if owner.is_silent => ("running", format!("held by {owner}")),
        (Some(owner), _) => ("running", format!("running as {owner}")),
        (None, Some(Closing::Done)) => ("done", "done".to_owned()),
        (None, Some(Closing::TargetReached)) => {
            ("target_reached", "done: it reached its target".to_owned())
        }
        (None, Some(Closing::TimeLimit)) => {
            ("time_limit", "done: it reached its time limit".to_owned())
        }
        (None, Some(Closing::Converged)) => (
            "converged",
            "done: more trials are unlikely to help".to_owned(),
        ),
        (None, Some(Closing::Interrupted)) => ("interrupted", "interrupted".to_owned()),
        (None, Some(Closing::Aborted)) => ("aborted", "aborted: run after run failed".to_owned()),
        (None, Some(Closing::Stuck(_))) if study.question.is_some() => {
            ("stuck", "stopped to ask a question".to_owned())
        }
        (None, Some(Closing::Stuck(cause))) => ("stuck", format!("stopped: {cause}")),
        (None, None) => ("killed", "not running: its tune was killed".to_owned()),
    }
}

/// How a run's reports become its score, unless it calls `finish`.
pub fn scoring_rule(study: &Study) -> String {
    match (study.spec.metric.score, study.spec.metric.window) {
        _ if study.averages_tails() => {
            "the mean of its curve's tail, since the curves are noisy".to_owned()
        }
        (Score::Last, None | Some(1)) => "its last report".to_owned(),
        (Score::Best, None | Some(1)) => "its best report".to_owned(),
        (Score::Last, Some(window)) => format!("the mean of its last {window} reports"),
        (Score::Best, Some(window)) => format!("its best mean of {window} reports in a row"),
    }
}

pub fn state(state: State) -> &'static str {
    match state {
        State::Waiting => "waiting",
        State::Running => "running",
        State::Completed => "completed",
        State::Pruned => "pruned",
        State::Failed => "failed",
    }
}

pub fn purpose(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Search => "search",
        Purpose::Grid => "grid",
        Purpose::Confirm => "confirm",
    }
}

/// `pruned at step 200000: rank 7 of 9, cutoff 41.2`.
pub fn verdict(verdict: &Verdict) -> String {
    let decision = if verdict.decision == Decision::Prune {
        "pruned"
    } else {
        "continued"
    };
    let cutoff = verdict
        .cutoff
        .map(|cutoff| format!(", cutoff {}", beside(cutoff, verdict.value.finite())));
    let cutoff = cutoff.unwrap_or_default();
    match verdict.value.finite() {
        Some(_) => format!(
            "{decision} at step {}: rank {} of {}{cutoff}",
            verdict.step, verdict.rank, verdict.of
        ),
        None => format!(
            "{decision} at step {}: the reward was {}",
            verdict.step,
            reward(verdict.value.0)
        ),
    }
}

/// What a verdict of the `auto` pruner rests on. The other pruners go by the rank alone.
pub fn grounds(study: &Study, verdict: &Verdict) -> Option<String> {
    if let Some(reason) = verdict.spared {
        return Some(spared(reason).to_owned());
    }
    let (value, cutoff) = verdict.value.finite().zip(verdict.cutoff)?;
    let is_adaptive = study.ladder.as_ref()?.adaptive;
    (is_adaptive && verdict.decision == Decision::Prune).then(|| {
        format!(
            "going by the runs that finished, it needed {} here to have a fair chance of ending \
             as the best, and it had {}",
            beside(cutoff, Some(value)),
            beside(value, Some(cutoff))
        )
    })
}

/// Whether a search should go on, once its model can tell.
pub fn outlook(more_trials_help: bool) -> &'static str {
    if more_trials_help {
        "more trials are likely to help"
    } else {
        "more trials are unlikely to help"
    }
}

/// `about 2h 5m left`.
pub fn time_left(time: Millis) -> String {
    match time.div_ceil(1000) {
        seconds @ ..90 => format!("about {seconds}s left"),
        seconds @ ..5400 => format!("about {}m left", seconds.div_ceil(60)),
        seconds => format!("about {}h {}m left", seconds / 3600, seconds / 60 % 60),
    }
}

/// Why a run went on from a rung whatever its rank there.
pub fn spared(spared: Spared) -> &'static str {
    match spared {
        Spared::Recommended => "the search's own recommendation is never pruned",
        Spared::UnprovenRung => {
            "everyone passes this rung: the study's results had not shown that its order holds later"
        }
        Spared::Baseline => "a `[confirm] baseline` is never pruned",
        Spared::OtherTasks => {
            "it was not pruned, since its trial could still win on its other tasks"
        }
        Spared::Unmeasured => {
            "it had not reported every metric of `[metric] also`, so it might have been the cheapest"
        }
    }
}

/// `seed 3`, or `seed 3 of task Hopper-v4` for a run on a task.
pub fn seed_and_task(run: &Run) -> String {
    let task = run
        .task
        .as_ref()
        .map(|task| format!(" of task {}", printable(task)));
    format!("seed {}{}", run.seed, task.unwrap_or_default())
}

/// `exit code 1`, `out of memory (killed by SIGKILL)`.
pub fn failure(failure: &Failure) -> String {
    let reason = reason(failure.reason);
    let detail = printable(&failure.detail);
    match failure.reason {
        _ if detail.is_empty() => reason.to_owned(),
        Reason::ExitCode | Reason::Signal => detail,
        _ if detail.starts_with(reason) => detail,
        _ => format!("{reason} ({detail})"),
    }
}

/// `out of memory`.
pub fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::ExitCode => "exit code",
        Reason::Signal => "signal",
        Reason::NotResumed => "not resumed",
        Reason::OutOfMemory => "out of memory",
        Reason::Timeout => "timeout",
        Reason::Stalled => "stalled",
        Reason::NoReport => "no report",
        Reason::Diverged => "diverged",
        Reason::MissingMetric => "missing metric",
        Reason::NotStarted => "not started",
    }
}

/// A parameter's value, rounded if it was drawn from a range, and printable.
pub fn value(study: &Study, name: &str, value: &Value) -> String {
    match value {
        Value::Float(number) if is_drawn_from_range(study, name) => significant(*number, 4),
        Value::Text(text) if text.is_empty() => "\"\"".to_owned(),
        _ => printable(&study.spec.shown_value(name, value).to_string()),
    }
}

/// `lr=0.00031 repeat=20`: the parameters that vary, rounded and printable.
pub fn params(study: &Study, params: &Params) -> String {
    let pair = |name: &str| {
        Some(format!(
            "{}={}",
            printable(name),
            value(study, name, params.get(name)?)
        ))
    };
    study
        .spec
        .space
        .axes()
        .filter_map(|axis| pair(&axis.name))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn bytes(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string()
}
