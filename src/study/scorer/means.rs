//! Means of the latest rewards. Nothing is ever subtracted, so a huge early reward leaves no trace in later means.

/// The finite rewards of a stretch of reports.
#[derive(Clone, Copy, Debug)]
pub struct Sum {
    /// Scaled by `SHRINK`.
    total: f64,
    pub count: u64,
    least: f64,
    most: f64,
    /// How far each reward lies from the one before, added up and scaled by `SHRINK`.
    travel: f64,
    /// How often the curve went up after going down, or down after going up.
    pub turns: u64,
}

/// A power of two, so it scales exactly, and small enough that the largest floats add up without overflow.
const SHRINK: f64 = 1.0 / (1u64 << 40) as f64;

impl Sum {
    const EMPTY: Self = Self {
        total: 0.0,
        count: 0,
        least: f64::INFINITY,
        most: f64::NEG_INFINITY,
        travel: 0.0,
        turns: 0,
    };

    fn of(reward: f64) -> Self {
        let finite = Self {
            total: reward * SHRINK,
            count: 1,
            least: reward,
            most: reward,
            ..Self::EMPTY
        };
        if reward.is_finite() {
            finite
        } else {
            Self::EMPTY
        }
    }

    fn plus(self, other: Self) -> Self {
        Self {
            total: self.total + other.total,
            count: self.count + other.count,
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            travel: self.travel + other.travel,
            turns: self.turns + other.turns,
        }
    }

    /// The mean distance between one reward and the next.
    pub fn jitter(self) -> f64 {
        self.travel / self.count.max(1) as f64 / SHRINK
    }

    /// Held within the extremes, so that rounding never breaks a tie between runs with one constant reward.
    pub fn mean(self) -> Option<f64> {
        (self.count > 0).then(|| {
            (self.total / self.count as f64 / SHRINK)
                .max(self.least)
                .min(self.most)
        })
    }
}

/// A fixed number of latest reports, as a queue made of two stacks.
#[derive(Clone, Debug)]
pub struct Window {
    size: usize,
    /// Oldest last; each entry sums its report and the newer ones below it.
    older: Vec<Sum>,
    newer: Vec<f64>,
    newer_sum: Sum,
}

impl Window {
    pub fn new(size: usize) -> Self {
        Self {
            size,
            older: Vec::new(),
            newer: Vec::new(),
            newer_sum: Sum::EMPTY,
        }
    }

    /// Returns the mean of the window's finite rewards, and whether it holds nothing else and is full.
    pub fn push(&mut self, reward: f64) -> (f64, bool) {
        if self.size == 1 {
            return (reward, reward.is_finite());
        }
        if self.older.len() + self.newer.len() == self.size {
            if self.older.is_empty() {
                let mut sum = Sum::EMPTY;
                for reward in self.newer.drain(..).rev() {
                    sum = sum.plus(Sum::of(reward));
                    self.older.push(sum);
                }
                self.newer_sum = Sum::EMPTY;
            }
            self.older.pop();
        }
        self.newer.push(reward);
        self.newer_sum = self.newer_sum.plus(Sum::of(reward));
        let sum = self
            .older
            .last()
            .map_or(self.newer_sum, |older| older.plus(self.newer_sum));
        (
            sum.mean().unwrap_or(f64::NAN),
            sum.count == self.size as u64,
        )
    }
}

/// All finite rewards so far, in blocks that double in length whenever there are too many.
#[derive(Clone, Debug, Default)]
pub struct Tail {
    blocks: Vec<Sum>,
    doublings: u32,
    latest: Option<f64>,
    /// Whether the last change of the reward was upward.
    was_rising: Option<bool>,
}

impl Tail {
    const MOST_BLOCKS: usize = 64;

    pub fn push(&mut self, reward: f64) {
        if self.blocks.len() == Self::MOST_BLOCKS && self.open_block().is_none() {
            self.blocks = self
                .blocks
                .chunks_exact(2)
                .map(|pair| pair[0].plus(pair[1]))
                .collect();
            self.doublings += 1;
        }
        let mut sum = Sum::of(reward);
        if let Some(before) = self.latest.replace(reward)
            && before != reward
        {
            let is_rising = reward > before;
            sum.travel = (reward * SHRINK - before * SHRINK).abs();
            sum.turns = u64::from(self.was_rising.replace(is_rising) == Some(!is_rising));
        }
        match self.open_block() {
            Some(block) => *block = block.plus(sum),
            None => self.blocks.push(sum),
        }
    }

    fn open_block(&mut self) -> Option<&mut Sum> {
        self.blocks
            .last_mut()
            .filter(|block| block.count < 1 << self.doublings)
    }

    /// The mean of this last part of the rewards, rounded up to whole blocks.
    pub fn mean(&self, share: f64) -> Option<f64> {
        self.last(self.part(share)).mean()
    }

    pub fn count(&self) -> u64 {
        self.blocks.iter().map(|block| block.count).sum()
    }

    /// How many rewards make up this share of them. It is at least one.
    pub fn part(&self, share: f64) -> u64 {
        ((self.count() as f64 * share).round() as u64).max(1)
    }

    /// So many of the first rewards, rounded up to whole blocks.
    pub fn first(&self, wanted: u64) -> Sum {
        add_up(self.blocks.iter(), wanted)
    }

    /// So many of the last rewards, rounded up to whole blocks.
    pub fn last(&self, wanted: u64) -> Sum {
        add_up(self.blocks.iter().rev(), wanted)
    }
}

fn add_up<'a>(blocks: impl Iterator<Item = &'a Sum>, wanted: u64) -> Sum {
    let mut sum = Sum::EMPTY;
    for block in blocks {
        if sum.count >= wanted {
            break;
        }
        sum = sum.plus(*block);
    }
    sum
}
