//! `STUDY` may be left out of any command, where the current folder has only one.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::{Arg, Command};

use super::{Usage, load};
use crate::journal;
use crate::view::text;

/// Puts the study that `find` gives into a command line that names none, and makes the command's
/// help say that it may be left out.
pub fn fill_in(
    mut words: Vec<OsString>,
    cli: &mut Command,
    find: impl FnOnce() -> Result<OsString, Usage>,
) -> Result<Vec<OsString>, Usage> {
    let is_help = words.get(1).is_some_and(|word| word == "help");
    let name = words.get(if is_help { 2 } else { 1 });
    let Some(command) = name.and_then(|name| cli.find_subcommand_mut(name)) else {
        return Ok(words);
    };
    let Some(study) = study_argument(command) else {
        return Ok(words);
    };
    if !is_help && is_left_out(command, &study, &words[1..]) {
        words.insert(2, find()?);
    }
    describe_as_optional(command, &study);
    Ok(words)
}

fn study_argument(command: &Command) -> Option<Arg> {
    let first = command.get_positionals().next()?;
    let is_study = ["study", "studies"].contains(&first.get_id().as_str());
    (is_study && first.is_required_set()).then(|| first.clone())
}

fn is_left_out(command: &Command, study: &Arg, words: &[OsString]) -> bool {
    let Ok(matches) = command
        .clone()
        .ignore_errors(true)
        .try_get_matches_from(words)
    else {
        // The user has asked for help.
        return false;
    };
    let Some(given) = matches
        .get_raw(study.get_id().as_str())
        .and_then(|mut all| all.next())
    else {
        return true;
    };
    let takes_more = command.get_positionals().count() > 1;
    takes_more && is_trial_or_value(given)
}

/// Whether the word is what follows `STUDY` in `tune show STUDY 3` or `tune add STUDY lr=0.1`.
fn is_trial_or_value(word: &OsStr) -> bool {
    let text = word.to_string_lossy();
    let is_trial = text.trim_start_matches('#').parse::<u32>().is_ok();
    let path = Path::new(word);
    (is_trial || text.contains('=')) && !path.is_file() && !journal::path(path).exists()
}

fn describe_as_optional(command: &mut Command, study: &Arg) {
    let mut named = command
        .clone()
        .bin_name(format!("tune {}", command.get_name()));
    let usage = named.render_usage().to_string();
    let usage = usage
        .trim_start_matches("Usage: ")
        .replace("<STUDY>", "[STUDY]");
    let help = study.get_help().cloned().unwrap_or_default();
    let help = format!("{help} [default: the only study in this folder]");
    *command = std::mem::take(command)
        .override_usage(usage)
        .mut_args(|each| match each.get_id() == study.get_id() {
            true => each.help(&help),
            false => each,
        });
}

/// The only study in the current folder.
pub fn find() -> Result<OsString, Usage> {
    if journal::path(Path::new(".")).exists() {
        return Ok(".".into());
    }
    let studies = Vec::from_iter(all().iter().map(|path| load::as_typed(path)));
    match &studies[..] {
        [only] => Ok(only.into()),
        [] => Err(Usage(
            "no STUDY was given, and this folder has none\n  = hint: name a study file or a study \
             directory; `tune init -- COMMAND` writes one"
                .to_owned(),
        )),
        several => Err(Usage(format!(
            "no STUDY was given, and this folder has several\n  = hint: name one of them: {}",
            text::shell_words(several)
        ))),
    }
}

/// Each study once: by its file if that is here, and otherwise by its directory.
fn all() -> Vec<PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut studies = load::study_files_in(&here);
    let dirs_of_files = Vec::from_iter(studies.iter().flat_map(|file| load::study_dir(file)));
    for entry in here.read_dir().into_iter().flatten().flatten() {
        let dir = entry.path();
        // `--fresh` keeps earlier results under such a name.
        let is_moved_aside = dir
            .extension()
            .is_some_and(|ending| ending.to_string_lossy().starts_with("old-"));
        let is_of_a_file = || dirs_of_files.contains(&load::resolve(&here, &dir));
        if journal::path(&dir).exists() && !is_moved_aside && !is_of_a_file() {
            studies.push(dir);
        }
    }
    studies.sort();
    studies
}
