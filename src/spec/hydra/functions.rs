//! Works out the functions of Hydra's grammar: sweeps, their order, tags and casts.

use std::cmp::Ordering;

use super::syntax::{Call, Term};
use super::values::{Element, Interval, Values};
use crate::space::Value;

/// A range is written out value by value in a study file, unless it is of rising integers.
const MOST_LISTED: usize = 10_000;
const FUNCTIONS: &str =
    "choice, range, interval, glob, tag, sort, shuffle, int, float, str and bool";

/// One term stands for itself, and several for a choice among them.
pub fn evaluate_all(terms: &[Term]) -> Result<Values, String> {
    match terms {
        [] => Err("a function has no arguments".to_owned()),
        [only] => evaluate(only),
        _ => elements(terms).map(Values::Choice),
    }
}

fn evaluate(term: &Term) -> Result<Values, String> {
    let element = match term {
        Term::Primitive(element) => element.clone(),
        Term::List(items) => Element::List(elements(items)?),
        Term::Dict(entries) => {
            let evaluated = entries
                .iter()
                .map(|(key, value)| Ok((key.clone(), element(value)?)));
            Element::Dict(evaluated.collect::<Result<_, String>>()?)
        }
        Term::Call(call) => return apply(call),
    };
    Ok(Values::One(element))
}

fn element(term: &Term) -> Result<Element, String> {
    match evaluate(term)? {
        Values::One(element) => Ok(element),
        _ => Err("a sweep cannot be inside a list, a dict or another choice".to_owned()),
    }
}

fn elements(terms: &[Term]) -> Result<Vec<Element>, String> {
    terms.iter().map(element).collect()
}

fn apply(call: &Call) -> Result<Values, String> {
    match call.function.as_str() {
        "choice" => match call.subject(&[])? {
            Values::One(only) => Ok(Values::Choice(vec![only])),
            several => Ok(several),
        },
        "range" => range(call),
        "interval" => interval(call),
        "glob" => glob(call),
        "tag" => tag(call),
        "sort" => sort(call),
        // The order of a sweep changes no run. That of a list would, and at random.
        "shuffle" => match call.subject(&["sweep", "list"])? {
            Values::One(_) => {
                Err("only a sweep can be shuffled, since a run must be repeatable".into())
            }
            sweep => Ok(sweep),
        },
        "int" | "float" | "str" | "bool" => cast_values(call.subject(&["value"])?, &call.function),
        other => Err(format!("`{other}` is none of the functions {FUNCTIONS}")),
    }
}

impl Call {
    fn argument_named(&self, wanted: &str) -> Option<&Term> {
        let found = self.named.iter().find(|(name, _)| name == wanted);
        found.map(|(_, term)| term)
    }

    fn check_names(&self, known: &[&str]) -> Result<(), String> {
        let is_unknown = |name: &&String| !known.contains(&name.as_str());
        match self.named.iter().map(|(name, _)| name).find(is_unknown) {
            Some(name) => Err(format!("`{}` has no argument `{name}`", self.function)),
            None => Ok(()),
        }
    }

    /// What the function works on: the first of these named arguments, or all positional ones.
    fn subject(&self, names: &[&str]) -> Result<Values, String> {
        self.check_names(names)?;
        let mut named = self.named.iter().filter(|(name, _)| name != "reverse");
        match named.next() {
            Some((_, term)) => evaluate(term),
            None => evaluate_all(&self.positional),
        }
    }

    /// The arguments of a function with these parameters, however they were given.
    fn bound<const N: usize>(&self, names: [&str; N]) -> Result<[Option<Element>; N], String> {
        self.check_names(&names)?;
        if self.positional.len() > N {
            return Err(format!("`{}` takes at most {N} arguments", self.function));
        }
        let mut bound = [const { None }; N];
        for (position, name) in names.into_iter().enumerate() {
            let term = self.positional.get(position).or(self.argument_named(name));
            bound[position] = term.map(element).transpose()?;
        }
        Ok(bound)
    }
}

fn number(argument: Option<Element>) -> Result<Value, String> {
    match argument {
        Some(Element::Plain(number @ (Value::Int(_) | Value::Float(_)))) => Ok(number),
        _ => Err("`range` and `interval` take finite numbers".to_owned()),
    }
}

fn float(number: &Value) -> f64 {
    number.as_f64().unwrap_or_default()
}

