//! Tells a broken host from unlucky parameters, by trying a suspect host's failed runs elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use crate::study::RunId;

/// A host is suspect after this many failed runs and no success.
const SUSPECT_AFTER: usize = 3;
/// One that has had a success is suspect after this many in a row, as when it has lost a mount.
const SUSPECT_AGAIN_AFTER: usize = 8;

#[derive(Default)]
pub struct HostHealth {
    by_name: BTreeMap<String, HostRecord>,
}

#[derive(Default)]
struct HostRecord {
    has_succeeded: bool,
    /// Runs that failed here since its last success, and have not failed elsewhere too.
    failed: BTreeSet<RunId>,
    /// Those of them that were already given another try.
    retried: BTreeSet<RunId>,
    /// One of its cards has failed no run, so the failures may be those of its other cards.
    has_clean_card: bool,
    /// The study has nothing else to run, so a shorter row of failures is worth a second opinion.
    is_last_chance: bool,
    set_aside: bool,
}

impl HostRecord {
    fn is_suspect(&self) -> bool {
        let least = if self.has_succeeded && !self.is_last_chance {
            SUSPECT_AGAIN_AFTER
        } else {
            SUSPECT_AFTER
        };
        self.set_aside || (self.failed.len() >= least && !self.has_clean_card)
    }
}

impl HostHealth {
    fn record(&mut self, host: &str) -> &mut HostRecord {
        self.by_name.entry(host.to_owned()).or_default()
    }

    pub fn on_failure(&mut self, host: &str, run: RunId, has_clean_card: bool) {
        self.record(host).has_clean_card = has_clean_card;
        // Two hosts that have never succeeded may both be broken, so only a sound one clears another.
        let is_sound = self.has_succeeded(host);
        for (name, other) in &mut self.by_name {
            if is_sound && name != host {
                other.failed.remove(&run);
            }
        }
        // A run that is here for a second opinion says nothing against a sound host.
        if !is_sound
            || !self
                .by_name
                .values()
                .any(|record| record.retried.contains(&run))
        {
            self.record(host).failed.insert(run);
        }
    }

    /// Returns the hosts that this success proves to be broken.
    pub fn on_success(&mut self, host: &str, run: RunId) -> Vec<String> {
        let own = self.record(host);
        own.has_succeeded = true;
        own.is_last_chance = false;
        if !own.set_aside {
            own.failed.clear();
        }
        let proven = |record: &HostRecord| {
            !record.set_aside && record.is_suspect() && record.failed.contains(&run)
        };
        self.by_name
            .iter()
            .filter(|(_, record)| proven(record))
            .map(|(name, _)| name.clone())
            .collect()
    }

    pub fn lower_the_bar(&mut self) {
        for record in self.by_name.values_mut() {
            record.is_last_chance = record.failed.len() >= SUSPECT_AFTER;
        }
    }

    pub fn set_aside(&mut self, host: &str) {
        self.record(host).set_aside = true;
    }

    /// The runs of suspect hosts that have not been tried elsewhere yet.
    pub fn take_doubtful_failures(&mut self) -> Vec<RunId> {
        let mut runs = Vec::new();
        for record in self
            .by_name
            .values_mut()
            .filter(|record| record.is_suspect())
        {
            runs.extend(
                record
                    .failed
                    .iter()
                    .filter(|run| record.retried.insert(**run)),
            );
        }
        runs
    }

    pub fn has_doubtful_failures(&self) -> bool {
        self.by_name
            .values()
            .any(|record| record.is_suspect() && !record.failed.is_subset(&record.retried))
    }

    pub fn has_failed(&self, host: &str) -> bool {
        self.by_name
            .get(host)
            .is_some_and(|record| !record.failed.is_empty())
    }

    pub fn has_succeeded(&self, host: &str) -> bool {
        self.by_name
            .get(host)
            .is_some_and(|record| record.has_succeeded && !record.is_suspect())
    }

    pub fn is_suspect(&self, host: &str) -> bool {
        self.by_name.get(host).is_some_and(HostRecord::is_suspect)
    }

    pub fn is_set_aside(&self, host: &str) -> bool {
        self.by_name
            .get(host)
            .is_some_and(|record| record.set_aside)
    }
}
