//! What `tune grid` and `tune search` share: each writes the study that its arguments describe,
//! and runs it.

mod axes;
mod directory;
mod entry;
pub mod hydra;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};

use self::entry::Entry;
use self::hydra::{HydraCommand, Multirun};
use super::load::{self, StudyFile};
use super::study_text::{DEFAULT_TRIALS, key, string, words};
use super::{Usage, run};
use crate::spec::{Mode, Source};

#[derive(clap::Args, Default)]
pub struct SweepFlags {
    /// Run each set of values on the seeds 0 to N-1, passed as --seed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    seeds: Option<u32>,
    /// The study directory [default: named after the command, such as train.tune]
    #[arg(long)]
    dir: Option<String>,
    #[command(flatten)]
    run: run::Flags,
}

pub struct Sweep<'a> {
    pub mode: Mode,
    /// As it was typed.
    pub trials: Option<&'a str>,
    pub flags: &'a SweepFlags,
    pub axes: &'a [String],
    pub command: &'a [String],
}

impl Sweep<'_> {
    pub fn run(&self) -> anyhow::Result<ExitCode> {
        let subcommand = match self.mode {
            Mode::Grid => "grid",
            Mode::Search | Mode::Pbt => "search",
        };
        let source = Source {
            name: format!("tune {subcommand}"),
            text: self.study_text()?,
            overrides: self.flags.run.overrides.clone(),
            ..Source::default()
        };
        let root = std::env::current_dir().context("cannot open the current folder")?;
        let script = directory::script_name(self.command);
        let mut file = StudyFile::new(source, root, Path::new(&format!("{script}.tune")))?;
        if self.mode == Mode::Search && file.spec.space.axes().next().is_none() {
            bail!(Usage(
                "there is nothing to search, since no parameter has a range\n  = hint: give one, \
                 such as lr=log:1e-4:1e-2; `tune import` reads the ranges in a Hydra config"
                    .to_owned()
            ));
        }
        if file.spec.dir.is_none() {
            let dir = directory::choose(&file, &script, subcommand);
            file = StudyFile::new(file.source, file.root, &dir)?;
        }
        run::start(file, &self.flags.run)
    }

    pub fn study_text(&self) -> anyhow::Result<String> {
        let multirun = self.multirun()?;
        let is_hydra = multirun.is_some();
        let mut multirun = multirun.unwrap_or_default();
        let command = match self.command {
            _ if is_hydra => words(&multirun.command),
            [line] if !Path::new(line).exists() => string(line),
            several => words(several),
        };
        let mut lines = vec![format!("command = {command}")];
        match (self.mode, self.trials.or(multirun.trials.as_deref())) {
            (Mode::Grid, _) => lines.push("mode = \"grid\"".to_owned()),
            (Mode::Search | Mode::Pbt, Some(trials)) => match trials.parse::<u64>() {
                Ok(count) => lines.push(format!("trials = {count}")),
                Err(_) => lines.push(format!("trials = {}", string(trials))),
            },
            (Mode::Search | Mode::Pbt, None) if self.setting("time_limit").is_some() => {}
            (Mode::Search | Mode::Pbt, None) => lines.push(format!("trials = {DEFAULT_TRIALS}")),
        }
        if let Some(direction) = &multirun.direction {
            lines.push(format!("direction = {}", string(direction)));
        }
        if let Some(dir) = &self.flags.dir {
            lines.push(format!("dir = {}", string(dir)));
        }

        let as_typed = if is_hydra { ", quote = false" } else { "" };
        let mut entries = std::mem::take(&mut multirun.entries);
        entries.extend(axes::entries(self.axes, self.mode, as_typed)?);
        lines.push("\n[space]".to_owned());
        for (position, Entry { name, values }) in entries.iter().enumerate() {
            if entries[..position].iter().any(|other| other.name == *name) {
                bail!(Usage(format!(
                    "`{name}` is given twice\n  = hint: list all its values at once: {name}=V1,V2"
                )));
            }
            lines.push(format!("{} = {values}", key(name)));
        }

        lines.push("\n[args]".to_owned());
        lines.push(match is_hydra {
            true => "style = \"hydra\"".to_owned(),
            false => "bools = \"value\"\nquote = false".to_owned(),
        });
        if let Some(count) = self.flags.seeds {
            lines.push(format!("\n[seeds]\ncount = {count}"));
        }
        if let Some(parallel) = multirun.parallel {
            lines.push(format!("\n[resources]\nparallel = {parallel}"));
        }
        Ok(lines.join("\n") + "\n")
    }

    /// `None` if the command is no Hydra multirun, or the user has said that it is not.
    fn multirun(&self) -> anyhow::Result<Option<Multirun>> {
        let has_other_style = self
            .setting("args.style")
            .is_some_and(|style| !style.contains("hydra"));
        if has_other_style || self.setting("shell").is_some() {
            return Ok(None);
        }
        let words = command_words(self.command);
        let command = HydraCommand::split(&words);
        if command.is_multirun() {
            return command.multirun(self.mode).map(Some);
        }
        if command.has_unread_multirun() {
            bail!(Usage(
                "`--multirun` is followed by a word that is neither an override nor a flag of \
                 Hydra\n  = hint: put no space after a comma, and quote a value that has one"
                    .to_owned()
            ));
        }
        Ok(None)
    }

    /// The last `--set` of this key.
    fn setting(&self, key: &str) -> Option<&String> {
        let mut settings = self.flags.run.overrides.iter();
        settings.rfind(|setting| load::key_of(setting) == key)
    }
}

/// A command that was given as one string is split as a shell would split it.
pub fn command_words(command: &[String]) -> Vec<String> {
    match command {
        [line] if !Path::new(line).exists() => shlex::split(line).unwrap_or(command.to_vec()),
        _ => command.to_vec(),
    }
}
