//! TensorBoard event files, and single events, which the files' checksums would keep the fuzzer away from.
#![no_main]

use tune::agent::follow::{Scalars, Stopped};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut scalars, mut found) = (Scalars::new("r"), Vec::new());
    scalars.read_event(bytes, &mut found);
    let (used, stopped) = scalars.read(bytes, &mut found);
    let left = bytes.len().checked_sub(used).unwrap();
    // A reader that asked for no more than it has would never get further.
    assert!(!matches!(stopped, Stopped::Needs(length) if length <= left));
    assert!(found.iter().all(|report| i64::try_from(report.0).is_ok()));
});
