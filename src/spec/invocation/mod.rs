//! Reads all that shapes a run's command: `command`, `[args]`, `[env]`, `prepare`, `workdir`, and their placeholders.

mod command;
mod config;
mod constants;
mod hooks;
mod resume;
pub mod script;
mod size;
mod spelling;
pub mod template;
mod vocabulary;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::document::{Node, Parsed, short};
use super::keys::{DEFAULT_SEED_NAME, MAX_STEP, ResourcesKeys, StudyKeys};
use crate::space::{Space, Value};
use crate::wire::Gpus;
pub use command::CommandTemplate;
use config::{BaseConfig, Candidate};
use hooks::Hooks;
use size::FilledSizes;
use spelling::Spelling;
use template::{Placeholder, Template};
use vocabulary::{KnownName, Vocabulary};

#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    pub command: CommandTemplate,
    pub prepare: Option<CommandTemplate>,
    pub resume_args: Vec<Template>,
    pub hooks: Hooks,
    pub workdir: Option<Template>,
    pub env: IndexMap<String, Template>,
    pub config: Option<Arc<BaseConfig>>,
    pub is_hydra: bool,
    pub shared_spelling: Spelling,
    pub own_spellings: IndexMap<String, Spelling>,
    /// The parameter that carries the seed. It is empty if the script reads `TUNE_SEED`.
    pub seed_name: String,
    /// If this is false, only confirmation runs are passed the seed.
    pub always_passes_seed: bool,
    pub appends_arguments: bool,
    /// The parameters that `command` passes itself.
    pub in_command: BTreeSet<String>,
    /// The names that placeholders may use, but that are not passed to a run.
    pub labels: BTreeSet<String>,
    pub uses_max_step: bool,
    pub uses_stop_step: bool,
    /// About the most bytes that one run's command, environment and parameters can come to.
    pub filled_size: usize,
    /// The parameters whose text can hold placeholders: constants and members of sets.
    pub templated: BTreeSet<String>,
    /// The parameters that are matches of a `glob`.
    pub paths: BTreeSet<String>,
}

