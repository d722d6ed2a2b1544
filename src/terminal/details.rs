//! The parts that several pages share: a trial's scores and parameters, a run's command, paths and warnings.

use std::path::Path;

use indexmap::IndexSet;

use super::page::{Page, Tone};
use super::table::{self, Column};
use crate::assessment::{Assessment, Excluded, Row};
use crate::export::command::Pasteable;
use crate::space::Params;
use crate::spec::{Aggregate, Mode};
use crate::statistics::Sample;
use crate::study::{ExpectedScore, Run, Study, Trial};
use crate::view::{self, StoredStudy, text};

/// `mean 224, std 11.2, 95% interval 210.1 to 237.9, 5 seeds`. `kind` names the first number.
fn describe(kind: &str, sample: &Sample, seed: &str) -> String {
    let mean = text::reward(sample.mean);
    let seeds = text::count(sample.n, seed);
    let Some((std, interval)) = sample.std.zip(sample.interval()) else {
        return format!("{mean}, {seeds}");
    };
    format!(
        "{kind} {mean}, std {}, 95% interval {}, {seeds}",
        text::reward(std),
        text::interval(interval)
    )
}

/// What lies behind a trial's score, if that is more than one run, and the metrics that the study file names.
pub fn write_scores(page: &mut Page, study: &Study, row: &Row) {
    let kind = if !row.tasks.is_empty() {
        "score"
    } else {
        "mean"
    };
    if let Some(confirmed) = &row.confirmed {
        page.say(
            0,
            Tone::Plain,
            &format!("Confirmed: {}", describe(kind, confirmed, "unseen seed")),
        );
    }
    let estimate = if study.estimates.is_noiseless {
        None
    } else {
        row.estimate
    };
    if let Some(ExpectedScore { mean, interval }) = estimate {
        let mean = text::reward(mean);
        let interval = text::range(interval);
        page.say(
            0,
            Tone::Plain,
            &format!("Estimate: {mean} on a fresh seed, 95% interval {interval}"),
        );
    }
    if let Some(score) = row
        .score
        .filter(|score| score.n > 1 || row.confirmed.is_some() || estimate.is_some())
    {
        let stage = if study.spec.mode == Mode::Grid {
            "Grid"
        } else {
            "Search"
        };
        page.say(
            0,
            Tone::Plain,
            &format!("{stage}: {}", describe(kind, &score, "seed")),
        );
    }
    if !row.metrics.is_empty() {
        let pairs = row
            .metrics
            .iter()
            .map(|(name, value)| format!("{name} {}", text::score(*value, None)));
        page.say(
            0,
            Tone::Plain,
            &text::printable(&format!("Metrics: {}", Vec::from_iter(pairs).join(", "))),
        );
    }
    // The trial's state says as much, where it is unfinished, pruned, killed or failed outright.
    let is_plain = matches!(
        row.excluded(),
        Some(Excluded::Unfinished | Excluded::Pruned | Excluded::Killed)
    );
    if let Some(why) = view::why_excluded(study, row)
        && !is_plain
        && row.score.is_some()
    {
        page.say(0, Tone::Warning, &format!("It cannot be the best: {why}."));
    }
    if row.is_outdated {
        let runs = row.own_runs(study).chain(row.confirmation_runs(study));
        let edits: IndexSet<String> = runs.flat_map(|run| study.edits_since(run)).collect();
        let edits = text::printable(&Vec::from_iter(edits).join(", "));
        page.say(
            0,
            Tone::Warning,
            &format!("It has results from before an edit of {edits}."),
        );
    }
}

