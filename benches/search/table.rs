//! Recorded curves. A proposal gets the nearest recorded configuration, on one of its seeds.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use indexmap::IndexMap;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use tune::space::{Params, Value};

use crate::{Task, Training};

const WORST_REGRET: f64 = 2.0;

#[derive(Deserialize)]
struct Description {
    kind: String,
    direction: String,
    steps: Vec<f64>,
    space: IndexMap<String, Axis>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Axis {
    Choice { values: Vec<f64> },
    Uniform { low: f64, high: f64 },
    LogUniform { low: f64, high: f64 },
    Int { low: f64, high: f64 },
    LogInt { low: f64, high: f64 },
}

impl Axis {
    fn position(&self, value: f64) -> f64 {
        match self {
            Self::Choice { values } => {
                (values.iter().take_while(|other| **other != value).count() as f64 + 0.5)
                    / values.len() as f64
            }
            Self::Uniform { low, high } => (value - low) / (high - low),
            Self::Int { low, high } => (value - low + 0.5) / (high - low + 1.0),
            Self::LogUniform { low, high } | Self::LogInt { low, high } => {
                (value / low).ln() / (high / low).ln()
            }
        }
    }

    fn form(&self) -> String {
        match self {
            Self::Choice { values } => format!("choice = {values:?}"),
            Self::Uniform { low, high } => format!("uniform = [{low:?}, {high:?}]"),
            Self::LogUniform { low, high } => format!("log_uniform = [{low:?}, {high:?}]"),
            Self::Int { low, high } => format!("int = [{low}, {high}]"),
            Self::LogInt { low, high } => format!("log_int = [{low}, {high}]"),
        }
    }
}

pub struct Table {
    pub group: String,
    description: Description,
    configurations: Vec<Configuration>,
    best: f64,
    median: f64,
    mean_cost: f64,
}

struct Configuration {
    point: Vec<f64>,
    seeds: Vec<Training>,
}

impl Configuration {
    fn truth(&self) -> f64 {
        self.seeds
            .iter()
            .filter_map(|seed| seed.rewards.last())
            .sum::<f64>()
            / self.seeds.len() as f64
    }
}

impl Table {
    pub fn load_all(curves: &Path) -> anyhow::Result<Vec<Self>> {
        let entries = std::fs::read_dir(curves)
            .with_context(|| format!("cannot read {}", curves.display()))?;
        let mut folders: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| folder.join("task.json").exists());
        folders.sort();
        folders
            .iter()
            .map(|folder| Self::load(folder).with_context(|| format!("in {}", folder.display())))
            .collect()
    }

    fn load(folder: &Path) -> anyhow::Result<Self> {
        let description: Description =
            serde_json::from_slice(&std::fs::read(folder.join("task.json"))?)?;
        let unpacked = Command::new("gzip")
            .arg("-dc")
            .arg(folder.join("curves.csv.gz"))
            .output()?;
        ensure!(
            unpacked.status.success(),
            "{}",
            String::from_utf8_lossy(&unpacked.stderr)
        );
        let sign = if description.direction == "maximize" {
            1.0
        } else {
            -1.0
        };
        let mut by_point: IndexMap<Vec<u64>, Configuration> = IndexMap::new();
        for row in csv::Reader::from_reader(&unpacked.stdout[..]).deserialize() {
            let row: HashMap<String, String> = row?;
            let number = |name: &str| row.get(name).and_then(|cell| cell.parse::<f64>().ok());
            let number = |name: &str| {
                number(name).with_context(|| format!("a row has no number for `{name}`"))
            };
            let point = description
                .space
                .iter()
                .map(|(name, axis)| Ok(axis.position(number(name)?)));
            let point: Vec<f64> = point.collect::<anyhow::Result<_>>()?;
            let rewards =
                (0..description.steps.len()).map(|step| Ok(sign * number(&format!("v{step}"))?));
            let seed = Training {
                rewards: rewards.collect::<anyhow::Result<_>>()?,
                cost: number("seconds_per_step")?,
            };
            let key = point.iter().map(|position| position.to_bits()).collect();
            by_point
                .entry(key)
                .or_insert(Configuration {
                    point,
                    seeds: Vec::new(),
                })
                .seeds
                .push(seed);
        }
        let configurations: Vec<Configuration> = by_point.into_values().collect();
        let mut truths: Vec<f64> = configurations.iter().map(Configuration::truth).collect();
        truths.sort_by(f64::total_cmp);
        let best = *truths.last().context("there are no curves")?;
        let median = truths[(truths.len() - 1) / 2].midpoint(truths[truths.len() / 2]);
        let costs: Vec<f64> = configurations
            .iter()
            .flat_map(|each| &each.seeds)
            .map(|seed| seed.cost)
            .collect();
        let mean_cost = costs.iter().sum::<f64>() / costs.len() as f64;
        Ok(Self {
            group: description.kind.clone(),
            description,
            configurations,
            best,
            median,
            mean_cost,
        })
    }

    fn nearest(&self, params: &Params) -> &Configuration {
        let values = self
            .description
            .space
            .values()
            .zip(params.values().filter_map(Value::as_f64));
        let point: Vec<f64> = values.map(|(axis, value)| axis.position(value)).collect();
        let distance = |other: &[f64]| {
            point
                .iter()
                .zip(other)
                .map(|(a, b)| (a - b).powi(2))
                .sum::<f64>()
        };
        let distances = self
            .configurations
            .iter()
            .map(|each| (distance(&each.point), each));
        distances
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or(&self.configurations[0], |(_, nearest)| nearest)
    }
}

impl Task for Table {
    fn space(&self) -> String {
        let lines = self
            .description
            .space
            .iter()
            .map(|(name, axis)| format!("{name:?} = {{ {} }}", axis.form()));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn steps(&self) -> usize {
        self.description.steps.len()
    }

    fn train(&self, params: &Params, rng: &mut ChaCha8Rng) -> Training {
        let seeds = &self.nearest(params).seeds;
        let seed = &seeds[rng.random_range(0..seeds.len())];
        Training {
            rewards: seed.rewards.clone(),
            cost: seed.cost / self.mean_cost,
        }
    }

    fn regret(&self, params: &Params) -> f64 {
        ((self.best - self.nearest(params).truth()) / (self.best - self.median)).min(WORST_REGRET)
    }
}
