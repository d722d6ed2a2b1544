//! What won, and how sure that is.

use std::path::Path;

use super::page::{Page, Tone};
use super::table::{self, Column};
use super::{board, details, front};
use crate::assessment::{Assessment, Row, representative_run};
use crate::export::command::Pasteable;
use crate::spec::{Hosts, Mode};
use crate::study::Origin;
use crate::study::{Run, Study};
use crate::view::advice::{self, Advice};
use crate::view::{self, Front, Stance, StoredStudy, text};

/// Where Hydra saves it, in the folder of a run.
const HYDRA_CONFIG: &str = ".hydra/config.yaml";
const MOST_IMPORTANT: usize = 10;
/// The bar for a share of 100%. A table shortens only wider text, so no bar is ever cut.
const BAR_WIDTH: f64 = 12.0;

/// How much of a run's command is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum CommandForm {
    /// The script's own, where that passes the trial's values.
    Short,
    /// The short one if that trains the same when it is pasted here, and otherwise the full one.
    Sufficient,
    /// Also a line that works from any folder, and sets up all that a run gets.
    Full,
}

/// `tune best`: the winner, a table of the `top` best, and commands for the first `commands` of them.
pub fn write(
    page: &mut Page,
    stored: StoredStudy,
    assessment: &Assessment,
    top: usize,
    commands: usize,
    form: CommandForm,
) {
    let ranked = assessment.ranked();
    write_winner(page, stored, assessment);
    let listed = &ranked[..top.min(ranked.len())];
    if listed.len() > 1 {
        page.heading(&format!("The best {} trials", listed.len()));
        board::write(page, assessment, listed);
    }
    write_task_leaders(page, assessment);
    front::write(page, stored, assessment, &Front::among(ranked, top));
    write_confidence(page, stored, assessment);
    if !ranked.is_empty() {
        write_advice(page, &advice::of(assessment));
    }
    for row in ranked.iter().take(commands) {
        write_command(page, stored, row, form);
    }
}

/// A grid compares methods, so it also says which is best on each environment.
pub fn write_task_leaders(page: &mut Page, assessment: &Assessment) {
    let study = assessment.study;
    let leaders = assessment.task_leaders();
    let Some(name) = assessment.task_parameter() else {
        return;
    };
    if study.spec.mode != Mode::Grid || assessment.ranked().len() < 2 {
        return;
    }
    page.heading(&text::printable(&format!("The best on each {name}")));
    let values =
        |row: &Row| text::params(study, &assessment.layout.configuration(&row.trial.params));
    let columns = vec![
        Column::text(name, leaders.iter().map(|leader| leader.task.to_owned())),
        Column::numbers(
            "mean",
            leaders.iter().map(|leader| text::reward(leader.score.mean)),
        ),
        Column::numbers(
            "trial",
            leaders.iter().map(|leader| leader.row.trial.id.to_string()),
        ),
        Column::text("values", leaders.iter().map(|leader| values(leader.row))).vital(),
    ];
    table::write(page, columns);
}

fn write_advice(page: &mut Page, advice: &Advice) {
    let shares = || advice.importance.iter().take(MOST_IMPORTANT);
    if !advice.importance.is_empty() {
        page.heading("Which parameters matter");
        let bar = |share: f64| "█".repeat((share * BAR_WIDTH).round() as usize);
        let columns = vec![
            Column::text(
                "parameter",
                shares().map(|importance| importance.name.clone()),
            ),
            Column::numbers(
                "share",
                shares().map(|importance| format!("{:.0}%", 100.0 * importance.share)),
            ),
            Column::text("", shares().map(|importance| bar(importance.share))).extra(),
        ];
        table::write(page, columns);
    }
    write_notes(page, advice);
}

/// What to change in the next study, such as a range that is too narrow.
pub fn write_notes(page: &mut Page, advice: &Advice) {
    for note in &advice.notes {
        page.gap();
        page.say(0, Tone::Plain, &text::printable(&note.text));
    }
}

