//! The modules and configs that a running Python loads from the project.
//!
//! `sitecustomize.py` appends a line for each to a file: `imported`, `read` or `written`, its
//! digest, the time of its last modification in nanoseconds, and its path.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{CodeIdentifier, imports, roles};
use crate::agent::logs::GrowingFile;
use crate::wire::Code;

const SITECUSTOMIZE: &str = include_str!("sitecustomize.py");
/// A run that loads more than this has installed packages where they look like its own.
const MOST_FILES: usize = 2_000;
/// If no Python has told of a file after this long, none is expected to.
const PYTHON_START: Duration = Duration::from_secs(5);

/// Puts `sitecustomize.py` in a folder that is on every run's `PYTHONPATH`.
pub fn install(folder: &Path) -> io::Result<()> {
    let path = folder.join("sitecustomize.py");
    if fs::read(&path).is_ok_and(|found| found == SITECUSTOMIZE.as_bytes()) {
        return Ok(());
    }
    // Runs on other hosts may be importing it, so it is put in place only once it is whole.
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(SITECUSTOMIZE.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

pub struct LoadedCode {
    /// What was known before the command started.
    named: Code,
    started: SystemTime,
    workdir: PathBuf,
    record: GrowingFile,
    unfinished_line: Vec<u8>,
    files: BTreeMap<String, String>,
    outputs: BTreeSet<String>,
    /// The script's imports by its text, for a Python that does not load `sitecustomize.py`.
    guessed: Option<BTreeMap<String, String>>,
    told: Option<Code>,
}

impl LoadedCode {
    pub fn new(named: Code, started: SystemTime, workdir: PathBuf, record: PathBuf) -> Self {
        Self {
            named,
            started,
            workdir,
            record: GrowingFile {
                path: record,
                offset: 0,
            },
            unfinished_line: Vec::new(),
            files: BTreeMap::new(),
            outputs: BTreeSet::new(),
            guessed: None,
            told: None,
        }
    }

    /// The attempt's code, if more of it is known than at the last call. `has_run` says that the
    /// script has surely started.
    pub fn news(&mut self, identifier: &CodeIdentifier, has_run: bool) -> Option<Code> {
        let mut files = if self.record.read(usize::MAX, &mut self.unfinished_line) > 0 {
            self.take_lines(identifier);
            self.files.clone()
        } else if self.record.offset == 0
            && self.guessed.is_none()
            && (has_run || self.started.elapsed().is_ok_and(|age| age > PYTHON_START))
        {
            let guessed = imports::guess(identifier, &self.named, &self.workdir);
            self.guessed.insert(guessed).clone()
        } else {
            return None;
        };
        for (name, digest) in &self.named.files {
            files.entry(name.clone()).or_insert_with(|| digest.clone());
        }
        files.retain(|name, _| !self.outputs.contains(name));
        let code = Code {
            files,
            outputs: self.outputs.clone(),
            ..self.named.clone()
        };
        if code == *self.told.as_ref().unwrap_or(&self.named) {
            return None;
        }
        Some(self.told.insert(code).clone())
    }

    fn take_lines(&mut self, identifier: &CodeIdentifier) {
        let whole = memchr::memrchr(b'\n', &self.unfinished_line).map_or(0, |end| end + 1);
        let lines = Vec::from_iter(self.unfinished_line.drain(..whole));
        for line in String::from_utf8_lossy(&lines).lines() {
            let [usage, digest, modified, path] = Vec::from_iter(line.splitn(4, ' '))[..] else {
                continue;
            };
            let Some(name) = identifier.name_in_project(Path::new(path)) else {
                continue;
            };
            let is_config = || {
                let has_folder =
                    Path::new(path).parent() != Some(&self.workdir) && name.contains('/');
                roles::is_opened_config(&name, has_folder)
            };
            if self.files.len() + self.outputs.len() >= MOST_FILES
                || (usage != "imported" && !is_config())
            {
                continue;
            }
            if usage == "written" {
                self.outputs.insert(name);
                continue;
            }
            let modified = Duration::from_nanos(modified.parse().unwrap_or_default());
            let is_new =
                (self.started..SystemTime::now()).contains(&(SystemTime::UNIX_EPOCH + modified));
            // A file that is written after the start, and never was code, is the run's own work.
            let mut known = identifier.loaded.borrow_mut();
            if !is_new || known.contains(&name) {
                known.insert(name.clone());
                self.files.entry(name).or_insert_with(|| digest.to_owned());
            }
        }
    }
}

impl Drop for LoadedCode {
    fn drop(&mut self) {
        if self.record.offset > 0 {
            let _ = fs::remove_file(&self.record.path);
        }
    }
}
