//! `tune init`: writes a study file for a script.
//!
//! The script's help gives its flags, of which a `draft` tunes some over `ranges`. A short run
//! with the defaults then shows where the score is, and in which unit the `length` of training is.

mod draft;
mod length;
mod ranges;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};

use self::draft::{Draft, Scores};
use self::length::StepsSeen;
use super::load::{self, StudyFile};
use super::probe::candidate::Candidate;
use super::probe::names::Fitness;
use super::probe::{Interrupted, Probe, candidates, written};
use super::sweep::hydra::HydraCommand;
use super::sweep::{self, Sweep, SweepFlags};
use super::{Usage, reading, script_help, study_text};
use crate::spec::{Mode, Source, without_placeholders};
use crate::terminal::progress::Line;
use crate::view::text;

const TEMPLATE: &str = include_str!("../init.toml");
const TEMPLATE_COMMAND: &str = "\"python train.py\"";
/// This many values of a score show how it is printed, and what its step is.
const ENOUGH_VALUES: usize = 3;
/// How long a run is watched after its first sign of a score, for more values or a better score.
const WATCHED_FOR_MORE: Duration = Duration::from_secs(20);
const WATCHED_AT_MOST: Duration = Duration::from_secs(90);

/// Write a study file for a script, from its --help and a short run with its defaults
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tune init -- python ppo.py --env-id Hopper-v4
  tune init lunar.toml")]
pub struct InitArgs {
    /// The file to write, or the folder to write study.toml in. No file is ever overwritten
    #[arg(default_value = "study.toml")]
    file: PathBuf,
    /// The script's command, after `--` [default: none, which writes a plain template]
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn execute(args: InitArgs) -> anyhow::Result<ExitCode> {
    let path = if args.file.is_dir() {
        args.file.join("study.toml")
    } else {
        args.file
    };
    let name = path.to_string_lossy();
    if path.symlink_metadata().is_ok() {
        bail!(Usage(format!(
            "{name} already exists\n  = hint: name another file: tune init other.toml"
        )));
    }
    let root = load::root_of(&path)?;
    let command = sweep::command_words(&args.command);
    let study = if command.is_empty() {
        NewStudy::template(TEMPLATE_COMMAND)
    } else if HydraCommand::split(&command).is_multirun() {
        NewStudy::of_multirun(&command)?
    } else {
        NewStudy::of_script(&command, &root)?
    };
    std::fs::File::create_new(&path)
        .and_then(|mut file| file.write_all(study.text.as_bytes()))
        .with_context(|| format!("cannot write {name}"))?;
    let next = match study.to_do {
        None => format!("Start it with: {}", text::shell_words(&["tune", &name])),
        Some(to_do) => {
            let check = text::shell_words(&["tune", "check", &name]);
            format!("{to_do}, then try it with: {check}")
        }
    };
    tell(Line::good("Wrote", &format!("{name}. {next}")));
    Ok(ExitCode::SUCCESS)
}

struct NewStudy {
    text: String,
    /// What the user must do before the study can run.
    to_do: Option<&'static str>,
}

impl NewStudy {
    fn template(command: &str) -> Self {
        Self {
            text: TEMPLATE.replacen(TEMPLATE_COMMAND, command, 1),
            to_do: Some("Edit `command` and `[space]`"),
        }
    }

    fn of_multirun(command: &[String]) -> anyhow::Result<Self> {
        let has_interval = command.iter().any(|word| word.contains("interval("));
        let sweep = Sweep {
            mode: if has_interval {
                Mode::Search
            } else {
                Mode::Grid
            },
            trials: None,
            flags: &SweepFlags::default(),
            axes: &[],
            command,
        };
        Ok(Self {
            text: sweep.study_text()?,
            to_do: None,
        })
    }

