//! Says how a study ended, prints its results and chooses the exit status.

use std::io::Write;
use std::process::ExitCode;

use anyhow::anyhow;

use super::Flags;
use crate::assessment::{Assessment, Excluded};
use crate::cli::Usage;
use crate::cli::load::StudyFile;
use crate::engine::{Engine, StudyRequest};
use crate::spec::Mode;
use crate::study::{Closing, State, Study};
use crate::terminal::progress::{Line, ProgressDisplay};
use crate::terminal::summary;
use crate::view::{Tally, text};

pub fn close(
    engine: &Engine,
    file: &StudyFile,
    flags: &Flags,
    progress: ProgressDisplay,
    signal: Option<i32>,
    request: &StudyRequest,
) -> anyhow::Result<ExitCode> {
    let study = engine.study();
    let closing = study.closing.clone().unwrap_or(Closing::Interrupted);
    let tally = if study.spec.mode == Mode::Grid {
        Tally::of_runs(study)
    } else {
        Tally::of_trials(study)
    };
    let counts = Some(text::tally(&tally))
        .filter(|counts| !counts.is_empty())
        .unwrap_or("nothing has run".to_owned());
    let line = match &closing {
        Closing::Done => Line::good("Finished", &counts),
        Closing::TargetReached => {
            Line::good("Finished", &format!("`target` was reached: {counts}"))
        }
        Closing::TimeLimit => {
            Line::good("Finished", &format!("`time_limit` was reached: {counts}"))
        }
        Closing::Converged => Line::good(
            "Finished",
            &format!("more trials are unlikely to help: {counts}"),
        ),
        Closing::Interrupted => Line::caution("Interrupted", &counts),
        Closing::Aborted => Line::bad("Aborted", &counts),
        Closing::Stuck(_) => Line::bad("Stopped", &counts),
    };
    progress.close(line.at(study.now));

    if study.runs.iter().any(|run| !run.attempts.is_empty()) {
        // A reader that has gone away changes nothing about how the study ended.
        let _ = std::io::stdout()
            .write_all(summary::render(study, &file.argument, &file.dir).as_bytes());
    }
    let succeeded = match closing {
        Closing::Aborted => return Err(aborted(study)),
        Closing::Stuck(cause) if study.question.is_some() => return Err(Usage(cause).into()),
        Closing::Stuck(cause) => return Err(anyhow!(cause)),
        Closing::Interrupted if flags.job.is_some() => return Ok(ExitCode::SUCCESS),
        Closing::Interrupted => {
            advise("Go on with", study, &command_to_go_on());
            return Ok(ExitCode::from(128 + signal.unwrap_or(libc::SIGINT) as u8));
        }
        _ if request.continuation.is_some() => return check_continued(engine),
        _ if request.confirm.is_some() => {
            let assessment = Assessment::of(study);
            let mut planned = study.confirmation.iter().flat_map(|plan| plan.all_trials());
            planned.any(|trial| {
                let row = assessment.row_of(trial);
                row.confirmed.is_some() && row.excluded() != Some(Excluded::FailedConfirmation)
            })
        }
        _ if study.spec.mode == Mode::Grid => {
            tally.completed > 0 && engine.search_completion().failed == 0
        }
        _ => tally.completed > 0,
    };
    if !succeeded && flags.job.is_none() && study.runs.iter().any(|run| run.state == State::Failed)
    {
        advise("Retry with", study, &command_to_retry());
    }
    Ok(if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn check_continued(engine: &Engine) -> anyhow::Result<ExitCode> {
    let study = engine.study();
    for run in engine
        .continued_trials()
        .iter()
        .flat_map(|trial| study.own_runs(study.trial(*trial)))
    {
        if let Some(failure) = run.last_failure() {
            let kept = if run.state == State::Failed {
                ""
            } else {
                "\n  = note: it keeps its earlier result"
            };
            return Err(anyhow!(
                "trial {} failed: {}{kept}",
                run.trial,
                text::failure(failure)
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn aborted(study: &Study) -> anyhow::Error {
    let mut failures = study.runs.iter().filter_map(|run| run.failure());
    let cause = failures.next_back().map(|failure| {
        let output: String = text::last_lines(&failure.tail, 3)
            .iter()
            .map(|line| format!("\n    {line}"))
            .collect();
        format!("; the last: {}{output}", text::failure(failure))
    });
    let evidence = if Tally::of_runs(study).completed == 0 {
        let failed = text::count(Tally::of_runs(study).failed as usize, "run");
        format!("{failed} failed and none completed")
    } else {
        "run after run has failed alike, whatever its values".to_owned()
    };
    anyhow!(
        "the study was aborted, as {evidence} (`[run] abort_after` is {}){}\n  = hint: once the \
         cause is fixed, the same command runs them again; `abort_after = 0` never aborts",
        study.spec.run.abort_after,
        cause.unwrap_or_default(),
    )
}

fn advise(word: &'static str, study: &Study, command: &[String]) {
    let _ = writeln!(
        std::io::stderr(),
        "\n{}",
        Line::plain(word, &study.spec.secrets().shell_words(command))
    );
}

/// This command, without the flags that are meant once.
fn command_to_go_on() -> Vec<String> {
    let mut words: Vec<String> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let grid_command = words.split_off(
        words
            .iter()
            .position(|word| word == "--")
            .unwrap_or(words.len()),
    );
    words.retain(|word| {
        !matches!(
            word.as_str(),
            "--fresh" | "--accept-changes" | "--rerun-outdated" | "--repair"
        )
    });
    words
        .iter_mut()
        .filter(|word| *word == "--detached")
        .for_each(|word| *word = "--detach".to_owned());
    [words, grid_command].concat()
}

fn command_to_retry() -> Vec<String> {
    let mut words = command_to_go_on();
    let end_of_flags = words
        .iter()
        .position(|word| word == "--")
        .unwrap_or(words.len());
    if !words[..end_of_flags]
        .iter()
        .any(|word| word == "--retry-failed")
    {
        words.insert(end_of_flags, "--retry-failed".to_owned());
    }
    words
}
