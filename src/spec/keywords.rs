//! The choices that a study file makes with a word, and the words for them.

use serde::Serialize;

use crate::primitives::Repeats;

pub type Words<T> = &'static [(&'static str, T)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Search,
    Grid,
}

pub const MODES: Words<Mode> = &[("search", Mode::Search), ("grid", Mode::Grid)];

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
