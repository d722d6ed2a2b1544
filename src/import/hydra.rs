//! The study file for `hydra.sweeper` in a Hydra config, as its Optuna sweeper reads it.

use super::distributions::{form, tidy};
use super::sweep::{ImportError, Notes, Yaml, toml_key, toml_value};
use crate::space::Value;
use crate::spec::Mode;
use crate::spec::hydra::{Override, Values};

const SWEEPER_TRIALS: i64 = 20;
const CARRIED_OVER: [&str; 6] = [
    "_target_",
    "params",
    "search_space",
    "direction",
    "n_trials",
    "sampler",
];

pub fn sweeper_of(config: &Yaml) -> Option<&Yaml> {
    config.get("hydra")?.get("sweeper")
}

/// The lines of the study file.
pub fn study(config: &Yaml, sweeper: &Yaml, notes: &Notes) -> Result<Vec<String>, ImportError> {
    let kind = plugin(config, "hydra/sweeper", Some(sweeper));
    let is_optuna = kind.contains("optuna")
        || ["n_trials", "direction", "search_space"]
            .iter()
            .any(|key| sweeper.get(key).is_some());
    let sampler = plugin(config, "hydra/sweeper/sampler", sweeper.get("sampler"));
    // Without a plugin, Hydra runs every combination.
    let mode = if !is_optuna || sampler.contains("grid") {
        Mode::Grid
    } else {
        Mode::Search
    };
    let space = space(sweeper, is_optuna, mode, notes);
    if space.is_empty() {
        let notes = notes.0.borrow().join(" ");
        let cause = format!("`hydra.sweeper.params` has nothing to sweep. {notes}");
        return Err(ImportError(cause.trim_end().to_owned()));
    }

    notes.add(
        "A config names no script, so `command` says train.py: write yours, with any override that selects this config.",
    );
    // The config may make every start a sweep of its own.
    let mut lines = vec![r#"command = "python train.py hydra.mode=RUN""#.to_owned()];
    lines.push(match mode {
        Mode::Grid => r#"mode = "grid""#.to_owned(),
        Mode::Search | Mode::Pbt => format!("trials = {}", trials(sweeper, notes)),
    });
    if is_optuna {
        lines.push(format!("direction = \"{}\"", direction(sweeper, notes)?));
    }
    let seed = sweeper
        .get("sampler")
        .and_then(|sampler| whole_number(sampler.get("seed")?));
    lines.extend(seed.map(|seed| format!("study_seed = {seed}")));
    lines.push(format!("\n[space]\n{}", space.join("\n")));
    lines.push("\n[args]\nstyle = \"hydra\"".to_owned());
    if mode == Mode::Search && sampler.contains("random") {
        lines.push("\n[sampler]\nkind = \"random\"".to_owned());
    } else if mode == Mode::Search {
        notes.add("The study uses tune's default sampler in place of Optuna's.");
    }
    for (key, value) in sweeper.entries() {
        if !CARRIED_OVER.contains(&key.as_str()) && !value.is_null() {
            notes.add(format!(
                "`hydra.sweeper.{key}` is left out, since tune has no such key."
            ));
        }
    }
    Ok(lines)
}

/// In lower case, the class that these settings name, or else the group's option in `defaults`.
fn plugin(config: &Yaml, group: &str, settings: Option<&Yaml>) -> String {
    let class = settings.and_then(|settings| settings.get("_target_"));
    let defaults = config.get("defaults").map_or(&[][..], Yaml::items);
    let chosen = defaults.iter().flat_map(Yaml::entries).rfind(|(key, _)| {
        key.trim_start_matches("override")
            .trim_start_matches([' ', '/'])
            == group
    });
    let name = class
        .or(chosen.map(|(_, option)| option))
        .and_then(Yaml::text);
    name.unwrap_or_default().to_lowercase()
}

fn whole_number(value: &Yaml) -> Option<i64> {
    Value::Float(value.number()?)
        .as_i64()
        .filter(|number| *number >= 0)
}

fn trials(sweeper: &Yaml, notes: &Notes) -> i64 {
    let Some(written) = sweeper.get("n_trials") else {
        return SWEEPER_TRIALS;
    };
    whole_number(written).unwrap_or_else(|| {
        notes.add(format!(
            "`n_trials` is not a count, so `trials` is {SWEEPER_TRIALS}."
        ));
        SWEEPER_TRIALS
    })
}

/// The sweeper minimises unless it is told otherwise.
fn direction(sweeper: &Yaml, notes: &Notes) -> Result<&'static str, ImportError> {
    let directions = sweeper.get("direction").map_or(&[][..], Yaml::items);
    if directions.len() > 1 {
        notes.add(
            "Only the first objective is carried over. Report the others as metrics, and name them in `[metric] also`.",
        );
    }
    let Some(first) = directions.first() else {
        return Ok("minimize");
    };
    match first
        .text()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
        .as_str()
    {
        "minimize" => Ok("minimize"),
        "maximize" => Ok("maximize"),
        _ => Err(ImportError(
            "`hydra.sweeper.direction` is not minimize or maximize".to_owned(),
        )),
    }
}

