//! Reads `[args] config`: the file that each run gets a copy of, and where in it each parameter goes.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;

use super::spelling::words;
use super::template::Template;
use super::vocabulary::Vocabulary;
use crate::config_file::{ConfigFile, Format, KeyPath, PathError};
use crate::primitives::run_folder;
use crate::space::Value;
use crate::spec::document::{Fault, Node, Parsed, short};
use crate::spec::keys::{ConfigKeys, DEFAULT_CONFIG_ARG};
use crate::spec::suggestions::nearest;
use crate::wire::ConfigCopy;

#[derive(Clone, Debug, PartialEq)]
pub struct BaseConfig {
    /// Without its folder. The copies have it too, since scripts go by its extension.
    pub name: String,
    /// The base's path as the study file has it.
    pub written_path: String,
    /// Where a run's copy goes, in its folder.
    pub copy_path: String,
    pub format: Format,
    pub file: ConfigFile,
    /// The argument that names a copy, with `{value}` for its path.
    pub words: Vec<Template>,
    /// The parameters that are set in the copies.
    pub paths: IndexMap<String, KeyPath>,
}

/// A parameter that has no `arg` of its own.
pub struct Candidate<'a> {
    pub name: &'a str,
    pub values: &'a [&'a Value],
    pub node: &'a Node,
    /// If `command` passes it, the base need not have it.
    pub is_in_command: bool,
    pub is_seed: bool,
}

impl BaseConfig {
    /// `text` is the base's, if there is such a file.
    pub fn read(
        table: &Node,
        keys: &ConfigKeys,
        text: Option<&str>,
        vocabulary: &Vocabulary,
    ) -> Parsed<Self> {
        let (node, name) = (
            table.at("base"),
            keys.base.rsplit('/').next().unwrap_or_default(),
        );
        let text = text.ok_or_else(|| {
            node.fault(format!("there is no file `{}`", short(&keys.base)))
                .hint("it is relative to the study file's folder")
        })?;
        let format =
            Format::of(name).ok_or_else(|| node.must_be("a .yaml, .yml, .json or .toml file"))?;
        let file = format
            .parse(text)
            .map_err(|error| node.fault(format!("cannot read {}, {error}", short(name))))?;
        let words = match &keys.arg {
            Some(node) => words(node, vocabulary)?,
            None => vec![vocabulary.parse(DEFAULT_CONFIG_ARG)],
        };
        if !words.is_empty() && !words.iter().any(|word| word.mentions("value")) {
            let fault = table
                .at("arg")
                .fault("this `arg` has no {value}, so a run would not find its copy");
            return Err(fault.hint("for example: arg = \"--config {value}\""));
        }
        let folders = "_/".repeat(depth_for_includes(&file));
        Ok(Self {
            name: name.to_owned(),
            written_path: keys.base.clone(),
            copy_path: run_folder::config(&format!("{folders}{name}")),
            format,
            file,
            words,
            paths: IndexMap::new(),
        })
    }

    pub fn place(&mut self, candidates: &[Candidate]) -> Parsed<()> {
        let mut nodes = Vec::new();
        let mut placed = BTreeMap::<KeyPath, &str>::new();
        for candidate @ Candidate {
            name, values, node, ..
        } in candidates
        {
            let path = match self.file.find(name) {
                Ok(path) => path,
                Err(_) if candidate.is_in_command => continue,
                Err(error) => return Err(self.not_found(candidate, error)),
            };
            if self.format == Format::Toml && values.contains(&&Value::Null) {
                let fault = node.key_fault(format!(
                    "`{}` can be none, and TOML has no null",
                    short(name)
                ));
                return Err(
                    fault.hint("give it an `arg`, or use a value that the script takes for none")
                );
            }
            // In the order of paths, one that holds this one or lies inside it is its neighbour.
            let before = placed.range::<KeyPath, _>(..&path).next_back();
            let after = placed.range::<KeyPath, _>(&path..).next();
            let mut neighbours = before.into_iter().chain(after);
            if let Some((_, other)) =
                neighbours.find(|(other, _)| other.starts_with(&path) || path.starts_with(other))
            {
                let cause = format!(
                    "`{}` and `{}` would set the same value in {}",
                    short(other),
                    short(name),
                    self.name
                );
                return Err(node.key_fault(cause));
            }
            placed.insert(path.clone(), name);
            self.paths.insert((*name).to_owned(), path);
            nodes.push((name, node));
        }
        let paths: Vec<&KeyPath> = self.paths.values().collect();
        if paths.is_empty() || self.file.can_set(&paths, self.format) {
            return Ok(());
        }
        let counts: Vec<usize> = (1..paths.len()).collect();
        let (name, node) =
            nodes[counts.partition_point(|count| self.file.can_set(&paths[..*count], self.format))];
        let fault = node.key_fault(format!(
            "`{}` cannot be set where {} has it",
            short(name),
            self.name
        ));
        Err(fault.hint("write it there as a plain value after its key, with no anchor inside it"))
    }

    fn not_found(
        &self,
        Candidate {
            name,
            node,
            is_seed,
            ..
        }: &Candidate,
        error: PathError,
    ) -> Fault {
        let (paths, file) = (self.file.paths(), &self.name);
        let paths = || paths.iter().map(String::as_str);
        if error == PathError::IsTable {
            let inner = paths().find(|path| {
                path.strip_prefix(name)
                    .is_some_and(|rest| rest.starts_with('.'))
            });
            let fault = node.key_fault(format!("`{}` is a whole table in {file}", short(name)));
            return fault.hint(format!(
                "name one of its values, such as `{}`",
                inner.unwrap_or_default()
            ));
        }
        let last_part = |path: &str| path.rsplit('.').next().map(str::to_owned);
        let namesakes = || paths().filter(|path| last_part(path) == last_part(name));
        let guess = nearest(name, namesakes())
            .or_else(|| namesakes().next())
            .or_else(|| nearest(name, paths()));
        let guess = guess.map_or("add it there, or".to_owned(), |path| {
            format!("did you mean `{path}`? Otherwise")
        });
        let remedy = match is_seed {
            true => "pass {tune.seed} in `command`. `[seeds] name` is the seed's path",
            false => "give it an `arg` of its own; `arg = \"\"` passes nothing",
        };
        node.key_fault(format!("{file} has no `{}`", short(name)))
            .hint(format!("{guess} {remedy}"))
    }
}

/// How many folders a copy needs above it, so that the files which it includes by `../` can lie
/// where it looks for them. Those files may climb further.
fn depth_for_includes(file: &ConfigFile) -> usize {
    const FOR_FURTHER_INCLUDES: usize = 2;
    const DEEPEST: usize = 16;
    let includes = file
        .texts()
        .filter(|text| ConfigCopy::could_include(Path::new(text)) && !text.starts_with(['/', '~']));
    let climbs = includes.map(|text| text.matches("../").count()).max();
    climbs.map_or(0, |climbs| DEEPEST.min(climbs + FOR_FURTHER_INCLUDES))
}
