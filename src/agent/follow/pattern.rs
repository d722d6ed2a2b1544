//! `[metric] pattern` and `step_pattern`: the entries that these regexes find in a piece of text.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexBuilder};

use super::findings::{LogEntry, NO_REWARD, topic_of_unread};
use super::numbers;
use crate::agent::protocol::quoted;
use crate::wire::{Doubt, Step};

/// The spellings that a narrow group such as `[\d.]+` tends to miss: signs, exponents, NaN, infinity and calls.
const UNUSUAL_REWARD: &str = concat!(
    r"[-+−][0-9.]+(?:[eE][-+]?[0-9]+)?|[0-9.]+[eE][-+]?[0-9]+|[-+]?(?i-u:nan|inf(?:inity)?)(?-u:\b)",
    r"|[A-Za-z0-9_.]*[(\[]+[-+]?[0-9][^)\]\n]*[)\]]+"
);
/// The spellings that `\d+` misses in a step.
const UNUSUAL_STEP: &str =
    r"[0-9]+(?:\.[0-9]+)?(?:[eE]\+?[0-9]+|[kKM])|[0-9]{1,3}(?:[,_][0-9]{3})+";
/// This is not looked for with `step_pattern`, which is too short to tell `epoch 1.5` from `time per epoch 1.5`.
const FRACTIONAL_STEP: &str = r"[0-9]+\.[0-9]+";
/// What `\d+\.\d+` misses. Output is full of such numbers, so they are looked for only after a label, and only
/// by a pattern of one line, where they cannot use up the text of a true match.
const PLAIN_REWARD: &str = r"[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+";
/// A line that is printed while a tqdm bar is up begins where the bar ends, as in `[00:01<00:02, 3.1it/s]`.
const LINE_START: &str = r"(?:^|\[[0-9:]+:[0-9]{2}(?:<|, [^\]\n]*(?:/s|s/))[^\]\n]*\] *)";

/// A name and its separator, as a pattern has them just before its `reward` group.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^\\A-Za-z_])([A-Za-z_]{2,}['"]?(?:(?:\\s|[ =:])[*+?]?)+)\(\?P?<reward>"#)
        .expect("this regex is valid")
});

