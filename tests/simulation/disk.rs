//! What outlives a simulated `tune`: the curves that it stored, and the run folders on each host.

use std::collections::BTreeMap;

use tune::journal::curves;
use tune::wire::{AttemptId, Report, RunId};

use crate::script::Script;

#[derive(Default)]
pub struct Disk {
    curves: BTreeMap<RunId, String>,
    /// Hosts share no file system.
    folders: BTreeMap<(String, RunId), Folder>,
    latest_host: BTreeMap<RunId, String>,
}

/// A script saves a checkpoint with each report, and goes on from it whatever values it is given.
#[derive(Clone)]
pub struct Folder {
    pub begun_by: u32,
    last_used_by: u32,
    trained: Script,
    pub saved: usize,
    pub has_finished: bool,
}

impl Disk {
    /// Keeps or replaces the folder as an agent does. In a kept one, the script scores what the checkpoint does.
    pub fn enter(
        &mut self,
        host: &str,
        attempt: AttemptId,
        may_resume: bool,
        script: &mut Script,
    ) -> Folder {
        let (number, key) = (attempt.number, (host.to_owned(), attempt.run));
        let kept = self
            .folders
            .remove(&key)
            .filter(|folder| may_resume && folder.last_used_by + 1 >= number);
        let trained = script.clone();
        let fresh = Folder {
            begun_by: number,
            last_used_by: number,
            trained,
            saved: 0,
            has_finished: false,
        };
        let folder = Folder {
            last_used_by: number,
            ..kept.unwrap_or(fresh)
        };
        if let Some(&(_, reward)) = folder
            .trained
            .reports
            .first()
            .filter(|_| folder.begun_by != number)
        {
            script.reports.retain(|_| !folder.has_finished);
            script
                .reports
                .iter_mut()
                .for_each(|report| report.1 = reward);
            script.finish = script
                .finish
                .map(|_| reward + 0.5)
                .filter(|_| !folder.has_finished);
        }
        self.latest_host.insert(attempt.run, host.to_owned());
        self.folders.insert(key, folder.clone());
        folder
    }

    pub fn folder(&mut self, run: RunId) -> &mut Folder {
        self.folders
            .get_mut(&(self.latest_host[&run].clone(), run))
            .unwrap()
    }

    pub fn append(&mut self, run: RunId, lines: &[impl serde::Serialize]) {
        let lines = lines
            .iter()
            .map(|line| serde_json::to_string(line).unwrap() + "\n");
        self.curves.entry(run).or_default().extend(lines);
    }

    pub fn end_attempt(&mut self, run: RunId) {
        self.curves.entry(run).or_default().push('\n');
    }

    pub fn curve(&self, run: RunId) -> Vec<Report> {
        curves::parse(self.curves.get(&run).map_or(&[][..], String::as_bytes)).unwrap()
    }
}
