//! A script's output under `[metric] pattern`: the reports must not depend on how the output is cut into reads.
#![no_main]

use std::sync::LazyLock;

use tune::agent::follow::{Matcher, Pattern};

static PATTERN: LazyLock<Pattern> =
    LazyLock::new(|| Pattern::new(r"(step (?<step>\S+) )?reward (?<reward>\S+)").unwrap());

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    let reports = |piece_bytes| {
        let (mut matcher, mut found) = (Matcher::new(&PATTERN), Vec::new());
        output.chunks(piece_bytes).for_each(|piece| matcher.feed(piece, &mut found));
        found
    };
    assert_eq!(reports(7), reports(usize::MAX));
});
