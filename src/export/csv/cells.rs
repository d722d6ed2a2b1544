//! A table's typed cells, and the two ways in which rows of them are written.

use std::io::{self, Write};

use crate::space::Value;
use crate::view::text;

/// An empty cell keeps its kind, so that a column of numbers with none in it is still one of numbers.
#[derive(Clone)]
pub enum Cell {
    Float(Option<f64>),
    /// A count or a step, in its own digits.
    Exact(Option<String>),
    Value(Value),
}

impl Cell {
    pub fn exact(number: impl ToString) -> Self {
        Self::Exact(Some(number.to_string()))
    }

    pub fn maybe_exact(number: Option<impl ToString>) -> Self {
        Self::Exact(number.map(|number| number.to_string()))
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::maybe_text(Some(text))
    }

    pub fn maybe_text(text: Option<impl Into<String>>) -> Self {
        Self::Value(text.map_or(Value::Null, |text| Value::Text(text.into())))
    }

    pub fn flag(flag: impl Into<Option<bool>>) -> Self {
        Self::Value(flag.into().map_or(Value::Null, Value::Bool))
    }

    fn for_csv(&self, is_terminal: bool) -> String {
        match self {
            Self::Float(None) | Self::Exact(None) | Self::Value(Value::Null) => String::new(),
            Self::Float(Some(float)) | Self::Value(Value::Float(float)) => number(*float),
            Self::Exact(Some(digits)) => digits.clone(),
            Self::Value(Value::Text(text)) => safe_text(text, is_terminal),
            Self::Value(list @ Value::List(_)) => {
                safe_text(&serde_json::json!(list).to_string(), is_terminal)
            }
            Self::Value(value @ (Value::Bool(_) | Value::Int(_))) => value.to_string(),
        }
    }

    fn write_for_python(&self, output: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Float(Some(float)) if float.is_finite() => write!(output, "{float:?}"),
            Self::Float(Some(f64::INFINITY)) => output.write_all(b"Infinity"),
            Self::Float(Some(f64::NEG_INFINITY)) => output.write_all(b"-Infinity"),
            Self::Float(_) | Self::Exact(None) => output.write_all(b"NaN"),
            Self::Exact(Some(digits)) => output.write_all(digits.as_bytes()),
            Self::Value(value) => Ok(serde_json::to_writer(output, value)?),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Encoding {
    /// Control characters are escaped on a terminal, which would obey them. A file keeps them.
    Csv { is_terminal: bool },
    /// For `tune_client.load`: an array on each line, in the JSON of Python, which has `NaN`.
    /// Unlike CSV, it tells the text `1.10` from a number.
    Python,
}

pub enum RowWriter<W: Write> {
    Csv {
        writer: Box<csv::Writer<W>>,
        is_terminal: bool,
    },
    Python(W),
}

impl<W: Write> RowWriter<W> {
    pub fn new(output: W, encoding: Encoding) -> Self {
        match encoding {
            Encoding::Csv { is_terminal } => Self::Csv {
                writer: Box::new(csv::Writer::from_writer(output)),
                is_terminal,
            },
            Encoding::Python => Self::Python(output),
        }
    }

    pub fn write<'a>(&mut self, cells: impl IntoIterator<Item = &'a Cell>) -> io::Result<()> {
        match self {
            Self::Csv {
                writer,
                is_terminal,
            } => {
                let fields = cells.into_iter().map(|cell| cell.for_csv(*is_terminal));
                // A closed pipe must stay recognisable, since it is no error to the user.
                writer
                    .write_record(fields)
                    .map_err(|error| match error.into_kind() {
                        csv::ErrorKind::Io(cause) => cause,
                        other => io::Error::other(format!("{other:?}")),
                    })
            }
            Self::Python(output) => {
                for (place, cell) in cells.into_iter().enumerate() {
                    output.write_all(if place == 0 { b"[" } else { b"," })?;
                    cell.write_for_python(output)?;
                }
                output.write_all(b"]\n")
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Csv { mut writer, .. } => writer.flush(),
            Self::Python(mut output) => output.flush(),
        }
    }
}

/// An apostrophe keeps a spreadsheet from running text as a formula. Text that is a number needs none.
pub fn safe_text(text: &str, is_terminal: bool) -> String {
    let text = if is_terminal {
        text::printable(text)
    } else {
        text.to_owned()
    };
    let start = text
        .trim_start_matches(|character: char| character.is_whitespace() || character.is_control());
    let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || text.starts_with(['\t', '\r']);
    if is_formula && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}")
    } else {
        text
    }
}

/// The shortest form that reads back exactly.
pub fn number(value: f64) -> String {
    if value.is_nan() {
        "nan".to_owned()
    } else {
        format!("{value:?}")
    }
}
