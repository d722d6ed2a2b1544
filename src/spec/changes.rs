//! The differences between two versions of a study file, and which of them make scores incomparable.

use std::collections::HashSet;
use std::fmt::Display;

use indexmap::IndexMap;
use serde_json::{Map, Value as Json};

use super::invocation::CommandTemplate;
use super::keys::{Declaration, EditRule, HostKeys, Keys, MAX_STEP, StudyKeys};
use super::keywords::{DIRECTIONS, Score, word_for};
use super::model::{Hosts, Spec, SshHost};
use crate::primitives::is_secret_name;
use crate::space::{Domain, Parameter, Params, Value};
use crate::wire::Resources;

/// One difference between two versions of a study file.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// The key, such as `space.lr`.
    pub key: String,
    /// One line, such as `trials: 20 -> 40`. It never holds a secret, or a value of `[env]`.
    pub description: String,
    pub effect: Effect,
}

/// What a change means for the results from before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Nothing,
    /// Runs are chosen or pruned by other rules, but a completed one scores the same.
    Judging,
    /// The same reports add up to another score.
    Reading,
    /// A run is given something else, and so may score differently.
    Scores,
}

impl Spec {
    pub fn changes_from(&self, old: &Self) -> Vec<Change> {
        let before = FlatSettings::of(old, self).0;
        let after = FlatSettings::of(self, old).0;
        let removed = before.iter().filter(|(key, _)| !after.contains_key(*key));
        let secrets = std::cell::LazyCell::new(|| {
            let mut secrets = self.secrets();
            secrets.extend(&old.secrets());
            secrets
        });
        let mut changes = Vec::new();
        for (
            key,
            Setting {
                rule, is_hidden, ..
            },
        ) in after.iter().chain(removed)
        {
            let old_text = before.get(key).map(|setting| &setting.text);
            let new_text = after.get(key).map(|setting| &setting.text);
            if old_text == new_text {
                continue;
            }
            let [old_shown, new_shown] =
                [old_text, new_text].map(|text| Some(secrets.hide_known(text?)));
            let is_hidden = *is_hidden || old_shown == new_shown;
            let is_in_both = old_text.is_some() && new_text.is_some();
            changes.push(Change {
                key: key.clone(),
                description: describe(key, old_shown.as_ref(), new_shown.as_ref(), is_hidden),
                effect: self.effect_of_change(old, key, *rule, is_in_both),
            });
        }
        changes
    }

    /// The key's declared rule, unless the effect depends on the values.
    fn effect_of_change(&self, old: &Self, key: &str, rule: EditRule, is_in_both: bool) -> Effect {
        if let Some(name) = key.strip_prefix("space.")
            && changes_a_constant(old.space.parameter(name), self.space.parameter(name))
        {
            return Effect::Scores;
        }
        let passes_max_step = self.invocation.uses_max_step || old.invocation.uses_max_step;
        match rule {
            // Tasks may come and go, but one task's scores are comparable only while it stays the same.
            _ if key.starts_with("task ") && is_in_both => Effect::Scores,
            // Which report of a curve is the best depends on which way is better.
            _ if key == "direction" && old.metric.score == Score::Best => Effect::Reading,
            _ if key == "pruner.max_step" && !passes_max_step => Effect::Judging,
            EditRule::Judging => Effect::Judging,
            EditRule::Reading => Effect::Reading,
            EditRule::Scores => Effect::Scores,
            EditRule::Accepted | EditRule::Secret | EditRule::Unlisted => Effect::Nothing,
        }
    }
}

/// Widening a constant into an axis, or narrowing an axis to one of its values, keeps the old trials in the space. An
/// `expr` is like a constant, in that a run is given its value although no axis tells of it.
fn changes_a_constant(old: Option<&Parameter>, new: Option<&Parameter>) -> bool {
    match (old.map(|old| &old.domain), new.map(|new| &new.domain)) {
        (Some(Domain::Derived(_)), _) | (_, Some(Domain::Derived(_))) => old != new,
        (Some(Domain::Constant(before)), Some(Domain::Constant(after))) => {
            !before.same_as(after) || old.map(|old| &old.when) != new.map(|new| &new.when)
        }
        (Some(Domain::Constant(value)), other) | (other, Some(Domain::Constant(value))) => {
            other.is_none_or(|axis| axis.encode(value).is_none())
        }
        _ => false,
    }
}

fn describe(key: &str, before: Option<&String>, after: Option<&String>, is_secret: bool) -> String {
    let line = match (before, after) {
        (None, _) if is_secret => format!("{key}: added"),
        (_, None) if is_secret => format!("{key}: removed"),
        _ if is_secret => format!("{key}: changed"),
        (Some(before), Some(after)) => {
            let shared = before
                .chars()
                .zip(after.chars())
                .take_while(|(one, other)| one == other)
                .count();
            format!(
                "{key}: {} -> {}",
                excerpt(before, shared),
                excerpt(after, shared)
            )
        }
        _ => {
            let [before, after] = [before, after]
                .map(|text| text.map_or("(not set)".into(), |text| excerpt(text, 0)));
            format!("{key}: {before} -> {after}")
        }
    };
    line.replace(char::is_control, " ")
}

