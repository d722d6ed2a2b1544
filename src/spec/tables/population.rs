//! Checks a study with `mode = "pbt"`.

use crate::spec::document::{Node, Parsed};
use crate::spec::keys::StudyKeys;
use crate::spec::model::Spec;

/// The keys that have no meaning for a population, each with the reason.
const FOREIGN_KEYS: [(&str, &str); 7] = [
    ("trials", "its size is `[pbt] population`"),
    ("pruner", "it replaces its weak members itself"),
    ("sampler", "it changes the values of its strong members"),
    (
        "warm_start",
        "it has no sampler to learn from earlier studies",
    ),
    ("tasks", "each member is one model"),
    ("target", "its members all train to `[pbt] max_step`"),
    ("grid", "it is no grid"),
];

pub fn check_keys(root: &Node, keys: &StudyKeys) -> Parsed<()> {
    if keys.pbt.is_none() {
        let fault = root
            .at("mode")
            .fault("`mode = \"pbt\"` needs a `[pbt]` table");
        return Err(fault
            .hint("add `[pbt]` with the step at which training ends, such as `max_step = 1e6`"));
    }
    for (key, reason) in FOREIGN_KEYS {
        if let Some(node) = root.get(key) {
            let cause = format!("population-based training takes no `{key}`, since {reason}");
            return Err(node
                .key_fault(cause)
                .hint("remove it, or set `mode = \"search\"`"));
        }
    }
    let seeds = keys.seeds.as_ref();
    if seeds.is_some_and(|seeds| seeds.count.is_some() || seeds.values.is_some()) {
        let fault = root
            .at("seeds")
            .key_fault("each member of a population has one seed of its own");
        return Err(fault.hint("`[confirm]` replays the best schedule on several seeds"));
    }
    Ok(())
}

pub fn check(root: &Node, spec: &Spec) -> Parsed<()> {
    let Some(pbt) = &spec.pbt else { return Ok(()) };
    if !spec.run.checkpoints {
        let fault = root
            .at("mode")
            .fault("population-based training needs a script that resumes from {tune.dir}");
        return Err(
            fault.hint("if it does, set `[run] checkpoints = true`, or `[run] resume_args`")
        );
    }
    if spec.metric.source.counts_steps() {
        let fault = root
            .at("metric")
            .key_fault("a copy of a checkpoint goes on at its step, so steps cannot be counted");
        return Err(fault.hint("let `[metric]` read the script's own step"));
    }
    if let Some(interval) = pbt.interval
        && interval >= pbt.max_step
    {
        let cause = format!(
            "`interval` is {interval}, so no members are compared before `max_step`, {}",
            pbt.max_step
        );
        return Err(root.at("pbt.interval").fault(cause));
    }
    let axes: Vec<&str> = spec.space.axes().map(|axis| axis.name.as_str()).collect();
    if let Some(name) = pbt
        .frozen
        .iter()
        .find(|name| !axes.contains(&name.as_str()))
    {
        let fault = root
            .at("pbt.frozen")
            .fault(format!("the space does not vary `{name}`"));
        return Err(fault.hint(format!("it varies {}", axes.join(", "))));
    }
    Ok(())
}
