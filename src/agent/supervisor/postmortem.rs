//! What the end of a log says about how a command ended.

use super::messages::CommandSpec;
use crate::primitives::Secrets;
use crate::wire::Exit;

const TAIL_LINES: usize = 12;
const TAIL_LINE_CHARACTERS: usize = 300;
const TAIL_BYTES: usize = 1500;
/// Without a traceback to go by, the cause of a failure is within this many lines of the end.
const CAUSE_LINES: usize = 40;

/// In lower case: CUDA and PyTorch, Python, NumPy and CuPy, JAX, TensorFlow, cuBLAS and cuDNN, C, C++, Rust and Slurm.
const OUT_OF_MEMORY: [&str; 12] = [
    "out of memory",
    "out_of_memory",
    "memoryerror",
    "can't allocate memory",
    "resource_exhausted",
    "resourceexhaustederror",
    "oom when allocating",
    "_status_alloc_failed",
    "cannot allocate memory",
    "std::bad_alloc",
    "memory allocation of",
    "oom-kill",
];

/// The last lines that hold anything, each as a terminal would have left it. If what a logger
/// printed at the exit has pushed the exception out of them, that comes first.
pub fn tail(ending: &str, secrets: &Secrets) -> String {
    let drawn = ending
        .lines()
        .filter_map(|line| line.rsplit('\r').find(|drawn| !drawn.trim().is_empty()));
    let mut earlier = drawn.rev().map(|line| as_shown(line, secrets)).peekable();
    let mut lines = Vec::new();
    let mut bytes = 0;
    while lines.len() < TAIL_LINES
        && let Some(line) = earlier.next_if(|line| bytes + line.len() <= TAIL_BYTES)
    {
        bytes += line.len();
        lines.push(line);
    }
    if !lines.iter().any(|line| names_exception(line))
        && let Some(exception) = earlier.find(|line| names_exception(line))
    {
        lines.truncate(TAIL_LINES - 2);
        lines.extend(["…".to_owned(), exception]);
    }
    lines.reverse();
    lines.join("\n")
}

/// The tail is stored and shown, and a traceback may quote a token that the run was given or inherited.
pub fn secrets_of(command: &CommandSpec) -> Secrets {
    let inherited = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut secrets = Secrets::new(inherited.chain(command.env.iter().cloned()));
    secrets.add_assigned_in(&command.argv.join(" "));
    secrets
}

fn as_shown(line: &str, secrets: &Secrets) -> String {
    // A secret is hidden before the line is cut, which could leave its start.
    let line = secrets.hide(&console::strip_ansi_codes(line.trim_end()));
    match line.char_indices().nth(TAIL_LINE_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line,
    }
}

/// Whether this is like the last line of a Python traceback.
fn names_exception(line: &str) -> bool {
    let name = line.split_once(':').map_or(line, |(name, _)| name);
    let is_in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '.');
    (name.ends_with("Error") || name.ends_with("Exception")) && name.chars().all(is_in_name)
}

/// A run may have recovered from a lack of memory, so only its last Python traceback counts if it has one. Launchers
/// add a traceback of their own after the one that matters.
pub fn says_out_of_memory(ending: &str) -> bool {
    const TRACEBACK: &str = "Traceback (most recent call last)";
    const WRAPPERS: [&str; 4] = [
        "ChildFailedError",
        "CalledProcessError",
        "During handling of",
        "was the direct cause",
    ];
    let wrapped = WRAPPERS.iter().any(|wrapper| ending.contains(wrapper));
    let last = ending
        .rfind(TRACEBACK)
        .filter(|_| !wrapped)
        .map_or(ending, |start| &ending[start..]);
    // The indented lines of a traceback quote source code.
    let quotes_source = |line: &str| last.starts_with(TRACEBACK) && line.starts_with("    ");
    let searched = if wrapped || last.starts_with(TRACEBACK) {
        usize::MAX
    } else {
        CAUSE_LINES
    };
    let mut lines = last
        .lines()
        .rev()
        .take(searched)
        .filter(|line| !quotes_source(line))
        .map(str::to_ascii_lowercase);
    lines.any(|line| OUT_OF_MEMORY.iter().any(|phrase| line.contains(phrase)))
}

/// Whether the command, or a process that it watched over, got SIGKILL.
pub fn was_killed(exit: &Exit, ending: &str) -> bool {
    matches!(exit, Exit::Signal(name) if name == "SIGKILL")
        || *exit == Exit::Code(128 + libc::SIGKILL)
        || ending.contains("Killed")
        || ending.contains("SIGKILL")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tail(ending: &str) -> String {
        super::tail(ending, &Secrets::new([]))
    }

    #[test]
    fn the_tail_holds_no_part_of_a_secret() {
        let secrets = Secrets::new([("HF_TOKEN".to_owned(), "hf_0123456789abcdef".to_owned())]);
        let line = "x ".repeat(TAIL_LINE_CHARACTERS / 2 - 5) + "hf_0123456789abcdef";
        assert!(!super::tail(&line, &secrets).contains("hf_0"));
    }

    #[test]
    fn the_tail_is_short_and_shows_a_bar_once() {
        assert_eq!(
            tail("\r10%\r\x1b[1m99%\x1b[0m\r\n\n  boom \n"),
            "99%\n  boom"
        );
        let long = tail(&format!("{}last", ("é".repeat(999) + "\n").repeat(50)));
        assert!(long.len() <= TAIL_BYTES + TAIL_LINES && long.ends_with("…\nlast"));
    }

    #[test]
    fn the_tail_keeps_an_exception_that_later_lines_have_buried() {
        let syncing = |lines| "wandb: syncing\n".repeat(lines);
        let buried = tail(&format!("KeyError\nx.ValueError: no\n{}", syncing(40)));
        assert_eq!(
            buried + "\n",
            format!("x.ValueError: no\n…\n{}", syncing(10))
        );
        let recovered = tail(&format!("KeyError\n{}OSError: full\n", syncing(40)));
        assert_eq!(recovered, syncing(11) + "OSError: full");
    }

    #[test]
    fn a_lack_of_memory_counts_only_if_it_ended_the_run() {
        let traceback = |last: &str| {
            format!(
                "Traceback (most recent call last):\n  File \"t.py\", line 1\n    f()\n{last}\n"
            )
        };
        let torch =
            traceback("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB");
        for ending in [
            torch.clone(),
            torch.clone()
                + &traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError:"),
            traceback("MemoryError"),
            traceback(
                "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request",
            ),
            traceback(
                "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
            ),
            "terminate called after throwing an instance of 'std::bad_alloc'\n".into(),
        ] {
            assert!(says_out_of_memory(&ending), "{ending}");
        }
        for ending in [
            torch + "halving the batch\n" + &traceback("KeyError: 'loss'"),
            traceback("    retry_on(MemoryError)\nTypeError: no"),
            "CUDA out of memory, so halving the batch\n".to_owned() + &"epoch done\n".repeat(200),
        ] {
            assert!(!says_out_of_memory(&ending), "{ending}");
        }
    }
}
