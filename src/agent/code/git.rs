//! Asks git which commit is checked out and whether tracked files differ from it, without ever holding up a start.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

/// An answer is used for this long, unless a file that the command names has changed.
const ANSWER_LIFETIME: Duration = Duration::from_secs(10);
/// A start goes on with what is known after this long, as `git status` can take minutes on a network file system.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
/// A git that has not answered after this long is killed.
const GIT_TIMEOUT: Duration = Duration::from_secs(60);

/// The commit, and whether tracked files differ from it.
pub type GitState = (Option<String>, Option<bool>);

/// The latest query for each repository, by its top folder.
#[derive(Default)]
pub struct Repositories(RefCell<HashMap<PathBuf, Query>>);

#[derive(Clone)]
struct Query {
    asked_at: Instant,
    /// Its sender is dropped when git has said all that it will.
    answer: watch::Receiver<GitState>,
}

impl Repositories {
    /// The state of the repository around the first of these folders that is in one.
    pub async fn state(&self, folders: &[&Path], was_edited: bool) -> GitState {
        let mut candidates = folders.iter().flat_map(|folder| folder.ancestors());
        let Some(top) = candidates.find(|folder| folder.join(".git").exists()) else {
            return (None, None);
        };
        let Query {
            asked_at,
            mut answer,
        } = self.current_query(top, was_edited);
        let _ = timeout_at(asked_at + LONGEST_WAIT, async {
            while answer.changed().await.is_ok() {}
        })
        .await;
        answer.borrow().clone()
    }

    fn current_query(&self, top: &Path, was_edited: bool) -> Query {
        let mut queries = self.0.borrow_mut();
        let earlier = queries.get(top).filter(|_| !was_edited);
        let is_current = |query: &&Query| {
            query.answer.has_changed().is_ok() || query.asked_at.elapsed() < ANSWER_LIFETIME
        };
        if let Some(query) = earlier.filter(is_current) {
            return query.clone();
        }
        // If git is slow, the earlier answer is the best that is known until the new one comes.
        let (sender, answer) = watch::channel(
            earlier
                .map(|query| query.answer.borrow().clone())
                .unwrap_or_default(),
        );
        tokio::spawn(timeout(GIT_TIMEOUT, ask(top.to_owned(), sender)));
        let query = Query {
            asked_at: Instant::now(),
            answer,
        };
        queries.insert(top.to_owned(), query.clone());
        query
    }
}

/// The commit is asked for first, since it comes at once even where the status is slow.
async fn ask(top: PathBuf, answer: watch::Sender<GitState>) {
    let commit = git(&top, &["rev-parse", "--verify", "HEAD"]).await;
    let (earlier_commit, was_dirty) = answer.borrow().clone();
    answer.send_replace((
        commit.clone(),
        was_dirty.filter(|_| earlier_commit == commit),
    ));
    if commit.is_some() {
        let changes = git(&top, &["status", "--porcelain", "--untracked-files=no"]).await;
        answer.send_replace((commit, changes.map(|changes| !changes.is_empty())));
    }
}

/// git is kept from taking the index's lock, which the user's own git may need, and from starting a daemon.
async fn git(top: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = tokio::process::Command::new("git");
    command
        .args(["-c", "core.fsmonitor="])
        .args(arguments)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .current_dir(top);
    let output = command
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
