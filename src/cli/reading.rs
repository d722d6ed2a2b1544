//! What the commands that only read a study have in common.

use std::io::{BufWriter, StdoutLock, Write};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{Usage, load};
use crate::journal;
use crate::study::{Run, State, Study, Trial};
use crate::terminal::page::Page;
use crate::view::{StoredStudy, text};

/// The `STUDY` argument.
#[derive(clap::Args)]
pub struct Named {
    /// A study file or a study directory
    pub study: PathBuf,
}

/// The `STUDY TRIAL` arguments.
#[derive(clap::Args)]
pub struct NamedTrial {
    #[command(flatten)]
    pub study: Named,
    /// The trial's number
    #[arg(value_parser = trial_number)]
    pub trial: u32,
}

/// The flags that pick one of a trial's runs.
#[derive(clap::Args)]
pub struct WantedRun {
    /// The run on this seed [default: the first that failed, or else the first]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The run on this one of `[tasks]`
    #[arg(long, value_name = "NAME")]
    pub task: Option<String>,
}

pub struct OpenStudy {
    pub study: Study,
    pub dir: PathBuf,
    argument: String,
}

impl Named {
    pub fn dir(&self) -> anyhow::Result<PathBuf> {
        load::study_dir(&self.study)
    }

    pub fn open(&self) -> anyhow::Result<OpenStudy> {
        let dir = self.dir()?;
        Ok(self.holding(journal::read(&dir)?, &dir))
    }

    pub fn holding(&self, study: Study, dir: &Path) -> OpenStudy {
        OpenStudy {
            study,
            dir: dir.to_owned(),
            argument: self.study.to_string_lossy().into_owned(),
        }
    }
}

impl OpenStudy {
    pub fn stored(&self) -> StoredStudy<'_> {
        StoredStudy {
            study: &self.study,
            dir: &self.dir,
            argument: &self.argument,
        }
    }

    pub fn trial(&self, number: u32) -> Result<&Trial, Usage> {
        self.study
            .trials
            .get(number as usize)
            .ok_or_else(|| match self.study.trials.len() {
                0 => Usage(format!("there is no trial {number}: none has started")),
                count => Usage(format!(
                    "there is no trial {number}: the trials are 0 to {}",
                    count - 1
                )),
            })
    }

    /// Of the runs on `seed` and `task`, the first that is in one of the `preferred` states, or else the first of all.
    pub fn run(
        &self,
        trial: &Trial,
        wanted: &WantedRun,
        preferred: &[State],
    ) -> Result<Option<&Run>, Usage> {
        let mut runs: Vec<&Run> = trial.runs.iter().map(|id| self.study.run(*id)).collect();
        if let Some(task) = &wanted.task {
            runs.retain(|run| run.task.as_ref() == Some(task));
            if runs.is_empty() {
                let tasks = self.tasks(trial);
                let choices = if tasks.is_empty() {
                    "it has no tasks".to_owned()
                } else {
                    format!("its tasks are {tasks}")
                };
                return Err(Usage(format!(
                    "trial {} has no run on `{}`: {choices}",
                    trial.id,
                    text::printable(task)
                )));
            }
        }
        if let Some(seed) = wanted.seed {
            let seeds = listed(runs.iter().map(|run| run.seed.to_string()));
            runs.retain(|run| run.seed == seed);
            if runs.is_empty() {
                return Err(Usage(format!(
                    "trial {} has no run on seed {seed}: its seeds are {seeds}",
                    trial.id
                )));
            }
        }
        // A run that no longer counts is shown only if it is the one that was asked for.
        runs.sort_by_key(|run| !run.is_current(&self.study.spec));
        let in_state = |state: &State| {
            runs.iter()
                .find(|run| run.state == *state && run.is_current(&self.study.spec))
        };
        Ok(preferred
            .iter()
            .find_map(in_state)
            .or(runs.first())
            .copied())
    }

    pub fn seeds(&self, trial: &Trial) -> String {
        listed(
            trial
                .runs
                .iter()
                .map(|id| self.study.run(*id).seed.to_string()),
        )
    }

    pub fn tasks(&self, trial: &Trial) -> String {
        listed(
            trial
                .runs
                .iter()
                .filter_map(|id| self.study.run(*id).task.as_deref().map(text::printable)),
        )
    }
}

/// Each item once, with commas between them.
fn listed(items: impl Iterator<Item = String>) -> String {
    Vec::from_iter(items.collect::<IndexSet<_>>()).join(", ")
}

/// Progress lines write a trial as `#12`, so that is accepted too.
fn trial_number(word: &str) -> Result<u32, &'static str> {
    word.trim_start_matches('#')
        .parse()
        .map_err(|_| "a trial is a number, as `tune status` lists them")
}

pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, std::io::stdout().lock())
}

pub fn print(write: impl FnOnce(&mut Page)) -> std::io::Result<()> {
    let mut page = Page::for_stdout();
    write(&mut page);
    std::io::stdout().write_all(page.finish().as_bytes())
}

/// A line on stderr. If nobody reads that, the command still does its work.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
