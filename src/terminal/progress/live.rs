//! The live area: how far the study is, and what it waits for.

use super::Line;
use crate::engine::{Engine, Tally};
use crate::study::Millis;
use crate::terminal::text;

const BAR_WIDTH: usize = 16;
const MOST_REASONS: usize = 3;

pub struct Live {
    /// When the present phase began in this process, and how much had ended by then.
    since: (Millis, u64),
    confirming: bool,
}

impl Live {
    pub fn new(engine: &Engine) -> Self {
        Self { since: (engine.study().now, engine.tally().ended), confirming: engine.is_confirming() }
    }

    pub fn lines(&mut self, engine: &Engine, now: Millis) -> Vec<Line> {
        if engine.is_confirming() != self.confirming {
            *self = Self::new(engine);
        }
        let Tally { ended, failed, total } = engine.tally();
        let by_count = total.map(|total| ended as f64 / total.max(1) as f64);
        let by_time = engine.time_limit_at().map(|limit| now as f64 / limit.max(1) as f64);
        let parts = [
            by_count.into_iter().chain(by_time).reduce(f64::max).map(bar),
            Some(total.map_or_else(|| format!("{ended} ended"), |total| format!("{ended}/{total}"))),
            Some(format!("{} running", engine.live_attempts())),
            (failed > 0).then(|| format!("{failed} failed")),
            engine.best().filter(|_| !self.confirming).map(|(_, score)| format!("best {}", text::reward(score))),
            self.time_left(engine, now).map(|left| format!("about {} left", roughly(left))),
        ];
        let word = match (engine.is_halting(), self.confirming) {
            (true, _) => "Stopping",
            (_, true) => "Confirming",
            _ => "Running",
        };
        let status = Line::plain(word, &parts.into_iter().flatten().collect::<Vec<_>>().join("  ")).at(now);
        let stalled_hosts = engine.hosts().values().filter(|host| host.slots() == 0);
        let reasons =
            stalled_hosts.filter_map(|host| host.capacity.as_ref()?.note.as_deref()).chain(engine.waiting_for());
        reasons.take(MOST_REASONS).map(|reason| Line::caution("Waiting", reason)).chain([status]).collect()
    }

    fn time_left(&self, engine: &Engine, now: Millis) -> Option<Millis> {
        let (Tally { ended, total, .. }, (began, ended_before)) = (engine.tally(), self.since);
        let done = ended.saturating_sub(ended_before);
        // Until the slots have turned over, only the quickest runs have ended.
        let total = total.filter(|_| done >= (engine.live_attempts() as u64).max(2));
        let by_count =
            total.map(|total| ((now - began) as f64 * total.saturating_sub(ended) as f64 / done as f64) as Millis);
        by_count.into_iter().chain(engine.time_limit_at().map(|limit| limit.saturating_sub(now))).min()
    }
}

fn bar(share: f64) -> String {
    let filled = (share.clamp(0.0, 1.0) * (BAR_WIDTH - 1) as f64) as usize;
    format!("{:<BAR_WIDTH$}", "=".repeat(filled) + ">")
}

fn roughly(time: Millis) -> String {
    match time.div_ceil(1000) {
        seconds @ ..90 => format!("{seconds}s"),
        seconds @ ..5400 => format!("{}m", seconds.div_ceil(60)),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}
