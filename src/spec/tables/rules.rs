//! Says how trials are judged, scored and seeded, from `[pruner]`, `[metric]` and `[seeds]`.

use crate::spec::document::{Node, Read};
use crate::spec::keys::{MetricKeys, PrunerKeys, SeedsKeys};
use crate::spec::model::{Metric, Pruner, Seeds};
use crate::wire::ReportSource;

pub fn pruner(table: &Node, keys: &PrunerKeys) -> Read<Option<Pruner>> {
    let PrunerKeys { kind, max_step, min_step, reduction_factor } = *keys;
    if let Some((min_step, max_step)) = min_step.zip(max_step).filter(|(min_step, max_step)| min_step > max_step) {
        return Err(table
            .at("min_step")
            .fault(format!("`min_step` is {min_step}, which is above `max_step`, {max_step}")));
    }
    match (kind, max_step) {
        (None, _) => Ok(None),
        (Some(kind), Some(max_step)) => Ok(Some(Pruner { kind, max_step, min_step, reduction_factor })),
        (Some(_), None) => Err(table
            .key_fault("`[pruner]` needs `max_step`")
            .hint("it is the step at which a full run ends by itself, such as `max_step = 1e6`")),
    }
}

pub fn metric(keys: &MetricKeys) -> Metric {
    let pattern = keys.pattern.clone().map(|pattern| ReportSource::Pattern { pattern, step_pattern: None });
    let source = pattern.or(keys.tensorboard.clone().map(ReportSource::Tensorboard)).unwrap_or_default();
    Metric { score: keys.score, window: keys.window, source, repeats: None }
}

pub fn seeds(keys: &SeedsKeys) -> Seeds {
    let counted = keys.count.map(|count| (0..count).collect());
    Seeds { values: counted.or(keys.values.clone()), distinct: keys.distinct, auto: false }
}
