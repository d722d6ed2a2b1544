//! A script's output under `[metric] pattern`: the reports must not depend on how the output is cut into reads.
#![no_main]

use std::sync::LazyLock;

use tune::agent::follow::{Findings, Matcher, Pattern};

static PATTERNS: LazyLock<[Pattern; 5]> = LazyLock::new(|| {
    [
        (r"(step (?<step>\S+) )?reward (?<reward>\S+)", None),
        (
            r"step (?<step>\d+).*?(?<reward>[\d.]+)( kl (?<kl>.+))?",
            None,
        ),
        (r"reward (?<reward>.*)", Some(r"step (?<step>\S+)")),
        (r"^reward (?<reward>\d+\.\d+)", Some(r"step (?<step>\d+):")),
        (r"(?s)reward (?<reward>\S+).*step (?<step>\d+)", None),
    ]
    .map(|(pattern, step_pattern)| Pattern::new(pattern, step_pattern).unwrap())
});

libfuzzer_sys::fuzz_target!(|output: &[u8]| {
    for pattern in PATTERNS.iter() {
        let findings = |piece_bytes| {
            let (mut matcher, mut found) = (Matcher::new(pattern), Findings::default());
            output
                .chunks(piece_bytes)
                .for_each(|piece| matcher.feed(piece, &mut found));
            matcher.finish(&mut found);
            found
        };
        assert_eq!(findings(7), findings(usize::MAX));
    }
});
