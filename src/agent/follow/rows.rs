//! The formats of `[metric] file`: turns the bytes of a CSV or JSON log into entries.

use encoding_rs::{Decoder, UTF_8};
use indexmap::IndexSet;
use serde_json::Value;

use super::findings::{LogEntry, NO_REWARD, topic_of_unread};
use super::json_text::{JsonRow, JsonText};
use super::numbers::{self, has_decimal_comma, is_grouped, without_group_spaces};
use crate::agent::protocol::{listed, python_json, quoted};
use crate::wire::{Metrics, Reward};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How loggers write a cell that has no value. Keras writes `NA` in an epoch without validation.
const BLANKS: [&str; 4] = ["", "NA", "None", "null"];
const LONGEST_ROW: usize = 1 << 20;
const MOST_NAMES: usize = 100;
const MOST_METRICS: usize = 256;

/// The names in `[metric] reward` and `step`.
pub struct LogColumns {
    pub reward: String,
    pub step: Option<String>,
}

enum RowFormat {
    /// No header and no JSON object has come yet. A title or a comment may come first.
    Unknown,
    Csv {
        separator: u8,
        header: Vec<String>,
    },
    Json,
}

pub struct RowParser<'a> {
    columns: &'a LogColumns,
    decoder: Decoder,
    /// The text after the last whole row.
    unfinished: String,
    skips_to_newline: bool,
    format: RowFormat,
    /// The format that the file had before it was written anew, perhaps without its header.
    former_format: RowFormat,
    object: JsonText,
    other_metrics: Metrics,
    has_decimal_commas: bool,
    /// The column names that were seen, for a hint.
    names: IndexSet<String>,
}

impl<'a> RowParser<'a> {
    pub fn new(columns: &'a LogColumns) -> Self {
        Self {
            columns,
            decoder: UTF_8.new_decoder(),
            unfinished: String::new(),
            skips_to_newline: false,
            format: RowFormat::Unknown,
            former_format: RowFormat::Unknown,
            object: JsonText::default(),
            other_metrics: Metrics::default(),
            has_decimal_commas: false,
            names: IndexSet::new(),
        }
    }

    /// Begins to read a new file under the same name.
    pub fn rewind(&mut self) {
        let former = std::mem::replace(self, Self::new(self.columns));
        self.former_format = match former.format {
            RowFormat::Unknown => former.former_format,
            known => known,
        };
    }

    /// The latest values, since the last call, of the columns of rows that have no reward.
    pub fn take_other_metrics(&mut self) -> Metrics {
        std::mem::take(&mut self.other_metrics)
    }

