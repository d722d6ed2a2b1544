//! The diagnostic log, `tune.log` in the study directory, which explains afterwards what a study was waiting for.
//!
//! It never holds a command, a run's output or the fleet's messages to the user, since those may quote `[env]` or
//! `setup`.

use std::path::Path;
use std::sync::Mutex;

use file_rotate::compression::Compression;
use file_rotate::suffix::AppendCount;
use file_rotate::{ContentLimit, FileRotate};
use tracing::level_filters::LevelFilter;
use tracing::{debug, info, trace};

use crate::engine::{Input, Output};
use crate::study::{Ending, Event, Record};
use crate::wire::{FromAgent, HostEvent, ToAgent};

/// At this size the log becomes `tune.log.1`, which replaces the one before.
const MOST_BYTES: usize = 4 << 20;

/// An unknown level in `TUNE_LOG` is an error to show, and the log is kept at the default level.
pub fn start(dir: &Path) -> Result<(), String> {
    let named = std::env::var("TUNE_LOG")
        .ok()
        .filter(|level| !level.trim().is_empty());
    let level = named.map_or(Ok(LevelFilter::INFO), |level| {
        level.trim().parse().map_err(|_| {
            format!("TUNE_LOG is `{level}`, not off, error, warn, info, debug or trace")
        })
    });
    let filter = level.clone().unwrap_or(LevelFilter::INFO);
    if filter != LevelFilter::OFF {
        let limit = ContentLimit::BytesSurpassed(MOST_BYTES);
        let file = FileRotate::new(
            dir.join("tune.log"),
            AppendCount::new(1),
            limit,
            Compression::None,
            None,
        );
        // A log that cannot be written, as on a full disk, is no reason to disturb the study.
        let subscriber = tracing_subscriber::fmt()
            .with_max_level(filter)
            .with_writer(Mutex::new(file));
        let _ =
            tracing::subscriber::set_global_default(subscriber.log_internal_errors(false).finish());
    }
    info!(
        version = env!("CARGO_PKG_VERSION"),
        pid = std::process::id(),
        "opened the study"
    );
    level.map(drop)
}

pub(super) fn log_input(input: &Input) {
    let Input::Host(event) = input else { return };
    match event {
        HostEvent::Up {
            host,
            name,
            time_left,
            ..
        } => info!(host = host.0, name, ?time_left, "a host is up"),
        HostEvent::Down { host, linger, .. } => info!(host = host.0, ?linger, "a host is down"),
        HostEvent::Message(host, FromAgent::Capacity(capacity)) => info!(host = host.0, ?capacity),
        HostEvent::Message(host, FromAgent::Leaving(cause)) => {
            info!(host = host.0, cause, "an agent is leaving")
        }
        HostEvent::Message(_, FromAgent::Declined(attempt)) => debug!(?attempt, "declined"),
        HostEvent::Message(
            _,
            FromAgent::Reports {
                attempt,
                reports,
                asks,
                ..
            },
        ) => {
            trace!(?attempt, reports = reports.len(), asks);
        }
        _ => {}
    }
}

pub(super) fn log_output(output: &Output) {
    match output {
        Output::Send(
            host,
            ToAgent::Start {
                attempt, resume, ..
            },
        ) => debug!(host = host.0, ?attempt, resume, "start"),
        Output::Send(
            host,
            order @ (ToAgent::Terminate(_) | ToAgent::TerminateWithin(..) | ToAgent::Kill(_)),
        ) => {
            info!(host = host.0, ?order)
        }
        Output::Record(Record(_, Event::Requested(request))) => info!(?request),
        Output::Dismiss(host, why) => info!(host = host.0, ?why, "a host is dismissed"),
        Output::Record(Record(
            _,
            Event::AttemptEnded {
                run, ending, retry, ..
            },
        )) => match ending {
            Ending::Failed(failure) => {
                info!(run = run.0, reason = ?failure.reason, retry, "an attempt failed")
            }
            Ending::Paused(_) => info!(run = run.0, "an attempt reached its stop step"),
            Ending::Interrupted(_) => info!(run = run.0, "an attempt was interrupted"),
            Ending::Completed | Ending::Pruned => debug!(run = run.0, ?ending),
        },
        Output::Record(Record(_, Event::Closed { closing })) => {
            let is_stuck = matches!(closing, crate::study::Closing::Stuck(_));
            info!(closing = ?Some(closing).filter(|_| !is_stuck), is_stuck, "closed the study");
        }
        _ => {}
    }
}
