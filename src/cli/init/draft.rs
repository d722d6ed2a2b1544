//! Decides from a script's help what its study tunes, and writes the study file.

use std::path::{Path, PathBuf};

use super::length::{self, StepsSeen};
use super::ranges::{self, is_among};
use crate::cli::probe::candidate::Candidate;
use crate::cli::script_help::{Flag, Help, Style, typed};
use crate::cli::study_text::{DEFAULT_TRIALS, key, list, string, words};
use crate::cli::sweep::hydra::HydraCommand;
use crate::primitives::is_secret_name;
use crate::space::Value;
use crate::spec::{Direction, without_placeholders};
use crate::wire::double_quoted;

/// Fifty trials cannot explore many more.
const MOST_TUNED: usize = 5;
const OUTPUT_FOLDERS: &str = "output_dir out_dir outdir log_dir logdir logging_dir save_dir \
    results_dir tensorboard_log default_root_dir";

/// Where the study's scores come from.
pub enum Scores {
    /// Nothing has been found. These are the numbers of which a user may want one.
    Unknown(Vec<Candidate>),
    /// The script calls `report`, or returns its score.
    Reported,
    Read(Candidate),
}

pub struct Draft {
    command: Vec<String>,
    style: Style,
    /// With the values that the command gives them as their defaults.
    flags: Vec<Flag>,
    /// The current folder, as seen from the study file's. It is empty if they are the same.
    pub start_folder: PathBuf,
    pub scores: Scores,
    pub steps: StepsSeen,
}

pub struct Tuned<'a> {
    pub flag: &'a Flag,
    range: String,
}

impl Draft {
    pub fn new(command: &[String], help: Help) -> Self {
        let mut command = command.to_vec();
        if help.style == Style::Hydra {
            let split = HydraCommand::split(&command);
            command = split
                .program
                .into_iter()
                .chain(split.overrides)
                .cloned()
                .collect();
        }
        let mut flags = help.flags;
        for flag in &mut flags {
            if let Some(given) = take(&mut command.clone(), flag) {
                flag.default = Some(typed(&given));
            }
        }
        Self {
            command,
            style: help.style,
            flags,
            start_folder: PathBuf::new(),
            scores: Scores::Unknown(Vec::new()),
            steps: StepsSeen::default(),
        }
    }

    pub fn seed(&self) -> Option<&Flag> {
        let is_seed = |flag: &&Flag| {
            let name = flag.plain_name();
            let is_of_data = name.starts_with("data") || name.starts_with("split");
            flag.takes_value && (name == "seed" || name.ends_with("_seed") && !is_of_data)
        };
        self.flags
            .iter()
            .filter(is_seed)
            .min_by_key(|flag| flag.name.len())
    }

    pub fn length(&self) -> Option<&Flag> {
        let mut candidates = self.length_candidates().into_iter();
        candidates.find(|flag| self.steps.end_at(flag))
    }

    fn length_candidates(&self) -> Vec<&Flag> {
        let mut candidates = length::candidates(&self.flags);
        if !candidates.iter().all(|flag| length::may_be_rollout(flag)) {
            candidates.retain(|flag| !length::may_be_rollout(flag));
        }
        candidates
    }

    fn output_folders(&self) -> impl Iterator<Item = &Flag> {
        let is_folder =
            |flag: &&Flag| flag.takes_value && is_among(&flag.plain_name(), OUTPUT_FOLDERS);
        self.flags.iter().filter(is_folder)
    }

