//! A run's curve file: whatever is in it, the steps that are read rise.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reports = tune::journal::curves::parse(bytes).unwrap();
    assert!(reports.is_sorted_by(|earlier, later| earlier.0 < later.0));
});
