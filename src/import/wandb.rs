//! The study file for a W&B sweep, from its top-level keys.

use super::command::Command;
use super::parameters::SpaceWriter;
use super::sweep::{ImportError, Notes, Yaml, one_line, toml_list, toml_string, toml_value};
use crate::space::Value;

const CARRIED_OVER: [&str; 9] = [
    "program",
    "command",
    "method",
    "metric",
    "parameters",
    "early_terminate",
    "run_cap",
    "name",
    "description",
];

/// The lines of the study file.
pub fn study(sweep: &Yaml, notes: &Notes) -> Result<Vec<String>, ImportError> {
    let Some(parameters) = sweep
        .get("parameters")
        .filter(|parameters| !parameters.entries().is_empty())
    else {
        return Err(ImportError(
            "it has no table of `parameters`, so it is not a W&B sweep, and no `hydra.sweeper`"
                .to_owned(),
        ));
    };
    let method = sweep
        .get("method")
        .and_then(Yaml::text)
        .unwrap_or_default()
        .trim()
        .to_lowercase();
    let is_grid = method == "grid";
    if !["grid", "random", "bayes"].contains(&method.as_str()) {
        notes.add("`method` is not grid, random or bayes, so the study uses the default sampler.");
    }
    let command = Command::of(sweep, notes);
    let mut lines = vec![format!(
        "command = {}",
        toml_list(command.words.iter().map(|word| toml_string(word)))
    )];
    lines.push(budget(sweep.get("run_cap"), is_grid, notes));
    lines.extend(
        sweep
            .get("metric")
            .map(|metric| goal(metric, notes))
            .transpose()?
            .into_iter()
            .flatten(),
    );
    if sweep.get("metric").is_none() {
        notes
            .add("The sweep names no `metric`, so the highest score wins: for a loss, set `direction = \"minimize\"`.");
    }
    let space = SpaceWriter::of(parameters, is_grid, notes);
    let args = [
        ("style", command.style),
        ("bools", command.bools.filter(|_| space.has_booleans)),
        (
            "lists",
            command.bools.filter(|_| space.has_lists).map(|_| "python"),
        ),
    ];
    let args = args
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key} = {}", toml_string(value?))))
        .collect();
    let sampler = Vec::from_iter((method == "random").then(|| "kind = \"random\"".to_owned()));
    let pruner = sweep
        .get("early_terminate")
        .map(|rules| pruner(rules, is_grid, notes))
        .unwrap_or_default();
    for (table, keys) in [
        ("space", space.lines),
        ("args", args),
        ("sampler", sampler),
        ("pruner", pruner),
    ] {
        lines.extend((!keys.is_empty()).then(|| format!("\n[{table}]\n{}", keys.join("\n"))));
    }
    for (key, _) in sweep
        .entries()
        .iter()
        .filter(|(key, _)| !CARRIED_OVER.contains(&key.as_str()))
    {
        notes.add(format!("`{key}` is left out, since tune has no such key."));
    }
    notes.add(script_note(sweep, &command));
    Ok(lines)
}

fn budget(run_cap: Option<&Yaml>, is_grid: bool, notes: &Notes) -> String {
    let cap = run_cap
        .and_then(Yaml::number)
        .and_then(|cap| Value::Float(cap).as_i64())
        .filter(|cap| *cap > 0);
    match (is_grid, cap) {
        (true, _) => {
            run_cap.inspect(|_| notes.add("`run_cap` is left out, since a grid runs every cell."));
            "mode = \"grid\"".to_owned()
        }
        (_, Some(cap)) => format!("trials = {cap}"),
        (_, None) => {
            notes
                .add("With no count in `run_cap`, the search goes on until you stop it: set `trials` or `time_limit`.");
            "trials = \"unlimited\"".to_owned()
        }
    }
}

/// W&B minimises unless it is told otherwise, and tune maximises, so the direction is always written.
fn goal(metric: &Yaml, notes: &Notes) -> Result<Vec<String>, ImportError> {
    let direction = match metric
        .get("goal")
        .map(|goal| goal.text().unwrap_or_default().trim().to_lowercase())
    {
        Some(goal) if goal.starts_with("max") => "maximize",
        Some(goal) if goal.starts_with("min") => "minimize",
        Some(goal) => {
            return Err(ImportError(format!(
                "`metric.goal` is `{}`, not minimize or maximize",
                one_line(&goal)
            )));
        }
        None => {
            notes.add("The metric has no `goal`, so it is minimised, as in W&B.");
            "minimize"
        }
    };
    let target = metric.get("target").and_then(Yaml::number);
    let is_kept =
        |key: &str| ["name", "goal"].contains(&key) || (key == "target" && target.is_some());
    for (key, _) in metric.entries().iter().filter(|(key, _)| !is_kept(key)) {
        notes.add(format!("`metric.{key}` is left out."));
    }
    let target = target.map(|target| format!("target = {}", toml_value(&Value::Float(target))));
    Ok([format!("direction = \"{direction}\"")]
        .into_iter()
        .chain(target)
        .collect())
}

/// What W&B calls Hyperband has one bracket, which is ASHA. Its iterations count the times that the metric is logged.
fn pruner(rules: &Yaml, is_grid: bool, notes: &Notes) -> Vec<String> {
    let number = |key: &str| {
        rules
            .get(key)
            .and_then(Yaml::number)
            .filter(|number| *number >= 1.0)
    };
    let factor = number("eta").unwrap_or(3.0).round().clamp(2.0, 1000.0);
    // W&B divides `max_iter` by `eta` for each of its `s` rungs, as long as that leaves a step. The
    // lowest is rounded up, or its multiples would give one more rung just before the end.
    let below_the_end = number("max_iter").zip(number("s")).map(|(end, rungs)| {
        let lowered = std::iter::successors(Some(end), |step| Some(step / factor));
        let first = lowered
            .take((rungs as usize).saturating_add(1))
            .take_while(|step| *step >= 1.0)
            .last();
        (first.unwrap_or(end) * 1000.0).ceil() / 1000.0
    });
    let mut keys = vec!["kind = \"asha\"".to_owned()];
    let first = below_the_end.or(number("min_iter").map(f64::floor));
    keys.extend(first.map(|first| format!("min_step = {first}")));
    keys.push(format!("reduction_factor = {factor}"));
    let cause = match (rules.get("type").and_then(Yaml::text), number("max_iter")) {
        _ if is_grid => "a grid runs every cell to its end".to_owned(),
        (Some("hyperband"), Some(end)) => {
            notes.add("The steps of `[pruner]` count reports, as W&B's iterations do: report steps 1, 2, 3 and so on.");
            return keys
                .into_iter()
                .chain([format!("max_step = {}", end.floor())])
                .collect();
        }
        (Some("hyperband"), None) => {
            format!(
                "it does not say how long a full run is. Add `[pruner]` with {} and `max_step`",
                keys.join(", ")
            )
        }
        _ => "its `type` is not hyperband".to_owned(),
    };
    notes.add(format!("`early_terminate` is left out, since {cause}."));
    Vec::new()
}

fn script_note(sweep: &Yaml, command: &Command) -> String {
    let name = sweep
        .get("metric")
        .and_then(|metric| metric.get("name").unwrap_or(metric).text());
    let metric = name.map_or("its score".to_owned(), |name| format!("`{name}`"));
    let arguments = if command.bools.is_some() {
        "its arguments or "
    } else {
        ""
    };
    format!(
        "tune does not fill `wandb.config` or read `wandb.log`. The script takes its values from {arguments}\
         `tune_client.params()`, and reports {metric} with `tune_client.report` or through `[metric]`."
    )
}
