//! Lines to paste, in which a variable stands for each secret.

use super::quoting::{shell_word, shell_words};
use crate::primitives::{Secret, Secrets};

impl Secrets {
    /// As `shell_word`, with `"$HF_TOKEN"` in place of the value of `--hf-token`.
    pub fn shell_word(&self, word: &str) -> String {
        self.word_after("", word)
    }

    /// `NAME=value` for a shell.
    pub fn shell_assignment(&self, name: &str, value: &str) -> String {
        format!("{}={}", shell_word(name), self.word_after(name, value))
    }

    /// As `shell_words`, with a variable in place of each secret.
    pub fn shell_words(&self, words: &[String]) -> String {
        let Some(program) = words.get(..1) else {
            return String::new();
        };
        let arguments = words
            .windows(2)
            .map(|pair| self.word_after(&pair[0], &pair[1]));
        let all: Vec<String> = [shell_words(program)]
            .into_iter()
            .chain(arguments)
            .collect();
        all.join(" ")
    }

    /// A short secret is known only by the name before it, which may be in the word before.
    fn word_after(&self, before: &str, word: &str) -> String {
        let text = format!("{before} {word}");
        let (mut quoted, mut copied) = (String::new(), before.len() + 1);
        for (place, secret) in self.places(&text) {
            if place.end <= copied {
                continue;
            }
            if place.start > copied {
                quoted += &shell_word(&text[copied..place.start]);
            }
            quoted += &variable(secret);
            copied = place.end;
        }
        if copied < text.len() || quoted.is_empty() {
            quoted += &shell_word(&text[copied..]);
        }
        quoted
    }
}

fn variable(secret: &Secret) -> String {
    let name = secret
        .name
        .trim_start_matches(|first: char| !first.is_ascii_alphabetic())
        .replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    format!("\"${}\"", name.to_ascii_uppercase())
}
