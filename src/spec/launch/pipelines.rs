//! Runs a script so that a pipeline fails if any part of it does: `train | tee log` must not hide a
//! crash. Debian's `sh` cannot do that, so a script with a pipe is run by bash.

use std::sync::LazyLock;

use regex::Regex;

use crate::spec::invocation::script::{Segment, ShellScript};
use crate::wire::Text;

/// A stage that stops reading early, or never stops writing, makes a healthy pipeline end in SIGPIPE.
static BREAKS_A_PIPE: LazyLock<Regex> = LazyLock::new(|| {
    let grep = r"[ef]?grep(?:\s[^|;&\n]*)?\s(?:-[a-zA-Z]*[qml]|--quiet|--max-count)";
    Regex::new(&format!(r"\byes\b[^|;&\n]*\||\|&?\s*(?:head\b|{grep})"))
        .expect("the pattern is fixed")
});

/// Judges only the last pipeline, in which 141 stands for SIGPIPE and is no failure.
const CHECK_OF_LAST_PIPELINE: &str = "\ntune_codes=(\"$?\" \"${PIPESTATUS[@]}\"); \
    for tune_code in \"${tune_codes[@]:0:${#tune_codes[@]}-1}\"; do \
    case $tune_code in 0|141) ;; *) exit \"$tune_code\";; esac; done";

/// The words that run `filled`, which is `script` with its placeholders filled.
pub fn argv(script: &ShellScript, mut filled: Text) -> Vec<Text> {
    let own_text: String = script
        .segments
        .iter()
        .map(|segment| match segment {
            Segment::Raw(text) => text.as_str(),
            Segment::Placeholder(_) => "_",
        })
        .collect();
    let shell: &[&str] = if !own_text.replace("||", ";").contains('|') {
        &["sh", "-c"]
    } else if BREAKS_A_PIPE.is_match(&own_text.replace("||", ";")) {
        filled.append(Text::literal(CHECK_OF_LAST_PIPELINE));
        &["bash", "-c"]
    } else {
        &["bash", "-o", "pipefail", "-c"]
    };
    shell
        .iter()
        .copied()
        .map(Text::literal)
        .chain([filled])
        .collect()
}
