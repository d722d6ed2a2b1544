//! The columns' names. No two are the same, and a parameter has one name in every layout, so that
//! the layouts can be joined.

use std::collections::HashSet;

use super::cells::Cell;

pub const IDENTITY: [&str; 5] = ["trial", "run", "seed", "purpose", "state"];
pub const OUTCOME: [&str; 11] = [
    "reason", "detail", "score", "step", "reports", "bracket", "attempts", "seconds", "host",
    "gpus", "dir",
];
pub const REPORT: [&str; 2] = ["step", "reward"];

/// The names above always keep their meaning. A parameter gives way only to those, and every other
/// column gives way to the parameters, so that a new one renames no released one.
pub struct Header {
    pub cells: Vec<Cell>,
    taken: HashSet<String>,
    parameters: Vec<Cell>,
}

impl Header {
    pub fn new(parameters: &[String]) -> Self {
        let fixed = IDENTITY.iter().chain(&OUTCOME).chain(&REPORT);
        let mut header = Self {
            cells: Vec::new(),
            taken: fixed.map(|name| (*name).to_owned()).collect(),
            parameters: Vec::new(),
        };
        header.add("param.", parameters);
        header.parameters = std::mem::take(&mut header.cells);
        header
    }

    pub fn add_fixed(&mut self, names: &[&str]) {
        self.cells.extend(names.iter().copied().map(Cell::text));
    }

    pub fn add_parameters(&mut self) {
        self.cells.append(&mut self.parameters);
    }

    /// A name that is taken gets the prefix.
    pub fn add(&mut self, prefix: &str, names: impl IntoIterator<Item = impl AsRef<str>>) {
        for name in names {
            let mut column = name.as_ref().to_owned();
            while !self.taken.insert(column.clone()) {
                column.insert_str(0, prefix);
            }
            self.cells.push(Cell::text(column));
        }
    }
}
