//! Finds the numbers in TensorBoard's event files and in CSV or JSON-lines logs.

use std::io::Read;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::candidate::Candidate;
use super::names;
use crate::agent::follow::{read_records, tagged_values};
use crate::agent::protocol::python_json;
use crate::wire::ReportSource;

const MOST_FILES: usize = 100;
const READ_BYTES: u64 = 1 << 20;

/// The numbers of one row of a log, by their columns.
type Row = IndexMap<String, f64>;

pub fn candidates(files: &[PathBuf], is_outside: bool) -> Vec<Candidate> {
    let is_events = |path: &&PathBuf| file_name(path).contains("tfevents");
    let event_files = Vec::from_iter(files.iter().filter(is_events).take(MOST_FILES));
    let mut found = scalars(&event_files);
    for path in files.iter().filter(|path| is_log(path)).take(MOST_FILES) {
        found.extend(columns(path));
    }
    for candidate in &mut found {
        candidate.is_outside = is_outside;
    }
    found
}

fn is_log(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ["csv", "tsv", "jsonl", "ndjson", "json"]
        .iter()
        .any(|known| ending == *known)
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(path).map(|file| file.take(READ_BYTES).read_to_end(&mut bytes));
    bytes
}

fn scalars(event_files: &[&PathBuf]) -> Vec<Candidate> {
    let mut steps_by_tag = IndexMap::<String, IndexMap<&Path, Vec<f64>>>::new();
    for path in event_files {
        let folder = path.parent().unwrap_or(path);
        read_records(&start_of(path), |record| {
            let values = record.into_iter().flat_map(tagged_values);
            for value in values.filter(|value| value.scalar.is_some()) {
                let folders = steps_by_tag.entry(value.tag).or_default();
                folders.entry(folder).or_default().push(value.step as f64);
            }
        });
    }
    let mut found = Vec::new();
    for (tag, folders) in steps_by_tag {
        let is_in_several = folders.len() > 1;
        for (folder, steps) in folders {
            let name = match is_in_several {
                true => format!("{}/{tag}", file_name(folder)),
                false => tag.clone(),
            };
            found.push(Candidate {
                source: ReportSource::Tensorboard(name.clone()),
                name,
                is_outside: false,
                count: steps.len(),
                step_name: None,
                steps,
            });
        }
    }
    found
}

fn columns(path: &Path) -> Vec<Candidate> {
    let text = String::from_utf8_lossy(&start_of(path)).into_owned();
    let rows = match path.extension().unwrap_or_default().to_str() {
        Some("csv") => csv_rows(&text, b','),
        Some("tsv") => csv_rows(&text, b'\t'),
        _ => text.lines().map(json_row).collect(),
    };
    let mut rows_by_column = IndexMap::<&str, Vec<&Row>>::new();
    for row in &rows {
        for name in row.keys().filter(|name| names::step_rank(name).is_none()) {
            rows_by_column.entry(name).or_default().push(row);
        }
    }
    let candidate = |(name, rows): (&str, Vec<&Row>)| {
        let step = names::best_step(rows[0].keys().map(String::as_str));
        Candidate {
            name: name.to_owned(),
            source: ReportSource::File {
                glob: glob_for(path),
                reward: name.to_owned(),
                step: step.map(str::to_owned),
            },
            is_outside: false,
            count: rows.len(),
            step_name: step.map(str::to_owned),
            steps: rows
                .iter()
                .filter_map(|row| row.get(step?).copied())
                .collect(),
        }
    };
    rows_by_column.into_iter().map(candidate).collect()
}

/// Numbers in a file's name, such as the seed or the time, differ from run to run.
fn glob_for(path: &Path) -> String {
    let name = glob::Pattern::escape(&file_name(path));
    let is_digit = |character: char| character.is_ascii_digit();
    match (name.find(is_digit), name.rfind(is_digit)) {
        (Some(first), Some(last)) => format!("**/{}*{}", &name[..first], &name[last + 1..]),
        _ => format!("**/{name}"),
    }
}

fn csv_rows(text: &str, separator: u8) -> Vec<Row> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .comment(Some(b'#'))
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(text.as_bytes());
    let header = reader.headers().cloned().unwrap_or_default();
    let row = |record: csv::StringRecord| {
        let cells = header.iter().zip(&record);
        Row::from_iter(cells.filter_map(|(name, cell)| Some((name.to_owned(), cell.parse().ok()?))))
    };
    reader.records().flatten().map(row).collect()
}

fn json_row(line: &str) -> Row {
    let mut row = Row::new();
    if let Ok(object) = python_json(line.as_bytes()) {
        add_numbers(&mut row, "", &object);
    }
    row
}

fn add_numbers(row: &mut Row, prefix: &str, object: &serde_json::Value) {
    for (key, value) in object.as_object().into_iter().flatten() {
        match value.as_f64() {
            Some(number) => drop(row.insert(format!("{prefix}{key}"), number)),
            None => add_numbers(row, &format!("{prefix}{key}."), value),
        }
    }
}
