//! The errors and hints about parameters that several tables share.

use crate::space::{Domain, Parameter, Space};
use crate::spec::document::{Fault, Node, short};
use crate::spec::keys::{FormKeys, Keys};
use crate::spec::suggestions::nearest;

pub fn values_hint(name: &str, giver: &Parameter) -> String {
    match &giver.domain {
        Domain::Sets(_) if giver.name != name => {
            format!("no set of `{}` gives it that value", short(&giver.name))
        }
        domain => format!("it is {domain}"),
    }
}

pub fn unknown_parameter(space: &Space, name: &str, node: &Node) -> Fault {
    let fault = node.key_fault(format!("`[space]` has no parameter `{}`", short(name)));
    match nearest(name, space.parameters.iter().flat_map(Parameter::names)) {
        _ if node.is_table() => fault.hint(quoting_hint(name, node)),
        Some(nearest) => fault.hint(format!("did you mean `{nearest}`?")),
        None => fault,
    }
}

pub fn quoting_hint(name: &str, node: &Node) -> String {
    let (mut dotted, mut node) = (name.to_owned(), node);
    while let Some((key, inner)) = node
        .entries()
        .next()
        .filter(|_| FormKeys::names().all(|key| node.get(key).is_none()))
    {
        (dotted, node) = (format!("{dotted}.{key}"), inner);
    }
    format!("a dotted name needs quotes: \"{}\" = …", short(&dotted))
}
