//! A value that follows from the rest of a study, and is worked out only when it is read.

use std::sync::OnceLock;

/// Replaying a journal with many edits would otherwise work it out anew after each one.
#[derive(Clone, Debug)]
pub struct Lazy<T>(OnceLock<T>);

impl<T> Lazy<T> {
    pub fn get(&self, make: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(make)
    }

    /// Leaves it to be worked out again, and returns what it was.
    pub fn take(&mut self) -> Option<T> {
        self.0.take()
    }

    pub fn set(&mut self, value: T) {
        self.0 = OnceLock::from(value);
    }
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

/// It follows from the rest, so it has no say in whether two studies are equal.
impl<T> PartialEq for Lazy<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
