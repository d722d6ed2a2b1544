//! Builds a `Spec` from the keys of a study file, and checks the rules that span several keys.

mod conditions;
mod direction;
mod expressions;
mod feasibility;
mod hints;
mod hosts;
mod modifiers;
mod parameters;
mod population;
mod ranges;
mod rules;
mod starts;
mod tasks;

use std::borrow::Cow;
use std::collections::HashSet;

pub use starts::values_to_try;

use super::document::{Fault, Node, Parsed};
use super::invocation::Invocation;
use super::keys::{
    COMMAND_HINT, Keys, RunKeys, RunRules, StudyKeys, check_names, check_nested_names,
};
use super::keywords::{Direction, Mode, PrunerKind, Trials};
use super::limits;
use super::model::Spec;
use super::source::Source;

use crate::space::{Expression, Parameter, Space};

pub fn study(root: &Node, source: &Source) -> Parsed<Spec> {
    if root.get("command").is_none() {
        check_names(root, StudyKeys::declared())?;
        return Err(missing(
            root,
            "command",
            "the study has no `command`",
            COMMAND_HINT,
        ));
    }
    check_nested_names(root, StudyKeys::declared())?;
    let keys = StudyKeys::read(source.defaults.filled_in(root)?.as_ref())?;
    check_mode(root, &keys)?;
    let mut entries = keys
        .space
        .as_ref()
        .map_or(Ok(Vec::new()), Node::named_entries)?;
    let scope = expressions::Scope::new(&entries, keys.tasks.as_ref());
    let mut space = parameters::space(&entries, keys.mode, &source.globs, &scope)?;
    expressions::complete(
        &mut space,
        &entries,
        keys.constraints.as_ref().map_or(&[], Node::one_or_many),
        &scope,
    )?;
    // A run is given its task as if that were one more entry of `[space]`.
    let (mut passed, mut tasks) = (Cow::Borrowed(&space), None);
    if let Some(tasks_keys) = &keys.tasks {
        let (read, parameter) = tasks::read(root.at("tasks"), tasks_keys, &space)?;
        tasks = Some(read);
        passed.to_mut().parameters.push(parameter);
        entries.push((&tasks_keys.name, root.at("tasks")));
        parameters::check_set_names(&entries)?;
        parameters::check_count(
            &passed
                .parameters
                .iter()
                .flat_map(Parameter::names)
                .collect(),
            root.at("tasks"),
        )?;
    }
    let max_step = match &keys.pbt {
        Some(pbt) => Some(pbt.max_step),
        None => keys.pruner.as_ref().and_then(|pruner| pruner.max_step),
    };
    let task_lengths = tasks
        .iter()
        .flat_map(|tasks| tasks.tasks.values())
        .map(|task| task.max_step);
    let longest_task = task_lengths
        .collect::<Option<Vec<_>>>()
        .and_then(|lengths| lengths.into_iter().max());
    let resources = hosts::resources(root, &keys.resources)?;
    let spec = Spec {
        mode: keys.mode,
        direction: keys.direction.unwrap_or(Direction::Maximize),
        has_direction: keys.direction.is_some(),
        trials: keys.trials.and_then(Trials::count),
        ends_when_converged: keys.trials == Some(Trials::Auto),
        time_limit: keys.time_limit,
        target: keys.target,
        study_seed: keys.study_seed,
        dir: keys.dir.clone(),
        name: source.study_name.clone().unwrap_or_default(),
        private: keys.private,
        least_range_share: source.defaults.least_range_share,
        starts: starts::read(keys.start.as_ref(), &space)?,
        warm_start: keys.warm_start.clone(),
        sampler: keys.sampler.kind,
        pruner: keys.pruner.as_ref().map_or(Ok(None), |pruner| {
            rules::pruner(root.at("pruner"), pruner, longest_task)
        })?,
        pbt: keys.pbt.clone(),
        max_step,
        metric: rules::metric(root.at("metric"), &keys.metric, &source.defaults)?,
        seeds: rules::seeds(&keys, &source.defaults),
        tasks,
        confirm: keys.confirm,
        shuffle: keys.grid.shuffle,
        run: run_rules(root.at("run"), &keys.run)?,
        hosts: hosts::hosts(&keys, &resources)?,
        only_warns: root
            .get("slurm")
            .is_some_and(|slurm| slurm.entries().map(|(key, _)| key).eq(["warn"])),
        snapshot: keys.code.snapshot.clone(),
        hook_timeout: keys.hooks.timeout,
        invocation: Invocation::read(
            root,
            &keys,
            &passed,
            &entries,
            max_step.or(longest_task).is_some(),
            source.base_config.as_deref(),
        )?,
        settings: without_ineffective_values(keys).write(),
        resources,
        space,
    };
    rules::check_confirm(root.at("confirm"), &spec)?;
    rules::check_target(root.at("target"), &spec)?;
    match spec.mode {
        Mode::Grid => check_grid_size(root.at("space"), &spec)?,
        Mode::Search if root.get("trials").is_none() && spec.time_limit.is_none() => {
            let hint = "add `trials = 100`, `trials = \"unlimited\"` or `time_limit = \"8h\"`; or `mode = \"grid\"`";
            return Err(missing(
                root,
                "trials",
                "a search needs `trials` or `time_limit`",
                hint,
            ));
        }
        Mode::Search => {}
        Mode::Pbt => population::check(root, &spec)?,
    }
    Ok(spec)
}

