//! Writes JSON that is safe on a terminal, without holding all of it in memory.

use std::io::Write;

use serde::{Serialize, Serializer};

use crate::view::text;

/// One line, in which no character can disturb a terminal.
pub fn write(output: &mut impl Write, value: &impl Serialize) -> std::io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *output, Escaping))?;
    output.write_all(b"\n")?;
    output.flush()
}

/// JSON itself escapes only the first 32 control characters.
struct Escaping;

impl serde_json::ser::Formatter for Escaping {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, output: &mut W, fragment: &str) -> std::io::Result<()> {
        let mut written = 0;
        for (at, found) in fragment.char_indices().filter(|(_, character)| text::is_unprintable(*character)) {
            write!(output, "{}\\u{:04x}", &fragment[written..at], u32::from(found))?;
            written = at + found.len_utf8();
        }
        output.write_all(&fragment.as_bytes()[written..])
    }
}

/// An array whose items are made while it is written.
pub struct Streamed<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}
