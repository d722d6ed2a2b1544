//! Format 1 to format 2.

use super::lines::{Lines, rewrite};

/// Format 2 says whether an attempt began in an empty folder. Format 1 did not, and its attempts go
/// on from each other wherever the study keeps checkpoints.
pub fn upgrade(lines: &mut Lines) {
    rewrite(lines, "attempt_started", |attempt| {
        if let Some(place) = attempt
            .get_mut("place")
            .and_then(|place| place.as_object_mut())
        {
            place.entry("fresh").or_insert(false.into());
        }
    });
}
