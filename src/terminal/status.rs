//! A study at a glance: whether it runs, how far it is, its slots and its leaderboard.

use serde_json::{Value, json};

use super::page::{Page, Tone};
use super::table::{self, Column};
use super::{Subject, best, board, failures, json, text};
use crate::journal::{Owner, curves};
use crate::spec::Mode;
use crate::study::{Attempt, Closing, Millis, Purpose, Run, State, Study};
use crate::view::{self, Entry, Tally};
use crate::wire::Report;

pub struct Status<'a> {
    subject: Subject<'a>,
    owner: Option<Owner>,
    now: Millis,
    slots: Vec<Slot<'a>>,
    /// The rows asked for, of `ranked` in all.
    leaders: Vec<Entry<'a>>,
    ranked: usize,
}

struct Slot<'a> {
    run: &'a Run,
    attempt: &'a Attempt,
    latest: Option<Report>,
}

/// The study's state as a word for scripts, and as a phrase.
pub fn state(study: &Study, owner: Option<&Owner>) -> (&'static str, String) {
    match (owner, &study.closing) {
        (Some(owner), _) => ("running", format!("running as {owner}")),
        (None, Some(Closing::Done)) => ("done", "done".to_owned()),
        (None, Some(Closing::TargetReached)) => ("target_reached", "done: it reached its target".to_owned()),
        (None, Some(Closing::TimeLimit)) => ("time_limit", "done: it reached its time limit".to_owned()),
        (None, Some(Closing::Interrupted)) => ("interrupted", "interrupted".to_owned()),
        (None, Some(Closing::Aborted)) => ("aborted", "aborted: its first runs all failed".to_owned()),
        (None, Some(Closing::Stuck(cause))) => ("stuck", format!("stopped: {cause}")),
        (None, None) => ("killed", "not running: its tune was killed".to_owned()),
    }
}

