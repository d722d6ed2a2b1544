//! Finds the script and config files that a command reads: those in its words, and those that its
//! shell scripts and configs name in turn.
//!
//! A file that runs write would look like an edit after every run, so a file that may be an output is left out.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::hydra;
use super::roles::{
    CONFIG_EXTENSIONS, CONFIG_WORDS, OUTPUT_WORDS, SCRIPT_EXTENSIONS, extension, is_config_folder,
    is_file_name, is_opened_config, is_script, mentions,
};

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
/// These programs write the file that is their last argument.
const FILE_WRITERS: &[&str] = &["tee", "cp", "mv", "ln", "touch", "sed"];
/// These programs neither run nor read the files in their arguments.
const BYSTANDERS: &[&str] = &[
    "echo", "printf", "ls", "rm", "git", "tar", "zip", "rsync", "wc", "test", "[",
];
const COMMENT_STARTS: &[&str] = &["#", "//", "--", "%"];
const WRITING_WORDS: &[&str] = &[
    "write",
    "writelines",
    "writefilesync",
    "save",
    "dump",
    "copy",
    "cp",
];
/// A script inside a script, or a config inside a config, is followed to this depth.
const DEEPEST: usize = 6;
/// Scripts that name each other by ever new paths must not be followed for ever.
const MOST_INPUTS: usize = 500;

/// What a run is started with.
pub struct Invocation<'a> {
    pub argv: &'a [String],
    /// It is added to this process's environment.
    pub env: &'a [(String, String)],
    pub workdir: &'a Path,
    /// The text of `params.json`.
    pub params: &'a str,
    /// The config that the run is given a copy of. Its own values belong to the study file.
    pub base_config: Option<&'a Path>,
}

/// The path may not exist: a Python module gives one for each place where it could be.
pub struct Input {
    pub path: PathBuf,
    /// The user named it in the study, and not in another file.
    pub is_in_command: bool,
}

pub fn input_files(invocation: &Invocation, read: &dyn Fn(&Path) -> Option<Rc<str>>) -> Vec<Input> {
    let own_python_path = invocation
        .env
        .iter()
        .rfind(|(name, _)| name == "PYTHONPATH");
    let python_path = match own_python_path {
        Some((_, value)) => value.clone(),
        None => std::env::var("PYTHONPATH").unwrap_or_default(),
    };
    let mut finder = FileFinder {
        workdir: invocation.workdir.to_owned(),
        python_path: &python_path,
        read,
        argv: invocation.argv,
        within: Vec::new(),
        inputs: Vec::new(),
        outputs: Vec::new(),
    };
    for (name, value) in invocation.env {
        finder.argument(name, value);
    }
    let params: serde_json::Map<_, _> = serde_json::from_str(invocation.params).unwrap_or_default();
    for (name, value) in &params {
        finder.argument(name, value.as_str().unwrap_or_default());
    }
    finder.command(invocation.argv, 0);
    if let Some(base) = invocation.base_config {
        finder.base_config(base);
    }
    finder
        .inputs
        .retain(|input| !finder.outputs.contains(&input.path));
    finder.inputs
}

struct FileFinder<'a> {
    /// It follows each `cd` of a script.
    workdir: PathBuf,
    python_path: &'a str,
    read: &'a dyn Fn(&Path) -> Option<Rc<str>>,
    argv: &'a [String],
    /// The files that are being searched, outermost first.
    within: Vec<PathBuf>,
    inputs: Vec<Input>,
    outputs: Vec<PathBuf>,
}

