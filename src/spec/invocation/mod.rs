//! All that shapes a run's command: `command`, `[args]`, `[env]`, `prepare`, `workdir`, and their placeholders.

mod arguments;
mod command;
mod constants;
mod filler;
mod launch;
mod script;
mod spelling;
mod template;
mod vocabulary;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::document::{Node, Read, Table, short};
use super::keys;
use crate::space::Space;
use crate::wire::{Gpus, Resources};
use command::Command;
pub use launch::RunFacts;
use spelling::Spelling;
use template::{Placeholder, Template};
use vocabulary::{Name, Vocabulary};

#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    pub command: Command,
    pub prepare: Option<Command>,
    pub workdir: Option<Template>,
    pub env: IndexMap<String, Template>,
    pub is_hydra: bool,
    pub shared_spelling: Spelling,
    pub own_spellings: IndexMap<String, Spelling>,
    /// Empty if the script reads `TUNE_SEED`.
    pub seed_name: String,
    /// Otherwise only a confirmation passes it.
    pub always_passes_seed: bool,
    appends_arguments: bool,
    /// The parameters that `command` passes itself.
    in_command: BTreeSet<String>,
    set_names: BTreeSet<String>,
    /// The parameters whose text can hold placeholders: constants and members of sets.
    templated: BTreeSet<String>,
    /// The parameters that are matches of a `glob`.
    paths: BTreeSet<String>,
}

impl Invocation {
    pub fn read(top: Table, command_node: &Node, space: &Space, resources: &Resources) -> Read<Self> {
        let (entries, run) = (top.entries_of("space")?, top.table("run", keys::RUN)?);
        let mut vocabulary = Vocabulary {
            names: Vocabulary::names_in(space),
            has_max_step: top.table("pruner", keys::PRUNER)?.get("max_step").is_some(),
            has_mask: top.table("resources", keys::RESOURCES)?.get("mask").is_some(),
        };
        let seed_name = top.table("seeds", keys::SEEDS)?.read("name", Node::text)?.unwrap_or_else(|| "seed".to_owned());
        let always_passes_seed = top.get("seeds").or(top.get("confirm")).is_some() && !seed_name.is_empty();
        if always_passes_seed {
            if let Some(node) = written_at(&entries, &seed_name) {
                let fault = node.key_fault(format!(
                    "`{}` carries each run's seed, so it cannot be in `[space]`",
                    short(&seed_name)
                ));
                return Err(fault.hint("list the seeds under `[seeds] values`, or set `[seeds] name` to another name"));
            }
            vocabulary.names.insert(&seed_name, Name { is_always_present: true, ..Name::default() });
        }
        let shell = top.read("shell", Node::boolean)?.unwrap_or(false);
        if shell && command_node.list().is_ok() {
            return Err(command_node.must_be("one string when `shell = true`"));
        }
        let command = Command::read(command_node, shell, &vocabulary, &["tune.args"])?;
        let passed_name = |placeholder: &Placeholder| match placeholder {
            Placeholder::Parameter(name) => Some(name.clone()),
            Placeholder::Seed if !space.parameters.iter().any(|each| each.name == seed_name) => Some(seed_name.clone()),
            _ => None,
        };
        let (shared_spelling, is_hydra) = Spelling::shared(top.table("args", keys::ARGS)?, &vocabulary)?;
        let having = |form: &str| {
            entries.iter().filter(|(_, node)| node.get(form).is_some()).map(|(name, _)| name.to_string()).collect()
        };
        let swallowed = command.swallows_arguments(command_node).filter(|_| !command.places_arguments());
        let invocation = Self {
            prepare: run.read("prepare", |node| Command::read(node, shell, &vocabulary, &[]))?,
            workdir: run.read("workdir", |node| vocabulary.template(&node.filled_text()?, node, &[]))?,
            env: environment(top, &vocabulary, resources)?,
            is_hydra,
            own_spellings: own_spellings(space, &entries, &shared_spelling, &vocabulary)?,
            shared_spelling,
            seed_name: seed_name.clone(),
            always_passes_seed,
            appends_arguments: !command.places_arguments() && swallowed.is_none(),
            in_command: command.passed().into_iter().filter_map(passed_name).collect(),
            set_names: having("sets"),
            templated: constants::check(space, &entries, &vocabulary)?,
            paths: having("glob"),
            command,
        };
        let has_arguments = invocation.check_spellings(&entries, &vocabulary, command_node)?;
        swallowed.filter(|_| has_arguments || is_hydra).map_or(Ok(invocation), Err)
    }

    fn spelling(&self, name: &str) -> &Spelling {
        self.own_spellings.get(name).unwrap_or(&self.shared_spelling)
    }

    /// Returns whether any parameter is passed as an argument.
    fn check_spellings(&self, entries: &[(&str, &Node)], vocabulary: &Vocabulary, command: &Node) -> Read<bool> {
        let mut has_arguments = false;
        for (name, known) in vocabulary.names.iter().filter(|(_, known)| !known.is_set_name) {
            let (spelling, node) = (self.spelling(name), written_at(entries, name).unwrap_or(command));
            if self.in_command.contains(*name) {
                spelling.check_lists(&short(name), &known.values, node)?;
            } else if !spelling.words.is_empty() {
                spelling.check(name, &known.values, node)?;
                has_arguments = true;
            }
        }
        Ok(has_arguments)
    }
}

/// The entry of `[space]`, or else the first member of a set, that has this name.
fn written_at<'a>(entries: &[(&str, &'a Node)], name: &str) -> Option<&'a Node> {
    let own = entries.iter().find(|(own, _)| *own == name).map(|(_, node)| *node);
    let mut sets = entries.iter().filter_map(|(_, node)| node.get("sets")).flat_map(Node::entries);
    own.or_else(|| sets.find_map(|(_, set)| set.get(name)))
}

/// The spelling on a choice of sets is its members', unless one has an entry with its own.
fn own_spellings(
    space: &Space,
    entries: &[(&str, &Node)],
    shared: &Spelling,
    vocabulary: &Vocabulary,
) -> Read<IndexMap<String, Spelling>> {
    let mut spellings = IndexMap::new();
    for (parameter, (_, node)) in space.parameters.iter().zip(entries) {
        if let Some(own) = shared.own(node, vocabulary)? {
            for member in parameter.names().skip(1) {
                spellings.entry(member.to_owned()).or_insert_with(|| own.clone());
            }
            spellings.insert(parameter.name.clone(), own);
        }
    }
    Ok(spellings)
}

fn environment(top: Table, vocabulary: &Vocabulary, resources: &Resources) -> Read<IndexMap<String, Template>> {
    const OURS: &[&str] =
        &["TUNE_SOCKET", "TUNE_DIR", "TUNE_PARAMS", "TUNE_TRIAL", "TUNE_SEED", "TUNE_ATTEMPT", "TUNE_DEVICE"];
    let variable = |(name, node): (&str, &Node)| match name {
        _ if name.is_empty() || name.contains(['=', '\0']) => {
            Err(node.key_fault(format!("`{}` cannot be the name of a variable", short(name))))
        }
        _ if OURS.contains(&name) => Err(node.key_fault(format!("`{name}` is set by tune for each run"))),
        "CUDA_VISIBLE_DEVICES" if resources.mask && resources.gpus != Gpus::None => Err(node
            .key_fault("`CUDA_VISIBLE_DEVICES` is set by tune for each run")
            .hint("choose cards with `[resources] gpus`, or set `mask = false` there")),
        _ => Ok((name.to_owned(), vocabulary.template(&node.word()?, node, &[])?)),
    };
    top.entries_of("env")?.into_iter().map(variable).collect()
}
