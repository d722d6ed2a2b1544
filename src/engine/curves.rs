//! What a study's curves look like on the whole, which decides how they are scored.

use super::recorder::Recorder;
use crate::study::{Event, Purpose, Run, State, Study, Texture, Trend};

/// Bad values can make a reward fall, as about one DQN run in five does. It takes this many falling
/// curves, beyond those that others make up for, to stop a study. Chance then stops about one
/// healthy study of that kind in 10,000.
const FALLING_TO_SUSPECT: f64 = 6.0;
/// When no more curves will come, a question costs no training, and this many are enough.
const FALLING_TO_SUSPECT_AT_THE_END: f64 = 2.0;
/// So many of them must be whole, since a reward may fall for a while before it rises.
const COMPLETED_TO_SUSPECT: usize = 2;
/// A loss may rise where training diverges, and stay level where it is slow. Each such curve makes
/// up for so many falling ones.
const WEIGHT_OF_RISING: f64 = 3.0;
const WEIGHT_OF_LEVEL: f64 = 0.5;

#[derive(Default)]
pub struct CurveTally {
    falling: usize,
    falling_to_the_end: usize,
    rising: usize,
    /// Whole curves with no clear trend.
    level: usize,
    noisy: usize,
    smooth: usize,
}

impl CurveTally {
    pub fn of(study: &Study) -> Self {
        let mut tally = Self::default();
        for run in &study.runs {
            tally.add(study, run);
        }
        tally
    }

    /// Call it once for a run, when that has ended.
    pub fn add(&mut self, study: &Study, run: &Run) {
        let Some(progress) = run.progress else { return };
        if run.purpose == Purpose::Confirm || !study.is_result(run) || !study.is_comparable(run) {
            return;
        }
        let is_whole = run.state == State::Completed;
        match progress.shape.trend {
            Some(Trend::Rises) => self.rising += 1,
            Some(Trend::Falls) => {
                self.falling += 1;
                self.falling_to_the_end += usize::from(is_whole);
            }
            None => self.level += usize::from(is_whole),
        }
        match progress.shape.texture {
            Some(Texture::Noisy) if is_whole => self.noisy += 1,
            Some(Texture::Smooth) if is_whole => self.smooth += 1,
            _ => {}
        }
    }

    /// How many curves fall, if that looks like a loss. `is_over` says that no more will come.
    pub fn falling_like_losses(&self, is_over: bool) -> Option<usize> {
        let against = WEIGHT_OF_RISING * self.rising as f64 + WEIGHT_OF_LEVEL * self.level as f64;
        let enough = if is_over {
            FALLING_TO_SUSPECT_AT_THE_END
        } else {
            FALLING_TO_SUSPECT
        };
        let is_suspect = self.falling as f64 - against >= enough
            && self.falling_to_the_end >= COMPLETED_TO_SUSPECT;
        is_suspect.then_some(self.falling)
    }

    /// One rule holds for the whole study, so that all its scores can be compared. It takes a clear
    /// majority to change it back, or it would change with every other run of a mixed study.
    pub fn choose_scoring(&self, recorder: &mut Recorder) {
        let study = &recorder.study;
        if !study.spec.metric.averages_noisy_tails {
            return;
        }
        let averages_tails = match study.averages_tails() {
            true => self.smooth <= 2 * self.noisy,
            false => self.noisy > 0 && self.noisy >= self.smooth,
        };
        if averages_tails != study.averages_tails() {
            recorder.record(Event::ScoringChosen { averages_tails });
        }
    }
}
