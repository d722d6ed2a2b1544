//! Lays out the rungs, and judges reports at them.

use crate::spec::Spec;
use crate::study::{Ladder, Run, Scorer, Study, TrialId, Verdict};

pub fn ladder(_spec: &Spec) -> Option<Ladder> {
    todo!()
}

pub fn bracket(_ladder: &Ladder, _trial: TrialId) -> u32 {
    todo!()
}

/// The least step at which a verdict can be due; `None` for a run that is never judged again.
pub fn next_check(_study: &Study, _run: &Run, _scorer: &Scorer) -> Option<u64> {
    todo!()
}

/// The lowest verdict that the latest report makes due. The caller records it, and asks again unless it is a prune.
pub fn judge(_study: &Study, _run: &Run, _scorer: &Scorer) -> Option<Verdict> {
    todo!()
}
