//! Reads `expr`, `constraints` and `require`, and checks their names, their order and their types.

use std::collections::{HashMap, HashSet};

use crate::space::{Domain, Expression, ExpressionError, Parameter, Space, Types, Value};
use crate::spec::document::{Fault, Node, Parsed, short};
use crate::spec::keys::TasksKeys;
use crate::spec::limits;
use crate::spec::suggestions::nearest;

/// The names that an expression may meet.
pub struct Scope<'a> {
    /// Those of `[space]`, and then those of `[tasks]`.
    names: Vec<&'a str>,
    of_tasks: HashSet<&'a str>,
}

impl<'a> Scope<'a> {
    pub fn new(entries: &[(&'a str, &'a Node)], tasks: Option<&'a TasksKeys>) -> Self {
        let members = |sets: Option<&'a Node>| {
            sets.into_iter()
                .flat_map(Node::entries)
                .flat_map(|(_, set)| set.entries())
                .map(|(name, _)| name)
        };
        let own = entries
            .iter()
            .flat_map(|(name, node)| members(node.get("sets")).chain([*name]));
        let of_tasks = || {
            tasks
                .into_iter()
                .flat_map(|tasks| members(tasks.sets.as_ref()).chain([&*tasks.name]))
        };
        let names: indexmap::IndexSet<&str> = own.chain(of_tasks()).collect();
        Self {
            names: names.into_iter().collect(),
            of_tasks: of_tasks().collect(),
        }
    }

    pub fn read(&self, node: &Node) -> Parsed<Expression> {
        let expression = Expression::parse(&node.filled_text()?, &self.names)
            .map_err(|error| fault(node, error))?;
        let is_usable = |name: &str| self.names.contains(&name) && !self.of_tasks.contains(name);
        let Some(name) = expression.names().iter().find(|name| !is_usable(name)) else {
            return Ok(expression);
        };
        let at_name =
            |cause| node.fault_within(expression.place_of(name).unwrap_or_default(), cause);
        if self.of_tasks.contains(name.as_str()) {
            let fault = at_name(format!(
                "`{}` depends on the task, so an expression cannot use it",
                short(name)
            ));
            return Err(
                fault.hint("a trial has the same values on every task; make the result a member of each task's set")
            );
        }
        let fault = at_name(format!("`[space]` has no parameter `{}`", short(name)));
        Err(fault.hint(match nearest(name, self.names.iter().copied()) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "text goes in quotes, and a name with spaces or signs in backquotes".to_owned(),
        }))
    }
}

fn fault(node: &Node, ExpressionError { cause, hint, place }: ExpressionError) -> Fault {
    hint.into_iter()
        .fold(node.fault_within(place, cause), Fault::hint)
}

/// Adds the constraints to a space whose parameters have been read from `entries`, and checks all its expressions.
pub fn complete(
    space: &mut Space,
    entries: &[(&str, &Node)],
    constraints: &[Node],
    scope: &Scope,
) -> Parsed<()> {
    space.constraints = constraints
        .iter()
        .map(|node| scope.read(node))
        .collect::<Parsed<_>>()?;
    space.derivation_order = derivation_order(space, entries)?;
    if !space.restricts() {
        return Ok(());
    }
    let mut size = 0;
    for (expression, node) in written(space, entries, constraints) {
        size += expression.size();
        if size > limits::EXPRESSION_TERMS {
            let most = limits::EXPRESSION_TERMS;
            return Err(node.fault(format!(
                "the expressions are too large: the limit is {most} terms in all"
            )));
        }
    }
    let types = space
        .types()
        .map_err(|(position, error)| fault(entries[position].1.at("expr"), error))?;
    for (constraint, node) in space.constraints.iter().zip(constraints) {
        check_condition(constraint, node, &|name| types[name])?;
    }
    written(space, entries, constraints)
        .try_for_each(|(expression, node)| check_texts(space, expression, node))
}

/// Each expression of the space, with its node.
pub fn written<'a>(
    space: &'a Space,
    entries: &'a [(&str, &Node)],
    constraints: &'a [Node],
) -> impl Iterator<Item = (&'a Expression, &'a Node)> {
    let entries = space.parameters.iter().zip(entries);
    let derived = entries.filter_map(|(parameter, (_, node))| {
        Some((parameter.domain.expression()?, node.at("expr")))
    });
    derived.chain(space.constraints.iter().zip(constraints))
}

