//! Writes progress on its own thread, so that a stopped terminal or a full pipe cannot hold up the study.

use std::io::Write;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Line;

const UNWRITTEN_LINES: usize = 2048;

enum Update {
    Print(Line),
    Show(Vec<Line>),
}

pub struct Screen {
    /// `None` if no thread could be started.
    writer: Option<(SyncSender<Update>, JoinHandle<()>)>,
    is_terminal: bool,
    shown: Vec<Line>,
    skipped: usize,
}

impl Screen {
    pub fn open() -> Self {
        let is_terminal = console::Term::stderr().is_term()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let (sender, updates) = sync_channel(UNWRITTEN_LINES);
        let write = move || {
            if is_terminal {
                draw(&updates)
            } else {
                log(&updates)
            }
        };
        let thread = std::thread::Builder::new()
            .name("screen".to_owned())
            .spawn(write)
            .ok();
        Self {
            writer: thread.map(|thread| (sender, thread)),
            is_terminal,
            shown: Vec::new(),
            skipped: 0,
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    pub fn print(&mut self, line: Line) {
        if self.skipped > 0 && self.send(Update::Print(self.gap())) {
            self.skipped = 0;
        }
        self.skipped += usize::from(!self.send(Update::Print(line)));
    }

    /// Waits for room, so that this line is never one of those that are skipped.
    pub fn print_last(mut self, line: Line) {
        let gap = (self.skipped > 0).then(|| self.gap());
        self.skipped = 0;
        if let Some((sender, _)) = &self.writer {
            let _ = gap
                .into_iter()
                .chain([line])
                .try_for_each(|line| sender.send(Update::Print(line)));
        }
    }

    /// Replaces the live area.
    pub fn show(&mut self, lines: Vec<Line>) {
        if lines != self.shown && self.send(Update::Show(lines.clone())) {
            self.shown = lines;
        }
    }

    fn gap(&self) -> Line {
        Line::faint(
            "Skipped",
            &format!("{} lines that nothing was reading", self.skipped),
        )
    }

    fn send(&self, update: Update) -> bool {
        self.writer
            .as_ref()
            .is_some_and(|(sender, _)| sender.try_send(update).is_ok())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.writer.take() {
            if self.skipped > 0 {
                let _ = sender.send(Update::Print(self.gap()));
            }
            drop(sender);
            let _ = thread.join();
        }
    }
}

fn log(updates: &Receiver<Update>) {
    for update in updates {
        if let Update::Print(line) = update {
            let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
        }
    }
}

fn draw(updates: &Receiver<Update>) {
    let style =
        ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let area = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style);
    for update in updates {
        match update {
            Update::Print(line) => area.println(line.to_string()),
            Update::Show(lines) => {
                // Leaves room for the `^C` that the terminal echoes.
                let width = usize::from(console::Term::stderr().size().1)
                    .saturating_sub(3)
                    .max(1);
                let fitted =
                    |line: &Line| console::truncate_str(&line.to_string(), width, "…").into_owned();
                area.set_message(lines.iter().map(fitted).collect::<Vec<_>>().join("\n"));
            }
        }
    }
    area.finish_and_clear();
}
