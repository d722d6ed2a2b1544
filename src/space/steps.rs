//! Evenly spaced floats, counted in decimal so that three steps of 0.1 give 0.3.

pub(super) enum DecimalSteps {
    /// Each number is in units of ten to the `exponent`.
    Exact {
        low: i128,
        high: i128,
        step: i128,
        exponent: i32,
    },
    /// The numbers differ by so many orders of magnitude that no one unit fits all three.
    Rounded { low: f64, high: f64, step: f64 },
}

impl DecimalSteps {
    pub(super) fn new(low: f64, high: f64, step: f64) -> Self {
        Self::exact(low, high, step).unwrap_or(Self::Rounded { low, high, step })
    }

    fn exact(low: f64, high: f64, step: f64) -> Option<Self> {
        let [low, high, step] = [decimal(low)?, decimal(high)?, decimal(step)?];
        let exponent = [low, high, step]
            .iter()
            .filter(|(digits, _)| *digits != 0)
            .map(|(_, own)| *own)
            .min()?;
        let scaled = |(digits, own): (i128, i32)| match digits {
            0 => Some(0),
            _ => digits.checked_mul(10_i128.checked_pow(own.abs_diff(exponent))?),
        };
        let (low, high, step) = (scaled(low)?, scaled(high)?, scaled(step)?);
        (step > 0 && high.checked_sub(low)? >= 0).then_some(Self::Exact {
            low,
            high,
            step,
            exponent,
        })
    }

    /// The number of values, or `u64::MAX` if there are more.
    pub(super) fn count(&self) -> u64 {
        let gaps = match *self {
            Self::Exact {
                low, high, step, ..
            } => u64::try_from((high - low) / step).unwrap_or(u64::MAX),
            Self::Rounded { low, high, step } => ((high / 2.0 - low / 2.0) / step * 2.0) as u64,
        };
        gaps.saturating_add(1)
    }

    /// The value with this index, which must be below `count`.
    pub(super) fn nth(&self, index: u64) -> f64 {
        match *self {
            Self::Exact {
                low,
                step,
                exponent,
                ..
            } => format!("{}e{exponent}", low + i128::from(index) * step)
                .parse()
                .unwrap_or_default(),
            Self::Rounded { low, high, step } => ((low / 2.0 + step / 2.0 * index as f64) * 2.0)
                .min(high)
                .max(low),
        }
    }
}

/// The shortest digits that read back as this number, and their power of ten.
fn decimal(number: f64) -> Option<(i128, i32)> {
    let text = format!("{number:e}");
    let (mantissa, exponent) = text.split_once('e')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    Some((
        format!("{whole}{fraction}").parse().ok()?,
        exponent.parse::<i32>().ok()? - fraction.len() as i32,
    ))
}
