//! What the end of a log says about how a command ended.

use crate::wire::Exit;

const TAIL_LINES: usize = 12;
const TAIL_LINE_CHARACTERS: usize = 300;
const TAIL_BYTES: usize = 1500;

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

/// The last lines that hold anything, each as a terminal would have left it.
pub fn tail(ending: &str) -> String {
    let mut lines = Vec::new();
    let mut bytes = 0;
    let shown = ending.lines().filter_map(|line| line.rsplit('\r').find(|drawn| !drawn.trim().is_empty()));
    for line in shown.rev().take(TAIL_LINES) {
        let line = console::strip_ansi_codes(line.trim_end());
        let line = match line.char_indices().nth(TAIL_LINE_CHARACTERS) {
            Some((cut, _)) => format!("{}…", &line[..cut]),
            None => line.into_owned(),
        };
        bytes += line.len();
        if bytes > TAIL_BYTES {
            break;
        }
        lines.push(line);
    }
    lines.reverse();
    lines.join("\n")
}

/// A run may have recovered from a lack of memory, so only its last Python traceback counts if it has one. Launchers
/// add a traceback of their own after the one that matters.
pub fn says_out_of_memory(ending: &str) -> bool {
    const TRACEBACK: &str = "Traceback (most recent call last)";
    const WRAPPERS: [&str; 4] =
        ["ChildFailedError", "CalledProcessError", "During handling of", "was the direct cause"];
    let wrapped = WRAPPERS.iter().any(|wrapper| ending.contains(wrapper));
    let last = ending.rfind(TRACEBACK).filter(|_| !wrapped).map_or(ending, |start| &ending[start..]);
    // The indented lines of a traceback quote source code.
    let quotes_source = |line: &str| last.starts_with(TRACEBACK) && line.starts_with("    ");
    let mut lines = last.lines().filter(|line| !quotes_source(line)).map(str::to_ascii_lowercase);
    lines.any(|line| OUT_OF_MEMORY.iter().any(|phrase| line.contains(phrase)))
}

/// Whether the command, or a process that it watched over, got SIGKILL.
pub fn was_killed(exit: &Exit, ending: &str) -> bool {
    matches!(exit, Exit::Signal(name) if name == "SIGKILL")
        || *exit == Exit::Code(128 + libc::SIGKILL)
        || ending.contains("Killed")
        || ending.contains("SIGKILL")
}
