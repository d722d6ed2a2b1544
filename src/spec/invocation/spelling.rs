//! Reads how parameters are spelled as arguments: `[args]`, and the same keys on one parameter.

use std::sync::Arc;

use super::command::split;
use super::template::{Part, Template};
use super::vocabulary::Vocabulary;
use crate::space::Value;
use crate::spec::document::{Node, Parsed, short};
use crate::spec::keys::{ArgsKeys, DEFAULT_STYLE, Keys, OwnSpellingKeys, SpellingKeys};
use crate::spec::keywords::{BOOLS, Bools, LISTS, Lists, word_for};

#[derive(Clone, Debug, PartialEq)]
pub struct Spelling {
    /// Templates with `{name}` and `{value}`. With none, nothing is passed. Many parameters can share long ones.
    pub words: Arc<[Template]>,
    /// The words are from the parameter's own `arg`, so it is an argument even if there is a config file.
    pub is_own: bool,
    pub bools: Option<Bools>,
    pub lists: Option<Lists>,
    /// Whether text is quoted by Hydra's grammar. It matters only if the style is Hydra's.
    pub quote: bool,
}

impl Spelling {
    /// The spelling of `[args]`, and whether its style is Hydra's.
    pub fn shared(keys: &ArgsKeys, vocabulary: &Vocabulary) -> Parsed<(Self, bool)> {
        let style = keys
            .style
            .as_ref()
            .map(Node::text)
            .transpose()?
            .unwrap_or_default()
            .trim()
            .to_lowercase();
        let is_named = style == "hydra" || style == "none";
        let words = match &keys.style {
            None => vec![vocabulary.parse(DEFAULT_STYLE)],
            Some(_) if style == "hydra" => vec![vocabulary.parse("{name}={value}")],
            Some(_) if style == "none" => vec![],
            Some(node) if !style.contains("{value}") => {
                let fault = node.must_be("\"hydra\", \"none\" or a template with {value}");
                return Err(fault.hint("for example: style = \"--{name} {value}\""));
            }
            Some(node) => words(node, vocabulary)?,
        };
        let (bools, lists) = (
            is_named.then_some(Bools::Value),
            is_named.then_some(Lists::Brackets),
        );
        Ok((
            Self {
                words: words.into(),
                is_own: false,
                bools,
                lists,
                quote: true,
            }
            .with_keys(&keys.spelling),
            style == "hydra",
        ))
    }

    /// The spelling of an entry of `[space]`; `None` if it has none of its own.
    pub fn own(&self, entry: &Node, vocabulary: &Vocabulary) -> Parsed<Option<Self>> {
        let keys = OwnSpellingKeys::read(entry)?;
        let mut own = self.clone();
        if let Some(node) = &keys.arg {
            (own.words, own.is_own) = (words(node, vocabulary)?.into(), true);
            // An `arg` without `{value}`, such as "--fast", can only be a flag.
            if !own.shows_value() && own.bools != Some(Bools::NoFlag) {
                own.bools = Some(Bools::Flag);
            }
        }
        let has_own = OwnSpellingKeys::names().any(|key| entry.get(key).is_some());
        Ok(has_own.then(|| own.with_keys(&keys.spelling)))
    }

    fn with_keys(self, keys: &SpellingKeys) -> Self {
        let (bools, lists) = (keys.bools.or(self.bools), keys.lists.or(self.lists));
        Self {
            bools,
            lists,
            quote: keys.quote.unwrap_or(self.quote),
            ..self
        }
    }

    fn shows_value(&self) -> bool {
        self.words.iter().any(|word| word.mentions("value"))
    }

    /// The words without the value: `--{name}` for `--{name}={value}` and for `--{name} {value}`.
    pub fn flag(&self) -> Vec<Template> {
        let cut = |word: &Template| {
            let mut parts: Vec<Part> = word
                .0
                .iter()
                .take_while(|part| !part.is("value"))
                .cloned()
                .collect();
            if let Some(Part::Literal(last)) = parts.last_mut().filter(|_| word.mentions("value")) {
                last.truncate(last.trim_end_matches(['=', ':']).len());
            }
            (!parts.is_empty()).then_some(Template(parts))
        };
        self.words.iter().filter_map(cut).collect()
    }

