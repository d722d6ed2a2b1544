use proptest::prelude::*;

use super::events::masked_crc;
use super::*;
use crate::wire::Reward;

const WITH_STEP: &str = r"step (?<step>\S+) reward (?<reward>\S+)";

fn matches(pattern: &str, pieces: &[&[u8]]) -> Vec<(u64, f64)> {
    let (pattern, mut found) = (Pattern::new(pattern).unwrap(), Vec::new());
    let mut matcher = Matcher::new(&pattern);
    pieces.iter().for_each(|piece| matcher.feed(piece, &mut found));
    found.into_iter().map(|Report(step, reward, _)| (step.as_whole().unwrap(), reward.0)).collect()
}

#[test]
fn numbers_are_read_as_people_print_them() {
    let cases = [
        ("1,000", "1,234.5", Some((1000, 1234.5))),
        ("1e3", "-1e-3,", Some((1000, -0.001))),
        ("2_000", "−3.", Some((2000, -3.0))),
        ("1.1k", "-inf", Some((1100, f64::NEG_INFINITY))),
        ("2M", "93.5%", Some((2_000_000, 93.5))),
        ("\x1b[1m7\x1b[0m", "\x1b[32;1m+.5\x1b[m", Some((7, 0.5))),
        ("1", "1,5", None),
        ("1", "0,125", None),
        ("1.5", "1", None),
        ("-1", "1", None),
        ("nan", "1", None),
    ];
    for (step, reward, expected) in cases {
        let line = format!("step {step} reward {reward}\n");
        assert_eq!(matches(WITH_STEP, &[line.as_bytes()]), Vec::from_iter(expected), "{line}");
    }
}

#[test]
fn matches_are_counted_but_a_line_drawn_over_itself_is_not() {
    let output = b"r=1\r\nr=1\n\r10% r=2\r10% r=2\r20% r=2\r20% r=2\nr=3 r=4\n";
    assert_eq!(matches(r"r=(?<reward>\d)", &[output]), [(1, 1.0), (2, 1.0), (3, 2.0), (4, 2.0), (5, 3.0), (6, 4.0)]);
}

fn record(event: &[u8]) -> Vec<u8> {
    let length = (event.len() as u64).to_le_bytes();
    [&length[..], &masked_crc(&length), event, &masked_crc(event)].concat()
}

/// An `Event` with a step below 128 and one `simple_value` tagged `r`.
fn event(step: u8, value: f32) -> Vec<u8> {
    [&[0x10, step, 0x2a, 10, 0x0a, 8, 0x0a, 1, b'r', 0x15][..], &value.to_le_bytes()].concat()
}

fn scalars(bytes: &[u8]) -> (Vec<Report>, usize, Stopped) {
    let mut found = Vec::new();
    let (used, stopped) = Scalars::new("r").read(bytes, &mut found);
    (found, used, stopped)
}

#[test]
fn a_file_cut_at_any_byte_gives_its_whole_records() {
    let file = [record(&event(1, 0.1)), record(&event(2, -2.5))].concat();
    let all = [Report(1.into(), Reward(0.1), None), Report(2.into(), Reward(-2.5), None)];
    for cut in 0..=file.len() {
        let (found, used, stopped) = scalars(&file[..cut]);
        assert_eq!((&found[..], used), (&all[..cut / 30], cut / 30 * 30));
        assert!(matches!(stopped, Stopped::Needs(length) if length > cut - used));
    }
}

proptest! {
    #![proptest_config(crate::agent::property_config())]

    #[test]
    fn matches_do_not_depend_on_where_the_output_is_cut(
        output in "(step [0-9] reward [0-9.]{1,3}|\r|\n| |\x1b\\[1m|é){0,30}",
        cut: prop::sample::Index,
    ) {
        let (front, back) = output.as_bytes().split_at(cut.index(output.len() + 1));
        prop_assert_eq!(matches(WITH_STEP, &[front, back]), matches(WITH_STEP, &[output.as_bytes()]));
    }

    #[test]
    fn a_damaged_record_gives_no_value(value: f32, place: prop::sample::Index, flip in 1..=255u8) {
        let mut damaged = record(&event(1, value));
        *place.get_mut(&mut damaged) ^= flip;
        prop_assert_eq!(scalars(&damaged).0, []);
    }

    #[test]
    fn a_record_that_is_no_event_does_not_hide_the_next(junk: Vec<u8>) {
        let file = [record(&junk), record(&event(9, 1.0))].concat();
        let (found, used, _) = scalars(&file);
        prop_assert_eq!((found.last(), used), (Some(&Report(9.into(), Reward(1.0), None)), file.len()));
    }
}
