//! What a run sends to its socket: each report that is accepted must reach the coordinator unchanged.
#![no_main]

use tune::agent::protocol::{LineSplitter, ParsedLine, RunRequest, parse};
use tune::wire::Report;

const LONGEST_LINE: usize = 300;

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    let mut lines = LineSplitter::new(LONGEST_LINE);
    for piece in stream.chunks(61).chain([&b"\n"[..]]) {
        assert!(lines.buffer().len() <= LONGEST_LINE);
        lines.buffer().extend_from_slice(piece);
        while let Some(line) = lines.next_line() {
            if let Some(ParsedLine {
                request: Ok(RunRequest::Report(report)),
                ..
            }) = parse(line)
            {
                let sent = serde_json::to_vec(&report).unwrap();
                assert_eq!(serde_json::from_slice::<Report>(&sent).unwrap(), report);
            }
        }
    }
});
