//! Writes JSON that is safe on a terminal, without holding all of it in memory.

use std::io::Write;

use serde::{Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter};

use crate::space::Value;
use crate::view::text;

/// One line, in which no character can disturb a terminal.
pub fn write(output: &mut impl Write, value: &impl Serialize) -> std::io::Result<()> {
    write_line(
        output,
        value,
        Escaping {
            has_plain_floats: false,
        },
    )
}

/// The same, with no exponent in any float. Configuration files are often read by PyYAML, to which `1e-6` is a string.
pub fn write_for_yaml_readers(
    output: &mut impl Write,
    value: &impl Serialize,
) -> std::io::Result<()> {
    write_line(
        output,
        value,
        Escaping {
            has_plain_floats: true,
        },
    )
}

fn write_line(
    output: &mut impl Write,
    value: &impl Serialize,
    formatter: Escaping,
) -> std::io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(
        &mut *output,
        formatter,
    ))?;
    output.write_all(b"\n")?;
    output.flush()
}

/// Escapes all that a terminal would act on, where JSON itself escapes only the first 32 control characters.
struct Escaping {
    has_plain_floats: bool,
}

impl Formatter for Escaping {
    fn write_f64<W: Write + ?Sized>(&mut self, output: &mut W, value: f64) -> std::io::Result<()> {
        match self.has_plain_floats {
            true => write!(output, "{}", Value::Float(value)),
            false => CompactFormatter.write_f64(output, value),
        }
    }

    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        output: &mut W,
        fragment: &str,
    ) -> std::io::Result<()> {
        let mut written = 0;
        for (at, found) in fragment
            .char_indices()
            .filter(|(_, character)| text::is_unprintable(*character))
        {
            write!(
                output,
                "{}\\u{:04x}",
                &fragment[written..at],
                u32::from(found)
            )?;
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
