//! Chooses the study directory of a sweep that has no study file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cli::load::{self, StudyFile};
use crate::journal;
use crate::spec::{Mode, Spec};

/// `train.tune`, unless that is another study's: then `train-search.tune`, `train-search-2.tune`
/// and so on. A directory that this sweep has begun comes before a free one.
pub fn choose(sweep: &StudyFile, script: &str, command: &str) -> PathBuf {
    let stem = |number: usize| match number {
        0 => script.to_owned(),
        1 => format!("{script}-{command}"),
        _ => format!("{script}-{command}-{number}"),
    };
    let mut first_free = None;
    for number in 0.. {
        let dir = PathBuf::from(stem(number) + ".tune");
        if journal::path(&dir).exists() {
            if is_continued_by(&dir, sweep) {
                return dir;
            }
        } else if !load::is_study_file(&dir.with_extension("toml")) {
            first_free.get_or_insert(dir);
            if number > 0 {
                break;
            }
        }
    }
    first_free.unwrap_or_default()
}

/// A grid only ever runs the cells that it lacks. A search over other parameters is a new one, or
/// the old trials would use up its `trials`.
fn is_continued_by(dir: &Path, sweep: &StudyFile) -> bool {
    // Opening a damaged study says how to repair it.
    let Ok(stored) = journal::read(dir) else {
        return true;
    };
    let names = |spec: &Spec| {
        let parameters = spec.space.parameters.iter();
        BTreeSet::from_iter(parameters.map(|parameter| parameter.name.clone()))
    };
    stored.source.name == sweep.source.name
        && (sweep.spec.mode == Mode::Grid || names(&stored.spec) == names(&sweep.spec))
}

/// The script or the module, not its interpreter: `train` for `python -u scripts/train.py`.
pub fn script_name(command: &[String]) -> String {
    const SCRIPTS: &[&str] = &[
        "py", "sh", "bash", "jl", "R", "r", "js", "ts", "lua", "pl", "rb",
    ];
    let words: Vec<&str> = match command {
        [line] => line.split_whitespace().collect(),
        words => words.iter().map(String::as_str).collect(),
    };
    let stem = |word: &str| Some(Path::new(word).file_stem()?.to_str()?.to_owned());
    let named = words
        .iter()
        .enumerate()
        .find_map(|(position, word)| match word.rsplit_once('.') {
            Some((_, extension)) if SCRIPTS.contains(&extension) && !word.contains(['=', ' ']) => {
                stem(word)
            }
            _ if *word == "-m" && words[..position].iter().any(|word| word.contains("python")) => {
                words[position + 1..]
                    .iter()
                    .take(2)
                    .find(|module| **module != "tune_client")
                    .map(|module| module.to_string())
            }
            _ => None,
        });
    let name = named.or_else(|| stem(words.first()?)).unwrap_or_default();
    let tame = |character: char| {
        if character.is_alphanumeric() || "_-.".contains(character) {
            character
        } else {
            '_'
        }
    };
    let name: String = name
        .trim_start_matches(['-', '.'])
        .chars()
        .take(60)
        .map(tame)
        .collect();
    if name.is_empty() {
        "sweep".to_owned()
    } else {
        name
    }
}
