//! Reads and checks the placeholders in string constants and in the members of sets.

use std::collections::HashMap;

use super::template::Template;
use super::vocabulary::Vocabulary;
use crate::space::{Domain, Space};
use crate::spec::document::{Node, Parsed, short};
use crate::spec::limits;

/// Returns each text that is filled, with the name that it is a value of.
pub fn read<'a>(
    space: &Space,
    entries: &[(&'a str, &'a Node)],
    vocabulary: &Vocabulary,
) -> Parsed<Vec<(&'a str, Template)>> {
    let mut written: Vec<(&str, &Node)> = Vec::new();
    for (parameter, &(name, node)) in space.parameters.iter().zip(entries) {
        if matches!(parameter.domain, Domain::Constant(_)) {
            written.push((name, node));
        }
        written.extend(
            node.get("sets")
                .into_iter()
                .flat_map(Node::entries)
                .flat_map(|(_, set)| set.entries()),
        );
    }
    let mut templates: Vec<(&str, &Node, Template)> = Vec::new();
    for (name, node) in written {
        let node = node.get("value").unwrap_or(node);
        if let Some(text) = node.as_str() {
            templates.push((name, node, vocabulary.template(text, node, &[])?));
        }
    }
    // A constant that mentions itself never settles, and passes the limit as one that mentions too many does.
    let mut weights: HashMap<&str, usize> = HashMap::new();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (name, node, template) in &templates {
            let weight: usize = template
                .placeholders()
                .map(|each| 1 + weights.get(each.name()).unwrap_or(&0))
                .sum();
            if weight > limits::PLACEHOLDERS {
                let cause = format!(
                    "`{}` mentions itself, or more than {} placeholders",
                    short(name),
                    limits::PLACEHOLDERS
                );
                return Err(node
                    .fault(cause)
                    .hint("those in the constants that it mentions count too"));
            }
            let known = weights.entry(name).or_default();
            has_grown |= weight > *known;
            *known = weight.max(*known);
        }
    }
    Ok(templates
        .into_iter()
        .map(|(name, _, template)| (name, template))
        .collect())
}
