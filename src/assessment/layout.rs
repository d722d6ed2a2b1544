//! Folds trials into configurations. A configuration is a trial's values without its seed and its
//! environment.

use indexmap::{IndexMap, IndexSet};

use super::scores::RunScore;
use crate::space::{self, Parameter, Params, Value};
use crate::spec::Mode;
use crate::study::{Purpose, Run, Study, Trial};

/// Which parameter of a grid names the problem.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Environment<'a> {
    Guessed,
    Named(&'a str),
    None,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The parameter of a grid whose values are problems. A study with `[tasks]` has none.
    pub environment: Option<String>,
    /// The parameters that are seeds.
    pub seeds: Vec<String>,
    /// The names that results are averaged over, and those that follow from them. They are no part
    /// of a winner.
    pub averaged: IndexSet<String>,
    /// The names of `[tasks]`, or the environments that the grid has today.
    pub tasks: Vec<String>,
    /// By trial.
    places: Vec<Place>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    /// `None` for an environment that an edit has taken out.
    environment: Option<usize>,
    seed_values: usize,
}

impl Layout {
    pub fn of(study: &Study, environment: Environment) -> Self {
        let space = &study.spec.space;
        let environment = match environment {
            _ if study.spec.mode != Mode::Grid || study.spec.tasks.is_some() => None,
            Environment::Guessed => space.environment_axis(),
            Environment::Named(name) => space.axes().find(|axis| axis.name == name),
            Environment::None => None,
        };
        let seeds: Vec<&Parameter> = space.seed_axes().collect();
        let mut layout = Self {
            environment: environment.map(|axis| axis.name.clone()),
            seeds: seeds.iter().map(|axis| axis.name.clone()).collect(),
            averaged: averaged_names(study, seeds.iter().copied().chain(environment)),
            ..Self::unfolded(study)
        };
        if layout.is_folded() {
            layout.place_trials(study, &seeds, environment);
        }
        layout
    }

    /// Each trial is a configuration of its own.
    pub(super) fn unfolded(study: &Study) -> Self {
        Self {
            tasks: study.task_names().flatten().map(str::to_owned).collect(),
            ..Self::default()
        }
    }

    fn place_trials(
        &mut self,
        study: &Study,
        seeds: &[&Parameter],
        environment: Option<&Parameter>,
    ) {
        let mut environments = IndexSet::new();
        if let Some(axis) = environment {
            for position in 0..axis.domain.count().unwrap_or(0) {
                let value = axis.domain.nth(position);
                if environments.insert(value.identity()) {
                    self.tasks.push(value.to_string());
                }
            }
        }
        let mut seed_values = IndexSet::new();
        for trial in &study.trials {
            let value_of = |axis: &Parameter| trial.params.get(&axis.name).map(Value::identity);
            let own_seeds: Vec<_> = seeds.iter().map(|axis| value_of(axis)).collect();
            self.places.push(Place {
                environment: match environment {
                    Some(axis) => {
                        value_of(axis).and_then(|value| environments.get_index_of(&value))
                    }
                    None => Some(0),
                },
                seed_values: seed_values.insert_full(own_seeds).0,
            });
        }
    }

    /// Whether a configuration may have several trials.
    pub fn is_folded(&self) -> bool {
        !self.averaged.is_empty()
    }

    /// The values without those that results are averaged over.
    pub fn configuration(&self, params: &Params) -> Params {
        let mut params = params.clone();
        params.retain(|name, _| !self.averaged.contains(name));
        params
    }

    /// The trials of each configuration, in the order first met. Trials for which `apart` differs
    /// are never put together.
    pub(super) fn groups<'a, K: std::hash::Hash + Eq>(
        &self,
        study: &'a Study,
        apart: impl Fn(&Trial) -> K,
    ) -> Vec<Vec<&'a Trial>> {
        if !self.is_folded() {
            return study.trials.iter().map(|trial| vec![trial]).collect();
        }
        let mut groups: IndexMap<(String, K), Vec<&Trial>> = IndexMap::new();
        for trial in &study.trials {
            let mut chosen = self.configuration(&trial.params);
            chosen.retain(|name, _| study.varied.contains(name));
            groups
                .entry((space::identity(&chosen), apart(trial)))
                .or_default()
                .push(trial);
        }
        groups.into_values().collect()
    }

    /// The position of the trial's environment. Without environments it is 0 for every trial.
    pub(super) fn environment_of(&self, trial: &Trial) -> Option<usize> {
        self.places
            .get(trial.id.0 as usize)
            .map_or(Some(0), |place| place.environment)
    }

    pub(super) fn score_of<'a>(&self, study: &Study, run: &'a Run) -> Option<RunScore<'a>> {
        let mut score = RunScore::of(study, run)?;
        if let Some(place) = self.places.get(run.trial.0 as usize) {
            score.task += place.environment?;
            // A confirmation has its own seed in place of its trial's.
            if run.purpose != Purpose::Confirm {
                score.seed_values = place.seed_values;
            }
        }
        Some(score)
    }
}

fn averaged_names<'a>(
    study: &'a Study,
    axes: impl Iterator<Item = &'a Parameter>,
) -> IndexSet<String> {
    let space = &study.spec.space;
    let mut names = IndexSet::new();
    for axis in axes {
        names.insert(axis.name.clone());
        let members = axis
            .names()
            .filter(|name| space.parameter(name).is_none_or(|own| !own.is_axis()));
        names.extend(members.map(str::to_owned));
    }
    // An `expr` may name another that stands later in the file.
    loop {
        let known = names.len();
        for parameter in &space.parameters {
            let inputs = parameter
                .domain
                .expression()
                .map(|expression| expression.names());
            if inputs.is_some_and(|inputs| inputs.iter().any(|input| names.contains(input))) {
                names.insert(parameter.name.clone());
            }
        }
        if names.len() == known {
            return names;
        }
    }
}
