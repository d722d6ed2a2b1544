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
    set_aside: bool,
}

impl HostRecord {
    fn is_suspect(&self) -> bool {
        self.set_aside
            || self.failed.len()
                >= if self.has_succeeded {
                    SUSPECT_AGAIN_AFTER
                } else {
                    SUSPECT_AFTER
                }
    }
}

impl HostHealth {
    fn record(&mut self, host: &str) -> &mut HostRecord {
        self.by_name.entry(host.to_owned()).or_default()
    }

    pub fn on_failure(&mut self, host: &str, run: RunId) {
        // Two hosts that have never succeeded may both be broken, so only a sound one clears another.
        let is_sound = self.has_succeeded(host);
        let others = self
            .by_name
            .iter_mut()
            .filter(|(name, _)| is_sound && *name != host);
        others.for_each(|(_, other)| _ = other.failed.remove(&run));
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
        own.failed.retain(|_| own.set_aside);
        let proven = |record: &HostRecord| {
            !record.set_aside && record.is_suspect() && record.failed.contains(&run)
        };
        self.by_name
            .iter()
            .filter(|(_, record)| proven(record))
            .map(|(name, _)| name.clone())
            .collect()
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
