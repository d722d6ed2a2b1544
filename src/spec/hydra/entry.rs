//! Writes the values of an override as an entry of `[space]`.

use super::values::{Element, Interval, Values};
use crate::space::Value;
use crate::spec::keywords::Mode;
use crate::spec::without_placeholders;
use crate::wire::{Text, double_quoted};

pub fn write(values: &Values, prefix: &str, mode: Mode) -> Result<String, String> {
    let mut keys = match (values, mode) {
        (Values::One(only), _) => constant(only),
        (Values::Choice(elements), _) => choice(elements),
        (Values::Integers { first, last, step }, _) => {
            vec![format!("int = [{first}, {last}], step = {step}")]
        }
        (Values::Interval(interval), Mode::Search | Mode::Pbt) => vec![range(interval)],
        (Values::Interval(_), Mode::Grid) => {
            return Err("a grid cannot run every value of an `interval`".to_owned());
        }
        (Values::Glob { .. }, _) => return Err("the options of a `glob` are not known".to_owned()),
    };
    if !prefix.is_empty() {
        keys.push(format!("arg = \"{prefix}{{name}}={{value}}\""));
    }
    Ok(format!("{{ {} }}", keys.join(", ")))
}

fn range(interval: &Interval) -> String {
    let scale = if interval.is_log { "log_" } else { "" };
    let (start, end) = (interval.start, interval.end);
    if interval.is_int {
        format!("{scale}int = [{}, {}]", start as i64, end as i64)
    } else {
        let (start, end) = (Value::Float(start), Value::Float(end));
        format!("{scale}uniform = [{start}, {end}]")
    }
}

fn constant(element: &Element) -> Vec<String> {
    // Placeholders are filled in a constant's text, and Hydra's line has none.
    let literal = |text: &str| double_quoted(&without_placeholders(text));
    match (element, as_toml(element)) {
        (Element::Plain(Value::Text(text)), _) => vec![format!("value = {}", literal(text))],
        (_, Some(value)) => vec![format!("value = {value}")],
        (_, None) => vec![
            format!("value = {}", literal(&spelled(element))),
            "quote = false".to_owned(),
        ],
    }
}

fn choice(elements: &[Element]) -> Vec<String> {
    const NULL: Element = Element::Plain(Value::Null);
    let present = Vec::from_iter(elements.iter().filter(|element| **element != NULL));
    let values: Option<Vec<String>> = present.iter().map(|element| as_toml(element)).collect();
    if let Some(values) = values.filter(|values| !values.is_empty()) {
        let mut keys = vec![format!("choice = [{}]", values.join(", "))];
        if present.len() < elements.len() {
            keys.push("nullable = true".to_owned());
        }
        return keys;
    }
    // A study file has no such values, so Hydra is passed them as it would read them.
    let unquoted = |element: &Element| match element {
        Element::Plain(value @ (Value::Bool(_) | Value::Int(_) | Value::Float(_))) => {
            value.to_string()
        }
        _ => double_quoted(&spelled(element)),
    };
    let values = Vec::from_iter(elements.iter().map(unquoted));
    vec![
        format!("choice = [{}]", values.join(", ")),
        "quote = false".to_owned(),
    ]
}

/// `None` if a study file cannot hold the value.
fn as_toml(element: &Element) -> Option<String> {
    match element {
        Element::Plain(Value::Null) | Element::Verbatim(_) | Element::Dict(_) => None,
        Element::Plain(Value::Text(text)) => Some(double_quoted(text)),
        Element::Plain(value) => Some(value.to_string()),
        Element::List(items) => {
            let items: Option<Vec<String>> = items.iter().map(as_toml).collect();
            Some(format!("[{}]", items?.join(", ")))
        }
    }
}

/// The value in Hydra's grammar.
pub(super) fn spelled(element: &Element) -> String {
    match element {
        Element::Plain(Value::Text(text)) => {
            Text::literal(text).hydra_quoted().fill(&|_| String::new())
        }
        Element::Plain(value) => value.to_string(),
        Element::Verbatim(text) => text.clone(),
        Element::List(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(spelled)).join(","))
        }
        Element::Dict(entries) => {
            let entries = entries
                .iter()
                .map(|(key, value)| format!("{key}:{}", spelled(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(","))
        }
    }
}
