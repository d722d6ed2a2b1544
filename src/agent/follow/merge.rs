//! Makes one curve of the files under a run's folder, or finds that they hold two for the same steps.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::files::{Baseline, FilePrefix, FileSet};
use super::findings::{Findings, ReportReader};
use super::followed_file::FollowedFile;
use crate::wire::{Report, Step};

/// A folder may hold a great many files, so searching it gets only this small a part of the time.
const SEARCH_SHARE: u32 = 200;

/// What differs between event files and log files. Paths are relative to the run's folder.
pub trait FileFormat {
    type File;
    /// A series with only a point at step 0 is left out, unless there is no other kind.
    const SKIPS_LONE_POINTS: bool;
    /// A file may begin with the reports of a namesake, as each checkpoint's `trainer_state.json` does.
    const REPEATS_NAMESAKES: bool;

    /// The name of the series that the file is a part of.
    fn series(path: &Path) -> &Path;
    fn open(&self, source: Rc<FollowedFile>, path: &Path, old: FilePrefix) -> Self::File;
    /// As `ReportReader::read`.
    fn read(&mut self, file: &mut Self::File, is_last: bool, found: &mut Findings) -> bool;
    /// Why the run fails when these two series overlap.
    fn overlap(&self, first: &Path, second: &Path) -> String;
    fn hint(&self, folder: &Path, files: Vec<(&Path, &Self::File)>) -> String;
}

struct FileSeries<File> {
    /// The names of event files begin with the time, so this order is that of the steps.
    files: BTreeMap<PathBuf, File>,
    waiting: Vec<Report>,
    /// The least and the greatest step so far.
    range: Option<(Step, Step)>,
    points: usize,
}

impl<File> FileSeries<File> {
    fn add(&mut self, report: Report) {
        let (least, greatest) = self.range.unwrap_or((report.0, report.0));
        self.range = Some((least.min(report.0), greatest.max(report.0)));
        self.points += 1;
        self.waiting.push(report);
    }

    /// `None` while the series does not count.
    fn steps(&self, skips_lone_point: bool) -> Option<(Step, Step)> {
        self.range.filter(|(_, greatest)| {
            !(skips_lone_point && self.points == 1 && *greatest == Step::ZERO)
        })
    }

    fn is_ready(&self, skips_lone_point: bool) -> bool {
        !self.waiting.is_empty() && self.steps(skips_lone_point).is_some()
    }
}

pub struct FolderReader<'a, Format: FileFormat> {
    format: Format,
    set: &'a FileSet,
    folder: &'a Path,
    baseline: Baseline,
    series: BTreeMap<PathBuf, FileSeries<Format::File>>,
    /// Every file that is read, by the path that it was found at.
    known: BTreeMap<PathBuf, Rc<FollowedFile>>,
    /// A hash of each report so far, with the name of its file.
    given: HashSet<u64>,
    skips_lone_points: bool,
    /// `None` after the last search.
    next_search: Option<Instant>,
    last_search_took: Duration,
}

impl<'a, Format: FileFormat> FolderReader<'a, Format> {
    pub fn new(format: Format, set: &'a FileSet, folder: &'a Path, baseline: Baseline) -> Self {
        Self {
            format,
            set,
            folder,
            baseline,
            series: BTreeMap::new(),
            known: BTreeMap::new(),
            given: HashSet::new(),
            skips_lone_points: Format::SKIPS_LONE_POINTS,
            next_search: Some(Instant::now()),
            last_search_took: Duration::ZERO,
        }
    }

    fn search(&mut self, is_last: bool) {
        let began = Instant::now();
        if !self.next_search.is_some_and(|due| is_last || due <= began) {
            return;
        }
        let unknown = self
            .set
            .find(self.folder)
            .into_iter()
            .filter(|path| !self.known.contains_key(path));
        let mut found: Vec<_> = unknown
            .filter_map(|path| Some((self.folder.join(&path).metadata().ok()?, path)))
            .collect();
        // A copy is neither longer nor older than its original, which is thus known first.
        found.sort_by_key(|(facts, path)| {
            (Reverse(facts.len()), facts.modified().ok(), path.clone())
        });
        found
            .into_iter()
            .for_each(|(facts, path)| self.add_file(path, &facts));
        // One slow search may only mean that the machine is busy.
        let took = began.elapsed().min(std::mem::replace(
            &mut self.last_search_took,
            began.elapsed(),
        ));
        self.next_search = (!is_last).then(|| began + took * SEARCH_SHARE);
    }

