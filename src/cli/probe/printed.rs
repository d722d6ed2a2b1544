//! Finds the named numbers in a run's output, and writes the pattern that reads each.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Regex, escape};

use super::candidate::Candidate;
use super::names::{self, Fitness};
use crate::wire::ReportSource;

/// Each pattern is tried on the whole output, so only the likeliest are written.
const MOST_CANDIDATES: usize = 8;
const PHASES: &str = "train training test val valid validation eval evaluation dev";

static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    let adjective = "(?i:mean|avg|average|best|max|min|total|global|episode|value|policy) ";
    let pair = [
        &format!(r"(?-u:\b)(?<name>({adjective})*[A-Za-z][A-Za-z0-9_/.@-]*)"),
        r#"(?<separator>['"]?[ \t]*[=:|][ \t]*|[ \t]+)"#,
        r#"(?<opening>['"\[]*|[A-Za-z0-9_.]+\(\[?)"#,
        r"(?<number>[-+]?([0-9]{1,3}(,[0-9]{3})+|[0-9]+)(\.[0-9]*)?([eE][-+]?[0-9]+)?)",
    ];
    Regex::new(&pair.concat()).expect("the regex is valid")
});

/// One name with its number, such as `val_loss: 0.25`.
struct Pair<'a> {
    line: usize,
    /// What comes before the name on its line.
    before: &'a str,
    /// The word before it on the line that says which data it is about, such as `Validation`.
    phase: Option<&'a str>,
    name: &'a str,
    separator: &'a str,
    /// Such as `[` or `tensor(`.
    opening: &'a str,
    number: f64,
    /// The rest of the number's word.
    ending: &'a str,
}

/// The likeliest score comes first.
pub fn candidates(output: &str) -> Vec<Candidate> {
    let lines = Vec::from_iter(output.split(['\n', '\r']));
    let pairs = Vec::from_iter(
        lines
            .iter()
            .enumerate()
            .flat_map(|(at, line)| pairs(at, line)),
    );
    let mut steps = IndexMap::<&str, Vec<&Pair>>::new();
    let mut rewards = IndexMap::<String, Vec<&Pair>>::new();
    for pair in &pairs {
        if names::step_rank(pair.name).is_some() {
            steps.entry(pair.name).or_default().push(pair);
        } else {
            rewards.entry(pair.full_name()).or_default().push(pair);
        }
    }
    steps.retain(|_, pairs| pairs.is_sorted_by_key(|pair| pair.number));
    rewards.sort_by_cached_key(|name, pairs| (Reverse(Fitness::of(name)), pairs.len() == 1));
    let likeliest = rewards.iter().take(MOST_CANDIDATES);
    likeliest
        .filter_map(|(name, pairs)| candidate(name, pairs, &steps, &lines))
        .collect()
}

fn pairs(number: usize, line: &str) -> impl Iterator<Item = Pair<'_>> {
    PAIR.captures_iter(line).filter_map(move |found| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let whole = found.get(0)?;
        let ending = line[whole.end()..].split(char::is_whitespace).next()?;
        // A unit or more digits follow in `12it/s` and `1.2.3`.
        if ending.starts_with(|next: char| next.is_alphanumeric()) {
            return None;
        }
        let before = &line[..whole.start()];
        let mut words =
            before.rsplit(|letter: char| !letter.is_alphanumeric() && !"_/".contains(letter));
        let is_phase = |word: &&str| {
            PHASES
                .split(' ')
                .any(|phase| word.eq_ignore_ascii_case(phase))
        };
        let has_own_phase = names::has_word(part("name"), PHASES);
        Some(Pair {
            line: number,
            before,
            phase: if has_own_phase {
                None
            } else {
                words.find(is_phase)
            },
            name: part("name"),
            separator: part("separator"),
            opening: part("opening"),
            number: part("number").replace(',', "").parse().ok()?,
            ending,
        })
    })
}

