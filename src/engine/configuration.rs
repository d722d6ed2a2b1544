//! The event that stores a version of the study file, with what is worked out from it only once.

use std::collections::BTreeMap;

use crate::primitives::Step;
use crate::pruner;
use crate::spec::{Pruner, Source, Spec};
use crate::study::{Event, Ladder, Study};

/// `spec` is what `source` says. `drawn_seed` is used if neither that nor `stored` has a study seed.
pub fn configured(
    stored: Option<&Study>,
    spec: &Spec,
    source: Source,
    root: String,
    drawn_seed: u64,
) -> Event {
    let with_same_rungs = stored.filter(|old| {
        old.spec.pruner == spec.pruner && old.spec.metric.window == spec.metric.window
    });
    Event::Configured {
        source: Box::new(source),
        root,
        seed: spec
            .study_seed
            .or(stored.map(|old| old.seed))
            .unwrap_or(drawn_seed),
        ladder: match with_same_rungs {
            Some(old) => old.ladder.clone(),
            None => pruner::ladder(spec),
        },
        task_ladders: task_ladders(spec, with_same_rungs),
    }
}

fn task_ladders(spec: &Spec, with_same_rungs: Option<&Study>) -> BTreeMap<String, Ladder> {
    let mut ladders = BTreeMap::new();
    let Some(pruner) = &spec.pruner else {
        return ladders;
    };
    for (name, task) in spec.tasks.iter().flat_map(|tasks| &tasks.tasks) {
        let Some(max_step) = task.max_step else {
            continue;
        };
        let stored = with_same_rungs.and_then(|old| old.task_ladders.get(name));
        let ladder = match stored {
            Some(ladder) if ladder.max_step == max_step => ladder.clone(),
            _ => pruner::ladder_with(spec, &scaled(pruner, max_step)),
        };
        ladders.insert(name.clone(), ladder);
    }
    ladders
}

/// A task with its own `max_step` has its rungs at the same shares of its training as the other
/// tasks do.
fn scaled(rules: &Pruner, max_step: Step) -> Pruner {
    let scaled = |step: Step| {
        let exact = step.as_f64() * max_step.as_f64() / rules.max_step.as_f64();
        let is_whole = step.as_whole().is_some() && max_step.as_whole().is_some();
        Step::rounded(if is_whole { exact.ceil() } else { exact })
    };
    let min_step = rules
        .min_step
        .and_then(scaled)
        .filter(|step| *step > Step::ZERO);
    Pruner {
        min_step,
        max_step,
        ..rules.clone()
    }
}