/// Or says why there is none. The winner's score gets the digits that tell it from the runner-up's.
pub fn write_winner(page: &mut Page, stored: StoredStudy, assessment: &Assessment) {
    let Some(winner) = assessment.best() else {
        return page.heading(&view::why_no_best(assessment));
    };
    let rival = assessment
        .ranked()
        .get(1)
        .and_then(Row::deciding_score)
        .map(|(_, score)| score);
    let score = winner
        .deciding_score()
        .map(|(kind, score)| format!(", {kind} {}", text::score(score, rival)));
    page.heading(&format!(
        "Best: trial {}{}",
        winner.trial.id,
        score.unwrap_or_default()
    ));
    details::write_scores(page, stored.study, winner);
    details::write_params(
        page,
        &assessment
            .layout
            .configuration(&view::trial_params(stored, winner.trial)),
    );
    details::write_tasks(page, assessment, winner);
    details::write_schedule(page, stored.study, winner.trial);
    if let Some(run) = representative_run(stored.study, winner.trial) {
        let folder = details::path(&stored.dir.join(run.folder()));
        let line = match stored.study.ssh_host_of(run) {
            Some((_, host)) => format!(
                "Its files are on {}; {} copies them to {folder}",
                host.name,
                stored.suggest("best", "--dir")
            ),
            None => format!("Its files are in {folder}"),
        };
        page.whole_line(0, &text::printable(&line));
    }
}

pub fn write_command(page: &mut Page, stored: StoredStudy, row: &Row, form: CommandForm) {
    let Some(run) = representative_run(stored.study, row.trial) else {
        return;
    };
    let trial = row.trial.id;
    // No one command repeats a model that several attempts have trained one after another.
    if row.trial.origin == Origin::Fork || stored.study.is_member(run) {
        let confirm = stored.suggest("confirm", &format!("--trial {trial}"));
        page.gap();
        return page.say(
            0,
            Tone::Plain,
            &format!("{confirm} trains trial {trial}'s schedule again on fresh seeds."),
        );
    }
    let composed = stored.dir.join(run.folder()).join(HYDRA_CONFIG);
    if composed.is_file() {
        page.heading(&format!("Hydra's composed config of trial {trial}:"));
        page.whole_line(2, &details::path(&composed));
    }
    let pasteable = Pasteable::new(stored.study, stored.dir, run);
    let short = match form {
        CommandForm::Short => pasteable.short(),
        CommandForm::Sufficient if needs_no_setup(stored.study, run) => pasteable.short(),
        _ => None,
    };
    if short.is_some() && !needs_no_setup(stored.study, run) {
        let best = stored.suggest("best", "");
        page.gap();
        page.say(
            0,
            Tone::Faint,
            &format!("{best} adds the folder and the environment to this command."),
        );
    }
    let task = run
        .task
        .as_ref()
        .map(|task| format!(" on task {}", text::printable(task)));
    page.heading(&format!(
        "Run trial {trial}{} again with:",
        task.unwrap_or_default()
    ));
    match short {
        Some(short) => page.whole_line(2, short),
        None => details::write_command(page, 2, stored, run),
    }
}

/// Whether the run started in the current folder of this machine, with no variable of its own.
fn needs_no_setup(study: &Study, run: &Run) -> bool {
    let here = std::env::current_dir().unwrap_or_default();
    let started_here = run
        .attempts
        .last()
        .is_some_and(|attempt| here == Path::new(&attempt.place.workdir));
    let launch = view::launch(study, run, "", &study.trial(run.trial).params);
    started_here
        && launch.env.is_empty()
        && study.spec.resources.mask
        && !matches!(study.spec.hosts, Hosts::Ssh(_))
}

/// Ends with the lasting warnings, which a study without a winner gets too.
pub fn write_confidence(page: &mut Page, stored: StoredStudy, assessment: &Assessment) {
    let notes = view::conclusion(stored, assessment);
    if !notes.is_empty() {
        page.gap();
    }
    for note in notes {
        let tone = match note.stance {
            Stance::Neutral => Tone::Plain,
            Stance::For => Tone::Good,
            Stance::Against => Tone::Warning,
        };
        page.say(0, tone, &note.text);
    }
    details::write_warnings(page, assessment);
}
