//! Runs the commands of `[hooks]` beside the study, which never waits for one and is never harmed by one.

mod call;
mod log;
mod process;
mod script;

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::journal::Lock;
use crate::progress::{ProgressEvent, Reporter};
use crate::study::{Ending, Run, Study};
use crate::view::{StoredStudy, text};
use call::HookCall;
pub use call::StudyEnd;
use log::HookLog;
use process::{HookEnd, RunningHook};

const MOST_AT_ONCE: usize = 8;
const POLL: Duration = Duration::from_millis(10);

pub struct Hooks {
    dir: PathBuf,
    argument: String,
    log: HookLog,
    /// Makes `tune stop` and the next start wait, since a late hook could delete a new run's files.
    lock: Option<Lock>,
    has_asked_for_lock: bool,
    waiting: VecDeque<HookCall>,
    running: Vec<RunningHook>,
    /// Only the first of each kind of failure is shown. The log has them all.
    shown: BTreeSet<(&'static str, bool)>,
    has_hung: bool,
}

/// A display that also starts the hooks of the runs that it hears of.
pub struct WatchingReporter<'a> {
    hooks: &'a mut Hooks,
    display: &'a mut dyn Reporter,
}

impl Reporter for WatchingReporter<'_> {
    fn report(&mut self, study: &Study, event: ProgressEvent) {
        self.hooks.take_lock(study);
        match event {
            ProgressEvent::AttemptEnded { run, .. } => self.hooks.on_run_end(study, study.run(run)),
            ProgressEvent::TrialKilled(trial) => {
                // A run that was waiting to resume has a folder, and no further attempt will end.
                let was_waiting = |run: &&Run| {
                    let last = run
                        .attempts
                        .last()
                        .and_then(|attempt| attempt.ended.as_ref());
                    study.was_killed(run)
                        && last.is_some_and(|(_, ending)| *ending != Ending::Pruned)
                };
                let runs = study.trial(trial).runs.iter().map(|run| study.run(*run));
                runs.filter(was_waiting)
                    .for_each(|run| self.hooks.on_run_end(study, run));
            }
            _ => {}
        }
        self.display.report(study, event);
        for warning in self.hooks.advance() {
            self.display.report(study, ProgressEvent::Warning(warning));
        }
    }
}

impl Hooks {
    /// `argument` is what the user types as `STUDY`.
    pub fn new(dir: &Path, argument: &str) -> Self {
        let (waiting, running, shown) = Default::default();
        Self {
            dir: dir.to_owned(),
            argument: argument.to_owned(),
            log: HookLog::new(dir),
            lock: None,
            has_asked_for_lock: false,
            waiting,
            running,
            shown,
            has_hung: false,
        }
    }

    pub fn watching<'a>(&'a mut self, display: &'a mut dyn Reporter) -> WatchingReporter<'a> {
        WatchingReporter {
            hooks: self,
            display,
        }
    }

    fn stored<'a>(&'a self, study: &'a Study) -> StoredStudy<'a> {
        StoredStudy {
            study,
            dir: &self.dir,
            argument: &self.argument,
        }
    }

    fn on_run_end(&mut self, study: &Study, run: &Run) {
        if study.spec.has_run_end_hook() && run.state.has_ended() {
            self.waiting
                .extend(HookCall::run_end(self.stored(study), run));
        }
    }

    /// A `tune` that a hook has started finds the lock taken, and is covered by that hook's.
    fn take_lock(&mut self, study: &Study) {
        if !self.has_asked_for_lock && study.spec.has_hooks() {
            self.has_asked_for_lock = true;
            self.lock = Lock::take_for_hooks(&self.dir).ok();
        }
    }

    /// Starts what there is room for, and returns what to tell the user of those that have ended.
    fn advance(&mut self) -> Vec<String> {
        let mut ended = Vec::new();
        self.running.retain_mut(|hook| {
            hook.poll()
                .map(|end| ended.push((hook.name, end)))
                .is_none()
        });
        while self.running.len() < MOST_AT_ONCE
            && let Some(call) = self.waiting.pop_front()
        {
            match RunningHook::start(&call, self.log.clone(), self.lock.as_ref()) {
                Ok(hook) => self.running.push(hook),
                Err(error) => ended.push((
                    call.name,
                    HookEnd::Failed(format!("could not start: {error}")),
                )),
            }
        }
        let mut warnings = Vec::new();
        for (name, end) in ended {
            let (what, has_hung) = match end {
                HookEnd::Succeeded => continue,
                HookEnd::Failed(what) => (what, false),
                HookEnd::TimedOut => ("was ended after `[hooks] timeout`".to_owned(), true),
            };
            self.has_hung |= has_hung;
            let said = format!("{name} {what}");
            self.log.note(&said);
            if self.shown.insert((name.key, has_hung)) {
                warnings.push(format!("{said}; see {}", self.log.path.display()));
            }
        }
        warnings
    }

    /// Waits for the runs' hooks, and then runs the study's, unless the study goes on in another job.
    pub fn finish(mut self, study: &Study, end: Option<StudyEnd>) {
        let last = end.and_then(|end| HookCall::study_end(self.stored(study), end));
        if last.is_none() && self.waiting.is_empty() && self.running.is_empty() {
            return;
        }
        self.take_lock(study);
        let is_interrupted = Arc::new(AtomicBool::new(false));
        for signal in [libc::SIGINT, libc::SIGTERM] {
            let _ = signal_hook::flag::register(signal, Arc::clone(&is_interrupted));
        }
        self.has_hung = false;
        self.wait(&is_interrupted);
        self.has_hung = false;
        self.waiting.extend(last);
        self.wait(&is_interrupted);
    }

    fn wait(&mut self, is_interrupted: &AtomicBool) {
        let warn = |text: &str| drop(writeln!(io::stderr(), "warning: {}", text::printable(text)));
        while !(self.waiting.is_empty() && self.running.is_empty()) {
            // Hooks that hang, one after another, would keep a finished study from ending for hours.
            if (self.has_hung || is_interrupted.load(Ordering::Relaxed)) && !self.waiting.is_empty()
            {
                warn(&format!(
                    "{} did not run",
                    text::count(std::mem::take(&mut self.waiting).len(), "hook")
                ));
            }
            if is_interrupted.load(Ordering::Relaxed) {
                self.running.iter_mut().for_each(RunningHook::stop);
            }
            self.advance().iter().for_each(|warning| warn(warning));
            std::thread::sleep(POLL);
        }
    }
}