fn run_rules(table: &Node, keys: &RunKeys) -> Parsed<RunRules> {
    let resumes = keys.resume_args.is_some();
    match table.get("checkpoints") {
        Some(node) if resumes && !keys.rules.checkpoints => Err(node
            .fault(
                "with `checkpoints = false` no attempt finds an earlier one's folder, so `resume_args` is never used",
            )
            .hint("remove one of the two")),
        _ => Ok(RunRules { checkpoints: keys.rules.checkpoints || resumes, ..keys.rules.clone() }),
    }
}

/// Some defaults depend on other keys. Writing such a default out, or a key that has no effect, is not an edit.
fn without_ineffective_values(mut keys: StudyKeys) -> StudyKeys {
    keys.pruner
        .take_if(|pruner| pruner.kind.is_none() && pruner.max_step.is_none());
    let is_auto = keys
        .pruner
        .as_ref()
        .is_some_and(|pruner| pruner.kind == Some(PrunerKind::Auto));
    if let Some(pruner) = &mut keys.pruner {
        pruner.min_step.take_if(|_| pruner.kind.is_none());
        pruner
            .reduction_factor
            .take_if(|factor| pruner.kind.is_none() || (!is_auto && *factor == 3));
    }
    keys.direction.get_or_insert(Direction::Maximize);
    keys
}

/// A key written below a header belongs to that table, which is an easy way to lose it.
fn missing(root: &Node, key: &str, cause: &str, hint: &str) -> Fault {
    match root
        .entries()
        .find_map(|(table, node)| Some((table, node.get(key)?)))
    {
        Some((table, node)) => node.key_fault(cause).hint(format!(
            "this `{key}` is part of `[{table}]`: move it above the first table"
        )),
        None => root.fault(cause).hint(hint),
    }
}

