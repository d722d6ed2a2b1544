//! How numbers, times and other people's text are written, in every display.

use std::fmt::{Display, Write};

use super::parameters::is_drawn_from_range;
use super::stats::Interval;
use super::tally::Tally;
use crate::primitives::{Decision, Step};
use crate::space::{Params, Value};
use crate::study::{Closing, Failure, Millis, Purpose, Reason, State, Study, TrialId, Verdict};

/// Control characters, and those that break a line or reorder the text around them.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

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
    let shown = |line: &str| line.rsplit('\r').map(printable).find(|redrawn| !redrawn.trim().is_empty());
    let mut lines: Vec<String> = output.lines().rev().filter_map(shown).take(most).collect();
    lines.reverse();
    lines
}

/// `100k`, `1M`, `2048`. It is always exact.
pub fn step(step: Step) -> String {
    let Some(step) = step.as_whole() else { return step.to_string() };
    let shortened = |(unit, suffix): (u64, char)| {
        let (whole, rest) = (step / unit, step % unit);
        match rest {
            _ if whole == 0 || !rest.is_multiple_of(unit / 10) => None,
            0 => Some(format!("{whole}{suffix}")),
            _ => Some(format!("{whole}.{}{suffix}", rest / (unit / 10))),
        }
    };
    let units = [(1_000_000_000, 'G'), (1_000_000, 'M'), (1000, 'k')];
    units.into_iter().filter(|_| step >= 10_000).find_map(shortened).unwrap_or_else(|| step.to_string())
}

/// About four significant digits.
pub fn reward(reward: f64) -> String {
    significant(reward, 4)
}

/// A headline's score, with enough digits to tell close ones apart.
pub fn score(score: f64) -> String {
    significant(score, 6)
}

/// A column of rewards with one number of decimals, which gives a typical one about four significant digits.
pub fn aligned_rewards(rewards: &[Option<f64>]) -> Vec<String> {
    let mut sizes: Vec<f64> = rewards.iter().flatten().map(|value| value.abs()).filter(|size| *size > 0.0).collect();
    sizes.sort_by(f64::total_cmp);
    let typical = sizes.get(sizes.len() / 2).map_or(0, |size| size.log10().floor() as i32);
    let are_whole = sizes.iter().all(|size| size.fract() == 0.0);
    let decimals = if are_whole { 0 } else { (3 - typical).clamp(0, 8) };
    let written = |value: f64| match value.abs() {
        // One that would keep under two digits, or be very long, is written on its own terms.
        size if size > 0.0 && !are_whole && size < 10f64.powi(1 - decimals) || size >= 1e9 => reward(value),
        _ => format!("{value:.*}", decimals as usize),
    };
    rewards.iter().map(|value| value.map(written).unwrap_or_default()).collect()
}

/// `210.1 to 237.9`.
pub fn interval(interval: Interval) -> String {
    aligned_rewards(&interval.bounds().map(Some)).join(" to ")
}

/// At least the whole part, and no trailing zeros. Only very large and very small numbers have an exponent.
pub fn significant(value: f64, digits: usize) -> String {
    let trimmed = |number: &str| match number.contains('.') {
        true => number.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => number.to_owned(),
    };
    if value == 0.0 {
        return "0".to_owned();
    }
    let scientific = format!("{value:.*e}", digits.saturating_sub(1));
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    match exponent.parse::<i32>() {
        Ok(exponent @ -5..=8) => trimmed(&format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize)),
        _ => format!("{}e{exponent}", trimmed(mantissa)),
    }
}

/// `0:41`, `12:03`, `1:02:03`.
pub fn clock(time: Millis) -> String {
    let (hours, minutes, seconds) = (time / 3_600_000, time / 60_000 % 60, time / 1000 % 60);
    if hours == 0 { format!("{minutes}:{seconds:02}") } else { format!("{hours}:{minutes:02}:{seconds:02}") }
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
    present.map(|(number, kind)| format!("{number} {}", state(kind))).collect::<Vec<_>>().join(", ")
}

