//! Says how trials are judged, scored and seeded, from `[pruner]`, `[metric]`, `[seeds]` and `[confirm]`.

use super::expressions;
use crate::primitives::Step;
use crate::spec::document::{Node, Parsed, short};
use crate::spec::keys::{MetricKeys, PrunerKeys, StudyKeys, read_direction};
use crate::spec::keywords::{Mode, Score};
use crate::spec::model::{Metric, Pruner, Seeds, Spec};
use crate::spec::source::Defaults;
use crate::wire::ReportSource;

/// `longest_task` is the largest `max_step` of the tasks, if every task has its own.
pub fn pruner(
    table: &Node,
    keys: &PrunerKeys,
    longest_task: Option<Step>,
) -> Parsed<Option<Pruner>> {
    let PrunerKeys {
        kind,
        max_step,
        min_step,
        reduction_factor,
    } = *keys;
    if let Some((min_step, max_step)) = min_step
        .zip(max_step)
        .filter(|(min_step, max_step)| min_step > max_step)
    {
        return Err(table.at("min_step").fault(format!(
            "`min_step` is {min_step}, which is above `max_step`, {max_step}"
        )));
    }
    // A task's first rung is scaled from `min_step` and `max_step`, so with a `min_step` both must be written.
    match (
        kind,
        max_step.or(longest_task.filter(|_| min_step.is_none())),
    ) {
        (None, _) => Ok(None),
        (Some(kind), Some(max_step)) => Ok(Some(Pruner {
            kind,
            max_step,
            min_step,
            reduction_factor,
        })),
        (Some(_), None) => Err(table
            .key_fault("`[pruner]` needs `max_step`")
            .hint("it is the step at which a full run ends by itself, such as `max_step = 1e6`")),
    }
}

pub fn metric(table: &Node, keys: &MetricKeys, defaults: &Defaults) -> Parsed<Metric> {
    for (key, needed, hint) in [
        (
            "step_pattern",
            "pattern",
            "it gives the step of each reward that `pattern` finds",
        ),
        (
            "file",
            "reward",
            "name the column that holds the reward, such as: reward = \"val_loss\"",
        ),
        (
            "reward",
            "file",
            "it names a column of a CSV or JSON-lines log, such as: file = \"progress.csv\"",
        ),
        (
            "step",
            "file",
            "it names a column of a CSV or JSON-lines log; for printed output use `step_pattern`",
        ),
    ] {
        if let (Some(node), None) = (table.get(key), table.get(needed)) {
            return Err(node
                .key_fault(format!("`{}` needs `{needed}` beside it", node.name()))
                .hint(hint));
        }
    }
    let source = match (
        keys.pattern.clone(),
        keys.tensorboard.clone(),
        keys.file.clone().zip(keys.reward.clone()),
    ) {
        (Some(pattern), ..) => ReportSource::Pattern {
            pattern,
            step_pattern: keys.step_pattern.clone(),
        },
        (_, Some(tag), _) => ReportSource::Tensorboard(tag),
        (.., Some((glob, reward))) => ReportSource::File {
            glob,
            reward,
            step: keys.step.clone(),
        },
        _ => ReportSource::Socket,
    };
    let require = keys
        .require
        .iter()
        .flat_map(Node::one_or_many)
        .map(expressions::requirement)
        .collect::<Parsed<_>>()?;
    let objective = |(name, node): (&str, &Node)| match node.is_table() {
        true => Err(node
            .must_be("\"maximize\" or \"minimize\"")
            .hint("a name with a dot needs quotes")),
        false => Ok((name.to_owned(), read_direction(node)?)),
    };
    let also = keys
        .also
        .as_ref()
        .map_or(Ok(Vec::new()), Node::named_entries);
    let also =
        also.map_err(|fault| fault.hint("for example: also = { latency = \"minimize\" }"))?;
    let also = also.into_iter().map(objective).collect::<Parsed<_>>()?;
    Ok(Metric {
        score: keys.score,
        window: keys.window,
        source,
        averages_noisy_tails: defaults.averages_noisy_tails
            && keys.window.is_none()
            && keys.score == Score::Last,
        repeats: keys.repeats,
        restarts: keys.restarts,
        require,
        also,
    })
}

pub fn seeds(study: &StudyKeys, defaults: &Defaults) -> Seeds {
    let is_auto_by_default = study.mode == Mode::Search && defaults.repeats_leaders;
    let Some(keys) = &study.seeds else {
        return Seeds {
            auto: is_auto_by_default,
            ..Seeds::default()
        };
    };
    let counted = keys.count.flatten().map(|count| (0..count).collect());
    let values = counted.or(keys.values.clone());
    Seeds {
        auto: values.is_none() && (keys.count.is_some() || is_auto_by_default),
        values,
        distinct: keys.distinct,
    }
}

/// Without a range, whichever trial leads a task scores 1 on it, so any target would be met by the second trial or never.
pub fn check_target(node: &Node, spec: &Spec) -> Parsed<()> {
    let mut tasks = spec
        .tasks
        .iter()
        .flat_map(|tasks| &tasks.tasks)
        .filter(|_| spec.target.is_some());
    let Some((name, _)) = tasks.find(|(_, task)| task.range.is_none()) else {
        return Ok(());
    };
    let fault = node.key_fault(format!(
        "`target` is a normalised score, but the task `{}` has no `range`",
        short(name)
    ));
    Err(fault.hint("give every task a `[tasks] range`, the scores that count as 0 and 1"))
}

/// A key of `[confirm]` that has nothing to act on would mislead whoever reads the result.
pub fn check_confirm(table: &Node, spec: &Spec) -> Parsed<()> {
    let Some(confirm) = spec.confirm else {
        return Ok(());
    };
    if confirm.baseline && spec.starts.is_empty() {
        let fault = table
            .at("baseline")
            .key_fault("`confirm.baseline` needs a `[[start]]` to compare with");
        return Err(fault.hint("add a `[[start]]` table with today's values"));
    }
    let mut tasks = spec.tasks.iter().flat_map(|tasks| tasks.tasks.values());
    let is_a_member = tasks.any(|task| task.max_step.is_some());
    if confirm.max_step.is_some() && !spec.invocation.uses_max_step && !is_a_member {
        let fault = table
            .at("max_step")
            .key_fault("`confirm.max_step` has no effect, as no run is given {tune.max_step}");
        return Err(fault.hint("pass it in `[space]`, such as: total_steps = \"{tune.max_step}\""));
    }
    Ok(())
}
