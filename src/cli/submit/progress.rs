//! Whether a submitted study is getting anywhere, so that its jobs do not follow each other for ever.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::journal::curves;
use crate::primitives::run_folder;
use crate::spec::Mode;
use crate::study::{Run, State, Study};

/// One job may be lost to a bad node or an early preemption.
const MOST_IDLE_JOBS: u32 = 2;
/// A run that reports no step shows only by its files that it is working, and a script that starts anew does so too.
const MOST_JOBS_WITH_ONLY_FILES: u32 = 10;

/// The furthest that the study has ever been, which a run that starts from its first step again does not pass.
#[derive(Default, Serialize, Deserialize)]
pub struct ProgressRecord {
    ended_runs: usize,
    /// The latest steps of the runs that can be resumed, added up.
    steps: f64,
    /// When one that reports no step last wrote a file.
    last_write: i64,
    idle_jobs: u32,
    jobs_without_steps: u32,
}

impl ProgressRecord {
    pub fn of(study: &Study, dir: &Path) -> Self {
        // Failures use up a budget, but where there is none they bring the end no nearer.
        let has_budget = study.spec.trials.is_some()
            || study.spec.time_limit.is_some()
            || study.spec.mode == Mode::Grid;
        let has_ended =
            |run: &&Run| run.state.ended_well() || (has_budget && run.state == State::Failed);
        let mut record = Self {
            ended_runs: study.runs.iter().filter(has_ended).count(),
            ..Self::default()
        };
        let resumable = |run: &&Run| {
            study.spec.run.checkpoints && !run.state.has_ended() && !run.attempts.is_empty()
        };
        for run in study.runs.iter().filter(resumable) {
            match curves::latest(dir, run.id) {
                Some(report) => record.steps += report.0.as_f64(),
                None => {
                    record.last_write = record.last_write.max(last_write(&dir.join(run.folder())))
                }
            }
        }
        record
    }

    /// Counts one more job, after which the study stands at `now`.
    pub fn count_job(&mut self, now: Self) {
        if now.ended_runs > self.ended_runs || now.steps > self.steps {
            *self = Self {
                ended_runs: now.ended_runs.max(self.ended_runs),
                ..now
            };
        } else {
            self.idle_jobs = if now.last_write > self.last_write {
                0
            } else {
                self.idle_jobs + 1
            };
            self.last_write = self.last_write.max(now.last_write);
            self.jobs_without_steps += 1;
        }
    }

    /// Why no further job should run.
    pub fn stall(&self) -> Option<String> {
        (self.idle_jobs >= MOST_IDLE_JOBS || self.jobs_without_steps >= MOST_JOBS_WITH_ONLY_FILES).then(|| {
            format!(
                "{} Slurm jobs in a row made no progress: no run ended, and none resumed and reported a later step; ask \
                 for more time, or save checkpoints and set `[run] checkpoints = true`",
                self.jobs_without_steps
            )
        })
    }
}

/// Of the files that the script wrote, and not `tune`.
fn last_write(folder: &Path) -> i64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_ours = |name: &str| {
        [run_folder::LOG, run_folder::PARAMS].contains(&name) || name.starts_with(".tune-")
    };
    let time = |entry: std::fs::DirEntry| {
        let found = entry.metadata().ok()?;
        Some(if found.is_dir() {
            last_write(&entry.path())
        } else {
            found.mtime()
        })
    };
    entries
        .filter(|entry| !is_ours(&entry.file_name().to_string_lossy()))
        .filter_map(time)
        .max()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of jobs after which the chain ends, if it does within 50.
    fn jobs_until_stall(after_job: impl Fn(u32) -> ProgressRecord) -> Option<u32> {
        let mut record = ProgressRecord::default();
        (1..50).find(|job| {
            record.count_job(after_job(*job));
            record.stall().is_some()
        })
    }

    #[test]
    fn only_a_new_furthest_point_keeps_the_chain_going() {
        let at = |ended_runs: u32, steps: u32, last_write: u32| ProgressRecord {
            ended_runs: ended_runs as usize,
            steps: steps.into(),
            last_write: last_write.into(),
            ..ProgressRecord::default()
        };
        assert_eq!(jobs_until_stall(|_| at(0, 0, 0)), Some(2));
        assert_eq!(jobs_until_stall(|job| at(0, 100 - job % 2, 0)), Some(4));
        assert_eq!(jobs_until_stall(|job| at(0, 0, job)), Some(10));
        assert_eq!(jobs_until_stall(|job| at(job / 2, 0, 0)), None);
        assert_eq!(jobs_until_stall(|job| at(job / 5, job % 5, 0)), None);
    }
}
