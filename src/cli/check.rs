//! `tune check`: tries a study's first run, and says what a real study would do with it.

use std::process::ExitCode;
use std::time::Duration;

use super::load::{self, StudyFile};
use super::probe::candidate::Candidate;
use super::probe::names::{self, Fitness};
use super::probe::{Interrupted, Probe, candidates, written};
use super::reading::{self, Named};
use crate::primitives::Report;
use crate::spec::{Direction, Mode, Restarts, Spec};
use crate::study::named_metrics;
use crate::terminal::page::{Page, Tone};
use crate::view::text;
use crate::wire::ReportSource;

const SHOWN_REPORTS: usize = 5;
const SHOWN_CANDIDATES: usize = 3;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// The run goes on this long after its first report, for a few more to come.
const AFTER_FIRST_REPORT: Duration = Duration::from_millis(1500);
/// A run that has shown a score for this long, and had none read, is not going to.
const AFTER_UNREAD_SCORES: Duration = Duration::from_secs(5);
/// A figure of training may well be printed for a while before the first report is due.
const AFTER_OTHER_FIGURES: Duration = Duration::from_secs(30);
const UNREAD_SCORES: usize = 3;
/// A step this many times another is no longer about the same.
const FAR: f64 = 2.0;

/// Run one trial until its first reports, and show what was passed, read and written. Nothing is stored
#[derive(clap::Args)]
#[command(after_help = "It exits with 1 if a real study would fail.

Examples:
  tune check study.toml
  tune check study.toml --timeout 20m")]
pub struct CheckArgs {
    #[command(flatten)]
    study: Named,
    /// Override a key of the study file, such as resources.gpus=none
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<String>,
    /// Wait this long for the first report [default: 2m, or less if scores go by unread]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
}

fn duration(word: &str) -> Result<Duration, humantime::DurationError> {
    let seconds = word.parse().map(Duration::from_secs);
    seconds.or_else(|_| humantime::parse_duration(word))
}

pub fn execute(args: CheckArgs) -> anyhow::Result<ExitCode> {
    let file = load::study_file(&args.study.study, &args.overrides)?;
    let probe = watch(&file, args.timeout)?;
    let verdict = verdict(&file.spec, &probe);
    reading::print(|page| {
        write_command(page, &probe);
        write_reports(page, &probe);
        if !has_score(&probe) || probe.failure().is_some() {
            write_output(page, &probe);
        }
        if !has_score(&probe) {
            write_candidates(page, &file.spec, &candidates::find(&probe));
        }
        page.gap();
        match written::advice(&probe) {
            Some(advice) => page.say(0, Tone::Warning, &text::printable(&advice)),
            None => page.say(0, Tone::Plain, "It wrote no other file in the project."),
        }
        page.gap();
        match &verdict {
            Ok(outlook) => page.say(0, Tone::Good, outlook),
            Err(fault) => page.say(0, Tone::Bad, &text::printable(&probe.secrets.hide(fault))),
        }
    })?;
    match (probe.interruption, verdict) {
        (Some(signal), _) => Err(Interrupted(signal).into()),
        (None, Ok(_)) => Ok(ExitCode::SUCCESS),
        (None, Err(_)) => Ok(ExitCode::FAILURE),
    }
}

fn watch(file: &StudyFile, timeout: Option<Duration>) -> anyhow::Result<Probe> {
    let mut deadline = timeout.unwrap_or(DEFAULT_TIMEOUT);
    let mut first_report = None;
    Probe::run(file, &mut |probe| {
        if has_score(probe) {
            return probe.age() > *first_report.get_or_insert(probe.age()) + AFTER_FIRST_REPORT;
        }
        if timeout.is_none() && !scores_at_its_end(&file.spec, probe) {
            if file.spec.mode == Mode::Grid && reads_nothing(&file.spec) {
                deadline = deadline.min(AFTER_UNREAD_SCORES);
            }
            for found in candidates::find(probe) {
                if let Some(patience) = patience(&found, &file.spec.metric.source) {
                    deadline = deadline.min(probe.age() + patience);
                }
            }
        }
        probe.age() > deadline
    })
}

/// How much longer to wait for a report, now that these values have gone by unread. `None` if they
/// are no sign of a fault, as a training loss is not while the study waits for a validation.
fn patience(found: &Candidate, source: &ReportSource) -> Option<Duration> {
    let wanted = match (source, &found.source) {
        (ReportSource::Socket, _) => "",
        (ReportSource::Pattern { pattern, .. }, _) => &pattern.replace(r"\b", " "),
        // A logger may hold its file back long after the same numbers have been printed.
        (_, ReportSource::Pattern { .. }) => return None,
        (ReportSource::Tensorboard(name) | ReportSource::File { reward: name, .. }, _) => name,
    };
    let fitness = found.fitness();
    let is_for_later = names::is_held_out(wanted) && !fitness.is_held_out();
    if fitness == Fitness::Unknown || found.count < UNREAD_SCORES || is_for_later {
        None
    } else if fitness.is_an_aim() || names::resembles(wanted, &found.name) {
        Some(AFTER_UNREAD_SCORES)
    } else {
        Some(AFTER_OTHER_FIGURES)
    }
}

fn has_score(probe: &Probe) -> bool {
    !probe.reports.is_empty() || probe.finish.is_some()
}

fn reads_nothing(spec: &Spec) -> bool {
    spec.metric.source == ReportSource::Socket
}

