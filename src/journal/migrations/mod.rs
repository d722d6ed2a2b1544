//! Turns a journal of an older format into today's, one format at a time. Nothing outside this
//! module knows an older format.
//!
//! A step rewrites lines one for one, so that an error still names the line of the stored file.

mod from_1;
mod from_2;

use serde_json::Value;

pub use from_2::closing_records;

/// The lines after the header, each without its newline.
type Lines = Vec<Vec<u8>>;

/// The whole lines of a journal of this format, after its header, as today's format has them.
pub fn upgrade(format: u32, body: &[u8]) -> Vec<u8> {
    let whole = body
        .split_inclusive(|byte| *byte == b'\n')
        .filter_map(|line| line.strip_suffix(b"\n"));
    let mut lines: Lines = whole.map(<[u8]>::to_vec).collect();
    if format <= 1 {
        from_1::upgrade(&mut lines);
    }
    if format <= 2 {
        from_2::upgrade(&mut lines);
    }
    lines
        .into_iter()
        .flat_map(|line| line.into_iter().chain([b'\n']))
        .collect()
}

/// The fields of each event with this name. A line that cannot be read is left for the reader to
/// report.
fn events<'a>(lines: &'a Lines, name: &'a str) -> impl Iterator<Item = Value> {
    lines
        .iter()
        .filter_map(move |line| Some(parse(line, name)?[1][name].take()))
}

/// Changes the fields of each event with this name.
fn rewrite(
    lines: &mut Lines,
    name: &str,
    mut change: impl FnMut(&mut serde_json::Map<String, Value>),
) {
    for line in lines {
        let Some(mut record) = parse(line, name) else {
            continue;
        };
        if let Some(fields) = record[1][name].as_object_mut() {
            change(fields);
            *line = record.to_string().into_bytes();
        }
    }
}

fn parse(line: &[u8], name: &str) -> Option<Value> {
    memchr::memmem::find(line, name.as_bytes())?;
    let record: Value = serde_json::from_slice(line).ok()?;
    record.get(1)?.get(name)?;
    Some(record)
}
