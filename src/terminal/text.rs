//! How numbers, times and other people's text are written for a terminal.

use crate::space::Params;
use crate::study::{Millis, Reason, Study};

/// One line that cannot move the cursor or change colours.
pub fn printable(_text: &str) -> String {
    todo!()
}

/// `100k`, `1M`, `2048`.
pub fn step(_step: u64) -> String {
    todo!()
}

/// About four significant digits.
pub fn reward(_reward: f64) -> String {
    todo!()
}

/// `0:41`, `12:03`, `1:02:03`.
pub fn clock(_time: Millis) -> String {
    todo!()
}

/// `out of memory`.
pub fn reason(_reason: Reason) -> &'static str {
    todo!()
}

/// `lr=0.00031 repeat=20`: the parameters that vary, rounded and printable.
pub fn params(_study: &Study, _params: &Params) -> String {
    todo!()
}

/// One line that a POSIX shell splits into exactly these words, with no raw control character in it.
pub fn shell_words<S: AsRef<str>>(_words: &[S]) -> String {
    todo!()
}
