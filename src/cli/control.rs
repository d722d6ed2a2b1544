//! What the commands that steer a study have in common: a request goes to its `tune`, or else straight to its journal.

use std::path::Path;
use std::process::ExitCode;

use super::Usage;
use super::run::earlier;
use crate::assessment::Assessment;
use crate::engine::{self, ControlAnswer, ControlRequest, Output, StudyRequest};
use crate::folders::best_link;
use crate::journal::{self, Journal, JournalError, Lock, requests};
use crate::runtime::Store;
use crate::study::{Record, Study};
use crate::view::text;

/// Others may take and leave the study in between, but not for ever.
const MOST_TRIES: usize = 20;

pub struct Done {
    pub text: String,
    pub is_running: bool,
}

/// `None` if the study is not running. A refusal is a `Usage`.
pub fn ask(dir: &Path, request: &ControlRequest) -> anyhow::Result<Option<String>> {
    requests::check_may_steer(dir)?;
    Ok(requests::send::<ControlAnswer>(dir, request)?
        .transpose()
        .map_err(Usage)?)
}

/// Keep it from before reading the study until the request that rests on that has been answered.
pub fn wait_for_turn(dir: &Path) -> Result<Lock, JournalError> {
    requests::check_may_steer(dir)?;
    Lock::wait_for_turn(dir)
}

/// Carries out the request, whether or not the study is running.
pub fn carry_out(dir: &Path, request: &ControlRequest) -> anyhow::Result<Done> {
    let mut tries = 0;
    loop {
        if let Some(text) = ask(dir, request)? {
            return Ok(Done {
                text,
                is_running: true,
            });
        }
        tries += 1;
        match Lock::take(dir) {
            Err(JournalError::InUse { .. }) if tries < MOST_TRIES => {
                std::thread::sleep(std::time::Duration::from_millis(20))
            }
            lock => {
                let lock = lock?;
                let (journal, study) = open(dir, &lock)?;
                let start = StudyRequest {
                    source: study.source.clone(),
                    root: study.root.clone(),
                    ..Default::default()
                };
                let mut request = request.clone();
                earlier::add_to(&mut request, &study, dir).map_err(Usage)?;
                let (outputs, answer) = engine::amend(Some(study), &start, Some(request))?;
                store(dir, journal, &outputs)?;
                best_link::update(dir, &Assessment::of(&journal::read(dir)?));
                return Ok(Done {
                    text: answer.map_err(Usage)?,
                    is_running: false,
                });
            }
        }
    }
}

pub fn open(dir: &Path, lock: &Lock) -> Result<(Journal, Study), JournalError> {
    let journal::Opening { journal, study, .. } = Journal::open(dir, lock, false)?;
    Ok((
        journal,
        study.ok_or_else(|| JournalError::Empty(dir.to_owned()))?,
    ))
}

/// Writes what `engine::amend` has decided.
pub fn store(dir: &Path, journal: Journal, outputs: &[Output]) -> Result<(), JournalError> {
    let mut store = Store::new(dir, journal);
    store.write(outputs)?;
    store.close()
}

pub fn append(mut journal: Journal, records: &[Record]) -> Result<(), JournalError> {
    records.iter().for_each(|record| journal.push(record));
    journal.flush()?;
    journal.sync_job().map_or(Ok(()), |sync| sync())
}

/// Says what was done. A reader that has gone away changes nothing about that.
pub fn tell(done: &str) -> ExitCode {
    let lines: String = done
        .lines()
        .map(|line| text::printable(line) + "\n")
        .collect();
    let _ = std::io::Write::write_all(&mut std::io::stdout(), lines.as_bytes());
    ExitCode::SUCCESS
}
