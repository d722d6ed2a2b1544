//! Keeps the link `best` current, and deletes what the study no longer needs, beside the event loop.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::assessment::Assessment;
use crate::folders::best_link;
use crate::folders::deletion::{Deletion, SavedCopies};
use crate::study::{Checkpoint, Run, RunId, Study};

/// A round assesses the whole study, and is followed by a rest this many times as long.
const REST_PER_WORK: u32 = 100;

pub struct Janitor {
    dir: PathBuf,
    has_news: bool,
    rests_until: Instant,
    /// Each with how many attempts it had, since an extension leaves new files.
    cleaned: HashSet<(RunId, usize)>,
    swept: HashSet<Checkpoint>,
    deleting: Option<JoinHandle<Vec<anyhow::Error>>>,
    has_warned: bool,
}

impl Janitor {
    pub fn new(dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            has_news: true,
            rests_until: Instant::now() + Duration::from_secs(1),
            cleaned: HashSet::new(),
            swept: HashSet::new(),
            deleting: None,
            has_warned: false,
        }
    }

    pub fn note_result(&mut self) {
        self.has_news = true;
    }

    pub fn is_due(&self) -> bool {
        self.has_news
            && self.rests_until <= Instant::now()
            && self.deleting.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Waits for the deletion that is under way. Returns the first failure of the study as a warning.
    pub fn finish(&mut self) -> Option<String> {
        let error = self.deleting.take()?.join().ok()?.into_iter().next()?;
        let is_first = !std::mem::replace(&mut self.has_warned, true);
        is_first.then(|| {
            format!("some files that are no longer needed could not be deleted: {error:#}")
        })
    }

    /// `finish` must come between two rounds.
    pub fn begin_round(&mut self, study: &Study) {
        let began = Instant::now();
        self.has_news = false;
        let assessment = Assessment::of(study);
        best_link::update(&self.dir, &assessment);

        let mut deletion = None;
        if let Some(keep) = &study.spec.run.keep {
            let mut runs = assessment.disposable_runs(keep.top as usize);
            runs.retain(|run| self.cleaned.insert((run.id, run.attempts.len())));
            deletion =
                (!runs.is_empty()).then(|| Deletion::new(study, &self.dir, &runs, &keep.files));
        }
        let spent = self.take_spent_checkpoints(study);
        if deletion.is_some() || !spent.is_empty() {
            let copies = SavedCopies::of(study, &self.dir, &spent);
            let delete = move || {
                let files = deletion
                    .iter()
                    .flat_map(Deletion::find)
                    .map(|found| found?.delete());
                files
                    .chain(copies.delete())
                    .filter_map(Result::err)
                    .collect()
            };
            self.deleting = std::thread::Builder::new().spawn(delete).ok();
        }
        self.rests_until = Instant::now() + began.elapsed() * REST_PER_WORK;
    }

    /// A copy is saved as the next attempt starts, so there is none to delete before that.
    fn take_spent_checkpoints(&mut self, study: &Study) -> Vec<Checkpoint> {
        let ends = |run: &Run| {
            let ends = run.stretches.iter().map(|stretch| stretch.end);
            Vec::from_iter(ends.filter(|end| (end.attempt as usize) < run.attempts.len()))
        };
        let mut spent: Vec<Checkpoint> = study.runs.iter().flat_map(ends).collect();
        if !spent.is_empty() {
            let needed = study.needed_checkpoints();
            spent.retain(|checkpoint| {
                !needed.contains(checkpoint) && self.swept.insert(*checkpoint)
            });
        }
        spent
    }
}