fn space(sweeper: &Yaml, is_optuna: bool, mode: Mode, notes: &Notes) -> Vec<String> {
    // The sweeper refuses a config that has both.
    let entries = sweeper.get("params").or(sweeper.get("search_space"));
    let mut lines = Vec::new();
    for (name, written) in entries.map_or(&[][..], Yaml::entries) {
        match line(name, written, is_optuna, mode) {
            Ok(line) => lines.push(line),
            Err(cause) => notes.add(format!("`{name}` is left out: {cause}.")),
        }
    }
    lines
}

fn line(name: &str, written: &Yaml, is_optuna: bool, mode: Mode) -> Result<String, String> {
    let word = format!("{}=", name.trim());
    let split = Override::split(&word).filter(|split| !split.is_deletion());
    let Override { prefix, key, .. } = split.ok_or("it is not the key of an override")?;
    let with_prefix = |form: String| match prefix {
        "" => format!("{{ {form} }}"),
        _ => format!("{{ {form}, arg = \"{prefix}{{name}}={{value}}\" }}"),
    };
    let entry = match written {
        Yaml::Table(_) => with_prefix(distribution(written)?),
        Yaml::List(_) => with_prefix(format!("value = {}", toml_value(&plain_list(written)?))),
        Yaml::Scalar { written, .. } => match stepped_range(written).filter(|_| is_optuna) {
            Some(range) => with_prefix(range?),
            None => Values::parse(written)?.space_entry(prefix, mode)?,
        },
    };
    Ok(format!("{} = {entry}", toml_key(key)))
}

fn plain_list(list: &Yaml) -> Result<Value, String> {
    let items = list.items().iter().map(Yaml::value).collect::<Option<_>>();
    Ok(Value::List(
        items.ok_or("its list holds a table or a null")?,
    ))
}

/// An entry of `search_space`, as sweepers before 1.2 had it.
fn distribution(entry: &Yaml) -> Result<String, String> {
    let kind = entry.get("type").and_then(Yaml::text).unwrap_or_default();
    if kind == "categorical" {
        let choices = entry.get("choices").ok_or("it has no `choices`")?;
        return Ok(format!("choice = {}", toml_value(&plain_list(choices)?)));
    }
    if kind != "int" && kind != "float" {
        return Err("its `type` is not int, float or categorical".to_owned());
    }
    let number = |key: &str| entry.get(key).and_then(Yaml::number);
    let (low, high) = number("low")
        .zip(number("high"))
        .ok_or("it needs `low` and `high`")?;
    let is_whole = kind == "int";
    let shape = if is_whole { "int" } else { "uniform" };
    let is_log = entry.get("log").and_then(Yaml::value) == Some(Value::Bool(true));
    match number("step") {
        _ if is_log => form(&format!("log_{shape}"), &[low, high], None, is_whole),
        Some(step) => in_steps([low, high], step, is_whole),
        None => form(shape, &[low, high], None, is_whole),
    }
}

/// To Optuna the `stop` of a `range` is one of its values, which to Hydra itself it is not. The
/// result is `None` for any other text.
fn stepped_range(text: &str) -> Option<Result<String, String>> {
    const NAMES: [&str; 3] = ["start", "stop", "step"];
    let inside = text
        .trim()
        .strip_prefix("range")?
        .trim_start()
        .strip_prefix('(')?;
    let arguments: Vec<&str> = inside.strip_suffix(')')?.split(',').collect();
    let mut numbers = ["0", "", "1"];
    // A single argument is the stop.
    let first_position = usize::from(arguments.len() == 1);
    for (argument, position) in arguments.into_iter().zip(first_position..) {
        let (position, number) = match argument.split_once('=') {
            Some((name, number)) => (NAMES.iter().position(|own| *own == name.trim())?, number),
            None => (position, argument),
        };
        *numbers.get_mut(position)? = number.trim();
    }
    let is_whole = numbers.iter().all(|number| number.parse::<i64>().is_ok());
    let [start, stop, step] = numbers.map(|number| {
        number
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    });
    Some(in_steps([start?, stop?], step?, is_whole))
}

fn in_steps([low, high]: [f64; 2], step: f64, is_whole: bool) -> Result<String, String> {
    let last = low + tidy((high - low) / step).floor() * step;
    if step <= 0.0 || high < low || !last.is_finite() {
        return Err("its range does not rise".to_owned());
    }
    if is_whole {
        form("int", &[low, last], Some(step), true)
    } else {
        form("uniform", &[low, tidy(last)], Some(step), false)
    }
}
