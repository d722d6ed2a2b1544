//! Reads a run's output as it grows, and decides when a progress bar has stood still for long enough to count.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::files::{Baseline, FilePrefix};
use super::findings::{Findings, ReportReader, TURN_BYTES};
use super::matcher::Matcher;
use super::pattern::Pattern;
use crate::agent::logs::GrowingFile;
use crate::wire::{Doubt, Step};

/// A bar's latest drawing has no line end until the next one. It counts as whole once it has stood this long.
const DRAWN_TIME: Duration = Duration::from_millis(200);
/// Output that stops at a multiple of this was probably cut there by a buffer.
const BUFFER_BYTES: u64 = 4096;
/// A drawing that a verdict waits for is taken as its step's last after this much silence, or after `PAUSE_FACTOR`
/// times the longest pause that the run has made between two drawings of one step.
const LEAST_SILENCE: Duration = Duration::from_secs(2);
const PAUSE_FACTOR: u32 = 4;

pub struct OutputReader<'a> {
    pattern: &'a Pattern,
    matcher: Matcher<'a>,
    log: GrowingFile,
    /// The log is read up to here only to count the matches of the attempts that this one resumes.
    own_start: u64,
    /// What the log held when it was last read.
    seen: FilePrefix,
    last_output: Instant,
    /// The silence before the latest output.
    last_pause: Duration,
    longest_pause: Duration,
    is_peeked: bool,
    is_finished: bool,
    left_behind_since: Option<Instant>,
}

impl<'a> OutputReader<'a> {
    pub fn new(pattern: &'a Pattern, path: PathBuf, baseline: &Baseline) -> Self {
        let goes_on_counting = baseline.resumed && !pattern.has_step();
        let log = GrowingFile {
            path,
            offset: if goes_on_counting {
                0
            } else {
                baseline.log_offset
            },
        };
        Self {
            own_start: baseline.log_offset,
            seen: FilePrefix::read(&log.path, log.offset).unwrap_or_default(),
            pattern,
            matcher: Matcher::new(pattern),
            log,
            last_output: Instant::now(),
            last_pause: Duration::ZERO,
            longest_pause: Duration::ZERO,
            is_peeked: true,
            is_finished: false,
            left_behind_since: None,
        }
    }

    /// Runs `advance`, and remembers the pause before it if it redraws a step.
    fn timed(&mut self, advance: impl FnOnce(&mut Matcher)) {
        let replaced = self.matcher.redraws().replaced;
        advance(&mut self.matcher);
        if self.matcher.redraws().replaced > replaced {
            self.longest_pause = self.longest_pause.max(self.last_pause);
        }
    }
}

impl ReportReader for OutputReader<'_> {
    fn read(&mut self, is_last: bool, found: &mut Findings) -> bool {
        let (mut bytes, old_bytes) = (Vec::new(), self.own_start.saturating_sub(self.log.offset));
        self.log.read(
            if old_bytes > 0 {
                old_bytes.min(TURN_BYTES as u64) as usize
            } else {
                TURN_BYTES
            },
            &mut bytes,
        );
        // This check comes after the read, so that it notices a change during it.
        if !self.seen.is_in(&self.log.path) && self.log.path.exists() {
            (self.log.offset, self.own_start, self.seen) = (0, 0, FilePrefix::default());
            let text = "it overwrote its `output.log`, so reports may be missing; give the \
                        script's own log another name";
            found.doubt(Doubt {
                topic: "output-overwritten".into(),
                text: text.into(),
                dropped: 0,
            });
            return true;
        }
        self.seen.extend(&bytes);
        if old_bytes > 0 && !bytes.is_empty() {
            self.matcher.feed(&bytes, &mut Findings::default());
            if self.log.offset == self.own_start {
                self.matcher.finish(&mut Findings::default());
            }
            return true;
        }
        if !bytes.is_empty() {
            found.searched += memchr::memchr2_iter(b'\n', b'\r', &bytes).count();
            (self.last_pause, self.last_output, self.is_peeked) =
                (self.last_output.elapsed(), Instant::now(), false);
            self.timed(|matcher| matcher.feed(&bytes, found));
            return true;
        }
        let finishes = is_last && !std::mem::replace(&mut self.is_finished, true);
        if finishes {
            self.matcher.finish(found);
        }
        finishes
    }

    fn idle(&mut self, next_check: Option<Step>, found: &mut Findings) {
        let silence = self.last_output.elapsed();
        if !self.is_peeked && silence >= DRAWN_TIME && !self.log.offset.is_multiple_of(BUFFER_BYTES)
        {
            self.is_peeked = true;
            self.timed(|matcher| matcher.peek(found));
        }
        // A nested bar leaves its parent's row only for a moment.
        let is_left_behind = self.matcher.has_left_a_drawing_behind();
        self.left_behind_since =
            is_left_behind.then(|| self.left_behind_since.unwrap_or_else(Instant::now));
        let redraws = self.matcher.redraws();
        let is_awaited = next_check.is_some_and(|step| redraws.holds_step_from(step));
        if self
            .left_behind_since
            .is_some_and(|since| since.elapsed() >= DRAWN_TIME)
            || (is_awaited && silence >= LEAST_SILENCE.max(self.longest_pause * PAUSE_FACTOR))
        {
            redraws.pass_on(found);
        }
    }

    fn hint(&self) -> String {
        format!(
            "no line of the output matched `metric.pattern`, which is `{}`",
            self.pattern.as_str()
        )
    }
}
