//! A sweep's `parameters` as the lines of `[space]`.

use super::distributions;
use super::sweep::{Notes, Yaml, toml_key, toml_list, toml_value};
use crate::space::Value;
use crate::spec::without_placeholders;

const KEYS: [&str; 11] = [
    "value",
    "values",
    "probabilities",
    "distribution",
    "min",
    "max",
    "q",
    "mu",
    "sigma",
    "a",
    "b",
];

pub struct SpaceWriter<'a> {
    pub lines: Vec<String>,
    pub has_booleans: bool,
    pub has_lists: bool,
    is_grid: bool,
    notes: &'a Notes,
}

impl<'a> SpaceWriter<'a> {
    pub fn of(parameters: &Yaml, is_grid: bool, notes: &'a Notes) -> Self {
        let mut writer = Self {
            lines: Vec::new(),
            has_booleans: false,
            has_lists: false,
            is_grid,
            notes,
        };
        for (name, entry) in parameters.entries() {
            let mut values = ["value", "values"]
                .into_iter()
                .filter_map(|key| entry.get(key))
                .flat_map(Yaml::items);
            if entry.get("parameters").is_some()
                || values.any(|value| matches!(value, Yaml::Table(_)))
            {
                notes.add(format!("`{name}` is nested, so each of its values is passed on its own, as `{name}.KEY`."));
            }
            writer.add(name, entry);
        }
        writer
    }

    fn add(&mut self, name: &str, entry: &Yaml) {
        if let Some(nested) = entry.get("parameters") {
            return nested
                .entries()
                .iter()
                .for_each(|(key, inner)| self.add(&format!("{name}.{key}"), inner));
        }
        for (key, _) in entry
            .entries()
            .iter()
            .filter(|(key, _)| !KEYS.contains(&key.as_str()))
        {
            self.notes.add(format!(
                "`{key}` of `{name}` is left out, since sweeps have no such key."
            ));
        }
        let lines = match (entry.get("values"), entry.entry("value")) {
            (Some(values), _) => self
                .choice(name, values.items(), entry.get("probabilities"))
                .map(|form| vec![(name.into(), form)]),
            (_, Some(value)) => self.constants(name, value),
            _ if !matches!(entry, Yaml::Table(_)) && !entry.is_null() => {
                Err("it needs `value:` or `values:`".to_owned())
            }
            _ => distributions::range(name, entry, self.notes)
                .map(|form| vec![(name.to_owned(), self.for_mode(name, form))]),
        };
        match lines {
            Ok(lines) => self.lines.extend(
                lines
                    .iter()
                    .map(|(name, form)| format!("{} = {form}", toml_key(name))),
            ),
            Err(cause) => self.notes.add(format!("`{name}` is left out: {cause}.")),
        }
    }

    fn for_mode(&self, name: &str, range: String) -> String {
        if self.is_grid && range.contains("uniform") && !range.contains("step") {
            self.notes.add(format!(
                "`{name}` has 5 points, since a grid cannot list a continuous range."
            ));
            return format!("{{ {range}, points = 5 }}");
        }
        format!("{{ {range} }}")
    }

    /// One for a plain value, and one for each value inside a table.
    fn constants(&mut self, name: &str, value: &Yaml) -> Result<Vec<(String, String)>, String> {
        if let Yaml::Table(entries) = value {
            let inner = entries
                .iter()
                .map(|(key, inner)| self.constants(&format!("{name}.{key}"), inner));
            return Ok(inner.collect::<Result<Vec<_>, _>>()?.concat());
        }
        if value.is_null() {
            self.notes.add(format!(
                "`{name}` is not passed where it is null; W&B passes None."
            ));
            return Ok(Vec::new());
        }
        let form = match self.value(value)? {
            Value::Text(text) => toml_value(&Value::Text(without_placeholders(&text))),
            list @ Value::List(_) => format!("{{ value = {} }}", toml_value(&list)),
            other => toml_value(&other),
        };
        Ok(vec![(name.to_owned(), form)])
    }

    fn value(&mut self, written: &Yaml) -> Result<Value, String> {
        let value = written.value().ok_or(
            "it mixes tables with other values, or has a list with a table or a null in it",
        )?;
        self.has_booleans |= matches!(value, Value::Bool(_));
        self.has_lists |= matches!(value, Value::List(_));
        Ok(value)
    }

    fn choice(
        &mut self,
        name: &str,
        values: &[Yaml],
        probabilities: Option<&Yaml>,
    ) -> Result<String, String> {
        let (nulls, others): (Vec<&Yaml>, Vec<&Yaml>) =
            values.iter().partition(|value| value.is_null());
        let are_tables = others.iter().all(|value| matches!(value, Yaml::Table(_)));
        let mut form = match (others.is_empty(), are_tables) {
            (true, _) => return Err("it has no value but null".to_owned()),
            (_, true) => self.sets(name, values)?,
            _ => {
                let listed = others
                    .iter()
                    .map(|value| self.value(value))
                    .collect::<Result<_, _>>()?;
                format!("choice = {}", toml_value(&Value::List(listed)))
            }
        };
        let is_nullable = !nulls.is_empty() && !are_tables;
        if is_nullable {
            self.notes.add(format!(
                "`{name}` is not passed where it is null; W&B passes None."
            ));
            form += ", nullable = true";
        }
        if let Some(probabilities) = probabilities {
            let numbers = probabilities
                .items()
                .iter()
                .map(Yaml::number)
                .collect::<Option<Vec<f64>>>();
            let numbers = numbers.filter(|numbers| numbers.len() == values.len());
            let numbers = numbers.ok_or("its `probabilities` are not one number for each value")?;
            let of = |null: bool| {
                numbers
                    .iter()
                    .zip(values)
                    .filter(move |(_, value)| (is_nullable && value.is_null()) == null)
            };
            let of_null = is_nullable.then(|| of(true).map(|(weight, _)| weight).sum());
            let weights = of(false).map(|(weight, _)| *weight).chain(of_null);
            form += &format!(
                ", weights = {}",
                toml_list(weights.map(|weight| toml_value(&Value::Float(weight))))
            );
        }
        Ok(format!("{{ {form} }}"))
    }

    fn sets(&mut self, name: &str, tables: &[Yaml]) -> Result<String, String> {
        let mut sets = Vec::new();
        for (table, number) in tables.iter().zip(1..) {
            let members = self
                .constants(name, table)?
                .into_iter()
                .map(|(name, form)| format!(" {} = {form}", toml_key(&name)));
            sets.push(format!(
                "set{number} = {{{} }}",
                members.collect::<Vec<_>>().join(",")
            ));
        }
        Ok(format!("sets = {{ {} }}", sets.join(", ")))
    }
}
