//! Replays the golden transcripts of `proto/` against a real socket, playing both the run and the coordinator.

use std::rc::Rc;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::UnixStream;
use tokio::sync::watch;

use super::logs::LogNotes;
use super::outbox::Outbox;
use super::reports::Reports;
use super::socket::Socket;
use crate::wire::{AttemptId, Decision, FromAgent, RunId, Step};

fn marked(transcript: &str, mark: char) -> Value {
    serde_json::from_str(
        transcript
            .lines()
            .find_map(|line| line.strip_prefix(mark))
            .unwrap(),
    )
    .unwrap()
}

fn step_in(value: &Value) -> Option<Step> {
    serde_json::from_value(value.clone()).ok()
}

fn check_after(setting: &Value, step: Step) -> Option<Step> {
    setting["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(step_in)
        .find(|check| *check > step)
}

async fn play_the_run(transcript: &str, stream: UnixStream) {
    let mut replies = BufReader::new(stream).lines();
    for line in transcript.lines() {
        if let Some(request) = line.strip_prefix("> ") {
            replies
                .get_mut()
                .write_all(format!("{request}\n").as_bytes())
                .await
                .unwrap();
        } else if line.starts_with('<') {
            let reply: Value =
                serde_json::from_str(&replies.next_line().await.unwrap().unwrap()).unwrap();
            for (name, expected) in marked(line, '<').as_object().unwrap() {
                match (name.as_str(), reply.get(name)) {
                    ("error", Some(Value::String(error))) => {
                        assert!(error.contains(expected.as_str().unwrap()), "{error}")
                    }
                    (_, found) => assert_eq!(found, Some(expected), "{line}"),
                }
            }
        }
    }
    replies.get_mut().shutdown().await.unwrap();
    assert_eq!(replies.next_line().await.unwrap(), None, "a reply too many");
}

/// Returns what would be stored, once it reads a `Pong`.
async fn play_the_coordinator(setting: &Value, reports: &Reports, messages: DuplexStream) -> Value {
    let (mut curve, mut finish) = (Vec::new(), None);
    let mut lines = BufReader::new(messages).lines();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "");
    loop {
        match serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap() {
            FromAgent::Reports {
                reports: batch,
                asks,
                ..
            } => {
                let step = batch.last().unwrap().0;
                curve.extend(batch);
                if asks {
                    let prunes = step_in(&setting["prune_at"]).is_some_and(|check| step >= check);
                    reports.answer(
                        if prunes {
                            Decision::Prune
                        } else {
                            Decision::Continue
                        },
                        check_after(setting, step),
                    );
                }
            }
            FromAgent::Finish(_, reward) => finish = Some(reward),
            FromAgent::Doubt(..) => {}
            _ => return json!({"reports": curve, "finish": finish}),
        }
    }
}

async fn replay(transcript: &str) -> Value {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let (setting, path) = (marked(transcript, '='), folder.path().join("socket"));
    let (socket, outbox) = (Socket::bind(path.clone()).unwrap(), Rc::new(Outbox::new()));
    let reports = Rc::new(Reports::new(
        AttemptId {
            run: RunId(0),
            number: 1,
        },
        outbox.clone(),
        check_after(&setting, Step::ZERO),
    ));
    let (ending, over) = watch::channel(false);
    let (output, messages) = tokio::io::duplex(1024);
    let run = async {
        play_the_run(transcript, UnixStream::connect(&path).await.unwrap()).await;
        ending.send_replace(true);
    };
    let agent = async {
        socket
            .serve(
                reports.clone(),
                LogNotes::new(folder.path().join("log")),
                over,
            )
            .await;
        reports.flush();
        outbox.send(&FromAgent::Pong);
    };
    tokio::select! {
        (.., stored) = async { tokio::join!(run, agent, play_the_coordinator(&setting, &reports, messages)) } => stored,
        () = outbox.write_to(output) => panic!("the output failed"),
    }
}

#[tokio::test]
async fn the_socket_answers_as_the_transcripts_say() {
    let paths: Vec<_> = glob::glob(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/proto/transcripts/*.txt"
    ))
    .unwrap()
    .flatten()
    .collect();
    assert!(!paths.is_empty());
    for path in paths {
        let transcript = std::fs::read_to_string(&path).unwrap();
        let stored = tokio::task::LocalSet::new()
            .run_until(replay(&transcript))
            .await;
        assert_eq!(stored, marked(&transcript, '!'), "{}", path.display());
    }
}
