//! Reads each `when` of `[space]`, and checks that it can hold.

use std::collections::HashMap;

use super::hints::{unknown_parameter, values_hint};
use crate::space::{Domain, Space, Value};
use crate::spec::document::{Node, Parsed, short};

/// For each name, the positions of the entries that can give it a value.
type Givers<'a> = HashMap<&'a str, Vec<usize>>;

pub fn read(space: &mut Space, entries: &[(&str, &Node)]) -> Parsed<()> {
    let mut givers = Givers::new();
    for (position, parameter) in space.parameters.iter().enumerate() {
        for name in parameter.names() {
            let positions = givers.entry(name).or_default();
            positions.push(position);
            positions.dedup();
        }
    }
    let mut conditions = Vec::new();
    for (_, entry) in entries {
        let named = entry
            .get("when")
            .map(Node::named_entries)
            .transpose()?
            .unwrap_or_default();
        let condition = |(name, node): (&str, &Node)| {
            Ok((name.to_owned(), wanted(space, &givers, name, node)?))
        };
        conditions.push(
            named
                .into_iter()
                .map(condition)
                .collect::<Parsed<Vec<_>>>()?,
        );
    }
    check_order(entries, &givers)?;
    for (parameter, when) in space.parameters.iter_mut().zip(conditions) {
        parameter.when = when;
    }
    Ok(())
}

fn wanted(space: &Space, givers: &Givers, name: &str, node: &Node) -> Parsed<Vec<Value>> {
    let positions = givers
        .get(name)
        .ok_or_else(|| unknown_parameter(space, name, node))?;
    let givers = || {
        positions
            .iter()
            .map(|position| &space.parameters[*position])
    };
    if givers().any(|giver| giver.domain.expression().is_some()) {
        let fault = node.key_fault(format!(
            "`when` needs a choice, and `{}` is an `expr`",
            short(name)
        ));
        return Err(fault.hint(
            "an `expr` such as if(condition, x, none) passes nothing when the condition fails",
        ));
    }
    if givers().any(|giver| giver.domain.count().is_none()) {
        return Err(node.key_fault(format!(
            "`when` needs a choice, and `{}` is a continuous range",
            short(name)
        )));
    }
    let can_be = |value: &Value| givers().any(|giver| giver.can_give(name, value));
    // A constant may rule an entry out, as after `--set space.optimizer=adam`.
    let is_constant = givers().all(|giver| matches!(giver.domain, Domain::Constant(_)));
    let whole = node.value()?;
    if can_be(&whole) {
        return Ok(vec![whole]);
    }
    let items = if node.list().is_ok() {
        node.filled_list()?
    } else {
        node.one_or_many()
    };
    let value = |item: &Node| match item.value()? {
        value if is_constant || can_be(&value) => Ok(value),
        _ if item.says_none() && can_be(&Value::Null) => Ok(Value::Null),
        value => {
            let fault = item.fault(format!(
                "`{}` is never {}",
                short(name),
                short(&value.to_string())
            ));
            Err(fault.hint(values_hint(name, &space.parameters[positions[0]])))
        }
    };
    items.iter().map(value).collect()
}

/// Conditions may come in any order, but none may rest on itself.
fn check_order(entries: &[(&str, &Node)], givers: &Givers) -> Parsed<()> {
    let mut is_settled = vec![false; entries.len()];
    let mut open: Vec<usize> = (0..entries.len()).collect();
    while let Some(&first) = open.first() {
        let before = open.len();
        open.retain(|position| {
            let names = entries[*position]
                .1
                .get("when")
                .into_iter()
                .flat_map(Node::entries);
            is_settled[*position] = names
                .flat_map(|(name, _)| &givers[name])
                .all(|giver| is_settled[*giver]);
            !is_settled[*position]
        });
        if open.len() == before {
            let (name, entry) = entries[first];
            let cause = format!(
                "the `when` of `{}` leads into a circle of conditions",
                short(name)
            );
            return Err(entry.get("when").unwrap_or(entry).fault(cause));
        }
    }
    Ok(())
}
