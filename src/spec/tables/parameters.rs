//! Reads `[space]`: each entry's name and form.

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexMap;

use super::expressions::Scope;
use super::hints::quoting_hint;
use super::{conditions, modifiers, ranges};
use crate::space::{Domain, Parameter, Params, Space, Value};
use crate::spec::document::{Fault, Node, NodeKind, Parsed, short};
use crate::spec::keys::{EntryKeys, FormKeys, Keys, check_names};
use crate::spec::keywords::Mode;
use crate::spec::limits;
use crate::spec::suggestions::{listed, nearest};

type Globs = BTreeMap<String, Vec<String>>;

pub fn space(entries: &[(&str, &Node)], mode: Mode, globs: &Globs, scope: &Scope) -> Parsed<Space> {
    let (mut space, mut names, mut value_count) = (Space::default(), HashSet::new(), 0);
    for &(name, node) in entries {
        check_name(name, node)?;
        let parameter = modifiers::apply(
            Parameter::new(name, domain(name, node, mode, globs, scope)?),
            node,
            mode,
        )?;
        if mode == Mode::Grid && parameter.domain.count().is_none() {
            let fault = node.fault(format!(
                "`{}` is continuous, so a grid cannot list its values",
                short(name)
            ));
            return Err(fault.hint("add `points = 5` or a `step`, or list the values"));
        }
        names.extend(parameter.names().map(str::to_owned));
        check_count(&names, node)?;
        if let Domain::Choice(_) | Domain::Points { .. } | Domain::Sets(_) =
            parameter.domain.without_null()
        {
            value_count += parameter.domain.count().unwrap_or(0);
        }
        if value_count > limits::VALUES {
            let cause = format!(
                "`[space]` lists too many values: the limit is {} in all",
                limits::VALUES
            );
            return Err(node
                .key_fault(cause)
                .hint("a range with a `step` lists none"));
        }
        space.parameters.push(parameter);
    }
    check_set_names(entries)?;
    conditions::read(&mut space, entries)?;
    Ok(space)
}

pub fn check_count<Name>(names: &HashSet<Name>, node: &Node) -> Parsed<()> {
    if names.len() > limits::PARAMETERS {
        return Err(node.key_fault(format!(
            "there are too many parameters: the limit is {}",
            limits::PARAMETERS
        )));
    }
    Ok(())
}

pub fn check_name(name: &str, node: &Node) -> Parsed<()> {
    let cause = match name {
        _ if name.trim().is_empty() => "a parameter needs a name",
        _ if name.starts_with("tune.") => "names that start with `tune.` are kept for placeholders",
        _ if name
            .contains(|character: char| character.is_control() || "{}".contains(character)) =>
        {
            "a parameter's name cannot hold braces or control characters"
        }
        _ => return Ok(()),
    };
    Err(node.key_fault(cause))
}

/// A trial has one value for each name, so a member cannot share its name with a choice of sets.
pub fn check_set_names(entries: &[(&str, &Node)]) -> Parsed<()> {
    let choices = || {
        entries
            .iter()
            .filter_map(|(name, node)| Some((*name, node.get("sets")?)))
    };
    let taken: HashSet<&str> = choices().map(|(name, _)| name).collect();
    let mut members = choices()
        .flat_map(|(_, sets)| sets.entries())
        .flat_map(|(_, set)| set.entries());
    match members.find(|(name, _)| taken.contains(name)) {
        Some((name, node)) => Err(node
            .key_fault(format!(
                "`{}` is both a member and a choice of sets",
                short(name)
            ))
            .hint("rename the choice")),
        None => Ok(()),
    }
}

fn domain(name: &str, node: &Node, mode: Mode, globs: &Globs, scope: &Scope) -> Parsed<Domain> {
    match &node.kind {
        NodeKind::Scalar(value) => Ok(Domain::Constant(value.clone())),
        NodeKind::List(items) => match &items[..] {
            [one, other]
                if mode != Mode::Grid
                    && one.as_number().is_some()
                    && other.as_number().is_some() =>
            {
                let pair = format!("[{}, {}]", one.word()?, other.word()?);
                let hint = format!(
                    "write {{ choice = {pair} }}, {{ uniform = {pair} }} or another range form"
                );
                Err(node
                    .fault(format!(
                        "`{}` could be a range or a choice of two",
                        short(name)
                    ))
                    .hint(hint))
            }
            _ => choice(node),
        },
        NodeKind::Table(_) => form(name, node, globs, scope),
    }
}

