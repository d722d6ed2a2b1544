//! A run's log on the agent's side: adding notes to it, reading it as it grows, and sending it to the coordinator.

use std::cell::Cell;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::watch;

use super::outbox::Outbox;
use crate::wire::{AttemptId, FromAgent};

const MOST_NOTES: u32 = 20;
/// When sending falls this far behind, it skips to the last `KEPT_BYTES`, so that a slot is not held for its log.
const MOST_BEHIND: u64 = 32 << 20;
const KEPT_BYTES: u64 = 1 << 20;
/// An upper bound on the JSON around a piece of a log.
const FRAME_BYTES: usize = 64;

/// Adds lines about a script's mistakes to its log, up to `MOST_NOTES` of them.
pub struct LogNotes {
    log: PathBuf,
    count: Cell<u32>,
}

impl LogNotes {
    pub fn new(log: PathBuf) -> Self {
        Self {
            log,
            count: Cell::new(0),
        }
    }

    pub fn add(&self, note: &str) {
        self.count.set(self.count.get().saturating_add(1));
        let more = match self.count.get() {
            ..MOST_NOTES => "",
            MOST_NOTES => "tune: further mistakes of this attempt are not logged\n",
            _ => return,
        };
        let log = OpenOptions::new().append(true).open(&self.log);
        let _ = log.and_then(|mut log| log.write_all(format!("tune: {note}\n{more}").as_bytes()));
    }
}

/// A file that another process appends to. It is opened for each read, so a silent run holds no descriptor.
pub struct GrowingFile {
    pub path: PathBuf,
    pub offset: u64,
}

impl GrowingFile {
    /// How many bytes are yet to be read. A file that has shrunk was written anew, and is read from its start.
    pub fn behind(&mut self) -> u64 {
        let Ok(length) = self.path.metadata().map(|found| found.len()) else {
            return 0;
        };
        if length < self.offset {
            self.offset = 0;
        }
        length - self.offset
    }

    /// Appends up to `most` bytes, and returns how many.
    pub fn read(&mut self, most: usize, bytes: &mut Vec<u8>) -> usize {
        let start = bytes.len();
        bytes.resize(start + self.behind().min(most as u64) as usize, 0);
        if bytes.len() == start {
            return 0;
        }
        let length = File::open(&self.path)
            .and_then(|file| file.read_at(&mut bytes[start..], self.offset))
            .unwrap_or(0);
        bytes.truncate(start + length);
        self.offset += length as u64;
        length
    }
}

/// The wait between two reads of a file, which is short while the file grows and longer while the run is silent.
pub struct PollInterval {
    wait: Duration,
    over: watch::Receiver<bool>,
}

impl PollInterval {
    const SHORTEST: Duration = Duration::from_millis(10);
    const LONGEST: Duration = Duration::from_millis(250);

    pub fn new(over: watch::Receiver<bool>) -> Self {
        Self {
            wait: Self::SHORTEST,
            over,
        }
    }

    /// Whether the attempt is over. A read that begins after that is the last one needed.
    pub fn is_over(&self) -> bool {
        *self.over.borrow()
    }

    pub async fn rest(&mut self, found_more: bool) {
        self.wait = if found_more {
            Self::SHORTEST
        } else {
            (self.wait * 5 / 4).min(Self::LONGEST)
        };
        let _ = tokio::time::timeout(self.wait, self.over.wait_for(|over| *over)).await;
    }
}

/// Returns once the attempt is over and its log has been sent.
pub async fn send(
    attempt: AttemptId,
    mut log: GrowingFile,
    outbox: &Outbox,
    mut pace: PollInterval,
) {
    let piece_bytes = (outbox.message_bytes() - FRAME_BYTES) / 4 * 3;
    loop {
        let (is_last, mut found_more) = (pace.is_over(), false);
        while !outbox.is_closed() && log.behind() > 0 {
            let _turn = outbox.room_for_log().await;
            let mut piece = Vec::new();
            let behind = log.behind();
            if behind > MOST_BEHIND {
                let (skipped, path) = (behind - KEPT_BYTES, log.path.display());
                let _ = writeln!(
                    piece,
                    "\ntune: {skipped} bytes came too fast to send; the host has them in {path}"
                );
                log.offset += skipped;
            } else if log.read(piece_bytes, &mut piece) == 0 {
                break;
            }
            outbox.send(&FromAgent::Log(attempt, BASE64_STANDARD.encode(piece)));
            found_more = true;
        }
        if is_last {
            return;
        }
        pace.rest(found_more).await;
    }
}
