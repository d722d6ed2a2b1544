//! Runs the sampler on its own thread, so that fitting a model never holds up a verdict.

use tokio::sync::mpsc;

use crate::engine::Input;
use crate::policy::{Proposal, Suggestion};
use crate::sampler::Sampler;
use crate::study::Study;

/// The engine asks for one proposal at a time, so neither queue grows.
pub struct Proposer {
    requests: std::sync::mpsc::Sender<Proposal>,
    answers: mpsc::UnboundedReceiver<Suggestion>,
    has_failed: bool,
}

impl Proposer {
    pub fn start(study: &Study) -> std::io::Result<Self> {
        let mut sampler = Sampler::new(study);
        let (requests, inbox) = std::sync::mpsc::channel::<Proposal>();
        let (outbox, answers) = mpsc::unbounded_channel();
        let serve = move || {
            for proposal in inbox {
                if outbox.send(proposal.make(&mut sampler)).is_err() {
                    break;
                }
            }
        };
        std::thread::Builder::new()
            .name("sampler".to_owned())
            .spawn(serve)?;
        Ok(Self {
            requests,
            answers,
            has_failed: false,
        })
    }

    pub fn submit(&self, proposal: Proposal) {
        // If the thread is gone, `next` says so.
        let _ = self.requests.send(proposal);
    }

    pub async fn next(&mut self) -> Input {
        match self.answers.recv().await {
            Some(suggestion) => Input::Proposed(Box::new(suggestion)),
            None if std::mem::replace(&mut self.has_failed, true) => std::future::pending().await,
            None => Input::Halt(
                "the sampler crashed; `--set sampler.kind=random` goes on without it".to_owned(),
            ),
        }
    }
}