impl Invocation {
    /// `entries` are the nodes of the parameters of `space`, in its order. The task, if there are tasks, is the last.
    pub fn read(
        root: &Node,
        keys: &StudyKeys,
        space: &Space,
        entries: &[(&str, &Node)],
        every_run_has_max_step: bool,
        base_config: Option<&str>,
    ) -> Parsed<Self> {
        let StudyKeys {
            command: command_node,
            run,
            ..
        } = keys;
        let mut vocabulary = Vocabulary {
            names: Vocabulary::names_in(space),
            has_max_step: every_run_has_max_step,
            met_max_step: Cell::new(false),
            met_stop_step: Cell::new(false),
            has_mask: root
                .get("resources")
                .is_some_and(|resources| resources.get("mask").is_some()),
        };
        let seed_name = match &keys.seeds {
            Some(seeds) => seeds.name.clone(),
            // A parameter of the user's carries the seed, so the script may know no other.
            None if space.seed_axes().next().is_some() => String::new(),
            None => DEFAULT_SEED_NAME.to_owned(),
        };
        let always_passes_seed =
            (keys.seeds.is_some() || keys.confirm.is_some()) && !seed_name.is_empty();
        if always_passes_seed {
            if let Some(node) = written_at(entries, &seed_name) {
                let fault = node.key_fault(format!(
                    "`{}` carries each run's seed, so it cannot be in `[space]` or `[tasks]`",
                    short(&seed_name)
                ));
                return Err(fault.hint(
                    "list the seeds under `[seeds] values`, or set `[seeds] name` to another name",
                ));
            }
            vocabulary.names.insert(
                &seed_name,
                KnownName {
                    is_always_present: true,
                    ..KnownName::default()
                },
            );
        }
        let shell = keys.shell;
        if shell && command_node.list().is_ok() {
            return Err(command_node.must_be("one string when `shell = true`"));
        }
        let command = CommandTemplate::read(command_node, shell, &vocabulary, &["tune.args"])?;
        let passed_name = |placeholder: &Placeholder| match placeholder {
            Placeholder::Parameter(name) => Some(name.clone()),
            Placeholder::Seed if !space.parameters.iter().any(|each| each.name == seed_name) => {
                Some(seed_name.clone())
            }
            _ => None,
        };
        let (shared_spelling, is_hydra) = Spelling::shared(&keys.args, &vocabulary)?;
        let having = |form: &str| {
            entries
                .iter()
                .filter(|(_, node)| node.get(form).is_some())
                .map(|(name, _)| name.to_string())
                .collect()
        };
        let swallowed = command
            .swallows_arguments(command_node)
            .filter(|_| !command.places_arguments());
        let folder = |node: &Node| vocabulary.template(&node.filled_text()?, node, &[]);
        let constants = constants::read(space, entries, &vocabulary)?;
        let mut invocation = Self {
            prepare: run
                .prepare
                .as_ref()
                .map(|node| CommandTemplate::read(node, shell, &vocabulary, &[]))
                .transpose()?,
            resume_args: run
                .resume_args
                .as_ref()
                .map_or(Ok(Vec::new()), |node| resume::words(node, &vocabulary))?,
            hooks: Hooks::default(),
            workdir: run.workdir.as_ref().map(folder).transpose()?,
            env: keys.env.as_ref().map_or(Ok(IndexMap::new()), |env| {
                environment(env, &vocabulary, &keys.resources)
            })?,
            config: None,
            is_hydra,
            own_spellings: own_spellings(space, entries, &shared_spelling, &vocabulary)?,
            shared_spelling,
            seed_name: seed_name.clone(),
            always_passes_seed,
            appends_arguments: !command.places_arguments() && swallowed.is_none(),
            in_command: command
                .passed()
                .into_iter()
                .filter_map(passed_name)
                .collect(),
            labels: having("sets"),
            templated: constants.iter().map(|(name, _)| name.to_string()).collect(),
            filled_size: 0,
            uses_max_step: vocabulary.met_max_step.get(),
            uses_stop_step: vocabulary.met_stop_step.get(),
            paths: having("glob"),
            command,
        };
        // A run that is told its task's `max_step` by the placeholder does not also get it as an argument.
        let is_only_in_tasks = || {
            let mut sets = keys
                .tasks
                .iter()
                .flat_map(|tasks| &tasks.sets)
                .flat_map(Node::entries);
            sets.any(|(_, set)| set.get(MAX_STEP).is_some())
                && written_at(&entries[..entries.len() - 1], MAX_STEP).is_none()
        };
        if invocation.uses_max_step && is_only_in_tasks() {
            invocation.labels.insert(MAX_STEP.to_owned());
        }
        if let Some(config_keys) = &keys.args.config {
            let mut config = BaseConfig::read(
                root.at("args.config"),
                config_keys,
                base_config,
                &vocabulary,
            )?;
            config.place(&invocation.config_candidates(root, entries, &vocabulary))?;
            invocation.config = Some(config.into());
        }
        // Hooks are read last, since a `{tune.max_step}` in one of them reaches no run.
        invocation.hooks = Hooks::read(&keys.hooks, &vocabulary)?;
        invocation.filled_size = invocation.largest_filling(&vocabulary, &constants);
        let has_arguments = invocation.check_spellings(entries, &vocabulary, command_node)?;
        swallowed
            .filter(|_| has_arguments || is_hydra || run.resume_args.is_some())
            .map_or(Ok(invocation), Err)
    }

    pub fn spelling(&self, name: &str) -> &Spelling {
        self.own_spellings
            .get(name)
            .unwrap_or(&self.shared_spelling)
    }

    fn config_candidates<'a>(
        &self,
        root: &'a Node,
        entries: &[(&str, &'a Node)],
        vocabulary: &'a Vocabulary,
    ) -> Vec<Candidate<'a>> {
        let names = vocabulary
            .names
            .iter()
            .filter(|(name, _)| !self.labels.contains(**name) && !self.spelling(name).is_own);
        let candidate = |(name, known): (&&'a str, &'a KnownName)| {
            let (node, is_in_command) =
                (written_at(entries, name), self.in_command.contains(*name));
            let of_seed = root.at(if root.get("seeds").is_some() {
                "seeds.name"
            } else {
                "confirm"
            });
            Candidate {
                name,
                values: &known.values,
                node: node.unwrap_or(of_seed),
                is_in_command,
                is_seed: node.is_none(),
            }
        };
        names.map(candidate).collect()
    }

