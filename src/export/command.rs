//! A line to paste into a shell, which repeats a run outside `tune` and leaves the stored one alone.
//! A variable stands for each secret in it.

use std::path::{Path, PathBuf};

use crate::primitives::{Secrets, run_folder};
use crate::space::Params;
use crate::spec::Hosts;
use crate::study::{Attempt, Run, Study};
use crate::view::{self, StoredStudy, normalized};
use crate::wire::{
    ConfigCopy, Hole, HoleValues, Launch, Param, Text, is_shell_name, shell_word, shell_words,
};

pub struct Pasteable {
    /// Enters the right folder and sets what a run finds in its environment.
    setup: String,
    /// The assignments of `[env]`.
    env: Vec<String>,
    command: String,
    /// The command passes the trial's values itself, and does not leave them all to `params.json`, a config file or `[env]`.
    holds_values: bool,
    remote: Option<Remote>,
}

/// An ssh host, whose files may not be here.
struct Remote {
    ssh: Vec<String>,
    /// The host's `setup`, as one shell word.
    setup: Option<String>,
}

impl Pasteable {
    /// It follows today's study file, which is the one to use after a fix. `dir` is the study directory.
    pub fn new(study: &Study, dir: &Path, run: &Run) -> Self {
        let secrets = study.spec.secrets();
        let remote = run
            .attempts
            .last()
            .and_then(|attempt| Remote::of(study, attempt, &secrets));
        let rerun = Rerun::new(
            StoredStudy {
                study,
                dir,
                argument: "",
            },
            run,
            remote.is_some(),
            &secrets,
        );
        let argv = rerun.holes.fill_all(&rerun.launch.argv);
        let mut variables = rerun.variables();
        variables.extend(card_numbering(study, run));
        variables.extend(
            argv.first()
                .filter(|_| remote.is_none())
                .and_then(|program| path_to_tune(program)),
        );
        let setup = format!("{} && {}", rerun.steps().join(" && "), variables.join(" "));
        let without_values = view::launch(study, run, &rerun.launch.folder, &Params::new());
        let holds_values =
            without_values.argv != rerun.launch.argv && rerun.launch.config.is_none();
        Self {
            setup,
            env: rerun.env(),
            command: secrets.shell_words(&argv),
            holds_values,
            remote,
        }
    }

    /// The script's own command, unless that alone would train with other values than the trial's.
    pub fn short(&self) -> Option<&str> {
        self.holds_values.then_some(&self.command)
    }

    pub fn line(&self) -> String {
        self.painted(|setup| setup.to_owned())
    }

    /// The line with `paint` applied to all that comes before the script's own command.
    pub fn painted(&self, paint: impl Fn(&str) -> String) -> String {
        let setup = [std::slice::from_ref(&self.setup), &self.env]
            .concat()
            .join(" ");
        let Some(remote) = &self.remote else {
            return format!("{} {}", paint(&setup), self.command);
        };
        let first = remote.setup.as_ref().map(|lines| format!("eval {lines}; "));
        let script = format!("{}{setup} {}", first.unwrap_or_default(), self.command);
        format!("{} {}", shell_words(&remote.ssh), shell_word(&script))
    }
}

impl Remote {
    fn of(study: &Study, attempt: &Attempt, secrets: &Secrets) -> Option<Self> {
        let Hosts::Ssh(ssh) = &study.spec.hosts else {
            return None;
        };
        let host = ssh
            .hosts
            .iter()
            .find(|host| host.name == attempt.host && host.name != "local")?;
        let words = [
            &["ssh".to_owned()],
            ssh.options.as_slice(),
            &["--".to_owned(), host.name.clone()],
        ]
        .concat();
        Some(Self {
            ssh: words,
            setup: host
                .setup
                .as_ref()
                .map(|lines| secrets.shell_word(lines.trim())),
        })
    }
}

