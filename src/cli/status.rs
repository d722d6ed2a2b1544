//! `tune status`.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use super::reading::{Named, OpenStudy};
use super::submit::submission;
use crate::export::json;
use crate::journal::{self, Follower, Owner, curves};
use crate::study::Millis;
use crate::terminal::page::Page;
use crate::terminal::status;
use crate::view::Overview;

const REFRESH: Duration = Duration::from_secs(1);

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
        )?)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// `owner` is from before the journal was read: a study that ends, or starts, meanwhile must not look killed.
fn frame(args: &StatusArgs, opened: &OpenStudy, owner: Option<Owner>) -> std::io::Result<Vec<u8>> {
    let owner = owner.or_else(|| journal::owner(&opened.dir));
    let now = opened.study.now.saturating_add(
        owner
            .as_ref()
            .and_then(|_| since_last_event(&opened.dir))
            .unwrap_or(0),
    );
    let overview = Overview::of(&opened.study, now, args.top, |run| {
        curves::latest(&opened.dir, run)
    });
    let is_submitted = submission::is_submitted(&opened.dir);
    if args.json {
        let mut line = Vec::new();
        return json::write(
            &mut line,
            &json::status(&opened.study, &overview, owner.as_ref(), is_submitted),
        )
        .map(|()| line);
    }
    let mut page = Page::for_stdout();
    status::write(
        &mut page,
        opened.stored(),
        &overview,
        owner.as_ref(),
        is_submitted,
    );
    Ok(page.finish().into_bytes())
}

/// The study's clock goes on between events.
fn since_last_event(dir: &Path) -> Option<Millis> {
    journal::path(dir)
        .metadata()
        .ok()?
        .modified()
        .ok()?
        .elapsed()
        .ok()?
        .as_millis()
        .try_into()
        .ok()
}

fn watch(args: &StatusArgs, dir: &Path) -> anyhow::Result<()> {
    let mut follower = Follower::new(dir);
    let redraws = !args.json && std::io::stdout().is_terminal() && !console::is_dumb();
    let mut is_first = true;
    loop {
        let owner = journal::owner(dir);
        let opened = args.study.holding(follower.study()?, dir);
        let is_live = owner.is_some() || follower.is_live();
        let mut frame = frame(args, &opened, owner)?;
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
