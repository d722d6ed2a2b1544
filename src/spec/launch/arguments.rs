//! Spells a run's parameters as words.

use super::filler::{Filler, Filling, bracketed, item};
use crate::space::Value;
use crate::spec::invocation::template::{Part, Placeholder, Template};
use crate::spec::keywords::{Bools, Lists};
use crate::wire::{Hole, Piece, Text};

const HYDRA_FOLDER: &str = "hydra.run.dir";

impl Filler<'_> {
    /// What the script gets as parameters, in order: no name of a set, and the seed last.
    pub fn passed_names(&self) -> Vec<&str> {
        let seed = Some(self.invocation.seed_name.as_str()).filter(|_| self.passes_seed());
        let names = self.params.keys().map(String::as_str);
        names
            .filter(|name| !self.invocation.labels.contains(*name) && Some(*name) != seed)
            .chain(seed)
            .collect()
    }

    /// The words that `{tune.args}` stands for.
    pub fn arguments(&self) -> Vec<Text> {
        let (mut words, in_config) = (self.config_argument(), self.config_paths());
        let is_argument = |name: &&str| {
            !self.invocation.in_command.contains(*name) && !in_config.contains_key(name)
        };
        words.extend(
            self.passed_names()
                .into_iter()
                .filter(is_argument)
                .flat_map(|name| self.argument(name)),
        );
        let has_own_folder = || {
            self.params.contains_key(HYDRA_FOLDER)
                || self.invocation.command.to_string().contains(HYDRA_FOLDER)
        };
        if self.invocation.is_hydra && !has_own_folder() {
            let folder = Text(vec![Piece::Hole(Hole::Dir)]);
            words.push(Text(vec![
                Piece::Literal(format!("{HYDRA_FOLDER}=")),
                Piece::HydraQuoted(folder),
            ]));
        }
        words.extend(
            self.invocation
                .resume_args
                .iter()
                .filter(|_| self.resumes)
                .map(|word| self.resume_word(word)),
        );
        words
    }

    /// In `ckpt_path={tune.dir}/last.ckpt`, all that follows the `=` is one value for Hydra.
    fn resume_word(&self, word: &Template) -> Text {
        let has_placeholder = word.placeholders().next().is_some();
        let Some((key, start)) = word.start().split_once('=').filter(|_| has_placeholder) else {
            return self.text(word);
        };
        let mut value = Template::default();
        value.push_literal(start);
        value.0.extend_from_slice(&word.0[1..]);
        let filling = match value.passed() {
            Some(("", only)) => self.placeholder(only),
            _ => Filling::Text(self.text(&value)),
        };
        let mut text = Text::literal(format!("{key}="));
        text.append(self.after_key(&format!("{key}="), key, filling));
        text
    }

    fn argument(&self, name: &str) -> Vec<Text> {
        let spelling = self.invocation.spelling(name);
        let spelled = |words: &[Template], value: &dyn Fn() -> Filling| -> Vec<Text> {
            words
                .iter()
                .map(|word| self.argument_word(word, name, value))
                .collect()
        };
        let own = || self.parameter(name);
        match (own(), spelling.bools, spelling.lists) {
            _ if spelling.words.is_empty() => vec![],
            (Filling::Value(Value::Null), ..)
                if !self.invocation.is_hydra || spelling.words[0].start().starts_with('-') =>
            {
                vec![]
            }
            (Filling::Value(Value::Bool(true)), Some(Bools::Flag | Bools::NoFlag), _) => {
                spelled(&spelling.flag(), &own)
            }
            (Filling::Value(Value::Bool(false)), Some(Bools::Flag), _) => vec![],
            (Filling::Value(Value::Bool(false)), Some(Bools::NoFlag), _) => {
                spelled(&spelling.negated_flag(), &own)
            }
            (Filling::Value(Value::List(items)), _, Some(Lists::Words)) => {
                spelled(&spelling.flag(), &own)
                    .into_iter()
                    .chain(as_words(&items, spelling.bools))
                    .collect()
            }
            (Filling::Value(Value::List(items)), _, Some(Lists::Repeat)) => items
                .iter()
                .flat_map(|each| spelled(&spelling.words, &|| Filling::Value(each.clone())))
                .collect(),
            _ => spelled(&spelling.words, &own),
        }
    }

    pub fn argument_word(&self, word: &Template, name: &str, value: &dyn Fn() -> Filling) -> Text {
        let mut text = Text::default();
        for (position, part) in word.0.iter().enumerate() {
            text.append(match part {
                Part::Literal(literal) => Text::literal(literal),
                _ if part.is("name") => Text::literal(name),
                _ if part.is("value") && position + 1 == word.0.len() => {
                    self.after_key(text.as_literal().unwrap_or_default(), name, value())
                }
                _ if part.is("value") => self.inline(name, value()),
                Part::Placeholder(other) => self.inline(other.name(), self.placeholder(other)),
            });
        }
        text
    }

    /// The words for a placeholder that `command` passes as a whole word, or as the whole value of this `--key=`.
    pub fn passed_in_command(&self, key: &str, placeholder: &Placeholder) -> Vec<Text> {
        let name = placeholder.name();
        let keyed = |filling| {
            let mut word = Text::literal(key);
            word.append(self.after_key(key, name, filling));
            word
        };
        match (
            self.placeholder(placeholder),
            self.invocation.spelling(name).lists,
        ) {
            _ if *placeholder == Placeholder::Args => self.arguments(),
            (Filling::Value(Value::List(items)), Some(Lists::Words)) => key
                .strip_suffix('=')
                .map(Text::literal)
                .into_iter()
                .chain(as_words(&items, self.invocation.spelling(name).bools))
                .collect(),
            (Filling::Value(Value::List(items)), Some(Lists::Repeat)) => {
                items.into_iter().map(Filling::Value).map(keyed).collect()
            }
            (filling, _) => vec![keyed(filling)],
        }
    }

    /// The value after this text, quoted if the two make an override for Hydra.
    pub fn after_key(&self, key: &str, name: &str, filling: Filling) -> Text {
        let spelling = self.invocation.spelling(name);
        if !(self.invocation.is_hydra
            && spelling.quote
            && key.ends_with('=')
            && !key.starts_with('-'))
        {
            return self.inline(name, filling);
        }
        match filling {
            Filling::Number(text) => text,
            Filling::Value(value)
                if spelling.lists == Some(Lists::Brackets) || !matches!(value, Value::List(_)) =>
            {
                let quote =
                    |text: &str| Text::literal(text).hydra_quoted().fill(&|_| String::new());
                Text::literal(bracketed(&value, spelling.bools, &quote))
            }
            other => self.inline(name, other).hydra_quoted(),
        }
    }
}

fn as_words(items: &[Value], bools: Option<Bools>) -> impl Iterator<Item = Text> {
    items
        .iter()
        .map(move |each| item(each, bools))
        .map(Text::literal)
}