fn range(call: &Call) -> Result<Values, String> {
    let [start, stop, step] = call.bound(["start", "stop", "step"])?;
    let (start, stop) = match stop {
        Some(_) => (number(start)?, number(stop)?),
        None => (Value::Int(0), number(start)?),
    };
    let step = number(step.or(Some(Element::Plain(Value::Int(1)))))?;
    if (float(&stop) - float(&start)) * float(&step) <= 0.0 {
        return Err("the range is empty".to_owned());
    }
    let (&Value::Int(first), &Value::Int(stop), &Value::Int(step)) = (&start, &stop, &step) else {
        return float_range(float(&start), float(&stop), float(&step));
    };
    let steps = (stop.abs_diff(first) - 1) / step.unsigned_abs();
    let covered = steps * step.unsigned_abs();
    if step > 0 {
        let last = first.saturating_add_unsigned(covered);
        return Ok(Values::Integers { first, last, step });
    }
    let mut falling = listed(Values::Integers {
        first: first.saturating_sub_unsigned(covered),
        last: first,
        step: step.saturating_neg(),
    })?;
    falling.reverse();
    Ok(Values::Choice(falling))
}

/// Hydra adds the steps up as decimals of 28 digits. That decides the last digit of each value,
/// and whether one just short of `stop` is in the range, so the same is done here.
fn float_range(start: f64, stop: f64, step: f64) -> Result<Values, String> {
    const HYDRA_DIGITS: u32 = 28;
    const HELD_DIGITS: f64 = 36.0;
    let largest = start.abs().max(stop.abs()).max(step.abs());
    let decimals = (HELD_DIGITS - largest.log10().ceil()) as usize;
    let scaled = |number: f64| {
        let digits = format!("{number:.decimals$}").replace('.', "");
        let fitting = digits.parse().ok().filter(|_| decimals > 0);
        fitting.ok_or("the range's numbers are too large")
    };
    let (mut current, stop, step): (i128, i128, i128) =
        (scaled(start)?, scaled(stop)?, scaled(step)?);
    let mut values = Vec::new();
    while stop.cmp(&current) == step.cmp(&0) {
        if values.len() == MOST_LISTED {
            return Err(too_long());
        }
        let value = format!("{current}e-{decimals}").parse().unwrap_or_default();
        values.push(Element::Plain(Value::Float(value)));
        current = rounded_to_digits(current + step, HYDRA_DIGITS);
    }
    Ok(Values::Choice(values))
}

fn rounded_to_digits(number: i128, digits: u32) -> i128 {
    let length = number.abs().checked_ilog10().unwrap_or_default() + 1;
    let unit = 10_i128.pow(length.saturating_sub(digits));
    let (kept, dropped) = (number.abs() / unit, number.abs() % unit);
    // A tie goes to the even digit.
    let goes_up = 2 * dropped + kept % 2 > unit;
    number.signum() * (kept + i128::from(goes_up)) * unit
}

fn too_long() -> String {
    format!("the range has more than {MOST_LISTED} values")
}

fn listed(values: Values) -> Result<Vec<Element>, String> {
    match values {
        Values::One(only) => Ok(vec![only]),
        Values::Choice(elements) => Ok(elements),
        Values::Integers { first, last, step } => {
            let all = (first..=last).step_by(step as usize).take(MOST_LISTED + 1);
            let all = Vec::from_iter(all.map(|number| Element::Plain(Value::Int(number))));
            if all.len() > MOST_LISTED {
                return Err(too_long());
            }
            Ok(all)
        }
        Values::Interval(_) | Values::Glob { .. } => {
            Err("that function takes no `interval` or `glob`".to_owned())
        }
    }
}

fn interval(call: &Call) -> Result<Values, String> {
    let [start, end] = call.bound(["start", "end"])?;
    Ok(Values::Interval(Interval {
        start: float(&number(start)?),
        end: float(&number(end)?),
        is_log: false,
        is_int: false,
    }))
}

