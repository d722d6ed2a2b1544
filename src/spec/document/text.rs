//! From the bytes that an editor saved to the text that their author meant.

use super::fault::{Fault, Place};
use crate::spec::limits;
use crate::spec::source::{Source, SpecError};

/// Reads UTF-8, or what a byte-order mark names. Bytes of any other encoding become U+FFFD, which
/// parsing allows only in comments.
pub fn decode(name: &str, bytes: &[u8]) -> Result<String, SpecError> {
    let refuse = |fault: Fault| {
        fault.render(
            &Source {
                name: name.to_owned(),
                ..Source::default()
            },
            "",
        )
    };
    let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
    let start = || text.trim_end_matches(['\0', '\u{1A}']).chars().take(1024);
    let is_odd = |character: &char| character.is_control() && !character.is_whitespace();
    if start().any(|character| character == '\0') || start().filter(is_odd).count() > 16 {
        let fault = Fault::new(
            Place::WholeFile,
            format!("{name} is a binary file, not a study file"),
        );
        return Err(refuse(fault.hint(
            "a study file is TOML text, saved as UTF-8; `tune init` writes one",
        )));
    }
    if bytes.len() > limits::FILE_BYTES {
        return Err(refuse(too_large(name)));
    }
    Ok(text)
}

pub fn too_large(name: &str) -> Fault {
    let most = limits::FILE_BYTES >> 20;
    Fault::new(
        Place::WholeFile,
        format!("{name} is too large: the limit for a study file is {most} MiB"),
    )
}

/// Undoes what Windows, word processors and web pages do to text. Inside a string only line ends change, so a valid
/// file keeps its meaning. Comments lose U+FFFD, so that any that is left is an error.
pub fn tidy(text: &str) -> String {
    let text = text
        .trim_end_matches(['\0', '\u{1A}'])
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut tidied = String::with_capacity(text.len());
    let mut rest = text.as_str();
    while let Some(first) = rest.chars().next() {
        let mut taken = first.len_utf8();
        match first {
            '#' => {
                taken = rest.find('\n').unwrap_or(rest.len());
                tidied.push_str(&rest[..taken].replace(char::REPLACEMENT_CHARACTER, "?"));
            }
            // A study that was copied from a Markdown page often brings the fence of its code block along.
            '`' if rest.starts_with("```") => taken = rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => {
                taken = string_length(rest, first);
                tidied.push_str(&rest[..taken]);
            }
            '“' | '”' | '„' | '‘' | '’' => taken = straighten(rest, first, &mut tidied),
            '\u{FEFF}' | '\u{200B}'..='\u{200F}' | '\u{2060}' => {}
            '−' | '–' => tidied.push('-'),
            _ if first.is_whitespace() && !first.is_ascii() => tidied.push(' '),
            _ => tidied.push(first),
        }
        rest = &rest[taken..];
    }
    tidied
}

/// The length of the TOML string at the start of the text, or of the line if it does not end there.
fn string_length(text: &str, quote: char) -> usize {
    let triple = quote.to_string().repeat(3);
    let delimiter = if text.starts_with(&triple) {
        &triple[..]
    } else {
        &triple[..1]
    };
    let mut characters = text.char_indices().skip(delimiter.len());
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' if quote == '"' => drop(characters.next()),
            '\n' if delimiter.len() == 1 => return at,
            _ if delimiter.len() == 1 && character == quote => return at + 1,
            _ if text[at..].starts_with(delimiter) => {
                return text.len() - text[at..].trim_start_matches(quote).len();
            }
            _ => {}
        }
    }
    text.len()
}

/// Copies a string in curly quotes with straight ones, and returns its length. Anything less clear stays an error.
fn straighten(text: &str, opening: char, tidied: &mut String) -> usize {
    let (straight, closing) = if matches!(opening, '‘' | '’') {
        ('\'', &['‘', '’', '\''][..])
    } else {
        ('"', &['“', '”', '"'][..])
    };
    let inside = &text[opening.len_utf8()..];
    let end = inside
        .char_indices()
        .find(|(_, character)| closing.contains(character) || *character == '\n');
    match end {
        Some((at, end)) if end != '\n' => {
            tidied.extend(
                [straight]
                    .into_iter()
                    .chain(inside[..at].chars())
                    .chain([straight]),
            );
            opening.len_utf8() + at + end.len_utf8()
        }
        _ => {
            tidied.push(opening);
            opening.len_utf8()
        }
    }
}
