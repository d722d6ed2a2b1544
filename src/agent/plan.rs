//! A launch with its holes filled: exactly what one attempt runs on this host.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::context::AgentContext;
use super::launchers;
use super::ports::Port;
use super::slots::Booking;
use super::supervisor::{CommandSpec, FolderRequest, FolderStamp};
use crate::wire::{AttemptId, Hole, Launch, Param, Text};

pub const PARAMS: &str = "params.json";

pub struct AttemptPlan {
    pub folder: FolderRequest,
    pub prepare: Option<CommandSpec>,
    pub command: CommandSpec,
    pub socket: PathBuf,
    pub port: Option<Port>,
    pub wants_port: bool,
    /// Why the command will not keep to the cards that it is given.
    pub mask_warning: Option<String>,
}

/// What the coordinator asks for in a `Start`.
pub struct StartRequest {
    pub attempt: AttemptId,
    pub launch: Launch,
    pub study: String,
    pub resume: bool,
}

impl AttemptPlan {
    pub fn new(host: &AgentContext, request: StartRequest, booking: &Booking) -> Self {
        let StartRequest { attempt, ref launch, study, resume } = request;
        let dir = host.study_dir.join(&launch.folder);
        let socket = host.scratch.path().join(format!("{}-{}", attempt.run.0, attempt.number));
        let wants_port = texts(launch).any(|text| text.mentions(Hole::Port));
        let port = wants_port.then(Port::find).flatten();
        let filling = |hole| match hole {
            Hole::Dir => text(&dir),
            Hole::Params => text(&dir.join(PARAMS)),
            Hole::Root => text(&host.root),
            Hole::Device => booking.device.clone(),
            Hole::Gpu if booking.gpus.is_empty() => "-1".to_owned(),
            Hole::Gpu => booking.gpus.join(","),
            Hole::Host => host.setup.host.clone(),
            Hole::Port => port.as_ref().map_or(0, |port| port.number).to_string(),
        };
        let fill_all = |words: &[Text]| words.iter().map(|word| word.fill(&filling)).collect();

        // Later entries win: the study may override the first few, but not the mask or what the protocol needs.
        let mut env = vec![("PYTHONUNBUFFERED".to_owned(), "1".to_owned())];
        env.extend(launch.env.iter().map(|(name, value)| (name.clone(), value.fill(&filling))));
        env.extend(booking.env.iter().cloned());
        let variables = [
            ("TUNE_DIR", filling(Hole::Dir)),
            ("TUNE_PARAMS", filling(Hole::Params)),
            ("TUNE_TRIAL", launch.trial.to_string()),
            ("TUNE_SEED", launch.seed.to_string()),
            ("TUNE_ATTEMPT", attempt.number.to_string()),
            ("TUNE_DEVICE", filling(Hole::Device)),
        ];
        env.extend(variables.map(|(name, value)| (name.to_owned(), value)));

        let workdir = launch.workdir.as_ref().map(|workdir| host.root.join(workdir.fill(&filling)));
        let workdir: PathBuf = workdir.as_ref().unwrap_or(&host.root).components().collect();
        let prepare = launch.prepare.as_ref().map(|argv| CommandSpec {
            argv: fill_all(argv),
            env: env.clone(),
            workdir: workdir.clone(),
            // Making the run's `workdir` may be what it is for.
            other_workdir: Some(host.root.clone()),
        });
        env.push(("TUNE_SOCKET".to_owned(), text(&socket)));
        let command = CommandSpec { argv: fill_all(&launch.argv), env, workdir, other_workdir: None };

        let value = |param: &Param| match param {
            Param::Json(value) => value.clone(),
            Param::Text(text) => text.fill(&filling).into(),
        };
        let params: Map<_, _> = launch.params.iter().map(|(name, param)| (name.clone(), value(param))).collect();
        let stamp = FolderStamp { study, attempt: attempt.number };
        let folder =
            FolderRequest { path: dir.clone(), stamp, resume, params: format!("{:#}\n", Value::Object(params)) };
        let mask_warning = launchers::mask_warning(&launch.argv);
        Self { folder, prepare, command, socket, port, wants_port, mask_warning }
    }
}

fn texts(launch: &Launch) -> impl Iterator<Item = &Text> {
    let params = launch.params.values().filter_map(|param| match param {
        Param::Text(text) => Some(text),
        Param::Json(_) => None,
    });
    launch
        .argv
        .iter()
        .chain(launch.env.values())
        .chain(&launch.workdir)
        .chain(launch.prepare.iter().flatten())
        .chain(params)
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
