//! Keeps the modules to what `docs/architecture.md` says of them.

use std::path::Path;

/// Each module with the others that it may use.
const PURE: &[(&str, &[&str])] = &[
    ("wire", &[]),
    ("space", &[]),
    ("spec", &["space", "wire"]),
    ("study", &["space", "spec", "wire"]),
    ("sampler", &["space", "spec", "study", "wire"]),
    ("pruner", &["space", "spec", "study", "wire"]),
    ("engine", &["pruner", "sampler", "space", "spec", "study", "wire"]),
    ("view", &["space", "spec", "study", "wire"]),
];

const EFFECTS: &[&str] = &[
    "std::fs",
    "std::io",
    "std::net",
    "std::os",
    "std::process",
    "std::thread",
    "std::env",
    "Instant",
    "SystemTime",
    "UNIX_EPOCH",
    "tokio",
    "libc",
    "rustix",
    "getrandom",
    "glob::glob",
    "print!",
    "println!",
    "dbg!",
];

/// Each line of a module's code with its place, comments and tests left out.
fn code(path: &Path) -> Vec<(String, String)> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Vec::new();
    }
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| code(&entry.unwrap().path())).collect();
    }
    let text = if path.extension().is_some_and(|kind| kind == "rs") {
        std::fs::read_to_string(path).unwrap()
    } else {
        String::new()
    };
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
    let lines = product.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with("//"));
    lines.map(|(line, number)| (format!("{}:{number}", path.display()), line.to_owned())).collect()
}

fn module(name: &str) -> Vec<(String, String)> {
    let lines = code(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name));
    assert!(!lines.is_empty(), "{name} has no code");
    lines
}

#[test]
fn pure_modules_do_no_io() {
    for (place, line) in PURE.iter().flat_map(|(name, _)| module(name)) {
        assert!(!EFFECTS.iter().any(|effect| line.contains(effect)), "{place}: {line}");
    }
}

#[test]
fn modules_use_only_those_below_them() {
    let others: &[(&str, &[&str])] = &[("agent", &["wire"]), ("journal", &["study", "wire"])];
    for (name, allowed) in PURE.iter().chain(others) {
        for (place, line) in module(name) {
            for path in line.split("crate::").skip(1) {
                let mut used = path.trim_start_matches('{').split([':', ';', ',', '}']);
                let used = used.next().unwrap_or_default();
                assert!(used == *name || allowed.contains(&used), "{place}: {line}");
            }
        }
    }
}
