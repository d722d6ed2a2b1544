//! Placeholders and word splitting, with no TOML in the fuzzer's way: lines go into `command`, `style` and a constant.
#![no_main]

use serde_json::json;
use tune::spec::Source;

libfuzzer_sys::fuzz_target!(|input: &str| {
    // A JSON string is a TOML string too.
    let mut lines = input.splitn(3, '\n');
    let [command, style, constant] =
        ["train", "hydra", "x"].map(|usual| json!(lines.next().unwrap_or(usual)));
    for shell in [false, true] {
        let text = format!(
            "command = {command}\nshell = {shell}\ntrials = 1\nargs.style = {style}\nenv.A = {constant}\n\
             [space]\nlr = {{ uniform = [0, 1] }}\nname = [\"a b\", \"it's\"]\nout = {constant}\n"
        );
        tune_fuzz::check_study(Source {
            text,
            ..Source::default()
        });
    }
});