    /// The flags with a range, those that matter most first. Not all of them are tuned.
    fn proposals(&self) -> Vec<Tuned<'_>> {
        let lengths = self.length_candidates();
        let free = self.flags.iter().filter(|flag| !lengths.contains(flag));
        let usual = free
            .clone()
            .filter_map(|flag| Some((flag, ranges::usual(flag)?)));
        let mut proposals = Vec::from_iter(usual);
        if proposals.is_empty() {
            proposals.extend(free.filter_map(|flag| Some((flag, ranges::general(flag)?))));
        }
        proposals.sort_by_key(|(_, proposal)| proposal.rank);
        let tuned = proposals.into_iter().map(|(flag, proposal)| Tuned {
            flag,
            range: proposal.range,
        });
        tuned.collect()
    }

    pub fn tuned(&self) -> Vec<Tuned<'_>> {
        self.proposals().into_iter().take(MOST_TUNED).collect()
    }

    /// The defaults are a baseline only if all of them are known.
    pub fn has_baseline(&self) -> bool {
        self.tuned()
            .iter()
            .all(|tuned| tuned.flag.default.is_some())
    }

    /// The script writes its log under the folder that it starts in, so each run starts in its own.
    pub fn starts_in_own_folder(&self) -> bool {
        matches!(&self.scores, Scores::Read(candidate) if candidate.is_outside)
    }

    pub fn text(&self) -> String {
        let sections = [
            self.top(),
            self.space(),
            self.baseline(),
            self.arguments(),
            self.metric(),
            self.pruner(),
            self.seeds(),
            self.confirm(),
            self.workdir(),
        ];
        let written = sections.iter().filter(|lines| !lines.is_empty());
        Vec::from_iter(written.map(|lines| lines.join("\n") + "\n")).join("\n")
    }

    fn top(&self) -> Vec<String> {
        let mut lines = vec![
            format!("command = {}", words(&self.command_words())),
            format!("trials = {DEFAULT_TRIALS}"),
        ];
        match &self.scores {
            Scores::Read(found) if found.fitness().direction() == Some(Direction::Minimize) => {
                lines.push("direction = \"minimize\"".to_owned());
            }
            Scores::Read(_) => {}
            _ => lines.push("# direction = \"minimize\"    # if the score is a loss".to_owned()),
        }
        lines
    }

    fn command_words(&self) -> Vec<String> {
        let mut command = self.command.clone();
        let tuned = self.tuned();
        for flag in tuned.iter().map(|tuned| tuned.flag).chain(self.seed()) {
            take(&mut command, flag);
        }
        let folders = self.output_folders().map(|flag| (flag, "{tune.dir}"));
        let mut placed = Vec::from_iter(folders);
        placed.extend(self.length().map(|flag| (flag, "{tune.max_step}")));
        if let Some(seed) = self.seed()
            && self.has_one_dash(seed)
        {
            placed.push((seed, "{tune.seed}"));
        }
        for (flag, _) in &placed {
            take(&mut command, flag);
        }
        if self.starts_in_own_folder() {
            command = command.iter().map(|word| self.anchored(word)).collect();
        }
        for (flag, placeholder) in placed {
            if self.style == Style::Space || self.has_one_dash(flag) {
                command.extend([flag.spellings[0].clone(), placeholder.to_owned()]);
            } else {
                command.push(format!("{}={placeholder}", flag.spellings[0]));
            }
        }
        command
    }

    /// The word as it must be for a run that starts elsewhere, if it names a file.
    fn anchored(&self, word: &str) -> String {
        let (flag, value) = word.split_at(word.find('=').map_or(0, |at| at + 1));
        let path = Path::new(value);
        let is_module = self
            .command
            .windows(2)
            .any(|pair| pair[0] == "-m" && pair[1] == word);
        if path.is_relative() && path.exists() && !is_module {
            format!("{flag}{}/{}", self.root(), value.trim_start_matches("./"))
        } else {
            word.to_owned()
        }
    }

    /// The current folder, for a run that starts elsewhere.
    fn root(&self) -> String {
        let root = Path::new("{tune.root}").join(&self.start_folder);
        root.to_string_lossy().trim_end_matches('/').to_owned()
    }

    fn space(&self) -> Vec<String> {
        let mut lines = vec!["[space]".to_owned()];
        let proposals = self.proposals();
        for (position, tuned) in proposals.iter().enumerate() {
            let mark = if position < MOST_TUNED { "" } else { "# " };
            lines.push(format!("{mark}{}", self.entry(tuned.flag, &tuned.range)));
        }
        let mut placed = Vec::from_iter(proposals.iter().map(|tuned| tuned.flag));
        placed.extend(
            self.seed()
                .into_iter()
                .chain(self.length())
                .chain(self.output_folders()),
        );
        let others = self.flags.iter().filter(|flag| !placed.contains(flag));
        lines.extend(others.map(|flag| format!("# {}", self.other_entry(flag))));
        lines
    }

    /// `keys` are those of an inline table.
    fn entry(&self, flag: &Flag, keys: &str) -> String {
        let arg = if self.has_one_dash(flag) {
            ", arg = \"-{name} {value}\""
        } else {
            ""
        };
        format!("{} = {{ {keys}{arg} }}", key(&flag.name))
    }

    /// A line that works once its `#` is gone, or that lacks only its value.
    fn other_entry(&self, flag: &Flag) -> String {
        let bools = match (flag.takes_value, flag.can_be_negated) {
            _ if self.style == Style::Hydra => "",
            (true, _) => ", bools = \"python\"",
            (false, true) => ", bools = \"no-flag\"",
            (false, false) => ", bools = \"flag\"",
        };
        let name = key(&flag.name);
        let is_boolean = !flag.takes_value || matches!(flag.default, Some(Value::Bool(_)));
        if is_boolean {
            return self.entry(flag, &format!("choice = [true, false]{bools}"));
        }
        if !flag.choices.is_empty() {
            let choices = flag.choices.iter().map(|choice| match typed(choice) {
                Value::Int(number) => number.to_string(),
                _ => string(choice),
            });
            return self.entry(flag, &format!("choice = {}", list(choices)));
        }
        let default = match &flag.default {
            _ if is_secret_name(&flag.name) => return format!("{name} ="),
            None | Some(Value::Null | Value::List(_)) => return format!("{name} ="),
            Some(Value::Text(text)) => double_quoted(&without_placeholders(text)),
            Some(number) => number.to_string(),
        };
        match self.has_one_dash(flag) {
            true => self.entry(flag, &format!("value = {default}")),
            false => format!("{name} = {default}"),
        }
    }

    fn has_one_dash(&self, flag: &Flag) -> bool {
        self.style != Style::Hydra && !flag.spellings[0].starts_with("--")
    }

    fn baseline(&self) -> Vec<String> {
        if !self.has_baseline() {
            return Vec::new();
        }
        let mut lines = vec![
            "# The script's own defaults. If you tune a further flag, add its default here."
                .to_owned(),
            "[[start]]".to_owned(),
        ];
        for Tuned { flag, .. } in self.tuned() {
            let default = flag.default.iter();
            lines.extend(default.map(|default| format!("{} = {default}", key(&flag.name))));
        }
        lines
    }

    fn arguments(&self) -> Vec<String> {
        let style = match self.style {
            Style::Equals => return Vec::new(),
            Style::Space => "--{name} {value}",
            Style::Hydra => "hydra",
        };
        vec!["[args]".to_owned(), format!("style = \"{style}\"")]
    }

    fn metric(&self) -> Vec<String> {
        match &self.scores {
            Scores::Read(candidate) => candidate.table(),
            Scores::Reported => Vec::new(),
            Scores::Unknown(candidates) => {
                let note = "# No score has been seen yet. `tune check` shows the lines that read \
                            what the script prints or logs.";
                let table = candidates.first().map(Candidate::table).unwrap_or_default();
                let table = table.into_iter().map(|line| format!("# {line}"));
                std::iter::once(note.to_owned()).chain(table).collect()
            }
        }
    }

    fn pruner(&self) -> Vec<String> {
        match self.length().and_then(Flag::number) {
            Some(length) => vec![
                "# Poor trials are stopped early. A full run ends at this step.".to_owned(),
                "[pruner]".to_owned(),
                format!("max_step = {length}"),
            ],
            None => vec![
                "# To stop poor trials early, give the step at which a full run ends.".to_owned(),
                "# [pruner]".to_owned(),
                "# max_step =".to_owned(),
            ],
        }
    }

    fn seeds(&self) -> Vec<String> {
        let name = match self.seed() {
            Some(flag) => format!("name = {}", string(&flag.name)),
            None => {
                "name = \"\"    # no seed is passed, but the script may read TUNE_SEED".to_owned()
            }
        };
        vec!["[seeds]".to_owned(), name]
    }

    fn confirm(&self) -> Vec<String> {
        let note = "# At the end, the best trials run again on unseen seeds.";
        let mut lines = vec![note.to_owned(), "[confirm]".to_owned()];
        if self.has_baseline() {
            lines.push("baseline = true    # and so do the defaults".to_owned());
        }
        lines
    }

    fn workdir(&self) -> Vec<String> {
        let start_folder = self.start_folder.to_string_lossy();
        let mut lines = vec!["[run]".to_owned()];
        if self.starts_in_own_folder() {
            lines
                .push("workdir = \"{tune.dir}\"    # so that each run has its own logs".to_owned());
            if self.command.iter().any(|word| word == "-m") {
                lines.push(format!("\n[env]\nPYTHONPATH = {}", string(&self.root())));
            }
        } else if !start_folder.is_empty() {
            lines.push(format!("workdir = {}", string(&start_folder)));
        } else {
            lines.clear();
        }
        lines
    }
}

/// Removes the flag from the command, and returns the last value that it had there.
fn take(command: &mut Vec<String>, flag: &Flag) -> Option<String> {
    let mut given = None;
    let mut position = 1;
    if command[0].contains("python") {
        // These flags are the interpreter's own, such as the `-m` of `python -m train`.
        position += command[1..]
            .iter()
            .take_while(|word| word.starts_with('-'))
            .count();
    }
    while flag.takes_value && position < command.len() {
        let word = &command[position];
        let (name, attached) = match word.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (word.as_str(), None),
        };
        let is_spelling = |spelling: &String| match name.starts_with('-') {
            true => spelling.replace('_', "-") == name.replace('_', "-"),
            false => spelling == name && attached.is_some(),
        };
        if !flag.spellings.iter().any(is_spelling) {
            position += 1;
            continue;
        }
        command.remove(position);
        given = attached.or_else(|| (position < command.len()).then(|| command.remove(position)));
    }
    given
}
