//! Study files, in any encoding.
#![no_main]

use tune::spec::{Source, decode};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = decode("study.toml", bytes) {
        tune_fuzz::check_study(Source {
            text,
            ..Source::default()
        });
    }
});
