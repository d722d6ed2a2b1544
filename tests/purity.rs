//! Keeps the modules to the table in `docs/architecture.md`, and the files free of import circles.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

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
    "tracing",
    "print!",
    "println!",
    "dbg!",
];

/// A file's place in the crate, such as `["engine", "scheduler"]` for `src/engine/scheduler/mod.rs`.
type ModulePath = Vec<String>;

/// Each file's code, with comments and tests left out.
static FILES: LazyLock<BTreeMap<ModulePath, String>> = LazyLock::new(|| {
    let mut files = BTreeMap::new();
    read_folder(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        &[],
        &mut files,
    );
    let test_only = Regex::new(r"#\[cfg\(test\)\]\s*(?:pub(?:\(\w+\))? )?mod (\w+);").unwrap();
    let declared = files.iter().flat_map(|(parent, code)| {
        test_only
            .captures_iter(code)
            .map(|found| child(parent, &found[1]))
    });
    let tests: Vec<ModulePath> = declared.collect();
    files.retain(|path, _| !tests.iter().any(|test| path.starts_with(test)));
    files
});

fn child(parent: &[String], name: &str) -> ModulePath {
    [parent, &[name.to_owned()]].concat()
}

fn read_folder(folder: &Path, module: &[String], files: &mut BTreeMap<ModulePath, String>) {
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let name = path.file_stem().unwrap().to_str().unwrap();
        if path.is_dir() {
            read_folder(&path, &child(module, name), files);
        } else if path.extension().is_some_and(|kind| kind == "rs")
            && !(module.is_empty() && name == "main")
        {
            let text = std::fs::read_to_string(&path).unwrap();
            let product = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap_or_default();
            let code: Vec<&str> = product
                .lines()
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect();
            let is_root = name == "mod" || name == "lib";
            files.insert(
                if is_root {
                    module.to_vec()
                } else {
                    child(module, name)
                },
                code.join("\n"),
            );
        }
    }
}

/// `a::{b, c::{d}}` as `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<String> {
    let Some((prefix, inner)) = tree.split_once('{') else {
        return vec![tree.trim().to_owned()];
    };
    let mut depth = 0;
    let branches = inner.trim_end().strip_suffix('}').unwrap().split(|letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    });
    branches
        .flat_map(expand)
        .filter(|leaf| !leaf.is_empty())
        .map(|leaf| format!("{}{leaf}", prefix.trim()))
        .collect()
}

static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(pub(?:\(\w+\))? )?use ([^;]+);").unwrap());

/// The file that defines what this path names, following re-exports. `None` for what is outside the crate.
fn resolve(from: &[String], path: &str) -> Option<ModulePath> {
    let mut module = from.to_vec();
    for (position, segment) in path.split(" as ").next()?.split("::").enumerate() {
        match segment {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ if FILES.contains_key(&child(&module, segment)) => module.push(segment.to_owned()),
            _ if position == 0 => return None,
            _ => return Some(origin(&module, segment).unwrap_or(module)),
        }
    }
    Some(module)
}

/// Where a module gets this name from, unless it defines it.
fn origin(module: &[String], name: &str) -> Option<ModulePath> {
    let mut imports = USE
        .captures_iter(&FILES[module])
        .flat_map(|found| expand(&found[2]));
    imports.find_map(|import| match import.strip_suffix('*') {
        Some(prefix) => {
            resolve(module, &format!("{prefix}{name}")).filter(|file| FILES[file].contains(name))
        }
        None => (import.rsplit([':', ' ']).next() == Some(name))
            .then(|| resolve(module, &import))
            .flatten(),
    })
}

/// The files that a file needs. A re-export alone is no need.
fn imports(file: &ModulePath) -> BTreeSet<ModulePath> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[a-z_][a-z_0-9]*(?:::[A-Za-z_0-9]+)+").unwrap());
    let (code, rest) = (&FILES[file], USE.replace_all(&FILES[file], ""));
    let words: BTreeSet<&str> = rest
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .collect();
    let is_needed = |is_public: bool, path: &String| {
        !is_public || words.contains(path.rsplit([':', ' ']).next().unwrap())
    };
    let used = USE.captures_iter(code).flat_map(|found| {
        let is_reexport = found.get(1).is_some();
        expand(&found[2])
            .into_iter()
            .filter(move |path| is_needed(is_reexport, path))
    });
    let paths = used.chain(PATH.find_iter(&rest).map(|found| found.as_str().to_owned()));
    paths
        .filter_map(|path| resolve(file, &path))
        .filter(|other| other != file)
        .collect()
}

