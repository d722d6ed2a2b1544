//! The live area: how far the study is, and what it waits for.

use super::Line;
use crate::progress::{Activity, Completion, StudyStatus};
use crate::view::text;

const BAR_WIDTH: usize = 16;
const MOST_REASONS: usize = 3;

pub fn lines(status: &StudyStatus) -> Vec<Line> {
    let reasons = status.waiting_for.iter().take(MOST_REASONS);
    let mut lines = Vec::from_iter(reasons.map(|reason| Line::caution("Waiting", reason)));
    if let (Activity::Searching, Some(helps)) = (status.activity, status.more_trials_help) {
        lines.push(Line::plain("Outlook", text::outlook(helps)));
    }
    let word = match status.activity {
        Activity::Searching => "Running",
        Activity::Confirming => "Confirming",
        Activity::Stopping => "Stopping",
    };
    lines.push(Line::plain(word, &summary(status)).at(status.now));
    lines
}

fn summary(status: &StudyStatus) -> String {
    let Completion {
        ended,
        failed,
        total,
    } = status.completion;
    let by_count = total.map(|total| ended as f64 / total.max(1) as f64);
    let by_time = status
        .time_limit_at
        .map(|limit| status.now as f64 / limit.max(1) as f64);
    let share = by_count.into_iter().chain(by_time).reduce(f64::max);
    let mut parts = Vec::from_iter(share.map(bar));
    parts.push(match total {
        Some(total) => format!("{ended}/{total}"),
        None => format!("{ended} ended"),
    });
    parts.push(format!("{} running", status.live_attempts));
    if failed > 0 {
        parts.push(format!("{failed} failed"));
    }
    if let Some(best) = status.best
        && status.activity != Activity::Confirming
    {
        parts.push(format!("best {}", text::reward(best)));
    }
    if status.activity != Activity::Stopping {
        parts.extend(status.remaining.map(text::time_left));
    }
    parts.join("  ")
}

fn bar(share: f64) -> String {
    let filled = (share.clamp(0.0, 1.0) * (BAR_WIDTH - 1) as f64) as usize;
    format!("{:<BAR_WIDTH$}", "=".repeat(filled) + ">")
}
