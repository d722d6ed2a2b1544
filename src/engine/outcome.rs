//! Names the way an attempt ended.

use humantime::format_duration;

use super::attempt::Stop;
use crate::spec::{Mode, Spec};
use crate::study::{Ending, Failure, Progress, Reason};
use crate::wire::{Ended, Exit, ReportSource};

/// For an attempt that was not pruned.
pub fn ending(spec: &Spec, stop: Option<Stop>, ended: Ended, progress: Option<Progress>) -> Ending {
    let (reason, detail) = match (stop, &ended.exit) {
        (Some(Stop::Interrupted(cause)), _) => return Ending::Interrupted(cause),
        (Some(Stop::Overdue(reason, limit)), _) => {
            let what = if reason == Reason::Timeout { "still running after" } else { "no report for" };
            (reason, with_hint(format!("{what} {}", format_duration(limit)), &ended))
        }
        (None, _) if ended.interrupted => return Ending::Interrupted("its host ended it".to_owned()),
        (None, Exit::NotStarted(cause)) => (Reason::NotStarted, cause.clone()),
        (None, Exit::Code(0)) => match progress {
            None if spec.mode == Mode::Search => (Reason::NoReport, with_hint(silence(spec), &ended)),
            Some(Progress { score, .. }) if !score.0.is_finite() => {
                (Reason::Diverged, format!("its score is {}", score.0))
            }
            _ => return Ending::Completed,
        },
        (None, Exit::Code(code)) => (crash(Reason::ExitCode, &ended), format!("exit code {code}")),
        (None, Exit::Signal(name)) => (crash(Reason::Signal, &ended), format!("killed by {name}")),
    };
    Ending::Failed(Failure { reason, detail, tail: ended.tail })
}

fn crash(plain: Reason, ended: &Ended) -> Reason {
    if ended.out_of_memory { Reason::OutOfMemory } else { plain }
}

fn silence(spec: &Spec) -> String {
    match spec.metric.source {
        ReportSource::Socket => "exit code 0, but it never called `report`; call it, or set `[metric] pattern`",
        _ => "exit code 0, but no report was found",
    }
    .to_owned()
}

fn with_hint(detail: String, ended: &Ended) -> String {
    match &ended.hint {
        Some(hint) => format!("{detail}: {hint}"),
        None => detail,
    }
}
