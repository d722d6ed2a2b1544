//! Text with placeholders.

use crate::wire::Hole;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template(pub Vec<Part>);

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Literal(String),
    Placeholder(Placeholder),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Placeholder {
    /// A parameter's name. It also stands for `{name}` and `{value}` in the template of an argument.
    Parameter(String),
    Study,
    Name,
    Trial,
    Run,
    Seed,
    MaxStep,
    StopStep,
    Args,
    Hole(Hole),
}

pub const BUILT_IN: &[(&str, Placeholder)] = &[
    ("tune.study", Placeholder::Study),
    ("tune.name", Placeholder::Name),
    ("tune.trial", Placeholder::Trial),
    ("tune.run", Placeholder::Run),
    ("tune.seed", Placeholder::Seed),
    ("tune.max_step", Placeholder::MaxStep),
    ("tune.stop_step", Placeholder::StopStep),
    ("tune.args", Placeholder::Args),
    ("tune.dir", Placeholder::Hole(Hole::Dir)),
    ("tune.params", Placeholder::Hole(Hole::Params)),
    ("tune.root", Placeholder::Hole(Hole::Root)),
    ("tune.device", Placeholder::Hole(Hole::Device)),
    ("tune.gpu", Placeholder::Hole(Hole::Gpu)),
    ("tune.host", Placeholder::Hole(Hole::Host)),
    ("tune.port", Placeholder::Hole(Hole::Port)),
    ("tune.attempt", Placeholder::Hole(Hole::Attempt)),
];

impl Placeholder {
    fn named(name: &str) -> Self {
        let built_in = BUILT_IN.iter().find(|(known, _)| *known == name);
        built_in.map_or_else(
            || Self::Parameter(name.to_owned()),
            |(_, placeholder)| placeholder.clone(),
        )
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Parameter(name) => name,
            _ => BUILT_IN
                .iter()
                .find(|(_, placeholder)| placeholder == self)
                .map_or("", |(name, _)| name),
        }
    }
}

impl Part {
    pub fn is(&self, name: &str) -> bool {
        matches!(self, Self::Placeholder(placeholder) if placeholder.name() == name)
    }
}

impl Template {
    /// Braces hold a placeholder if they hold a word, or a stranger name for which `is_parameter` is true.
    pub fn parse(text: &str, is_parameter: &dyn Fn(&str) -> bool) -> Self {
        let is_name = |name: &str| is_word(name) || is_parameter(name);
        let name_in = |text: &'_ str, opening: &str, closing: &str| {
            let inside = text.strip_prefix(opening)?;
            let (name, after) = inside.split_at(inside.find(['{', '}'])?);
            (after.starts_with(closing) && is_name(name)).then(|| name.to_owned())
        };
        let (mut template, mut rest) = (Self::default(), text);
        while let Some(at) = rest.find('{') {
            let (before, from_brace) = rest.split_at(at);
            template.push_literal(before);
            let taken = if let Some(name) = name_in(from_brace, "{{", "}}") {
                template.push_literal(&format!("{{{name}}}"));
                name.len() + 4
            } else if let Some(name) =
                name_in(from_brace, "{", "}").filter(|_| !before.ends_with('$'))
            {
                template
                    .0
                    .push(Part::Placeholder(Placeholder::named(&name)));
                name.len() + 2
            } else {
                template.push_literal("{");
                1
            };
            rest = &from_brace[taken..];
        }
        template.push_literal(rest);
        template
    }

    pub fn push_literal(&mut self, text: &str) {
        match self.0.last_mut() {
            Some(Part::Literal(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.0.push(Part::Literal(text.to_owned())),
        }
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().filter_map(|part| {
            if let Part::Placeholder(placeholder) = part {
                Some(placeholder)
            } else {
                None
            }
        })
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.0.iter().any(|part| part.is(name))
    }

    /// The literal text before the first placeholder.
    pub fn start(&self) -> &str {
        if let Some(Part::Literal(text)) = self.0.first() {
            text
        } else {
            ""
        }
    }

    /// The placeholder that this word passes as a whole word or a whole value, and the `--key=` before it.
    pub fn passed(&self) -> Option<(&str, &Placeholder)> {
        match &self.0[..] {
            [Part::Placeholder(placeholder)] => Some(("", placeholder)),
            [Part::Literal(key), Part::Placeholder(placeholder)] => {
                let name = key.strip_suffix('=')?;
                (!name.contains(|character: char| character == '=' || character.is_whitespace()))
                    .then_some((key, placeholder))
            }
            _ => None,
        }
    }
}

fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name
            .chars()
            .all(|character| character.is_alphanumeric() || "_-.".contains(character))
        && !name.contains("..")
}

/// How a study file says exactly this text: the braces around a word are doubled.
pub fn without_placeholders(text: &str) -> String {
    let mut stretches = text.split('{');
    let mut escaped = stretches.next().unwrap_or_default().to_owned();
    for stretch in stretches {
        escaped += &match stretch
            .split_once('}')
            .filter(|(name, _)| is_word(name) && !escaped.ends_with('$'))
        {
            Some((name, rest)) => format!("{{{{{name}}}}}{rest}"),
            None => format!("{{{stretch}"),
        };
    }
    escaped
}

impl std::fmt::Display for Template {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Literal(text) => formatter.write_str(text),
            Part::Placeholder(placeholder) => write!(formatter, "{{{}}}", placeholder.name()),
        })
    }
}
