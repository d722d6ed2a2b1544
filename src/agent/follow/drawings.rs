//! Cuts a run's output into what a terminal would have shown: lines, and each drawing of a progress bar.
//!
//! A terminal emulator would keep only the screen's final state, and would wrap long lines. The drawings between are
//! what is wanted here, so only the cursor's row is tracked.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub const LONGEST_DRAWING: usize = 64 * 1024;
/// The parts of a longer line overlap by this much, so that a match on a boundary is still noticed.
const OVERLAP_BYTES: usize = 1024;
/// Each backspace can begin a drawing, so keeping longer text for it would take quadratic time.
const LONGEST_KEPT: usize = 1024;
const BACKSPACE: u8 = 8;

static CURSOR_UP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[([0-9]{0,4})[AF]").expect("this regex is valid"));

pub struct Drawing<'a> {
    /// It has no escape codes.
    pub text: &'a str,
    pub row: i64,
    /// It is drawn over earlier text, or later text may be drawn over it.
    pub is_redrawn: bool,
    pub ends_line: bool,
    /// It is only a part of a line that is longer than `LONGEST_DRAWING`.
    pub is_part: bool,
}

#[derive(Default)]
pub struct Drawings {
    /// The bytes since the last newline, return or backspace.
    unfinished: Vec<u8>,
    /// What backspaces have left of the drawing before.
    kept: String,
    row: i64,
    lowest_row: i64,
    has_returned: bool,
    is_too_long: bool,
}

impl Drawings {
    pub fn feed(&mut self, mut bytes: &[u8], mut draw: impl FnMut(Drawing)) {
        while let Some(place) = memchr::memchr3(b'\n', b'\r', BACKSPACE, bytes) {
            self.append(&bytes[..place], &mut draw);
            self.end_drawing(bytes[place], &mut draw);
            bytes = &bytes[place + 1..];
        }
        self.append(bytes, &mut draw);
    }

    /// Shows a bar's latest drawing, which has no end until the next one begins. It is shown again when it ends.
    pub fn peek(&self, mut draw: impl FnMut(Drawing)) {
        if self.has_returned {
            self.show(b'\r', &mut draw);
        }
    }

    pub fn cursor_row(&self) -> i64 {
        self.row - rows_up(&String::from_utf8_lossy(&self.unfinished))
    }

    fn append(&mut self, bytes: &[u8], draw: &mut impl FnMut(Drawing)) {
        self.unfinished.extend_from_slice(bytes);
        while self.unfinished.len() > LONGEST_DRAWING {
            self.is_too_long = true;
            let raw = String::from_utf8_lossy(&self.unfinished[..LONGEST_DRAWING]);
            draw(Drawing {
                text: &visible(&raw),
                row: self.row,
                is_redrawn: false,
                ends_line: false,
                is_part: true,
            });
            self.unfinished.drain(..LONGEST_DRAWING - OVERLAP_BYTES);
        }
    }

    fn show(&self, end: u8, draw: &mut impl FnMut(Drawing)) {
        let raw = String::from_utf8_lossy(&self.unfinished);
        let added = visible(&raw);
        let text = match self.kept.as_str() {
            "" => added,
            // `\b \b` rubs a character out, and what that leaves is not a new value.
            _ if added.trim().is_empty() => "".into(),
            kept => format!("{kept}{added}").into(),
        };
        let first_move = raw.contains('\x1b').then(|| CURSOR_UP.find(&raw)).flatten();
        let moves_first = first_move.is_some_and(|first| visible(&raw[..first.start()]).is_empty());
        let row = if moves_first {
            self.row - rows_up(&raw)
        } else {
            self.row
        };
        let is_redrawn = self.has_returned || end != b'\n' || row < self.lowest_row;
        draw(Drawing {
            text: &text,
            row,
            is_redrawn,
            ends_line: end == b'\n',
            is_part: self.is_too_long,
        });
    }

    fn end_drawing(&mut self, end: u8, draw: &mut impl FnMut(Drawing)) {
        if !self.unfinished.is_empty() || end == b'\n' {
            self.show(end, draw);
        }
        if end == BACKSPACE && self.kept.len() + self.unfinished.len() <= LONGEST_KEPT {
            self.kept
                .push_str(&visible(&String::from_utf8_lossy(&self.unfinished)));
            self.kept.pop();
        } else {
            self.kept.clear();
        }
        self.row = self.cursor_row() + i64::from(end == b'\n');
        self.lowest_row = self.lowest_row.max(self.row);
        self.unfinished.clear();
        (self.has_returned, self.is_too_long) = (end != b'\n', false);
    }
}

fn visible(raw: &str) -> Cow<'_, str> {
    if raw.contains('\x1b') {
        console::strip_ansi_codes(raw)
    } else {
        raw.into()
    }
}

/// tqdm moves the cursor up after it has drawn a nested bar.
fn rows_up(raw: &str) -> i64 {
    if !raw.contains('\x1b') {
        return 0;
    }
    CURSOR_UP
        .captures_iter(raw)
        .map(|moved| moved[1].parse().unwrap_or(1))
        .sum()
}
