//! The format of TensorBoard's event files: checksummed records, each an `Event` in protocol buffers.
//!
//! The messages below have only the fields of `event.proto`, `summary.proto` and `tensor.proto` that a scalar needs.

use prost::Message;

/// A length and its checksum come before a record, and the record's checksum after it.
const HEADER_BYTES: usize = 12;
const FOOTER_BYTES: usize = 4;
/// A longer record holds images or a graph.
const LONGEST_RECORD: u64 = 4 << 20;

#[derive(Message)]
struct EventProto {
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(message, optional, tag = "5")]
    summary: Option<SummaryProto>,
}

#[derive(Message)]
struct SummaryProto {
    #[prost(message, repeated, tag = "1")]
    values: Vec<ValueProto>,
}

#[derive(Message)]
struct ValueProto {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
    #[prost(message, optional, tag = "8")]
    tensor: Option<TensorProto>,
}

/// The numbers are either packed into `content`, or listed in the field for their type.
#[derive(Message)]
struct TensorProto {
    #[prost(int32, tag = "1")]
    dtype: i32,
    #[prost(bytes = "vec", tag = "4")]
    content: Vec<u8>,
    #[prost(float, repeated, tag = "5")]
    floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    doubles: Vec<f64>,
    #[prost(int32, repeated, tag = "7")]
    ints: Vec<i32>,
    #[prost(int64, repeated, tag = "10")]
    longs: Vec<i64>,
}

const FLOAT: i32 = 1;
const DOUBLE: i32 = 2;
const INT32: i32 = 3;
const INT64: i32 = 9;

/// One tagged value of an event.
#[derive(Debug, PartialEq)]
pub struct Tagged {
    pub tag: String,
    pub step: i64,
    /// `None` for a value that is not one number, such as a histogram.
    pub scalar: Option<f64>,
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

/// Hands each whole record's contents to `take`, or `None` if its checksum is wrong. Returns how many bytes they took.
pub fn read_records(bytes: &[u8], mut take: impl FnMut(Option<&[u8]>)) -> (usize, Stopped) {
    let mut used = 0;
    loop {
        let rest = &bytes[used..];
        let Some((length, checksum)) = rest
            .split_first_chunk::<8>()
            .filter(|_| rest.len() >= HEADER_BYTES)
        else {
            return (used, Stopped::Needs(HEADER_BYTES));
        };
        if !checksum.starts_with(&masked_crc(length)) {
            return (used, Stopped::Damaged);
        }
        let whole =
            u64::from_le_bytes(*length).saturating_add((HEADER_BYTES + FOOTER_BYTES) as u64);
        if whole > LONGEST_RECORD {
            return (used, Stopped::Skips(whole));
        }
        let Some(record) = rest.get(HEADER_BYTES..whole as usize) else {
            return (used, Stopped::Needs(whole as usize));
        };
        let (event, checksum) = record.split_at(record.len() - FOOTER_BYTES);
        take((checksum == masked_crc(event)).then_some(event));
        used += whole as usize;
    }
}

/// The values in one record's contents. A record that is no event has none.
pub fn tagged_values(record: &[u8]) -> impl Iterator<Item = Tagged> + use<> {
    let EventProto { step, summary } = EventProto::decode(record).unwrap_or_default();
    let values = summary.into_iter().flat_map(|summary| summary.values);
    values.map(move |value| Tagged {
        scalar: scalar(&value),
        tag: value.tag,
        step,
    })
}

/// PyTorch and tensorboardX write a `simple_value`; TensorFlow 2, and PyTorch with `new_style`, a tensor of one number.
fn scalar(value: &ValueProto) -> Option<f64> {
    // Going by the shortest decimal gives back the 0.1 that the script logged, and not 0.10000000149.
    let widened = |single: f32| single.to_string().parse().ok();
    let Some(tensor) = &value.tensor else {
        return widened(value.simple_value?);
    };
    match tensor.dtype {
        FLOAT => widened(only(&tensor.floats, &tensor.content, f32::from_le_bytes)?),
        DOUBLE => only(&tensor.doubles, &tensor.content, f64::from_le_bytes),
        INT32 => only(&tensor.ints, &tensor.content, i32::from_le_bytes).map(f64::from),
        INT64 => only(&tensor.longs, &tensor.content, i64::from_le_bytes).map(|long| long as f64),
        _ => None,
    }
}

fn only<T: Copy, const SIZE: usize>(
    listed: &[T],
    packed: &[u8],
    unpack: fn([u8; SIZE]) -> T,
) -> Option<T> {
    match listed {
        [number] => Some(*number),
        _ => packed.try_into().ok().map(unpack),
    }
}

/// CRC-32C, rotated and offset as the format has it.
pub(super) fn masked_crc(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes)
        .rotate_right(15)
        .wrapping_add(0xa282_ead8)
        .to_le_bytes()
}