static LEAVES_OUT_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(-|\\\.)\(\?P?<reward>").expect("this regex is valid"));

pub struct Pattern {
    written: String,
    regex: Regex,
    /// It also matches where only a number's spelling keeps `regex` from matching.
    widened: Regex,
    /// As it is written, and widened.
    step_regex: Option<[Regex; 2]>,
    /// The pattern up to its step or its first `.*`, and its reward with the label, where it has them in that order.
    ends: Option<[Regex; 2]>,
    /// The pattern has a `-` or a `.` just before its reward, and so means to leave that out.
    cuts_on_purpose: bool,
    pub spans_lines: bool,
}

/// What `step_pattern` caught last: nothing yet, a step, or what is wrong with it.
pub type LatestStep = Option<Result<Step, String>>;

impl Pattern {
    pub fn new(pattern: &str, step_pattern: Option<&str>) -> Result<Self, String> {
        let compile = |key: &str, pattern: &str| {
            let regex = RegexBuilder::new(pattern).multi_line(true).build();
            regex.map_err(|error| format!("`metric.{key}` is not a regex: {error}"))
        };
        let exact_and_widened = |key: &str, pattern: &str, rewards: &str, steps: &str| {
            let as_written = compile(key, pattern)?;
            let pattern = pattern
                .trim_start_matches("(?m)")
                .strip_prefix('^')
                .map_or(pattern.to_owned(), |rest| format!("{LINE_START}{rest}"));
            let regex = compile(key, &pattern).unwrap_or(as_written);
            let widened = compile(
                key,
                &widen(&widen(&pattern, "reward", rewards), "step", steps),
            );
            Ok::<_, String>([regex.clone(), widened.unwrap_or(regex)])
        };
        let label = LABEL.captures(pattern).and_then(|found| found.get(1));
        let rewards = match label.is_some() && !spans_lines(pattern) {
            true => format!("{UNUSUAL_REWARD}|{PLAIN_REWARD}"),
            false => UNUSUAL_REWARD.to_owned(),
        };
        let [regex, widened] = exact_and_widened(
            "pattern",
            pattern,
            &rewards,
            &format!("{UNUSUAL_STEP}|{FRACTIONAL_STEP}"),
        )?;
        let ends = |label: regex::Match| {
            let head = &pattern[..label.start()];
            let length = group_bounds(head, "step")
                .map(|(_, end)| end + 1)
                .or_else(|| head.find(".*"))?;
            let start = compile("pattern", &head[..length])
                .ok()
                .filter(|start| !start.is_match(""))?;
            Some([
                start,
                Regex::new(&format!(r"{}-?[0-9]\S*", label.as_str())).ok()?,
            ])
        };
        let step_regex = step_pattern
            .map(|pattern| exact_and_widened("step_pattern", pattern, "", UNUSUAL_STEP));
        Ok(Self {
            written: pattern.to_owned(),
            widened,
            step_regex: step_regex.transpose()?,
            ends: label.and_then(ends),
            cuts_on_purpose: LEAVES_OUT_START.is_match(pattern),
            spans_lines: spans_lines(pattern),
            regex,
        })
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// Without one, its matches are counted.
    pub fn has_step(&self) -> bool {
        self.step_regex.is_some() || self.regex.capture_names().any(|name| name == Some("step"))
    }

    /// The first reward that could be the end of a match over several lines.
    pub fn find_later_reward<'a>(&self, text: &'a str) -> Option<regex::Match<'a>> {
        self.ends.as_ref()?[1].find(text)
    }

    /// Whether such a match could begin in the text.
    pub fn may_begin_in(&self, text: &str) -> bool {
        self.ends
            .as_ref()
            .is_some_and(|[start, _]| start.is_match(text))
    }

    /// The first place that looks like a report.
    pub fn find<'a>(&self, text: &'a str) -> Option<regex::Match<'a>> {
        self.widened.find(text)
    }

    /// Takes note of the last step in `text`.
    pub fn note_steps(&self, text: &str, latest: &mut LatestStep) {
        if let Some((_, step)) = self.steps(text).last() {
            *latest = Some(step);
        }
    }

    fn steps(&self, text: &str) -> impl Iterator<Item = (usize, Result<Step, String>)> {
        self.step_regex.iter().flat_map(move |[regex, widened]| {
            let regex = if regex.is_match(text) { regex } else { widened };
            regex.captures_iter(text).filter_map(move |captures| {
                Some((captures.name("step")?.start(), step_in(text, &captures)?))
            })
        })
    }

    /// The fewest whole lines that hold the match that ends first. Ending early keeps a greedy `.*` from swallowing
    /// later reports, and starting late keeps an epoch that has no reward from taking the next one's.
    pub fn first_span(&self, lines: &str) -> Option<Range<usize>> {
        let bound = self.widened.shortest_match(lines)?;
        let mut breaks = vec![0];
        for (place, _) in lines.match_indices('\n') {
            breaks.push(place + 1);
            if place + 1 >= bound {
                break;
            }
        }
        let last = breaks[1..].partition_point(|end| !self.widened.is_match(&lines[..*end])) + 1;
        let end = *breaks.get(last)?;
        let first =
            breaks[..last].partition_point(|start| self.widened.is_match(&lines[*start..end]));
        let start = breaks[first.saturating_sub(1)];
        // A later start may match only by leaving an optional group out.
        let groups = |start| {
            self.widened
                .captures(&lines[start..end])
                .map(|found| found.iter().flatten().count())
        };
        Some(if start > 0 && groups(start) < groups(0) {
            0..end
        } else {
            start..end
        })
    }

    /// The entries from `start` on, and where the last match ends. `latest` is the step from before `text`.
    pub fn entries(&self, text: &str, start: usize, latest: &LatestStep) -> (Vec<LogEntry>, usize) {
        let searched = &text[start..];
        let is_exact = self.regex.is_match(searched);
        let (mut entries, mut end) = (Vec::new(), start);
        let (mut latest, mut steps) = (latest.clone(), self.steps(text).peekable());
        for captures in if is_exact { &self.regex } else { &self.widened }.captures_iter(searched) {
            let whole = captures.get_match();
            end = start + whole.end();
            let Some(reward) = captures.name("reward").filter(|_| !whole.is_empty()) else {
                continue;
            };
            while let Some((_, step)) = steps.next_if(|(place, _)| *place < start + reward.start())
            {
                latest = Some(step);
            }
            let entry = self.entry(searched, &captures, reward.range(), &latest);
            // Without a label, the `-18` of `resnet-18` looks as much like a reward as any number.
            let is_labelled =
                whole.as_str().trim() != reward.as_str() || searched.trim() == reward.as_str();
            if is_exact || (is_labelled && entry.value.is_some()) {
                entries.push(entry);
            } else if entry.value.is_some() {
                let text = format!(
                    "`metric.pattern` may have missed a reward in {} because of how it is written; \
                     put its label in the pattern, and `\\S+` in the group",
                    quoted(around(searched, reward.range()))
                );
                entries.push(LogEntry {
                    step: entry.step,
                    ..LogEntry::dropped("pattern-too-narrow", text)
                });
            }
        }
        (entries, end)
    }

    /// A group such as `[\d.]+` may begin inside `-2.5` or `1e-05`, and then points at all of it.
    fn whole_number(&self, text: &str, captures: &Captures, reward: Range<usize>) -> Range<usize> {
        let start = numbers::start_of(text, reward.clone());
        let takes_from_group =
            |group: regex::Match| group.start() < reward.start && group.end() > start;
        if self.cuts_on_purpose || captures.iter().skip(1).flatten().any(takes_from_group) {
            return reward;
        }
        start..reward.end
    }

    fn entry(
        &self,
        text: &str,
        captures: &Captures,
        reward: Range<usize>,
        latest: &LatestStep,
    ) -> LogEntry {
        let reward = self.whole_number(text, captures, reward);
        let example = || quoted(around(text, reward.clone()));
        let step = match (step_in(text, captures), &self.step_regex, latest) {
            (Some(step), ..) => step.map(Some).map_err(|fault| ("pattern", fault)),
            (None, None, _) => Ok(None),
            (None, Some(_), Some(step)) => step
                .clone()
                .map(Some)
                .map_err(|fault| ("step_pattern", fault)),
            (None, Some(_), None) => {
                let text = format!(
                    "the reward in {} came before any match of `metric.step_pattern`",
                    example()
                );
                return LogEntry::dropped(NO_REWARD, text);
            }
        };
        let step = match step {
            Ok(step) => step,
            Err((key, fault)) => {
                let text = format!("the `step` group of `metric.{key}` {fault}");
                return LogEntry::dropped("step-not-a-number", text);
            }
        };
        let number = |group: Range<usize>| numbers::parse::<f64>(numbers::at(text, group));
        let Some(value) = number(reward.clone()) else {
            let topic = topic_of_unread(&text[reward.clone()]);
            let (held, example) = (quoted(&text[reward.clone()]), example());
            let text = format!(
                "the `reward` group of `metric.pattern` held {held}, which is not one number, in {example}"
            );
            return LogEntry {
                step,
                ..LogEntry::dropped(topic, text)
            };
        };
        let others = self
            .regex
            .capture_names()
            .flatten()
            .filter(|name| !matches!(*name, "reward" | "step"));
        let metrics = others
            .filter_map(|name| Some((name.to_owned(), number(captures.name(name)?.range())?)));
        let is_next_taken = captures
            .iter()
            .flatten()
            .any(|group| group.start() == reward.end + 1);
        let may_go_on = reward.end == captures.get_match().end()
            || (!is_next_taken && numbers::starts_with_thousands(&text[reward.end..]));
        let is_cut = numbers::is_cut(text, reward.clone(), may_go_on);
        let doubt = is_cut.then(|| Doubt {
            topic: "reward-cut".into(),
            text: format!(
                "the `reward` group of `metric.pattern` caught only a part of the number in {}, which was read as \
                 {value}; make the group take all of it",
                example()
            ),
            dropped: 0,
        });
        LogEntry {
            doubt,
            ..LogEntry::new(step, value, metrics)
        }
    }
}

