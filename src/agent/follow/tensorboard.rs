//! `[metric] tensorboard`: reads one tag's scalars from event files as they grow.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use super::events::{Stopped, Tagged, read_records, tagged_values};
use super::files::FilePrefix;
use super::findings::{Findings, TURN_BYTES};
use super::followed_file::FollowedFile;
use super::merge::FileFormat;
use crate::agent::protocol::{listed, quoted};
use crate::wire::{Doubt, Report, Reward, Step};

const MOST_TAGS: usize = 100;
/// Lightning logs this value for this tag at step 0, so that TensorBoard shows the run's hyperparameters.
const PLACEHOLDER: (&str, f64) = ("hp_metric", -1.0);

pub struct EventFiles<'a> {
    /// A tag, perhaps with a folder before it.
    wanted: &'a str,
    /// The tags of the other scalars, for a hint.
    other_tags: BTreeSet<String>,
    has_placeholder: bool,
}

pub struct EventFile<'a> {
    source: Rc<FollowedFile>,
    offset: u64,
    /// What the wanted tag is called in this file's folder. Tags hold slashes too, so there may be several.
    tags: Vec<&'a str>,
    /// What comes next, as far as is known.
    next: Stopped,
    /// Set while the file is as an earlier attempt left it.
    old: Option<FilePrefix>,
    has_tag: bool,
    damaged_records: u64,
}

impl<'a> EventFiles<'a> {
    pub fn new(wanted: &'a str) -> Self {
        Self {
            wanted,
            other_tags: BTreeSet::new(),
            has_placeholder: false,
        }
    }

    fn take(
        &mut self,
        file: &mut EventFile,
        Tagged { tag, step, scalar }: Tagged,
        found: &mut Findings,
    ) {
        if !file.tags.contains(&tag.as_str()) {
            found.searched += usize::from(scalar.is_some());
            if scalar.is_some() && self.other_tags.len() < MOST_TAGS {
                self.other_tags.insert(tag.chars().take(100).collect());
            }
            return;
        }
        file.has_tag = true;
        let fault = match (u64::try_from(step), scalar) {
            (Ok(0), Some(value)) if (tag.as_str(), value) == PLACEHOLDER => {
                return self.has_placeholder = true;
            }
            (Ok(step), Some(value)) => {
                return found
                    .reports
                    .push(Report(Step::whole(step), Reward(value), None));
            }
            (Ok(_), None) => "a value that is not one number",
            (Err(_), _) => "a negative step",
        };
        let text = format!(
            "the tag {} of `metric.tensorboard` has {fault}, at step {step}",
            quoted(&tag)
        );
        found.doubt(Doubt {
            topic: "event-not-a-report".into(),
            text,
            dropped: 1,
        });
    }

    /// Reads the next records, and returns whether that got any further.
    fn advance(&mut self, file: &mut EventFile, found: &mut Findings) -> bool {
        if let Some(successor) = file.source.successor()
            && file.offset >= file.source.length()
        {
            file.source.go_on_with(successor);
        }
        let length = file.source.length();
        if let Some(old) = &file.old {
            // tensorboardX names a file by the second, so a quick retry writes the same file anew.
            let is_kept = file.source.begins_with(old);
            file.offset = if is_kept { old.length } else { 0 };
            if length == file.offset {
                return false;
            }
            file.old = None;
        }
        if length < file.offset {
            file.offset = 0;
        }
        let (behind, start) = (length - file.offset, file.offset);
        let wanted = match file.next {
            _ if behind == 0 => return false,
            Stopped::Needs(length) if behind < length as u64 && start > 0 => return false,
            Stopped::Needs(length) => length.max(TURN_BYTES),
            // On a network file system, what looks damaged may only be late.
            Stopped::Skips(_) | Stopped::Damaged => TURN_BYTES,
        };
        let bytes = file.source.read(start, wanted as u64);
        let (used, next) = read_records(&bytes, |record| match record {
            Some(record) => tagged_values(record).for_each(|value| self.take(file, value, found)),
            None => file.damaged_records += 1,
        });
        let (used, is_news) = (used as u64, std::mem::replace(&mut file.next, next) != next);
        let skipped = match next {
            Stopped::Skips(length) if length <= behind.saturating_sub(used) => length,
            _ => 0,
        };
        file.offset = start + used + skipped;
        used + skipped > 0 || is_news
    }
}