/// A run's launch with a folder of its own. Paths are those of the host where it will run.
struct Rerun<'a> {
    run: &'a Run,
    secrets: &'a Secrets,
    launch: Launch,
    holes: HoleValues,
    study_dir: PathBuf,
    /// The stored `params.json` will not do if it names the stored folder, or was never written.
    needs_own_params: bool,
    /// The text of the copy of the config file that the run's latest attempt got.
    stored_config: Option<ConfigCopy>,
}

impl<'a> Rerun<'a> {
    fn new(stored: StoredStudy, run: &'a Run, is_remote: bool, secrets: &'a Secrets) -> Self {
        let study = stored.study;
        let folder = run.folder().replacen("runs", "reruns", 1);
        let launch = view::launch(study, run, &folder, view::params_to_repeat(study, run));
        let recorded = view::recorded_holes(stored, run);
        // On this machine the study may have moved since. Of another host only what the attempt recorded is known.
        let (root, study_dir) = match is_remote {
            false => (
                view::code_root(study, run, stored.dir),
                stored.dir.to_owned(),
            ),
            true => (
                recorded.root.clone(),
                normalized(&recorded.dir.join("../..")),
            ),
        };
        let names_folder =
            |param: &Param| matches!(param, Param::Text(text) if text.mentions(Hole::Dir));
        let needs_own_params = launch.params.values().any(names_folder) || run.attempts.is_empty();
        let stored_config = run.attempts.last().and_then(|_| {
            let folder = run.folder();
            let given = study.run_params(run);
            let facts = run.facts(&folder, &given);
            let copy = study.spec_of(run).launch(facts).config?;
            let text = Text::literal(recorded.fill(&copy.text));
            Some(ConfigCopy { text, ..copy })
        });
        let dir = study_dir.join(folder);
        let params_dir = if needs_own_params {
            dir.clone()
        } else {
            study_dir.join(run.folder())
        };
        let holes = HoleValues {
            dir,
            params: params_dir.join(run_folder::PARAMS),
            root,
            attempt: 1,
            ..recorded
        };
        Self {
            run,
            secrets,
            launch,
            holes,
            study_dir,
            needs_own_params,
            stored_config,
        }
    }

    fn workdir(&self) -> PathBuf {
        normalized(&self.launch.filled_workdir(&self.holes))
    }

    /// An absolute path as a shell word, shortened with `$PWD` where it can be.
    fn word(&self, path: &Path) -> String {
        match path.strip_prefix(self.workdir()) {
            Ok(inside) => format!("\"$PWD\"/{}", shell_word(&inside.to_string_lossy())),
            Err(_) => shell_word(&path.to_string_lossy()),
        }
    }

    fn steps(&self) -> Vec<String> {
        let output = &self.holes.dir;
        let workdir = self.workdir();
        let at = |command: &str, path: &Path| {
            format!("{command} {}", shell_word(&path.to_string_lossy()))
        };
        let mut steps = match output.strip_prefix(&workdir) {
            _ if workdir.starts_with(output) => vec![at("mkdir -p", &workdir), at("cd", &workdir)],
            inside => vec![at("cd", &workdir), at("mkdir -p", inside.unwrap_or(output))],
        };
        if self.needs_own_params {
            let json = self.launch.params_line(&self.holes);
            steps.push(format!(
                "printf %s {} > {}",
                self.secrets.shell_word(&json),
                self.word(&self.holes.params)
            ));
        }
        steps.extend(
            self.launch
                .config
                .as_ref()
                .map(|config| self.config_step(config)),
        );
        steps
    }