/// `None` if the match has no step. The error says what the group held instead.
fn step_in(text: &str, captures: &Captures) -> Option<Result<Step, String>> {
    let group = captures.name("step")?;
    let number = numbers::at(text, group.range());
    // In `(?<step>\d+)\.\d+` the pattern means the step to stop at the point, as in "epoch.batch".
    let stops_at_point = group.end() < captures.get_match().end()
        && number
            .strip_prefix(group.as_str())
            .is_some_and(|rest| rest.starts_with('.') && !rest.contains(['e', 'E']));
    let written = if stops_at_point {
        group.as_str()
    } else {
        number
    };
    Some(numbers::parse_step(written).ok_or_else(|| {
        format!(
            "held {}, which is no number from 0 up",
            quoted(group.as_str())
        )
    }))
}

/// A group with a little of its line on both sides.
fn around(text: &str, group: Range<usize>) -> &str {
    const CONTEXT_CHARS: usize = 24;
    let before = text[..group.start]
        .chars()
        .rev()
        .take(CONTEXT_CHARS)
        .take_while(|next| *next != '\n');
    let after = text[group.end..]
        .chars()
        .take(CONTEXT_CHARS)
        .take_while(|next| *next != '\n');
    &text[group.start - before.map(char::len_utf8).sum::<usize>()
        ..group.end + after.map(char::len_utf8).sum::<usize>()]
}

