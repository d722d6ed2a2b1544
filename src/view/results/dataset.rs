//! The seeds of one study or several, with every name that they can be grouped by.

use indexmap::{IndexMap, IndexSet};

use super::factor::Factor;
use super::names::metric_name;
use super::roles;
use super::seeds::{self, SeedResult};
use crate::assessment::Assessment;
use crate::space::{Domain, Value};
use crate::spec::{Direction, Mode};
use crate::study::{Study, TrialId};
use crate::view::{self, text};

pub struct NamedStudy<'a> {
    /// The value of the parameter `study`.
    pub name: String,
    pub study: &'a Study,
}

/// One of the runs' `metrics`.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherMetric {
    pub name: String,
    /// `None` if nobody has said which end is better. No cell is then marked as the best.
    pub direction: Option<Direction>,
}

/// The factors that `tune` adds to the parameters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BuiltIn {
    Study,
    Trial,
    Seed,
    Purpose,
    Outdated,
    /// `best`, `baseline` or another finalist's number. Other trials have none.
    Role,
}

impl BuiltIn {
    const ALL: [Self; 6] = [
        Self::Study,
        Self::Trial,
        Self::Seed,
        Self::Purpose,
        Self::Outdated,
        Self::Role,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Study => "study",
            Self::Trial => "trial",
            Self::Seed => "seed",
            Self::Purpose => "purpose",
            Self::Outdated => "outdated",
            Self::Role => "role",
        }
    }

    fn value(
        self,
        seed: &SeedResult,
        studies: &[NamedStudy],
        roles: &[IndexMap<TrialId, String>],
    ) -> Option<Value> {
        Some(match self {
            Self::Study => Value::Text(studies[seed.study].name.clone()),
            Self::Trial => Value::Int(seed.trial?.0.into()),
            Self::Seed => i64::try_from(seed.seed)
                .map_or_else(|_| Value::Text(seed.seed.to_string()), Value::Int),
            Self::Purpose => Value::Text(text::purpose(seed.purpose).to_owned()),
            Self::Outdated => Value::Bool(seed.is_outdated),
            Self::Role => Value::Text(roles[seed.study].get(&seed.trial?)?.clone()),
        })
    }
}

pub struct Dataset<'a> {
    pub(super) studies: &'a [NamedStudy<'a>],
    /// One for each study.
    pub(super) assessments: Vec<Assessment<'a>>,
    pub(super) seeds: Vec<SeedResult<'a>>,
    /// The parameters, and after them the built-in factors.
    pub(super) factors: Vec<Factor>,
    /// What the seeds are scored by, if that is not their reward.
    pub metric: Option<OtherMetric>,
    pub(super) warnings: Vec<String>,
}

