//! A line to paste into a shell, which repeats a run outside `tune` and leaves the stored one alone.

use std::path::{Component, Path, PathBuf};

use super::page::{Page, Tone};
use super::text::{shell_word, shell_words};
use crate::spec::{Hosts, RunFacts, SshHost};
use crate::study::{Attempt, Purpose, Run, Study};
use crate::wire::{Hole, Launch, Param};

/// PyTorch's usual port stands in for one that an agent would find.
const PORT: &str = "29500";

pub struct Pasteable {
    /// Enters the right folder and sets what a run finds in its environment.
    setup: String,
    /// The values of `[env]`, which only a terminal may show.
    env: Vec<String>,
    command: String,
    /// The words that reach a host whose files are not here, and the lines that it runs first.
    remote: Option<(Vec<String>, Option<String>)>,
}

/// Folders on the host where the command will run.
struct Folders {
    root: PathBuf,
    study: PathBuf,
}

impl Pasteable {
    /// By today's study file, which is the one to use after a fix. `dir` is the study directory.
    pub fn new(study: &Study, dir: &Path, run: &Run) -> Self {
        let (trial, seed, attempt) = (run.trial.0, run.seed, run.attempts.last());
        let folder = format!("reruns/trial-{trial}-seed-{seed}");
        let (confirming, params) = (run.purpose == Purpose::Confirm, &study.trial(run.trial).params);
        let launch = study.spec.launch(RunFacts { trial, run: run.id.0, seed, confirming, folder: &folder, params });
        let remote = attempt.and_then(|attempt| ssh_host(study, attempt));
        let folders = match attempt.filter(|_| remote.is_some()) {
            Some(attempt) => Folders::remote(attempt, &launch),
            None => Folders { root: normalized(&dir.join(&study.root)), study: dir.to_owned() },
        };
        let output = folders.study.join(&folder);
        // The stored parameters would send output to the stored folder, or be missing.
        let names_folder = |param: &Param| matches!(param, Param::Text(text) if text.mentions(Hole::Dir));
        let writes_params = launch.params.values().any(names_folder) || attempt.is_none();
        let params_file =
            if writes_params { output.clone() } else { folders.study.join(run.folder()) }.join("params.json");
        let gpus = attempt.map_or(&[][..], |attempt| &attempt.place.gpus);
        let filling = |hole| match hole {
            Hole::Dir => output.display().to_string(),
            Hole::Params => params_file.display().to_string(),
            Hole::Root => folders.root.display().to_string(),
            Hole::Device => device(gpus, study.spec.resources.mask),
            Hole::Gpu => gpus.join(","),
            Hole::Host => attempt.map_or("local", |attempt| &attempt.host).to_owned(),
            Hole::Port => PORT.to_owned(),
        };
        let workdir =
            normalized(&folders.root.join(launch.workdir.as_ref().map(|text| text.fill(&filling)).unwrap_or_default()));
        let path = |path: &Path| match path.strip_prefix(&workdir) {
            Ok(inside) => format!("\"$PWD\"/{}", shell_word(&inside.to_string_lossy())),
            Err(_) => shell_word(&path.to_string_lossy()),
        };
        let enter = format!("cd {}", shell_word(&workdir.to_string_lossy()));
        let create = format!(
            "mkdir -p {}",
            shell_word(
                &output
                    .strip_prefix(&workdir)
                    .ok()
                    .filter(|inside| !inside.as_os_str().is_empty())
                    .unwrap_or(&output)
                    .to_string_lossy()
            )
        );
        let mut steps = if workdir.starts_with(&output) {
            vec![format!("mkdir -p {}", shell_word(&output.to_string_lossy())), enter]
        } else {
            vec![enter, create]
        };
        if writes_params {
            steps.push(format!("printf %s {} > {}", shell_word(&params_json(&launch, &filling)), path(&params_file)));
        }
        let client = path(&folders.study.join("client"));
        let python_path = match launch.env.contains_key("PYTHONPATH") {
            true => String::new(),
            false => format!(" PYTHONPATH={client}${{PYTHONPATH:+:$PYTHONPATH}}"),
        };
        steps.push(format!(
            "TUNE_DIR={} TUNE_PARAMS={} TUNE_TRIAL={trial} TUNE_SEED={seed} TUNE_ATTEMPT=1 TUNE_DEVICE={}{python_path}",
            path(&output),
            path(&params_file),
            shell_word(&filling(Hole::Device)),
        ));
        let assignment = |(name, value): (&String, &crate::wire::Text)| {
            let suffix = if name == "PYTHONPATH" { format!(":{client}") } else { String::new() };
            format!("{}={}{suffix}", shell_word(name), shell_word(&value.fill(&filling)))
        };
        let is_shell_name = |name: &String| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let program = (!launch.env.keys().all(is_shell_name)).then(|| "env".to_owned());
        Self {
            setup: steps.join(" && "),
            env: program.into_iter().chain(launch.env.iter().map(assignment)).collect(),
            command: shell_words(&launch.argv.iter().map(|word| word.fill(&filling)).collect::<Vec<_>>()),
            remote,
        }
    }

