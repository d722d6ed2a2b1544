//! The signals that ask a study to stop, and those that must not end it.

use std::time::{Duration, Instant};

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Wrappers such as `timeout` signal both the process and its group, which is one request and not two.
const ECHO: Duration = Duration::from_millis(20);

pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
    hangup: Option<Signal>,
    last_request: Option<Instant>,
    pub first: Option<i32>,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            // `nohup` has asked that a closed terminal should not end the study.
            hangup: (!is_ignored(libc::SIGHUP))
                .then(|| signal(SignalKind::hangup()))
                .transpose()?,
            last_request: None,
            first: None,
        })
    }

    /// Returns at the first signal, and after that at each further Ctrl-C.
    pub async fn next(&mut self) {
        loop {
            let hangup = async { self.hangup.as_mut()?.recv().await };
            let number = tokio::select! {
                _ = self.interrupt.recv() => libc::SIGINT,
                _ = self.terminate.recv() => libc::SIGTERM,
                Some(()) = hangup => libc::SIGHUP,
            };
            tracing::info!(signal = number, "asked to stop");
            if self
                .last_request
                .is_none_or(|last| number == libc::SIGINT && last.elapsed() > ECHO)
            {
                self.first.get_or_insert(number);
                self.last_request = Some(Instant::now());
                return;
            }
        }
    }
}

/// A scheduler may warn of a job's end with any of the first four, and a write past `ulimit -f` should fail with an
/// error that names the file. They get a handler, since children would inherit their being ignored.
pub fn survive_harmless_signals() -> std::io::Result<()> {
    let register =
        |signal| signal_hook::flag::register(signal, std::sync::Arc::default()).map(drop);
    [
        libc::SIGUSR1,
        libc::SIGUSR2,
        libc::SIGXCPU,
        libc::SIGALRM,
        libc::SIGXFSZ,
    ]
    .into_iter()
    .try_for_each(register)
}

/// Neither tokio nor signal-hook can tell what a signal's action was before they took it over.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: `sigaction` is plain data, and a null new action only reads the current one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