fn check_mode(root: &Node, keys: &StudyKeys) -> Parsed<()> {
    let refuse = |key, cause: &str, hint: &str| {
        root.get(key)
            .map_or(Ok(()), |node| Err(node.key_fault(cause).hint(hint)))
    };
    if keys.mode == Mode::Pbt {
        return population::check_keys(root, keys);
    }
    refuse(
        "pbt",
        "`[pbt]` has no effect in this mode",
        "set `mode = \"pbt\"`, or remove it",
    )?;
    if keys.mode == Mode::Search {
        return refuse(
            "grid",
            "`[grid]` has no effect in a search",
            "set `mode = \"grid\"`, or remove it",
        );
    }
    let hint = "remove it, or set `mode = \"search\"`";
    refuse(
        "pruner",
        "a grid runs every cell to its end, so it has no `[pruner]`",
        hint,
    )?;
    refuse(
        "sampler",
        "a grid runs every cell, so it has no `[sampler]`",
        hint,
    )?;
    refuse(
        "warm_start",
        "a grid runs every cell, so it has no sampler for `warm_start`",
        hint,
    )?;
    refuse(
        "start",
        "a grid runs every cell, so it has no `[[start]]`",
        hint,
    )?;
    if keys
        .seeds
        .as_ref()
        .is_some_and(|seeds| seeds.count == Some(None))
    {
        let fault = root
            .at("seeds.count")
            .fault("a grid runs every cell on the same seeds, so `count` cannot be \"auto\"");
        return Err(fault.hint("give a number of seeds, or set `mode = \"search\"`"));
    }
    if keys
        .trials
        .is_some_and(|trials| trials != Trials::Unlimited)
    {
        refuse(
            "trials",
            "a grid has one trial for each cell, so it takes no `trials`",
            hint,
        )?;
    }
    Ok(())
}

/// What a stored study is never held to, since that is read often and must always open.
pub fn check_runnable(root: &Node, spec: &Spec) -> Parsed<()> {
    check_filled_size(root, spec)?;
    direction::check(root, spec)?;
    feasibility::check(root, spec)
}

fn check_filled_size(root: &Node, spec: &Spec) -> Parsed<()> {
    if spec.invocation.filled_size <= limits::FILLED_BYTES {
        return Ok(());
    }
    let [size, most] =
        [spec.invocation.filled_size, limits::FILLED_BYTES].map(|bytes| bytes.div_ceil(1 << 20));
    let cause = format!(
        "with placeholders filled, a run's command and parameters can reach {size} MiB, and the limit is {most} MiB"
    );
    Err(root
        .at("space")
        .key_fault(cause)
        .hint("put long text in a file, and pass its path"))
}

fn work_per_cell(space: &Space) -> u64 {
    let expressions = space
        .parameters
        .iter()
        .filter_map(|each| each.domain.expression())
        .chain(&space.constraints);
    let names = space
        .parameters
        .iter()
        .flat_map(Parameter::names)
        .collect::<HashSet<_>>()
        .len();
    (names + expressions.map(Expression::size).sum::<usize>()) as u64
}

fn check_grid_size(node: &Node, spec: &Spec) -> Parsed<()> {
    let space = &spec.space;
    let cells = space
        .grid_without_constraints()
        .map_or(0, |grid| grid.cells());
    let seeds = spec.seeds.values.as_ref().map_or(1, Vec::len) as u64;
    let tasks = spec.tasks.as_ref().map_or(1, |tasks| tasks.tasks.len()) as u64;
    let runs = cells.saturating_mul(seeds).saturating_mul(tasks);
    let cause = if cells > limits::GRID_CELLS {
        let digits: f64 = space
            .axes()
            .map(|axis| (axis.domain.count().unwrap_or(1) as f64).log10())
            .sum();
        let size = if cells == u64::MAX {
            format!("about 1e{digits:.0}")
        } else {
            cells.to_string()
        };
        format!(
            "the grid has {size} cells, and the limit is {}",
            limits::GRID_CELLS
        )
    } else if space.restricts() && cells > limits::GRID_WORK / work_per_cell(space) {
        let most = limits::GRID_WORK / work_per_cell(space);
        format!(
            "the grid has {cells} cells before any constraint, and with these expressions the limit is {most}"
        )
    } else if runs > limits::GRID_RUNS {
        let and_tasks = if tasks > 1 {
            format!(" and {tasks} tasks")
        } else {
            String::new()
        };
        format!(
            "{cells} cells on {seeds} seeds{and_tasks} are {runs} runs, and the limit is {}",
            limits::GRID_RUNS
        )
    } else {
        return Ok(());
    };
    Err(node
        .key_fault(cause)
        .hint("use fewer values, or sample them with `mode = \"search\"`"))
}
