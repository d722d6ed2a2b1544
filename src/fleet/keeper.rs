//! Keeps the local agent running.

use std::sync::Arc;
use std::time::Duration;

use super::backoff::Backoff;
use super::carrier::{Carrier, read_line};
use super::session::{Ending, LONGEST_MESSAGE, Terms, serve};
use super::switchboard::Switchboard;
use crate::engine::HostEvent;
use crate::launch::local_agent;

pub async fn keep(board: Arc<Switchboard>) {
    let mut backoff = Backoff::default();
    let cause = loop {
        let mut carrier = match Carrier::spawn(local_agent(&board.binary)) {
            Ok(carrier) => carrier,
            Err(error) => break format!("cannot start an agent: {error}"),
        };
        read_line(&mut carrier.output, &mut Vec::new(), LONGEST_MESSAGE).await;
        let setup = board.setup("local", board.config.spec.resources.clone(), None);
        let outcome = serve(&board, carrier, Terms { setup, rented: false, time_left: None }, drop).await;
        backoff.fail(outcome.life.unwrap_or_default());
        if board.is_closed() {
            return;
        }
        if matches!(outcome.ending, Ending::Fatal(_) | Ending::Dismissed(_)) || backoff.failures() > 5 {
            break outcome.cause;
        }
        if board.unless_closed(tokio::time::sleep(backoff.delay(Duration::from_secs(5)))).await.is_none() {
            return;
        }
    };
    board.tell(HostEvent::Exhausted(cause)).await;
}
