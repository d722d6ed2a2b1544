//! Turns a journal of an older format into today's, one format at a time. Nothing outside this
//! module knows an older format.
//!
//! A step rewrites lines one for one, so that an error still names the line of the stored file.

mod estimates_of_2;
mod from_1;
mod from_2;
mod lines;

use lines::Lines;

pub use from_2::closing_records;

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
