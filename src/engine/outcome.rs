//! Names the way an attempt ended.

use humantime::format_duration;

use super::attempt::StopCause;
use crate::spec::{Metric, Mode, Spec};
use crate::study::{Ending, Failure, LatestMetrics, Progress, Reason, named_metrics};
use crate::wire::{Ended, Exit, ReportSource};

/// For an attempt that was not pruned. `leaving` is why its host is going away, if it is.
pub fn ending(
    spec: &Spec,
    stop: Option<StopCause>,
    leaving: Option<String>,
    ended: Ended,
    progress: Option<Progress>,
) -> Ending {
    let stop = stop
        .or(leaving.map(StopCause::Interrupted))
        .filter(|stop| !came_too_late(stop, &ended));
    let (reason, detail) = match (stop, &ended.exit) {
        (Some(StopCause::Interrupted(cause)), _) => return Ending::Interrupted(cause),
        (Some(StopCause::Overdue(reason, limit)), _) => {
            let what = match (reason, spec.run.stall_timeout) {
                (Reason::Timeout, _) => "still running after",
                (_, Some(_)) => "no report for",
                (_, None) => "no report, no output and no CPU or GPU use for",
            };
            (
                reason,
                with_hint(format!("{what} {}", format_duration(limit)), &ended),
            )
        }
        (Some(StopCause::Unreadable(cause)), _) => (Reason::NoReport, cause),
        (Some(StopCause::NotResumed(cause)), _) => (Reason::NotResumed, cause),
        (None, _) if ended.interrupted => {
            return Ending::Interrupted(
                ended
                    .card_fault
                    .unwrap_or_else(|| "its host ended it".to_owned()),
            );
        }
        (None, Exit::NotStarted(cause)) => (Reason::NotStarted, cause.clone()),
        (None, Exit::Code(0)) => match progress {
            None if spec.mode != Mode::Grid || spec.metric.source != ReportSource::Socket => {
                (Reason::NoReport, with_hint(silence(spec), &ended))
            }
            Some(Progress { score, .. }) if !score.0.is_finite() => {
                (Reason::Diverged, format!("its score is {}", score.0))
            }
            _ => return Ending::Completed,
        },
        (None, Exit::Code(code)) => (crash(Reason::ExitCode, &ended), format!("exit code {code}")),
        (None, Exit::Signal(name)) => (crash(Reason::Signal, &ended), format!("killed by {name}")),
    };
    Ending::Failed(Failure {
        reason,
        detail,
        tail: ended.tail,
    })
}

/// Fails a run that would have completed, if it has no finite value for a metric of `require` or `also`.
pub fn unless_unmeasured(
    ending: Ending,
    rules: &Metric,
    metrics: &LatestMetrics,
    tail: String,
) -> Ending {
    const MOST_LISTED: usize = 8;
    let values = metrics.named(rules);
    let lacks = |name: &&String| {
        values
            .get(*name)
            .is_none_or(|value| value.finite().is_none())
    };
    let (Some(name), Ending::Completed) = (named_metrics(rules).find(lacks), &ending) else {
        return ending;
    };
    let key = if rules.also.contains_key(name) {
        "also"
    } else {
        "require"
    };
    let reported: Vec<String> = metrics
        .names()
        .take(MOST_LISTED)
        .map(|name| format!("`{name}`"))
        .collect();
    let cause = match values.get(name) {
        Some(value) => format!("its last value is {}", value.0),
        None if reported.is_empty() => "the run reported no `metrics`".to_owned(),
        None => format!(
            "the run reported only others, such as {}",
            reported.join(", ")
        ),
    };
    let detail = format!("`[metric] {key}` needs `{name}`, but {cause}");
    Ending::Failed(Failure {
        reason: Reason::MissingMetric,
        detail,
        tail,
    })
}

/// A stop does not undo an exit that came before it. A crash just before an interruption is still not counted, since
/// the signal that stops `tune` may have reached the run first.
fn came_too_late(stop: &StopCause, ended: &Ended) -> bool {
    match stop {
        StopCause::Overdue(..) => ended.exited_unasked,
        StopCause::Interrupted(_) => ended.exited_unasked && ended.exit == Exit::Code(0),
        StopCause::Unreadable(_) | StopCause::NotResumed(_) => false,
    }
}

fn crash(plain: Reason, ended: &Ended) -> Reason {
    if ended.out_of_memory {
        Reason::OutOfMemory
    } else {
        plain
    }
}

/// How the detail of a run begins that ended by itself and gave no report.
const SILENT_EXIT: &str = "exit code 0, but";

/// Whether the script ran to its end, so that only what was read of it made the run fail.
pub fn exited_well(failure: &Failure) -> bool {
    match failure.reason {
        Reason::NoReport => failure.detail.starts_with(SILENT_EXIT),
        reason => matches!(reason, Reason::Diverged | Reason::MissingMetric),
    }
}

fn silence(spec: &Spec) -> String {
    let cause = match spec.metric.source {
        ReportSource::Socket => {
            "it never called `report`; call it as rank 0, or set `[metric] pattern`"
        }
        _ => "no report was found",
    };
    format!("{SILENT_EXIT} {cause}")
}

fn with_hint(detail: String, ended: &Ended) -> String {
    match &ended.hint {
        Some(hint) => format!("{detail}: {hint}"),
        None => detail,
    }
}
