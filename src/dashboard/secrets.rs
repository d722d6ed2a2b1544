//! Keeps the values of `[env]` off the page, also when a script prints them.

use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::journal;
use crate::spec::{RunFacts, Spec};
use crate::study::{Event, Record, Run, Study};
use crate::view::text;
use crate::wire::Piece;

const MASK: &str = "[env]";
/// A shorter value, such as `1`, is all over any log. It is hidden only in lines that name its variable.
const SHORTEST_ANYWHERE: usize = 4;

/// Every version of the study file, since an old log may hold a value that has been edited away.
pub struct SpecHistory(Vec<Spec>);

impl SpecHistory {
    pub fn read(dir: &Path) -> std::io::Result<Self> {
        let mut specs = Vec::new();
        for line in BufReader::new(std::fs::File::open(journal::path(dir))?).split(b'\n') {
            let line = line?;
            let is_likely = memchr::memmem::find(&line, b"\"configured\"").is_some();
            if is_likely
                && let Ok(Record(_, Event::Configured { source, .. })) =
                    serde_json::from_slice(&line)
            {
                specs.extend(Spec::parse(&source));
            }
        }
        specs.dedup();
        Ok(Self(specs))
    }

    pub fn secrets(&self, study: &Study, run: &Run) -> Secrets {
        let (folder, params) = (&run.folder(), &study.trial(run.trial).params);
        let facts = RunFacts {
            trial: run.trial.0,
            run: run.id.0,
            seed: run.seed,
            confirming: false,
            task: run.task.as_deref(),
            folder,
            params,
        };
        let mut values = Vec::new();
        for (name, value) in self
            .0
            .iter()
            .chain([&*study.spec])
            .flat_map(|spec| spec.launch(facts).env)
        {
            for piece in value.0 {
                let Piece::Literal(literal) = piece else {
                    continue;
                };
                values.extend(
                    literal
                        .lines()
                        .map(|line| (name.clone(), text::printable(line.trim()))),
                );
            }
        }
        Secrets::new(values)
    }
}

/// The names and values of `[env]`. The longest value comes first, so that hiding a shorter one cannot break it up.
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub fn new(mut values: Vec<(String, String)>) -> Self {
        values.retain(|(_, value)| !value.is_empty());
        values.sort_by(|a, b| b.1.len().cmp(&a.1.len()).then(a.cmp(b)));
        values.dedup();
        Self(values)
    }

    /// `line` must already be printable, as the values are.
    pub fn hide(&self, line: &str) -> String {
        // No printable text holds this stand-in, so one value's mask cannot be taken for another value.
        const STAND_IN: &str = "\0";
        let hide_one =
            |line: String, (name, value): &(String, String)| match line.split_once(name.as_str()) {
                _ if value.len() >= SHORTEST_ANYWHERE => line.replace(value, STAND_IN),
                Some((before, after)) => {
                    format!("{before}{name}{}", after.replacen(value, STAND_IN, 1))
                }
                None => line,
            };
        self.hide_cut_value(self.0.iter().fold(line.to_owned(), hide_one))
            .replace(STAND_IN, MASK)
    }

    /// The journal has a failure's last lines cut to a length, which may leave the start of a value before the `…`.
    fn hide_cut_value(&self, line: String) -> String {
        let Some(cut) = line.strip_suffix('…') else {
            return line;
        };
        let starts = self
            .0
            .iter()
            .flat_map(|(_, value)| value.char_indices().map(|(length, _)| &value[..length]));
        let rests = starts
            .filter(|start| start.len() >= SHORTEST_ANYWHERE)
            .filter_map(|start| cut.strip_suffix(start));
        rests
            .min_by_key(|rest| rest.len())
            .map_or_else(|| line.clone(), |rest| format!("{rest}{MASK}…"))
    }
}
