//! The shell script that prepares a host and then becomes its agent, and the marks by which it tells how far it got.

use super::grant::{GRANT_VARIABLES, Grant};
use super::local::AGENT_ROLE;
use crate::wire::shell_quoted;

const MARK: &str = "@tune:";

pub enum AgentBinary<'a> {
    /// A path or a name on the host.
    Installed(&'a str),
    /// Our own binary, which the script asks for unless the host has it already.
    Uploaded { digest: &'a str, size: u64 },
}

pub struct StartScript<'a> {
    /// Absolute, or starting with `~`.
    pub workdir: &'a str,
    pub creates_workdir: bool,
    pub setup: Option<&'a str>,
    pub binary: AgentBinary<'a>,
}

/// A line that the script prints, on stdout and on stderr, before each of its steps.
#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    /// It enters the folder. Under Slurm it tells what it was given.
    Folder(Option<Grant>),
    /// It runs the user's lines in this absolute folder.
    Setup {
        root: String,
    },
    /// It runs the command that begins on this line of `setup`, counted from 1.
    SetupLine(usize),
    /// It makes room for the binary.
    Cache,
    /// It waits for the binary, on a system such as `Linux x86_64`.
    Upload {
        system: String,
    },
    Agent,
}

impl Mark {
    pub fn parse(line: &str) -> Option<Self> {
        let mark = line.strip_prefix(MARK)?.trim_end_matches('\n');
        let (step, detail) = mark.split_once(' ').unwrap_or((mark, ""));
        Some(match step {
            "folder" => Self::Folder(Grant::read(|name| {
                detail
                    .split(' ')
                    .find_map(|word| Some(word.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
            })),
            "setup" => Self::Setup {
                root: detail.to_owned(),
            },
            "line" => Self::SetupLine(detail.parse().ok()?),
            "cache" => Self::Cache,
            "upload" => Self::Upload {
                system: detail.to_owned(),
            },
            "agent" => Self::Agent,
            _ => return None,
        })
    }
}

impl StartScript<'_> {
    /// One compound command, which a shell must read whole before it runs any of it. What is sent after the first
    /// mark therefore reaches the upload or the agent, however far the shell reads ahead.
    pub fn text(&self) -> String {
        let variables = GRANT_VARIABLES
            .map(|name| format!("${{{name}:+ {name}=${name}}}"))
            .concat();
        let workdir = quote_path(self.workdir);
        let create = if self.creates_workdir {
            format!("mkdir -p {workdir} && ")
        } else {
            String::new()
        };
        let setup = self.setup.map(run_setup).unwrap_or_default();
        let program = match self.binary {
            AgentBinary::Installed(path) => format!("tune_program={}", quote_path(path)),
            AgentBinary::Uploaded { digest, size } => fetch_binary(digest, size),
        };
        // A mark opens with a newline, since a banner may have left its last line unfinished.
        format!(
            r#"{{
tune_mark() {{ printf '\n{MARK}%s\n' "$1"; printf '\n{MARK}%s\n' "$1" >&2; }}
tune_mark "folder{variables}"
{create}cd {workdir} || exit
tune_mark "setup $PWD"
{setup}
{program}
tune_mark agent
exec "$tune_program" {AGENT_ROLE}
}}
"#
        )
    }
}

/// Stops at the first of the user's lines that fails. In bash, unlike `set -e`, it leaves alone what they source:
/// the scripts of conda and of modules let commands fail on purpose.
///
/// Neither the trap nor `set -e` heeds a failure before `&&`, but both heed the status of `eval`, so each command gets
/// an `eval` of its own. A command may span lines, and the shell tells where it ends by parsing it as a function's body.
fn run_setup(lines: &str) -> String {
    let count = lines.lines().count();
    let run_line = |(line, number): (&str, usize)| {
        let text = shell_quoted(&format!("{line}\n"));
        let keep_status = if can_hide_a_failure(line) {
            " tune_end="
        } else {
            ""
        };
        let is_whole = if number == count {
            "true"
        } else {
            "tune_parses"
        };
        format!(
            r#"tune_lines="$tune_lines"{text}{keep_status}
if {is_whole}; then
  tune_mark "line $((tune_done + 1))"
  eval "$tune_lines
$tune_end" </dev/null >&2
  tune_lines= tune_end=: tune_done={number}
fi
"#
        )
    };
    let commands: String = lines.lines().zip(1..).map(run_line).collect();
    format!(
        r#"tune_lines= tune_end=: tune_done=0
tune_parses() {{ (eval "tune_parsed() {{ :
$tune_lines}}") 2>/dev/null; }}
if [ -n "${{BASH_VERSION-}}" ]; then
  trap 'tune_status=$?; [ -n "${{BASH_SOURCE-}}" ] || exit $tune_status' ERR
else
  set -e
fi
{commands}set +eux
unset tune_lines tune_end tune_done
[ -z "${{BASH_VERSION-}}" ] || trap - ERR"#
    )
}

/// Whether something other than a test comes before an `&&`. A test that says no, as in `[ -f x ] && source x`, has
/// not failed.
fn can_hide_a_failure(line: &str) -> bool {
    let is_test = |before: &str| {
        let command = before.rsplit(';').next().unwrap_or_default();
        let mut words = command
            .split_whitespace()
            .skip_while(|word| matches!(*word, "do" | "then" | "else" | "!"));
        matches!(words.next(), Some("[" | "[[" | "test")) || command.trim_end().ends_with(" ]]")
    };
    !line.rsplit("&&").skip(1).all(is_test)
}

/// `ln` publishes the whole file at once, and never replaces one that another host of the same home is running.
fn fetch_binary(digest: &str, size: u64) -> String {
    format!(
        r#"tune_cache=${{XDG_CACHE_HOME:-$HOME/.cache}}/tune/{digest}
tune_program=$tune_cache/tune
tune_whole() {{ [ -f "$1" ] && [ $(wc -c <"$1") -eq {size} ]; }}
if ! tune_whole "$tune_program"; then
  tune_mark cache
  (umask 077 && mkdir -p "$tune_cache") && tune_part=$(mktemp "$tune_cache/part.XXXXXX") || exit
  trap 'rm -f "$tune_part"' EXIT
  tune_mark "upload $(uname -sm)"
  head -c {size} >"$tune_part" && tune_whole "$tune_part" && chmod 700 "$tune_part" || exit
  ln "$tune_part" "$tune_program" 2>/dev/null || tune_whole "$tune_program" || mv -f "$tune_part" "$tune_program" || exit
  rm -f "$tune_part"
fi"#
    )
}

/// Quotes all but a leading `~` or `~user`.
fn quote_path(path: &str) -> String {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    match first.strip_prefix('~') {
        Some(user) if user.chars().all(is_plain) => format!("{first}/{}", shell_quoted(rest)),
        _ => shell_quoted(path),
    }
}
