//! Turns a stream of reports into rung values and a score, in memory that does not grow with the stream.

mod means;
mod shape;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use super::{Progress, Run, Shape, Study};
use crate::primitives::{Repeats, Reward, Step};
use crate::spec::{Direction, Metric, Score};
use means::{Tail, Window};

/// The part of the reports that `Progress::smoothed` averages.
const SMOOTHED_SHARE: f64 = 0.3;

#[derive(Clone, Debug)]
pub struct Scorer {
    direction: Direction,
    score: Score,
    tail_share: Option<f64>,
    repeats: Repeats,
    /// Under `repeats = "last"`, the latest report, which is not added up until a later step makes it final.
    held: Option<(Step, f64)>,
    reports: u64,
    /// The step and reward of the latest report.
    latest: Option<(Step, f64)>,
    window: Window,
    tail: Tail,
    /// The window's mean as of the latest finite reward.
    latest_mean: Option<f64>,
    best_full_window: Option<f64>,
    finished: Option<f64>,
    fingerprint: u64,
}

impl Scorer {
    pub fn of_run(study: &Study, run: &Run) -> Self {
        let tail_share = study.ladder_of(run).and_then(|ladder| ladder.tail_share);
        Self::with_rules(study.spec.direction, &study.spec.metric, tail_share)
    }

    fn with_rules(direction: Direction, metric: &Metric, tail_share: Option<f64>) -> Self {
        Self {
            direction,
            score: metric.score,
            tail_share,
            repeats: metric.repeats,
            held: None,
            reports: 0,
            latest: None,
            window: Window::new(metric.window.unwrap_or(1).max(1) as usize),
            tail: Tail::default(),
            latest_mean: None,
            best_full_window: None,
            finished: None,
            fingerprint: 0,
        }
    }

    /// Takes a report. It gives `false` for one that is ignored: its step is below an earlier one, or repeats one
    /// where only the first counts.
    pub fn push(&mut self, step: Step, reward: f64) -> bool {
        if self.step().is_some_and(|latest| {
            step < latest || (step == latest && self.repeats == Repeats::First)
        }) {
            return false;
        }
        let is_final = |(earlier, _): &(Step, f64)| *earlier < step;
        let counted = match self.repeats {
            Repeats::Last => self.held.replace((step, reward)).filter(is_final),
            Repeats::First | Repeats::All => Some((step, reward)),
        };
        counted
            .into_iter()
            .for_each(|(step, reward)| self.add(step, reward));
        true
    }

    pub fn repeats(&self) -> Repeats {
        self.repeats
    }

    /// With the held report added.
    fn settled(&self) -> Cow<'_, Self> {
        let mut settled = Cow::Borrowed(self);
        if let Some((step, reward)) = self.held {
            settled.to_mut().add(step, reward);
        }
        settled
    }

    fn add(&mut self, step: Step, reward: f64) {
        self.reports += 1;
        self.latest = Some((step, reward));
        self.fingerprint = mix(
            mix(
                self.fingerprint,
                step.as_whole().unwrap_or_else(|| step.as_f64().to_bits()),
            ),
            bits(reward),
        );
        let (mean, is_full) = self.window.push(reward);
        if reward.is_finite() {
            self.tail.push(reward);
            self.latest_mean = Some(mean);
            let upward = |value| self.direction.upward(value);
            if is_full
                && self
                    .best_full_window
                    .is_none_or(|best| upward(mean) > upward(best))
            {
                self.best_full_window = Some(mean);
            }
        }
    }

    pub fn finish(&mut self, reward: f64) {
        self.finished = Some(reward);
    }

    pub fn is_finished(&self) -> bool {
        self.finished.is_some()
    }

    /// The step of the latest report.
    pub fn step(&self) -> Option<Step> {
        self.latest_report().map(|(step, _)| step)
    }

    pub fn latest_report(&self) -> Option<(Step, f64)> {
        self.held.or(self.latest)
    }

    pub fn has_finite_reward(&self) -> bool {
        self.latest_mean.is_some() || self.held.is_some_and(|(_, reward)| reward.is_finite())
    }

    /// What the latest report is worth at a rung; NaN before any report.
    pub fn rung_value(&self) -> f64 {
        let all = self.settled();
        all.unless_diverged(
            all.tail_share
                .map_or(all.latest_mean, |share| all.tail.mean(share)),
        )
    }

    /// `None` before any report or `finish`.
    pub fn progress(&self) -> Option<Progress> {
        self.settled().progress_of_added()
    }

    fn progress_of_added(&self) -> Option<Progress> {
        if self.latest.is_none() && self.finished.is_none() {
            return None;
        }
        let last = self.unless_diverged(self.latest_mean);
        let (score, smoothed) = match (self.finished, self.score) {
            // The final score may measure something else than the reports do, so they cannot smooth it.
            (Some(given), _) => (given, given),
            (None, Score::Last) => (last, self.unless_diverged(self.tail.mean(SMOOTHED_SHARE))),
            (None, Score::Best) => {
                let best = self.best_full_window.or(self.latest_mean).unwrap_or(last);
                (best, best)
            }
        };
        let fingerprint = self
            .finished
            .map_or(self.fingerprint, |given| mix(self.fingerprint, bits(given)));
        // The curve says nothing about a score that the script has worked out by itself.
        let shape = match self.finished {
            Some(_) => Shape::default(),
            None => shape::of(&self.tail, SMOOTHED_SHARE),
        };
        Some(Progress {
            reports: self.reports,
            step: self.step().unwrap_or_default(),
            score: Reward(score),
            smoothed: Reward(smoothed),
            fingerprint: (fingerprint >> 32) as u32,
            shape,
        })
    }

    /// A mean must not hide that the latest reward is not finite.
    fn unless_diverged(&self, mean: Option<f64>) -> f64 {
        let latest = self.latest.map_or(f64::NAN, |(_, reward)| reward);
        match mean {
            Some(mean) if latest.is_finite() => mean,
            _ => latest,
        }
    }
}

/// Every NaN hashes alike, since its sign and payload do not survive storage.
fn bits(reward: f64) -> u64 {
    if reward.is_nan() {
        u64::MAX
    } else {
        reward.to_bits()
    }
}

/// Fingerprints are stored, so this cannot be a standard hasher, which may change between releases.
fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(27) ^ word ^ (word >> 32))
        .wrapping_add(1)
        .wrapping_mul(0x9E37_79B9_7F4A_7C15)
}
