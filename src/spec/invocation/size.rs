//! Bounds the text that filling placeholders can make for one run, without making it.

use std::collections::HashMap;

use super::command::CommandTemplate;
use super::spelling::Spelling;
use super::template::{Part, Placeholder, Template};
use super::vocabulary::Vocabulary;
use crate::space::Value;
use crate::spec::keywords::Lists;

/// Sizes are in bytes, and saturate.
pub struct FilledSizes<'a> {
    /// The longest value of each parameter, once it is filled.
    longest: HashMap<&'a str, usize>,
    /// All the arguments together, which `{tune.args}` stands for.
    arguments: usize,
}

impl<'a> FilledSizes<'a> {
    /// `constants` are the texts that hold placeholders, which have been checked to form no circle.
    pub fn new(vocabulary: &Vocabulary<'a>, constants: &[(&'a str, Template)]) -> Self {
        let longest = |values: &[&Value]| {
            values
                .iter()
                .copied()
                .map(Value::size)
                .max()
                .unwrap_or(Value::SHORT_SIZE)
        };
        let longest = vocabulary
            .names
            .iter()
            .map(|(name, known)| (*name, longest(&known.values)))
            .collect();
        let mut sizes = Self {
            longest,
            arguments: 0,
        };
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (name, template) in constants {
                let size = sizes.of_template(template);
                let known = sizes.longest.entry(name).or_default();
                has_grown |= size > *known;
                *known = size.max(*known);
            }
        }
        sizes
    }

    pub fn add_argument(&mut self, name: &str, spelling: &Spelling, values: &[&Value]) {
        let items = values.iter().map(|value| {
            if let Value::List(items) = value {
                items.len()
            } else {
                1
            }
        });
        let repeats = items
            .max()
            .filter(|_| spelling.lists == Some(Lists::Repeat))
            .unwrap_or(1);
        let size = |part: &Part| match part {
            _ if part.is("value") => self.longest.get(name).copied().unwrap_or(Value::SHORT_SIZE),
            _ if part.is("name") => name.len().saturating_mul(repeats),
            _ => self.of_part(part).saturating_mul(repeats),
        };
        self.arguments = sum(spelling
            .words
            .iter()
            .flat_map(|word| &word.0)
            .map(size)
            .chain([self.arguments]));
    }

    /// The parameters, the arguments, and these commands and other texts.
    pub fn total<'b>(
        &self,
        commands: impl Iterator<Item = &'b CommandTemplate>,
        texts: impl Iterator<Item = &'b Template>,
    ) -> usize {
        let of_command = |command: &CommandTemplate| match command {
            CommandTemplate::Words(words) => sum(words.iter().map(|word| self.of_template(word))),
            CommandTemplate::Script(script) => sum(script
                .placeholder_uses()
                .map(|used| self.of_placeholder(&used.placeholder))),
        };
        let filled = commands
            .map(of_command)
            .chain(texts.map(|text| self.of_template(text)));
        sum(filled
            .chain(self.longest.values().copied())
            .chain([self.arguments]))
    }

    fn of_template(&self, template: &Template) -> usize {
        sum(template.0.iter().map(|part| self.of_part(part)))
    }

    fn of_part(&self, part: &Part) -> usize {
        match part {
            Part::Literal(text) => text.len(),
            Part::Placeholder(placeholder) => self.of_placeholder(placeholder),
        }
    }

    fn of_placeholder(&self, placeholder: &Placeholder) -> usize {
        match placeholder {
            Placeholder::Args => self.arguments,
            _ => self
                .longest
                .get(placeholder.name())
                .copied()
                .unwrap_or(Value::SHORT_SIZE),
        }
    }
}

fn sum(sizes: impl Iterator<Item = usize>) -> usize {
    sizes.fold(0, usize::saturating_add)
}
