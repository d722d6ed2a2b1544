//! Sweeps of W&B and Hydra. Nothing in one can break out of its string or comment in the study file.
#![no_main]

use tune::spec::Source;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(imported) = tune::import::import_sweep(text) else {
        return;
    };
    match tune::config_file::Format::Toml.parse(&imported.study) {
        Ok(study) => {
            let keys = [
                "command",
                "mode",
                "trials",
                "direction",
                "target",
                "study_seed",
                "space",
                "args",
                "sampler",
                "pruner",
            ];
            assert!(
                study
                    .entries(study.root())
                    .keys()
                    .all(|key| keys.contains(key))
            );
        }
        // A nested parameter and a dotted one may have the same name.
        Err(error) => assert!(
            error.cause.contains("duplicate"),
            "{error}\n{}",
            imported.study
        ),
    }
    tune_fuzz::check_study(Source {
        text: imported.study,
        ..Source::default()
    });
});
