mod changes;
mod commands;
mod errors;
mod properties;
mod reading;
mod schema;
mod spaces;
mod tasks;

use super::*;
use crate::space::Params;
use crate::wire::{Hole, Launch, Text};

const SEARCH: &str = "command = 'train'\ntrials = 5\n";
const GRID: &str = "command = 'train'\nmode = 'grid'\n";

fn parse_with(text: &str, overrides: &[&str]) -> Result<Spec, SpecError> {
    Spec::parse(&Source {
        name: "study.toml".into(),
        text: text.into(),
        overrides: overrides
            .iter()
            .map(|setting| setting.to_string())
            .collect(),
        globs: [(
            "*.yaml".to_owned(),
            vec!["a.yaml".to_owned(), "b c.yaml".to_owned()],
        )]
        .into(),
        base_config: None,
        ..Source::default()
    })
}

#[track_caller]
fn spec(text: &str) -> Spec {
    parse_with(text, &[]).unwrap_or_else(|error| panic!("{error}"))
}

fn search(rest: &str) -> Spec {
    spec(&format!("{SEARCH}{rest}"))
}

fn launch(spec: &Spec, params: &Params) -> Launch {
    spec.launch(RunFacts {
        steps: Default::default(),
        trial: 4,
        run: 9,
        seed: 2,
        confirming: false,
        task: None,
        folder: "runs/4",
        params,
    })
}

fn fill(text: &Text) -> String {
    text.fill(&|hole| match hole {
        Hole::Dir => "/my study/4".into(),
        Hole::Port => "29500".into(),
        other => format!("<{other:?}>"),
    })
}

fn argv(launch: &Launch) -> Vec<String> {
    launch.argv.iter().map(fill).collect()
}
