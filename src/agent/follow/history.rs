//! Tells the new rows of a log from those that were read before its logger wrote it anew.
//!
//! The new file may hold the same rows with another column, only the latest few, or, after a
//! rotation, none of them. In each case it begins somewhere in the rows so far, or at their end.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::findings::LogEntry;

/// So many of a new file's first rows are compared to find where it begins.
const SAMPLE_ROWS: usize = 1000;

#[derive(Default)]
pub struct RowHistory {
    /// A hash of each row so far.
    hashes: Vec<u64>,
    /// Where in `hashes` the file's first row lies, and its next one.
    first: usize,
    next: usize,
    /// The first rows of a file that was written anew, until it is known where it begins.
    sample: Option<Vec<LogEntry>>,
    /// The file has dropped its first rows and kept later ones.
    slides: bool,
    /// A file that holds only its latest rows had none left that was known.
    pub may_have_gap: bool,
}

impl RowHistory {
    /// The file is read from its start again.
    pub fn rewind(&mut self) {
        if !self.hashes.is_empty() {
            self.sample = Some(Vec::new());
        }
    }

    /// Takes the file's next rows, and returns those that are known to be new.
    pub fn new_rows(&mut self, mut rows: Vec<LogEntry>) -> Vec<LogEntry> {
        let Some(sample) = &mut self.sample else {
            rows.retain(|row| self.is_new(hash(row)));
            return rows;
        };
        sample.append(&mut rows);
        if sample.len() < SAMPLE_ROWS {
            return Vec::new();
        }
        self.at_end()
    }

    /// The file has no more rows for now. Returns the new ones that were held back.
    pub fn at_end(&mut self) -> Vec<LogEntry> {
        let Some(sample) = self.sample.take_if(|sample| !sample.is_empty()) else {
            return Vec::new();
        };
        let first = self.beginning_of(&Vec::from_iter(sample.iter().map(hash)));
        let end = self.hashes.len();
        let held_one_row = end - self.first == 1;
        self.may_have_gap |= first == end && (self.slides || held_one_row);
        self.slides |= self.first < first && first < end;
        (self.first, self.next) = (first, first);
        self.new_rows(sample)
    }

    fn beginning_of(&self, sample: &[u64]) -> usize {
        let pairs_from = |place: usize| self.hashes[place..].iter().zip(sample);
        let fits = |place: &usize| pairs_from(*place).all(|(known, row)| known == row);
        if let Some(place) = (self.first..self.hashes.len()).find(fits) {
            return place;
        }
        // Some rows were corrected in their places.
        if pairs_from(self.first).any(|(known, row)| known == row) {
            return self.first;
        }
        self.hashes.len()
    }

    fn is_new(&mut self, hash: u64) -> bool {
        let place = self.next;
        self.next += 1;
        match self.hashes.get_mut(place) {
            Some(known) => std::mem::replace(known, hash) != hash,
            None => {
                self.hashes.push(hash);
                true
            }
        }
    }
}

/// New columns do not make a row new, so its metrics are left out.
fn hash(row: &LogEntry) -> u64 {
    let mut hasher = DefaultHasher::new();
    let reward = row.value.as_ref().map(|(reward, _)| reward.0.to_bits());
    (row.step, reward).hash(&mut hasher);
    hasher.finish()
}