/// An entry of `[metric] require`.
pub fn requirement(node: &Node) -> Parsed<Expression> {
    let expression =
        Expression::parse_over_metrics(&node.filled_text()?).map_err(|error| fault(node, error))?;
    check_condition(&expression, node, &|_| Types::NUMBER)?;
    if expression.names().is_empty() {
        return Err(node
            .fault("this condition names no metric")
            .hint("for example: require = [\"latency < 20\"]"));
    }
    Ok(expression)
}

fn check_condition(
    expression: &Expression,
    node: &Node,
    of_name: &dyn Fn(&str) -> Types,
) -> Parsed<()> {
    match expression
        .types(of_name)
        .map_err(|error| fault(node, error))?
    {
        types if types.includes_any(Types::BOOLEAN) => Ok(()),
        types => Err(node
            .fault(format!(
                "each entry of `{}` must be true or false, and this is {types}",
                node.name()
            ))
            .hint("compare it with something, as in a * b <= 4096")),
    }
}

/// A misspelt value in `optimizer == "sdg"` would never match, and nothing else would show that.
fn check_texts(space: &Space, expression: &Expression, node: &Node) -> Parsed<()> {
    for (name, literal, place) in expression.equality_tests() {
        let givers = || {
            space
                .parameters
                .iter()
                .filter(|parameter| parameter.names().any(|own| own == name))
        };
        // A constant may rule a value out, as after `--set space.optimizer=adam`.
        let may_be = |giver: &Parameter| !giver.is_axis() || giver.can_give(name, literal);
        // The text "none" is not none, so that comparison would never match either.
        let is_text_none = |giver: &Parameter| {
            ["none", "None", "null"]
                .into_iter()
                .any(|text| giver.can_give(name, &Value::Text(text.to_owned())))
        };
        if *literal == Value::Null && givers().any(is_text_none) && !givers().any(may_be) {
            let fault = node.fault_within(
                place,
                format!("`{}` is never none, since its values are text", short(name)),
            );
            return Err(fault.hint("put the value in quotes"));
        }
        if matches!(literal, Value::Text(_)) && !givers().any(may_be) {
            let fault = node.fault_within(
                place,
                format!("`{}` is never {}", short(name), short(&literal.to_string())),
            );
            return Err(givers()
                .take(1)
                .map(|giver| super::hints::values_hint(name, giver))
                .fold(fault, Fault::hint));
        }
    }
    Ok(())
}

fn derivation_order(space: &Space, entries: &[(&str, &Node)]) -> Parsed<Vec<usize>> {
    let derived = |(position, parameter): (usize, &'_ Parameter)| {
        matches!(parameter.domain, Domain::Derived(_)).then(|| (parameter.name.clone(), position))
    };
    let mut open: HashMap<String, usize> = space
        .parameters
        .iter()
        .enumerate()
        .filter_map(derived)
        .collect();
    let awaited = |position: usize, open: &HashMap<String, usize>| {
        space.parameters[position]
            .domain
            .expression()?
            .names()
            .iter()
            .find_map(|name| open.get(name).copied())
    };
    let mut order = Vec::new();
    while let Some(first) = open.values().copied().min() {
        // Following what each one waits for ends at one that is ready, or comes back to one on the way.
        let mut path = vec![first];
        while let Some(&position) = path.last() {
            match awaited(position, &open) {
                Some(next) if path.contains(&next) => {
                    return Err(cycle(space, entries, &path, next));
                }
                Some(next) => path.push(next),
                None => {
                    open.remove(&space.parameters[position].name);
                    order.extend(path.pop());
                }
            }
        }
    }
    Ok(order)
}

fn cycle(space: &Space, entries: &[(&str, &Node)], path: &[usize], start: usize) -> Fault {
    let members = path
        .iter()
        .skip_while(|position| **position != start)
        .chain([&start]);
    let names: Vec<&str> = members.map(|position| entries[*position].0).collect();
    let place = space.parameters[start]
        .domain
        .expression()
        .and_then(|expression| expression.place_of(names[1]));
    let cause = format!(
        "`{}` depends on itself, in the cycle {}",
        short(names[0]),
        names.join(" -> ")
    );
    let fault = entries[start]
        .1
        .at("expr")
        .fault_within(place.unwrap_or_default(), cause);
    fault.hint("give one of them values of its own")
}