    /// A script may rename its log, or copy it beside its best checkpoint. Neither is a new curve.
    fn add_file(&mut self, path: PathBuf, facts: &Metadata) {
        if self.known.values().any(|known| known.is(facts)) {
            return;
        }
        // A file that only begins like another is looked at again in the next search.
        let Some(contents) = FilePrefix::read(&self.folder.join(&path), facts.len()) else {
            return;
        };
        let is_copy_of = |known: &Rc<FollowedFile>| {
            known.path().file_name() == path.file_name() && known.begins_with(&contents)
        };
        if self.known.values().any(is_copy_of) {
            return;
        }
        let Ok(source) = FollowedFile::open(self.folder.join(&path)).map(Rc::new) else {
            return;
        };
        let empty = || FileSeries {
            files: BTreeMap::new(),
            waiting: Vec::new(),
            range: None,
            points: 0,
        };
        let series = self
            .series
            .entry(Format::series(&path).to_owned())
            .or_insert_with(empty);
        let old = self.baseline.of(&path);
        let file = self.format.open(Rc::clone(&source), &path, old);
        series.files.insert(path.clone(), file);
        self.known.insert(path, source);
    }

    fn overlap(&self) -> Option<String> {
        let steps = self
            .series
            .iter()
            .filter_map(|(name, series)| Some((series.steps(self.skips_lone_points)?, name)));
        let mut steps: Vec<_> = steps.collect();
        steps.sort();
        let pair = steps.windows(2).find(|pair| pair[1].0.0 <= pair[0].0.1)?;
        Some(
            self.format
                .overlap(pair[0].1.min(pair[1].1), pair[0].1.max(pair[1].1)),
        )
    }
}

fn hash(series: &Path, report: &Report) -> u64 {
    let mut hasher = DefaultHasher::new();
    (series.file_name(), report.0, report.1.0.to_bits()).hash(&mut hasher);
    hasher.finish()
}

impl<Format: FileFormat> ReportReader for FolderReader<'_, Format> {
    fn read(&mut self, is_last: bool, found: &mut Findings) -> bool {
        self.search(is_last);
        let skips = self.skips_lone_points;
        // Until each series has given its next point or has none, it is not known which comes first.
        let mut is_behind = false;
        for (name, series) in &mut self.series {
            if series.is_ready(skips) {
                continue;
            }
            let known = found.reports.len();
            let has_read = series
                .files
                .values_mut()
                .any(|file| self.format.read(file, is_last, found));
            for report in found.reports.drain(known..) {
                let is_repeated =
                    Format::REPEATS_NAMESAKES && !self.given.insert(hash(name, &report));
                if !is_repeated || series.range.is_some() {
                    series.add(report);
                }
            }
            is_behind |= has_read && !series.is_ready(skips);
        }
        found.unreadable = self.overlap();
        if is_behind || found.unreadable.is_some() {
            return true;
        }
        let ready = self
            .series
            .values_mut()
            .filter(|series| series.is_ready(skips));
        if let Some(first) = ready.min_by_key(|series| series.range) {
            found.reports.append(&mut first.waiting);
            return true;
        }
        // An earlier attempt's files may hold the curve, which a point at step 0 would replace.
        let has_only_lone_points = is_last
            && skips
            && !self.baseline.has_files()
            && self
                .series
                .values()
                .all(|series| series.steps(skips).is_none());
        self.skips_lone_points &= !has_only_lone_points;
        has_only_lone_points
    }

    fn hint(&self) -> String {
        let files = self.series.values().flat_map(|series| &series.files);
        self.format.hint(
            self.folder,
            files.map(|(path, file)| (path.as_path(), file)).collect(),
        )
    }
}