impl FileFinder<'_> {
    fn input(&mut self, path: PathBuf) {
        if self.inputs.iter().any(|known| known.path == path) {
            return;
        }
        self.inputs.push(Input {
            path: path.clone(),
            is_in_command: self.within.is_empty(),
        });
        let Some(text) = (self.read)(&path) else {
            return;
        };
        if self.within.len() == DEEPEST || self.inputs.len() > MOST_INPUTS {
            return;
        }
        let extension = extension(&path.to_string_lossy());
        let first_line = text.lines().next().unwrap_or_default();
        let is_shell_script = match first_line.strip_prefix("#!") {
            Some(line) => line
                .split(' ')
                .any(|word| SHELLS.contains(&program_name(word))),
            None => extension.is_empty() || SHELLS.contains(&extension.as_str()),
        };
        let workdir = self.workdir.clone();
        self.within.push(path.clone());
        if is_shell_script {
            self.script(&text, 0);
        } else if CONFIG_EXTENSIONS.contains(&extension.as_str()) || extension == "json" {
            self.includes(&path, &text);
        } else if SCRIPT_EXTENSIONS.contains(&extension.as_str())
            && !["py", "ipynb"].contains(&extension.as_str())
        {
            self.quoted_files(&path, &text);
        }
        self.within.pop();
        self.workdir = workdir;
    }

    /// Takes the configs that a base config includes, but not that file itself.
    fn base_config(&mut self, base: &Path) {
        self.within.push(base.to_owned());
        self.includes(base, &(self.read)(base).unwrap_or_default());
        let top = base.parent().unwrap_or(base);
        for path in hydra::composed(top, Some(base.to_owned()), self.argv, self.read) {
            if path != base {
                self.input(path);
            }
        }
    }

    /// Configs include each other by many keys, such as `_BASE_`, `!include` and `extends`.
    fn includes(&mut self, config: &Path, text: &str) {
        for line in text.lines() {
            let line = line.split('#').next().unwrap_or_default();
            let words = line.split(|next: char| !next.is_alphanumeric() && !"._-/".contains(next));
            for word in words.filter(|word| word.contains('.')) {
                let is_config = CONFIG_EXTENSIONS.contains(&extension(word).as_str());
                if !is_config || mentions(line, OUTPUT_WORDS) {
                    continue;
                }
                let places = [config.with_file_name(word), self.path(word)];
                if let Some(path) = places.into_iter().find(|path| path.is_file()) {
                    self.input(path);
                }
            }
        }
    }

    /// Only Python tells what it loads. In other languages a script names it in quotes, as in
    /// `source("model.R")` and `include("model.jl")`.
    fn quoted_files(&mut self, script: &Path, text: &str) {
        let is_code = |line: &&str| !COMMENT_STARTS.iter().any(|start| line.starts_with(start));
        for line in text.lines().map(str::trim_start).filter(is_code) {
            let line = line.split(" #").next().unwrap_or_default();
            let pieces = Vec::from_iter(line.split(['"', '\'']));
            let is_writing =
                pieces.contains(&"w") || pieces.contains(&">") || mentions(line, WRITING_WORDS);
            for name in pieces
                .iter()
                .skip(1)
                .step_by(2)
                .filter(|name| is_file_name(name))
            {
                let places = [script.with_file_name(name), self.path(name)];
                if is_writing {
                    self.outputs.extend(places);
                } else if is_opened_config(name, name.contains('/'))
                    && let Some(path) = places.into_iter().find(|path| path.is_file())
                {
                    self.input(path);
                }
            }
        }
    }

    fn script(&mut self, script: &str, depth: usize) {
        // With spaces around the operators, shlex gives each as a word. A line's end must also end its comment.
        let mut spaced = script.replace("\\\n", " ").replace('\n', "\n;");
        for (operators, word) in [
            (&[';', '&', '|', '(', ')', '`'][..], " ; "),
            (&['>'], " > "),
            (&['<'], " < "),
        ] {
            spaced = spaced.replace(operators, word);
        }
        let words: Vec<String> = shlex::Shlex::new(&spaced).collect();
        for command in words.split(|word| word == ";") {
            match command {
                [program, folder] if program == "cd" => self.workdir = self.script_path(folder),
                _ => self.command(command, depth),
            }
        }
    }

    fn command(&mut self, words: &[String], depth: usize) {
        let program = words.first().map_or("", |word| program_name(word));
        let copies = FILE_WRITERS.contains(&program) || program == "cat";
        if let [_, .., last] = words
            && FILE_WRITERS.contains(&program)
            && !is_script(last)
        {
            self.outputs.push(self.path(last));
        }
        let first_input = self.inputs.len();
        let mut after_shell = false;
        for (position, word) in words.iter().enumerate() {
            let before = position
                .checked_sub(1)
                .map_or("", |before| words[before].as_str());
            let follows_interpreter = SHELLS.contains(&program_name(before)) || is_python(before);
            match before {
                ">" => self.outputs.push(self.path(word)),
                _ if BYSTANDERS.contains(&program) || (copies && is_script(word)) => {}
                "." | "source" if position == 1 => self.program(word),
                _ if after_shell
                    && before.starts_with('-')
                    && !before.starts_with("--")
                    && before.ends_with('c') =>
                {
                    if depth < DEEPEST {
                        self.script(word, depth + 1);
                    }
                }
                "-m" | "--module"
                    if is_python(&words[position.saturating_sub(2)]) || !is_file_name(word) =>
                {
                    self.module(word)
                }
                "tune_client" => self.module(word.split(':').next().unwrap_or_default()),
                _ if is_python(before) && word.starts_with("-m") => self.module(&word[2..]),
                _ if position == 0 && word.contains('/') && !word.contains('=') => {
                    self.program(word)
                }
                _ if follows_interpreter && !word.starts_with('-') && !is_file_name(word) => {
                    self.program(word)
                }
                _ => match word.split_once('=') {
                    Some((option, value)) => self.argument(option, value),
                    None => self.argument(
                        if before.starts_with('-') && !before.contains('=') {
                            before
                        } else {
                            ""
                        },
                        word,
                    ),
                },
            }
            after_shell = SHELLS.contains(&program_name(word))
                || (after_shell && (word.starts_with('-') || before.ends_with('o')));
        }
        // A wrapper passes its own arguments on.
        let arguments = [words, self.argv].concat();
        let scripts = self.inputs[first_input..].iter().map(|input| &input.path);
        let scripts = scripts.filter(|path| path.extension().is_some_and(|ending| ending == "py"));
        let configs = scripts.flat_map(|script| hydra::configs(script, &arguments, self.read));
        let configs = Vec::from_iter(configs.map(|path| Input {
            path,
            is_in_command: false,
        }));
        self.inputs.extend(configs);
    }

    /// An installed program differs from host to host, and is not the user's code.
    fn program(&mut self, word: &str) {
        let path = self.script_path(word);
        let is_installed = path.parent().is_some_and(|folder| folder.ends_with("bin"))
            && !word.trim_start_matches("./").starts_with("bin/");
        if is_script(word) || !(is_installed || is_python(word)) {
            self.input(path);
        }
    }

    fn argument(&mut self, option: &str, value: &str) {
        let extension = extension(value);
        let is = |extensions: &[&str]| extensions.contains(&extension.as_str());
        if !is_file_name(value) {
            return;
        }
        // Only the file and its folder say what it is: the project itself may lie under `/tmp` or `results`.
        let name = value.rsplit_once('.').map_or(value, |(name, _)| name);
        let stem = &name.rsplit('/').take(2).collect::<Vec<_>>().join("/");
        let folder = name.rsplit('/').nth(1).unwrap_or_default();
        let is_called_config = mentions(option, CONFIG_WORDS) || is_config_folder(folder);
        let looks_like_config = is(CONFIG_EXTENSIONS) || mentions(stem, CONFIG_WORDS);
        let is_config = is_called_config || (looks_like_config && !mentions(stem, OUTPUT_WORDS));
        // A flag such as `--log` or `-O` may stand before a script without taking it as its value.
        let is_input = (is(SCRIPT_EXTENSIONS) && !["-o", "--out", "--output"].contains(&option))
            || (is_config && !mentions(option, OUTPUT_WORDS));
        if !is_input {
            self.outputs.push(self.path(value));
        } else if is_script(value) {
            self.input(self.script_path(value));
        } else {
            self.input(self.path(value));
        }
    }

    fn module(&mut self, name: &str) {
        let is_module = name
            .split('.')
            .all(|part| !part.is_empty() && !part.contains(['/', ' ']));
        if !is_module || name == "tune_client" {
            return;
        }
        // `src` is where an editable install usually points.
        for folder in [".", "src"].into_iter().chain(
            self.python_path
                .split(':')
                .filter(|folder| !folder.is_empty()),
        ) {
            let module = self.path(folder).join(name.replace('.', "/"));
            self.input(module.with_extension("py"));
            self.input(module.join("__main__.py"));
            self.input(module.join("__init__.py"));
        }
    }

    /// In a shell script, a variable before a script's name mostly holds its own folder, as
    /// `$(dirname "$0")` does.
    fn script_path(&self, word: &str) -> PathBuf {
        let (Some(script), Some((_, after))) = (self.within.last(), word.rsplit_once('$')) else {
            return self.path(word);
        };
        script.with_file_name(after.split_once('/').map_or(".", |(_, rest)| rest))
    }

    fn path(&self, word: &str) -> PathBuf {
        let at_home = word
            .strip_prefix("~/")
            .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        at_home.unwrap_or_else(|| self.workdir.join(word))
    }
}

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_python(word: &str) -> bool {
    program_name(word).trim_end_matches(|last: char| last.is_ascii_digit() || last == '.')
        == "python"
}
