//! Whether a curve rises or falls, and whether it is noisy.

use super::means::Tail;
use crate::study::{Shape, Texture, Trend};

const FEWEST_FOR_TREND: u64 = 3;
const FEWEST_FOR_TEXTURE: u64 = 8;
/// The start and the end of a curve are each this share of it.
const END_SHARE: f64 = 0.15;
/// A smaller change, as a share of where the curve began, is no trend.
const LEAST_CHANGE: f64 = 0.01;
/// Nor is a change within this many standard errors, if the curve is noisy.
const LEAST_STANDARD_ERRORS: f64 = 2.5;
/// A smooth curve may have a peak and a dip. One that turns more often than that is noisy.
const MOST_SMOOTH_TURNS: u64 = 2;

/// `tail_share` is the part of the curve whose mean would be its score.
pub fn of(rewards: &Tail, tail_share: f64) -> Shape {
    Shape {
        trend: trend(rewards),
        texture: texture(rewards, tail_share),
    }
}

fn trend(rewards: &Tail) -> Option<Trend> {
    if rewards.count() < FEWEST_FOR_TREND {
        return None;
    }
    let length = rewards.part(END_SHARE);
    let start = rewards.first(length).mean()?;
    let end = rewards.last(length).mean()?;
    let later_half = rewards.last(rewards.part(0.5));
    let is_noisy = later_half.turns > MOST_SMOOTH_TURNS;
    let error = if is_noisy {
        later_half.jitter() * (2.0 / length as f64).sqrt()
    } else {
        0.0
    };
    let least_change = (LEAST_CHANGE * start.abs()).max(LEAST_STANDARD_ERRORS * error);
    if end - start > least_change {
        return Some(Trend::Rises);
    }
    // A reward may peak and collapse, or dip and recover. A loss is below its start throughout,
    // and ends in the lower part of its way.
    let first_half = rewards.first(rewards.part(0.5)).mean()?;
    let falls_throughout = first_half <= start + error && end < first_half;
    (start > 0.0 && start - end > least_change && falls_throughout).then_some(Trend::Falls)
}

/// The last report errs by the noise, and the tail's mean by how far the curve still moves.
fn texture(rewards: &Tail, tail_share: f64) -> Option<Texture> {
    if rewards.count() < FEWEST_FOR_TEXTURE {
        return None;
    }
    let length = rewards.part(tail_share);
    let examined = rewards.last(length.max(FEWEST_FOR_TEXTURE));
    if examined.jitter() == 0.0 {
        return None;
    }
    let lag = (rewards.last(length / 2).mean()? - rewards.last(length).mean()?).abs();
    let is_noisy = examined.turns > MOST_SMOOTH_TURNS && examined.jitter() > lag;
    Some(if is_noisy {
        Texture::Noisy
    } else {
        Texture::Smooth
    })
}
