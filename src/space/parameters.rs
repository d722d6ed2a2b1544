//! A space's parameters and conditions, and how one value for each of them becomes a trial.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::domain::Domain;
use super::expression::{Expression, ExpressionError, NoValue, Types};
use super::value::{Params, Value};
use super::weights::Weights;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Space {
    pub parameters: Vec<Parameter>,
    pub constraints: Vec<Expression>,
    /// The positions of the parameters with an `expr`, each after those that it names.
    pub derivation_order: Vec<usize>,
    pub(super) allowed_cells: AllowedCells,
}

/// The cells of the grid that break no constraint, by their index among all cells. Finding them takes a look at every
/// cell, so it is done once, and `Space` must not change afterwards.
#[derive(Clone, Debug, Default)]
pub(super) struct AllowedCells(pub OnceLock<Arc<[u64]>>);

/// It follows from the rest of a `Space`, so it never tells two apart.
impl PartialEq for AllowedCells {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub domain: Domain,
    /// Present only when each named choice has one of its listed values.
    pub when: Vec<(String, Vec<Value>)>,
    pub weights: Option<Weights>,
}

impl Parameter {
    pub fn new(name: impl Into<String>, domain: Domain) -> Self {
        Self {
            name: name.into(),
            domain,
            when: Vec::new(),
            weights: None,
        }
    }

