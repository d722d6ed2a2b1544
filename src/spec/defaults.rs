//! Today's defaults, and how a stored study's own take their place.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::Value as Json;

use super::document::{Node, Parsed, set_default};
use super::keys::{Declaration, Keys, StudyKeys};
use super::source::Defaults;

/// Scores that differ by less than a tenth of their size are not stretched over a whole unit.
const LEAST_RANGE_SHARE: f64 = 0.1;

struct KeyDefault {
    value: Json,
    /// The table without which the key has no meaning, such as `pruner`.
    optional_table: Option<&'static str>,
}

static TODAYS: LazyLock<BTreeMap<String, KeyDefault>> = LazyLock::new(|| {
    const OPTIONAL_TABLES: [&str; 6] = ["pruner", "seeds", "tasks", "confirm", "ssh", "slurm"];
    let mut defaults = BTreeMap::new();
    for key in StudyKeys::declared() {
        let optional_table = OPTIONAL_TABLES.into_iter().find(|name| *name == key.name);
        collect(key, key.name.to_owned(), optional_table, &mut defaults);
    }
    defaults
});

fn collect(
    key: &Declaration,
    path: String,
    optional_table: Option<&'static str>,
    defaults: &mut BTreeMap<String, KeyDefault>,
) {
    if let Some(value) = key.schema.get("default").cloned() {
        defaults.insert(
            path,
            KeyDefault {
                value,
                optional_table,
            },
        );
    } else if key.schema["type"] == "object" {
        for inner in key.keys {
            collect(
                inner,
                format!("{path}.{}", inner.name),
                optional_table,
                defaults,
            );
        }
    }
}

impl Default for Defaults {
    fn default() -> Self {
        Self {
            keys: TODAYS
                .iter()
                .map(|(path, key)| (path.clone(), key.value.clone()))
                .collect(),
            repeats_leaders: true,
            averages_noisy_tails: true,
            least_range_share: LEAST_RANGE_SHARE,
        }
    }
}

impl Defaults {
    /// The study file with each of these defaults written out, where today's is another.
    pub(super) fn filled_in<'a>(&self, root: &'a Node) -> Parsed<Cow<'a, Node>> {
        let mut filled = Cow::Borrowed(root);
        for (path, value) in &self.keys {
            let Some(today) = TODAYS.get(path) else {
                continue;
            };
            let is_written = path.split('.').try_fold(root, Node::get).is_some();
            let applies = today
                .optional_table
                .is_none_or(|table| root.get(table).is_some());
            if today.value != *value && applies && !is_written {
                set_default(filled.to_mut(), &format!("{path}={value}"))?;
            }
        }
        Ok(filled)
    }
}
