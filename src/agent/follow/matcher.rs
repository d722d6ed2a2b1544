//! Applies a pattern to one attempt's output, with the same result however that is cut into pieces.

use super::drawings::{Drawing, Drawings, LONGEST_DRAWING};
use super::findings::{Findings, LogEntry};
use super::pattern::{LatestStep, Pattern};
use super::redraws::Redraws;
use crate::agent::protocol::quoted;

/// A match over several lines may be as long as one line.
const LONGEST_SPAN: usize = LONGEST_DRAWING;

pub struct Matcher<'a> {
    drawings: Drawings,
    search: TextSearch<'a>,
}

struct TextSearch<'a> {
    pattern: &'a Pattern,
    latest_step: LatestStep,
    redraws: Redraws,
    /// The row and text of the last drawing, since one that is redrawn unchanged counts once.
    previous: (i64, String),
    /// For a pattern that spans lines: the whole lines since its last match, and the last drawing of the next one.
    lines: String,
    open_line: String,
    /// Lines were dropped since the last match, and the next one began in them.
    has_overflowed: bool,
}

impl<'a> Matcher<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        let (latest_step, redraws, previous, lines, open_line) = Default::default();
        let search = TextSearch {
            pattern,
            latest_step,
            redraws,
            previous,
            lines,
            open_line,
            has_overflowed: false,
        };
        Self {
            drawings: Drawings::default(),
            search,
        }
    }

    pub fn feed(&mut self, bytes: &[u8], found: &mut Findings) {
        self.drawings
            .feed(bytes, |drawing| self.search.take(&drawing, found));
        self.search.search_lines(found);
    }

    /// Ends the output.
    pub fn finish(&mut self, found: &mut Findings) {
        self.feed(b"\n", found);
        self.search.redraws.pass_on(found);
    }

    /// Takes a drawing that has no end yet as whole.
    pub(super) fn peek(&mut self, found: &mut Findings) {
        self.drawings
            .peek(|drawing| self.search.take(&drawing, found));
    }

    pub(super) fn redraws(&mut self) -> &mut Redraws {
        &mut self.search.redraws
    }

    pub(super) fn has_left_a_drawing_behind(&self) -> bool {
        self.search
            .redraws
            .is_left_behind(|| self.drawings.cursor_row())
    }
}

impl TextSearch<'_> {
    fn take(&mut self, drawing: &Drawing, found: &mut Findings) {
        let Drawing {
            text,
            row,
            is_redrawn,
            ..
        } = *drawing;
        let is_unchanged = is_redrawn && (self.previous.0, self.previous.1.as_str()) == (row, text);
        if drawing.is_part {
            self.search_lines(found);
            if let Some(matched) = self.pattern.find(text) {
                self.redraws
                    .add_final(vec![too_long(matched.as_str())], found);
            }
        } else if !text.is_empty() && !is_unchanged {
            if is_redrawn {
                self.previous = (row, text.to_owned());
            }
            self.search(drawing, found);
        }
        if drawing.ends_line && self.pattern.spans_lines {
            self.lines.extend([&self.open_line, "\n"]);
            self.open_line.clear();
        }
    }

    fn search(
        &mut self,
        &Drawing {
            text,
            row,
            is_redrawn,
            ..
        }: &Drawing,
        found: &mut Findings,
    ) {
        let may_match =
            (is_redrawn || !self.pattern.spans_lines) && self.pattern.find(text).is_some();
        if self.pattern.spans_lines {
            self.open_line.clear();
            if !may_match {
                return self.open_line.push_str(text);
            }
            // A bar may show many steps in one row, so a drawing that matches by itself does not wait for a newline.
            self.search_lines(found);
            self.forget(self.lines.len());
        }
        let entries = if may_match {
            self.pattern.entries(text, 0, &self.latest_step).0
        } else {
            Vec::new()
        };
        self.pattern.note_steps(text, &mut self.latest_step);
        if is_redrawn {
            self.redraws.add_drawing(entries, row, found);
        } else {
            self.redraws.add_final(entries, found);
        }
    }

    fn search_lines(&mut self, found: &mut Findings) {
        while let Some(span) = self.pattern.first_span(&self.lines) {
            self.look_for_cut_match(span.start, found);
            let (mut entries, end) =
                self.pattern
                    .entries(&self.lines[..span.end], span.start, &self.latest_step);
            if span.len() > LONGEST_SPAN {
                entries = vec![too_long(&self.lines[span.start..])];
            }
            self.redraws.add_final(entries, found);
            self.forget(if end > span.start { end } else { span.end });
            self.has_overflowed = false;
        }
        if let Some(excess) = self.lines.len().checked_sub(LONGEST_SPAN + 1) {
            let newline = memchr::memchr(b'\n', &self.lines.as_bytes()[excess..]);
            let length = newline.map_or(self.lines.len(), |offset| excess + offset + 1);
            self.has_overflowed |= self.pattern.may_begin_in(&self.lines[..length]);
            self.forget(length);
        }
        self.look_for_cut_match(self.lines.len(), found);
    }

    /// Tells of a reward in the first `length` bytes of `lines` whose match would have begun in dropped ones.
    fn look_for_cut_match(&mut self, length: usize, found: &mut Findings) {
        let reward = self
            .has_overflowed
            .then(|| self.pattern.find_later_reward(&self.lines[..length]));
        let Some(reward) = reward.flatten() else {
            return;
        };
        let text = format!(
            "`metric.pattern` found no match for {} within {} KiB of text; use `step_pattern` for a step that is printed \
             long before its reward",
            quoted(reward.as_str()),
            LONGEST_SPAN / 1024
        );
        self.redraws
            .add_final(vec![LogEntry::dropped("line-too-long", text)], found);
        self.has_overflowed = false;
    }

    /// Drops the first `length` bytes of `lines`.
    fn forget(&mut self, length: usize) {
        self.pattern
            .note_steps(self.lines.drain(..length).as_str(), &mut self.latest_step);
    }
}

fn too_long(matched: &str) -> LogEntry {
    let text = format!(
        "`metric.pattern` matched {} in more than {} KiB of text, which is not read; print shorter lines",
        quoted(matched),
        LONGEST_DRAWING / 1024
    );
    LogEntry::dropped("line-too-long", text)
}
