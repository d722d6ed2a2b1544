//! Deletes the named files of runs, and the copies of checkpoints that no fork needs any more.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use super::shell::{Folder, Machine, quoted};
use crate::primitives::run_folder::{self, LOG, PARAMS, STAMP};
use crate::study::{Checkpoint, Run, Study};
use crate::wire::ReportSource;

/// As in a shell: `*` stays within one folder, and passes over hidden files.
const SHELL_LIKE: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};
const PATHS_PER_COMMAND: usize = 100;

/// What is to go from which folders.
pub struct Deletion {
    folders: BTreeMap<Machine, BTreeSet<PathBuf>>,
    named: Vec<Pattern>,
    /// The log that `[metric] file` reads the curve from.
    curve: Option<Pattern>,
    study: String,
}

/// The files of one machine that a `Deletion` names.
pub struct Found {
    pub machine: Machine,
    pub files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Deletion {
    /// A run may have left files on several hosts, and `tune fetch` may have copied them here.
    pub fn new(study: &Study, dir: &Path, runs: &[&Run], globs: &[String]) -> Self {
        let mut folders: BTreeMap<Machine, BTreeSet<PathBuf>> = BTreeMap::new();
        for run in runs {
            let attempts = run
                .attempts
                .iter()
                .filter(|attempt| !attempt.place.dir.is_empty());
            let here = Folder {
                machine: Machine::This,
                path: dir.join(run.folder()),
            };
            for folder in attempts
                .map(|attempt| Folder::of(study, dir, run, attempt))
                .chain([here])
            {
                // A run that comes back to a host, or begins anew, moves its earlier folder aside.
                let earlier = (1..run.attempts.len() as u32)
                    .map(|attempt| run_folder::kept_as(&folder.path, attempt));
                let paths = folders.entry(folder.machine).or_default();
                paths.extend(earlier);
                paths.insert(folder.path);
            }
        }
        let curve = match &study.spec.metric.source {
            ReportSource::File { glob, .. } => Pattern::new(glob).ok(),
            _ => None,
        };
        let named = globs
            .iter()
            .filter_map(|glob| Pattern::new(glob).ok())
            .collect();
        Self {
            folders,
            named,
            curve,
            study: study.identity(),
        }
    }

    /// One machine after another, each looked at only when its turn comes.
    pub fn find(&self) -> impl Iterator<Item = anyhow::Result<Found>> {
        self.folders
            .iter()
            .map(|(machine, folders)| self.find_on(machine, folders))
    }

    /// `find` follows no link, not even a run's folder that is one.
    fn find_on(&self, machine: &Machine, run_folders: &BTreeSet<PathBuf>) -> anyhow::Result<Found> {
        let mut script = format!(
            "list() {{ if [ -d \"$1\" ] && {{ [ ! -f \"$1/{STAMP}\" ] || grep -qF '\"{}\"' \"$1/{STAMP}\"; }}; then \
             find \"$1\" -depth -type d -print0 -print0 -o -print0; fi; }}\n",
            self.study
        );
        for folder in run_folders {
            let _ = writeln!(script, "list {}", quoted(folder));
        }
        let listing = machine.run(&script)?;
        let paths: Vec<&[u8]> = listing.split(|byte| *byte == 0).collect();
        let mut found = Found {
            machine: machine.clone(),
            files: Vec::new(),
            folders: Vec::new(),
        };
        // A folder is printed twice, since `find` has no portable way to print a file's kind.
        for printed in paths.chunk_by(|a, b| a == b) {
            let Ok(path) = str::from_utf8(printed[0]).map(Path::new) else {
                continue;
            };
            let run_folder = path
                .ancestors()
                .skip(1)
                .find(|folder| run_folders.contains(*folder));
            let inside = run_folder.and_then(|folder| path.strip_prefix(folder).ok());
            if inside.is_some_and(|inside| self.is_named(inside) && !self.is_protected(inside)) {
                let list = if printed.len() > 1 {
                    &mut found.folders
                } else {
                    &mut found.files
                };
                list.push(path.to_owned());
            }
        }
        Ok(found)
    }

    fn is_named(&self, inside: &Path) -> bool {
        let mut parts = inside.ancestors().filter(|part| *part != Path::new(""));
        parts.any(|part| {
            self.named
                .iter()
                .any(|glob| glob.matches_path_with(part, SHELL_LIKE))
        })
    }

    /// Logs, curves, and what `tune` itself has put there.
    fn is_protected(&self, inside: &Path) -> bool {
        let text = inside.to_string_lossy();
        [LOG, PARAMS].contains(&&*text)
            || text.starts_with(".tune-")
            || inside.starts_with(run_folder::config(""))
            || inside
                .file_name()
                .is_some_and(|name| name.to_string_lossy().contains("tfevents"))
            || self
                .curve
                .as_ref()
                .is_some_and(|glob| glob.matches_path(inside))
    }
}

impl Found {
    pub fn bytes(&self) -> anyhow::Result<u64> {
        let sizes = self.machine.run(&commands("du -k --", &self.files, ""))?;
        let sizes = String::from_utf8_lossy(&sizes);
        let kibibytes = sizes
            .lines()
            .filter_map(|line| line.split_once('\t')?.0.parse::<u64>().ok());
        Ok(kibibytes.sum::<u64>() << 10)
    }

    /// A folder that still holds a protected file stays.
    pub fn delete(&self) -> anyhow::Result<()> {
        if self.files.is_empty() && self.folders.is_empty() {
            return Ok(());
        }
        let files = commands("rm -f --", &self.files, " || exit");
        let folders = commands("rmdir --", &self.folders, " 2>/dev/null");
        self.machine.run(&format!("{files}{folders}true")).map(drop)
    }
}

/// The copies that were saved of some checkpoints.
pub struct SavedCopies(BTreeMap<Machine, Vec<PathBuf>>);

impl SavedCopies {
    pub fn of(study: &Study, dir: &Path, checkpoints: &[Checkpoint]) -> Self {
        let mut copies: BTreeMap<Machine, Vec<PathBuf>> = BTreeMap::new();
        for &checkpoint in checkpoints {
            let folder = Folder::of(
                study,
                dir,
                study.run(checkpoint.run),
                study.attempt_of(checkpoint),
            );
            copies
                .entry(folder.machine)
                .or_default()
                .push(run_folder::saved(&folder.path, checkpoint.attempt));
        }
        Self(copies)
    }

    pub fn delete(&self) -> impl Iterator<Item = anyhow::Result<()>> {
        let delete = |(machine, copies): (&Machine, &Vec<PathBuf>)| {
            machine.run(&commands("rm -rf --", copies, "")).map(drop)
        };
        self.0.iter().map(delete)
    }
}

fn commands(start: &str, paths: &[PathBuf], end: &str) -> String {
    let command = |paths: &[PathBuf]| {
        let words: Vec<String> = paths.iter().map(|path| quoted(path)).collect();
        format!("{start} {}{end}\n", words.join(" "))
    };
    paths.chunks(PATHS_PER_COMMAND).map(command).collect()
}
