//! Builds what an agent starts for one run.

mod arguments;
mod config;
mod filler;
mod pipelines;
mod run_name;
mod secrets;

use filler::{Filler, Filling};
pub use filler::{OwnSteps, RunFacts};

use super::invocation::CommandTemplate;
use super::invocation::script::{PlaceholderUse, Quoting, Segment, ShellScript};
use super::invocation::template::{Placeholder, Template};
use super::model::Spec;
use crate::space::{Params, Value};
use crate::wire::{Hole, Launch, Param, Piece, Text};

impl Spec {
    /// It cannot fail, also for a trial that an earlier version of the file gave other parameters.
    pub fn launch(&self, run: RunFacts) -> Launch {
        let invocation = &self.invocation;
        let filler = Filler::new(self, run);
        let resuming = || Filler {
            resumes: true,
            ..Filler::new(self, run)
        };
        let stop_step = run.stop_step(self).filter(|_| self.run.checkpoints);
        let stop_variable =
            stop_step.map(|step| ("TUNE_STOP_STEP".to_owned(), Text::literal(step.to_string())));
        Launch {
            trial: run.trial,
            seed: run.seed,
            folder: run.folder.to_owned(),
            argv: filler.command(),
            resumed_argv: (!invocation.resume_args.is_empty()).then(|| resuming().command()),
            env: invocation
                .env
                .iter()
                .map(|(name, template)| (name.clone(), filler.text(template)))
                .chain(stop_variable)
                .collect(),
            workdir: invocation
                .workdir
                .as_ref()
                .map(|template| filler.text(template)),
            prepare: invocation
                .prepare
                .as_ref()
                .map(|command| filler.argv(command, vec![])),
            config: filler.config_copy(),
            params: filler
                .passed_names()
                .into_iter()
                .map(|name| (name.to_owned(), filler.param(name)))
                .collect(),
        }
    }

    /// The words of `[hooks] run_end` for this run.
    pub fn run_end_hook(&self, run: RunFacts) -> Option<Vec<Text>> {
        Some(Filler::new(self, run).argv(self.invocation.hooks.run_end.as_ref()?, vec![]))
    }

    pub fn has_hooks(&self) -> bool {
        self.has_run_end_hook() || self.invocation.hooks.study_end.is_some()
    }

    pub fn has_run_end_hook(&self) -> bool {
        self.invocation.hooks.run_end.is_some()
    }

    /// The words of `[hooks] study_end`, which has no placeholder that belongs to a run.
    pub fn study_end_hook(&self) -> Option<Vec<Text>> {
        Some(
            Filler::new(self, no_run(&Params::new()))
                .argv(self.invocation.hooks.study_end.as_ref()?, vec![]),
        )
    }

    /// The entries of `[env]` that are the same for every run.
    pub fn shared_env(&self) -> impl Iterator<Item = (&str, Text)> {
        let is_shared = |template: &Template| {
            template
                .placeholders()
                .all(|each| *each == Placeholder::Hole(Hole::Root))
        };
        let shared = self
            .invocation
            .env
            .iter()
            .filter(move |(_, template)| is_shared(template));
        shared.map(|(name, template)| {
            (
                name.as_str(),
                Filler::new(self, no_run(&Params::new())).text(template),
            )
        })
    }

    /// Whether a run's command and variables show this parameter, or what is made from it.
    pub fn shows_in_command(&self, name: &str) -> bool {
        let invocation = &self.invocation;
        let spelling = invocation.spelling(name);
        let is_argument =
            !spelling.words.is_empty() && (spelling.is_own || invocation.config.is_none());
        let mut others = invocation.env.values().chain(&invocation.workdir);
        is_argument
            || invocation.in_command.contains(name)
            || others.any(|template| template.mentions(name))
            || self.only_feeds_expressions(name)
    }

    /// Whether it has `arg = ""` because the script gets only an `expr` that is made from it.
    pub fn only_feeds_expressions(&self, name: &str) -> bool {
        let spelling = self.invocation.spelling(name);
        let parameters = self.space.parameters.iter();
        spelling.is_own
            && spelling.words.is_empty()
            && !self.invocation.in_command.contains(name)
            && parameters
                .filter_map(|parameter| parameter.domain.expression())
                .any(|expression| expression.names().iter().any(|input| input == name))
    }

