//! How far a run has trained: any non-negative number.

use std::fmt;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A float alone would round whole steps above 2^53, so the two parts are kept apart. A whole step is always written
/// as an integer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Step {
    whole: u64,
    /// The bits of a float from 0 to just below 1, which sort as the float does.
    fraction: u64,
}

impl Step {
    pub const ZERO: Self = Self::whole(0);
    pub const MAX: Self = Self::whole(u64::MAX);

    pub const fn whole(whole: u64) -> Self {
        Self { whole, fraction: 0 }
    }

    /// `None` for a number that is negative, not finite, or 2^64 or more.
    pub fn from_f64(value: f64) -> Option<Self> {
        let step = || Self {
            whole: value as u64,
            fraction: value.fract().abs().to_bits(),
        };
        (0.0..u64::MAX as f64).contains(&value).then(step)
    }

    pub fn as_f64(self) -> f64 {
        self.whole as f64 + f64::from_bits(self.fraction)
    }

    /// `None` for a step with a fraction.
    pub fn as_whole(self) -> Option<u64> {
        (self.fraction == 0).then_some(self.whole)
    }

    /// The least whole step above this one.
    pub fn next_whole(self) -> Self {
        Self::whole(self.whole.saturating_add(1))
    }

    /// `None` if the product is too large.
    pub fn checked_mul(self, factor: u64) -> Option<Self> {
        match self.as_whole() {
            Some(whole) => whole.checked_mul(factor).map(Self::whole),
            None => Self::rounded(self.as_f64() * factor as f64),
        }
    }

    /// A computed step to twelve digits, so that three times 0.1 is the 0.3 that a script reports.
    pub fn rounded(value: f64) -> Option<Self> {
        Self::from_f64(format!("{value:.11e}").parse().ok()?)
    }
}

impl From<u64> for Step {
    fn from(whole: u64) -> Self {
        Self::whole(whole)
    }
}

impl PartialEq<u64> for Step {
    fn eq(&self, whole: &u64) -> bool {
        *self == Self::whole(*whole)
    }
}

impl std::str::FromStr for Step {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let whole = text.parse().ok().map(Self::whole);
        whole
            .or_else(|| Self::from_f64(text.parse().ok()?))
            .ok_or("a step is a non-negative number")
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.as_whole() {
            Some(whole) => whole.fmt(formatter),
            None => self.as_f64().fmt(formatter),
        }
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_whole() {
            Some(whole) => serializer.serialize_u64(whole),
            None => serializer.serialize_f64(self.as_f64()),
        }
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = serde_json::Number::deserialize(deserializer)?;
        let step = number
            .as_u64()
            .map(Self::whole)
            .or_else(|| Self::from_f64(number.as_f64()?));
        step.ok_or_else(|| D::Error::custom("a step is a non-negative number"))
    }
}

#[cfg(test)]
mod tests {
    use super::Step;

    #[test]
    fn steps_keep_their_spelling_and_their_order() {
        let spellings = [
            "0",
            "1e-7",
            "0.33",
            "1",
            "1.33",
            "9007199254740993",
            "18446744073709551615",
        ];
        let steps = spellings.map(|text| serde_json::from_str::<Step>(text).unwrap());
        assert_eq!(
            steps.map(|step| serde_json::to_string(&step).unwrap()),
            spellings
        );
        assert_eq!(spellings.map(|text| text.parse::<Step>().unwrap()), steps);
        assert!(steps.windows(2).all(|pair| pair[0] < pair[1]));
    }

    #[test]
    fn a_whole_float_is_an_integer_and_other_numbers_are_refused() {
        assert_eq!(
            ["2.0", "1e6", "-0.0"].map(|text| text.parse::<Step>().unwrap().to_string()),
            ["2", "1000000", "0"]
        );
        assert!(
            ["-1", "-0.5", "nan", "inf", "1e20", ""]
                .iter()
                .all(|text| text.parse::<Step>().is_err())
        );
        assert_eq!(
            Step::from_f64(0.1).unwrap().checked_mul(3),
            Step::from_f64(0.3)
        );
    }
}