    /// Every name that this entry can give a value: its own, then its sets' members, with repeats.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let sets = match &self.domain {
            Domain::Sets(sets) => Some(sets.values().flat_map(Params::keys)),
            _ => None,
        };
        std::iter::once(&self.name)
            .chain(sets.into_iter().flatten())
            .map(String::as_str)
    }

    /// Whether its `when` holds in this trial.
    pub fn applies_to(&self, params: &Params) -> bool {
        self.when.iter().all(|(name, wanted)| {
            params
                .get(name)
                .is_some_and(|value| wanted.iter().any(|candidate| candidate.same_as(value)))
        })
    }

    /// Whether this entry can give that value to that name, which is its own or a member's.
    pub fn can_give(&self, name: &str, value: &Value) -> bool {
        match &self.domain {
            Domain::Sets(sets) if self.name != name => sets.values().any(|members| {
                members
                    .get(name)
                    .is_some_and(|member| member.same_as(value))
            }),
            domain => domain.encode(value).is_some(),
        }
    }

    /// The text of a constant, or of a choice of one, which is how `tune grid` keeps a constant.
    pub fn fixed_text(&self) -> Option<&str> {
        let values = match &self.domain {
            Domain::Constant(value) => std::slice::from_ref(value),
            Domain::Choice(values) => &values[..],
            _ => return None,
        };
        match values {
            [Value::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn is_axis(&self) -> bool {
        !matches!(self.domain, Domain::Constant(_) | Domain::Derived(_))
    }

    /// The position that a uniform number in `0.0..1.0` stands for once the `weights` are applied.
    pub fn drawn_position(&self, uniform: f64) -> f64 {
        self.weights
            .as_ref()
            .map_or(uniform, |weights| weights.drawn_position(uniform))
    }

    /// How many times more likely `drawn_position` makes this position than a uniform draw does.
    pub fn weight_at(&self, position: f64) -> f64 {
        self.weights
            .as_ref()
            .map_or(1.0, |weights| weights.density_at(position))
    }
}

impl Space {
    /// The parameters that are neither constants nor worked out from others: the axes of the unit cube.
    pub fn axes(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters
            .iter()
            .filter(|parameter| parameter.is_axis())
    }

    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters
            .iter()
            .find(|parameter| parameter.name == name)
    }

    /// The types that each name can have, or the position of a parameter whose `expr` can never work.
    pub fn types(&self) -> Result<HashMap<&str, Types>, (usize, ExpressionError)> {
        let mut types: HashMap<&str, Types> = HashMap::new();
        for Parameter { name, domain, .. } in &self.parameters {
            let own = types.entry(name).or_default();
            *own |= if domain.null_share() > 0.0 {
                Types::NULL
            } else {
                Types::default()
            };
            match domain.without_null() {
                Domain::Choice(values) => values.iter().for_each(|value| *own |= Types::of(value)),
                Domain::Derived(_) => {}
                other => *own |= Types::of(&other.nth(0)),
            }
            if let Domain::Sets(sets) = domain {
                sets.values().flatten().for_each(|(member, value)| {
                    *types.entry(member).or_default() |= Types::of(value)
                });
            }
        }
        for &position in &self.derivation_order {
            let Parameter { name, domain, .. } = &self.parameters[position];
            let Some(expression) = domain.expression() else {
                continue;
            };
            let own = expression.types(&|name| types.get(name).copied().unwrap_or_default());
            *types.entry(name).or_default() |= own.map_err(|error| (position, error))?;
        }
        Ok(types)
    }

    /// The most bytes that working out every `expr` and constraint once can handle.
    pub fn bytes_in_expressions(&self) -> usize {
        let mut largest: HashMap<&str, usize> = HashMap::new();
        let mut note = |name, value: &Value| {
            let known = largest.entry(name).or_default();
            *known = value.size().max(*known);
        };
        for Parameter { name, domain, .. } in &self.parameters {
            match domain.without_null() {
                Domain::Choice(values) => values.iter().for_each(|value| note(name, value)),
                Domain::Constant(value) => note(name, value),
                Domain::Sets(sets) => {
                    sets.keys()
                        .for_each(|set| note(name, &Value::Text(set.clone())));
                    let members = sets.values().flatten();
                    members.for_each(|(member, value)| note(member, value));
                }
                _ => {}
            }
        }
        let bulk = |expression: &Expression, largest: &HashMap<&str, usize>| {
            expression.bulk(&|name| largest.get(name).copied().unwrap_or(Value::SHORT_SIZE))
        };
        let mut handled: usize = 0;
        for &position in &self.derivation_order {
            let Parameter { name, domain, .. } = &self.parameters[position];
            if let Some(expression) = domain.expression() {
                let own = bulk(expression, &largest);
                handled = handled.saturating_add(own.handled);
                let known = largest.entry(name).or_default();
                *known = own.value.max(*known);
            }
        }
        let constraints = self.constraints.iter();
        constraints.fold(handled, |sum, each| {
            sum.saturating_add(bulk(each, &largest).handled)
        })
    }

    /// A random point that follows the `weights`. It takes one uniform number in `0.0..1.0` for each axis.
    pub fn draw(&self, uniform: &mut dyn FnMut() -> f64) -> Vec<f64> {
        self.axes()
            .map(|axis| axis.drawn_position(uniform()))
            .collect()
    }

    /// The trial at a point with one position per axis. Values in `fixed` win over the point's.
    pub fn decode(&self, point: &[f64], fixed: &Params) -> Params {
        let mut positions = point.iter().copied();
        let value = |parameter: &Parameter| {
            let position = if parameter.is_axis() {
                positions.next()
            } else {
                None
            };
            fixed
                .get(&parameter.name)
                .cloned()
                .unwrap_or_else(|| parameter.domain.decode(position.unwrap_or(0.5)))
        };
        self.assemble(&self.parameters.iter().map(value).collect::<Vec<_>>())
    }

    /// A position per axis: `None` where the parameter is absent, overridden by a set, or outside today's range.
    pub fn encode(&self, params: &Params) -> Vec<Option<f64>> {
        let axes = self
            .parameters
            .iter()
            .zip(self.in_effect(params))
            .filter(|(parameter, _)| parameter.is_axis());
        axes.map(|(axis, in_effect)| {
            axis.domain
                .encode(params.get(&axis.name).filter(|_| in_effect)?)
        })
        .collect()
    }

    /// The trial in which each parameter, if it is present, has drawn this value.
    pub(super) fn assemble(&self, values: &[Value]) -> Params {
        let mut present: Vec<bool> = self
            .parameters
            .iter()
            .map(|parameter| parameter.when.is_empty())
            .collect();
        let mut params = Params::with_capacity(values.len());
        // A `when` may name a later or a conditional entry. They form no cycle, so each round settles one more level.
        for _ in 0..=self.parameters.len() {
            params.clear();
            for ((parameter, value), _) in self
                .parameters
                .iter()
                .zip(values)
                .zip(&present)
                .filter(|entry| *entry.1)
            {
                params.insert(parameter.name.clone(), value.clone());
                params.extend(parameter.domain.members(value).cloned().unwrap_or_default());
            }
            let settled: Vec<bool> = self
                .parameters
                .iter()
                .map(|parameter| parameter.applies_to(&params))
                .collect();
            if std::mem::replace(&mut present, settled) == present {
                break;
            }
        }
        self.derive(&mut params, |_| true);
        params
    }

    /// Works out anew each parameter with an `expr` that this trial has and that is `wanted`. One that has no value is
    /// removed.
    pub fn derive(&self, params: &mut Params, wanted: impl Fn(&str) -> bool) {
        if self.derivation_order.is_empty() {
            return;
        }
        let in_effect = self.in_effect(params);
        let derived = self
            .derivation_order
            .iter()
            .filter(|position| in_effect[**position]);
        for Parameter { name, domain, .. } in derived.map(|position| &self.parameters[*position]) {
            let Some(expression) = domain.expression().filter(|_| wanted(name)) else {
                continue;
            };
            match expression.evaluate(&|name| params.get(name).cloned()) {
                Ok(value) => params[name] = value,
                Err(NoValue::Null) => params[name] = Value::Null,
                Err(NoValue::Absent | NoValue::Undefined(_)) => _ = params.shift_remove(name),
            }
        }
    }

    /// For each parameter, whether it is present in this trial and no later set overrides it.
    pub fn in_effect(&self, params: &Params) -> Vec<bool> {
        let mut later_sets: Vec<&Params> = Vec::new();
        let mut in_effect = vec![false; self.parameters.len()];
        for (parameter, in_effect) in self.parameters.iter().zip(&mut in_effect).rev() {
            if let Some(value) = params
                .get(&parameter.name)
                .filter(|_| parameter.applies_to(params))
            {
                *in_effect = !later_sets
                    .iter()
                    .any(|members| members.contains_key(&parameter.name));
                later_sets.extend(parameter.domain.members(value));
            }
        }
        in_effect
    }
}
