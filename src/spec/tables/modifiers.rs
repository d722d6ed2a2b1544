//! Reads `nullable` and `weights`, which stand beside the form of an entry of `[space]`.

use crate::space::{Domain, Parameter, Value, Weights};
use crate::spec::document::{Node, Parsed, short};
use crate::spec::keywords::Mode;

pub fn apply(mut parameter: Parameter, entry: &Node, mode: Mode) -> Parsed<Parameter> {
    if let Some(node) = entry.get("nullable")
        && node.boolean()?
    {
        let refusal = |hint: &str| {
            node.key_fault(format!("`{}` cannot be nullable", short(&parameter.name)))
                .hint(hint)
        };
        let inner = match parameter.domain {
            Domain::Sets(_) => return Err(refusal("add a set without members, such as: off = {}")),
            Domain::Derived(_) => {
                return Err(refusal(
                    "an `expr` can give none itself, as in if(x > 0, x, none)",
                ));
            }
            Domain::Constant(value) => Domain::Choice(vec![value].into()),
            other => other,
        };
        parameter.domain = Domain::Nullable(inner.into());
    }
    if let Some(node) = entry.get("weights") {
        let weights = weights(&parameter.domain, entry, node)?;
        // A grid runs every cell, so one file can serve for both modes.
        parameter.weights = (mode != Mode::Grid).then(|| Weights::new(&parameter.domain, &weights));
    }
    Ok(parameter)
}

/// One for each value of the domain, in its order.
fn weights(domain: &Domain, entry: &Node, node: &Node) -> Parsed<Vec<f64>> {
    let values: Vec<Value> = match (entry.get("choice"), entry.get("sets")) {
        (Some(choice), _) => choice
            .list()?
            .iter()
            .map(Node::value)
            .collect::<Parsed<_>>()?,
        (_, Some(sets)) => sets
            .entries()
            .map(|(name, _)| Value::Text(name.to_owned()))
            .collect(),
        _ => {
            return Err(node.key_fault(format!(
                "`{}` needs `choice` or `sets` beside it",
                node.name()
            )));
        }
    };
    let weight = |item: &Node| match item.number()? {
        number if number < 0.0 => Err(item.must_be("zero or more")),
        number => Ok(number),
    };
    let written = node
        .list()?
        .iter()
        .map(weight)
        .collect::<Parsed<Vec<f64>>>()?;
    let is_nullable = domain.null_share() > 0.0;
    if written.len() != values.len() && !(is_nullable && written.len() == values.len() + 1) {
        let fault = node.fault(format!(
            "there are {} weights for {} values",
            written.len(),
            values.len()
        ));
        return Err(fault.hint(format!(
            "give one for each{}",
            if is_nullable {
                ", and perhaps a last for none"
            } else {
                ""
            }
        )));
    }
    let total: f64 = written.iter().sum();
    if !(total * 2.0).is_normal() {
        return Err(node.fault(format!(
            "the sum of `{}` must be above zero, and not huge",
            node.name()
        )));
    }
    // A value that is listed twice counts once, with both its weights.
    let mut merged = indexmap::IndexMap::new();
    for (value, weight) in values.iter().zip(&written) {
        *merged.entry(value.identity()).or_insert(0.0) += weight;
    }
    let of_null = written
        .get(values.len())
        .copied()
        .unwrap_or(total / merged.len() as f64);
    Ok(merged
        .into_values()
        .chain(is_nullable.then_some(of_null))
        .collect())
}
