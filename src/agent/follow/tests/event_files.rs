use proptest::prelude::*;

use crate::agent::follow::events::masked_crc;
use crate::agent::follow::files::{Baseline, FileSet};
use crate::agent::follow::findings::{Findings, ReportReader};
use crate::agent::follow::merge::FolderReader;
use crate::agent::follow::tensorboard::EventFiles;
use crate::agent::follow::{Stopped, read_records, tagged_values};
use crate::wire::ReportSource;

fn record(event: &[u8]) -> Vec<u8> {
    let length = (event.len() as u64).to_le_bytes();
    [&length[..], &masked_crc(&length), event, &masked_crc(event)].concat()
}

/// An `Event` with a step below 128 and one `simple_value` tagged `r`.
fn event(step: u8, value: f32) -> Vec<u8> {
    [
        &[0x10, step, 0x2a, 10, 0x0a, 8, 0x0a, 1, b'r', 0x15][..],
        &value.to_le_bytes(),
    ]
    .concat()
}

fn scalars(bytes: &[u8]) -> (Vec<(i64, f64)>, usize, Stopped) {
    let mut values = Vec::new();
    let (used, stopped) = read_records(bytes, |record| {
        values.extend(record.into_iter().flat_map(tagged_values))
    });
    (
        values
            .iter()
            .filter_map(|value| Some((value.step, value.scalar?)))
            .collect(),
        used,
        stopped,
    )
}

fn file(steps: &[u8]) -> Vec<u8> {
    steps
        .iter()
        .flat_map(|step| record(&event(*step, 0.5)))
        .collect()
}

fn read_folders(wanted: &str, files: &[(&str, Vec<u8>)]) -> (Vec<f64>, Findings) {
    let root = tempfile::tempdir().unwrap();
    let baseline = Baseline::record(root.path(), 0, false, &ReportSource::Socket);
    for (folder, bytes) in files {
        std::fs::create_dir_all(root.path().join(folder)).unwrap();
        std::fs::write(
            root.path().join(folder).join("events.out.tfevents.1"),
            bytes,
        )
        .unwrap();
    }
    let mut reader = FolderReader::new(
        EventFiles::new(wanted),
        &FileSet::EventFiles,
        root.path(),
        baseline,
    );
    let mut found = Findings::default();
    while found.unreadable.is_none() && reader.read(true, &mut found) {}
    (
        found
            .reports
            .iter()
            .map(|report| report.0.as_f64())
            .collect(),
        found,
    )
}

#[test]
fn a_file_cut_at_any_byte_gives_its_whole_records() {
    let file = [record(&event(1, 0.1)), record(&event(2, -2.5))].concat();
    let all = [(1, 0.1), (2, -2.5)];
    for cut in 0..=file.len() {
        let (found, used, stopped) = scalars(&file[..cut]);
        assert_eq!((&found[..], used), (&all[..cut / 30], cut / 30 * 30));
        assert!(matches!(stopped, Stopped::Needs(length) if length > cut - used));
    }
}

#[test]
fn folders_make_one_curve_in_the_order_of_their_steps_without_a_lone_point() {
    let (steps, found) = read_folders(
        "r",
        &[
            ("a", file(&[3, 4])),
            ("b", file(&[0, 2])),
            ("b/hparams", file(&[0])),
        ],
    );
    assert_eq!((steps, found.unreadable), (vec![0.0, 2.0, 3.0, 4.0], None));
    assert_eq!(read_folders("r", &[("hparams", file(&[0]))]).0, [0.0]);
}

#[test]
fn a_lone_point_does_not_replace_the_curve_of_an_earlier_attempt() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(root.path().join("events.out.tfevents.1"), file(&[1, 2])).unwrap();
    let baseline = Baseline::record(root.path(), 0, true, &ReportSource::Tensorboard("r".into()));
    std::fs::create_dir(root.path().join("hparams")).unwrap();
    std::fs::write(
        root.path().join("hparams/events.out.tfevents.2"),
        file(&[0]),
    )
    .unwrap();
    let mut reader = FolderReader::new(
        EventFiles::new("r"),
        &FileSet::EventFiles,
        root.path(),
        baseline,
    );
    let mut found = Findings::default();
    while reader.read(true, &mut found) {}
    assert_eq!(found, Findings::default());
}

#[test]
fn a_copy_of_an_event_file_is_no_second_curve() {
    let (steps, found) = read_folders("r", &[("best", file(&[1, 2])), ("logs", file(&[1, 2, 3]))]);
    assert_eq!((steps, found.unreadable), (vec![1.0, 2.0, 3.0], None));
}

#[test]
fn folders_that_overlap_are_refused_unless_the_tag_names_one() {
    let other = |steps: &[u8]| {
        steps
            .iter()
            .flat_map(|step| record(&event(*step, 0.25)))
            .collect::<Vec<u8>>()
    };
    for (first, second) in [
        (file(&[0, 1]), other(&[0, 1])),
        (file(&[2, 6]), file(&[4])),
        (file(&[0]), other(&[0])),
    ] {
        let (steps, found) = read_folders("r", &[("fit/train", first), ("fit/val", second)]);
        let cause = found.unreadable.unwrap();
        assert!(
            steps.is_empty()
                && cause.contains("`fit/train` and `fit/val`")
                && cause.contains("\"val/r\""),
            "{cause}"
        );
    }
    let files = [
        ("", file(&[1, 2])),
        ("fit/val", file(&[1, 3])),
        ("fit/interval", file(&[1, 4])),
    ];
    for (wanted, last) in [
        ("./r", 2.0),
        ("val/r", 3.0),
        ("fit/val/r", 3.0),
        ("./fit/interval/r", 4.0),
    ] {
        assert_eq!(read_folders(wanted, &files).0, [1.0, last], "{wanted}");
    }
}

#[test]
fn damage_in_a_file_with_the_tag_is_a_doubt() {
    for (place, expected) in [(50, vec![1.0, 3.0]), (30, vec![1.0])] {
        let mut damaged = file(&[1, 2, 3]);
        damaged[place] ^= 1;
        let (steps, found) = read_folders(
            "r",
            &[("a", damaged), ("b", b"not an event file at all".into())],
        );
        assert_eq!(
            (steps, found.doubts.len(), found.doubts[0].dropped),
            (expected, 1, 1)
        );
    }
}

proptest! {
    #![proptest_config(crate::agent::testing::property_config())]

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
        prop_assert_eq!((found.last(), used), (Some(&(9, 1.0)), file.len()));
    }
}
