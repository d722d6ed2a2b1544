//! The lines and the live area that a running study shows on stderr.

mod line;
mod live;
pub mod plan;
mod runs;
mod screen;

pub use line::Line;

use self::screen::Screen;
use crate::progress::{ProgressEvent, Reporter, StudyStatus};
use crate::study::{Millis, Study};
use crate::view::text;

/// Without a terminal, the live area becomes a line this often.
const BETWEEN_STATUS_LINES: Millis = 600_000;

pub struct ProgressDisplay {
    screen: Screen,
    /// What the user types as `STUDY`, quoted.
    argument: String,
    last_status_line: Option<Millis>,
}

impl ProgressDisplay {
    pub fn new(argument: &str) -> Self {
        let argument = text::shell_word(argument);
        Self {
            screen: Screen::open(),
            argument,
            last_status_line: None,
        }
    }

    pub fn print(&mut self, line: Line) {
        self.screen.print(line);
    }

    /// Prints how the study ended, and returns when all has been written.
    pub fn close(self, line: Line) {
        self.screen.print_last(line);
    }

    fn on_heartbeat(&mut self, status: &StudyStatus) {
        let lines = live::lines(status);
        if self.screen.is_terminal() {
            self.screen.show(lines);
        } else if status.now
            >= *self.last_status_line.get_or_insert(status.now) + BETWEEN_STATUS_LINES
        {
            self.last_status_line = Some(status.now);
            lines.into_iter().for_each(|line| self.print(line));
        }
    }
}

impl Reporter for ProgressDisplay {
    fn report(&mut self, study: &Study, event: ProgressEvent) {
        let line = match event {
            ProgressEvent::Heartbeat(status) => return self.on_heartbeat(&status),
            ProgressEvent::Slots(slots) => Some(plan::slots(&slots)),
            ProgressEvent::Waiting(what) => Some(Line::caution("Waiting", &what)),
            ProgressEvent::Note(text) => Some(Line::plain("Note", &text)),
            ProgressEvent::Warning(text) => Some(Line::caution("Warning", &text)),
            ProgressEvent::Stopping(runs) => {
                let runs = text::count(runs, "run");
                let grace = humantime::format_duration(study.spec.run.grace);
                Some(Line::caution(
                    "Stopping",
                    &format!("{runs}, with up to {grace} of grace; Ctrl-C again kills at once"),
                ))
            }
            event => runs::line(study, &event, &self.argument).map(|line| line.at(study.now)),
        };
        line.into_iter().for_each(|line| self.print(line));
    }
}
