//! What the commands that only read a study have in common.

use std::io::{BufWriter, StdoutLock, Write};
use std::path::{Path, PathBuf};

use super::{Usage, load};
use crate::journal;
use crate::study::{Run, State, Study, Trial};
use crate::terminal::page::Page;
use crate::view::StoredStudy;

/// The `STUDY` argument.
#[derive(clap::Args)]
pub struct Named {
    /// A study file or a study directory
    study: PathBuf,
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
        OpenStudy { study, dir: dir.to_owned(), argument: self.study.to_string_lossy().into_owned() }
    }
}

impl OpenStudy {
    pub fn stored(&self) -> StoredStudy<'_> {
        StoredStudy { study: &self.study, dir: &self.dir, argument: &self.argument }
    }

    /// The earlier name of `stored`.
    pub fn subject(&self) -> StoredStudy<'_> {
        self.stored()
    }

    pub fn trial(&self, number: u32) -> Result<&Trial, Usage> {
        self.study.trials.get(number as usize).ok_or_else(|| match self.study.trials.len() {
            0 => Usage(format!("there is no trial {number}: none has started")),
            count => Usage(format!("there is no trial {number}: the trials are 0 to {}", count - 1)),
        })
    }

    /// The run on `seed`. Without one it is the first run in one of the `preferred` states, or else the first of all.
    pub fn run(&self, trial: &Trial, seed: Option<u64>, preferred: &[State]) -> Result<Option<&Run>, Usage> {
        let runs = || trial.runs.iter().map(|id| self.study.run(*id));
        let Some(seed) = seed else {
            return Ok(preferred.iter().find_map(|state| runs().find(|run| run.state == *state)).or(runs().next()));
        };
        let missing =
            || Usage(format!("trial {} has no run on seed {seed}: its seeds are {}", trial.id, self.seeds(trial)));
        runs().find(|run| run.seed == seed).map(Some).ok_or_else(missing)
    }

    pub fn seeds(&self, trial: &Trial) -> String {
        trial.runs.iter().map(|id| self.study.run(*id).seed.to_string()).collect::<Vec<_>>().join(", ")
    }
}

/// Progress lines write a trial as `#12`, so that is accepted too.
fn trial_number(word: &str) -> Result<u32, &'static str> {
    word.trim_start_matches('#').parse().map_err(|_| "a trial is a number, as `tune status` lists them")
}

pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, std::io::stdout().lock())
}

pub fn print(write: impl FnOnce(&mut Page)) -> std::io::Result<()> {
    let mut page = Page::for_stdout();
    write(&mut page);
    std::io::stdout().write_all(page.finish().as_bytes())
}