/// The text, or of a long one the stretch where it starts to differ.
fn excerpt(text: &str, shared: usize) -> String {
    const LONGEST: usize = 200;
    let skipped = if shared < LONGEST * 3 / 4 {
        0
    } else {
        shared - LONGEST / 4
    };
    let kept: String = text.chars().skip(skipped).take(LONGEST).collect();
    let is_cut = text.chars().nth(skipped + LONGEST).is_some();
    format!(
        "{}{kept}{}",
        if skipped > 0 { "…" } else { "" },
        if is_cut { "…" } else { "" }
    )
}

/// Every key's value as text, with defaults filled in so that two spellings of one study are equal, and its rule.
#[derive(Default)]
struct FlatSettings(IndexMap<String, Setting>);

struct Setting {
    text: String,
    rule: EditRule,
    /// The text may hold a token, and is never shown.
    is_hidden: bool,
}

impl FlatSettings {
    /// `other` is the version that it is to be compared with.
    fn of(spec: &Spec, other: &Spec) -> Self {
        let mut settings = Self::default();
        settings.add_invocation(spec, other);
        settings.add_space(spec);
        settings.add_table(
            "",
            &spec.settings,
            StudyKeys::declared(),
            EditRule::Accepted,
        );
        settings.add_objectives(spec);
        settings.add_tasks(spec);
        settings.add_hosts(spec);
        settings
    }

    fn add_table(
        &mut self,
        prefix: &str,
        values: &Map<String, Json>,
        declared: &[Declaration],
        inherited: EditRule,
    ) {
        for key in declared {
            let (label, rule) = (
                format!("{prefix}{}", key.name),
                inherited.max(key.edit_rule),
            );
            match values
                .get(key.name)
                .filter(|value| !value.is_null() && rule != EditRule::Unlisted)
            {
                Some(Json::Object(inner)) if !key.keys.is_empty() => {
                    self.add_table(&format!("{label}."), inner, key.keys, rule)
                }
                Some(Json::String(text)) => self.add(label, text, rule),
                Some(value) => self.add(label, value, rule),
                None => {}
            }
        }
    }

    fn add(&mut self, label: impl Into<String>, value: impl Display, rule: EditRule) {
        let is_hidden = rule == EditRule::Secret;
        self.0.insert(
            label.into(),
            Setting {
                text: value.to_string(),
                rule,
                is_hidden,
            },
        );
    }

    /// Adds a value that runs are given under a name of the user's. Renewing a token changes no score.
    fn add_hidden(&mut self, label: String, name: &str, value: impl Display) {
        let rule = if is_secret_name(name) {
            EditRule::Secret
        } else {
            EditRule::Scores
        };
        self.0.insert(
            label,
            Setting {
                text: value.to_string(),
                rule,
                is_hidden: true,
            },
        );
    }

    /// Adds what was read from a deferred key, under the rule of the key at this dotted path.
    fn add_deferred(&mut self, path: &str, label: impl Into<String>, value: impl Display) {
        let (mut declared, mut rule) = (StudyKeys::declared(), EditRule::Accepted);
        for name in path.split('.') {
            if let Some(key) = declared.iter().find(|key| key.name == name) {
                declared = key.keys;
                rule = rule.max(key.edit_rule);
            }
        }
        self.add(label, value, rule);
    }

    fn add_invocation(&mut self, spec: &Spec, other: &Spec) {
        let invocation = &spec.invocation;
        self.add_deferred("command", "command", &invocation.command);
        let style = format!(
            "{}{}",
            if invocation.is_hydra { "hydra, " } else { "" },
            invocation.shared_spelling
        );
        self.add_deferred("args", "args", style);
        // The spelling of a name that only one version has changes nothing for the runs of the other.
        let of_tasks = other
            .tasks
            .iter()
            .flat_map(|tasks| tasks.tasks.values())
            .flat_map(|task| task.params.keys());
        let shared: HashSet<&str> = other
            .space
            .parameters
            .iter()
            .flat_map(Parameter::names)
            .chain(of_tasks.map(String::as_str))
            .collect();
        for (name, spelling) in invocation
            .own_spellings
            .iter()
            .filter(|(name, _)| shared.contains(name.as_str()))
        {
            self.add_deferred("args", format!("arg of {name}"), spelling);
        }
        self.add_base_config(spec, other);
        for (name, value) in &invocation.env {
            self.add_hidden(format!("env.{name}"), name, value);
        }
        if let Some(prepare) = &invocation.prepare {
            self.add_deferred("run.prepare", "run.prepare", prepare);
        }
        if !invocation.resume_args.is_empty() {
            self.add_deferred(
                "run",
                "run.resume_args",
                CommandTemplate::Words(invocation.resume_args.clone()),
            );
        }
        for (name, hook) in [
            ("run_end", &invocation.hooks.run_end),
            ("study_end", &invocation.hooks.study_end),
        ] {
            if let Some(hook) = hook {
                self.add(format!("hooks.{name}"), hook, EditRule::Secret);
            }
        }
        if let Some(workdir) = &invocation.workdir {
            self.add_deferred("run.workdir", "run.workdir", workdir);
        }
    }

