//! Gathers a JSON object that may span lines, and finds the rows in it.

use std::borrow::Cow;

use serde_json::{Map, Value};

pub const LONGEST_OBJECT: usize = 32 << 20;

/// The text of an object from its `{` on.
#[derive(Default)]
pub struct JsonText {
    text: String,
    /// The brackets that are not closed yet.
    open: Vec<u8>,
    lines: usize,
    is_in_string: bool,
}

impl JsonText {
    pub fn is_begun(&self) -> bool {
        !self.text.is_empty()
    }

    /// Adds a line. If the object ends in it, the rest of the line is returned.
    pub fn push<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        self.lines += 1;
        let mut is_escaped = false;
        for (place, byte) in line.bytes().enumerate() {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => is_escaped = byte == b'\\',
                b'{' | b'[' => self.open.push(byte),
                b'}' | b']' if self.open.len() > 1 => _ = self.open.pop(),
                b'}' | b']' => {
                    self.text.push_str(&line[..=place]);
                    return Some(&line[place + 1..]);
                }
                _ => {}
            }
        }
        self.text.push_str(line);
        None
    }

    /// Whether the next line can belong to it. A row that a crash tore must not swallow the rest.
    pub fn can_go_on(&self) -> bool {
        let ends_as_if_indented = self.text.ends_with(['{', '[', ',']);
        !self.is_in_string
            && self.text.len() <= LONGEST_OBJECT
            && (self.lines > 1 || ends_as_if_indented)
    }

    /// Whether an object may come next.
    pub fn expects_value(&self) -> bool {
        let is_in_list = self.open.last() == Some(&b'[');
        self.text.ends_with([':', '[']) || (is_in_list && self.text.ends_with(','))
    }

    pub fn take(&mut self) -> String {
        std::mem::take(self).text
    }
}

/// An object's values as the text of cells. A nested one is named by its path, as in `eval.loss`.
#[derive(Default)]
pub struct JsonRow<'a> {
    pub cells: Vec<(String, Cow<'a, str>)>,
    /// The lists of objects in it, such as Hugging Face's `log_history`, by their paths.
    pub tables: Vec<(String, &'a [Value])>,
}

impl<'a> JsonRow<'a> {
    pub fn of(fields: &'a Map<String, Value>) -> Self {
        let mut row = Self::default();
        row.add("", fields);
        row
    }

    pub fn has(&self, name: &str) -> bool {
        self.cells.iter().any(|(own, _)| own == name)
    }

    fn add(&mut self, prefix: &str, fields: &'a Map<String, Value>) {
        for (name, value) in fields {
            let path = format!("{prefix}{name}");
            match value {
                Value::Object(inner) => self.add(&format!("{path}."), inner),
                Value::Array(items) if items.first().is_some_and(Value::is_object) => {
                    self.tables.push((path, items));
                }
                Value::String(text) => self.cells.push((path, text.trim().into())),
                other => self.cells.push((path, other.to_string().into())),
            }
        }
    }
}