fn form(name: &str, node: &Node, globs: &Globs, scope: &Scope) -> Parsed<Domain> {
    let mut forms = node
        .entries()
        .filter(|(key, _)| FormKeys::names().any(|form| form == *key));
    let (form, content) = forms.next().ok_or_else(|| formless(name, node))?;
    check_names(node, EntryKeys::declared())?;
    if let Some((other, _)) = forms.next() {
        node.refuse_both(form, other)?;
    }
    let domain = match form {
        "choice" => choice(content)?,
        "glob" => glob(content, globs)?,
        "sets" => Domain::Sets(sets(content)?),
        "expr" => Domain::Derived(scope.read(content)?),
        "value" => Domain::Constant(content.value()?),
        _ => return ranges::range(&short(name), form, content, &EntryKeys::read(node)?),
    };
    match node.get("step").or(node.get("points")) {
        Some(spacing) => {
            Err(spacing.key_fault(format!("`{}` needs a range, not `{form}`", spacing.name())))
        }
        None => Ok(domain),
    }
}

/// A table with no form is a typo, or a dotted name without its quotes.
fn formless(name: &str, node: &Node) -> Fault {
    let forms = listed(FormKeys::names());
    let strange = node
        .entries()
        .find(|(key, _)| EntryKeys::names().all(|known| known != *key));
    let Some((key, inner)) = strange.or(node.entries().next()) else {
        return node
            .fault(format!("`{}` is an empty table", short(name)))
            .hint(format!("give it one of {forms}"));
    };
    let quoted = quoting_hint(name, node);
    let hint = match nearest(key, FormKeys::names()).filter(|_| !inner.is_table()) {
        Some(nearest) => format!("did you mean `{nearest}`? Otherwise, {quoted}"),
        None if inner.is_table() => quoted,
        None => format!("expected {forms}; or else {quoted}"),
    };
    let cause = if strange.is_some() {
        format!("unknown key `{}` in", short(key))
    } else {
        "no values for".to_owned()
    };
    inner
        .key_fault(format!("{cause} `{}`", node.name()))
        .hint(hint)
}

fn choice(node: &Node) -> Parsed<Domain> {
    let items = node.filled_list()?;
    if let Some(table) = items.iter().find(|item| item.is_table()) {
        let hint = "values that go together are `sets`: { sets = { small = { width = 64 }, big = { width = 512 } } }";
        return Err(table.fault("a choice cannot hold tables").hint(hint));
    }
    let (mut values, mut seen) = (
        items.iter().map(Node::value).collect::<Parsed<Vec<_>>>()?,
        HashSet::new(),
    );
    values.retain(|value| seen.insert(value.identity()));
    Ok(Domain::Choice(values.into()))
}

fn glob(node: &Node, globs: &Globs) -> Parsed<Domain> {
    let pattern = node.filled_text()?;
    if let Err(error) = glob::Pattern::new(&pattern) {
        return Err(node.fault(format!(
            "`{}` is not a valid glob: {}",
            short(&pattern),
            error.msg
        )));
    }
    let Some(paths) = globs.get(&pattern).filter(|paths| !paths.is_empty()) else {
        let fault = node.fault(format!("no path matches `{}`", short(&pattern)));
        return Err(fault.hint("the pattern is relative to the study file's folder"));
    };
    Ok(Domain::Choice(
        Vec::from_iter(paths.iter().cloned().map(Value::Text)).into(),
    ))
}

pub fn sets(node: &Node) -> Parsed<IndexMap<String, Params>> {
    let entries = node.named_entries()?;
    if entries.is_empty() {
        return Err(node.fault(format!("`{}` has no set", node.name())));
    }
    let set = |(name, set): (&str, &Node)| {
        let members = set
            .named_entries()?
            .into_iter()
            .map(|(name, node)| Ok((name.to_owned(), member(name, node)?)));
        Ok((name.to_owned(), members.collect::<Parsed<Params>>()?))
    };
    entries.into_iter().map(set).collect()
}

fn member(name: &str, node: &Node) -> Parsed<Value> {
    check_name(name, node)?;
    let plain = node
        .get("value")
        .filter(|_| node.entries().count() == 1)
        .unwrap_or(node);
    plain.value().map_err(|fault| {
        fault.hint(format!(
            "a member is one plain value, and {}",
            quoting_hint(name, node)
        ))
    })
}
