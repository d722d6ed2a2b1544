//! `[metric] tensorboard`: finds the event files under a run's folder, and reads them as they grow.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::events::{Scalars, Stopped};
use super::{Reader, TURN_BYTES};
use crate::agent::job::text;
use crate::agent::logs::Growing;
use crate::wire::Report;

/// Enough to hold the time in a file's first record.
const HEAD_BYTES: usize = 24;
/// A folder may hold a great many files, so searching it gets only this small a part of the time.
const SEARCH_SHARE: u32 = 200;
const TAGS_SHOWN: usize = 20;

/// An event file that an earlier attempt left.
#[derive(Serialize, Deserialize)]
pub struct OldFile {
    path: String,
    length: u64,
    /// tensorboardX names a file by the second, so a quick retry writes the same file anew.
    head: Vec<u8>,
}

pub fn old_files(folder: &Path) -> Vec<OldFile> {
    let describe =
        |path: PathBuf| OldFile { path: text(&path), head: head(&path), length: Growing { path, offset: 0 }.behind() };
    event_files(folder).into_iter().map(describe).collect()
}

fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    Growing { path: path.to_owned(), offset: 0 }.read(HEAD_BYTES, &mut head);
    head
}

/// Links to folders are not followed, since they may lead in a circle or to other runs.
fn event_files(folder: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if entry.file_name().to_string_lossy().contains("tfevents") && entry.path().is_file() {
                files.push(entry.path());
            }
        }
    }
    files
}

struct EventFile {
    growing: Growing,
    /// What comes next, as far as is known.
    next: Stopped,
    /// Set while the file is as an earlier attempt left it.
    old: Option<OldFile>,
}

impl EventFile {
    fn read(&mut self, scalars: &mut Scalars, found: &mut Vec<Report>) -> bool {
        if let Some(old) = &self.old {
            let is_same = head(&self.growing.path) == old.head;
            self.growing.offset = if is_same { old.length } else { 0 };
            if self.growing.behind() == 0 {
                return false;
            }
            self.old = None;
        }
        let (behind, start) = (self.growing.behind(), self.growing.offset);
        let wanted = match self.next {
            _ if behind == 0 => return false,
            Stopped::Needs(length) if behind < length as u64 && start > 0 => return false,
            Stopped::Needs(length) => length.max(TURN_BYTES),
            // On a network file system, what looks damaged may only be late.
            Stopped::Skips(_) | Stopped::Damaged => TURN_BYTES,
        };
        let mut bytes = Vec::new();
        self.growing.read(wanted, &mut bytes);
        let (used, next) = scalars.read(&bytes, found);
        let (used, is_news) = (used as u64, std::mem::replace(&mut self.next, next) != next);
        let skipped = match next {
            Stopped::Skips(length) if length <= behind.saturating_sub(used) => length,
            _ => 0,
        };
        self.growing.offset = start + used + skipped;
        used + skipped > 0 || is_news
    }
}

pub struct FolderReader<'a> {
    tag: &'a str,
    folder: &'a Path,
    scalars: Scalars<'a>,
    /// Their names begin with the time, so this order is that of the steps.
    files: BTreeMap<PathBuf, EventFile>,
    old_files: Vec<OldFile>,
    /// `None` after the last search.
    next_search: Option<Instant>,
    last_search_took: Duration,
}

impl<'a> FolderReader<'a> {
    pub fn new(tag: &'a str, folder: &'a Path, old_files: Vec<OldFile>) -> Self {
        Self {
            tag,
            folder,
            scalars: Scalars::new(tag),
            files: BTreeMap::new(),
            old_files,
            next_search: Some(Instant::now()),
            last_search_took: Duration::ZERO,
        }
    }

    fn search(&mut self, is_last: bool) {
        let began = Instant::now();
        if !self.next_search.is_some_and(|due| is_last || due <= began) {
            return;
        }
        for path in event_files(self.folder) {
            self.files.entry(path).or_insert_with_key(|path| {
                let old = self.old_files.iter().position(|old| old.path == text(path));
                let growing = Growing { path: path.clone(), offset: 0 };
                EventFile { growing, next: Stopped::Needs(0), old: old.map(|place| self.old_files.swap_remove(place)) }
            });
        }
        // One slow search may only mean that the machine is busy.
        let took = began.elapsed().min(std::mem::replace(&mut self.last_search_took, began.elapsed()));
        self.next_search = (!is_last).then(|| began + took * SEARCH_SHARE);
    }
}

impl Reader for FolderReader<'_> {
    fn read(&mut self, is_last: bool, found: &mut Vec<Report>) -> bool {
        self.search(is_last);
        self.files.values_mut().any(|file| file.read(&mut self.scalars, found))
    }

    fn hint(&self) -> String {
        let tags = &self.scalars.other_tags;
        if self.files.values().all(|file| file.old.is_some()) {
            return format!(
                "no event file was written under {}; pass the script `{{tune.dir}}` as its log folder, or set \
                 `workdir = \"{{tune.dir}}\"` under [run]",
                self.folder.display()
            );
        }
        if tags.is_empty() {
            return "the event files hold no scalar; does the script close or flush its writer?".into();
        }
        let mut nearest: Vec<&str> = tags.iter().map(String::as_str).collect();
        nearest.sort_by_key(|tag| strsim::levenshtein(tag, self.tag));
        let more = if nearest.len() > TAGS_SHOWN { " and more" } else { "" };
        nearest.truncate(TAGS_SHOWN);
        format!("no scalar has the tag `{}`; the event files hold `{}`{more}", self.tag, nearest.join("`, `"))
    }
}
