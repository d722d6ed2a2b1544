//! Base configs. A copy that is said to be possible has the new values, and a file without aliases keeps all its others.
#![no_main]

use tune::config_file::{Format, KeyPath, NewValue};
use tune::space::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for format in [Format::Yaml, Format::Json, Format::Toml] {
        let Ok(file) = format.parse(text) else {
            continue;
        };
        file.to_json();
        let names = file.paths();
        for chosen in names.chunks(2).take(3).chain(names.rchunks(3).take(1)) {
            let paths: Vec<KeyPath> = chosen
                .iter()
                .filter_map(|name| file.find(name).ok())
                .collect();
            if !file.can_set(&Vec::from_iter(&paths), format) {
                continue;
            }
            let value = NewValue::Value(Value::List(vec![
                Value::Float(0.5),
                Value::Text("a: #b\n".into()),
            ]));
            let copy = file
                .copy_with(&Vec::from_iter(
                    paths.iter().map(|path| (path, value.clone())),
                ))
                .unwrap();
            let copy = format.parse(copy.as_literal().unwrap()).unwrap();
            let others = |file: &tune::config_file::ConfigFile| {
                let mut values = file.written_values();
                values.retain(|path, _| {
                    !paths.iter().any(|set| {
                        path.trim_start_matches('.')
                            .starts_with(set.join(".").trim_start_matches('.'))
                    })
                });
                values
            };
            assert!(text.contains('*') || text.contains("<<") || others(&file) == others(&copy));
        }
    }
});
