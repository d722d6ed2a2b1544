//! A line to paste into a shell, which repeats a run outside `tune` and leaves the stored one alone.

use std::path::{Component, Path, PathBuf};

use crate::spec::{Hosts, RunFacts};
use crate::study::{Attempt, Purpose, Run, Study};
use crate::view::text::{shell_word, shell_words};
use crate::wire::{Hole, Launch, Param, Text};

/// PyTorch's usual port stands in for one that an agent would find.
pub const PORT: &str = "29500";

pub struct Pasteable {
    /// Enters the right folder and sets what a run finds in its environment.
    setup: String,
    /// The values of `[env]`, which only a terminal may show.
    env: Vec<String>,
    command: String,
    remote: Option<Remote>,
}

/// An ssh host, whose files may not be here.
struct Remote {
    ssh: Vec<String>,
    setup: Option<String>,
}

impl Pasteable {
    /// By today's study file, which is the one to use after a fix. `dir` is the study directory.
    pub fn new(study: &Study, dir: &Path, run: &Run) -> Self {
        let remote = run.attempts.last().and_then(|attempt| Remote::of(study, attempt));
        let rerun = Rerun::new(study, dir, run, remote.is_some());
        let argv: Vec<String> = rerun.launch.argv.iter().map(|word| rerun.fill(word)).collect();
        let mut variables = rerun.variables();
        variables.extend(argv.first().filter(|_| remote.is_none()).and_then(|program| path_to_tune(program)));
        let setup = format!("{} && {}", rerun.steps().join(" && "), variables.join(" "));
        Self { setup, env: rerun.env(), command: shell_words(&argv), remote }
    }

    /// For a page or a file that others may see.
    pub fn without_env(self) -> Self {
        Self { env: Vec::new(), ..self }
    }

    pub fn line(&self) -> String {
        self.painted(|setup| setup.to_owned())
    }

    /// The line with `paint` applied to all that comes before the script's own command.
    pub fn painted(&self, paint: impl Fn(&str) -> String) -> String {
        let setup = [std::slice::from_ref(&self.setup), &self.env].concat().join(" ");
        let Some(remote) = &self.remote else {
            return format!("{} {}", paint(&setup), self.command);
        };
        let first = remote.setup.as_ref().map(|lines| format!("eval {}; ", shell_word(lines.trim())));
        let script = format!("{}{setup} {}", first.unwrap_or_default(), self.command);
        format!("{} {}", shell_words(&remote.ssh), shell_word(&script))
    }
}

impl Remote {
    fn of(study: &Study, attempt: &Attempt) -> Option<Self> {
        let Hosts::Ssh(ssh) = &study.spec.hosts else { return None };
        let host = ssh.hosts.iter().find(|host| host.name == attempt.host && host.name != "local")?;
        let words = [&["ssh".to_owned()], ssh.options.as_slice(), &["--".to_owned(), host.name.clone()]].concat();
        Some(Self { ssh: words, setup: host.setup.clone() })
    }
}

/// A run's launch with a folder of its own. Paths are those of the host where it will run.
struct Rerun<'a> {
    run: &'a Run,
    launch: Launch,
    is_masked: bool,
    root: PathBuf,
    study_dir: PathBuf,
}

impl<'a> Rerun<'a> {
    fn new(study: &Study, dir: &Path, run: &'a Run, is_remote: bool) -> Self {
        let launch = study.spec.launch(RunFacts {
            trial: run.trial.0,
            run: run.id.0,
            seed: run.seed,
            confirming: run.purpose == Purpose::Confirm,
            task: run.task.as_deref(),
            folder: &format!("reruns/trial-{}-seed-{}", run.trial, run.seed),
            params: &study.trial(run.trial).params,
        });
        // Here the study may have moved since; of another host only what the attempt recorded is known.
        let (root, study_dir) = match run.attempts.last().filter(|_| is_remote) {
            None => (normalized(&dir.join(&study.root)), dir.to_owned()),
            Some(Attempt { place, .. }) => {
                let remote_dir = normalized(&Path::new(&place.dir).join("../.."));
                let root =
                    launch.workdir.as_ref().map_or(place.workdir.clone().into(), |_| remote_dir.join(&study.root));
                (normalized(&root), remote_dir)
            }
        };
        Self { run, launch, is_masked: study.spec.resources.mask, root, study_dir }
    }

    fn output(&self) -> PathBuf {
        self.study_dir.join(&self.launch.folder)
    }

    fn workdir(&self) -> PathBuf {
        normalized(&self.root.join(self.launch.workdir.as_ref().map(|text| self.fill(text)).unwrap_or_default()))
    }

    /// The stored `params.json` will not do if it names the stored folder, or was never written.
    fn needs_own_params(&self) -> bool {
        let names_folder = |param: &Param| matches!(param, Param::Text(text) if text.mentions(Hole::Dir));
        self.launch.params.values().any(names_folder) || self.run.attempts.is_empty()
    }

