//! Reads the top level of a study file, and hands each table to its reader.

mod conditions;
mod hosts;
mod parameters;
mod ranges;
mod rules;
mod starts;

use std::collections::BTreeMap;

use super::document::{Fault, Node, Read, Table};
use super::invocation::Invocation;
use super::{Direction, Mode, Spec, keys, limits};
use crate::space::Space;

pub fn study(root: &Node, globs: &BTreeMap<String, Vec<String>>) -> Read<Spec> {
    let top = root.table(keys::STUDY)?;
    let command = top.get("command").ok_or_else(|| {
        missing(
            root,
            "command",
            "the study has no `command`",
            "write one first, such as: command = \"python train.py\"",
        )
    })?;
    let mode = top.read("mode", |node| node.keyword(&[("search", Mode::Search), ("grid", Mode::Grid)]))?;
    let mode = mode.unwrap_or(Mode::Search);
    let trials = top.read("trials", trials)?.flatten();
    check_mode(top, mode, trials)?;
    let space = parameters::space(top, mode, globs)?;
    let (pruner, max_step) = rules::pruner(top.table("pruner", keys::PRUNER)?)?;
    let seeds = rules::seeds(top.table("seeds", keys::SEEDS)?)?;
    let resources = hosts::resources(top.table("resources", keys::RESOURCES)?)?;
    let spec = Spec {
        mode,
        direction: top.read("direction", direction)?.unwrap_or(Direction::Maximize),
        trials,
        time_limit: top.read("time_limit", Node::time_limit)?,
        target: top.read("target", Node::number)?,
        study_seed: top.read("study_seed", |node| node.integer(0..=u64::MAX))?,
        dir: top.read("dir", Node::filled_text)?,
        starts: starts::read(top, &space)?,
        sampler: rules::sampler(top.table("sampler", keys::SAMPLER)?)?,
        pruner,
        max_step,
        metric: rules::metric(top.table("metric", keys::METRIC)?)?,
        confirm: rules::confirm(top.table("confirm", keys::CONFIRM)?)?,
        shuffle: top.table("grid", keys::GRID)?.read("shuffle", Node::boolean)?.unwrap_or(false),
        run: rules::run(top.table("run", keys::RUN)?)?,
        hosts: hosts::hosts(top, &resources)?,
        invocation: Invocation::read(top, command, &space, &resources)?,
        resources,
        seeds,
        tasks: None,
        space,
    };
    match mode {
        Mode::Grid => check_size(top.get("space").unwrap_or(root), &spec.space, spec.seeds.values.as_deref())?,
        Mode::Search if top.get("trials").is_none() && spec.time_limit.is_none() => {
            let hint = "add `trials = 100`, `trials = \"unlimited\"` or `time_limit = \"8h\"`; or `mode = \"grid\"`";
            return Err(missing(root, "trials", "a search needs `trials` or `time_limit`", hint));
        }
        Mode::Search => {}
    }
    Ok(spec)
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

fn trials(node: &Node) -> Read<Option<u64>> {
    match node.as_str() {
        Some(text) if text.trim().eq_ignore_ascii_case("unlimited") => Ok(None),
        _ if node.as_number().is_none() => Err(node.must_be("a whole number or \"unlimited\"")),
        _ => node.integer(1..=limits::TRIALS).map(Some),
    }
}

fn direction(node: &Node) -> Read<Direction> {
    match node.as_str().unwrap_or_default().trim().to_lowercase().as_str() {
        "max" | "maximise" | "maximum" => Ok(Direction::Maximize),
        "min" | "minimise" | "minimum" => Ok(Direction::Minimize),
        _ => node.keyword(&[("maximize", Direction::Maximize), ("minimize", Direction::Minimize)]),
    }
}

fn check_mode(top: Table, mode: Mode, trials: Option<u64>) -> Read<()> {
    let refuse =
        |key: &str, cause: &str, hint: &str| top.read(key, |node| Err::<(), _>(node.key_fault(cause).hint(hint)));
    if mode == Mode::Search {
        return refuse("grid", "`[grid]` has no effect in a search", "set `mode = \"grid\"`, or remove it").map(drop);
    }
    let hint = "remove it, or set `mode = \"search\"`";
    refuse("pruner", "a grid runs every cell to its end, so it has no `[pruner]`", hint)?;
    refuse("sampler", "a grid runs every cell, so it has no `[sampler]`", hint)?;
    refuse("start", "a grid runs every cell, so it has no `[[start]]`", hint)?;
    if trials.is_some() {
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
