//! Finds the script and config files that a command reads, from its words alone.
//!
//! A file that runs write would look like an edit after every run, so a file that may be an output is left out.

use std::path::{Path, PathBuf};

const SCRIPT_EXTENSIONS: &[&str] = &[
    "py", "ipynb", "sh", "bash", "zsh", "r", "jl", "js", "mjs", "ts", "lua", "pl", "rb", "m",
];
const CONFIG_EXTENSIONS: &[&str] = &[
    "yaml", "yml", "toml", "gin", "ini", "cfg", "conf", "jsonnet",
];
/// Results are written in these formats as often as configs are, so such a file counts only if it is called a config.
const DATA_EXTENSIONS: &[&str] = &["json", "json5", "xml", "txt"];
const CONFIG_WORDS: &[&str] = &[
    "config",
    "configuration",
    "cfg",
    "conf",
    "setting",
    "hparam",
    "deepspeed",
    "flagfile",
];
const OUTPUT_WORDS: &[&str] = &[
    "o",
    "out",
    "outfile",
    "output",
    "log",
    "logfile",
    "save",
    "saved",
    "write",
    "dump",
    "export",
    "dest",
    "result",
    "metric",
    "score",
    "report",
    "summary",
    "stat",
    "history",
    "best",
    "state",
    "checkpoint",
    "ckpt",
    "resume",
    "cache",
    "tmp",
    "used",
    "resolved",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
/// These programs write the file that is their last argument.
const FILE_WRITERS: &[&str] = &["tee", "cp", "mv", "ln", "touch", "sed"];
/// A script inside a script is followed to this depth.
const DEEPEST_SCRIPT: usize = 4;

/// The paths may not exist: a Python module gives one for each place where it could be.
pub fn input_files(argv: &[String], workdir: &Path, python_path: &str) -> Vec<PathBuf> {
    let mut finder = FileFinder {
        workdir: workdir.to_owned(),
        python_path,
        inputs: Vec::new(),
        outputs: Vec::new(),
    };
    finder.command(argv, 0);
    finder.inputs.retain(|path| !finder.outputs.contains(path));
    finder.inputs
}

struct FileFinder<'a> {
    /// It follows each `cd` of a script.
    workdir: PathBuf,
    python_path: &'a str,
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

impl FileFinder<'_> {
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
                [program, folder] if program == "cd" => self.workdir = self.path(folder),
                _ => self.command(command, depth),
            }
        }
    }

    fn command(&mut self, words: &[String], depth: usize) {
        if let [program, .., last] = words
            && FILE_WRITERS.contains(&program_name(program))
        {
            self.outputs.push(self.path(last));
        }
        let mut after_shell = false;
        for (position, word) in words.iter().enumerate() {
            let before = position
                .checked_sub(1)
                .map_or("", |before| words[before].as_str());
            let follows_interpreter = SHELLS.contains(&program_name(before)) || is_python(before);
            match before {
                ">" => self.outputs.push(self.path(word)),
                _ if after_shell
                    && before.starts_with('-')
                    && !before.starts_with("--")
                    && before.ends_with('c') =>
                {
                    if depth < DEEPEST_SCRIPT {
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
    }

    /// An installed program differs from host to host, and is not the user's code.
    fn program(&mut self, word: &str) {
        let path = self.path(word);
        let has_extension = SCRIPT_EXTENSIONS.contains(&extension(word).as_str());
        let is_installed = path.parent().is_some_and(|folder| folder.ends_with("bin"))
            && !word.trim_start_matches("./").starts_with("bin/");
        if has_extension || !(is_installed || is_python(word)) {
            self.inputs.push(path);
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
        // A flag such as `--log` or `-O` may stand before a script without taking it as its value.
        let is_input = (is(SCRIPT_EXTENSIONS) && !["-o", "--out", "--output"].contains(&option))
            || (!mentions(option, OUTPUT_WORDS)
                && (mentions(option, CONFIG_WORDS)
                    || (!mentions(stem, OUTPUT_WORDS)
                        && (is(CONFIG_EXTENSIONS) || mentions(stem, CONFIG_WORDS)))));
        let path = self.path(value);
        if is_input {
            self.inputs.push(path)
        } else {
            self.outputs.push(path)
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
            self.inputs.extend([
                module.with_extension("py"),
                module.join("__main__.py"),
                module.join("__init__.py"),
            ]);
        }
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

fn is_file_name(word: &str) -> bool {
    [SCRIPT_EXTENSIONS, CONFIG_EXTENSIONS, DATA_EXTENSIONS]
        .concat()
        .contains(&extension(word).as_str())
}

fn extension(word: &str) -> String {
    Path::new(word)
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

/// Whether one of the runs of letters in the text is one of these words, or its plural.
fn mentions(text: &str, words: &[&str]) -> bool {
    let text = text.to_lowercase();
    text.split(|letter: char| !letter.is_alphabetic())
        .any(|part| words.contains(&part.strip_suffix('s').unwrap_or(part)))
}
