//! A run's curve file: whatever is in it, the steps that are read never fall. They repeat only if a header allows it.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reports = tune::journal::curves::parse(bytes).unwrap();
    let has_header = bytes
        .split(|byte| *byte == b'\n')
        .any(|line| line.starts_with(b"{"));
    assert!(
        reports.is_sorted_by(
            |earlier, later| earlier.0 < later.0 || (has_header && earlier.0 == later.0)
        )
    );
});