    /// Gives the entries of the rows that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<LogEntry> {
        let mut text = std::mem::take(&mut self.unfinished);
        text.reserve(
            self.decoder
                .max_utf8_buffer_length(bytes.len())
                .unwrap_or_default(),
        );
        let _ = self.decoder.decode_to_string(bytes, &mut text, false);
        let mut entries = self.read(&text, false);
        if self.unfinished.len() > LONGEST_ROW {
            entries.push(self.broken(
                &self.unfinished,
                "is longer than 1 MiB, or has a quote that is never closed",
            ));
            (self.unfinished, self.skips_to_newline) = (String::new(), true);
        }
        entries
    }

    /// Ends the file, so that a last row counts without its newline.
    pub fn finish(&mut self) -> Vec<LogEntry> {
        let text = std::mem::take(&mut self.unfinished) + "\n";
        let mut entries = self.read(&text, true);
        if !self.unfinished.trim().is_empty() {
            entries.push(self.broken(&self.unfinished, "has a quote that is never closed"));
        }
        self.drop_object(&mut entries);
        if matches!(self.format, RowFormat::Unknown) && self.names.contains(&self.columns.reward) {
            entries.push(LogEntry::dropped(NO_REWARD, self.hint()));
        }
        entries
    }

    /// The entries of a last line that has no newline, if it ends a JSON object and so is whole.
    pub fn last_objects(&mut self) -> Vec<LogEntry> {
        let line = std::mem::take(&mut self.unfinished);
        let mut entries = Vec::new();
        if self.is_json(line.trim()) {
            self.json_line(line.trim(), &mut entries);
        }
        entries.retain(|entry| entry.value.is_some());
        entries
    }

    /// Why there was no entry.
    pub fn hint(&self) -> String {
        let LogColumns { reward, step } = self.columns;
        let (key, missing) = match (step, &self.format) {
            _ if self.names.is_empty() => return "the file of `metric.file` has no rows".into(),
            _ if !self.names.contains(reward) => ("reward", reward),
            (Some(step), RowFormat::Unknown) => ("step", step),
            _ => return format!("no row of `metric.file` has a value for `{reward}`"),
        };
        format!(
            "`metric.{key}` is `{missing}`, but the file's columns are {}",
            listed(&self.names)
        )
    }

    fn read(&mut self, mut text: &str, is_end: bool) -> Vec<LogEntry> {
        let mut entries = Vec::new();
        while (self.skips_to_newline || !matches!(self.format, RowFormat::Csv { .. }))
            && let Some((line, rest)) = text.split_once(['\n', '\r'])
        {
            if std::mem::take(&mut self.skips_to_newline) {
                text = rest;
                continue;
            }
            if self.is_json(line.trim()) {
                self.json_line(line.trim(), &mut entries);
            } else if self.is_row_of_former_file(line) {
                self.format = std::mem::replace(&mut self.former_format, RowFormat::Unknown);
                break;
            } else {
                self.look_for_header(line.trim_matches(' '));
            }
            text = rest;
        }
        if self.skips_to_newline {
            text = "";
        } else if let RowFormat::Csv { separator, .. } = self.format {
            text = &text[self.records(text, separator, is_end, &mut entries)..];
        }
        self.unfinished = text.to_owned();
        entries
    }

    fn is_json(&self, line: &str) -> bool {
        match self.format {
            RowFormat::Csv { .. } => false,
            RowFormat::Json => true,
            RowFormat::Unknown => {
                self.object.is_begun()
                    || matches!(line, "[" | "]")
                    || line.trim_start_matches(['[', ' ']).starts_with('{')
            }
        }
    }

    /// Reads objects, whether each has a line of its own, is indented, or is an item of a list.
    fn json_line(&mut self, line: &str, entries: &mut Vec<LogEntry>) {
        if line.starts_with('{') && !self.object.expects_value() {
            self.drop_object(entries);
        }
        let mut rest = line;
        loop {
            if !self.object.is_begun() {
                rest = rest.trim_start_matches(['[', ']', ',', ' ']);
                if !rest.starts_with('{') {
                    return entries.extend(self.not_json(rest));
                }
            }
            let Some(after) = self.object.push(rest) else {
                break;
            };
            let text = self.object.take();
            self.whole_object(&text, entries);
            rest = after;
        }
        if !self.object.can_go_on() {
            self.drop_object(entries);
        }
    }

    fn drop_object(&mut self, entries: &mut Vec<LogEntry>) {
        let text = self.object.take();
        entries.extend(self.not_json(&text));
    }

    fn not_json(&self, text: &str) -> Option<LogEntry> {
        text.contains(&self.columns.reward)
            .then(|| self.broken(text, "is not one JSON object of at most 32 MiB"))
    }

    /// An object is one row. If it has no reward, the objects of a list in it may be the rows.
    fn whole_object(&mut self, text: &str, entries: &mut Vec<LogEntry>) {
        let Ok(Value::Object(fields)) = python_json(text.as_bytes()) else {
            return entries.extend(self.not_json(text));
        };
        let reward = &self.columns.reward;
        let top = JsonRow::of(&fields);
        entries.extend(self.json_row(&top, text));
        if top.has(reward) {
            return;
        }
        let tables = top.tables.iter().map(|(path, items)| {
            let rows = items.iter().filter_map(Value::as_object).map(JsonRow::of);
            (
                path,
                Vec::from_iter(rows.map(|row| self.named_as_asked(path, row))),
            )
        });
        let (with_reward, others): (Vec<_>, Vec<_>) =
            tables.partition(|(_, rows)| rows.iter().any(|row| row.has(reward)));
        if let [(first, _), (second, _), ..] = with_reward[..] {
            let text = format!(
                "the lists `{first}` and `{second}` in `metric.file` both have `{reward}`; choose \
                 one, as in `reward = \"{second}.{reward}\"`"
            );
            return entries.push(LogEntry::dropped(NO_REWARD, text));
        }
        for row in others.iter().chain(&with_reward).flat_map(|(_, rows)| rows) {
            entries.extend(self.json_row(row, text));
        }
    }

    /// In a list, a column may also be named with the list's path before it.
    fn named_as_asked<'row>(&self, list: &str, mut row: JsonRow<'row>) -> JsonRow<'row> {
        for asked in self.columns.step.iter().chain([&self.columns.reward]) {
            let short = asked
                .strip_prefix(list)
                .and_then(|rest| rest.strip_prefix('.'));
            if let Some((name, _)) = row
                .cells
                .iter_mut()
                .find(|(name, _)| Some(&**name) == short)
            {
                name.clone_from(asked);
            }
        }
        row
    }

    fn json_row(&mut self, row: &JsonRow, text: &str) -> Option<LogEntry> {
        // A script may print its settings as JSON above a CSV header.
        if row.has(&self.columns.reward) {
            self.format = RowFormat::Json;
        }
        self.note_names(row.cells.iter().map(|(name, _)| name));
        let cells = row
            .cells
            .iter()
            .map(|(name, cell)| (name.as_str(), cell.as_ref()));
        self.entry(cells.collect(), text)
    }

    /// A rotated log may go on without a header.
    fn is_row_of_former_file(&self, line: &str) -> bool {
        let RowFormat::Csv { separator, header } = &self.former_format else {
            return false;
        };
        let Some(Ok(record)) = csv_reader(line.as_bytes(), *separator).records().next() else {
            return false;
        };
        let has_reward = header.iter().zip(&record).any(|(name, cell)| {
            *name == self.columns.reward && numbers::parse::<f64>(cell).is_some()
        });
        has_reward && record.len() == header.len()
    }

    /// Reads a line that comes before a CSV's first row.
    fn look_for_header(&mut self, line: &str) {
        // Rows without a header can be many, and are not worth splitting.
        if self.names.len() > 1 && !line.contains(&self.columns.reward) {
            return;
        }
        let split = |separator| {
            let record = csv_reader(line.as_bytes(), separator)
                .records()
                .next()
                .and_then(Result::ok);
            (separator, header_names(&record.unwrap_or_default()))
        };
        let has_reward = |header: &[String]| header.contains(&self.columns.reward);
        let splits = SEPARATORS.into_iter().rev().map(split);
        let Some((separator, header)) =
            splits.max_by_key(|(_, header)| (has_reward(header), header.len()))
        else {
            return;
        };
        if has_reward(&header) || header.len() > self.names.len() {
            self.names.clear();
            self.note_names(header.iter());
        }
        if self.is_header(&header) {
            self.format = RowFormat::Csv { separator, header };
        }
    }

    fn is_header(&self, names: &[String]) -> bool {
        names.contains(&self.columns.reward)
            && self.columns.step.iter().all(|step| names.contains(step))
    }

    /// Reads the whole records of a CSV, and returns how many bytes they took.
    fn records(
        &mut self,
        text: &str,
        separator: u8,
        is_end: bool,
        entries: &mut Vec<LogEntry>,
    ) -> usize {
        // Only a record that is not whole takes in the added byte.
        let mut reader = csv_reader(std::io::Read::chain(text.as_bytes(), &b"?"[..]), separator);
        let (mut record, mut used) = (csv::StringRecord::new(), 0);
        while reader.read_record(&mut record).unwrap_or(false) {
            let Some(row) = text.get(used..reader.position().byte() as usize) else {
                break;
            };
            used += row.len();
            entries.extend(self.record(&record, row.trim(), is_end));
        }
        used
    }

    fn record(&mut self, record: &csv::StringRecord, row: &str, is_end: bool) -> Option<LogEntry> {
        let RowFormat::Csv { separator, header } = &mut self.format else {
            return None;
        };
        let (separator, header) = (*separator, std::mem::take(header));
        // A logger that appends to an old file may write its header again, with other columns.
        let names = row
            .contains(&self.columns.reward)
            .then(|| header_names(record));
        if let Some(names) = names.filter(|names| self.is_header(names)) {
            self.format = RowFormat::Csv {
                separator,
                header: names,
            };
            return None;
        }
        let entry = if row.is_empty() || row.starts_with('#') {
            None
        } else if record
            .iter()
            .skip(header.len())
            .any(|cell| !cell.is_empty())
        {
            Some(self.broken(row, "has more cells than the header"))
        } else if is_end && record.len() < header.len() {
            Some(self.broken(row, "was cut off"))
        } else {
            self.entry(header.iter().map(String::as_str).zip(record).collect(), row)
        };
        self.format = RowFormat::Csv { separator, header };
        entry
    }

    fn entry(&mut self, cells: Vec<(&str, &str)>, row: &str) -> Option<LogEntry> {
        let LogColumns {
            reward: reward_name,
            step: step_name,
        } = self.columns;
        let cell = |wanted: &str| {
            cells
                .iter()
                .find(|(name, _)| *name == wanted)
                .map_or("", |(_, cell)| *cell)
        };
        let reward = cell(reward_name);
        let has_reward = !BLANKS.contains(&reward);
        self.note_other_metrics(&cells, has_reward);
        if !has_reward {
            return None;
        }
        // Other columns may hold lists such as `64,64`, so they are no evidence.
        self.has_decimal_commas |=
            has_decimal_comma(reward) || step_name.iter().any(|name| has_decimal_comma(cell(name)));
        let wrong = |key: &str, name: &str, fault: &str| {
            let (held, row) = (quoted(cell(name)), quoted(row));
            let text = format!(
                "the column `{name}` of `metric.{key}` held {held}, which {fault}, in the row {row}"
            );
            let topic = if key == "step" {
                "step-not-a-number"
            } else {
                topic_of_unread(reward)
            };
            Some(LogEntry::dropped(topic, text))
        };
        let is_other_reward = |(name, cell): &(&str, &str)| name == reward_name && *cell != reward;
        if cells.iter().any(is_other_reward) {
            return wrong(
                "reward",
                reward_name,
                "differs from another column of that name",
            );
        }
        let number = |cell| {
            self.spelling(cell)
                .and_then(|written| numbers::parse::<f64>(&written))
        };
        let Some(value) = number(reward) else {
            let is_ambiguous = self.spelling(reward).is_none();
            let fault = if is_ambiguous {
                "may have a decimal or a thousands comma"
            } else {
                "is not one number"
            };
            return wrong("reward", reward_name, fault);
        };
        let mut step = None;
        if let Some(name) = step_name {
            step = self
                .spelling(cell(name))
                .and_then(|written| numbers::parse_step(&written));
            if step.is_none() {
                return wrong("step", name, "is no number from 0 up");
            }
        }
        let is_other = |name: &str| {
            !name.is_empty() && name != reward_name && Some(name) != step_name.as_deref()
        };
        let others = cells.iter().filter(|(name, _)| is_other(name));
        Some(LogEntry::new(
            step,
            value,
            others.filter_map(|(name, cell)| Some((name.to_string(), number(cell)?))),
        ))
    }

    /// A row with a reward carries its own metrics, and only brings those of other rows up to date.
    fn note_other_metrics(&mut self, cells: &[(&str, &str)], has_reward: bool) {
        for &(name, cell) in cells {
            let is_wanted = self.other_metrics.contains_key(name)
                || (!has_reward
                    && self.other_metrics.len() < MOST_METRICS
                    && !name.is_empty()
                    && Some(name) != self.columns.step.as_deref());
            if is_wanted
                && !cell.is_empty()
                && let Some(value) = self.spelling(cell).and_then(|text| numbers::parse(&text))
            {
                self.other_metrics.insert(name.to_owned(), Reward(value));
            }
        }
    }

    /// A cell's number with a point as its decimal mark. `None` for `1,234` where nothing tells what the comma is.
    fn spelling(&self, cell: &str) -> Option<String> {
        let cell = without_group_spaces(numbers::at(cell, 0..cell.len()));
        let is_one_comma = cell.matches(',').count() == 1 && !cell.contains('.');
        if has_decimal_comma(&cell)
            || (self.has_decimal_commas && (is_one_comma || is_grouped(&cell, &['.'])))
        {
            return Some(cell.replace('.', "").replace(',', "."));
        }
        let may_be_decimal = is_one_comma
            && matches!(
                self.format,
                RowFormat::Csv {
                    separator: b';',
                    ..
                }
            );
        (!may_be_decimal || numbers::parse::<f64>(&cell).is_none()).then_some(cell)
    }

    fn note_names<'name>(&mut self, names: impl Iterator<Item = &'name String>) {
        for name in names.filter(|name| !name.is_empty()) {
            if !self.names.contains(name)
                && (self.names.len() < MOST_NAMES || *name == self.columns.reward)
            {
                self.names.insert(name.clone());
            }
        }
    }

    fn broken(&self, row: &str, fault: &str) -> LogEntry {
        LogEntry::dropped(
            "row-broken",
            format!("the row {} in `metric.file` {fault}", quoted(row)),
        )
    }
}

fn csv_reader<Input: std::io::Read>(input: Input, separator: u8) -> csv::Reader<Input> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(input)
}

/// `numpy.savetxt` begins a header with `# `, and a quote after a space is no CSV quoting.
fn header_names(record: &csv::StringRecord) -> Vec<String> {
    record
        .iter()
        .map(|name| name.trim_start_matches("# ").trim_matches('"').to_owned())
        .collect()
}
