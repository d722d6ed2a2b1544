//! Asks each host about its GPUs, by the same way that a study would reach it.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::carrier::{Carrier, read_line};
use super::greeting::Greeting;
use super::post::Post;
use super::session::{LONGEST_MESSAGE, encode};
use crate::launch::{Mark, OwnBinary};
use crate::spec::{Hosts, Slurm};
use crate::wire::{Capacity, FromAgent, GpuStatus, Resources, ToAgent};

const ANSWER_PATIENCE: Duration = Duration::from_secs(60);
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

pub struct HostSurvey {
    pub host: String,
    /// Or why the host cannot be used.
    pub answer: Result<(Vec<GpuStatus>, Capacity), String>,
}

/// All hosts at once, in the study file's order, and perhaps a word on hosts that are left out.
/// Under `[slurm]` it asks for one job, and waits only briefly in the queue.
pub async fn survey(hosts: &Hosts, resources: &Resources, root: &Path) -> (Vec<HostSurvey>, Option<String>) {
    let (posts, notice) = match hosts {
        Hosts::Slurm(request) => {
            let options = [request.options.clone(), vec!["--immediate=20".to_owned()]].concat();
            (vec![Post::job(&Slurm { options, ..request.clone() }, "tune-gpus", &[], resources, root)], None)
        }
        Hosts::Here | Hosts::Ssh(_) => Post::all(hosts, resources, root).await,
    };
    let binary = Arc::new(OwnBinary::find());
    let visits: Vec<_> = posts.into_iter().map(|post| tokio::spawn(visit(post, Arc::clone(&binary)))).collect();
    let mut surveys = Vec::new();
    for visit in visits {
        surveys.extend(visit.await);
    }
    (surveys, notice)
}

async fn visit(post: Post, binary: Arc<OwnBinary>) -> HostSurvey {
    let mut host = post.name.clone();
    let on_mark = |mark: &Mark| {
        if let (Mark::Folder { job: Some((_, node)) }, super::post::Route::Job { .. }) = (mark, &post.route) {
            host.clone_from(node);
        }
    };
    let mut carrier = match Greeting::new(&post, &binary).run(std::future::pending::<()>(), on_mark).await {
        Ok(greeted) => greeted.carrier,
        Err(failure) => return HostSurvey { host, answer: Err(failure.cause) },
    };
    let answer = timeout(ANSWER_PATIENCE, question(&mut carrier, post.resources)).await.ok().flatten();
    let remains = carrier.finish(EXIT_PATIENCE).await;
    HostSurvey {
        host,
        answer: answer.unwrap_or_else(|| Err(format!("its agent did not answer ({})", remains.describe()))),
    }
}

async fn question(carrier: &mut Carrier, resources: Resources) -> Option<Result<(Vec<GpuStatus>, Capacity), String>> {
    let mut line = Vec::new();
    encode(&ToAgent::Survey(resources), &mut line);
    carrier.input.write_all(&line).await.ok()?;
    loop {
        line.clear();
        read_line(&mut carrier.output, &mut line, LONGEST_MESSAGE).await.then_some(())?;
        match serde_json::from_slice(&line) {
            Ok(FromAgent::Gpus { gpus, capacity }) => return Some(Ok((gpus, capacity))),
            Ok(FromAgent::Fatal(cause)) => return Some(Err(cause)),
            _ => {}
        }
    }
}
