//! The keys of a study file. Each is declared once, in `study`, and that gives its parser, its entry in the JSON
//! Schema, the hints for a misspelt or misplaced key, and its rule under an edit.

mod key;
mod schema;
mod study;
mod types;
mod unknown;

pub use key::{Declaration, EditRule, Keys};
pub use schema::json_schema;
pub use study::*;
pub use types::{Snapshot, read_direction, read_host_name, read_step, run_glob};
pub use unknown::{check_names, check_nested_names};
