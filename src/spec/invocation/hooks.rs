//! Reads the commands of `[hooks]`.

use super::command::CommandTemplate;
use super::template::Placeholder;
use super::vocabulary::Vocabulary;
use crate::spec::document::{Node, Parsed, short};
use crate::spec::keys::HooksKeys;
use crate::wire::Hole;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hooks {
    pub run_end: Option<CommandTemplate>,
    pub study_end: Option<CommandTemplate>,
}

impl Hooks {
    /// A string is a script for `sh`, whatever `shell` says, since a hook has no parameters that a shell could swallow.
    pub fn read(keys: &HooksKeys, vocabulary: &Vocabulary) -> Parsed<Self> {
        let read = |node| CommandTemplate::read(node, true, vocabulary, &[]);
        let read_study_end = |node| {
            let command = read(node)?;
            check_study_placeholders(node, &command).map(|()| command)
        };
        Ok(Self {
            run_end: keys.run_end.as_ref().map(read).transpose()?,
            study_end: keys.study_end.as_ref().map(read_study_end).transpose()?,
        })
    }
}

fn check_study_placeholders(node: &Node, command: &CommandTemplate) -> Parsed<()> {
    let placeholders: Vec<&Placeholder> = match command {
        CommandTemplate::Words(words) => {
            words.iter().flat_map(|word| word.placeholders()).collect()
        }
        CommandTemplate::Script(script) => script
            .placeholder_uses()
            .map(|used| &used.placeholder)
            .collect(),
    };
    let is_of_a_run = |each: &&Placeholder| {
        !matches!(
            each,
            Placeholder::Study | Placeholder::Hole(Hole::Dir | Hole::Root | Hole::Host)
        )
    };
    let Some(placeholder) = placeholders.into_iter().find(is_of_a_run) else {
        return Ok(());
    };
    let fault = node.fault(format!(
        "`{{{}}}` belongs to one run, so `study_end` has none",
        short(placeholder.name())
    ));
    Err(fault.hint("it takes {tune.study}, {tune.dir}, {tune.root} and {tune.host}, and finds the winner in the JSON on its input"))
}
