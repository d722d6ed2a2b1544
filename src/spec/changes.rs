//! The differences between two versions of a study file, and which of them make scores incomparable.

use std::fmt::{Debug, Display};
use std::time::Duration;

use indexmap::IndexMap;

use super::{Hosts, PrunerKind, Spec};
use crate::space::{Domain, Parameter, Params, Value};
use crate::wire::{Gpus, ReportSource, Resources};

/// One difference between two versions of a study file.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The key, such as `space.lr`.
    pub key: String,
    /// One line, such as `trials: 20 -> 40`. It never holds a value of `[env]`.
    pub description: String,
    /// Scores from before and after cannot be compared.
    pub breaking: bool,
}

impl Spec {
    pub fn changes_from(&self, old: &Self) -> Vec<Change> {
        let (before, after) = (Settings::of(old).0, Settings::of(self).0);
        let keys = after.keys().chain(before.keys().filter(|key| !after.contains_key(*key)));
        let changed = keys.filter(|key| before.get(*key) != after.get(*key));
        let change = |key: &String| Change {
            key: key.clone(),
            description: describe(key, before.get(key), after.get(key)),
            breaking: match key.split_once('.').unwrap_or((key, "")) {
                ("space", name) => changes_a_constant(old.space.parameter(name), self.space.parameter(name)),
                (table, _) => ["command", "shell", "mode", "direction", "metric", "pruner"].contains(&table),
            },
        };
        changed.map(change).collect()
    }
}

/// Widening a constant into an axis, or narrowing an axis to one of its values, keeps the old trials in the space.
fn changes_a_constant(old: Option<&Parameter>, new: Option<&Parameter>) -> bool {
    match (old.map(|old| &old.domain), new.map(|new| &new.domain)) {
        (Some(Domain::Constant(before)), Some(Domain::Constant(after))) => {
            !before.same_as(after) || old.map(|old| &old.when) != new.map(|new| &new.when)
        }
        (Some(Domain::Constant(value)), other) | (other, Some(Domain::Constant(value))) => {
            other.is_none_or(|axis| axis.encode(value).is_none())
        }
        _ => false,
    }
}

fn describe(key: &str, before: Option<&String>, after: Option<&String>) -> String {
    let line = match (before, after) {
        (None, _) if is_secret(key) => format!("{key}: added"),
        (_, None) if is_secret(key) => format!("{key}: removed"),
        _ if is_secret(key) => format!("{key}: changed"),
        (Some(before), Some(after)) => {
            let shared = before.chars().zip(after.chars()).take_while(|(one, other)| one == other).count();
            format!("{key}: {} -> {}", excerpt(before, shared), excerpt(after, shared))
        }
        _ => {
            let [before, after] = [before, after].map(|text| text.map_or("(not set)".into(), |text| excerpt(text, 0)));
            format!("{key}: {before} -> {after}")
        }
    };
    line.replace(char::is_control, " ")
}

/// Shell lines that set a host up export tokens as often as `[env]` holds them.
fn is_secret(key: &str) -> bool {
    key.starts_with("env.") || (key.ends_with(".setup") && !key.starts_with("space."))
}

/// The text, or of a long one the stretch where it starts to differ.
fn excerpt(text: &str, shared: usize) -> String {
    const LONGEST: usize = 200;
    let skipped = if shared < LONGEST * 3 / 4 { 0 } else { shared - LONGEST / 4 };
    let kept: String = text.chars().skip(skipped).take(LONGEST).collect();
    let is_cut = text.chars().nth(skipped + LONGEST).is_some();
    format!("{}{kept}{}", if skipped > 0 { "…" } else { "" }, if is_cut { "…" } else { "" })
}

/// Every key's value as text, with defaults filled in, so that two spellings of one study are equal.
#[derive(Default)]
struct Settings(IndexMap<String, String>);

impl Settings {
    fn of(spec: &Spec) -> Self {
        let mut settings = Self::default();
        settings.command(spec);
        settings.space(spec);
        settings.search(spec);
        settings.runs(spec);
        settings.resources("resources", &spec.resources);
        settings.hosts(&spec.hosts);
        settings
    }

    fn set(&mut self, key: impl Into<String>, value: impl Display) {
        self.0.insert(key.into(), value.to_string());
    }

    fn maybe(&mut self, key: impl Into<String>, value: Option<impl Display>) {
        self.0.extend(value.map(|value| (key.into(), value.to_string())));
    }

    fn keyword(&mut self, key: &str, variant: impl Debug) {
        self.set(key, format!("{variant:?}").to_lowercase());
    }

    fn duration(&mut self, key: &str, duration: impl Into<Option<Duration>>) {
        self.maybe(key, duration.into().map(humantime::format_duration));
    }

    fn command(&mut self, spec: &Spec) {
        let invocation = &spec.invocation;
        self.set("command", &invocation.command);
        self.set("shell", invocation.command.is_script());
        self.set("args", format!("{}{}", if invocation.is_hydra { "hydra, " } else { "" }, invocation.shared_spelling));
        for (name, spelling) in &invocation.own_spellings {
            self.set(format!("arg of {name}"), spelling);
        }
        for (name, value) in &invocation.env {
            self.set(format!("env.{name}"), value);
        }
        self.maybe("run.prepare", invocation.prepare.as_ref());
        self.maybe("run.workdir", invocation.workdir.as_ref());
        self.maybe("seeds.name", invocation.always_passes_seed.then_some(&invocation.seed_name));
    }

