//! One job of ours, from the request to its end.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::queue;
use crate::fleet::carrier::Remains;
use crate::fleet::greeting::{Failure, Greeting, Kind};
use crate::fleet::post::{Post, Route};
use crate::fleet::session::{Outcome, Terms, serve};
use crate::fleet::switchboard::Switchboard;
use crate::launch::Mark;

/// What `srun` says when asking again later may help.
const PASSING_TROUBLES: [&str; 12] = [
    "has been cancelled",
    "has been revoked",
    "already completing or completed",
    "Unable to contact slurm controller",
    "timed out",
    "Zero Bytes were transmitted",
    "temporarily",
    "SubmitJob",
    "inactive or drain",
    "down, drained or reserved",
    "submissions disabled",
    "nodes are busy",
];

/// Our own number for a request, which has no job id at first.
pub type Ticket = u64;

pub enum News {
    Granted,
    Slots(u32),
    Ended(Box<End>),
}

pub struct End {
    /// The job's id and node, if it was granted.
    pub grant: Option<(String, String)>,
    pub result: Result<Outcome, Failure>,
}

pub struct Request {
    pub board: Arc<Switchboard>,
    pub post: Post,
    pub ticket: Ticket,
    pub news: mpsc::UnboundedSender<(Ticket, News)>,
}

impl Request {
    /// Until its agent says hello, the request is withdrawn when the other end of `wanted` is dropped.
    pub async fn run(self, wanted: oneshot::Receiver<()>) {
        let mut grant = None;
        let on_mark = |mark: &Mark| {
            if let Mark::Folder { job } = mark {
                grant.clone_from(job);
                self.send(News::Granted);
            }
        };
        let result = match Greeting::new(&self.post, &self.board.binary).run(wanted, on_mark).await {
            Ok(greeted) => {
                let mut setup = self.post.agent_setup(&self.board.config, greeted.root);
                let mut time_left = None;
                if let Some((id, node)) = &grant {
                    setup.host.clone_from(node);
                    time_left = self.board.unless_closed(queue::time_left(id)).await.flatten();
                }
                let asked_time = if let Route::Job { request, .. } = &self.post.route { request.time } else { None };
                let terms = Terms { setup, rented: true, time_left: time_left.or(asked_time) };
                let on_slots = |slots| {
                    self.send(News::Slots(slots));
                    std::future::ready(())
                };
                Ok(serve(&self.board, greeted.carrier, terms, on_slots).await)
            }
            Err(failure) => Err(failure),
        };
        if let (Ok(Outcome { abandoned: true, .. }), Some((id, _))) = (&result, &grant) {
            // If this fails, the job's time limit or the clearing at the study's end takes it.
            let _ = self.board.unless_closed(queue::cancel(&[id])).await;
        }
        self.send(News::Ended(Box::new(End { grant, result })));
    }

    fn send(&self, news: News) {
        let _ = self.news.send((self.ticket, news));
    }
}

/// Why `srun` ended before its shell ran.
pub fn explain_refusal(remains: &Remains) -> Failure {
    let words = remains.describe().replace("srun: error: ", "").replace("srun: ", "");
    if remains.mentions(&PASSING_TROUBLES) || remains.mentions(&["queued and waiting"]) {
        Failure { kind: Kind::Unreachable, cause: format!("Slurm did not start the job ({words})") }
    } else {
        Failure { kind: Kind::Refused, cause: format!("Slurm refused the request: {words}") }
    }
}
