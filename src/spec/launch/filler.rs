//! Fills placeholders for one run, and leaves holes for what only its agent knows.

use std::borrow::Cow;
use std::cell::Cell;

use crate::primitives::Step;
use crate::space::{Domain, Params, Value};
use crate::spec::invocation::Invocation;
use crate::spec::invocation::template::{Part, Placeholder, Template};
use crate::spec::keys::MAX_STEP;
use crate::spec::keywords::{Bools, Lists};
use crate::spec::limits;
use crate::spec::model::Spec;
use crate::wire::{Hole, Piece, Text};

/// The run that a command is built for.
#[derive(Clone, Copy, Debug)]
pub struct RunFacts<'a> {
    pub trial: u32,
    pub run: u32,
    pub seed: u64,
    /// A confirmation passes its seed even when the file has no `[seeds]` or `[confirm]` table.
    pub confirming: bool,
    /// The name of one of `[tasks]`.
    pub task: Option<&'a str>,
    pub folder: &'a str,
    pub params: &'a Params,
    pub steps: OwnSteps,
}

/// Where a run's steps differ from those of the study file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OwnSteps {
    pub max_step: Option<Step>,
    /// The attempt is to save and exit here, before the run's end.
    pub pause: Option<Step>,
}

impl RunFacts<'_> {
    pub fn max_step(&self, spec: &Spec) -> Option<Step> {
        self.steps
            .max_step
            .or(spec.max_step_of(self.task, self.confirming))
    }

    pub fn stop_step(&self, spec: &Spec) -> Option<Step> {
        self.steps.pause.or(self.max_step(spec))
    }
}

pub struct Filler<'a> {
    pub spec: &'a Spec,
    pub invocation: &'a Invocation,
    pub run: RunFacts<'a>,
    /// The trial's values, and then those of the run's task.
    pub params: Cow<'a, Params>,
    /// The arguments end in `resume_args`.
    pub resumes: bool,
    /// A constant that is only another parameter's placeholder is that value, and not its spelling as an argument.
    pub keeps_types: bool,
}

/// What a placeholder or a parameter stands for in this run.
pub enum Filling {
    Text(Text),
    /// Text that Hydra should read as the number that it is.
    Number(Text),
    /// A boolean, a number, a list or none.
    Value(Value),
}

impl<'a> Filler<'a> {
    pub fn new(spec: &'a Spec, run: RunFacts<'a>) -> Self {
        let mut params = Cow::Borrowed(run.params);
        if let Some(task) = spec.task(run.task) {
            params.to_mut().extend(task.params.clone());
            // A long confirmation must also reach a script that takes its length from the task's member.
            if let Some(step) = task.max_step.and(run.max_step(spec)) {
                let whole = step.as_whole().and_then(|whole| whole.try_into().ok());
                params.to_mut().insert(
                    MAX_STEP.to_owned(),
                    whole.map_or(Value::Float(step.as_f64()), Value::Int),
                );
            }
        } else if let Some((tasks, removed)) = spec.tasks.as_ref().zip(run.task) {
            params
                .to_mut()
                .insert(tasks.name.clone(), Value::Text(removed.to_owned()));
        }
        Self {
            spec,
            invocation: &spec.invocation,
            run,
            params,
            resumes: false,
            keeps_types: false,
        }
    }

    pub fn passes_seed(&self) -> bool {
        let invocation = self.invocation;
        (invocation.always_passes_seed || self.run.confirming) && !invocation.seed_name.is_empty()
    }

    pub fn text(&self, template: &Template) -> Text {
        self.text_within(template, &Cell::new(usize::MAX))
    }

    pub fn placeholder(&self, placeholder: &Placeholder) -> Filling {
        self.placeholder_within(placeholder, &Cell::new(usize::MAX))
    }

    pub fn parameter(&self, name: &str) -> Filling {
        self.parameter_within(name, &Cell::new(limits::PLACEHOLDERS))
    }

    /// A trial from an earlier version of the file can have constants that mention each other in a circle. The budget
    /// of placeholders ends that recursion.
    fn text_within(&self, template: &Template, budget: &Cell<usize>) -> Text {
        let mut text = Text::default();
        for part in &template.0 {
            match part {
                Part::Literal(literal) => text.push(Piece::Literal(literal.clone())),
                Part::Placeholder(placeholder) => {
                    text.append(self.inline(
                        placeholder.name(),
                        self.placeholder_within(placeholder, budget),
                    ));
                }
            }
        }
        text
    }