    /// What runs get from the base itself. It may hold a token, so its values are not listed.
    fn add_base_config(&mut self, spec: &Spec, other: &Spec) {
        let Some(base) = &spec.invocation.config else {
            return;
        };
        self.add_deferred(
            "args",
            "args.config.arg",
            CommandTemplate::Words(base.words.clone()),
        );
        let Some(other_base) = &other.invocation.config else {
            return;
        };
        let is_always_set = |spec: &Spec, name: &str| {
            let is_in_all =
                |sets: &IndexMap<String, Params>| sets.values().all(|set| set.contains_key(name));
            let mut unconditional = spec
                .space
                .parameters
                .iter()
                .filter(|parameter| parameter.when.is_empty());
            unconditional.any(|each| {
                each.name == name || matches!(&each.domain, Domain::Sets(sets) if is_in_all(sets))
            })
        };
        let is_replaced = |name: &&String| {
            other_base.paths.contains_key(*name)
                && [spec, other].iter().all(|each| is_always_set(each, name))
        };
        let replaced: HashSet<&str> = base
            .paths
            .keys()
            .filter(is_replaced)
            .map(String::as_str)
            .collect();
        for (path, value) in base.file.written_values() {
            let mut starts = path
                .match_indices('.')
                .map(|(dot, _)| &path[..dot])
                .chain([path.as_str()]);
            if !starts.any(|start| replaced.contains(start)) {
                self.add_hidden(format!("args.config {path}"), &path, value);
            }
        }
    }

    fn add_space(&mut self, spec: &Spec) {
        for Parameter {
            name,
            domain,
            when,
            weights,
        } in &spec.space.parameters
        {
            let conditions = when
                .iter()
                .map(|(name, values)| format!(" when {name} in {}", Value::List(values.clone())));
            let values = match domain {
                Domain::Constant(Value::Text(text)) => format!("{text:?}"),
                _ => domain.to_string(),
            };
            self.add_deferred(
                "space",
                format!("space.{name}"),
                values + &conditions.collect::<String>(),
            );
            if let Some(weights) = weights {
                self.add_deferred(
                    "space",
                    format!("weights of {name}"),
                    format!("{:.4?}", weights.probabilities()),
                );
            }
            if let Domain::Sets(sets) = domain {
                for (set, members) in sets {
                    self.add_deferred("space", format!("set {set} of {name}"), pairs(members));
                }
            }
        }
        self.add_accepted("constraints", &spec.space.constraints);
        for (position, start) in spec.starts.iter().enumerate() {
            self.add_deferred("start", format!("start {}", position + 1), pairs(start));
        }
    }

    /// They judge the metrics that runs have reported, and change nothing about a run, unlike the rest of `[metric]`.
    fn add_objectives(&mut self, spec: &Spec) {
        self.add_accepted("metric.require", &spec.metric.require);
        let also = spec
            .metric
            .also
            .iter()
            .map(|(name, direction)| format!("{} {name}", word_for(DIRECTIONS, direction)));
        self.add_accepted("metric.also", &also.collect::<Vec<_>>());
    }

    fn add_accepted(&mut self, key: &str, items: &[impl Display]) {
        let listed = items
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join("; ");
        if !items.is_empty() {
            self.add(key, listed, EditRule::Accepted);
        }
    }

    fn add_tasks(&mut self, spec: &Spec) {
        for (name, task) in spec.tasks.iter().flat_map(|tasks| &tasks.tasks) {
            let mut members = task.params.clone();
            members.retain(|member, _| !spec.is_label(member) || member == MAX_STEP);
            members.sort_keys();
            self.add_deferred("tasks", format!("task {name}"), pairs(&members));
            if let Some([low, high]) = task.range {
                self.add_deferred(
                    "tasks",
                    format!("tasks.range.{name}"),
                    format!("[{low}, {high}]"),
                );
            }
        }
    }

    fn add_hosts(&mut self, spec: &Spec) {
        let Hosts::Ssh(ssh) = &spec.hosts else { return };
        for SshHost {
            name,
            workdir,
            setup,
            resources,
        } in ssh.hosts.iter().cloned()
        {
            let (
                prefix,
                Resources {
                    gpus,
                    runs_per_gpu,
                    parallel,
                    ..
                },
            ) = (format!("ssh.hosts.{name}."), resources);
            let keys = HostKeys {
                name,
                workdir,
                setup,
                gpus: Some(gpus),
                runs_per_gpu: Some(runs_per_gpu),
                parallel,
            };
            self.add_table(
                &prefix,
                &keys.write(),
                HostKeys::declared(),
                EditRule::Accepted,
            );
        }
    }
}

fn pairs(params: &Params) -> String {
    format!(
        "{{{}}}",
        params
            .iter()
            .map(|(name, value)| format!("{name} = {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    )
}
