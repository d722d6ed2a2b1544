//! The placeholders that a study may use, and the error for one that it may not.

use std::cell::Cell;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::template::{BUILT_IN, Placeholder, Template};
use crate::space::{Domain, Space, Types, Value};
use crate::spec::document::{Node, Parsed, short};
use crate::spec::suggestions;
use crate::wire::Hole;

/// One value of each type, to stand for those that an `expr` gives.
static EXAMPLES: [Value; 5] = [
    Value::Int(0),
    Value::Text(String::new()),
    Value::Bool(true),
    Value::List(Vec::new()),
    Value::Null,
];

pub struct Vocabulary<'a> {
    pub names: IndexMap<&'a str, KnownName<'a>>,
    pub has_max_step: bool,
    pub has_mask: bool,
    /// Some text that has been checked holds `{tune.max_step}`.
    pub met_max_step: Cell<bool>,
    pub met_stop_step: Cell<bool>,
}

#[derive(Default)]
pub struct KnownName<'a> {
    /// Every run has it, since no `when` and no set can leave it out.
    pub is_always_present: bool,
    /// Every value that it can have. The values of a range are not listed, and examples stand for those of an `expr`.
    pub values: Vec<&'a Value>,
    pub is_set_name: bool,
}

impl<'a> Vocabulary<'a> {
    pub fn names_in(space: &'a Space) -> IndexMap<&'a str, KnownName<'a>> {
        let mut names: IndexMap<&str, KnownName> = IndexMap::new();
        for parameter in &space.parameters {
            let own = names.entry(&parameter.name).or_default();
            own.is_always_present |=
                parameter.when.is_empty() && parameter.domain.expression().is_none();
            own.values
                .extend((parameter.domain.null_share() > 0.0).then_some(&Value::Null));
            match parameter.domain.without_null() {
                Domain::Choice(values) => own.values.extend(values.iter()),
                Domain::Constant(value) => own.values.push(value),
                Domain::Sets(sets) => {
                    own.is_set_name = true;
                    for (member, value) in sets.values().flatten() {
                        names.entry(member).or_default().values.push(value);
                    }
                    for member in parameter.names().collect::<HashSet<_>>() {
                        let is_in_all = sets.values().all(|members| members.contains_key(member));
                        names[member].is_always_present |= is_in_all && parameter.when.is_empty();
                    }
                }
                _ => {}
            }
        }
        let types = if space.restricts() {
            space.types().unwrap_or_default()
        } else {
            Default::default()
        };
        for parameter in space
            .derivation_order
            .iter()
            .map(|position| &space.parameters[*position])
        {
            let mut inputs = parameter
                .domain
                .expression()
                .into_iter()
                .flat_map(|expression| expression.names());
            let has_inputs = inputs.all(|input| {
                names
                    .get(input.as_str())
                    .is_some_and(|known| known.is_always_present)
            });
            let (own, types) = (
                &mut names[parameter.name.as_str()],
                types.get(parameter.name.as_str()),
            );
            own.is_always_present |= has_inputs && parameter.when.is_empty();
            own.values.extend(
                EXAMPLES
                    .iter()
                    .filter(|each| types.is_some_and(|all| all.includes_any(Types::of(each)))),
            );
        }
        names
    }

    pub fn parse(&self, text: &str) -> Template {
        Template::parse(text, &|name| self.names.contains_key(name))
    }

    /// The `extra` placeholders are allowed here too.
    pub fn template(&self, text: &str, node: &Node, extra: &[&str]) -> Parsed<Template> {
        let template = self.parse(text);
        let mut usual = template
            .placeholders()
            .filter(|placeholder| !extra.contains(&placeholder.name()));
        usual.try_for_each(|placeholder| self.check(placeholder, node, extra))?;
        drop(usual);
        Ok(template)
    }

    pub fn check(&self, placeholder: &Placeholder, node: &Node, extra: &[&str]) -> Parsed<()> {
        self.met_max_step
            .update(|met| met || *placeholder == Placeholder::MaxStep);
        self.met_stop_step
            .update(|met| met || *placeholder == Placeholder::StopStep);
        let name = short(placeholder.name());
        let (cause, hint) = match (placeholder, self.names.get(placeholder.name())) {
            (Placeholder::Args, _) => ("belongs in `command`", "name each parameter that is needed here".to_owned()),
            (Placeholder::MaxStep | Placeholder::StopStep, _) if !self.has_max_step => (
                "needs `[pruner] max_step`",
                "with `kind = \"none\"` beside it nothing is pruned; or give every task its own".to_owned(),
            ),
            (Placeholder::Hole(Hole::Gpu), _) if !self.has_mask => (
                "is the host's own index, but under a mask a run sees only card 0",
                "use {tune.device}; or set `[resources] mask` to false, or to true if the index is only a label".into(),
            ),
            (Placeholder::Parameter(_), Some(known)) if !known.is_always_present => (
                "is absent from some trials, through `when` or a set that lacks it",
                "leave it to be passed as an argument, which its own `arg` can shape".to_owned(),
            ),
            (Placeholder::Parameter(_), None) => ("is an unknown placeholder", self.hint_for(&name, extra)),
            _ => return Ok(()),
        };
        Err(node.fault(format!("`{{{name}}}` {cause}")).hint(hint))
    }

    fn hint_for(&self, name: &str, extra: &[&str]) -> String {
        let built_in = || BUILT_IN.iter().map(|(known, _)| *known);
        let known = self.names.keys().chain(extra).copied().chain(built_in());
        let nearest = built_in()
            .find(|known| known.strip_prefix("tune.") == Some(name))
            .or(suggestions::nearest(name, known));
        let literal = format!("write {{{{{name}}}}} to keep the braces");
        nearest.map_or(literal.clone(), |nearest| {
            format!("did you mean {{{nearest}}}? Or {literal}")
        })
    }

    pub fn is_number(&self, placeholder: &Placeholder) -> bool {
        match placeholder {
            Placeholder::Parameter(name) => self.names.get(name.as_str()).is_some_and(|known| {
                !known.is_set_name && known.values.iter().all(|value| value.as_f64().is_some())
            }),
            Placeholder::Hole(hole) => matches!(hole, Hole::Port | Hole::Attempt),
            Placeholder::Args | Placeholder::Study | Placeholder::Name => false,
            _ => true,
        }
    }
}
