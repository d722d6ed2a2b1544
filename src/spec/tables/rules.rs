//! Reads the tables that say how trials are proposed, judged, scored, seeded and retried.

use std::collections::HashSet;
use std::time::Duration;

use crate::primitives::Step;
use crate::spec::document::{Node, Read, Table};
use crate::spec::{Confirm, Metric, Pruner, PrunerKind, RunRules, SamplerKind, Score, Seeds, limits};
use crate::wire::ReportSource;

pub const SAMPLERS: &[(&str, SamplerKind)] =
    &[("auto", SamplerKind::Auto), ("random", SamplerKind::Random), ("tpe", SamplerKind::Tpe)];

pub const PRUNERS: &[(&str, Option<PrunerKind>)] = &[
    ("auto", Some(PrunerKind::Auto)),
    ("hyperband", Some(PrunerKind::Hyperband)),
    ("asha", Some(PrunerKind::Asha)),
    ("none", None),
];

pub fn sampler(table: Table) -> Read<SamplerKind> {
    Ok(table.read("kind", |node| node.keyword(SAMPLERS))?.unwrap_or(SamplerKind::Auto))
}

/// The pruner, and `max_step` also when there is none.
pub fn pruner(table: Table) -> Read<(Option<Pruner>, Option<Step>)> {
    let Some(node) = table.node else { return Ok((None, None)) };
    let kind = table.read("kind", |node| node.keyword(PRUNERS))?.unwrap_or(Some(PrunerKind::Auto));
    let max_step = table.read("max_step", |node| node.integer(1..=u64::MAX))?.map(Step::whole);
    let min_step = table.read("min_step", |node| match (Step::whole(node.integer(1..=u64::MAX)?), max_step) {
        (min_step, Some(max_step)) if min_step > max_step => {
            Err(node.fault(format!("`min_step` is {min_step}, which is above `max_step`, {max_step}")))
        }
        (min_step, _) => Ok(min_step),
    })?;
    let reduction_factor = table.read("reduction_factor", |node| node.integer(2..=u64::from(limits::COUNT)))?;
    match (kind, max_step) {
        (None, _) => Ok((None, max_step)),
        (Some(kind), Some(step)) => Ok((Some(Pruner { kind, max_step: step, min_step, reduction_factor }), max_step)),
        (Some(_), None) => Err(node
            .key_fault("`[pruner]` needs `max_step`")
            .hint("it is the step at which a full run ends by itself, such as `max_step = 1e6`")),
    }
}

pub fn metric(table: Table) -> Read<Metric> {
    table.refuse_both("pattern", "tensorboard")?;
    let pattern = table.read("pattern", pattern)?.map(|pattern| ReportSource::Pattern { pattern, step_pattern: None });
    let tag = table.read("tensorboard", Node::filled_text)?.map(ReportSource::Tensorboard);
    let score = table.read("score", |node| node.keyword(&[("last", Score::Last), ("best", Score::Best)]))?;
    Ok(Metric {
        score: score.unwrap_or_default(),
        window: table.read("window", Node::count)?,
        source: pattern.or(tag).unwrap_or_default(),
        repeats: None,
    })
}

fn pattern(node: &Node) -> Read<String> {
    const EXAMPLE: &str = r"for example: pattern = 'step=(?<step>\d+) reward=(?<reward>\S+)'";
    let pattern = node.text()?;
    let regex = regex::Regex::new(&pattern).map_err(|error| {
        let message = error.to_string();
        let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        node.fault(format!("`metric.pattern` is not a valid regex: {cause}")).hint(EXAMPLE)
    })?;
    let names = || regex.capture_names().flatten();
    if !names().any(|name| name == "reward") {
        return Err(node.fault("`metric.pattern` has no group named `reward`").hint(EXAMPLE));
    }
    Ok(pattern)
}

pub fn seeds(table: Table) -> Read<Seeds> {
    table.refuse_both("count", "values")?;
    let counted = table.read("count", |node| node.integer(1..=limits::SEEDS))?.map(|count| (0..count).collect());
    Ok(Seeds {
        values: counted.or(table.read("values", seed_values)?),
        distinct: table.read("distinct", Node::boolean)?.unwrap_or(false),
        auto: false,
    })
}

fn seed_values(node: &Node) -> Read<Vec<u64>> {
    let items = node.filled_list()?;
    if items.len() as u64 > limits::SEEDS {
        return Err(node.fault(format!("there are {} seeds, and the limit is {}", items.len(), limits::SEEDS)));
    }
    let mut seen = HashSet::new();
    let seed = |item: &Node| {
        let seed = item.integer(0..=u64::MAX)?;
        if seen.insert(seed) { Ok(seed) } else { Err(item.fault(format!("seed {seed} is listed twice"))) }
    };
    items.iter().map(seed).collect()
}

pub fn confirm(table: Table) -> Read<Option<Confirm>> {
    let usual = Confirm::default();
    let confirm = Confirm {
        top: table.read("top", Node::count)?.unwrap_or(usual.top),
        seeds: table.read("seeds", |node| node.integer(1..=limits::SEEDS as u32))?.unwrap_or(usual.seeds),
        ..usual
    };
    Ok(table.node.map(|_| confirm))
}

pub fn run(table: Table) -> Read<RunRules> {
    Ok(RunRules {
        timeout: table.read("timeout", Node::time_limit)?,
        stall_timeout: table.read("stall_timeout", Node::time_limit)?,
        grace: table.read("grace", Node::duration)?.unwrap_or(Duration::from_secs(10)),
        retries: table.read("retries", Node::count_or_zero)?.unwrap_or(0),
        abort_after: table.read("abort_after", Node::count_or_zero)?.unwrap_or(5),
        checkpoints: table.read("checkpoints", Node::boolean)?.unwrap_or(false),
        stagger: table.read("stagger", Node::duration)?.unwrap_or_default(),
    })
}
