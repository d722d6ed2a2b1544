//! TensorBoard event files, and single events, which the files' checksums would keep the fuzzer away from.
#![no_main]

use tune::agent::follow::{Stopped, read_records, tagged_values};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tagged_values(bytes).for_each(drop);
    let (used, stopped) = read_records(bytes, |record| {
        record.into_iter().flat_map(tagged_values).for_each(drop)
    });
    let left = bytes.len().checked_sub(used).unwrap();
    // A reader that asked for no more than it has would never get further.
    assert!(!matches!(stopped, Stopped::Needs(length) if length <= left));
});
