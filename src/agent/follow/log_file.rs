//! `[metric] file`: reads a CSV or JSON-lines log while it grows, and also when its logger writes it anew.
//!
//! Lightning's and Stable-Baselines3's CSV loggers rewrite the whole file for each new column. It
//! is then read again from its start, and only the rows that are new are passed on.

use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::files::FilePrefix;
use super::findings::{Findings, LogEntry, TURN_BYTES};
use super::followed_file::FollowedFile;
use super::history::RowHistory;
use super::merge::FileFormat;
use super::rows::{LogColumns, RowParser};
use crate::wire::Doubt;

/// A file that is being rewritten in place is part new and part old. So while the run lives, bytes count only once
/// they have read the same twice, this far apart.
const SETTLING_TIME: Duration = Duration::from_millis(50);

pub struct LogFiles<'a> {
    pub glob: &'a str,
    pub columns: &'a LogColumns,
}

pub struct LogFile<'a> {
    source: Rc<FollowedFile>,
    parser: RowParser<'a>,
    parsed: FilePrefix,
    unsettled: Option<(Vec<u8>, Instant)>,
    /// What an earlier attempt left. Its rows are not passed on.
    old: FilePrefix,
    history: RowHistory,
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
        found.metrics.extend(*self.parser.take_other_metrics());
        let rows = self.history.new_rows(entries);
        self.pass_on_new(rows, found);
    }

    /// Returns whether any rows were held back.
    fn pass_on_held(&mut self, found: &mut Findings) -> bool {
        let rows = self.history.at_end();
        let has_rows = !rows.is_empty();
        self.pass_on_new(rows, found);
        has_rows
    }

    fn pass_on_new(&mut self, rows: Vec<LogEntry>, found: &mut Findings) {
        if std::mem::take(&mut self.history.may_have_gap) && self.has_own_rows {
            let text = "`metric.file` is written anew for each row, so rows may have been missed; \
                        append to it";
            found.doubt(Doubt {
                topic: "file-replaced".into(),
                text: text.into(),
                dropped: 0,
            });
        }
        let mut unwanted = Findings::default();
        let is_own = self.parsed.length > self.old.length;
        let found = if is_own { found } else { &mut unwanted };
        for row in rows {
            self.has_own_rows |= is_own;
            found.add(row, &mut self.count);
        }
    }

    /// Goes back to the start of a file that was written anew, or whose path another has taken.
    fn rewind(&mut self, found: &mut Findings) {
        self.pass_on_held(found);
        self.parser.rewind();
        self.history.rewind();
        (self.parsed, self.unsettled) = (FilePrefix::default(), None);
    }
}

impl<'a> FileFormat for LogFiles<'a> {
    type File = LogFile<'a>;
    const SKIPS_LONE_POINTS: bool = false;
    const REPEATS_NAMESAKES: bool = true;

    fn series(path: &Path) -> &Path {
        path
    }

    fn open(&self, source: Rc<FollowedFile>, _: &Path, old: FilePrefix) -> Self::File {
        LogFile {
            source,
            parser: RowParser::new(self.columns),
            parsed: FilePrefix::default(),
            unsettled: None,
            old,
            history: RowHistory::default(),
            count: 0,
            has_own_rows: false,
            is_finished: false,
        }
    }

    fn read(&mut self, file: &mut Self::File, is_last: bool, found: &mut Findings) -> bool {
        let is_settling = file
            .unsettled
            .as_ref()
            .is_some_and(|(_, since)| since.elapsed() < SETTLING_TIME);
        if file.is_finished || (is_settling && !is_last) {
            return false;
        }
        // This comes before the read, so that the read sees the last rows of a rotated log.
        let successor = file.source.successor();
        // A piece is either all old or all new.
        let most = match file.old.length.saturating_sub(file.parsed.length) {
            0 => TURN_BYTES as u64,
            old_bytes => old_bytes.min(TURN_BYTES as u64),
        };
        let bytes = file.source.read(file.parsed.length, most);
        // These checks come after the read, so that they notice a rewrite that began during it.
        if !file.source.begins_with(&file.parsed) {
            let last = file.parser.last_objects();
            file.pass_on(last, found);
            file.rewind(found);
            return true;
        }
        if !file.source.begins_with(&file.old) {
            file.old = FilePrefix::default();
        }
        if bytes.is_empty() && (is_last || successor.is_some()) {
            let last = file.parser.finish();
            file.pass_on(last, found);
            file.pass_on_held(found);
            match successor {
                Some(successor) => {
                    file.rewind(found);
                    file.source.go_on_with(successor);
                }
                None => file.is_finished = true,
            }
            return true;
        }
        let is_final = is_last || successor.is_some();
        let bytes = if is_final {
            file.unsettled = None;
            Some(bytes)
        } else {
            file.settled(bytes)
        };
        let Some(bytes) = bytes else {
            return false;
        };
        if bytes.is_empty() {
            return file.pass_on_held(found);
        }
        found.searched += memchr::memchr_iter(b'\n', &bytes).count();
        file.parsed.extend(&bytes);
        let entries = file.parser.feed(&bytes);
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
