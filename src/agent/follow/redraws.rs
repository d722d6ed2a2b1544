//! Holds back what a progress bar shows until it is known to be the last drawing for its step.

use super::findings::{Findings, LogEntry};
use crate::wire::Step;

#[derive(Default)]
pub struct Redraws {
    held: Option<HeldDrawing>,
    /// The entries with a value that have been passed on.
    count: u64,
    /// How often a later drawing has replaced one of the same step.
    pub replaced: u64,
}

struct HeldDrawing {
    entries: Vec<LogEntry>,
    row: i64,
    /// It has replaced a drawing, or has been drawn over. So it is a bar, which goes on in a new row when other output
    /// comes between. Otherwise it may be a message that was printed above a bar, and stays.
    is_bar: bool,
    is_passed_on: bool,
}

impl Redraws {
    /// Takes the entries of text that will not be drawn over.
    pub fn add_final(&mut self, entries: Vec<LogEntry>, found: &mut Findings) {
        if !entries.is_empty() {
            self.pass_on(found);
            self.held = None;
            entries
                .into_iter()
                .for_each(|entry| found.add(entry, &mut self.count));
        }
    }

    /// Takes the entries of a drawing, of which there may be none.
    pub fn add_drawing(&mut self, entries: Vec<LogEntry>, row: i64, found: &mut Findings) {
        if let Some(held) = self.held.as_mut().filter(|held| held.row == row) {
            held.is_bar = true;
        }
        if entries.is_empty() {
            return;
        }
        let (mut kept, mut is_bar) = (Vec::new(), false);
        if let Some(held) = self.held.take() {
            if held.is_passed_on
                && held.is_bar
                && held.entries == entries
                && entries[0].step.is_some()
            {
                self.held = Some(HeldDrawing { row, ..held });
                return;
            }
            for old in held.entries {
                let mut successors = entries
                    .iter()
                    .filter(|new| held.is_bar && new.step == old.step)
                    .peekable();
                let is_replaced = successors.peek().is_some();
                is_bar |= is_replaced;
                if held.is_passed_on {
                    continue;
                }
                if !is_replaced {
                    found.add(old, &mut self.count);
                } else if old.value.is_some() && successors.all(|new| new.value.is_none()) {
                    kept.push(old);
                }
            }
        }
        self.replaced += u64::from(is_bar);
        let are_counted = entries
            .iter()
            .any(|entry| entry.step.is_none() && entry.value.is_some());
        kept.extend(entries);
        self.held = Some(HeldDrawing {
            entries: kept,
            row,
            is_bar,
            is_passed_on: false,
        });
        // Where matches are counted, each is a step of its own, so no later drawing replaces it.
        if are_counted {
            self.pass_on(found);
        }
    }

    /// Passes on what is held, as the last drawing of its step.
    pub fn pass_on(&mut self, found: &mut Findings) {
        if let Some(held) = self.held.as_mut().filter(|held| !held.is_passed_on) {
            held.is_passed_on = true;
            held.entries
                .iter()
                .for_each(|entry| found.add(entry.clone(), &mut self.count));
        }
    }

    fn waiting(&self) -> Option<&HeldDrawing> {
        self.held.as_ref().filter(|held| !held.is_passed_on)
    }

    /// Whether what is held was drawn only once, in a row above the cursor.
    pub fn is_left_behind(&self, cursor_row: impl FnOnce() -> i64) -> bool {
        self.waiting()
            .is_some_and(|held| !held.is_bar && held.row < cursor_row())
    }

    pub fn holds_step_from(&self, first: Step) -> bool {
        self.waiting()
            .is_some_and(|held| held.entries.iter().any(|entry| entry.step >= Some(first)))
    }
}