impl<'a> Dataset<'a> {
    pub fn new(studies: &'a [NamedStudy<'a>]) -> Self {
        let mut seeds = Vec::new();
        let mut warnings = Vec::new();
        let assessments: Vec<Assessment> = studies
            .iter()
            .map(|named| Assessment::of(named.study))
            .collect();
        for (place, (NamedStudy { name, .. }, assessment)) in
            studies.iter().zip(&assessments).enumerate()
        {
            let (own, are_all) = seeds::of(assessment, place);
            seeds.extend(own);
            let unlisted = "The grid is so large that cells which have not started are not counted as missing.";
            let prefix = if studies.len() > 1 {
                format!("{}: ", text::printable(name))
            } else {
                String::new()
            };
            let own = view::warnings(assessment)
                .into_iter()
                .chain((!are_all).then(|| unlisted.to_owned()));
            warnings.extend(own.map(|warning| format!("{prefix}{warning}")));
        }
        let names: IndexSet<&String> = seeds.iter().flat_map(|seed| seed.params.keys()).collect();
        let parameter = |name: &&String| {
            let declared: Vec<Value> = studies
                .iter()
                .flat_map(|named| choices(named.study, name))
                .collect();
            let may_round = studies
                .iter()
                .any(|named| view::is_drawn_from_range(named.study, name));
            Factor::new(
                (*name).clone(),
                seeds.iter().map(|seed| seed.params.get(*name)),
                &declared,
                may_round,
            )
        };
        let roles = Vec::from_iter(assessments.iter().map(roles::of));
        let roles_in_order = roles.iter().flat_map(IndexMap::values).cloned();
        let roles_in_order = Vec::from_iter(roles_in_order.map(Value::Text));
        let built_in = |kind: BuiltIn| {
            // A parameter of the user's keeps its name.
            let prefix = if names.iter().any(|name| *name == kind.name()) {
                "tune."
            } else {
                ""
            };
            let values: Vec<Option<Value>> = seeds
                .iter()
                .map(|seed| kind.value(seed, studies, &roles))
                .collect();
            Factor::new(
                format!("{prefix}{}", kind.name()),
                values.iter().map(Option::as_ref),
                if kind == BuiltIn::Role {
                    &roles_in_order
                } else {
                    &[]
                },
                false,
            )
        };
        let factors = names
            .iter()
            .map(parameter)
            .chain(BuiltIn::ALL.map(built_in))
            .collect();
        Self {
            studies,
            assessments,
            seeds,
            factors,
            metric: None,
            warnings,
        }
    }

    /// The parameter that carries the task or the environment, in the first study that has one.
    pub(super) fn task_parameter(&self) -> Option<&String> {
        self.assessments.iter().find_map(Assessment::task_parameter)
    }

    /// What the scores are called, if they have a name.
    pub fn metric_name(&self) -> Option<&str> {
        match &self.metric {
            Some(metric) => Some(&metric.name),
            None => metric_name(self.studies.first()?.study),
        }
    }

    /// The factors to compare where the user names none: a grid's varied parameters, or a search's
    /// finalists, and the study if there are several.
    pub(super) fn usual_comparison(&self) -> Vec<usize> {
        let mut compared = Vec::new();
        if self.studies.len() > 1 {
            compared.push(self.built_in(BuiltIn::Study));
        }
        let is_grid = |named: &NamedStudy| named.study.spec.mode == Mode::Grid;
        if !self.studies.iter().all(is_grid) {
            compared.push(self.built_in(BuiltIn::Role));
            return compared;
        }
        for assessment in &self.assessments {
            for axis in assessment.study.spec.space.axes() {
                let is_varied = axis.domain.count() != Some(1);
                let is_seed = assessment.layout.seeds.contains(&axis.name);
                let place = self
                    .factors
                    .iter()
                    .position(|factor| factor.name == axis.name);
                if let Some(place) = place
                    && is_varied
                    && !is_seed
                    && !compared.contains(&place)
                {
                    compared.push(place);
                }
            }
        }
        compared
    }

    /// The place of a built-in factor.
    pub(super) fn built_in(&self, kind: BuiltIn) -> usize {
        self.factors.len() - BuiltIn::ALL.len() + kind as usize
    }
}

/// The values that a study file lists for a parameter, a task or a member of their sets, in the file's order.
fn choices(study: &Study, name: &str) -> Vec<Value> {
    let listed = |parameter: &crate::space::Parameter| match parameter.domain.without_null() {
        Domain::Choice(values) if parameter.name == name => values.to_vec(),
        Domain::Constant(value) if parameter.name == name => vec![value.clone()],
        Domain::Sets(sets) if parameter.name == name => {
            sets.keys().cloned().map(Value::Text).collect()
        }
        Domain::Sets(sets) => sets
            .values()
            .filter_map(|set| set.get(name).cloned())
            .collect(),
        _ => Vec::new(),
    };
    let tasks = study
        .spec
        .tasks
        .iter()
        .flat_map(|tasks| tasks.tasks.values());
    let of_tasks = tasks.filter_map(|task| task.params.get(name).cloned());
    study
        .spec
        .space
        .parameters
        .iter()
        .flat_map(listed)
        .chain(of_tasks)
        .collect()
}
