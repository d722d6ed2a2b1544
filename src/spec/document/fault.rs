//! What is wrong with a study file, where, and how that is shown.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::spec::source::{Source, SpecError};

pub type Parsed<T> = Result<T, Fault>;

#[derive(Clone, Debug)]
pub enum Place {
    /// Bytes of the tidied text.
    File(Range<usize>),
    /// The `--set` with this index.
    Override(usize),
    WholeFile,
}

#[derive(Debug)]
pub struct Fault {
    place: Place,
    cause: String,
    hint: Option<String>,
}

impl Fault {
    pub(super) fn new(place: Place, cause: impl Into<String>) -> Self {
        Self {
            place,
            cause: cause.into(),
            hint: None,
        }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// The message with no place, for text that is in no file.
    pub fn plain(self) -> String {
        self.cause
            + &self
                .hint
                .map(|hint| format!("\n  = hint: {hint}"))
                .unwrap_or_default()
    }

    pub(super) fn render(self, source: &Source, text: &str) -> SpecError {
        let group = Group::with_title(Level::ERROR.primary_title(one_line(&self.cause, 400)));
        let name = one_line(&source.name, 400);
        let group = match self.place {
            Place::File(span) => {
                let start = (0..=span.start.min(text.len()))
                    .rfind(|at| text.is_char_boundary(*at))
                    .unwrap_or(0);
                let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
                let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at);
                let end = (span.end.clamp(start, line_end)..line_end)
                    .find(|at| text.is_char_boundary(*at));
                let marked = start - line_start..end.unwrap_or(line_end) - line_start;
                let number = text[..start].matches('\n').count() + 1;
                let line = &text[line_start..line_end];
                if line.len() > LONGEST_LINE || line.is_empty() {
                    group.element(
                        Origin::path(name)
                            .line(number)
                            .char_column(line[..marked.start].chars().count() + 1),
                    )
                } else {
                    let snippet = Snippet::source(line).line_start(number).path(name);
                    group.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
                }
            }
            Place::Override(index) => group.element(Origin::path(format!(
                "--set {}",
                one_line(&source.overrides[index], 200)
            ))),
            Place::WholeFile => group.element(Origin::path(name)),
        };
        let hint = self
            .hint
            .map(|hint| Level::HELP.with_name("hint").message(one_line(&hint, 600)));
        SpecError(
            Renderer::plain()
                .term_width(LONGEST_LINE * 4)
                .render(&[group.elements(hint)]),
        )
    }
}

/// An error in a line with more bytes than this shows the line's number and not its text.
const LONGEST_LINE: usize = 400;

/// The user's text, cut to fit into a message.
pub fn short(text: &str) -> String {
    one_line(text, 60)
}

fn one_line(text: &str, longest: usize) -> String {
    let mut line = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == longest => return line + "…",
            _ if character.is_control() => line.extend(character.escape_default()),
            _ => line.push(character),
        }
    }
    line
}
