//! The format of TensorBoard's event files: checksummed records, each an `Event` in protocol buffers.
//!
//! Field numbers are those of `event.proto`, `summary.proto` and `tensor.proto`. Reading the six that a scalar needs
//! takes less code than generating the messages would.

use std::collections::BTreeSet;

use crate::wire::{Report, Reward};

/// A length and its checksum come before a record, and the record's checksum after it.
const HEADER_BYTES: usize = 12;
const FOOTER_BYTES: usize = 4;
/// A longer record holds images or a graph.
const LONGEST_RECORD: u64 = 4 << 20;
const MOST_TAGS: usize = 100;

/// Picks one tag's values out of records.
pub struct Scalars<'a> {
    tag: &'a str,
    /// The tags of the other scalars, for a hint.
    pub other_tags: BTreeSet<String>,
}

/// What follows the whole records in some bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stopped {
    /// Part of a record, or nothing. The whole of it has at least this many bytes.
    Needs(usize),
    /// A record of this many bytes, which is not worth reading.
    Skips(u64),
    /// No record can be told from the next.
    Damaged,
}

impl<'a> Scalars<'a> {
    pub fn new(tag: &'a str) -> Self {
        Self { tag, other_tags: BTreeSet::new() }
    }

    /// Reads whole records, and returns how many bytes they took.
    pub fn read(&mut self, bytes: &[u8], found: &mut Vec<Report>) -> (usize, Stopped) {
        let mut used = 0;
        loop {
            let rest = &bytes[used..];
            let Some((length, checksum)) = rest.split_first_chunk::<8>().filter(|_| rest.len() >= HEADER_BYTES) else {
                return (used, Stopped::Needs(HEADER_BYTES));
            };
            if !checksum.starts_with(&masked_crc(length)) {
                return (used, Stopped::Damaged);
            }
            let whole = u64::from_le_bytes(*length).saturating_add((HEADER_BYTES + FOOTER_BYTES) as u64);
            if whole > LONGEST_RECORD {
                return (used, Stopped::Skips(whole));
            }
            let Some(record) = rest.get(HEADER_BYTES..whole as usize) else {
                return (used, Stopped::Needs(whole as usize));
            };
            let (event, checksum) = record.split_at(record.len() - FOOTER_BYTES);
            let known = found.len();
            self.read_event(event, found);
            if found.len() > known && checksum != masked_crc(event) {
                found.truncate(known);
            }
            used += whole as usize;
        }
    }

    /// Reads one record's contents.
    pub fn read_event(&mut self, event: &[u8], found: &mut Vec<Report>) {
        const STEP: u64 = 2;
        const SUMMARY: u64 = 5;
        const VALUE: u64 = 1;
        const TAG: u64 = 1;
        let step = field(event, STEP).map_or(Some(0), varint).filter(|step| i64::try_from(*step).is_ok());
        let Some((step, summary)) = step.zip(field(event, SUMMARY)) else { return };
        for (_, value) in fields(summary).filter(|(number, _)| *number == VALUE) {
            let Some((tag, scalar)) = field(value, TAG).zip(scalar(value)) else { continue };
            if tag == self.tag.as_bytes() {
                found.push(Report(step.into(), Reward(scalar), None));
            } else if self.other_tags.len() < MOST_TAGS {
                self.other_tags.insert(String::from_utf8_lossy(&tag[..tag.len().min(100)]).into_owned());
            }
        }
    }
}

/// PyTorch and tensorboardX write a `simple_value`; TensorFlow 2, and PyTorch with `new_style`, a tensor of one number.
fn scalar(value: &[u8]) -> Option<f64> {
    const SIMPLE_VALUE: u64 = 2;
    const TENSOR: u64 = 8;
    const DTYPE: u64 = 1;
    const CONTENT: u64 = 4;
    // Going by the shortest decimal gives back the 0.1 that the script logged, and not 0.10000000149.
    let single = |bytes: &[u8]| f32::from_le_bytes(bytes.try_into().ok()?).to_string().parse().ok();
    if let Some(bytes) = field(value, SIMPLE_VALUE) {
        return single(bytes);
    }
    let tensor = field(value, TENSOR)?;
    let content = field(tensor, CONTENT);
    let listed = |number| Some(varint(field(tensor, number)?)? as i64 as f64);
    // The types are float, double, int32 and int64. Each has a field of its own for when `content` is not used.
    match (varint(field(tensor, DTYPE)?)?, content) {
        (1, _) => single(content.or_else(|| field(tensor, 5))?),
        (2, _) => Some(f64::from_le_bytes(content.or_else(|| field(tensor, 6))?.try_into().ok()?)),
        (3, Some(bytes)) => Some(i32::from_le_bytes(bytes.try_into().ok()?).into()),
        (3, None) => listed(7),
        (9, Some(bytes)) => Some(i64::from_le_bytes(bytes.try_into().ok()?) as f64),
        (9, None) => listed(10),
        _ => None,
    }
}

fn field(message: &[u8], wanted: u64) -> Option<&[u8]> {
    fields(message).find(|(number, _)| *number == wanted).map(|(_, bytes)| bytes)
}

/// Each field's number and bytes, up to any damage.
fn fields(mut message: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    std::iter::from_fn(move || {
        let (key, rest) = split_varint(message)?;
        let key = varint(key)?;
        let (bytes, rest) = match key & 7 {
            0 => split_varint(rest)?,
            1 => rest.split_at_checked(8)?,
            2 => {
                let (length, rest) = split_varint(rest)?;
                rest.split_at_checked(varint(length)?.try_into().ok()?)?
            }
            5 => rest.split_at_checked(4)?,
            _ => return None,
        };
        message = rest;
        Some((key >> 3, bytes))
    })
}

fn split_varint(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    Some(bytes.split_at(bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1))
}

/// `None` unless the bytes are exactly one.
fn varint(bytes: &[u8]) -> Option<u64> {
    let (digits, rest) = split_varint(bytes)?;
    rest.is_empty().then(|| digits.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

/// CRC-32C, rotated and offset as the format has it. Only lengths and the wanted tag's records go through it.
pub(super) fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    let shift = |crc: u32, _| (crc >> 1) ^ (0x82f6_3b78 * (crc & 1));
    let crc = !bytes.iter().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(*byte), shift));
    crc.rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}
