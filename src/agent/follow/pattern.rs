//! `[metric] pattern`: reports that a regex finds in a run's output.

use std::time::{Duration, Instant};

use regex::Regex;

use super::{Reader, TURN_BYTES};
use crate::agent::logs::Growing;
use crate::agent::protocol::{Line, Lines, whole_step};
use crate::wire::{Report, Reward};

const LONGEST_LINE: usize = 64 * 1024;
/// A bar's latest drawing has no line end until the next one. It counts as whole once it has stood this long.
const DRAWN_TIME: Duration = Duration::from_millis(200);
/// Output that stops at a multiple of this was probably cut there by a buffer.
const BUFFER_BYTES: u64 = 4096;

pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, String> {
        Regex::new(pattern).map(Self).map_err(|error| format!("`metric.pattern` is not a regex: {error}"))
    }
}

/// Finds the reports in one attempt's output, however that is cut into pieces.
pub struct Matcher<'a> {
    regex: &'a Regex,
    lines: Lines,
    matches: u64,
    /// The text on the terminal's current line, if that is about to be drawn over.
    drawn: Option<String>,
    /// The first match that was no report.
    unreadable: Option<String>,
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        Self { regex: &pattern.0, lines: Lines::of_a_terminal(LONGEST_LINE), matches: 0, drawn: None, unreadable: None }
    }

    pub fn feed(&mut self, bytes: &[u8], found: &mut Vec<Report>) {
        self.lines.buffer().extend_from_slice(bytes);
        while let Some(line) = self.lines.next_line() {
            let Line::Whole(line) = line else { continue };
            let text = String::from_utf8_lossy(line);
            let text =
                if text.contains('\x1b') { console::strip_ansi_codes(&text).into_owned() } else { text.into_owned() };
            if !text.is_empty() && self.drawn.as_ref() != Some(&text) {
                self.search(&text, found);
            }
            self.drawn = self.lines.ended_with_return().then_some(text);
        }
    }

    fn search(&mut self, text: &str, found: &mut Vec<Report>) {
        for captures in self.regex.captures_iter(text) {
            let Some(reward) = captures.name("reward").map(|group| group.as_str()) else { continue };
            let step = match captures.name("step").map(|group| group.as_str()) {
                Some(written) => step(written).ok_or(("step", written, "a whole number")),
                None => Ok(self.matches + 1),
            };
            match step.and_then(|step| Ok((step, number(reward).ok_or(("reward", reward, "a number"))?))) {
                Ok((step, reward)) => {
                    self.matches += 1;
                    found.push(Report(step.into(), Reward(reward), None));
                }
                Err((group, written, wanted)) if self.unreadable.is_none() => {
                    let written: String = written.chars().take(40).collect();
                    self.unreadable = Some(format!("its `{group}` group held {written:?}, which is not {wanted}"));
                }
                Err(_) => {}
            }
        }
    }
}

/// Takes numbers as people print them: `1,000.5`, `1_000`, `−3`, `nan`, and with the comma or stop that `\S+` catches.
fn number(written: &str) -> Option<f64> {
    let written = written.trim().trim_end_matches([',', ';', '.', '%']);
    if let Ok(plain) = written.parse() {
        return Some(plain);
    }
    // In `1,5` the comma may be a decimal mark.
    let is_thousands = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let is_grouped = written.split(',').skip(1).all(is_thousands) && !written.trim_start_matches('-').starts_with("0,");
    is_grouped.then(|| written.replace([',', '_'], "").replace('−', "-").parse().ok()).flatten()
}

/// A step may also be `1e3`, or `1.5k` and `2M` as progress bars have it.
fn step(written: &str) -> Option<u64> {
    let written = written.trim();
    let scaled = |suffixes: [char; 2], scale: f64| Some((number(written.strip_suffix(suffixes)?)? * scale).round());
    whole_step(number(written).or_else(|| scaled(['k', 'K'], 1e3)).or_else(|| scaled(['m', 'M'], 1e6))?)
}

pub struct LogReader<'a> {
    matcher: Matcher<'a>,
    log: Growing,
    /// When a line without an end last grew.
    unfinished_since: Option<Instant>,
}

impl<'a> LogReader<'a> {
    pub fn new(pattern: &'a Pattern, log: Growing) -> Self {
        Self { matcher: Matcher::new(pattern), log, unfinished_since: None }
    }
}

impl Reader for LogReader<'_> {
    fn read(&mut self, is_last: bool, found: &mut Vec<Report>) -> bool {
        let mut bytes = Vec::new();
        self.log.read(TURN_BYTES, &mut bytes);
        if let Some(last) = bytes.last() {
            self.unfinished_since = (!b"\r\n".contains(last)).then(Instant::now);
            self.matcher.feed(&bytes, found);
            return true;
        }
        let may_be_drawn = self.matcher.drawn.is_some() && !self.log.offset.is_multiple_of(BUFFER_BYTES);
        let is_whole = |since: &mut Instant| is_last || (may_be_drawn && since.elapsed() >= DRAWN_TIME);
        let finishes = self.unfinished_since.take_if(is_whole).is_some();
        if finishes {
            self.matcher.feed(b"\r", found);
        }
        finishes
    }

    fn hint(&self) -> String {
        match &self.matcher.unreadable {
            Some(problem) => format!("`metric.pattern` matched, but {problem}"),
            None => format!("no line of the output matched `metric.pattern`, which is `{}`", self.matcher.regex),
        }
    }
}