impl<'a> Status<'a> {
    /// `owner` is whoever runs the study now. It reads the end of each live run's curve, and no other.
    pub fn gather(subject: Subject<'a>, owner: Option<Owner>, now: Millis, top: usize) -> Self {
        let slot = |(run, attempt): (&'a Run, _)| Slot { run, attempt, latest: curves::latest(subject.dir, run.id) };
        let slots = view::live_attempts(subject.study).into_iter().map(slot).collect();
        let mut leaders = view::leaderboard(subject.study);
        leaders.retain(|entry| entry.score.is_some());
        let ranked = leaders.len();
        leaders.truncate(top);
        Self { subject, owner, now, slots, leaders, ranked }
    }

    pub fn write(&self, page: &mut Page) {
        let Subject { study, argument, .. } = self.subject;
        let (word, phrase) = state(study, self.owner.as_ref());
        page.heading(&text::printable(&format!("{argument} [{}] {phrase}", text::clock(self.now))));
        let tally = Tally::of_trials(study);
        let unit = if study.spec.mode == Mode::Grid { "cell" } else { "trial" };
        let mut progress = match tally.planned {
            Some(planned) => format!("{} of {} ended", tally.ended(), text::count(planned as usize, unit)),
            None => format!("{} ended", text::count(tally.ended() as usize, unit)),
        };
        progress
            .extend(Some(text::tally(&tally)).filter(|counts| !counts.is_empty()).map(|counts| format!(": {counts}")));
        page.say(0, Tone::Plain, &progress);
        if study.runs.len() > study.trials.len() {
            page.say(0, Tone::Plain, &format!("Runs: {}", text::tally(&Tally::of_runs(study))));
        }
        if matches!(word, "interrupted" | "aborted" | "stuck" | "killed") {
            page.say(0, Tone::Plain, &format!("{} goes on with it.", self.subject.suggest("run", "")));
        }
        if !self.leaders.is_empty() {
            let part = if self.ranked > self.leaders.len() {
                format!(", {} of {}", self.leaders.len(), self.ranked)
            } else {
                String::new()
            };
            page.heading(&format!("Leaderboard{part}"));
            board::write(page, study, &self.leaders);
        }
        self.write_slots(page);
        failures::write(page, self.subject, false);
        for warning in best::warnings(study) {
            page.gap();
            page.say(0, Tone::Warning, &format!("warning: {warning}"));
        }
    }

    fn write_slots(&self, page: &mut Page) {
        if self.slots.is_empty() {
            return;
        }
        let cells = |cell: &dyn Fn(&Slot) -> Option<String>| -> Vec<String> {
            self.slots.iter().map(|slot| cell(slot).unwrap_or_default()).collect()
        };
        let note = |slot: &Slot| match (slot.run.state, slot.run.purpose, slot.run.attempts.len()) {
            (State::Pruned, ..) => Some("pruned".to_owned()),
            (_, Purpose::Confirm, _) => Some("confirming".to_owned()),
            (.., attempts) => (attempts > 1).then(|| format!("attempt {attempts}")),
        };
        let rewards: Vec<_> = self.slots.iter().map(|slot| Some(slot.latest.as_ref()?.1.0)).collect();
        page.heading(&format!("{} in use", text::count(self.slots.len(), "slot")));
        let columns = vec![
            Column::numbers("trial", cells(&|slot| Some(slot.run.trial.to_string()))),
            Column::numbers("step", cells(&|slot| Some(text::step(slot.latest.as_ref()?.0)))),
            Column::numbers("reward", text::aligned_rewards(&rewards)),
            Column::numbers("time", cells(&|slot| Some(text::clock(self.now.saturating_sub(slot.attempt.started))))),
            Column::text("host", cells(&|slot| Some(slot.attempt.host.clone()))),
            Column::text("gpu", cells(&|slot| Some(slot.attempt.place.gpus.join(",")))),
            Column::numbers("slot", cells(&|slot| Some(slot.attempt.place.slot.to_string()))).extra(),
            Column::numbers("seed", cells(&|slot| Some(slot.run.seed.to_string()))).extra(),
            Column::text("", cells(&note)).extra(),
        ];
        table::write(page, columns);
    }

    pub fn json(&self) -> Value {
        let (study, tally) = (self.subject.study, Tally::of_trials(self.subject.study));
        let slot = |Slot { run, attempt, latest }: &Slot| {
            json!({
                "host": attempt.host, "slot": attempt.place.slot, "gpus": attempt.place.gpus,
                "trial": run.trial, "seed": run.seed, "purpose": run.purpose, "state": run.state,
                "attempt": run.attempts.len(), "seconds": json::seconds(self.now.saturating_sub(attempt.started)),
                "step": latest.as_ref().map(|report| report.0), "reward": latest.as_ref().map(|report| report.1),
            })
        };
        let failure = |group: view::FailureGroup| {
            let runs: Vec<Value> = group.runs.iter().map(|run| json!({"trial": run.trial, "seed": run.seed})).collect();
            json!({"reason": group.failure.reason, "detail": group.failure.detail, "runs": runs})
        };
        json!({
            "state": state(study, self.owner.as_ref()).0,
            "running": self.owner.is_some(),
            "owner": self.owner.as_ref().map(|owner| json!({"host": owner.host, "pid": owner.pid})),
            "mode": study.spec.mode,
            "direction": study.spec.direction,
            "seconds": json::seconds(self.now),
            "planned": tally.planned,
            "counts": tally,
            "run_counts": Tally::of_runs(study),
            "best": study.ranking().first(),
            "leaderboard": self.leaders.iter().map(json::Standing::new).collect::<Vec<_>>(),
            "slots": self.slots.iter().map(slot).collect::<Vec<_>>(),
            "failures": view::failures(study).into_iter().map(failure).collect::<Vec<_>>(),
            "warnings": best::warnings(study),
        })
    }
}
