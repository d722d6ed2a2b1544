//! The parts that several pages share: a trial's scores and parameters, a run's command, paths and warnings.

use std::path::Path;

use super::page::{Page, Tone};
use crate::export::command::Pasteable;
use crate::spec::Mode;
use crate::study::{Run, Study, Trial};
use crate::view::{self, Entry, Sample, StoredStudy, text};

/// `mean 224, std 11.2, 95% interval 210.1 to 237.9, 5 seeds`.
fn describe(sample: &Sample, seed: &str) -> String {
    let (mean, seeds) = (text::reward(sample.mean), text::count(sample.n, seed));
    let Some((std, interval)) = sample.std.zip(sample.interval()) else { return format!("{mean}, {seeds}") };
    format!("mean {mean}, std {}, 95% interval {}, {seeds}", text::reward(std), text::interval(interval))
}

/// What lies behind a trial's score, if that is more than one run.
pub fn write_samples(page: &mut Page, study: &Study, entry: &Entry) {
    if let Some(confirmed) = &entry.confirmed {
        page.say(0, Tone::Plain, &format!("Confirmed: {}", describe(confirmed, "unseen seed")));
    }
    if let Some(score) = entry.score.filter(|score| score.n > 1 || entry.confirmed.is_some()) {
        let stage = if study.spec.mode == Mode::Grid { "Grid" } else { "Search" };
        page.say(0, Tone::Plain, &format!("{stage}: {}", describe(&score, "seed")));
    }
}

/// Values keep every digit, since users copy them from here.
pub fn write_params(page: &mut Page, trial: &Trial) {
    let names: Vec<String> = trial.params.keys().map(|name| text::printable(name)).collect();
    let width = names.iter().map(|name| console::measure_text_width(name)).max().unwrap_or(0).min(page.width / 2);
    for (name, value) in names.iter().zip(trial.params.values()) {
        let name = console::pad_str(name, width, console::Alignment::Left, None);
        page.cut_line(2, &format!("{name} = {}", text::printable(&value.to_string())));
    }
}

/// The setup is faint, so that the eye finds the script's own command.
pub fn write_command(page: &mut Page, indent: usize, stored: StoredStudy, run: &Run) {
    let line = Pasteable::new(stored.study, stored.dir, run).painted(|setup| page.paint(Tone::Faint, setup));
    page.whole_line(indent, &line);
}

pub fn write_warnings(page: &mut Page, study: &Study) {
    for warning in view::warnings(study) {
        page.gap();
        page.say(0, Tone::Warning, &format!("warning: {warning}"));
    }
}

/// A path to read and to copy: relative if it lies under the current folder.
pub fn path(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    text::printable(&inside.unwrap_or(path).to_string_lossy())
}
