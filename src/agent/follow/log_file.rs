//! `[metric] file`: reads a CSV or JSON-lines log while it grows, and also when its logger writes it anew.
//!
//! Lightning's and Stable-Baselines3's CSV loggers rewrite the whole file for each new column. It is then read again
//! from its start, and only the rows that differ from those of the last reading are passed on.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::files::FilePrefix;
use super::findings::{Findings, LogEntry, TURN_BYTES};
use super::merge::FileFormat;
use super::rows::{LogColumns, RowParser};
use crate::agent::logs::GrowingFile;
use crate::wire::Doubt;

/// A file that is being rewritten in place is part new and part old. So while the run lives, bytes count only once
/// they have read the same twice, this far apart.
const SETTLING_TIME: Duration = Duration::from_millis(50);

pub struct LogFiles<'a> {
    pub glob: &'a str,
    pub columns: &'a LogColumns,
}

pub struct LogFile<'a> {
    path: PathBuf,
    parser: RowParser<'a>,
    parsed: FilePrefix,
    unsettled: Option<(Vec<u8>, Instant)>,
    /// What an earlier attempt left. Its rows are not passed on.
    old: FilePrefix,
    /// A hash of each entry, and how many of them the current reading has come past.
    hashes: Vec<u64>,
    place: usize,
    count: u64,
    has_own_rows: bool,
    is_finished: bool,
}

impl LogFile<'_> {
    /// `None` while there are bytes that have not settled.
    fn settled(&mut self, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        match self.unsettled.take() {
            Some((seen, _)) if bytes.starts_with(&seen) => bytes.truncate(seen.len()),
            _ if bytes.is_empty() => {}
            _ => {
                self.unsettled = Some((bytes, Instant::now()));
                return None;
            }
        }
        Some(bytes)
    }

    fn pass_on(&mut self, entries: Vec<LogEntry>, found: &mut Findings) {
        let mut unwanted = Findings::default();
        let is_own = self.parsed.length > self.old.length;
        let found = if is_own { found } else { &mut unwanted };
        for entry in entries {
            let hash = hash(&entry);
            self.place += 1;
            if self.place == 1
                && matches!(self.hashes[..], [only] if only != hash)
                && self.has_own_rows
            {
                let text = "`metric.file` is written anew for each row, so rows may have been missed; append to it";
                found.doubt(Doubt {
                    topic: "file-replaced".into(),
                    text: text.into(),
                    dropped: 0,
                });
            }
            match self.hashes.get_mut(self.place - 1) {
                Some(known) if *known == hash => continue,
                Some(known) => *known = hash,
                None => self.hashes.push(hash),
            }
            self.has_own_rows |= is_own;
            found.add(entry, &mut self.count);
        }
    }
}

/// New columns do not make an entry new, so its metrics are left out.
fn hash(entry: &LogEntry) -> u64 {
    let mut hasher = DefaultHasher::new();
    (
        entry.step,
        entry.value.as_ref().map(|(reward, _)| reward.0.to_bits()),
    )
        .hash(&mut hasher);
    hasher.finish()
}

impl<'a> FileFormat for LogFiles<'a> {
    type File = LogFile<'a>;
    const SKIPS_LONE_POINTS: bool = false;

    fn series(path: &Path) -> &Path {
        path
    }

    fn open(&self, folder: &Path, path: &Path, old: FilePrefix) -> Self::File {
        let (path, parser) = (folder.join(path), RowParser::new(self.columns));
        let (parsed, unsettled, hashes) = Default::default();
        LogFile {
            path,
            parser,
            parsed,
            unsettled,
            old,
            hashes,
            place: 0,
            count: 0,
            has_own_rows: false,
            is_finished: false,
        }
    }

    fn moved(file: &mut Self::File, path: PathBuf) {
        file.path = path;
    }

    fn read(&mut self, file: &mut Self::File, is_last: bool, found: &mut Findings) -> bool {
        let is_settling = file
            .unsettled
            .as_ref()
            .is_some_and(|(_, since)| since.elapsed() < SETTLING_TIME);
        if file.is_finished || (is_settling && !is_last) {
            return false;
        }
        let (mut bytes, offset) = (Vec::new(), file.parsed.length);
        // A piece is either all old or all new.
        let old_bytes = file
            .old
            .length
            .checked_sub(offset)
            .filter(|left| *left > 0)
            .unwrap_or(u64::MAX);
        GrowingFile {
            path: file.path.clone(),
            offset,
        }
        .read(old_bytes.min(TURN_BYTES as u64) as usize, &mut bytes);
        // These checks come after the read, so that they notice a rewrite that began during it.
        let is_rewritten = !file.parsed.is_in(&file.path);
        if let Some(last) = is_rewritten.then(|| file.parser.last_object()).flatten() {
            file.pass_on(vec![last], found);
        }
        if !file.old.is_in(&file.path) {
            file.old = FilePrefix::default();
        }
        if is_rewritten {
            (file.parser, file.parsed) = (RowParser::new(self.columns), FilePrefix::default());
            (file.unsettled, file.place) = (None, 0);
            return true;
        }
        let Some(bytes) = (if is_last {
            Some(bytes)
        } else {
            file.settled(bytes)
        }) else {
            return false;
        };
        if bytes.is_empty() && !is_last {
            return false;
        }
        file.parsed.extend(&bytes);
        file.is_finished = bytes.is_empty();
        let entries = if file.is_finished {
            file.parser.finish()
        } else {
            file.parser.feed(&bytes)
        };
        file.pass_on(entries, found);
        true
    }

    fn overlap(&self, first: &Path, second: &Path) -> String {
        format!(
            "the files `{}` and `{}` both have `{}` for the same steps; make `metric.file` match only one of them",
            first.display(),
            second.display(),
            self.columns.reward
        )
    }

    fn hint(&self, folder: &Path, files: Vec<(&Path, &Self::File)>) -> String {
        match files
            .iter()
            .find(|(_, file)| file.parsed.length > file.old.length || file.old.length == 0)
        {
            Some((path, file)) => format!("in {}, {}", path.display(), file.parser.hint()),
            None => format!(
                "nothing was written to `{}` under {}; pass the script `{{tune.dir}}` as its log folder, or set \
                 `workdir = \"{{tune.dir}}\"` under [run]",
                self.glob,
                folder.display()
            ),
        }
    }
}
