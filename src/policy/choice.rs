//! Which policy runs a study.

use super::{GridPolicy, Policy, PopulationPolicy, SearchPolicy};
use crate::sampler::EarlierStudy;
use crate::spec::Mode;
use crate::study::{Millis, Study};

/// `earlier` holds the studies of `warm_start`. The runs that had failed by `retry_failed_by` are to
/// run again.
pub fn for_study(
    study: &Study,
    earlier: Vec<EarlierStudy>,
    retry_failed_by: Option<Millis>,
) -> Box<dyn Policy> {
    match study.spec.mode {
        Mode::Search => Box::new(SearchPolicy::new(study, earlier)),
        Mode::Pbt => Box::new(PopulationPolicy::new(study)),
        Mode::Grid => Box::new(GridPolicy::new(study, retry_failed_by)),
    }
}
