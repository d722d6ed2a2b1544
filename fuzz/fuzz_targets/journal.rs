//! A journal: it folds into a study or names its damage, and the same with a torn line added.
#![no_main]

use tune::journal::fold;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let whole = fold(bytes).map_err(|error| error.to_string());
    if let Ok(Some(study)) = whole
        && bytes.ends_with(b"\n")
    {
        assert!(fold(&[bytes, br#"{"at": 1"#].concat()).unwrap() == Some(study));
    }
});
