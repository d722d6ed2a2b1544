//! The lines and the live area that a running study shows on stderr.

mod line;
mod live;
pub mod plan;
mod runs;
mod screen;

use std::collections::BTreeMap;

pub use line::Line;

use self::live::Live;
use self::screen::Screen;
use super::text;
use crate::engine::{Engine, HostId, Notice, Output};
use crate::runtime::Watcher;
use crate::study::{Millis, Record};

/// Without a terminal, the live area becomes a line this often.
const BETWEEN_STATUS_LINES: Millis = 600_000;

pub struct Progress {
    screen: Screen,
    live: Live,
    /// What the user types as `STUDY`, quoted.
    argument: String,
    /// The slots that each host was last said to have.
    told_slots: BTreeMap<HostId, u32>,
    told_waiting: Option<String>,
    told_halting: bool,
    last_status_line: Millis,
}

impl Progress {
    pub fn new(engine: &Engine, argument: &str) -> Self {
        Self {
            screen: Screen::open(),
            live: Live::new(engine),
            argument: text::shell_word(argument),
            told_slots: BTreeMap::new(),
            told_waiting: None,
            told_halting: false,
            last_status_line: engine.study().now,
        }
    }

    pub fn print(&mut self, line: Line) {
        self.screen.print(line);
    }

    fn tell_of_hosts(&mut self, engine: &Engine) {
        for (id, host) in engine.hosts() {
            let Some(capacity) = &host.capacity else { continue };
            if self.told_slots.insert(*id, capacity.slots) != Some(capacity.slots) {
                self.screen.print(plan::slots(&host.name, capacity));
            }
        }
        if engine.waiting_for() != self.told_waiting.as_deref() {
            self.told_waiting = engine.waiting_for().map(str::to_owned);
            if let Some(what) = engine.waiting_for() {
                self.print(Line::caution("Waiting", what));
            }
        }
    }
}

impl Watcher for Progress {
    fn on_outputs(&mut self, engine: &Engine, outputs: &[Output]) {
        self.tell_of_hosts(engine);
        for output in outputs {
            let line = match output {
                Output::Record(Record(at, event)) => {
                    let is_best = |run| {
                        outputs.iter().any(|other| matches!(other, Output::Notice(Notice::Best(best)) if *best == run))
                    };
                    runs::line(engine, event, &self.argument, is_best).map(|line| line.at(*at))
                }
                Output::Notice(Notice::Info(text)) => Some(Line::plain("Note", text)),
                Output::Notice(Notice::Warning(text)) => Some(Line::caution("Warning", text)),
                _ => None,
            };
            line.into_iter().for_each(|line| self.print(line));
        }
        if engine.is_halting() && engine.live_attempts() > 0 && !std::mem::replace(&mut self.told_halting, true) {
            let grace = humantime::format_duration(engine.study().spec.run.grace);
            let runs = text::count(engine.live_attempts(), "run");
            self.print(Line::caution(
                "Stopping",
                &format!("{runs}, with up to {grace} of grace; Ctrl-C again kills at once"),
            ));
        }
    }

    fn on_heartbeat(&mut self, engine: &Engine, now: Millis) {
        if self.screen.is_terminal() {
            self.screen.show(self.live.lines(engine, now));
        } else if now >= self.last_status_line + BETWEEN_STATUS_LINES {
            self.last_status_line = now;
            self.live.lines(engine, now).into_iter().for_each(|line| self.print(line));
        }
    }
}
