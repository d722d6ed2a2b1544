//! One line of progress: a word, aligned to the right, and what it is about.

use console::Style;

use crate::study::Millis;
use crate::view::text;

#[derive(Clone, PartialEq)]
pub struct Line {
    word: &'static str,
    style: Style,
    text: String,
}

impl Line {
    fn new(word: &'static str, style: Style, text: &str) -> Self {
        Self {
            word,
            style: style.for_stderr(),
            text: text::printable(text),
        }
    }

    pub fn plain(word: &'static str, text: &str) -> Self {
        Self::new(word, Style::new().bold(), text)
    }

    pub fn faint(word: &'static str, text: &str) -> Self {
        Self::new(word, Style::new().dim(), text)
    }

    pub fn good(word: &'static str, text: &str) -> Self {
        Self::new(word, Style::new().green().bold(), text)
    }

    pub fn caution(word: &'static str, text: &str) -> Self {
        Self::new(word, Style::new().yellow().bold(), text)
    }

    pub fn bad(word: &'static str, text: &str) -> Self {
        Self::new(word, Style::new().red().bold(), text)
    }

    /// With the study's running time before the text.
    pub fn at(self, time: Millis) -> Self {
        Self {
            text: format!("[{:>5}] {}", text::clock(time), self.text),
            ..self
        }
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "{:>12} {}",
            self.style.apply_to(self.word),
            self.text
        )
    }
}
