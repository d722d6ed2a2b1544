//! Asks each host about its GPUs, by the same way that a study would reach it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::handshake::Handshake;
use super::host::HostPlan;
use super::transport::{LONGEST_MESSAGE, Transport, encode, read_line};
use crate::launch::OwnBinary;
use crate::spec::{Hosts, Slurm};
use crate::wire::{Capacity, FromAgent, GpuStatus, Resources, ToAgent};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct HostSurvey {
    pub host: String,
    /// Its cards and slots, or why the host cannot be used.
    pub answer: Result<(Vec<GpuStatus>, Capacity), String>,
}

/// All hosts at once, in the study file's order, and perhaps a word on hosts that are left out.
/// Under `[slurm]` it asks for one job, and waits only briefly in the queue.
pub async fn survey(
    hosts: &Hosts,
    resources: &Resources,
    root: &Path,
) -> (Vec<HostSurvey>, Option<String>) {
    let (hosts, notice) = match hosts {
        Hosts::Slurm(request) => {
            let options = [request.options.clone(), vec!["--immediate=20".to_owned()]].concat();
            (
                vec![HostPlan::job(
                    &Slurm {
                        options,
                        ..request.clone()
                    },
                    "tune-gpus",
                    &[],
                    resources,
                    root,
                )],
                None,
            )
        }
        Hosts::Here | Hosts::Ssh(_) => HostPlan::all(hosts, resources, root).await,
    };
    let binary = Arc::new(OwnBinary::find());
    let tasks: Vec<_> = hosts
        .into_iter()
        .map(|host| tokio::spawn(survey_one(host, Arc::clone(&binary))))
        .collect();
    let mut surveys = Vec::new();
    for task in tasks {
        surveys.extend(task.await);
    }
    (surveys, notice)
}

async fn survey_one(mut host: HostPlan, binary: Arc<OwnBinary>) -> HostSurvey {
    let mut answer = match Handshake::new(&mut host, &binary)
        .run(std::future::pending::<()>(), |_| {})
        .await
    {
        Ok((mut transport, _)) => {
            let answer = timeout(ANSWER_TIMEOUT, ask(&mut transport, host.resources))
                .await
                .ok()
                .flatten();
            let exit = transport.finish(EXIT_TIMEOUT).await;
            answer.unwrap_or_else(|| Err(format!("its agent did not answer ({exit})")))
        }
        Err(end) => Err(end.cause),
    };
    if let Ok((_, capacity)) = &mut answer {
        capacity.note = capacity
            .note
            .take()
            .into_iter()
            .chain(host.notes)
            .reduce(|all, note| format!("{all}; {note}"));
    }
    HostSurvey {
        host: host.name,
        answer,
    }
}

async fn ask(
    transport: &mut Transport,
    resources: Resources,
) -> Option<Result<(Vec<GpuStatus>, Capacity), String>> {
    let mut line = Vec::new();
    encode(&ToAgent::Survey(resources), &mut line);
    transport.input.write_all(&line).await.ok()?;
    loop {
        line.clear();
        read_line(&mut transport.output, &mut line, LONGEST_MESSAGE)
            .await
            .then_some(())?;
        match serde_json::from_slice(&line) {
            Ok(FromAgent::Gpus { gpus, capacity }) => return Some(Ok((gpus, capacity))),
            Ok(FromAgent::Fatal(cause)) => return Some(Err(cause)),
            _ => {}
        }
    }
}
