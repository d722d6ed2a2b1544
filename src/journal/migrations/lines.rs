//! Reads and changes events as JSON, since today's types cannot hold an older format.

use serde_json::Value;

/// The lines after the header, each without its newline.
pub type Lines = Vec<Vec<u8>>;

/// The fields of each event with this name. A line that cannot be read is left for the reader to
/// report.
pub fn events<'a>(lines: &'a Lines, name: &'a str) -> impl Iterator<Item = Value> {
    lines
        .iter()
        .filter_map(move |line| Some(parse(line, name)?[1][name].take()))
}

/// Changes the fields of each event with this name.
pub fn rewrite(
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
