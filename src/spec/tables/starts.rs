//! Reads the `[[start]]` tables: values to try first.

use super::hints::{unknown_parameter, values_hint};
use crate::space::{Domain, Parameter, Params, Space, Value};
use crate::spec::document::{Node, Parsed, short};

pub fn read(tables: Option<&Node>, space: &Space) -> Parsed<Vec<Params>> {
    tables
        .map_or(&[][..], Node::one_or_many)
        .iter()
        .map(|table| values_to_try(table, space, "start"))
        .collect()
}

/// `noun` is what messages call an entry of the table.
pub fn values_to_try(table: &Node, space: &Space, noun: &str) -> Parsed<Params> {
    let entries = table.named_entries()?;
    let mut start = Params::new();
    for &(name, node) in &entries {
        let Some(parameter) = space.parameter(name) else {
            return Err(
                match space
                    .parameters
                    .iter()
                    .find(|each| each.names().any(|member| member == name))
                {
                    Some(sets) => node
                        .key_fault(format!(
                            "`{}` is a member of a set, and cannot be chosen alone",
                            short(name)
                        ))
                        .hint(format!("give `{}` the name of a set", short(&sets.name))),
                    None => unknown_parameter(space, name, node),
                },
            );
        };
        start.insert(name.to_owned(), value(parameter, node, noun)?);
    }
    // To try a conditional value is to try the choice that it rests on.
    let mut position = 0;
    while let Some(parameter) = start
        .get_index(position)
        .and_then(|(name, _)| space.parameter(name))
    {
        for (name, wanted) in &parameter.when {
            match (
                start.get(name),
                space.parameter(name).map(|choice| &choice.domain),
            ) {
                (Some(chosen), _) | (None, Some(Domain::Constant(chosen))) => {
                    if !wanted.iter().any(|value| value.same_as(chosen)) {
                        let node = entries.get(position).map_or(table, |(_, node)| node);
                        let (own, chosen) = (short(&parameter.name), short(&chosen.to_string()));
                        return Err(node.key_fault(format!(
                            "`{own}` is absent when `{}` is {chosen}",
                            short(name)
                        )));
                    }
                }
                (None, Some(domain)) => {
                    start.extend(
                        wanted
                            .iter()
                            .find_map(|value| Some((name.clone(), within(domain, value)?))),
                    );
                }
                (None, None) => {}
            }
        }
        position += 1;
    }
    Ok(start)
}

fn value(parameter: &Parameter, node: &Node, noun: &str) -> Parsed<Value> {
    let written = node.value()?;
    if parameter.domain.expression().is_some() {
        let fault = node.key_fault(format!(
            "`{}` is an `expr`, and cannot be chosen",
            short(&parameter.name)
        ));
        return Err(fault.hint(format!(
            "give the values that it is worked out from: it is {}",
            parameter.domain
        )));
    }
    let readings = [
        Some(written.clone()),
        node.as_number(),
        node.says_none().then_some(Value::Null),
    ];
    let found = readings
        .iter()
        .flatten()
        .find_map(|each| within(&parameter.domain, each));
    found.ok_or_else(|| {
        let (name, written) = (short(&parameter.name), short(&written.to_string()));
        let hint = format!(
            "{}: change this {noun}, or widen the space",
            values_hint(&parameter.name, parameter)
        );
        node.fault(format!(
            "the {noun} {name} = {written} is outside the space"
        ))
        .hint(hint)
    })
}

/// The value as the domain holds it, so that a float parameter gets `1.0` for `1`.
fn within(domain: &Domain, value: &Value) -> Option<Value> {
    let position = domain.encode(value)?;
    match domain.without_null() {
        _ if *value == Value::Null => Some(Value::Null),
        Domain::Float { .. } => value.as_f64().map(Value::Float),
        Domain::Int { .. } => value.as_i64().map(Value::Int),
        _ => Some(domain.decode(position)),
    }
}