/// The rows of the table of modules: each module, whether it is pure, and the modules that it may use.
fn table() -> BTreeMap<String, (bool, BTreeSet<String>)> {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/architecture.md"))
            .unwrap();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| Module in `src/`"))
        .skip(2);
    let names = |cell: &str| {
        cell.split('`')
            .skip(1)
            .step_by(2)
            .map(str::to_owned)
            .collect::<BTreeSet<_>>()
    };
    let mut table: BTreeMap<String, (bool, BTreeSet<String>)> = BTreeMap::new();
    for row in rows.take_while(|line| line.starts_with('|')) {
        let [_, modules, _, is_pure, uses, _] = row.split('|').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let uses = if uses.trim() == "all above" {
            table.keys().cloned().collect()
        } else {
            names(uses)
        };
        assert!(
            uses.iter().all(|used| table.contains_key(used)),
            "a module uses one that is listed below it: {row}"
        );
        table.extend(
            names(modules)
                .into_iter()
                .map(|module| (module, (is_pure.trim() == "yes", uses.clone()))),
        );
    }
    table
}

#[test]
fn the_table_lists_every_module() {
    let modules: BTreeSet<&String> = FILES.keys().filter_map(|file| file.first()).collect();
    assert_eq!(table().keys().collect::<BTreeSet<_>>(), modules);
}

#[test]
fn pure_modules_do_no_io() {
    let table = table();
    for (file, code) in FILES
        .iter()
        .filter(|(file, _)| file.first().is_some_and(|module| table[module].0))
    {
        // `use std::{fs, io}` spells out neither `std::fs` nor `std::io`.
        let imported: Vec<String> = USE
            .captures_iter(code)
            .flat_map(|found| expand(&found[2]))
            .collect();
        let code = format!("{code} {}", imported.join(" "));
        let found: Vec<_> = EFFECTS
            .iter()
            .filter(|effect| code.contains(**effect))
            .collect();
        assert!(found.is_empty(), "{} mentions {found:?}", file.join("/"));
    }
}

#[test]
fn modules_use_only_what_the_table_allows() {
    let (table, path) = (table(), Regex::new(r"crate::(\w+)").unwrap());
    let mut faults = BTreeSet::new();
    for (file, code) in FILES.iter().filter(|(file, _)| !file.is_empty()) {
        let imported = USE
            .captures_iter(code)
            .flat_map(|found| expand(&found[2]))
            .collect::<Vec<_>>()
            .join(" ");
        let used = path
            .captures_iter(code)
            .chain(path.captures_iter(&imported))
            .map(|found| found[1].to_owned());
        let forbidden = used.filter(|used| *used != file[0] && !table[&file[0]].1.contains(used));
        faults.extend(forbidden.map(|used| format!("{} uses {used}", file.join("/"))));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left: BTreeMap<&ModulePath, BTreeSet<ModulePath>> =
        FILES.keys().map(|file| (file, imports(file))).collect();
    assert!(
        left.values().map(BTreeSet::len).sum::<usize>() > 2 * left.len(),
        "the imports were not understood"
    );
    // What remains when the files at either end of a chain are taken away again and again lies on circles.
    loop {
        let imported: BTreeSet<ModulePath> = left.values().flatten().cloned().collect();
        let files: BTreeSet<&ModulePath> = left.keys().copied().collect();
        left.values_mut()
            .for_each(|needs| needs.retain(|file| files.contains(file)));
        left.retain(|file, needs| !needs.is_empty() && imported.contains(*file));
        if left.len() == files.len() {
            break;
        }
    }
    let joined = |needs: &BTreeSet<ModulePath>| {
        needs
            .iter()
            .map(|file| file.join("/"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let circles: Vec<_> = left
        .iter()
        .map(|(file, needs)| format!("{} -> {}", file.join("/"), joined(needs)))
        .collect();
    assert!(circles.is_empty(), "{circles:#?}");
}
