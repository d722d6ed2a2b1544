//! The values of a population's first members, and of the copies that replace weak ones.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::sampler::decode_rounded;
use crate::space::{Domain, Params};
use crate::spec::Pbt;
use crate::study::{Study, Trial};

/// A copy's value moves by between these shares of its range.
const MOVE: std::ops::Range<f64> = 0.03..0.2;
/// How often a value is drawn afresh. Only that can change a choice.
const FRESH_SHARE: f64 = 0.15;
/// Changes that break a constraint or change nothing are drawn again this often.
const MOST_DRAWS: usize = 100;

/// The same for the study's next trial, however often the study is restarted.
pub fn generator(study: &Study) -> ChaCha8Rng {
    let mut random = ChaCha8Rng::seed_from_u64(study.seed);
    random.set_stream(study.trials.len() as u64 + 1);
    random
}

/// The first members form a Latin hypercube, so that even a few cover each parameter's range.
pub fn first_values(study: &Study, pbt: &Pbt, fixed: &Params) -> Params {
    let space = &study.spec.space;
    let mut layout = ChaCha8Rng::seed_from_u64(study.seed);
    let mut random = generator(study);
    let mut strata: Vec<u32> = (0..pbt.population).collect();
    let mut position = || {
        strata.shuffle(&mut layout);
        let stratum = strata[study.trials.len() % strata.len()];
        (f64::from(stratum) + random.random::<f64>()) / f64::from(pbt.population)
    };
    let point = space.draw_allowed(&mut position, fixed).unwrap_or_default();
    decode_rounded(space, &point, fixed)
}

/// The parent's values, each moved a little. A copy keeps them where no change is allowed.
pub fn changed(study: &Study, pbt: &Pbt, parent: &Trial) -> Params {
    let space = &study.spec.space;
    let inherited = study.with_todays_constants(parent);
    let mut frozen = inherited.clone();
    frozen.retain(|name, _| {
        pbt.frozen.contains(name) || space.seed_axes().any(|axis| axis.name == *name)
    });
    let mut random = generator(study);
    for _ in 0..MOST_DRAWS {
        let axes = space.axes().zip(space.encode(&inherited));
        let point: Vec<f64> = axes
            .map(|(axis, position)| moved(&axis.domain, position, &mut random))
            .collect();
        let params = decode_rounded(space, &point, &frozen);
        let keeps_frozen = frozen
            .iter()
            .all(|(name, value)| params.get(name) == Some(value));
        if params != inherited && keeps_frozen && space.allows(&params) {
            return params;
        }
    }
    inherited
}

fn moved(domain: &Domain, position: Option<f64>, random: &mut ChaCha8Rng) -> f64 {
    let Some(position) = position.filter(|_| !random.random_bool(FRESH_SHARE)) else {
        return random.random();
    };
    if matches!(domain.without_null(), Domain::Choice(_) | Domain::Sets(_)) {
        return position;
    }
    let distance = random.random_range(MOVE);
    let target = if random.random() {
        position + distance
    } else {
        position - distance
    };
    target.clamp(0.0, 1.0)
}
