//! Leaderboards, statistics and advice: numbers for display.

use crate::space::Domain;
use crate::study::Study;

/// Whether a parameter's floats have more digits than anyone chose, so that a display may round them.
pub fn is_drawn_from_range(study: &Study, name: &str) -> bool {
    let named = study.spec.space.parameters.iter().find(|parameter| parameter.name == name);
    named.is_some_and(|parameter| matches!(parameter.domain, Domain::Float { .. } | Domain::Points { .. }))
}
