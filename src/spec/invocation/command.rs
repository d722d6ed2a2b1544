//! Reads `command` and `prepare`: words to run as they are, or a script for `sh`.

use super::script::{Quoting, Segment, ShellScript};
use super::template::{Placeholder, Template};
use super::vocabulary::Vocabulary;
use crate::spec::document::{Fault, Node, Parsed, short};

#[derive(Clone, Debug, PartialEq)]
pub enum CommandTemplate {
    Words(Vec<Template>),
    Script(ShellScript),
}

const ARGS: &str = "tune.args";

impl CommandTemplate {
    /// A list is read as words even with `shell`. The `extra` placeholders are allowed beside the usual ones.
    pub fn read(node: &Node, shell: bool, vocabulary: &Vocabulary, extra: &[&str]) -> Parsed<Self> {
        let words = match node.list() {
            Ok(items) => listed_words(items)?,
            Err(_) => {
                let text = node
                    .filled_text()
                    .map_err(|fault| fault.hint("give a command line, or a list of words"))?;
                let script = ShellScript::scan(&vocabulary.parse(text.trim()));
                check_typing(node, &script)?;
                if shell {
                    return check_placeholders(node, &script, vocabulary, extra)
                        .map(|()| Self::Script(script));
                }
                if let Some(syntax) = &script.shell_syntax {
                    return Err(needs_shell(node, syntax));
                }
                split(node, &text)?
            }
        };
        check_program(node, &words)?;
        let words = words
            .iter()
            .map(|word| vocabulary.template(word, node, extra))
            .collect::<Parsed<Vec<_>>>()?;
        if words
            .iter()
            .any(|word| word.mentions(ARGS) && word.0.len() > 1)
        {
            let fault = node
                .fault("`{tune.args}` stands for several words, so it must be a word of its own");
            return Err(fault
                .hint("to use it in a script, make `command` that script and set `shell = true`"));
        }
        if words[0].mentions(ARGS) {
            return Err(
                node.fault("`command` must start with the program to run, not with `{tune.args}`")
            );
        }
        Ok(Self::Words(words))
    }

    /// The placeholders that it passes as a whole word or a whole value.
    pub fn passed(&self) -> Vec<&Placeholder> {
        match self {
            Self::Words(words) => words
                .iter()
                .filter_map(|word| Some(word.passed()?.1))
                .collect(),
            Self::Script(script) => script
                .placeholder_uses()
                .filter(|used| used.key.is_some())
                .map(|used| &used.placeholder)
                .collect(),
        }
    }

    pub fn places_arguments(&self) -> bool {
        match self {
            Self::Words(words) => words.iter().any(|word| word.mentions(ARGS)),
            Self::Script(script) => script
                .placeholder_uses()
                .any(|used| used.placeholder == Placeholder::Args),
        }
    }

    /// Why arguments added at the end would not reach the program, if they would not.
    pub fn swallows_arguments(&self, node: &Node) -> Option<Fault> {
        let (words, hint) =
            match self {
                Self::Words(words) => (
                    words,
                    "set `shell = true`, and make `command` the script itself",
                ),
                Self::Script(script) if script.takes_arguments => (
                    &script.last_command,
                    "`shell = true` already runs a shell; or put {tune.args} where they belong",
                ),
                Self::Script(_) => {
                    let fault = node.fault(
                    "the script does not end in a command that the parameters could be added to",
                );
                    return Some(fault.hint(
                        "put {tune.args} where they belong, or set `[args] style = \"none\"`",
                    ));
                }
            };
        let shell = inline_shell(words)?;
        Some(
            node.fault(format!(
                "`{shell} -c` would swallow the parameters that are added after it"
            ))
            .hint(hint),
        )
    }
}

impl std::fmt::Display for CommandTemplate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Words(words) => {
                let quoted = |word: &Template| match word.to_string() {
                    text if text.is_empty() || text.contains([' ', '\t', '\n', '"']) => {
                        format!("{text:?}")
                    }
                    text => text,
                };
                formatter.write_str(&words.iter().map(quoted).collect::<Vec<_>>().join(" "))
            }
            Self::Script(script) => script
                .segments
                .iter()
                .try_for_each(|segment| match segment {
                    Segment::Raw(text) => formatter.write_str(text),
                    Segment::Placeholder(used) => {
                        write!(formatter, "{{{}}}", used.placeholder.name())
                    }
                }),
        }
    }
}

