//! The identity of the code that an attempt ran.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Code {
    /// The commit that is checked out; `None` outside a git repository.
    pub commit: Option<String>,
    /// Whether tracked files differ from that commit.
    pub dirty: Option<bool>,
    /// A digest of each file that the command names, by a path that is the same for every run and host.
    pub files: BTreeMap<String, String>,
}