    fn largest_filling<'a>(
        &self,
        vocabulary: &Vocabulary<'a>,
        constants: &[(&'a str, Template)],
    ) -> usize {
        let mut sizes = FilledSizes::new(vocabulary, constants);
        for (name, known) in &vocabulary.names {
            sizes.add_argument(name, self.spelling(name), &known.values);
        }
        let commands = [&self.command]
            .into_iter()
            .chain(&self.prepare)
            .chain(&self.hooks.run_end);
        sizes.total(
            commands,
            self.env
                .values()
                .chain(&self.workdir)
                .chain(&self.resume_args),
        )
    }

    /// Returns whether any parameter is passed as an argument.
    fn check_spellings(
        &self,
        entries: &[(&str, &Node)],
        vocabulary: &Vocabulary,
        command: &Node,
    ) -> Parsed<bool> {
        let mut has_arguments = self
            .config
            .as_ref()
            .is_some_and(|config| !config.words.is_empty());
        for (name, known) in vocabulary
            .names
            .iter()
            .filter(|(name, _)| !self.labels.contains(**name))
        {
            let (spelling, node) = (
                self.spelling(name),
                written_at(entries, name).unwrap_or(command),
            );
            if self.in_command.contains(*name) {
                if known.values.contains(&&Value::Null) && !self.is_hydra {
                    let fault = node.fault(format!(
                        "`{}` can be none, so `command` cannot pass it",
                        short(name)
                    ));
                    return Err(fault.hint(
                        "leave it to be passed as an argument, which its own `arg` can shape",
                    ));
                }
                spelling.check_lists(&short(name), &known.values, node)?;
            } else if !spelling.words.is_empty() && (spelling.is_own || self.config.is_none()) {
                spelling.check(name, &known.values, node)?;
                has_arguments = true;
            }
        }
        Ok(has_arguments)
    }
}

/// The entry of `[space]`, or else the first member of a set, that has this name.
fn written_at<'a>(entries: &[(&str, &'a Node)], name: &str) -> Option<&'a Node> {
    let own = entries
        .iter()
        .find(|(own, _)| *own == name)
        .map(|(_, node)| *node);
    let mut sets = entries
        .iter()
        .filter_map(|(_, node)| node.get("sets"))
        .flat_map(Node::entries);
    own.or_else(|| sets.find_map(|(_, set)| set.get(name)))
}

/// The spelling on a choice of sets is its members', unless one has an entry with its own.
fn own_spellings(
    space: &Space,
    entries: &[(&str, &Node)],
    shared: &Spelling,
    vocabulary: &Vocabulary,
) -> Parsed<IndexMap<String, Spelling>> {
    let mut spellings = IndexMap::new();
    for (parameter, (_, node)) in space.parameters.iter().zip(entries) {
        if let Some(own) = shared.own(node, vocabulary)? {
            for member in parameter.names().skip(1) {
                spellings
                    .entry(member.to_owned())
                    .or_insert_with(|| own.clone());
            }
            spellings.insert(parameter.name.clone(), own);
        }
    }
    Ok(spellings)
}

fn environment(
    table: &Node,
    vocabulary: &Vocabulary,
    resources: &ResourcesKeys,
) -> Parsed<IndexMap<String, Template>> {
    const OURS: &[&str] = &[
        "TUNE_SOCKET",
        "TUNE_DIR",
        "TUNE_PARAMS",
        "TUNE_TRIAL",
        "TUNE_SEED",
        "TUNE_ATTEMPT",
        "TUNE_DEVICE",
    ];
    let variable = |(name, node): (&str, &Node)| match name {
        _ if name.is_empty() || name.contains(['=', '\0']) => Err(node.key_fault(format!(
            "`{}` cannot be the name of a variable",
            short(name)
        ))),
        _ if OURS.contains(&name) => {
            Err(node.key_fault(format!("`{name}` is set by tune for each run")))
        }
        "CUDA_VISIBLE_DEVICES" if resources.mask && resources.gpus != Gpus::None => Err(node
            .key_fault("`CUDA_VISIBLE_DEVICES` is set by tune for each run")
            .hint("choose cards with `[resources] gpus`, or set `mask = false` there")),
        _ => Ok((
            name.to_owned(),
            vocabulary.template(&node.word()?, node, &[])?,
        )),
    };
    table.named_entries()?.into_iter().map(variable).collect()
}
