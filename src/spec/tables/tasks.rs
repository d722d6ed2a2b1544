//! Reads `[tasks]`: the problems that every trial runs on, and how their scores are made comparable.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::parameters;
use crate::space::{Domain, Parameter, Params, Space, Value};
use crate::spec::document::{Node, Parsed, short};
use crate::spec::keys::{MAX_STEP, TasksKeys, read_step};
use crate::spec::model::{Task, Tasks};
use crate::spec::suggestions::{listed, nearest};

/// Also returns the task as a parameter, since a run is given it in the same way.
pub fn read(table: &Node, keys: &TasksKeys, space: &Space) -> Parsed<(Tasks, Parameter)> {
    let name = &keys.name;
    parameters::check_name(name, table.at("name"))?;
    if space
        .parameters
        .iter()
        .flat_map(Parameter::names)
        .any(|other| other == name)
    {
        let fault = table.at("name").key_fault(format!(
            "`{}` carries the task, so it cannot be in `[space]`",
            short(name)
        ));
        return Err(fault.hint("remove it from `[space]`, or set `[tasks] name` to another name"));
    }
    let (mut tasks, domain) = match (&keys.values, &keys.sets) {
        (Some(values), _) => from_values(name, values)?,
        (_, Some(sets)) => from_sets(name, sets)?,
        _ => {
            let fault = table.key_fault("`[tasks]` needs `values` or `sets`");
            return Err(fault.hint("for example: values = [\"Hopper-v4\", \"Ant-v4\"]"));
        }
    };
    for (task, node) in keys
        .range
        .as_ref()
        .map_or(Ok(Vec::new()), Node::named_entries)?
    {
        let Some(known) = tasks.get_mut(task) else {
            let names = || tasks.keys().map(String::as_str);
            let hint = match nearest(task, names()) {
                _ if node.is_table() => "a name with a dot needs quotes".to_owned(),
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => format!("expected {}", listed(names())),
            };
            return Err(node
                .key_fault(format!("`{}` has a range, but is not a task", short(task)))
                .hint(hint));
        };
        known.range = Some(range(node)?);
    }
    let parameter = Parameter::new(name, domain);
    Ok((
        Tasks {
            name: name.clone(),
            tasks,
            aggregate: keys.aggregate,
        },
        parameter,
    ))
}

fn from_values(name: &str, list: &Node) -> Parsed<(IndexMap<String, Task>, Domain)> {
    let (mut tasks, mut values, mut seen) = (IndexMap::new(), Vec::new(), HashSet::new());
    for item in list.filled_list()? {
        let task = item
            .word()
            .map_err(|fault| fault.hint("a task with several values is one of `sets`"))?;
        let value = item.value()?;
        check_task_name(&task, item)?;
        if tasks.contains_key(&task) || !seen.insert(value.identity()) {
            return Err(item.fault(format!("the task `{}` is listed twice", short(&task))));
        }
        tasks.insert(
            task,
            Task {
                params: [(name.to_owned(), value.clone())].into(),
                ..Task::default()
            },
        );
        values.push(value);
    }
    Ok((tasks, Domain::Choice(values.into())))
}

fn from_sets(name: &str, table: &Node) -> Parsed<(IndexMap<String, Task>, Domain)> {
    let (sets, mut tasks) = (parameters::sets(table)?, IndexMap::new());
    for ((task, members), (_, node)) in sets.iter().zip(table.entries()) {
        check_task_name(task, node)?;
        let mut params = Params::from([(name.to_owned(), Value::Text(task.clone()))]);
        params.extend(members.clone());
        let max_step = node
            .get(MAX_STEP)
            .map(|member| read_step(member.at("value")))
            .transpose()?;
        tasks.insert(
            task.clone(),
            Task {
                params,
                range: None,
                max_step,
            },
        );
    }
    Ok((tasks, Domain::Sets(sets)))
}

fn check_task_name(task: &str, node: &Node) -> Parsed<()> {
    if task.trim().is_empty() {
        Err(node.key_fault("a task needs a name"))
    } else {
        Ok(())
    }
}

fn range(node: &Node) -> Parsed<[f64; 2]> {
    let Ok([low, high]) = node.list() else {
        return Err(node.must_be("two scores, [low, high]"));
    };
    let (low, high) = (low.number()?, high.number()?);
    if low >= high {
        let fault = node.fault(format!(
            "the first score of `{}` must be below the second",
            node.name()
        ));
        return Err(
            fault.hint("write the smaller number first, also with `direction = \"minimize\"`")
        );
    }
    if (high - low).is_finite() {
        Ok([low, high])
    } else {
        Err(node.fault(format!("`{}` is too wide", node.name())))
    }
}
