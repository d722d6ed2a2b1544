use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use crate::fleet::events::{ConnectionEnd, ConnectionEvent, EndReason};
use crate::fleet::host::{HostPlan, Route};
use crate::fleet::transport::TransportExit;
use crate::wire::Resources;

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub fn exit(code: i32, errors: &str) -> TransportExit {
    TransportExit {
        status: Some(ExitStatus::from_raw(code << 8)),
        errors: errors.lines().map(str::to_owned).collect(),
    }
}

pub fn local_host() -> HostPlan {
    HostPlan::here(&Resources::default(), Path::new("/code"))
}

pub fn ssh_host(name: &str) -> HostPlan {
    HostPlan {
        name: name.to_owned(),
        route: Route::Ssh {
            options: Vec::new(),
            program: None,
        },
        ..local_host()
    }
}

/// The end of a connection whose agent was up for `life` seconds, if at all.
pub fn ended(reason: EndReason, cause: &str, life: Option<u64>) -> ConnectionEvent {
    ConnectionEvent::Ended(ConnectionEnd {
        life: life.map(seconds),
        ..reason.because(cause)
    })
}
