//! A space's parameters and conditions, and how one value for each of them becomes a trial.

use super::domain::Domain;
use super::value::{Params, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Space {
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub domain: Domain,
    /// Present only when each named choice has one of its listed values.
    pub when: Vec<(String, Vec<Value>)>,
}

impl Parameter {
    /// Every name that this entry can give a value: its own, then its sets' members, with repeats.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let sets = match &self.domain {
            Domain::Sets(sets) => Some(sets.values().flat_map(Params::keys)),
            _ => None,
        };
        std::iter::once(&self.name).chain(sets.into_iter().flatten()).map(String::as_str)
    }

    /// Whether its `when` holds in this trial.
    pub fn applies_to(&self, params: &Params) -> bool {
        self.when.iter().all(|(name, wanted)| {
            params.get(name).is_some_and(|value| wanted.iter().any(|candidate| candidate.same_as(value)))
        })
    }

    fn is_axis(&self) -> bool {
        !matches!(self.domain, Domain::Constant(_))
    }
}

impl Space {
    /// The parameters that are not constants: the axes of the unit cube.
    pub fn axes(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters.iter().filter(|parameter| parameter.is_axis())
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The trial at a point with one position per axis. Values in `fixed` win over the point's.
    pub fn decode(&self, point: &[f64], fixed: &Params) -> Params {
        let mut positions = point.iter().copied();
        let value = |parameter: &Parameter| {
            let position = if parameter.is_axis() { positions.next() } else { None };
            fixed.get(&parameter.name).cloned().unwrap_or_else(|| parameter.domain.decode(position.unwrap_or(0.5)))
        };
        self.assemble(&self.parameters.iter().map(value).collect::<Vec<_>>())
    }

    /// A position per axis: `None` where the parameter is absent, overridden by a set, or outside today's range.
    pub fn encode(&self, params: &Params) -> Vec<Option<f64>> {
        let axes = self.parameters.iter().zip(self.in_effect(params)).filter(|(parameter, _)| parameter.is_axis());
        axes.map(|(axis, in_effect)| axis.domain.encode(params.get(&axis.name).filter(|_| in_effect)?)).collect()
    }

    /// The trial in which each parameter, if it is present, has drawn this value.
    pub(super) fn assemble(&self, values: &[Value]) -> Params {
        let mut present: Vec<bool> = self.parameters.iter().map(|parameter| parameter.when.is_empty()).collect();
        let mut params = Params::with_capacity(values.len());
        // A `when` may name a later or a conditional entry. They form no cycle, so each round settles one more level.
        for _ in 0..=self.parameters.len() {
            params.clear();
            for ((parameter, value), _) in self.parameters.iter().zip(values).zip(&present).filter(|entry| *entry.1) {
                params.insert(parameter.name.clone(), value.clone());
                params.extend(parameter.domain.members(value).cloned().unwrap_or_default());
            }
            let settled: Vec<bool> = self.parameters.iter().map(|parameter| parameter.applies_to(&params)).collect();
            if std::mem::replace(&mut present, settled) == present {
                break;
            }
        }
        params
    }

    /// For each parameter, whether it is present in this trial and no later set overrides it.
    pub fn in_effect(&self, params: &Params) -> Vec<bool> {
        let mut later_sets: Vec<&Params> = Vec::new();
        let mut in_effect = vec![false; self.parameters.len()];
        for (parameter, in_effect) in self.parameters.iter().zip(&mut in_effect).rev() {
            if let Some(value) = params.get(&parameter.name).filter(|_| parameter.applies_to(params)) {
                *in_effect = !later_sets.iter().any(|members| members.contains_key(&parameter.name));
                later_sets.extend(parameter.domain.members(value));
            }
        }
        in_effect
    }
}