impl<'a> FileFormat for EventFiles<'a> {
    type File = EventFile<'a>;
    /// `add_hparams` writes such a point into a folder of its own.
    const SKIPS_LONE_POINTS: bool = true;
    const REPEATS_NAMESAKES: bool = false;

    fn series(path: &Path) -> &Path {
        path.parent()
            .filter(|folder| *folder != Path::new(""))
            .unwrap_or(Path::new("."))
    }

    fn open(&self, source: Rc<FollowedFile>, path: &Path, old: FilePrefix) -> Self::File {
        let series = Path::new(".").join(Self::series(path));
        let splits = self
            .wanted
            .match_indices('/')
            .filter(|(place, _)| *place > 0 && series.ends_with(&self.wanted[..*place]));
        let tags = splits
            .map(|(place, _)| &self.wanted[place + 1..])
            .chain([self.wanted])
            .collect();
        let old = (old.length > 0).then_some(old);
        EventFile {
            source,
            offset: 0,
            tags,
            next: Stopped::Needs(0),
            old,
            has_tag: false,
            damaged_records: 0,
        }
    }

    fn read(&mut self, file: &mut Self::File, is_last: bool, found: &mut Findings) -> bool {
        let has_read = self.advance(file, found);
        let dropped = file.damaged_records + u64::from(file.next == Stopped::Damaged);
        if is_last && !has_read && dropped > 0 && std::mem::take(&mut file.has_tag) {
            let path = file.source.path().display();
            let text =
                format!("{path} is damaged, so values of `metric.tensorboard` may be missing");
            found.doubt(Doubt {
                topic: "event-file-damaged".into(),
                text,
                dropped,
            });
        }
        has_read
    }

    fn overlap(&self, first: &Path, second: &Path) -> String {
        let short = second
            .file_name()
            .filter(|name| Some(*name) != first.file_name())
            .map_or(second, Path::new);
        let tag = self
            .wanted
            .split_once('/')
            .filter(|(folder, _)| first.ends_with(folder) && second.ends_with(folder));
        format!(
            "the folders `{}` and `{}` both have `{}` for the same steps; put one of them before the tag, as in \
             `tensorboard = \"{}/{}\"` under [metric]",
            first.display(),
            second.display(),
            self.wanted,
            short.display(),
            tag.map_or(self.wanted, |(_, tag)| tag)
        )
    }

    fn hint(&self, folder: &Path, files: Vec<(&Path, &Self::File)>) -> String {
        if files.iter().all(|(_, file)| file.old.is_some()) {
            return format!(
                "no event file was written under {}; pass the script `{{tune.dir}}` as its log folder, or set \
                 `workdir = \"{{tune.dir}}\"` under [run]",
                folder.display()
            );
        }
        if self.has_placeholder {
            return format!(
                "`{}` has only Lightning's placeholder, -1 at step 0; log a value to it",
                self.wanted
            );
        }
        if self.other_tags.is_empty() {
            return "the event files hold no scalar; does the script close or flush its writer?"
                .into();
        }
        let mut nearest: Vec<&str> = self.other_tags.iter().map(String::as_str).collect();
        nearest.sort_by_key(|tag| strsim::levenshtein(tag, self.wanted));
        let folders: BTreeSet<_> = files
            .iter()
            .map(|(path, _)| Self::series(path).to_string_lossy())
            .collect();
        format!(
            "no scalar has the tag `{}`; the event files hold {}, in {}",
            self.wanted,
            listed(nearest),
            listed(folders)
        )
    }
}