    /// The flag with `no-` before its name.
    pub fn negated_flag(&self) -> Vec<Template> {
        let mut words = self.flag();
        let named = words
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((at, word.0.iter().position(|part| part.is("name"))?)));
        match (named, words.first_mut().and_then(|word| word.0.first_mut())) {
            (None, Some(Part::Literal(text))) => {
                text.insert_str(text.len() - text.trim_start_matches('-').len(), "no-")
            }
            (Some((word, part)), _) => words[word].0.insert(part, Part::Literal("no-".to_owned())),
            _ => {}
        }
        words
    }

    /// Checks that each of these values can be passed as an argument. Those of a range need not be listed.
    pub fn check(&self, name: &str, values: &[&Value], node: &Node) -> Parsed<()> {
        let name = short(name);
        if values.contains(&&Value::Null) && self.flag().is_empty() {
            let fault = node.fault(format!(
                "`{name}` is passed as a bare value, so leaving it out would move the others"
            ));
            return Err(fault.hint("it can be none: give it an `arg` with a flag in it"));
        }
        let is_boolean = |value: &&Value| matches!(value, Value::Bool(_));
        if !self.shows_value()
            && (values.is_empty()
                || !values.iter().all(is_boolean)
                || matches!(self.bools, Some(Bools::Value | Bools::Python)))
        {
            let fault = node.fault(format!(
                "the `arg` of `{name}` has no {{value}}, so every value would look alike"
            ));
            return Err(fault.hint("write it as \"--flag {value}\", or \"\" to pass nothing"));
        }
        match self.bools.filter(|_| values.iter().any(is_boolean)) {
            None if values.iter().any(is_boolean) => {
                let hint = "set `bools` under `[args]`: \"flag\" (--x or nothing), \"no-flag\" (--x or --no-x), \
                            \"value\" (--x=true) or \"python\" (--x=True)";
                Err(node
                    .fault(format!(
                        "`{name}` can be a boolean, and parsers spell those differently"
                    ))
                    .hint(hint))
            }
            Some(Bools::Flag | Bools::NoFlag) if self.flag().is_empty() => {
                let fault = node.fault(format!(
                    "`{name}` is passed as a bare value, so it cannot be a flag"
                ));
                Err(fault.hint("give it `bools = \"value\"`, or an `arg` with a flag in it"))
            }
            _ => self.check_lists(&name, values, node),
        }
    }

    pub fn check_lists(&self, name: &str, values: &[&Value], node: &Node) -> Parsed<()> {
        let mut lists = values.iter().filter_map(|value| {
            if let Value::List(items) = value {
                Some(items)
            } else {
                None
            }
        });
        match self.lists {
            None if lists.next().is_some() => {
                let hint = "set `lists` under `[args]`: \"words\" (--x 64 64), \"commas\" (--x=64,64), \"brackets\" \
                            (--x=[64,64]), \"python\" (--x=[64, 64]) or \"repeat\" (--x=64 --x=64)";
                Err(node
                    .fault(format!(
                        "`{name}` can be a list, and parsers spell those differently"
                    ))
                    .hint(hint))
            }
            Some(Lists::Commas)
                if lists
                    .flatten()
                    .any(|item| matches!(item, Value::Text(text) if text.contains(','))) =>
            {
                let fault = node.fault(format!(
                    "an item of `{name}` holds a comma, so it would arrive as two"
                ));
                Err(fault.hint("choose another spelling than `lists = \"commas\"` for it"))
            }
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for Spelling {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "\"{}\"",
            self.words
                .iter()
                .map(Template::to_string)
                .collect::<Vec<_>>()
                .join(" ")
        )?;
        if let Some(bools) = &self.bools {
            write!(formatter, ", bools {}", word_for(BOOLS, bools))?;
        }
        if let Some(lists) = &self.lists {
            write!(formatter, ", lists {}", word_for(LISTS, lists))?;
        }
        formatter.write_str(if self.quote { "" } else { ", unquoted" })
    }
}

pub fn words(node: &Node, vocabulary: &Vocabulary) -> Parsed<Vec<Template>> {
    split(node, &node.text()?)?
        .iter()
        .map(|word| vocabulary.template(word, node, &["name", "value"]))
        .collect()
}