    /// `root` is the study file's folder.
    fn of_script(typed: &[String], root: &Path) -> anyhow::Result<Self> {
        let literal = |word: &String| match word.contains("{tune.") {
            true => word.clone(),
            false => without_placeholders(word),
        };
        let command = Vec::from_iter(typed.iter().map(literal));
        let plain = |cause: &str| {
            tell(Line::caution(
                "Warning",
                &format!("{cause}, so this is the plain template"),
            ));
            Ok(Self::template(&study_text::words(&command)))
        };
        tell(Line::plain("Reading", "the script's --help"));
        let mut draft = match script_help::ask(&command)? {
            Ok(help) => Draft::new(&command, help),
            Err(cause) => return plain(&format!("the help cannot be read ({cause})")),
        };
        if draft.tuned().is_empty() {
            return plain("the help shows no flag that is usually tuned");
        }
        let here = std::env::current_dir().context("cannot open the current folder")?;
        draft.start_folder = pathdiff::diff_paths(&here, root).unwrap_or(here);
        let to_do = try_out(&mut draft, root)?;
        describe(&draft);
        Ok(Self {
            text: draft.text(),
            to_do,
        })
    }
}

/// Runs the draft for a moment and completes it. Returns what is left for the user to do.
fn try_out(draft: &mut Draft, root: &Path) -> anyhow::Result<Option<&'static str>> {
    tell(Line::plain(
        "Running",
        "it with its defaults, until its first scores",
    ));
    let mut probe = watch(draft, root)?;
    let found = candidates::find(&probe);
    learn(draft, &probe, found);
    if draft.starts_in_own_folder() && probe.failure().is_none() {
        tell(Line::plain(
            "Running",
            "it again in a folder of its own, where its logs can be read",
        ));
        probe = watch(draft, root)?;
    }
    if let Some(failure) = probe.failure() {
        tell(Line::bad("Failed", &failure));
        for line in probe.last_lines() {
            tell(Line::plain("", &line));
        }
        return Ok(Some("Correct `command`"));
    }
    if let Some(advice) = written::advice(&probe) {
        tell(Line::caution("Warning", &advice));
    }
    let is_unread = match draft.scores {
        Scores::Unknown(_) => true,
        _ => draft.starts_in_own_folder() && probe.reports.is_empty(),
    };
    Ok(is_unread.then_some("No score was read: say under `[metric]` where it is"))
}

fn watch(draft: &Draft, root: &Path) -> anyhow::Result<Probe> {
    let source = Source {
        name: "the new study".to_owned(),
        text: draft.text(),
        ..Source::default()
    };
    let file = StudyFile::new(source, root.to_owned(), Path::new("study.tune"))?;
    let mut deadline = WATCHED_AT_MOST;
    let probe = Probe::run(&file, &mut |probe| {
        let found = candidates::find(probe);
        let best = found
            .first()
            .filter(|best| best.fitness() != Fitness::Unknown);
        if best.is_some() || !probe.reports.is_empty() {
            deadline = deadline.min(probe.age() + WATCHED_FOR_MORE);
        }
        let is_clear = |best: &Candidate| best.fitness().is_an_aim() && best.count >= ENOUGH_VALUES;
        let has_enough = match draft.scores {
            Scores::Unknown(_) if probe.reports.is_empty() => best.is_some_and(is_clear),
            _ => probe.reports.len() >= ENOUGH_VALUES,
        };
        has_enough || probe.age() > deadline
    })?;
    match probe.interruption {
        Some(signal) => Err(Interrupted(signal).into()),
        None => Ok(probe),
    }
}

fn learn(draft: &mut Draft, probe: &Probe, mut found: Vec<Candidate>) {
    draft.steps.is_whole = probe.has_completed();
    if !probe.reports.is_empty() || probe.finish.is_some() {
        draft.scores = Scores::Reported;
        draft.steps.steps = probe
            .reports
            .iter()
            .map(|report| report.0.as_f64())
            .collect();
        draft.steps.are_counted = probe.reports.is_empty();
    } else if found
        .first()
        .is_some_and(|best| best.fitness() != Fitness::Unknown)
    {
        let best = found.swap_remove(0);
        draft.steps = StepsSeen {
            name: best.step_name.clone(),
            steps: best.steps.clone(),
            are_counted: best.steps.is_empty(),
            ..draft.steps
        };
        draft.scores = Scores::Read(best);
    } else {
        draft.scores = Scores::Unknown(found);
    }
}

fn describe(draft: &Draft) {
    let tuned = draft.tuned();
    let names = Vec::from_iter(tuned.iter().map(|tuned| tuned.flag.name.as_str())).join(", ");
    let baseline = if draft.has_baseline() {
        ", against their defaults"
    } else {
        ""
    };
    tell(Line::plain("Tuning", &format!("{names}{baseline}")));
    match &draft.scores {
        Scores::Read(found) => {
            let scoring = format!("`{}` from {}", found.name, found.place());
            tell(Line::plain("Scoring", &scoring));
            if !found.fitness().is_an_aim() {
                let doubt = "that is no figure of held-out data; if one comes later in a run, \
                             `[metric]` should read that";
                tell(Line::caution("Warning", doubt));
            }
        }
        Scores::Reported => tell(Line::plain(
            "Scoring",
            "what the script reports or returns; set `direction` if that is a loss",
        )),
        Scores::Unknown(_) => {}
    }
}

fn tell(line: Line) {
    reading::note(&line.to_string());
}
