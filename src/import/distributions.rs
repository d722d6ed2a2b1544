//! W&B's distributions of numbers as the range forms of `[space]`.

use super::sweep::{Notes, Yaml, toml_value};
use crate::space::Value;
use crate::spec::nearest;

const DISTRIBUTIONS: [&str; 15] = [
    "uniform",
    "int_uniform",
    "q_uniform",
    "log_uniform",
    "log_uniform_values",
    "q_log_uniform",
    "q_log_uniform_values",
    "inv_log_uniform",
    "inv_log_uniform_values",
    "normal",
    "q_normal",
    "log_normal",
    "q_log_normal",
    "beta",
    "q_beta",
];

/// A normal distribution becomes the range this many standard deviations to either side, which holds 95% of it.
const DEVIATIONS: f64 = 2.0;

/// The inside of the entry's braces, or why there can be none.
pub fn range(name: &str, entry: &Yaml, notes: &Notes) -> Result<String, String> {
    let number = |key: &str, default: Option<f64>| match entry.get(key) {
        Some(value) => value.number().ok_or(format!("its `{key}` is not a number")),
        None => default.ok_or(format!("it has no `{key}`")),
    };
    let is_integer = |key: &str| entry.get(key).is_none_or(Yaml::is_integer);
    let distribution = match entry
        .get("distribution")
        .map(|written| written.text().unwrap_or_default())
    {
        Some(written) => DISTRIBUTIONS
            .into_iter()
            .find(|known| *known == written)
            .ok_or_else(|| {
                let hint = nearest(written, DISTRIBUTIONS)
                    .map(|nearest| format!(", though `{nearest}` is"));
                format!(
                    "`{written}` is not a distribution of numbers{}",
                    hint.unwrap_or_default()
                )
            })?,
        None if entry.get("min").or(entry.get("max")).is_none() => {
            return Err("it has no values".to_owned());
        }
        None if is_integer("min") && is_integer("max") => "int_uniform",
        None => "uniform",
    };
    let shape = distribution.trim_start_matches("q_");
    let (low, high) = match shape {
        "normal" | "log_normal" => {
            let (mean, spread) = (
                number("mu", Some(0.0))?,
                DEVIATIONS * number("sigma", Some(1.0))?,
            );
            (tidy(mean - spread), tidy(mean + spread))
        }
        "beta" => (0.0, 1.0),
        _ => (number("min", None)?, number("max", None)?),
    };
    if low > high {
        return Err(format!("its range runs backwards, from {low} to {high}"));
    }
    let bounds = match shape {
        "log_uniform" | "log_normal" => [tidy(low.exp()), tidy(high.exp())],
        "inv_log_uniform" => [tidy((-high).exp()), tidy((-low).exp())],
        _ => [low, high],
    };
    let (is_log, [first, last]) = (shape.contains("log"), bounds);
    if !last.is_finite() || !first.is_finite() || (is_log && first <= 0.0) {
        return Err(format!(
            "`{distribution}` would give values from {first} to {last}"
        ));
    }
    if ["log_uniform", "inv_log_uniform"].contains(&shape) {
        let doubt = format!(" If you meant {low} to {high} themselves, write those as its bounds.");
        let doubt = if low > 0.0 { doubt.as_str() } else { "" };
        notes.add(format!("`{name}` is from {first} to {last}, since `{distribution}` takes exponents of e.{doubt}"));
    } else if !shape.contains("uniform") {
        notes.add(format!(
            "`{name}` is drawn evenly from {first} to {last}, since tune has no `{distribution}`."
        ));
    }
    let prefix = if is_log { "log_" } else { "" };
    if distribution == "int_uniform" {
        return form("int", &[first.ceil(), last.floor()], None, true);
    }
    if shape == distribution {
        return form(&format!("{prefix}uniform"), &bounds, None, false);
    }
    let step = Some(number("q", Some(1.0))?)
        .filter(|step| *step > 0.0)
        .ok_or("its `q` is not above zero")?;
    // W&B rounds each draw to a multiple of `q`. A bound that is halfway between two gives the outer one no chance.
    let (mut least, most) = (
        (tidy(first / step) + 0.5).floor(),
        (tidy(last / step) - 0.5).ceil(),
    );
    if is_log && most < 1.0 {
        return Err(format!(
            "every draw would be rounded to 0, since its `q` is {step}"
        ));
    }
    if is_log && least < 1.0 {
        notes.add(format!(
            "`{name}` is never 0, to which W&B rounds its lowest draws, since it is on a log scale."
        ));
        least = 1.0;
    }
    let kind = if step.fract() == 0.0 {
        "int"
    } else {
        "uniform"
    };
    form(
        &format!("{prefix}{kind}"),
        &[tidy(least * step), tidy(most.max(least) * step)],
        Some(step),
        kind == "int",
    )
}

/// The inside of an entry's braces.
pub fn form(
    kind: &str,
    [low, high]: &[f64; 2],
    step: Option<f64>,
    is_whole: bool,
) -> Result<String, String> {
    let spelled = |number: f64| match Value::Float(number + 0.0) {
        number if is_whole => number
            .as_i64()
            .map(|whole| whole.to_string())
            .ok_or("its numbers are too large"),
        number => Ok(toml_value(&number)),
    };
    let step = step
        .filter(|step| !is_whole || *step != 1.0)
        .map(spelled)
        .transpose()?;
    let step = step
        .map(|step| format!(", step = {step}"))
        .unwrap_or_default();
    Ok(format!(
        "{kind} = [{}, {}]{step}",
        spelled(*low)?,
        spelled(*high)?
    ))
}

/// Rounded to twelve digits, so that the exponent of `ln(0.001)` is 0.001.
pub fn tidy(number: f64) -> f64 {
    format!("{number:.11e}").parse().unwrap_or(number)
}
