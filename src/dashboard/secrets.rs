//! Finds the secrets that must stay off the page, also when a script prints them.

use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::journal;
pub use crate::primitives::Secrets;
use crate::spec::Spec;
use crate::study::{Event, Record, Run, Study};

/// The secrets of every version of the study file, since an old log may hold one that has been
/// edited away, and those that the runs have inherited.
pub struct SpecHistory(Secrets);

impl SpecHistory {
    pub fn read(dir: &Path) -> std::io::Result<Self> {
        let mut secrets = crate::export::secrets::inherited(dir);
        for line in BufReader::new(std::fs::File::open(journal::path(dir))?).split(b'\n') {
            let line = line?;
            let is_likely = memchr::memmem::find(&line, b"\"configured\"").is_some();
            if is_likely
                && let Ok(Record(_, Event::Configured { source, .. })) =
                    serde_json::from_slice(&line)
                && let Ok(spec) = Spec::parse(&source)
            {
                secrets.extend(&spec.secrets());
            }
        }
        Ok(Self(secrets))
    }

    pub fn secrets(&self, study: &Study, _: &Run) -> Secrets {
        let mut secrets = study.spec.secrets();
        secrets.extend(&self.0);
        secrets
    }
}
