//! The signals that an agent and its supervisors act on, and the state that their runs must start with.

use std::time::Duration;

use libc::c_int;

/// These ask a process to end.
pub const ENDING_SIGNALS: [c_int; 3] = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP];

/// A scheduler sends one of these to every process of a job that will soon end, as with Slurm's `--signal=USR1@60`.
/// They are meant for the runs, so the agent and its supervisors carry on. Slurm's usual process
/// tracking reaches the agent alone, which then passes on the first two.
pub const WARNING_SIGNALS: [c_int; 4] =
    [libc::SIGUSR1, libc::SIGUSR2, libc::SIGXCPU, libc::SIGALRM];

/// Slurm kills a job by itself once its `GraceTime` or `KillWait` is over. This only bounds the
/// wait after a SIGTERM that did not come from Slurm.
const LONGEST_SLURM_GRACE: Duration = Duration::from_secs(15 * 60);

pub fn is_in_slurm_job() -> bool {
    std::env::var_os("SLURM_JOB_ID").is_some()
}

/// How long runs have to save once this process has been sent one of the `ENDING_SIGNALS`.
pub fn grace_after(signal: c_int, grace: Duration) -> Duration {
    if signal == libc::SIGTERM && is_in_slurm_job() {
        grace.max(LONGEST_SLURM_GRACE)
    } else {
        grace
    }
}

pub fn signal_name(number: c_int) -> String {
    signal_hook::low_level::signal_name(number)
        .map_or_else(|| format!("signal {number}"), str::to_owned)
}

/// Undoes what `nohup`, a shell's `&` or Slurm did to the signals, which every run would inherit. It is written by
/// hand because signal-hook and tokio only add handlers, and cannot restore a default action or clear the mask.
pub fn reset_signals() {
    // SAFETY: the set is initialised before it is read, and the default action needs no handler.
    unsafe {
        for number in (1..=64).filter(|number| *number != libc::SIGPIPE) {
            libc::signal(number, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
    }
}

/// Has the kernel wake this process if it is suspended when its parent dies, so that it can still end its runs.
pub fn wake_when_orphaned() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::CONT));
}
