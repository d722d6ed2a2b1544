//! The reports that a run's folder keeps: any damage may cost lines, but must not stop a resume.
#![no_main]

use tune::agent::report_log::EarlierReports;
use tune::wire::ReportSource;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let earlier = EarlierReports::parse(bytes, &ReportSource::Socket);
    assert!(earlier.curve.len() <= bytes.split(|byte| *byte == b'\n').count());
});
