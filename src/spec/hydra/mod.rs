//! Hydra's override grammar, and the entry of `[space]` that an override stands for.
//!
//! `syntax` reads the text, `functions` works out calls such as `range` and `tag`, and `entry`
//! writes the result as a study file has it.

mod entry;
mod functions;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

use std::sync::LazyLock;

use regex::Regex;

use super::keywords::Mode;
pub use values::{Element, Interval, Values};

static KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<prefix>\+\+|\+|~|)(?<key>[\w$][\w$./@-]*)(=(?<value>(?s).*))?$")
        .expect("the regex is valid")
});

/// A word such as `optim.lr=0.1,0.2`, `+db=mysql` or `~dropout`. Its value is not yet read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Override<'a> {
    /// `+`, `++`, `~` or nothing.
    pub prefix: &'a str,
    pub key: &'a str,
    /// Only a deletion can lack one.
    pub value: Option<&'a str>,
}

impl<'a> Override<'a> {
    pub fn split(word: &'a str) -> Option<Self> {
        let found = KEY.captures(word)?;
        let part = |name| found.name(name).map(|part| part.as_str());
        let split = Self {
            prefix: part("prefix")?,
            key: part("key")?,
            value: part("value"),
        };
        (split.value.is_some() || split.is_deletion()).then_some(split)
    }

    pub fn is_deletion(&self) -> bool {
        self.prefix == "~"
    }

    /// Whether it sets up Hydra itself, and not the application.
    pub fn is_for_hydra(&self) -> bool {
        self.key.starts_with("hydra.") || self.key.starts_with("hydra/")
    }
}

impl Values {
    /// Reads what follows an override's `=`.
    pub fn parse(text: &str) -> Result<Self, String> {
        functions::evaluate_all(&syntax::parse(text)?)
    }

    pub fn is_sweep(&self) -> bool {
        !matches!(self, Self::One(_))
    }

    /// The right side of the entry in `[space]`, for a study with `style = "hydra"`. `prefix` is
    /// the override's. A glob must first be replaced by the options that it matches.
    pub fn space_entry(&self, prefix: &str, mode: Mode) -> Result<String, String> {
        entry::write(self, prefix, mode)
    }
}
