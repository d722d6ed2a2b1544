//! Tells a broken host from unlucky parameters, by trying a suspect host's failed runs elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use crate::study::RunId;

/// A host is suspect after this many failed runs and no success.
const SUSPECT_AFTER: usize = 3;

#[derive(Default)]
pub struct Blame {
    by_name: BTreeMap<String, Conduct>,
}

#[derive(Default)]
struct Conduct {
    has_succeeded: bool,
    /// Runs that failed here, and have not failed elsewhere too.
    failed: BTreeSet<RunId>,
    /// Those of them that were already given another try.
    retried: BTreeSet<RunId>,
    set_aside: bool,
}

impl Conduct {
    fn is_suspect(&self) -> bool {
        self.set_aside || (!self.has_succeeded && self.failed.len() >= SUSPECT_AFTER)
    }
}

impl Blame {
    fn conduct(&mut self, host: &str) -> &mut Conduct {
        self.by_name.entry(host.to_owned()).or_default()
    }

    pub fn on_failure(&mut self, host: &str, run: RunId) {
        let others = self.by_name.iter_mut().filter(|(name, _)| *name != host);
        // Two hosts that have never succeeded may both be broken, so only a sound one clears another.
        let failed_elsewhere: Vec<_> =
            others.filter(|(_, other)| other.failed.contains(&run)).map(|(name, _)| name.clone()).collect();
        if self.conduct(host).has_succeeded {
            for name in failed_elsewhere {
                self.conduct(&name).failed.remove(&run);
            }
        } else {
            self.conduct(host).failed.insert(run);
        }
    }

    /// Returns the hosts that this success proves to be broken.
    pub fn on_success(&mut self, host: &str, run: RunId) -> Vec<String> {
        self.conduct(host).has_succeeded = true;
        let proven = |conduct: &Conduct| !conduct.set_aside && conduct.is_suspect() && conduct.failed.contains(&run);
        self.by_name.iter().filter(|(_, conduct)| proven(conduct)).map(|(name, _)| name.clone()).collect()
    }

    pub fn set_aside(&mut self, host: &str) {
        self.conduct(host).set_aside = true;
    }

    /// The runs of suspect hosts that have not been tried elsewhere yet.
    pub fn take_doubtful_failures(&mut self) -> Vec<RunId> {
        let mut runs = Vec::new();
        for conduct in self.by_name.values_mut().filter(|conduct| conduct.is_suspect()) {
            runs.extend(conduct.failed.iter().filter(|run| conduct.retried.insert(**run)));
        }
        runs
    }

    pub fn has_doubtful_failures(&self) -> bool {
        self.by_name.values().any(|conduct| conduct.is_suspect() && !conduct.failed.is_subset(&conduct.retried))
    }

    pub fn has_failed(&self, host: &str) -> bool {
        self.by_name.get(host).is_some_and(|conduct| !conduct.failed.is_empty())
    }

    pub fn has_succeeded(&self, host: &str) -> bool {
        self.by_name.get(host).is_some_and(|conduct| conduct.has_succeeded && !conduct.set_aside)
    }

    pub fn is_suspect(&self, host: &str) -> bool {
        self.by_name.get(host).is_some_and(Conduct::is_suspect)
    }

    pub fn is_set_aside(&self, host: &str) -> bool {
        self.by_name.get(host).is_some_and(|conduct| conduct.set_aside)
    }
}