/// The raw score on each task or environment, also on those that the configuration has no score for.
pub fn write_tasks(page: &mut Page, assessment: &Assessment, row: &Row) {
    let Some(heading) = assessment.task_parameter() else {
        return;
    };
    let names = &assessment.layout.tasks;
    let aggregate = match assessment
        .study
        .spec
        .tasks
        .as_ref()
        .map(|tasks| tasks.aggregate)
        .unwrap_or_default()
    {
        Aggregate::Mean => "mean",
        Aggregate::Iqm => "interquartile mean",
        Aggregate::Median => "median",
        Aggregate::Worst => "worst",
    };
    page.gap();
    page.say(
        0,
        Tone::Plain,
        &format!("Its score is the {aggregate} of these tasks' scores, each normalised:"),
    );
    let cells = |cell: &dyn Fn(&str) -> Option<String>| -> Vec<String> {
        names
            .iter()
            .map(|name| cell(name).unwrap_or_default())
            .collect()
    };
    let range = |name: &str| assessment.range(name, row.confirmed.is_some());
    let columns = vec![
        Column::text(heading, names.iter().cloned()),
        Column::numbers(
            "confirmed",
            cells(&|name| Some(text::reward(row.confirmed_tasks.get(name)?.mean))),
        ),
        Column::numbers(
            "runs",
            cells(&|name| Some(row.confirmed_tasks.get(name)?.n.to_string())),
        )
        .extra(),
        Column::numbers(
            "mean",
            cells(&|name| Some(text::reward(row.tasks.get(name)?.mean))),
        ),
        Column::numbers(
            "runs",
            cells(&|name| Some(row.tasks.get(name).map_or(0, |task| task.n).to_string())),
        ),
        Column::numbers(
            "counts as 0 to 1",
            cells(&|name| Some(text::range(range(name)?))),
        )
        .extra(),
    ];
    table::write(page, columns);
}

/// Values keep every digit, since users copy them from here.
pub fn write_params(page: &mut Page, params: &Params) {
    let names: Vec<String> = params.keys().map(|name| text::printable(name)).collect();
    let width = names
        .iter()
        .map(|name| console::measure_text_width(name))
        .max()
        .unwrap_or(0)
        .min(page.width / 2);
    for (name, value) in names.iter().zip(params.values()) {
        let name = console::pad_str(name, width, console::Alignment::Left, None);
        page.cut_line(
            2,
            &format!("{name} = {}", text::printable(&value.to_string())),
        );
    }
}

/// The script's own command comes first. In the whole line the setup is faint, so that the eye finds the command again.
pub fn write_command(page: &mut Page, indent: usize, stored: StoredStudy, run: &Run) {
    let pasteable = Pasteable::new(stored.study, stored.dir, run);
    if let Some(short) = pasteable.short() {
        page.whole_line(indent, short);
        page.say(
            indent,
            Tone::Faint,
            "or from any folder, with all that tune sets up for a run:",
        );
    }
    let line = pasteable.painted(|setup| page.paint(Tone::Faint, setup));
    page.whole_line(indent, &line);
}

pub fn write_warnings(page: &mut Page, assessment: &Assessment) {
    for warning in view::warnings(assessment) {
        page.gap();
        page.say(0, Tone::Warning, &format!("warning: {warning}"));
    }
}

/// A path to read and to copy: relative if it lies under the current folder.
pub fn path(path: &Path) -> String {
    let inside = std::env::current_dir()
        .ok()
        .and_then(|here| path.strip_prefix(here).ok());
    text::printable(&inside.unwrap_or(path).to_string_lossy())
}

/// How the trial's model came about, if that is more than one run of the usual length.
pub fn write_schedule(page: &mut Page, study: &Study, trial: &Trial) {
    let schedule = study.schedule(trial);
    if let Some(max_step) = trial.max_step {
        page.say(
            0,
            Tone::Plain,
            &format!("It trains to step {max_step}, and is compared only with trials that do."),
        );
    }
    if schedule.is_empty() {
        return;
    }
    page.heading("The schedule that made its model");
    let phases = || schedule.iter();
    let columns = vec![
        Column::numbers("from step", phases().map(|phase| phase.step.to_string())),
        Column::numbers("trial", phases().map(|phase| phase.trial.to_string())),
        Column::text(
            "values",
            phases().map(|phase| text::params(study, phase.params)),
        )
        .vital(),
    ];
    table::write(page, columns);
}
