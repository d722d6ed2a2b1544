//! The one wording of each doubt, which every display of a study shows as a warning.

use indexmap::IndexSet;

use super::text;
use crate::assessment::{Assessment, Doubt};
use crate::spec::Mode;
use crate::study::{Run, Study};

/// A longer list of edits ends with a count.
const MOST_EDITS_NAMED: usize = 6;

pub fn warnings(assessment: &Assessment) -> Vec<String> {
    assessment
        .doubts()
        .iter()
        .map(|doubt| warning(assessment.study, doubt))
        .collect()
}

/// One printable line that names the cause, an example, and what settles it.
pub fn warning(study: &Study, doubt: &Doubt) -> String {
    let stage = if study.spec.mode == Mode::Grid {
        "grid"
    } else {
        "search"
    };
    text::printable(&match doubt {
        Doubt::Question(question) => question.text.replace("\n  = hint: ", "; "),
        Doubt::Reports {
            trial,
            first,
            dropped,
            runs,
        } => format!("trial {trial}: {}{}", first.text, extent(*dropped, *runs)),
        Doubt::Edits {
            example,
            outdated,
            results,
            edits,
            are_ranked,
        } => format!(
            "{outdated} of {results} results, such as trial {example}'s, are from before a change to {}, and {}; \
             run the study with `--rerun-outdated` if that affects scores, and with `--accept-changes` if not",
            listed(edits),
            if *are_ranked {
                "are ranked beside any later ones"
            } else {
                "are not ranked"
            },
        ),
        Doubt::IgnoredSeed(trials) => format!(
            "different seeds gave identical curves in {}, so they count as one, and the script may ignore its \
             seed. Check that it reads its seed argument or TUNE_SEED.",
            text::trials(trials)
        ),
        Doubt::MissingSeeds { example, runs } => format!(
            "{} failed, such as {}, and {} missing from the scores; `--retry-failed` tries again",
            text::count(*runs, "run"),
            failure_of(example),
            if *runs == 1 { "is" } else { "are" },
        ),
        Doubt::NoConfirmation { example } => format!(
            "every confirmation run failed, such as {}, so the trials are ranked unconfirmed. {}",
            failure_of(example),
            advice_on_seeds(study)
        ),
        Doubt::FailedLeader { trial, runs } => format!(
            "trial {trial} led the {stage}, but cannot be the best, since {} failed; `tune confirm --retry-failed` tries again",
            text::count(*runs, "confirmation run")
        ),
        Doubt::UnconfirmedLeader { trial, .. } => format!(
            "trial {trial} led the {stage}, but has not been confirmed, so it ranks below the trials that have; \
             `tune confirm` settles it"
        ),
        Doubt::UnfinishedLeader {
            trial,
            score,
            seeds,
        } => format!(
            "trial {trial} leads with {} on {}, but cannot be the best, since it has not finished; it does if the \
             study goes on, for which `time_limit` or `trials` may need raising",
            text::reward(*score),
            text::count(*seeds, "seed")
        ),
    })
}

fn extent(dropped: u64, runs: usize) -> String {
    match (dropped, runs) {
        (0, 1) => String::new(),
        (0, _) => format!(" (in {runs} runs)"),
        (1, _) => " (1 report dropped)".to_owned(),
        (_, 1) => format!(" ({dropped} reports dropped)"),
        _ => format!(" ({dropped} reports dropped in {runs} runs)"),
    }
}

fn listed(edits: &IndexSet<String>) -> String {
    let mut named: Vec<String> = edits.iter().take(MOST_EDITS_NAMED).cloned().collect();
    if edits.len() > MOST_EDITS_NAMED {
        named.push(format!("{} more", edits.len() - MOST_EDITS_NAMED));
    }
    named.join(", ")
}

/// `trial 3's with exit code 1`.
fn failure_of(run: &Run) -> String {
    format!(
        "trial {}'s with {}",
        run.trial,
        run.failure().map(text::failure).unwrap_or_default()
    )
}

/// A confirmation differs from a search run mainly by its seed, so that is the likely cause when all
/// fail.
fn advice_on_seeds(study: &Study) -> String {
    let parameter = study.spec.space.seed_axes().next().map(|axis| &axis.name);
    match (study.spec.seed_name(), parameter) {
        ("", Some(name)) => format!("Each was given a new seed in `{name}`."),
        ("", None) => {
            "Each was given its seed only in TUNE_SEED, since `[seeds] name` is empty.".to_owned()
        }
        (name, _) => format!(
            "Each was given its seed as the argument `{name}`. If the script has another name for that, set \
             `[seeds] name`; `name = \"\"` passes no argument, and leaves the seed in TUNE_SEED."
        ),
    }
}
