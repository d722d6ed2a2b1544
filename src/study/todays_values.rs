//! The values that a trial from before an edit has under today's study file.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Origin, Study, Trial};
use crate::space::{Domain, Params};

impl Study {
    /// The values that the trial chose, with today's constants and what is worked out from both.
    pub fn with_todays_constants(&self, trial: &Trial) -> Params {
        let mut today = self.with_valid_values(trial);
        today.retain(|name, _| !self.varied.contains(name) || trial.params.contains_key(name));
        let varied = trial
            .params
            .iter()
            .filter(|(name, _)| self.varied.contains(*name));
        today.extend(varied.map(|(name, value)| (name.clone(), value.clone())));
        // A value that is outside today's range is back now, and what depends on it must follow.
        for parameter in self
            .spec
            .space
            .parameters
            .iter()
            .filter(|each| !self.varied.contains(&each.name))
        {
            match &parameter.domain {
                Domain::Constant(value) if parameter.applies_to(&today) => {
                    today.insert(parameter.name.clone(), value.clone())
                }
                Domain::Constant(_) => today.shift_remove(&parameter.name),
                _ => None,
            };
        }
        self.spec.space.derive(&mut today, |name| {
            !self.varied.contains(name) || !trial.params.contains_key(name)
        });
        today
    }

    /// If the values that are left break one of today's constraints, all are drawn again.
    pub fn redrawn_where_invalid(&self, trial: &Trial) -> Params {
        let space = &self.spec.space;
        let mended = self.with_valid_values(trial);
        if space.allows(&mended) {
            return mended;
        }
        let mut random = self.random_numbers(trial);
        let point = space.draw_allowed(&mut || random.random(), &Params::new());
        point.map_or(mended, |point| space.decode(&point, &Params::new()))
    }

    /// The trial's values that today's file still allows, and drawn ones for the rest.
    fn with_valid_values(&self, trial: &Trial) -> Params {
        let space = &self.spec.space;
        let mut random = self.random_numbers(trial);
        let allows = |name: &String, domain: &Domain| {
            let value = trial.params.get(name)?;
            let is_chosen = || {
                trial.origin == Origin::Added
                    || self
                        .spec
                        .starts
                        .iter()
                        .any(|start| start.get(name) == Some(value))
            };
            (domain.encode(value).is_some() || is_chosen()).then(|| (name.clone(), value.clone()))
        };
        let kept = space
            .axes()
            .filter_map(|axis| allows(&axis.name, &axis.domain))
            .collect();
        space.decode(&space.draw(&mut || random.random()), &kept)
    }

    fn random_numbers(&self, trial: &Trial) -> ChaCha8Rng {
        let mut random = ChaCha8Rng::seed_from_u64(!self.seed);
        random.set_stream(trial.id.0.into());
        random
    }
}