/// The study's state as a word for scripts, and as a phrase. `owner` is the `tune` that runs it now.
pub fn study_state(study: &Study, owner: Option<&impl Display>) -> (&'static str, String) {
    match (owner, &study.closing) {
        (Some(owner), _) => ("running", format!("running as {owner}")),
        (None, Some(Closing::Done)) => ("done", "done".to_owned()),
        (None, Some(Closing::TargetReached)) => ("target_reached", "done: it reached its target".to_owned()),
        (None, Some(Closing::TimeLimit)) => ("time_limit", "done: it reached its time limit".to_owned()),
        (None, Some(Closing::Interrupted)) => ("interrupted", "interrupted".to_owned()),
        (None, Some(Closing::Aborted)) => ("aborted", "aborted: its first runs all failed".to_owned()),
        (None, Some(Closing::Stuck(cause))) => ("stuck", format!("stopped: {cause}")),
        (None, None) => ("killed", "not running: its tune was killed".to_owned()),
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
    let decision = if verdict.decision == Decision::Prune { "pruned" } else { "continued" };
    let cutoff = verdict.cutoff.map(|cutoff| format!(", cutoff {}", reward(cutoff))).unwrap_or_default();
    match verdict.value.finite() {
        Some(_) => format!("{decision} at step {}: rank {} of {}{cutoff}", verdict.step, verdict.rank, verdict.of),
        None => format!("{decision} at step {}: the reward was {}", verdict.step, reward(verdict.value.0)),
    }
}

/// `exit code 1`, `out of memory (killed by SIGKILL)`.
pub fn failure(failure: &Failure) -> String {
    let (reason, detail) = (reason(failure.reason), printable(&failure.detail));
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
        Reason::OutOfMemory => "out of memory",
        Reason::Timeout => "timeout",
        Reason::Stalled => "stalled",
        Reason::NoReport => "no report",
        Reason::Diverged => "diverged",
        Reason::NotStarted => "not started",
    }
}

/// A parameter's value, rounded if it was drawn from a range, and printable.
pub fn value(study: &Study, name: &str, value: &Value) -> String {
    match value {
        Value::Float(number) if is_drawn_from_range(study, name) => significant(*number, 4),
        Value::Text(text) if text.is_empty() => "\"\"".to_owned(),
        _ => printable(&value.to_string()),
    }
}

/// `lr=0.00031 repeat=20`: the parameters that vary, rounded and printable.
pub fn params(study: &Study, params: &Params) -> String {
    let pair = |name: &str| Some(format!("{}={}", printable(name), value(study, name, params.get(name)?)));
    study.spec.space.axes().filter_map(|axis| pair(&axis.name)).collect::<Vec<_>>().join(" ")
}

/// One line that a POSIX shell splits into exactly these words, with no raw control character in it.
pub fn shell_words<S: AsRef<str>>(words: &[S]) -> String {
    let quote = |(position, word): (usize, &S)| match shell_word(word.as_ref()) {
        // Bare, it would be an assignment.
        bare if position == 0 && bare.contains('=') && bare == word.as_ref() => format!("'{bare}'"),
        quoted => quoted,
    };
    words.iter().enumerate().map(quote).collect::<Vec<_>>().join(" ")
}

/// One argument for a POSIX shell, quoted only if it must be.
pub fn shell_word(word: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_-+=.,/:@%".contains(character);
    if word.contains(is_unprintable) {
        spelled_by_printf(word)
    } else if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Debian's `sh` has no `$'…'`, and every shell has `printf`.
fn spelled_by_printf(word: &str) -> String {
    let body = word.trim_end_matches('\n');
    let mut format = String::new();
    for (position, character) in body.char_indices() {
        match character {
            '\n' => format.push_str(r"\n"),
            '\t' => format.push_str(r"\t"),
            '\\' => format.push_str(r"\\"),
            '%' => format.push_str("%%"),
            _ if is_unprintable(character) || "'!".contains(character) || (position, character) == (0, '-') => {
                for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                    let _ = write!(format, "\\{byte:03o}");
                }
            }
            _ => format.push(character),
        }
    }
    // `$(…)` drops trailing newlines, and a newline is the third character of `IFS`.
    format!("\"$(printf '{format}'){}\"", "${IFS#??}".repeat(word.len() - body.len()))
}