impl Pair<'_> {
    fn full_name(&self) -> String {
        match self.phase {
            Some(phase) => format!("{phase} {}", self.name),
            None => self.name.to_owned(),
        }
    }

    /// The part of a pattern that catches the number in this group.
    fn pattern(&self, group: &str, is_padded: bool) -> String {
        let separator = match self.separator.trim() {
            _ if !is_padded => escape(self.separator),
            "" => r"\s+".to_owned(),
            mark => format!(r"\s*{}\s*", escape(mark)),
        };
        let is_alone = self
            .ending
            .chars()
            .all(|next| ")]}'\",;:.%|".contains(next));
        let number = match self.ending.chars().next() {
            Some(next) if !is_alone => {
                let (opening, next) = (escape(self.opening), escape(&next.to_string()));
                format!(r"{opening}(?<{group}>[^\s{next}]+)")
            }
            _ => format!(r"(?<{group}>\S+)"),
        };
        format!("{}{separator}{number}", escape(self.name))
    }

    /// What a pattern may put before the name to tell it from others, the plainest first.
    fn contexts(&self) -> Vec<String> {
        let mut contexts = vec![String::new(), r"\b".to_owned()];
        match (self.phase, self.before.trim_end().chars().last()) {
            (Some(phase), _) => return vec![format!(r"\b{phase}\b.*?\b")],
            (None, None) => contexts.push(r"^\s*".to_owned()),
            (None, Some(digit)) if digit.is_ascii_digit() => contexts.push(r"\d\s+".to_owned()),
            (None, Some(mark)) => contexts.push(format!(r"{}\s*", escape(&mark.to_string()))),
        }
        // A bare `loss` would also catch a `val_loss` that has not been printed yet.
        if !self.name.contains(['_', '/', ' ']) {
            contexts.remove(0);
        }
        contexts
    }
}

/// The pattern that reads these pairs and nothing else in the output.
fn exact_pattern(pairs: &[&Pair], group: &str, lines: &[&str]) -> Option<String> {
    let last = pairs.last()?;
    let is_padded =
        last.separator.contains("  ") || pairs.iter().any(|pair| pair.separator != last.separator);
    let own_lines: HashSet<usize> = pairs.iter().map(|pair| pair.line).collect();
    let is_exact = |pattern: &String| {
        let Ok(regex) = Regex::new(pattern) else {
            return false;
        };
        let mut lines = lines.iter().enumerate();
        lines.all(|(at, line)| regex.find_iter(line).count() <= own_lines.contains(&at).into())
    };
    let contexts = last.contexts().into_iter();
    contexts
        .map(|context| context + &last.pattern(group, is_padded))
        .find(is_exact)
}

fn candidate(
    name: &str,
    rewards: &[&Pair],
    steps: &IndexMap<&str, Vec<&Pair>>,
    lines: &[&str],
) -> Option<Candidate> {
    let reward = exact_pattern(rewards, "reward", lines)?;
    let mut candidate = Candidate {
        name: name.to_owned(),
        source: ReportSource::Socket,
        is_outside: false,
        count: rewards.len(),
        step_name: None,
        steps: Vec::new(),
    };
    let (mut pattern, mut step_pattern) = (reward.clone(), None);
    // A last line such as `final reward: 3` may lack the step that the others have.
    let typical = rewards[(rewards.len() - 1) / 2];
    let on_its_line = |pairs: &[&Pair]| pairs.iter().position(|step| step.line == typical.line);
    let beside = steps
        .iter()
        .filter(|(_, pairs)| on_its_line(pairs).is_some());
    let frequent = steps
        .iter()
        .filter(|(_, pairs)| 2 * pairs.len() > rewards.len());
    let step_name = names::best_step(beside.map(|(name, _)| *name))
        .or_else(|| names::best_step(frequent.map(|(name, _)| *name)));
    if let Some(step_name) = step_name {
        let pairs = &steps[step_name];
        let position = on_its_line(pairs);
        let step = pairs[position.unwrap_or(pairs.len() - 1)];
        let is_padded = step.separator.contains("  ")
            || pairs.iter().any(|pair| pair.separator != step.separator);
        let reads_step = step.pattern("step", is_padded);
        match position {
            Some(_) if step.before.len() < typical.before.len() => {
                pattern = format!("{reads_step}.*{}", reward.trim_start_matches('^'));
            }
            Some(_) => pattern = format!("{reward}.*{reads_step}"),
            None if pairs[0].line < rewards[0].line => step_pattern = Some(reads_step),
            None => pattern = format!("(?s){reward}.*?{reads_step}"),
        }
        candidate.step_name = Some(step_name.to_owned());
        candidate.steps = pairs.iter().map(|pair| pair.number).collect();
    }
    candidate.source = ReportSource::Pattern {
        pattern,
        step_pattern,
    };
    Some(candidate)
}
