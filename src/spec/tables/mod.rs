//! Builds a `Spec` from the keys of a study file, and checks the rules that span several keys.

mod conditions;
mod hints;
mod hosts;
mod parameters;
mod ranges;
mod rules;
mod starts;

use std::collections::BTreeMap;

use super::document::{Fault, Node, Read};
use super::invocation::Invocation;
use super::keys::{COMMAND_HINT, Keys, StudyKeys, check_names, check_nested_names};
use super::keywords::{Mode, PrunerKind};
use super::limits;
use super::model::Spec;
use crate::space::Space;

pub fn study(root: &Node, globs: &BTreeMap<String, Vec<String>>) -> Read<Spec> {
    if root.get("command").is_none() {
        check_names(root, StudyKeys::declared())?;
        return Err(missing(root, "command", "the study has no `command`", COMMAND_HINT));
    }
    check_nested_names(root, StudyKeys::declared())?;
    let keys = StudyKeys::read(root)?;
    check_mode(root, &keys)?;
    let entries = keys.space.as_ref().map_or(Ok(Vec::new()), Node::named_entries)?;
    let space = parameters::space(&entries, keys.mode, globs)?;
    let resources = hosts::resources(root, &keys.resources)?;
    let spec = Spec {
        mode: keys.mode,
        direction: keys.direction,
        trials: keys.trials.flatten(),
        time_limit: keys.time_limit,
        target: keys.target,
        study_seed: keys.study_seed,
        dir: keys.dir.clone(),
        starts: starts::read(keys.start.as_ref(), &space)?,
        sampler: keys.sampler.kind,
        pruner: keys.pruner.as_ref().map_or(Ok(None), |pruner| rules::pruner(root.at("pruner"), pruner))?,
        max_step: keys.pruner.as_ref().and_then(|pruner| pruner.max_step),
        metric: rules::metric(&keys.metric),
        seeds: keys.seeds.as_ref().map(rules::seeds).unwrap_or_default(),
        tasks: None,
        confirm: keys.confirm,
        shuffle: keys.grid.shuffle,
        run: keys.run.rules.clone(),
        hosts: hosts::hosts(&keys, &resources)?,
        invocation: Invocation::read(root, &keys, &space, &entries)?,
        settings: without_ineffective_values(keys).write(),
        resources,
        space,
    };
    match spec.mode {
        Mode::Grid => check_size(root.at("space"), &spec.space, spec.seeds.values.as_deref())?,
        Mode::Search if root.get("trials").is_none() && spec.time_limit.is_none() => {
            let hint = "add `trials = 100`, `trials = \"unlimited\"` or `time_limit = \"8h\"`; or `mode = \"grid\"`";
            return Err(missing(root, "trials", "a search needs `trials` or `time_limit`", hint));
        }
        Mode::Search => {}
    }
    Ok(spec)
}

/// Some defaults depend on other keys. Writing such a default out, or a key that has no effect, is not an edit.
fn without_ineffective_values(mut keys: StudyKeys) -> StudyKeys {
    keys.pruner.take_if(|pruner| pruner.kind.is_none() && pruner.max_step.is_none());
    let is_auto = keys.pruner.as_ref().is_some_and(|pruner| pruner.kind == Some(PrunerKind::Auto));
    if let Some(pruner) = &mut keys.pruner {
        pruner.min_step.take_if(|_| pruner.kind.is_none());
        pruner.reduction_factor.take_if(|factor| pruner.kind.is_none() || (!is_auto && *factor == 3));
    }
    keys.metric.window.take_if(|window| !is_auto && *window == 1);
    keys
}

/// A key written below a header belongs to that table, which is an easy way to lose it.
fn missing(root: &Node, key: &str, cause: &str, hint: &str) -> Fault {
    match root.entries().find_map(|(table, node)| Some((table, node.get(key)?))) {
        Some((table, node)) => {
            node.key_fault(cause).hint(format!("this `{key}` is part of `[{table}]`: move it above the first table"))
        }
        None => root.fault(cause).hint(hint),
    }
}

fn check_mode(root: &Node, keys: &StudyKeys) -> Read<()> {
    let refuse =
        |key, cause: &str, hint: &str| root.get(key).map_or(Ok(()), |node| Err(node.key_fault(cause).hint(hint)));
    if keys.mode == Mode::Search {
        return refuse("grid", "`[grid]` has no effect in a search", "set `mode = \"grid\"`, or remove it");
    }
    let hint = "remove it, or set `mode = \"search\"`";
    refuse("pruner", "a grid runs every cell to its end, so it has no `[pruner]`", hint)?;
    refuse("sampler", "a grid runs every cell, so it has no `[sampler]`", hint)?;
    refuse("start", "a grid runs every cell, so it has no `[[start]]`", hint)?;
    if keys.trials.flatten().is_some() {
        refuse("trials", "a grid has one trial for each cell, so it takes no `trials`", hint)?;
    }
    Ok(())
}

fn check_size(node: &Node, space: &Space, seeds: Option<&[u64]>) -> Read<()> {
    let cells = space.grid().map_or(0, |grid| grid.cells());
    let seeds = seeds.map_or(1, <[u64]>::len) as u64;
    let runs = cells.saturating_mul(seeds);
    let cause = if cells > limits::GRID_CELLS {
        let digits: f64 = space.axes().map(|axis| (axis.domain.count().unwrap_or(1) as f64).log10()).sum();
        let size = if cells == u64::MAX { format!("about 1e{digits:.0}") } else { cells.to_string() };
        format!("the grid has {size} cells, and the limit is {}", limits::GRID_CELLS)
    } else if runs > limits::GRID_RUNS {
        format!("{cells} cells on {seeds} seeds are {runs} runs, and the limit is {}", limits::GRID_RUNS)
    } else {
        return Ok(());
    };
    Err(node.key_fault(cause).hint("use fewer values, or sample them with `mode = \"search\"`"))
}
