//! A run's `reports` and `metrics`, read from disk while they are written.

use std::path::Path;

use indexmap::IndexMap;
use serde::ser::{Error, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use crate::journal::curves::Curve;
use crate::primitives::{Report, Reward, RunId, Step};

/// The file has a row for each step and JSON a list for each metric, so a long curve is read
/// several times, for this many values each.
const VALUES_A_PASS: usize = 1 << 20;
/// A pass takes more values if there would otherwise be more passes than this.
const MOST_PASSES: usize = 8;

pub struct CurveForm<'a> {
    pub dir: &'a Path,
    pub run: RunId,
}

impl Serialize for CurveForm<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let curve = Curve::open(self.dir, self.run).map_err(S::Error::custom)?;
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("reports", &Rewards(&curve))?;
        fields.serialize_entry("metrics", &Metrics(&curve))?;
        fields.end()
    }
}

struct Rewards<'a>(&'a Curve);

impl Serialize for Rewards<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        let mut written = Ok(());
        let read = self.0.for_each(|Report(step, reward, _)| {
            if written.is_ok() {
                written = list.serialize_element(&(step, reward));
            }
        });
        read.map_err(S::Error::custom)?;
        written?;
        list.end()
    }
}

struct Metrics<'a>(&'a Curve);

impl Serialize for Metrics<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut counts: IndexMap<String, usize> = IndexMap::new();
        self.visit::<S>(|name, _, _| match counts.get_mut(name) {
            Some(count) => *count += 1,
            None => _ = counts.insert(name.to_owned(), 1),
        })?;
        let room = VALUES_A_PASS.max(counts.values().sum::<usize>() / MOST_PASSES);
        let mut fields = serializer.serialize_map(None)?;
        let mut counts = counts.iter().peekable();
        while counts.peek().is_some() {
            let mut columns: IndexMap<&str, Vec<(Step, Reward)>> = IndexMap::new();
            let mut held = 0;
            while let Some((name, count)) =
                counts.next_if(|(_, count)| held == 0 || held + **count <= room)
            {
                columns.insert(name, Vec::with_capacity(*count));
                held += count;
            }
            self.visit::<S>(|name, step, value| {
                if let Some(column) = columns.get_mut(name) {
                    column.push((step, value));
                }
            })?;
            for (name, column) in &columns {
                fields.serialize_entry(name, column)?;
            }
        }
        fields.end()
    }
}

impl Metrics<'_> {
    fn visit<S: Serializer>(
        &self,
        mut visit: impl FnMut(&str, Step, Reward),
    ) -> Result<(), S::Error> {
        let read = self.0.for_each(|Report(step, _, metrics)| {
            for (name, value) in metrics.iter().flat_map(|metrics| metrics.iter()) {
                visit(name, *step, *value);
            }
        });
        read.map_err(S::Error::custom)
    }
}
