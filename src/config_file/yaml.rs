//! Builds the tree of a YAML or JSON file from its parser's events.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{Event, Parser, ScalarStyle, ScanError, Span, StructureStyle};

use super::tree::{ConfigFile, Content, Item, ItemId, SyntaxError};

struct Builder<'a> {
    file: ConfigFile,
    events: std::iter::Peekable<std::vec::IntoIter<(Event<'a>, Span)>>,
    anchors: HashMap<usize, ItemId>,
    /// Where the last thing that was read ends.
    end: usize,
}

pub fn parse(text: &str) -> Result<ConfigFile, SyntaxError> {
    // PyYAML lets a closing bracket stand further left than the standard does.
    let options = granit_parser::options! {
        emit_anchor_events: true, strict_indentation: false, flow_nesting_limit: 64, block_nesting_limit: 64,
    };
    let events = Parser::new_from_str_with_options(text, options).collect::<Result<Vec<_>, _>>();
    let mut events = events.map_err(|error| explained(&error, text))?;
    let mut documents = events
        .iter()
        .filter(|(event, _)| matches!(event, Event::DocumentStart { .. }));
    if let Some((_, span)) = documents.nth(1) {
        return Err(error_at(
            span,
            "a second document starts here, and there can be only one",
        ));
    }
    events.retain(|(event, _)| {
        !matches!(
            event,
            Event::StreamStart { .. } | Event::DocumentStart { .. }
        )
    });
    let mut builder = Builder {
        file: ConfigFile::new(text),
        events: events.into_iter().peekable(),
        anchors: HashMap::new(),
        end: 0,
    };
    builder.file.root = builder.item()?.ok_or(SyntaxError {
        line: 1,
        cause: "the file is empty".to_owned(),
    })?;
    Ok(builder.file)
}

/// The parser's own words mislead for text that was pasted from a web page.
fn explained(error: &ScanError, text: &str) -> SyntaxError {
    let pasted = text
        .lines()
        .zip(1..=error.marker().line())
        .find_map(|(written, line)| {
            let cause = match written {
                _ if written.starts_with("```") => {
                    "the fence of a Markdown block is not YAML; remove it"
                }
                _ if written.contains(":\u{A0}")
                    || written.trim_start_matches(' ').starts_with('\u{A0}') =>
                {
                    "YAML does not take a no-break space for a space; type it again"
                }
                _ => return None,
            };
            Some(SyntaxError {
                line,
                cause: cause.to_owned(),
            })
        });
    pasted.unwrap_or_else(|| SyntaxError {
        line: error.marker().line(),
        cause: error.info(),
    })
}

fn error_at(span: &Span, cause: &str) -> SyntaxError {
    SyntaxError {
        line: span.start.line(),
        cause: cause.to_owned(),
    }
}

fn bytes(span: &Span) -> Range<usize> {
    span.byte_range().unwrap_or_default()
}

impl Builder<'_> {
    /// `None` at the end of a list, of a table or of the file.
    fn item(&mut self) -> Result<Option<ItemId>, SyntaxError> {
        let Some((event, span)) = self.events.next() else {
            return Ok(None);
        };
        let anchor = self
            .events
            .next_if(|(event, _)| matches!(event, Event::Anchor { .. }));
        let properties = anchor
            .iter()
            .map(|(_, span)| *span)
            .chain(span.tag_span())
            .map(|span| bytes(&span));
        let start = properties
            .clone()
            .map(|place| place.start)
            .fold(bytes(&span).start, usize::min);
        self.end = properties.map(|place| place.end).fold(self.end, usize::max);
        let content = match &event {
            Event::Scalar { value, style, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. });
                if matches!(style, ScalarStyle::Plain { implicit: true, .. }) {
                    Content::Scalar {
                        text: String::new(),
                        is_plain,
                    }
                } else {
                    self.pass(&span);
                    Content::Scalar {
                        text: value.to_string(),
                        is_plain,
                    }
                }
            }
            Event::Alias { anchor_id, .. } => {
                self.pass(&span);
                let target = self
                    .anchors
                    .get(anchor_id)
                    .ok_or_else(|| error_at(&span, "this alias is inside its anchor"));
                Content::Alias(*target?)
            }
            Event::SequenceStart { style, .. } => Content::List(self.children(*style, false)?),
            Event::MappingStart { style, .. } => Content::Table(
                self.children(*style, true)?
                    .chunks_exact(2)
                    .map(|pair| (pair[0], pair[1]))
                    .collect(),
            ),
            _ => return Ok(None),
        };
        let anchor = anchor.and_then(|(event, _)| {
            if let Event::Anchor { name, .. } = event {
                Some(name)
            } else {
                None
            }
        });
        let id = self.file.add(Item {
            content,
            place: Some(start..self.end).filter(|place| !place.is_empty()),
            anchor: anchor.map(Into::into),
            tag: event.tag().map(granit_parser::Tag::original),
        });
        self.anchors
            .extend(event.anchor_id().map(|anchor| (anchor, id)));
        Ok(Some(id))
    }

    /// The line breaks at the end of a block scalar stay where they are.
    fn pass(&mut self, span: &Span) {
        let up_to_end = self.file.text.get(..bytes(span).end).unwrap_or_default();
        self.end = self
            .end
            .max(up_to_end.trim_end_matches([' ', '\t', '\r', '\n']).len());
    }

    fn children(
        &mut self,
        style: StructureStyle,
        is_table: bool,
    ) -> Result<Vec<ItemId>, SyntaxError> {
        let mut children = Vec::new();
        loop {
            let is_last = |(event, _): &(Event, Span)| {
                matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. })
            };
            if let Some((_, span)) = self.events.next_if(is_last) {
                // A pair in a list, as in `[a: 1]`, is a table without braces of its own.
                let closes = |written: &str| written.starts_with(if is_table { '}' } else { ']' });
                if style == StructureStyle::Flow && span.slice(&self.file.text).is_some_and(closes)
                {
                    self.end = bytes(&span).start + 1;
                }
                return Ok(children);
            }
            let is_value = is_table && children.len() % 2 == 1;
            let colon = self.colon().filter(|_| is_value);
            self.end = colon.unwrap_or(self.end);
            let Some(child) = self.item()? else {
                return Ok(children);
            };
            // A new value starts on the key's line, where any indentation is right for it.
            if is_value {
                self.file.items[child].place = colon.map(|start| start..self.end);
            }
            children.push(child);
        }
    }

    /// The end of the colon that follows the key just read.
    fn colon(&self) -> Option<usize> {
        let after = self
            .file
            .text
            .get(self.end..)?
            .trim_start_matches([' ', '\t'])
            .strip_prefix(':')?;
        Some(self.file.text.len() - after.len())
    }
}