/// Where the named group's contents begin and end.
fn group_bounds(pattern: &str, name: &str) -> Option<(usize, usize)> {
    let opener = format!("<{name}>");
    let start = pattern.find(&opener)? + opener.len();
    // The group ends at the first `)` that has a whole regex before it.
    let mut ends = pattern[start..]
        .match_indices(')')
        .map(|(length, _)| start + length);
    Some((
        start,
        ends.find(|end| Regex::new(&pattern[start..*end]).is_ok())?,
    ))
}

/// Lets the named group match `more` as well.
fn widen(pattern: &str, name: &str, more: &str) -> String {
    let widened = |(start, end)| {
        format!(
            "{}(?:{})|{more}{}",
            &pattern[..start],
            &pattern[start..end],
            &pattern[end..]
        )
    };
    group_bounds(pattern, name).map_or_else(|| pattern.to_owned(), widened)
}

/// Whether the pattern holds a newline, written either way, or turns the `s` flag on. That of `[^\n]` does not count.
fn spans_lines(pattern: &str) -> bool {
    let unescaped = pattern
        .replace(r"\\", "")
        .replace(r"\(", "")
        .replace(r"\[", "")
        .replace(r"\]", "");
    let mut parts = unescaped.split("[^");
    let first = parts.next().unwrap_or_default();
    let outside: String = [first]
        .into_iter()
        .chain(parts.filter_map(|part| Some(part.split_once(']')?.1)))
        .collect();
    let sets_flag = |group: &str| {
        group
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .any(|flag| flag == 's')
    };
    outside.contains(r"\n")
        || outside.trim_end().contains('\n')
        || outside.split("(?").skip(1).any(sets_flag)
}
