//! CSV and JSON logs under `[metric] file`: the entries must not depend on how the file is cut into reads.
#![no_main]

use tune::agent::follow::{LogColumns, RowParser};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let columns = LogColumns {
        reward: "r".into(),
        step: (bytes.len() % 4 > 0).then(|| "s".into()),
    };
    let entries = |piece_bytes| {
        let mut parser = RowParser::new(&columns);
        let mut entries: Vec<_> = bytes
            .chunks(piece_bytes)
            .flat_map(|piece| parser.feed(piece))
            .collect();
        entries.extend(parser.finish());
        let (metrics, hint) = (parser.take_other_metrics(), parser.hint());
        // The second half stands for the file that follows a rotation.
        parser.rewind();
        entries.extend(parser.feed(&bytes[bytes.len() / 2..]));
        entries.extend(parser.last_objects());
        (entries, metrics, hint)
    };
    assert_eq!(entries(bytes.len() / 3 + 1), entries(usize::MAX));
});