    fn placeholder_within(&self, placeholder: &Placeholder, budget: &Cell<usize>) -> Filling {
        let number = |number: u64| Filling::Number(Text::literal(number.to_string()));
        let step = |step: Option<Step>| {
            Filling::Number(Text::literal(step.unwrap_or_default().to_string()))
        };
        match placeholder {
            Placeholder::Parameter(name) if budget.get() == usize::MAX => self.parameter(name),
            Placeholder::Parameter(name) if budget.get() > 0 => {
                budget.set(budget.get() - 1);
                self.parameter_within(name, budget)
            }
            Placeholder::Parameter(_) | Placeholder::Args => unfilled(placeholder.name()),
            Placeholder::Study => Filling::Text(Text::literal(&self.spec.name)),
            Placeholder::Name => Filling::Text(Text::literal(self.run_name())),
            Placeholder::Trial => number(self.run.trial.into()),
            Placeholder::Run => number(self.run.run.into()),
            Placeholder::Seed => number(self.run.seed),
            Placeholder::MaxStep => step(self.run.max_step(self.spec)),
            Placeholder::StopStep => step(self.run.stop_step(self.spec)),
            Placeholder::Hole(hole @ (Hole::Port | Hole::Attempt | Hole::Gpu))
                if self.is_one_number(*hole) =>
            {
                Filling::Number(Text(vec![Piece::Hole(*hole)]))
            }
            Placeholder::Hole(hole) => Filling::Text(Text(vec![Piece::Hole(*hole)])),
        }
    }

    fn is_one_number(&self, hole: Hole) -> bool {
        hole != Hole::Gpu || self.spec.resources.gpus_per_run == 1
    }

    fn parameter_within(&self, name: &str, budget: &Cell<usize>) -> Filling {
        if self.passes_seed() && name == self.invocation.seed_name {
            return self.placeholder_within(&Placeholder::Seed, budget);
        }
        let space = &self.spec.space;
        // A trial older than the parameter gets the middle of its range.
        let value = self
            .params
            .get(name)
            .cloned()
            .or_else(|| space.decode(&[], &self.params).swap_remove(name));
        let text = match value {
            Some(Value::Text(text)) => text,
            Some(value) => return Filling::Value(value),
            None => return unfilled(name),
        };
        let is_chosen = || match space
            .parameter(name)
            .map(|parameter| parameter.domain.without_null())
        {
            Some(choice @ Domain::Choice(_)) => choice.encode(&Value::Text(text.clone())).is_some(),
            _ => false,
        };
        if text.contains('{') && self.invocation.templated.contains(name) && !is_chosen() {
            let template = Template::parse(&text, &|name| self.params.contains_key(name));
            return match &template.0[..] {
                [Part::Placeholder(only)] => match self.placeholder_within(only, budget) {
                    Filling::Value(value) if self.keeps_types || value == Value::Null => {
                        Filling::Value(value)
                    }
                    Filling::Value(value) => {
                        Filling::Number(self.inline(only.name(), Filling::Value(value)))
                    }
                    other => other,
                },
                _ => Filling::Text(self.text_within(&template, budget)),
            };
        }
        // A match is relative to the study file's folder, which is not where the run starts.
        let is_elsewhere = self
            .invocation
            .workdir
            .as_ref()
            .is_some_and(|workdir| workdir.to_string() != ".");
        if is_elsewhere && self.invocation.paths.contains(name) && !text.starts_with('/') {
            return Filling::Text(Text(vec![
                Piece::Hole(Hole::Root),
                Piece::Literal(format!("/{text}")),
            ]));
        }
        Filling::Text(Text::literal(text))
    }

    /// The filling as it is written inside a longer text.
    pub fn inline(&self, name: &str, filling: Filling) -> Text {
        let spelling = self.invocation.spelling(name);
        match (filling, spelling.lists) {
            (Filling::Text(text) | Filling::Number(text), _) => text,
            (Filling::Value(Value::List(items)), Some(lists @ (Lists::Words | Lists::Commas))) => {
                let items: Vec<_> = items
                    .iter()
                    .map(|each| item(each, spelling.bools))
                    .collect();
                Text::literal(items.join(if lists == Lists::Words { " " } else { "," }))
            }
            (Filling::Value(list @ Value::List(_)), Some(Lists::Python)) => {
                Text::literal(list.python_literal())
            }
            (Filling::Value(value), _) => Text::literal(item(&value, spelling.bools)),
        }
    }
}

fn unfilled(name: &str) -> Filling {
    Filling::Text(Text::literal(format!("{{{name}}}")))
}

/// Text as it is, and a list as JSON, which YAML and Python read too.
pub fn item(value: &Value, bools: Option<Bools>) -> String {
    match value {
        Value::Text(text) => text.clone(),
        _ => bracketed(value, bools, &|text| {
            serde_json::Value::from(text).to_string()
        }),
    }
}

pub fn bracketed(value: &Value, bools: Option<Bools>, quote: &dyn Fn(&str) -> String) -> String {
    match value {
        Value::Text(text) => quote(text),
        Value::Bool(truth) if bools == Some(Bools::Python) => {
            if *truth { "True" } else { "False" }.to_owned()
        }
        Value::List(items) => {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(|item| bracketed(item, bools, quote))
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }
        _ => value.to_string(),
    }
}
