//! The live area: how far the study is, and what it waits for.

use super::Line;
use crate::progress::{Activity, Completion, StudyStatus};
use crate::study::Millis;
use crate::view::text;

const BAR_WIDTH: usize = 16;
const MOST_REASONS: usize = 3;

#[derive(Default)]
pub struct LiveArea {
    /// What the study is doing, since when in this process, and how much had ended by then.
    since: Option<(Activity, Millis, u64)>,
}

impl LiveArea {
    pub fn lines(&mut self, status: &StudyStatus) -> Vec<Line> {
        let StudyStatus {
            now,
            activity,
            completion:
                Completion {
                    ended,
                    failed,
                    total,
                },
            ..
        } = *status;
        self.since = self
            .since
            .filter(|since| since.0 == activity)
            .or(Some((activity, now, ended)));
        let by_count = total.map(|total| ended as f64 / total.max(1) as f64);
        let by_time = status
            .time_limit_at
            .map(|limit| now as f64 / limit.max(1) as f64);
        let parts = [
            by_count
                .into_iter()
                .chain(by_time)
                .reduce(f64::max)
                .map(bar),
            Some(total.map_or_else(
                || format!("{ended} ended"),
                |total| format!("{ended}/{total}"),
            )),
            Some(format!("{} running", status.live_attempts)),
            (failed > 0).then(|| format!("{failed} failed")),
            status
                .best
                .filter(|_| activity != Activity::Confirming)
                .map(|best| format!("best {}", text::reward(best))),
            self.time_left(status)
                .map(|left| format!("about {} left", roughly(left))),
        ];
        let word = match activity {
            Activity::Searching => "Running",
            Activity::Confirming => "Confirming",
            Activity::Stopping => "Stopping",
        };
        let summary = Line::plain(
            word,
            &parts.into_iter().flatten().collect::<Vec<_>>().join("  "),
        )
        .at(now);
        let reasons = status.waiting_for.iter().take(MOST_REASONS);
        reasons
            .map(|reason| Line::caution("Waiting", reason))
            .chain([summary])
            .collect()
    }

    fn time_left(&self, status: &StudyStatus) -> Option<Millis> {
        let (Completion { ended, total, .. }, (_, began, ended_before)) =
            (status.completion, self.since?);
        let done = ended.saturating_sub(ended_before);
        // Until the slots have turned over, only the quickest runs have ended.
        let total = total.filter(|_| done >= (status.live_attempts as u64).max(2));
        let each = (status.now - began) as f64 / done as f64;
        let by_count = total.map(|total| (each * total.saturating_sub(ended) as f64) as Millis);
        by_count
            .into_iter()
            .chain(
                status
                    .time_limit_at
                    .map(|limit| limit.saturating_sub(status.now)),
            )
            .min()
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
