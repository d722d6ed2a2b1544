//! Takes a Hydra command line apart, into what every run is given and what is swept.

use anyhow::bail;
use indexmap::IndexMap;

use super::entry::{Entry, is_constant};
use crate::cli::Usage;
use crate::cli::script_help;
use crate::space::Value;
use crate::spec::hydra::{Element, Override, Values};
use crate::spec::{Mode, without_placeholders};

const MULTIRUN: [&str; 3] = ["-m", "--multirun", "hydra.mode=MULTIRUN"];
const FLAGS_WITH_A_VALUE: [&str; 6] = [
    "--config-name",
    "-cn",
    "--config-path",
    "-cp",
    "--config-dir",
    "-cd",
];

/// A command whose last words are taken for Hydra's.
pub struct HydraCommand<'a> {
    /// The program and Hydra's flags. Hydra needs the overrides in one stretch, so they follow.
    pub program: Vec<&'a String>,
    pub overrides: Vec<&'a String>,
    /// `-m`, or another of its spellings.
    multirun_word: Option<&'a String>,
}

/// What a multirun asks for, in the terms of a study file.
#[derive(Default)]
pub struct Multirun {
    pub command: Vec<String>,
    pub entries: Vec<Entry>,
    pub trials: Option<String>,
    pub direction: Option<String>,
    pub parallel: Option<u32>,
}

impl<'a> HydraCommand<'a> {
    /// Reads from the end, so that the `-m` of `python -m package.app` is never reached.
    pub fn split(words: &'a [String]) -> Self {
        let is_flag = |word: &str| FLAGS_WITH_A_VALUE.contains(&word);
        let (mut flags, mut overrides, mut multirun_word) = (Vec::new(), Vec::new(), None);
        let mut rest = words;
        while let [before @ .., previous, last] = rest {
            if is_flag(previous) {
                flags.extend([last, previous]);
                rest = before;
                continue;
            }
            if MULTIRUN.contains(&last.as_str()) {
                multirun_word = Some(last);
            } else if last.split_once('=').is_some_and(|(flag, _)| is_flag(flag)) {
                flags.push(last);
            } else if Override::split(last).is_some() {
                overrides.push(last);
            } else {
                break;
            }
            rest = &rest[..rest.len() - 1];
        }
        overrides.reverse();
        Self {
            program: rest.iter().chain(flags.into_iter().rev()).collect(),
            overrides,
            multirun_word,
        }
    }

    /// A last `-m` with no override may well be a flag of another parser.
    pub fn is_multirun(&self) -> bool {
        self.multirun_word
            .is_some_and(|word| word != "-m" || !self.overrides.is_empty())
    }

    pub fn has_unread_multirun(&self) -> bool {
        self.program.iter().any(|word| *word == "--multirun")
    }

    pub fn multirun(&self, mode: Mode) -> anyhow::Result<Multirun> {
        let mut multirun = Multirun {
            command: self.program.iter().copied().cloned().collect(),
            ..Multirun::default()
        };
        // Of two overrides with one key, Hydra takes the later in the place of the earlier.
        let mut entries = IndexMap::new();
        for word in &self.overrides {
            let Some(split) = Override::split(word) else {
                continue;
            };
            let refusal = |cause: String| Usage(format!("cannot read `{word}`: {cause}"));
            if word.contains("{tune.") {
                multirun.command.push(word.to_string());
                continue;
            }
            let values = Values::parse(split.value.unwrap_or_default()).map_err(refusal)?;
            if split.is_for_hydra() || split.is_deletion() {
                if values.is_sweep() {
                    bail!(refusal(
                        "only the application's own values can be swept".into()
                    ));
                }
                if !multirun.takes_over(split).map_err(refusal)? {
                    multirun.command.push(without_placeholders(word));
                }
                continue;
            }
            let values = match values {
                Values::Glob { include, exclude } => self.options(split.key, &include, &exclude)?,
                Values::Interval(_) if mode == Mode::Grid => bail!(Usage(format!(
                    "`{word}` is a range\n  = hint: list the values, or use `tune search`"
                ))),
                Values::One(only) if !is_constant(split.key, mode) => Values::Choice(vec![only]),
                other => other,
            };
            let entry = Entry {
                name: split.key.to_owned(),
                values: values.space_entry(split.prefix, mode).map_err(refusal)?,
            };
            entries.insert((split.prefix, split.key), entry);
        }
        multirun.entries = entries.into_values().collect();
        // Hydra numbers its jobs only in a multirun, and each run here is a single one.
        for key in ["job.num", "job.id"] {
            if self
                .overrides
                .iter()
                .any(|word| word.contains(&format!("{key}}}")))
            {
                multirun.command.push(format!("hydra.{key}={{tune.run}}"));
            }
        }
        Ok(multirun)
    }

    /// Only the application knows its config groups, and its help lists them.
    fn options(&self, key: &str, include: &[String], exclude: &[String]) -> anyhow::Result<Values> {
        let group = key.split('@').next().unwrap_or_default();
        let program = Vec::from_iter(self.program.iter().copied().cloned());
        let mut groups = script_help::ask(&program)?.unwrap_or_default().groups;
        let Some(mut options) = groups.swap_remove(group) else {
            bail!(Usage(format!(
                "the application's --help lists no config group `{group}` for `glob` to choose \
                 from\n  = hint: list the options: {key}=A,B"
            )));
        };
        let matches = |patterns: &[String], option: &str| {
            let mut patterns = patterns
                .iter()
                .flat_map(|pattern| glob::Pattern::new(pattern));
            patterns.any(|pattern| pattern.matches(option))
        };
        options.retain(|option| matches(include, option) && !matches(exclude, option));
        if options.is_empty() {
            bail!(Usage(format!("the `glob` matches no option of `{group}`")));
        }
        let options = options.into_iter().map(Value::Text).map(Element::Plain);
        Ok(Values::Choice(options.collect()))
    }
}

impl Multirun {
    /// Whether the override sets up Hydra's sweeper or launcher, whose work is now `tune`'s.
    fn takes_over(&mut self, setting: Override) -> Result<bool, String> {
        let value = setting.value.unwrap_or_default();
        match setting.key {
            "hydra/launcher" if !["basic", "joblib", "submitit_local"].contains(&value) => {
                return Err(
                    "the runs would start on this machine, and not where that launcher \
                            sends them\n  = hint: leave it out, and name the hosts with `--set \
                            slurm.jobs=4` or `--set 'ssh.hosts=[\"a\", \"b\"]'`"
                        .to_owned(),
                );
            }
            "hydra/sweeper" if value == "optuna" => {
                self.direction.get_or_insert_with(|| "minimize".to_owned());
            }
            "hydra.sweeper.direction" => self.direction = Some(value.to_owned()),
            "hydra.sweeper.n_trials" => self.trials = Some(value.to_owned()),
            "hydra.sweeper.n_jobs" | "hydra.launcher.n_jobs" => self.parallel = value.parse().ok(),
            key if key.starts_with("hydra.sweeper.params") => {
                return Err("write the sweep as an override of its own, such as x=1,2".to_owned());
            }
            _ => {}
        }
        let part = setting.key.split(['.', '/']).nth(1).unwrap_or_default();
        Ok(setting.is_for_hydra() && ["sweeper", "launcher", "sweep"].contains(&part))
    }
}