    /// A config file is too long for a line to paste, so the stored copy is used if only the folder differs from it.
    fn config_step(&self, config: &ConfigCopy) -> String {
        let wanted = self.holes.fill(&config.text);
        let path = self.holes.dir.join(&config.path);
        let stored_folder = format!("/{}", self.run.folder());
        let own_folder = format!("/{}", self.launch.folder);
        let is_plain = stored_folder
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "/-_=.".contains(letter));
        let suits = |stored: &&ConfigCopy| {
            self.holes
                .fill(&stored.text)
                .replace(&stored_folder, &own_folder)
                == wanted
        };
        let print = match self
            .stored_config
            .as_ref()
            .filter(|_| is_plain)
            .filter(suits)
        {
            Some(stored) => {
                let script = format!("s|{}|{own_folder}|g", stored_folder.replace('.', "[.]"));
                let stored_path = self.study_dir.join(self.run.folder()).join(&stored.path);
                format!("sed {} {}", shell_word(&script), self.word(&stored_path))
            }
            None => format!("printf %s {}", self.secrets.shell_word(&wanted)),
        };
        // The files that the copy includes lie around the stored one, if the run has started.
        let stored = self
            .study_dir
            .join(self.run.folder())
            .join(run_folder::config(""));
        let includes = match self.stored_config {
            Some(_) => format!(
                "{{ cp -R {} {} || :; }} && ",
                self.word(&stored),
                self.word(&self.holes.dir)
            ),
            None => String::new(),
        };
        let folder = self.word(path.parent().unwrap_or(&path));
        format!(
            "mkdir -p {folder} && {includes}{print} > {}",
            self.word(&path)
        )
    }

    /// Every variable that a run is promised but `TUNE_SOCKET`, without which reporting does nothing.
    fn variables(&self) -> Vec<String> {
        let mut variables = vec![
            format!("TUNE_DIR={}", self.word(&self.holes.dir)),
            format!("TUNE_PARAMS={}", self.word(&self.holes.params)),
            format!(
                "TUNE_TRIAL={} TUNE_SEED={} TUNE_ATTEMPT=1",
                self.run.trial, self.run.seed
            ),
            format!("TUNE_DEVICE={}", self.holes.device),
        ];
        if !self.launch.env.contains_key("PYTHONPATH") {
            variables.push(format!(
                "PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{}",
                self.client()
            ));
        }
        variables
    }

    fn client(&self) -> String {
        self.word(&self.study_dir.join("client"))
    }

    fn env(&self) -> Vec<String> {
        let assignment = |(name, value): (&String, &Text)| {
            let client = if name == "PYTHONPATH" {
                format!(":{}", self.client())
            } else {
                String::new()
            };
            self.secrets.shell_assignment(name, &self.holes.fill(value)) + &client
        };
        let program =
            (!self.launch.env.keys().all(|name| is_shell_name(name))).then(|| "env".to_owned());
        program
            .into_iter()
            .chain(self.launch.env.iter().map(assignment))
            .collect()
    }
}

/// With `mask = false` a device's number means the run's card only among the cards that the run saw, in their order.
/// A Slurm job's cards are left alone, since the line may be pasted into another job that was given others.
fn card_numbering(study: &Study, run: &Run) -> Option<String> {
    let place = &run.attempts.last()?.place;
    if study.spec.resources.mask
        || place.gpus.is_empty()
        || matches!(study.spec.hosts, Hosts::Slurm(_))
    {
        return None;
    }
    Some(match &place.visible_devices {
        Some(mask) => format!("CUDA_VISIBLE_DEVICES={}", shell_word(mask)),
        None => "CUDA_DEVICE_ORDER=PCI_BUS_ID".to_owned(),
    })
}

/// A script that is not Python may call `tune report`, which the user's `PATH` need not have.
fn path_to_tune(program: &str) -> Option<String> {
    let is_on_path = std::env::split_paths(&std::env::var_os("PATH")?)
        .any(|folder| folder.join("tune").is_file());
    let is_python = Path::new(program)
        .file_name()?
        .to_string_lossy()
        .starts_with("python");
    let binary = std::env::current_exe()
        .ok()
        .filter(|_| !is_on_path && !is_python)?;
    Some(format!(
        "PATH=\"$PATH\":{}",
        shell_word(&binary.parent()?.to_string_lossy())
    ))
}
