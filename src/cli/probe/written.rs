//! Finds the files that a run has written, in its own folder and outside it.

use std::collections::{BTreeSet, VecDeque};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Probe;
use crate::cli::load;
use crate::journal;

/// A project may hold a data set of millions of files. Its shallow folders are searched first.
const SEARCH_TIME: Duration = Duration::from_secs(2);
const SHOWN_FILES: usize = 5;
const TOOLS_FOLDERS: [&str; 4] = [".git", "__pycache__", "node_modules", "site-packages"];

pub fn inside(probe: &Probe) -> Vec<PathBuf> {
    changed_under(vec![probe.folder.clone()], probe)
}

/// Those in the study file's folder, in the run's `workdir`, and at any path that its command names.
pub fn outside(probe: &Probe) -> Vec<PathBuf> {
    let mut places = vec![probe.root.clone()];
    if let Some(started) = &probe.started {
        let workdir = Path::new(&started.workdir);
        let values = started.command[1..]
            .iter()
            .flat_map(|word| word.rsplit('=').next());
        let paths = values.filter(|value| value.starts_with('/') || value.starts_with("../"));
        places.extend(paths.flat_map(|path| workdir.join(path).canonicalize()));
        places.push(workdir.to_owned());
    }
    places.retain(|place| !place.starts_with(probe.dir.path()) && place.parent().is_some());
    changed_under(places, probe)
}

fn changed_under(places: Vec<PathBuf>, probe: &Probe) -> Vec<PathBuf> {
    let began = Instant::now();
    let own_output = ["/dev/stdout", "/dev/stderr"].map(|name| std::fs::metadata(name).ok());
    let is_runs_work = |facts: &Metadata| {
        let is_same = |other: &Metadata| (other.dev(), other.ino()) == (facts.dev(), facts.ino());
        facts.is_file()
            && facts.modified().is_ok_and(|time| time > probe.created)
            && !own_output.iter().flatten().any(is_same)
    };
    let mut changed = BTreeSet::new();
    let mut open = VecDeque::from(places);
    while let Some(path) = open.pop_front()
        && began.elapsed() < SEARCH_TIME
    {
        match path.symlink_metadata() {
            Ok(facts) if facts.is_dir() && !is_someone_elses(&path, probe) => {
                let entries = path.read_dir().into_iter().flatten().flatten();
                let in_time = entries.take_while(|_| began.elapsed() < SEARCH_TIME);
                open.extend(in_time.map(|entry| entry.path()));
            }
            Ok(facts) if is_runs_work(&facts) => drop(changed.insert(path)),
            _ => {}
        }
    }
    Vec::from_iter(changed)
}

fn is_someone_elses(folder: &Path, probe: &Probe) -> bool {
    TOOLS_FOLDERS.iter().any(|name| folder.ends_with(name))
        || folder == probe.dir.path()
        || journal::path(folder).exists()
}

/// `None` if the run has written nothing outside its folder.
pub fn advice(probe: &Probe) -> Option<String> {
    let files = outside(probe);
    let mut names = Vec::from_iter(
        files
            .iter()
            .take(SHOWN_FILES)
            .map(|path| load::as_typed(path)),
    );
    if files.len() > SHOWN_FILES {
        names.push(format!("and {} more", files.len() - SHOWN_FILES));
    }
    (!files.is_empty()).then(|| {
        format!(
            "It wrote outside its folder, where parallel runs may overwrite each other: {}. Pass \
             {{tune.dir}} as its output folder, or set `workdir = \"{{tune.dir}}\"` under [run].",
            names.join(", ")
        )
    })
}