    fn space(&mut self, spec: &Spec) {
        for Parameter { name, domain, when } in &spec.space.parameters {
            let conditions =
                when.iter().map(|(name, values)| format!(" when {name} in {}", Value::List(values.clone())));
            let values = match domain {
                Domain::Constant(Value::Text(text)) => format!("{text:?}"),
                _ => domain.to_string(),
            };
            self.set(format!("space.{name}"), values + &conditions.collect::<String>());
            if let Domain::Sets(sets) = domain {
                for (set, members) in sets {
                    self.set(format!("set {set} of {name}"), pairs(members));
                }
            }
        }
        for (position, start) in spec.starts.iter().enumerate() {
            self.set(format!("start {}", position + 1), pairs(start));
        }
    }

    fn search(&mut self, spec: &Spec) {
        self.keyword("mode", spec.mode);
        self.keyword("direction", spec.direction);
        self.set("trials", spec.trials.map_or("unlimited".to_owned(), |trials| trials.to_string()));
        self.duration("time_limit", spec.time_limit);
        self.maybe("target", spec.target);
        self.maybe("study_seed", spec.study_seed);
        self.keyword("sampler.kind", spec.sampler);
        self.maybe("pruner.max_step", spec.max_step);
        if let Some(pruner) = &spec.pruner {
            self.keyword("pruner.kind", pruner.kind);
            self.maybe("pruner.min_step", pruner.min_step);
            let usual = (pruner.kind != PrunerKind::Auto).then_some(3);
            self.maybe("pruner.reduction_factor", pruner.reduction_factor.or(usual));
        }
        self.keyword("metric.score", spec.metric.score);
        let chooses_its_own = spec.pruner.as_ref().is_some_and(|pruner| pruner.kind == PrunerKind::Auto);
        self.maybe("metric.window", spec.metric.window.filter(|window| chooses_its_own || *window != 1));
        match &spec.metric.source {
            ReportSource::Socket | ReportSource::File { .. } => {}
            ReportSource::Pattern { pattern, .. } => self.set("metric.pattern", pattern),
            ReportSource::Tensorboard(tag) => self.set("metric.tensorboard", tag),
        }
    }

    fn runs(&mut self, spec: &Spec) {
        self.maybe("seeds", spec.seeds.values.as_ref().map(|values| format!("{values:?}")));
        self.set("seeds.distinct", spec.seeds.distinct);
        self.maybe("confirm.top", spec.confirm.map(|confirm| confirm.top));
        self.maybe("confirm.seeds", spec.confirm.map(|confirm| confirm.seeds));
        self.set("grid.shuffle", spec.shuffle);
        self.duration("run.timeout", spec.run.timeout);
        self.duration("run.stall_timeout", spec.run.stall_timeout);
        self.duration("run.grace", spec.run.grace);
        self.set("run.retries", spec.run.retries);
        self.set("run.abort_after", spec.run.abort_after);
        self.set("run.checkpoints", spec.run.checkpoints);
        self.duration("run.stagger", spec.run.stagger);
    }

    fn resources(&mut self, table: &str, resources: &Resources) {
        self.set(format!("{table}.gpus"), gpus(&resources.gpus));
        self.set(format!("{table}.runs_per_gpu"), resources.runs_per_gpu);
        self.set(format!("{table}.gpus_per_run"), resources.gpus_per_run);
        self.maybe(format!("{table}.parallel"), resources.parallel);
        self.set(format!("{table}.idle.utilization"), resources.idle.utilization);
        self.set(format!("{table}.idle.memory"), resources.idle.memory);
        self.maybe(format!("{table}.idle.processes"), resources.idle.processes);
        self.set(format!("{table}.mask"), resources.mask);
    }

    fn hosts(&mut self, hosts: &Hosts) {
        let words = |words: &[String]| Some(words.join(" ")).filter(|words| !words.is_empty());
        match hosts {
            Hosts::Here => {}
            Hosts::Ssh(ssh) => {
                self.maybe("ssh.options", words(&ssh.options));
                self.maybe("ssh.program", ssh.program.as_ref());
                for host in &ssh.hosts {
                    let Resources { gpus: cards, runs_per_gpu, parallel, .. } = &host.resources;
                    let parallel = parallel.map_or(String::new(), |parallel| format!(", parallel {parallel}"));
                    let slots = format!("gpus {}, runs_per_gpu {runs_per_gpu}{parallel}", gpus(cards));
                    self.set(format!("ssh.hosts.{}", host.name), slots);
                    self.maybe(format!("ssh.hosts.{}.workdir", host.name), host.workdir.as_ref());
                    self.maybe(format!("ssh.hosts.{}.setup", host.name), host.setup.as_ref());
                }
            }
            Hosts::Slurm(slurm) => {
                self.set("slurm.jobs", slurm.jobs);
                self.set("slurm.gpus_per_job", slurm.gpus_per_job);
                self.duration("slurm.time", slurm.time);
                self.maybe("slurm.options", words(&slurm.options));
                self.maybe("slurm.setup", slurm.setup.as_ref());
            }
        }
    }
}

fn gpus(gpus: &Gpus) -> String {
    match gpus {
        Gpus::Listed(cards) => format!("[{}]", cards.join(", ")),
        _ => format!("{gpus:?}").to_lowercase(),
    }
}

fn pairs(params: &Params) -> String {
    format!("{{{}}}", params.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", "))
}