    /// For a page or a file that others may see.
    pub fn without_env(self) -> Self {
        Self { env: Vec::new(), ..self }
    }

    pub fn line(&self) -> String {
        self.painted(|setup| setup.to_owned())
    }

    /// The setup is faint, so that the eye finds the command.
    pub fn write(&self, page: &mut Page, indent: usize) {
        page.whole_line(indent, &self.painted(|setup| page.paint(Tone::Faint, setup)));
    }

    fn painted(&self, paint: impl Fn(&str) -> String) -> String {
        let setup = [std::slice::from_ref(&self.setup), &self.env].concat().join(" ");
        let Some((ssh, first)) = &self.remote else {
            return format!("{} {}", paint(&setup), self.command);
        };
        let first = first.as_ref().map(|lines| format!("eval {} && ", shell_word(lines.trim())));
        format!(
            "{} {}",
            shell_words(ssh),
            shell_word(&format!("{}{setup} {}", first.unwrap_or_default(), self.command))
        )
    }
}

impl Folders {
    fn remote(attempt: &Attempt, launch: &Launch) -> Self {
        let up = |path: &str, levels| Path::new(path).ancestors().nth(levels).unwrap_or(Path::new(path)).to_owned();
        let workdir =
            PathBuf::from(launch.workdir.as_ref().map(|text| text.fill(&|_| "/".to_owned())).unwrap_or_default());
        let depth = workdir.components().filter(|part| matches!(part, Component::Normal(_))).count();
        Self {
            root: up(&attempt.place.workdir, if workdir.is_absolute() { 0 } else { depth }),
            study: up(&attempt.place.dir, 2),
        }
    }
}

fn ssh_host(study: &Study, attempt: &Attempt) -> Option<(Vec<String>, Option<String>)> {
    let Hosts::Ssh(ssh) = &study.spec.hosts else { return None };
    let is_it = |host: &&SshHost| host.name == attempt.host && host.name != "local" && !attempt.place.dir.is_empty();
    let host = ssh.hosts.iter().find(is_it)?;
    let words = [&["ssh".to_owned()], ssh.options.as_slice(), &["--".to_owned(), host.name.clone()]].concat();
    Some((words, host.setup.clone()))
}

fn device(gpus: &[String], is_masked: bool) -> String {
    match gpus {
        [] => "cpu".to_owned(),
        [only] => format!("cuda:{}", only.parse::<u32>().ok().filter(|_| !is_masked).unwrap_or(0)),
        _ => "cuda".to_owned(),
    }
}

fn params_json(launch: &Launch, filling: &dyn Fn(Hole) -> String) -> String {
    let filled = |(name, param): (&String, &Param)| match param {
        Param::Json(value) => (name.clone(), value.clone()),
        Param::Text(text) => (name.clone(), text.fill(filling).into()),
    };
    serde_json::Value::Object(launch.params.iter().map(filled).collect()).to_string()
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