fn glob(call: &Call) -> Result<Values, String> {
    let patterns = |argument: Option<Element>| {
        let items = match argument {
            Some(Element::List(items)) => items,
            other => Vec::from_iter(other),
        };
        let pattern = |item| match item {
            Element::Plain(pattern) => Ok(pattern.to_string()),
            _ => Err("`glob` takes patterns, such as res*"),
        };
        items.into_iter().map(pattern).collect::<Result<_, _>>()
    };
    let [include, exclude] = call.bound(["include", "exclude"])?;
    Ok(Values::Glob {
        include: patterns(include)?,
        exclude: patterns(exclude)?,
    })
}

/// The only tag with a meaning is `log` on an interval, as for Hydra's own sweepers.
fn tag(call: &Call) -> Result<Values, String> {
    call.check_names(&["sweep"])?;
    let (sweep, tags) = match call.argument_named("sweep") {
        Some(sweep) => (sweep, &call.positional[..]),
        None => call.positional.split_last().ok_or("`tag` needs a sweep")?,
    };
    let is_log = elements(tags)?.contains(&Element::Plain(Value::Text("log".to_owned())));
    match evaluate(sweep)? {
        Values::Interval(interval) => Ok(Values::Interval(Interval { is_log, ..interval })),
        Values::One(_) => Err("the last argument of `tag` must be a sweep".to_owned()),
        other => Ok(other),
    }
}

fn sort(call: &Call) -> Result<Values, String> {
    let reverse = call.argument_named("reverse").map(element).transpose()?;
    let sorted = |mut elements: Vec<Element>| {
        let is_sortable = elements
            .iter()
            .all(|each| compare(each, &elements[0]).is_some());
        if !is_sortable {
            return Err("`sort` takes only numbers or only text".to_owned());
        }
        elements.sort_by(|one, other| compare(one, other).unwrap_or(Ordering::Equal));
        if reverse == Some(Element::Plain(Value::Bool(true))) {
            elements.reverse();
        }
        Ok(elements)
    };
    match call.subject(&["sweep", "list", "reverse"])? {
        Values::One(Element::List(items)) => Ok(Values::One(Element::List(sorted(items)?))),
        one @ Values::One(_) => Ok(one),
        sweep => sorted(listed(sweep)?).map(Values::Choice),
    }
}

fn compare(one: &Element, other: &Element) -> Option<Ordering> {
    let (Element::Plain(one), Element::Plain(other)) = (one, other) else {
        return None;
    };
    match (one, other) {
        (Value::Text(one), Value::Text(other)) => Some(one.cmp(other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    }
}

fn cast_values(values: Values, kind: &str) -> Result<Values, String> {
    match (values, kind) {
        (Values::One(only), _) => cast(only, kind).map(Values::One),
        (Values::Interval(interval), "int" | "float") => Ok(Values::Interval(Interval {
            is_int: kind == "int",
            ..interval
        })),
        (integers @ Values::Integers { .. }, "int") => Ok(integers),
        (sweep, _) => cast_each(listed(sweep)?, kind).map(Values::Choice),
    }
}

fn cast_each(elements: Vec<Element>, kind: &str) -> Result<Vec<Element>, String> {
    elements.into_iter().map(|each| cast(each, kind)).collect()
}

fn cast(element: Element, kind: &str) -> Result<Element, String> {
    let value = match element {
        Element::Plain(value) => value,
        Element::List(items) => return cast_each(items, kind).map(Element::List),
        Element::Dict(entries) => {
            let entries = entries
                .into_iter()
                .map(|(key, value)| Ok((key, cast(value, kind)?)));
            return entries.collect::<Result<_, String>>().map(Element::Dict);
        }
        Element::Verbatim(text) => return Err(format!("`{text}` cannot be cast to {kind}")),
    };
    let number = match &value {
        Value::Bool(truth) => Some(f64::from(*truth)),
        Value::Text(text) => text.parse().ok().filter(|number: &f64| number.is_finite()),
        other => other.as_f64(),
    };
    let converted = match (kind, &value) {
        (_, Value::Null) => None,
        ("str", _) => Some(Value::Text(value.to_string())),
        ("bool", Value::Text(text)) => text.to_lowercase().parse().ok().map(Value::Bool),
        ("bool", _) => number.map(|number| Value::Bool(number != 0.0)),
        ("int", Value::Int(_)) => Some(value.clone()),
        ("int", _) => number.map(|number| Value::Int(number as i64)),
        _ => number.map(Value::Float),
    };
    converted
        .map(Element::Plain)
        .ok_or_else(|| format!("`{value}` cannot be cast to {kind}"))
}
