//! How an agent tells its supervisors of a scheduler's warning that may have reached only itself.
//!
//! It goes by a signal of its own, since only a busy supervisor's attempt can write to its channel.

use libc::c_int;

const WARNINGS: [c_int; 2] = [libc::SIGUSR1, libc::SIGUSR2];

/// The signals that stand for the warnings.
pub fn carriers() -> [c_int; 2] {
    [libc::SIGRTMIN(), libc::SIGRTMIN() + 1]
}

pub fn warning_carried_by(carrier: c_int) -> Option<c_int> {
    let place = carriers().iter().position(|known| *known == carrier)?;
    Some(WARNINGS[place])
}

pub fn relay_warning(supervisor: i32, warning: c_int) {
    if let Some(place) = WARNINGS.iter().position(|known| *known == warning) {
        // SAFETY: it takes no pointer. rustix has no safe way to name a real-time signal.
        unsafe { libc::kill(supervisor, carriers()[place]) };
    }
}
