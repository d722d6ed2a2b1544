//! The shell script that runs one hook. It keeps the time and ends what the hook leaves behind, so
//! that both happen on another host too, and even if `tune` is killed.

use std::time::Duration;

use super::call::HookCall;
use crate::journal::Lock;
use crate::wire::{is_shell_name, shell_quoted};

/// Between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(2);

/// `mark` assigns a variable as no other process has it. By that the hook's descendants are found
/// after they have left the process group that `timeout` leads.
pub fn text(call: &HookCall, mark: &str) -> String {
    let workdir = shell_quoted(&call.workdir.to_string_lossy());
    let setup = call.remote.as_ref().and_then(|on| on.host.setup.as_deref());
    let setup = setup
        .map(|lines| format!("eval {} </dev/null\n", shell_quoted(lines)))
        .unwrap_or_default();
    let exported = call.env.iter().filter(|(name, _)| is_shell_name(name));
    let exports: String = exported
        .map(|(name, value)| format!("export {name}={}\n", shell_quoted(value)))
        .collect();
    let program = tune_program(call);
    let input = shell_quoted(&call.input.to_string());
    let words = Vec::from_iter(call.argv.iter().map(|word| shell_quoted(word))).join(" ");
    let grace = GRACE.as_secs();
    let seconds = call.timeout.as_secs_f64();
    let lock = Lock::SHARED_DESCRIPTOR;
    format!(
        r#"{{
cd {workdir} || exit
{setup}tune_timeout=$(command -v timeout) || {{
  echo 'tune: hooks need the program `timeout`' >&2
  exit 127
}}
tune_path=$PATH tune_hook=
tune_bin=$(mktemp -d) && tune_program={program} && ln -s "$tune_program" "$tune_bin/tune"
tune_end() {{
  PATH=$tune_path
  kill -s KILL -- -$tune_hook
  for tune_sweep in 1 2 3 4 5; do
    tune_left=$(grep -lF {mark} /proc/[0-9]*/environ | cut -d/ -f3)
    [ -n "$tune_left" ] || break
    kill -s KILL $tune_left
  done
  rm -rf "$tune_bin"
}}
trap 'trap "" TERM HUP; set +e; tune_end 2>/dev/null' EXIT
trap 'exit 143' TERM HUP
{exports}printf '%s\n' {input} |
  PATH="${{tune_bin:+$tune_bin:}}$PATH" {mark} "$tune_timeout" -k {grace} {seconds} {words} {lock}>&- &
tune_hook=$!
wait $tune_hook
exit
}}
"#
    )
}

/// A shell word for the path of `tune` on the hook's host.
fn tune_program(call: &HookCall) -> String {
    let Some(remote) = &call.remote else {
        let own = std::env::current_exe().unwrap_or_default();
        return shell_quoted(&own.to_string_lossy());
    };
    let Some(program) = &remote.program else {
        // The agent that ran this run was started from that cache.
        return r#"$(ls -t "${XDG_CACHE_HOME:-$HOME/.cache}"/tune/*/tune | head -n 1)"#.to_owned();
    };
    match program.strip_prefix("~/") {
        Some(at_home) => format!("\"$HOME\"/{}", shell_quoted(at_home)),
        None => format!("$(realpath \"$(command -v {})\")", shell_quoted(program)),
    }
}
