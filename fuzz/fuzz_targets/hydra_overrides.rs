//! The value of a Hydra override, and the study that it becomes an entry of.
#![no_main]

use tune::spec::hydra::Values;
use tune::spec::{Mode, Source};

libfuzzer_sys::fuzz_target!(|input: &str| {
    if let Ok(entry) = Values::parse(input).and_then(|values| values.space_entry("+", Mode::Search))
    {
        let text =
            format!("command = 'app'\ntrials = 1\nargs.style = 'hydra'\nspace.x = {entry}\n");
        tune_fuzz::check_study(Source {
            text,
            ..Source::default()
        });
    }
});
