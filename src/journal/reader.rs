//! Folds a journal into a study, while its owner may be writing.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{FORMAT, Header, JournalError, migrations};
use crate::study::{Record, Study};

/// Far above any record that `tune` writes, and low enough that a wrong file cannot use up the memory.
const LONGEST_LINE: u64 = 256 << 20;

/// The good part of a journal.
#[derive(Default)]
pub struct Fold {
    pub study: Option<Study>,
    pub bytes: u64,
    /// The version that the first line names.
    pub format: u32,
    /// If that is an older one: the good part in today's format, without a header.
    pub migrated: Vec<u8>,
    lines: u64,
}

impl Fold {
    /// Takes every whole line. A last line without its newline is torn, and left out.
    pub(super) fn extend(
        &mut self,
        mut input: impl BufRead,
        path: &Path,
    ) -> Result<(), JournalError> {
        if self.lines == 0 {
            let mut line = Vec::new();
            if !read_line(&mut input, &mut line, path)? {
                return Ok(());
            }
            let Header { format } = parse(&line).map_err(|cause| self.damage(path, cause))?;
            if format > FORMAT {
                return Err(JournalError::TooNew {
                    path: path.to_owned(),
                    format,
                });
            }
            self.format = format;
            self.count(&line);
        }
        if self.format < FORMAT {
            return self.migrate(input, path);
        }
        self.take_records(input, path)
    }

    fn take_records(&mut self, mut input: impl BufRead, path: &Path) -> Result<(), JournalError> {
        let mut line = Vec::new();
        while read_line(&mut input, &mut line, path)? {
            let applied = parse(&line).and_then(|record| self.apply(record));
            applied.map_err(|cause| self.damage(path, cause))?;
            self.count(&line);
        }
        Ok(())
    }

    /// A migration needs the whole journal, so such a fold cannot be extended again.
    fn migrate(&mut self, mut input: impl BufRead, path: &Path) -> Result<(), JournalError> {
        let mut body = Vec::new();
        input
            .read_to_end(&mut body)
            .map_err(JournalError::io("read", path))?;
        let header_length = self.bytes;
        let mut migrated = migrations::upgrade(self.format, &body);
        let outcome = self.take_records(migrated.as_slice(), path);
        migrated.truncate((self.bytes - header_length) as usize);
        for record in self.study.iter_mut().flat_map(migrations::closing_records) {
            push_line(&mut migrated, &record);
        }
        self.migrated = migrated;
        outcome
    }

    fn count(&mut self, line: &[u8]) {
        self.bytes += line.len() as u64;
        self.lines += 1;
    }

    fn damage(&self, path: &Path, cause: String) -> JournalError {
        JournalError::Damaged {
            path: path.to_owned(),
            line: self.lines + 1,
            cause,
        }
    }

    fn apply(&mut self, record: Record) -> Result<(), String> {
        let applied = match &mut self.study {
            Some(study) => study.apply(record),
            None => Study::begin(record).map(|study| self.study = Some(study)),
        };
        applied.map_err(|error| error.to_string())
    }
}

/// Returns whether there was a whole line.
fn read_line(
    input: &mut impl BufRead,
    line: &mut Vec<u8>,
    path: &Path,
) -> Result<bool, JournalError> {
    line.clear();
    input
        .take(LONGEST_LINE)
        .read_until(b'\n', line)
        .map_err(JournalError::io("read", path))?;
    Ok(line.last() == Some(&b'\n') || line.len() as u64 == LONGEST_LINE)
}

pub(super) fn push_line(bytes: &mut Vec<u8>, value: &impl serde::Serialize) {
    serde_json::to_writer(&mut *bytes, value).expect("records have only string keys");
    bytes.push(b'\n');
}

fn parse<T: serde::de::DeserializeOwned>(line: &[u8]) -> Result<T, String> {
    serde_json::from_slice(line)
        .map_err(|error| format!("no valid record at column {}", error.column()))
}

/// The study that these bytes of a journal hold.
pub fn fold(bytes: &[u8]) -> Result<Option<Study>, JournalError> {
    let mut fold = Fold::default();
    fold.extend(bytes, Path::new("the journal"))?;
    Ok(fold.study)
}

/// The study as it stands. If nobody runs it, nothing in it is `running`.
pub fn read(dir: &Path) -> Result<Study, JournalError> {
    let mut follower = Follower::new(dir);
    follower.refresh()?;
    follower.take()
}

/// Reads a study again and again, each time only what is new.
pub struct Follower {
    dir: PathBuf,
    inode: u64,
    fold: Fold,
    is_live: bool,
}

impl Follower {
    pub fn new(dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            inode: 0,
            fold: Fold::default(),
            is_live: false,
        }
    }

    /// As `read` would give it now.
    pub fn study(&mut self) -> Result<Study, JournalError> {
        self.refresh()?;
        self.settled(self.fold.study.clone())
    }

    /// Whether a `tune` was running the study at the last reading.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    fn take(mut self) -> Result<Study, JournalError> {
        let study = self.fold.study.take();
        self.settled(study)
    }

    fn settled(&self, study: Option<Study>) -> Result<Study, JournalError> {
        let mut study = study.ok_or_else(|| JournalError::Empty(self.dir.clone()))?;
        if !self.is_live {
            study.end_abandoned_attempts();
        }
        Ok(study)
    }

    fn refresh(&mut self) -> Result<(), JournalError> {
        let path = super::path(&self.dir);
        self.is_live = super::owner(&self.dir).is_some();
        let mut file = match File::open(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                return Err(JournalError::Empty(self.dir.clone()));
            }
            opened => opened.map_err(JournalError::io("read", &path))?,
        };
        let facts = file.metadata().map_err(JournalError::io("read", &path))?;
        if facts.ino() != self.inode || self.fold.format < FORMAT || facts.len() < self.fold.bytes {
            (self.inode, self.fold) = (facts.ino(), Fold::default());
        }
        let start = std::io::SeekFrom::Start(self.fold.bytes);
        std::io::Seek::seek(&mut file, start).map_err(JournalError::io("read", &path))?;
        self.fold
            .extend(BufReader::with_capacity(1 << 16, file), &path)
    }
}
