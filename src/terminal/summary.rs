//! What a study prints on stdout when it ends or is interrupted.

use std::path::Path;

use crate::study::Study;

/// `argument` is what the user types as `STUDY`; `dir` is the study directory.
pub fn render(_study: &Study, _argument: &str, _dir: &Path) -> String {
    todo!()
}
