//! Folds a journal into a study, while its owner may be writing.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{FORMAT, Header, JournalError};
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
    lines: u64,
}

impl Fold {
    /// Takes every whole line. A last line without its newline is torn, and left out.
    pub(super) fn extend(
        &mut self,
        mut input: impl BufRead,
        path: &Path,
    ) -> Result<(), JournalError> {
        let mut line = Vec::new();
        loop {
            line.clear();
            (&mut input)
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .map_err(JournalError::io("read", path))?;
            if line.last() != Some(&b'\n') && (line.len() as u64) < LONGEST_LINE {
                return Ok(());
            }
            let number = self.lines + 1;
            let damaged = |cause| JournalError::Damaged {
                path: path.to_owned(),
                line: number,
                cause,
            };
            if number == 1 {
                let Header { format } = parse(&line).map_err(damaged)?;
                if format > FORMAT {
                    return Err(JournalError::TooNew {
                        path: path.to_owned(),
                        format,
                    });
                }
                self.format = format;
            } else {
                parse(&line)
                    .and_then(|record| self.apply(record))
                    .map_err(damaged)?;
            }
            self.bytes += line.len() as u64;
            self.lines = number;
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
        if facts.ino() != self.inode || facts.len() < self.fold.bytes {
            (self.inode, self.fold) = (facts.ino(), Fold::default());
        }
        let start = std::io::SeekFrom::Start(self.fold.bytes);
        std::io::Seek::seek(&mut file, start).map_err(JournalError::io("read", &path))?;
        self.fold
            .extend(BufReader::with_capacity(1 << 16, file), &path)
    }
}
