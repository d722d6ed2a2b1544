//! What a study's curves look like on the whole, which decides how they are scored.

use super::recorder::Recorder;
use crate::study::{Event, Purpose, Run, State, Study, Texture, Trend};

/// Bad values can make a reward fall, so it takes this many falling curves to suspect a loss.
const FALLING_TO_SUSPECT: usize = 4;
/// So many of them must be whole, since a reward may fall for a while before it rises.
const COMPLETED_TO_SUSPECT: usize = 2;
/// A loss may rise where training diverges, but not in more than one run of so many.
const FALLING_PER_RISING: usize = 4;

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
        let are_enough = self.falling_to_the_end >= COMPLETED_TO_SUSPECT
            && (is_over || self.falling >= FALLING_TO_SUSPECT);
        // Among many noisy curves that go nowhere, a few fall by chance.
        let are_most =
            self.falling >= self.level && self.falling >= FALLING_PER_RISING * self.rising;
        (are_enough && are_most).then_some(self.falling)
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
