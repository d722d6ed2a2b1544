//! `tune status`.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use super::reading::{Named, OpenStudy};
use super::submit::submission::{self, QueueReport};
use crate::assessment::Assessment;
use crate::export::json;
use crate::folders::usage::DiskUse;
use crate::journal::{self, Follower, Owner, curves};
use crate::primitives::run_folder;
use crate::study::{Millis, millis};
use crate::terminal::page::{Page, Tone};
use crate::terminal::status;
use crate::view::{BusySlot, Overview, text};

const REFRESH: Duration = Duration::from_secs(1);
/// Each question is a call to the cluster's controller, which everybody shares.
const BETWEEN_QUESTIONS_TO_SLURM: Duration = Duration::from_secs(30);
const NOTABLE_SILENCE: Duration = Duration::from_secs(5 * 60);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  tune status study.toml --watch")]
pub struct StatusArgs {
    #[command(flatten)]
    study: Named,
    /// Refresh every second until the study stops
    #[arg(short, long)]
    watch: bool,
    /// Rows of the leaderboard
    #[arg(long, value_name = "K", default_value_t = 10)]
    top: usize,
    /// Print one JSON object, or one a line with --watch
    #[arg(long)]
    json: bool,
}

pub fn execute(args: StatusArgs) -> anyhow::Result<ExitCode> {
    let dir = args.study.dir()?;
    if args.watch {
        watch(&args, &dir)?;
    } else {
        let owner = journal::owner(&dir);
        std::io::stdout().write_all(&frame(
            &args,
            &args.study.holding(journal::read(&dir)?, &dir),
            owner,
            submission::ask_slurm(&dir).as_ref(),
        )?)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `owner` is from before the journal was read: a study that ends, or starts, meanwhile must not look killed.
fn frame(
    args: &StatusArgs,
    opened: &OpenStudy,
    owner: Option<Owner>,
    queue: Option<&QueueReport>,
) -> std::io::Result<Vec<u8>> {
    let owner = owner.or_else(|| journal::owner(&opened.dir));
    let now = opened.study.now.saturating_add(
        owner
            .as_ref()
            .and_then(|_| since_last_event(&opened.dir))
            .unwrap_or(0),
    );
    let assessment = Assessment::of(&opened.study);
    let overview = Overview::of(&assessment, now, args.top, |run| {
        curves::latest(&opened.dir, run)
    });
    let is_submitted = queue.is_some_and(|queue| queue.is_submitted);
    let silences = overview.slots.iter().map(|slot| silence(&opened.dir, slot));
    let disk = DiskUse::of(&opened.dir);
    if args.json {
        let mut status = json::status(&assessment, &overview, owner.as_ref(), is_submitted);
        status["disk"] = serde_json::json!(disk);
        status["slurm"] = queue.map(|queue| queue.text.as_str()).into();
        for (place, silence) in silences.enumerate() {
            status["slots"][place]["silent_seconds"] = silence.map(|time| time.as_secs()).into();
        }
        let mut line = Vec::new();
        return json::write(&mut line, &status).map(|()| line);
    }
    let mut page = Page::for_stdout();
    status::write(
        &mut page,
        opened.stored(),
        &assessment,
        &overview,
        owner.as_ref(),
        is_submitted,
    );
    let mut notes = Vec::from_iter(queue.map(|queue| queue.text.clone()));
    for (slot, silence) in overview.slots.iter().zip(silences) {
        if let Some(silence) = silence
            && silence >= NOTABLE_SILENCE
            && owner.is_some()
        {
            notes.push(format!(
                "Trial {} ({}) has made no report and no output for {}",
                slot.run.trial,
                text::seed_and_task(slot.run),
                text::clock(millis(silence))
            ));
        }
    }
    let is_elsewhere = opened
        .study
        .runs
        .iter()
        .any(|run| opened.study.ssh_host_of(run).is_some());
    notes.push(format!(
        "The study takes {}{} of disk{}",
        if disk.complete { "" } else { "at least " },
        text::bytes(disk.bytes),
        if is_elsewhere {
            " here, beside its runs' folders on ssh hosts"
        } else {
            ""
        }
    ));
    page.gap();
    for note in notes {
        page.say(0, Tone::Plain, &text::printable(&format!("{note}.")));
    }
    Ok(page.finish().into_bytes())
}

/// For how long the run has added nothing to its curve or its log.
fn silence(dir: &Path, slot: &BusySlot) -> Option<Duration> {
    let folder = dir.join(slot.run.folder());
    let traces = [curves::path(dir, slot.run.id), folder.join(run_folder::LOG)];
    traces.iter().filter_map(|path| age(path)).min()
}

fn age(path: &Path) -> Option<Duration> {
    let modified = path.metadata().ok()?.modified().ok()?;
    // The clock of a file server may be ahead of this one.
    Some(modified.elapsed().unwrap_or_default())
}

/// The study's clock goes on between events.
fn since_last_event(dir: &Path) -> Option<Millis> {
    age(&journal::path(dir)).map(millis)
}

fn watch(args: &StatusArgs, dir: &Path) -> anyhow::Result<()> {
    let mut follower = Follower::new(dir);
    let redraws = !args.json && std::io::stdout().is_terminal() && !console::is_dumb();
    let mut is_first = true;
    let (mut queue, mut asked) = (submission::ask_slurm(dir), Instant::now());
    loop {
        let owner = journal::owner(dir);
        let opened = args.study.holding(follower.study()?, dir);
        let is_live = owner.is_some() || follower.is_live();
        if asked.elapsed() >= BETWEEN_QUESTIONS_TO_SLURM || !(is_live || is_first) {
            (queue, asked) = (submission::ask_slurm(dir), Instant::now());
        }
        let mut frame = frame(args, &opened, owner, queue.as_ref())?;
        if redraws && (is_live || !is_first) {
            frame = redrawn(&String::from_utf8_lossy(&frame), is_first, is_live).into_bytes();
        } else if !is_first && !args.json {
            frame.insert(0, b'\n');
        }
        std::io::stdout()
            .write_all(&frame)
            .and_then(|()| std::io::stdout().flush())?;
        if !is_live {
            return Ok(());
        }
        is_first = false;
        std::thread::sleep(REFRESH);
    }
}

/// Draws over the last frame. It changes no mode of the terminal, so Ctrl-C leaves nothing to restore.
fn redrawn(frame: &str, is_first: bool, is_live: bool) -> String {
    let height = usize::from(console::Term::stdout().size().0);
    // Scrolling first keeps what was on the screen in the terminal's history.
    let mut screen = if is_first {
        "\n".repeat(height)
    } else {
        String::new()
    } + "\x1b[H";
    let shown = if is_live {
        height.saturating_sub(1)
    } else {
        usize::MAX
    };
    screen.extend(
        frame
            .lines()
            .take(shown)
            .map(|line| format!("\x1b[2K{line}\n")),
    );
    screen
        + "\x1b[J"
        + if frame.lines().count() > shown {
            "… more below"
        } else {
            ""
        }
}