    /// The trial's values as this run was given them: a constant such as `run-{lr}` has its placeholders filled.
    pub fn filled_params(
        &self,
        run: RunFacts,
        filling: &dyn Fn(Hole) -> String,
        keeps_types: bool,
    ) -> Params {
        let filler = Filler {
            keeps_types,
            ..Filler::new(self, run)
        };
        let filled = |name: &String| {
            let value = &filler.params[name];
            let is_template = matches!(value, Value::Text(text) if text.contains('{'));
            let value = match is_template.then(|| filler.parameter(name)) {
                Some(Filling::Number(text)) if keeps_types => {
                    let text = Value::Text(text.fill(filling));
                    text.spelled_number().unwrap_or(text)
                }
                Some(Filling::Text(text) | Filling::Number(text)) => {
                    Value::Text(text.fill(filling))
                }
                Some(Filling::Value(value)) => value,
                // Without quotes the script reads a number.
                None if keeps_types && !self.invocation.spelling(name).quote => {
                    value.spelled_number().unwrap_or_else(|| value.clone())
                }
                None => value.clone(),
            };
            (name.clone(), value)
        };
        run.params.keys().map(filled).collect()
    }
}

fn no_run(params: &Params) -> RunFacts<'_> {
    RunFacts {
        trial: 0,
        run: 0,
        seed: 0,
        confirming: false,
        task: None,
        folder: "",
        params,
        steps: OwnSteps::default(),
    }
}

impl Filler<'_> {
    fn command(&self) -> Vec<Text> {
        let appended = if self.invocation.appends_arguments {
            self.arguments()
        } else {
            vec![]
        };
        self.argv(&self.invocation.command, appended)
    }

    fn param(&self, name: &str) -> Param {
        match self.parameter(name) {
            _ if self.passes_seed() && name == self.invocation.seed_name => {
                Param::Json(self.run.seed.into())
            }
            Filling::Text(text) | Filling::Number(text) => Param::Text(text),
            Filling::Value(value) => Param::Json(serde_json::to_value(value).unwrap_or_default()),
        }
    }

    fn argv(&self, command: &CommandTemplate, appended: Vec<Text>) -> Vec<Text> {
        match command {
            CommandTemplate::Words(words) => {
                let mut argv: Vec<Text> = words
                    .iter()
                    .flat_map(|word| self.words(word))
                    .chain(appended)
                    .collect();
                // The program can be a list parameter that is empty, but an agent needs at least one word.
                argv.resize_with(argv.len().max(1), Text::default);
                argv
            }
            CommandTemplate::Script(script) => {
                pipelines::argv(script, self.script(script, appended))
            }
        }
    }

    fn words(&self, word: &Template) -> Vec<Text> {
        word.passed().map_or_else(
            || vec![self.text(word)],
            |(key, placeholder)| self.passed_in_command(key, placeholder),
        )
    }

    fn script(&self, script: &ShellScript, appended: Vec<Text>) -> Text {
        let mut text = Text::default();
        for segment in &script.segments {
            text.append(match segment {
                Segment::Raw(raw) => Text::literal(raw),
                Segment::Placeholder(used) => self.placeholder_in_script(used),
            });
        }
        if !appended.is_empty() {
            text.push(Piece::Literal(" ".to_owned()));
            text.append(shell_words(appended));
        }
        text
    }

    fn placeholder_in_script(
        &self,
        PlaceholderUse {
            placeholder,
            quoting,
            key,
        }: &PlaceholderUse,
    ) -> Text {
        let name = placeholder.name();
        let words = match (key.as_deref(), quoting) {
            (Some(""), Quoting::Bare) => self.passed_in_command("", placeholder),
            (Some(""), _) | (_, Quoting::Bare) if *placeholder == Placeholder::Args => {
                self.arguments()
            }
            // Inside a longer string they are for another shell to split, as in `ssh host "train {tune.args}"`.
            _ if *placeholder == Placeholder::Args => vec![shell_words(self.arguments())],
            (key, _) => {
                vec![self.after_key(key.unwrap_or_default(), name, self.placeholder(placeholder))]
            }
        };
        let filled = shell_words(words);
        match quoting {
            Quoting::Within(quote)
                if filled
                    .as_literal()
                    .is_none_or(|text| text.contains(['\'', '"', ' '])) =>
            {
                let mut text = Text::literal(*quote);
                text.append(filled);
                text.push(Piece::Literal(quote.to_string()));
                text
            }
            _ => filled,
        }
    }
}

fn shell_words(words: Vec<Text>) -> Text {
    let mut text = Text::default();
    for (position, word) in words.into_iter().enumerate() {
        text.push(Piece::Literal(
            if position == 0 { "" } else { " " }.to_owned(),
        ));
        text.append(word.shell_quoted());
    }
    text
}
