//! Whether a streak of like failures could be a part of the space where the script crashes.

use crate::space::Value;
use crate::spec::Mode;
use crate::study::{Run, Study};

/// In lower case. A file that fails these ways does so for every value that opens it.
const STORAGE_ERRORS: [&str; 7] = [
    "no such file",
    "filenotfounderror",
    "no space left",
    "disk quota exceeded",
    "stale file handle",
    "input/output error",
    "read-only file system",
];

pub struct Evidence<'a> {
    pub study: &'a Study,
    pub failed: Vec<&'a Run>,
    /// The runs that got past the point where those failed.
    pub sound: Vec<&'a Run>,
}

impl Evidence<'_> {
    /// A search spreads its trials, so once a streak `is_long` a crashing region is unlikely to hold
    /// them all. A grid takes neighbouring cells one after another, and may well do so.
    pub fn values_explain(&self, is_long: bool) -> bool {
        if self.share_a_value_of_their_own() {
            return true;
        }
        if self.are_storage_errors() || self.have_worked_on_other_seeds() {
            return false;
        }
        if self.study.spec.mode == Mode::Grid {
            return true;
        }
        !is_long && !self.sound.iter().any(|run| self.surround(run))
    }

    fn value(&self, run: &Run, name: &str) -> Option<&Value> {
        self.study.trial(run.trial).params.get(name)
    }

    /// Whether all of them have one value, seed, task or purpose that no sound run has.
    fn share_a_value_of_their_own(&self) -> bool {
        let Some(first) = self.failed.first() else {
            return true;
        };
        let sets_apart = |is_like_first: &dyn Fn(&Run) -> bool| {
            self.failed.iter().all(|run| is_like_first(run))
                && !self.sound.iter().any(|run| is_like_first(run))
        };
        let mut params = self.study.trial(first.trial).params.iter();
        params.any(|(name, value)| sets_apart(&|run| self.value(run, name) == Some(value)))
            || sets_apart(&|run| run.replicate == first.replicate)
            || sets_apart(&|run| run.task == first.task)
            || sets_apart(&|run| run.purpose == first.purpose)
    }

    fn are_storage_errors(&self) -> bool {
        self.failed.iter().all(|run| {
            let tail = run.failure().map(|failure| failure.tail.to_lowercase());
            tail.is_some_and(|tail| STORAGE_ERRORS.iter().any(|error| tail.contains(error)))
        })
    }

    fn have_worked_on_other_seeds(&self) -> bool {
        self.failed.iter().all(|failed| {
            (self.sound.iter()).any(|run| run.trial == failed.trial && run.task == failed.task)
        })
    }

    /// Whether, for each parameter, the run's value is one of theirs or lies between two of theirs.
    fn surround(&self, run: &Run) -> bool {
        let mut params = self.study.trial(run.trial).params.iter();
        let has_their_task = self.failed.iter().any(|failed| failed.task == run.task);
        has_their_task
            && params.all(|(name, value)| {
                let mut theirs = self.failed.iter().filter_map(|run| self.value(run, name));
                let Some(own) = number(value) else {
                    return theirs.any(|other| other == value);
                };
                let theirs: Vec<f64> = theirs.filter_map(number).collect();
                theirs.iter().any(|other| *other <= own) && theirs.iter().any(|other| *other >= own)
            })
    }
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.spelled_number()?.as_f64())
}
