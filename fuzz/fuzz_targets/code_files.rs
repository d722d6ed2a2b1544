//! Shell scripts, configs and Hydra programs, as they are searched for the files that they load.
#![no_main]

use std::path::Path;
use std::rc::Rc;

use tune::agent::code::{Invocation, input_files};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let files = ["run.sh", "lib.sh", "a.yaml", "app.py"];
    let read = |path: &Path| {
        files
            .iter()
            .any(|name| path.ends_with(name))
            .then(|| Rc::from(text))
    };
    let invocation = Invocation {
        argv: &["sh", "run.sh", "app.py", "--config", "a.yaml"].map(String::from),
        env: &[],
        workdir: Path::new("/no/such/project"),
        params: text,
        base_config: Some(Path::new("/no/such/project/a.yaml")),
    };
    input_files(&invocation, &read);
});
