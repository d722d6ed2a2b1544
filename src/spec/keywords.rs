//! The choices that a study file makes with a word, and the words for them.

use serde::Serialize;

use crate::primitives::Repeats;

pub type Words<T> = &'static [(&'static str, T)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Search,
    Grid,
    /// Population-based training.
    Pbt,
}

pub const MODES: Words<Mode> = &[
    ("search", Mode::Search),
    ("grid", Mode::Grid),
    ("pbt", Mode::Pbt),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Maximize,
    Minimize,
}

pub const DIRECTIONS: Words<Direction> = &[
    ("maximize", Direction::Maximize),
    ("minimize", Direction::Minimize),
];

impl Direction {
    /// The value on a scale where higher is better. It is its own inverse.
    pub fn upward(self, value: f64) -> f64 {
        match self {
            Self::Maximize => value,
            Self::Minimize => -value,
        }
    }

    /// The better score is the greater. Zero and negative zero tie.
    pub fn compare(self, one: f64, other: f64) -> std::cmp::Ordering {
        (self.upward(one) + 0.0).total_cmp(&(self.upward(other) + 0.0))
    }

    pub fn is_better(self, one: f64, other: f64) -> bool {
        self.upward(one) > self.upward(other)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SamplerKind {
    Auto,
    Random,
    Tpe,
}

pub const SAMPLERS: Words<SamplerKind> = &[
    ("auto", SamplerKind::Auto),
    ("random", SamplerKind::Random),
    ("tpe", SamplerKind::Tpe),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrunerKind {
    Auto,
    Hyperband,
    Asha,
}

pub const PRUNERS: Words<Option<PrunerKind>> = &[
    ("auto", Some(PrunerKind::Auto)),
    ("hyperband", Some(PrunerKind::Hyperband)),
    ("asha", Some(PrunerKind::Asha)),
    ("none", None),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Score {
    #[default]
    Last,
    Best,
}

pub const SCORES: Words<Score> = &[("last", Score::Last), ("best", Score::Best)];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aggregate {
    #[default]
    Mean,
    Iqm,
    Median,
    Worst,
}

pub const AGGREGATES: Words<Aggregate> = &[
    ("mean", Aggregate::Mean),
    ("iqm", Aggregate::Iqm),
    ("median", Aggregate::Median),
    ("worst", Aggregate::Worst),
];

pub const REPEATS: Words<Repeats> = &[
    ("first", Repeats::First),
    ("last", Repeats::Last),
    ("all", Repeats::All),
];

/// What happens to the reports of a run whose steps start again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Restarts {
    #[default]
    Ask,
    Continue,
    Ignore,
}

pub const RESTARTS: Words<Restarts> = &[
    ("ask", Restarts::Ask),
    ("continue", Restarts::Continue),
    ("ignore", Restarts::Ignore),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trials {
    Count(u64),
    Auto,
    Unlimited,
}

impl Trials {
    pub fn count(self) -> Option<u64> {
        match self {
            Self::Count(count) => Some(count),
            Self::Auto | Self::Unlimited => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bools {
    Flag,
    NoFlag,
    Value,
    Python,
}

pub const BOOLS: Words<Bools> = &[
    ("flag", Bools::Flag),
    ("no-flag", Bools::NoFlag),
    ("value", Bools::Value),
    ("python", Bools::Python),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lists {
    Words,
    Commas,
    Brackets,
    Python,
    Repeat,
}

pub const LISTS: Words<Lists> = &[
    ("words", Lists::Words),
    ("commas", Lists::Commas),
    ("brackets", Lists::Brackets),
    ("python", Lists::Python),
    ("repeat", Lists::Repeat),
];

pub fn word_for<T: PartialEq>(words: Words<T>, meaning: &T) -> &'static str {
    words
        .iter()
        .find(|(_, own)| own == meaning)
        .map_or("", |(word, _)| word)
}