    fn params_file(&self) -> PathBuf {
        let folder = if self.needs_own_params() { self.output() } else { self.study_dir.join(self.run.folder()) };
        folder.join("params.json")
    }

    fn fill(&self, text: &Text) -> String {
        text.fill(&|hole| self.filling(hole))
    }

    fn filling(&self, hole: Hole) -> String {
        let attempt = self.run.attempts.last();
        match (hole, attempt.map_or(&[][..], |attempt| &attempt.place.gpus)) {
            (Hole::Dir, _) => self.output().display().to_string(),
            (Hole::Params, _) => self.params_file().display().to_string(),
            (Hole::Root, _) => self.root.display().to_string(),
            (Hole::Device, gpus) => device(gpus, self.is_masked),
            (Hole::Gpu, []) => "-1".to_owned(),
            (Hole::Gpu, gpus) => gpus.join(","),
            (Hole::Host, _) => attempt.map_or("local", |attempt| &attempt.host).to_owned(),
            (Hole::Port, _) => PORT.to_owned(),
        }
    }

    /// An absolute path as a shell word, shortened with `$PWD` where it can be.
    fn word(&self, path: &Path) -> String {
        match path.strip_prefix(self.workdir()) {
            Ok(inside) => format!("\"$PWD\"/{}", shell_word(&inside.to_string_lossy())),
            Err(_) => shell_word(&path.to_string_lossy()),
        }
    }

    fn steps(&self) -> Vec<String> {
        let (output, workdir) = (self.output(), self.workdir());
        let at = |command: &str, path: &Path| format!("{command} {}", shell_word(&path.to_string_lossy()));
        let mut steps = match output.strip_prefix(&workdir) {
            _ if workdir.starts_with(&output) => vec![at("mkdir -p", &workdir), at("cd", &workdir)],
            inside => vec![at("cd", &workdir), at("mkdir -p", inside.unwrap_or(&output))],
        };
        if self.needs_own_params() {
            let json = params_json(&self.launch, &|hole| self.filling(hole));
            steps.push(format!("printf %s {} > {}", shell_word(&json), self.word(&self.params_file())));
        }
        steps
    }

    /// All that a run is promised but its socket, so reporting does nothing.
    fn variables(&self) -> Vec<String> {
        let mut variables = vec![
            format!("TUNE_DIR={}", self.word(&self.output())),
            format!("TUNE_PARAMS={}", self.word(&self.params_file())),
            format!("TUNE_TRIAL={} TUNE_SEED={} TUNE_ATTEMPT=1", self.run.trial, self.run.seed),
            format!("TUNE_DEVICE={}", self.filling(Hole::Device)),
        ];
        if !self.launch.env.contains_key("PYTHONPATH") {
            variables.push(format!("PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{}", self.client()));
        }
        variables
    }

    fn client(&self) -> String {
        self.word(&self.study_dir.join("client"))
    }

    fn env(&self) -> Vec<String> {
        let assignment = |(name, value): (&String, &Text)| {
            let client = if name == "PYTHONPATH" { format!(":{}", self.client()) } else { String::new() };
            format!("{}={}{client}", shell_word(name), shell_word(&self.fill(value)))
        };
        let is_shell_name = |name: &String| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        let program = (!self.launch.env.keys().all(is_shell_name)).then(|| "env".to_owned());
        program.into_iter().chain(self.launch.env.iter().map(assignment)).collect()
    }
}

/// `{tune.device}` for a run that was given these cards.
pub fn device(gpus: &[String], is_masked: bool) -> String {
    match gpus {
        [] => "cpu".to_owned(),
        [only] => format!("cuda:{}", only.parse::<u32>().ok().filter(|_| !is_masked).unwrap_or(0)),
        _ => "cuda".to_owned(),
    }
}

pub fn params_json(launch: &Launch, filling: &dyn Fn(Hole) -> String) -> String {
    let filled = |(name, param): (&String, &Param)| match param {
        Param::Json(value) => (name.clone(), value.clone()),
        Param::Text(text) => (name.clone(), text.fill(filling).into()),
    };
    serde_json::Value::Object(launch.params.iter().map(filled).collect()).to_string()
}

/// A script that is not Python may call `tune report`, which the user's `PATH` need not have.
fn path_to_tune(program: &str) -> Option<String> {
    let is_on_path = std::env::split_paths(&std::env::var_os("PATH")?).any(|folder| folder.join("tune").is_file());
    let is_python = Path::new(program).file_name()?.to_string_lossy().starts_with("python");
    let binary = std::env::current_exe().ok().filter(|_| !is_on_path && !is_python)?;
    Some(format!("PATH=\"$PATH\":{}", shell_word(&binary.parent()?.to_string_lossy())))
}

/// Without `.` and `..`.
fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}