pub fn split(node: &Node, text: &str) -> Parsed<Vec<String>> {
    shlex::split(text).ok_or_else(|| open_quote(node))
}

fn open_quote(node: &Node) -> Fault {
    node.fault(format!(
        "`{}` has a quote that is never closed",
        node.name()
    ))
}

fn needs_shell(node: &Node, syntax: &str) -> Fault {
    let fault = node.fault(format!(
        "`{}` has the shell syntax `{}`, but no shell runs it",
        node.name(),
        short(syntax)
    ));
    fault.hint("set `shell = true` to run the string with `sh -c`")
}

fn listed_words(items: &[Node]) -> Parsed<Vec<String>> {
    let word = |item: &Node| match item.word()? {
        word if ["&&", "||", "|", ">", ">>", "2>&1"].contains(&word.as_str()) => {
            Err(needs_shell(item, &word))
        }
        word => Ok(word),
    };
    items.iter().map(word).collect()
}

fn check_typing(node: &Node, script: &ShellScript) -> Parsed<()> {
    if let Some(character) = script.typography {
        let (kind, plain) = match character {
            '–' | '—' => ("long dash", "-"),
            _ if character.is_whitespace() => ("no-break space", "a plain space"),
            _ => ("curly quote", "\" or '"),
        };
        let fault = node.fault(format!(
            "`{}` has the {kind} `{character}`, which a command takes for a letter",
            node.name()
        ));
        return Err(fault.hint(format!(
            "type {plain} in its place, or put it in straight quotes if it is meant"
        )));
    }
    if script.has_open_quote {
        Err(open_quote(node))
    } else {
        Ok(())
    }
}

fn check_placeholders(
    node: &Node,
    script: &ShellScript,
    vocabulary: &Vocabulary,
    extra: &[&str],
) -> Parsed<()> {
    for used in script.placeholder_uses() {
        let name = used.placeholder.name();
        if !extra.contains(&name) {
            vocabulary.check(&used.placeholder, node, extra)?;
        }
        if let Quoting::Unsafe(place) = used.quoting
            && !vocabulary.is_number(&used.placeholder)
        {
            let fault = node.fault(format!(
                "`{{{}}}` cannot be quoted safely {place}",
                short(name)
            ));
            return Err(
                fault.hint("put it in a variable under `[env]`, and use that variable here")
            );
        }
    }
    Ok(())
}

fn check_program(node: &Node, words: &[String]) -> Parsed<()> {
    let program = words.first().filter(|word| !word.is_empty());
    let program =
        program.ok_or_else(|| node.fault(format!("`{}` names no program", node.name())))?;
    let is_variable = |name: &str| {
        !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    match program.split_once('=') {
        Some((name, _)) if is_variable(name) => {
            let fault = node.fault(format!(
                "`{}` starts by setting `{}`, but no shell runs it",
                node.name(),
                short(name)
            ));
            Err(fault.hint("move the variable to `[env]`, or set `shell = true`"))
        }
        _ => Ok(()),
    }
}

/// The shell in words that end in `sh -c SCRIPT`, unless the script takes its arguments: `sh -c 'run "$@"' sh`.
fn inline_shell(words: &[Template]) -> Option<String> {
    let words: Vec<String> = words.iter().map(Template::to_string).collect();
    let is_shell = |word: &String| {
        ["sh", "bash", "dash", "zsh", "ksh"].contains(&word.rsplit('/').next().unwrap_or(""))
    };
    let shell = words.iter().position(is_shell)?;
    let mut rest = words[shell + 1..].iter();
    let mut has_script = false;
    let script = loop {
        match rest.next()? {
            option if option.starts_with("--") => {}
            option if option.starts_with(['-', '+']) => {
                has_script |= option.contains('c');
                if option.ends_with('o') {
                    rest.next();
                }
            }
            script => break script,
        }
    };
    let reads_arguments = ["$@", "$*", "$1", "${@", "${*", "${1"]
        .iter()
        .any(|use_| script.contains(use_));
    (has_script && !(reads_arguments && rest.next().is_some())).then(|| words[shell].clone())
}