/// A Hydra application and a function give their score by returning it.
fn scores_at_its_end(spec: &Spec, probe: &Probe) -> bool {
    let mut words = probe.started.iter().flat_map(|started| &started.command);
    reads_nothing(spec) && (probe.is_hydra() || words.any(|word| word == "tune_client"))
}

/// What to expect of the study, or why it would fail.
fn verdict(spec: &Spec, probe: &Probe) -> Result<&'static str, String> {
    let would_fail = |cause: &str| Err(format!("A real study would fail: {cause}"));
    if let Some(cause) = probe.unreadable.clone().or(probe.failure()) {
        return would_fail(&cause);
    }
    if let Some(cause) = fault_in_steps(spec, probe).or(missing_metric(spec, probe)) {
        return would_fail(&cause);
    }
    let last_score = probe.finish.or(probe.reports.last().map(|report| report.1));
    let hint = probe.ended.as_ref().and_then(|ended| ended.hint.as_ref());
    let hint = hint.map(|hint| format!(": {hint}")).unwrap_or_default();
    match last_score {
        Some(score) if probe.has_completed() && !score.0.is_finite() => {
            would_fail(&format!("the run's score is {}", score.0))
        }
        Some(_) => Ok("The study is ready to run."),
        None if spec.mode == Mode::Grid && reads_nothing(spec) => {
            Ok("The grid is ready to run. Without reports it will have no scores.")
        }
        None if probe.has_completed() => would_fail(&format!("the run ended with no report{hint}")),
        None if scores_at_its_end(spec, probe) => Ok(
            "The study is ready to run. Its score is returned at the end, which was not awaited.",
        ),
        None => Err(format!(
            "A real study would fail, unless its first report comes later, which `--timeout 20m` \
             would wait for. Nothing was read in {} seconds{hint}",
            probe.age().as_secs()
        )),
    }
}

fn fault_in_steps(spec: &Spec, probe: &Probe) -> Option<String> {
    let steps = probe.reports.iter().map(|report| report.0.as_f64());
    let (last, highest) = (steps.clone().next_back()?, steps.reduce(f64::max)?);
    if let Some(pruner) = &spec.pruner
        && highest >= FAR * pruner.max_step.as_f64()
    {
        return Some(format!(
            "the run has reached step {highest}, but `[pruner] max_step` is {}. Give it in the \
             unit of the reports.",
            pruner.max_step
        ));
    }
    let is_scored_by_reports = probe.has_completed() && probe.finish.is_none();
    let has_started_again = FAR * last < highest && spec.metric.restarts == Restarts::Ask;
    (is_scored_by_reports && has_started_again).then(|| {
        format!(
            "the run reported step {last} after step {highest}. Number the steps through all \
             phases, or set `[metric] restarts`."
        )
    })
}

fn missing_metric(spec: &Spec, probe: &Probe) -> Option<String> {
    let name = named_metrics(&spec.metric).find(|name| !probe.metric_names.contains(*name))?;
    let cause = format!("`[metric]` names `{name}`, but the run ended without reporting it");
    probe.has_completed().then_some(cause)
}

fn write_command(page: &mut Page, probe: &Probe) {
    if let Some(started) = &probe.started {
        page.heading("Command");
        page.whole_line(2, &probe.secrets.shell_words(&started.command));
    }
}

fn write_reports(page: &mut Page, probe: &Probe) {
    if !probe.reports.is_empty() {
        page.heading(&format!(
            "Read {}",
            text::count(probe.reports.len(), "report")
        ));
    }
    for Report(step, reward, metrics) in probe.reports.iter().take(SHOWN_REPORTS) {
        let mut line = format!("step {step}  reward {}", reward.0);
        for (name, value) in metrics.iter().flat_map(|metrics| metrics.iter()) {
            line += &format!("  {name} {}", value.0);
        }
        page.cut_line(2, &text::printable(&line));
    }
    if let Some(score) = probe.finish {
        page.heading(&format!("Final score: {}", score.0));
    }
    for doubt in probe.doubts.values() {
        page.say(
            2,
            Tone::Warning,
            &text::printable(&format!("warning: {doubt}")),
        );
    }
}

fn write_output(page: &mut Page, probe: &Probe) {
    let lines = probe.last_lines();
    if !lines.is_empty() {
        page.heading("Its last output");
    }
    for line in lines {
        page.cut_line(2, &line);
    }
}

fn write_candidates(page: &mut Page, spec: &Spec, candidates: &[Candidate]) {
    let has_score = candidates
        .iter()
        .any(|found| found.fitness() != Fitness::Unknown);
    let likely = candidates
        .iter()
        .filter(|found| !has_score || found.fitness() != Fitness::Unknown);
    for found in likely.take(SHOWN_CANDIDATES) {
        let name = text::printable(&found.name);
        page.heading(&format!("To read `{name}` from {}:", found.place()));
        for line in found.table() {
            page.whole_line(2, &text::printable(&line));
        }
        if found.is_outside {
            let advice = "Its file must be in the run's folder: give the script {tune.dir} as its \
                          log folder, or set `workdir = \"{tune.dir}\"` under [run].";
            page.say(2, Tone::Plain, &format!("# {advice}"));
        }
        let is_loss = found.fitness().direction() == Some(Direction::Minimize);
        if is_loss && spec.direction != Direction::Minimize {
            page.whole_line(
                2,
                "# Put `direction = \"minimize\"` at the top of the file.",
            );
        }
    }
}
