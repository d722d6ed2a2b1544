//! Turns a launch and a booking into exactly what one attempt runs on this host.

use std::path::PathBuf;

use super::context::AgentContext;
use super::ports::Port;
use super::slots::Booking;
use super::supervisor::{CommandRules, CommandSpec, FolderRequest, FolderSource, FolderStamp};
use crate::wire::{AttemptId, Hole, HoleValues, Inheritance, Launch, Setup};

pub struct AttemptPlan {
    pub folder: FolderRequest,
    pub prepare: Option<CommandSpec>,
    pub command: CommandSpec,
    pub socket: PathBuf,
    /// Where Python notes the modules that it loads.
    pub loaded: PathBuf,
    pub port: Option<Port>,
    pub wants_port: bool,
}

/// What the coordinator asks for in a `Start`.
pub struct StartRequest {
    pub attempt: AttemptId,
    pub launch: Launch,
    pub study: String,
    pub resume: bool,
    pub inheritance: Option<Inheritance>,
}

impl AttemptPlan {
    pub fn new(
        host: &AgentContext,
        setup: &Setup,
        request: StartRequest,
        booking: &Booking,
    ) -> Self {
        let StartRequest {
            attempt,
            ref launch,
            study,
            resume,
            inheritance,
        } = request;
        let dir = host.study_dir.join(&launch.folder);
        let socket = host
            .scratch
            .path()
            .join(format!("{}-{}", attempt.run.0, attempt.number));
        let wants_port = launch.mentions(Hole::Port);
        let port = wants_port.then(Port::find).flatten();
        let holes = HoleValues {
            device: booking.device.clone(),
            gpus: booking.gpus.clone(),
            host: setup.host.clone(),
            port: port.as_ref().map_or(0, |port| port.number),
            attempt: attempt.number,
            ..HoleValues::new(host.root.clone(), dir.clone())
        };

        // Later entries win: the study may override the first few, but not the mask or what the protocol needs.
        let mut env = vec![("PYTHONUNBUFFERED".to_owned(), "1".to_owned())];
        env.extend(
            launch
                .env
                .iter()
                .map(|(name, value)| (name.clone(), holes.fill(value))),
        );
        env.extend(booking.env.iter().cloned());
        let variables = [
            ("TUNE_DIR", holes.get(Hole::Dir)),
            ("TUNE_PARAMS", holes.get(Hole::Params)),
            ("TUNE_TRIAL", launch.trial.to_string()),
            ("TUNE_SEED", launch.seed.to_string()),
            ("TUNE_ATTEMPT", holes.get(Hole::Attempt)),
            ("TUNE_DEVICE", holes.get(Hole::Device)),
        ];
        env.extend(variables.map(|(name, value)| (name.to_owned(), value)));

        let Setup {
            stop_signal,
            grace,
            orphan_grace,
            ..
        } = *setup;
        let rules = CommandRules {
            stop_signal,
            grace,
            orphan_grace,
            reports: setup.reports.clone(),
        };
        let workdir = launch.filled_workdir(&holes);
        let prepare = launch.prepare.as_ref().map(|argv| CommandSpec {
            argv: holes.fill_all(argv),
            resumed_argv: None,
            env: env.clone(),
            workdir: workdir.clone(),
            // `prepare` may be what creates the run's `workdir`.
            other_workdir: Some(host.root.clone()),
            rules: rules.clone(),
        });
        env.push(("TUNE_SOCKET".to_owned(), socket.display().to_string()));
        let loaded = socket.with_extension("loaded");
        env.push(("TUNE_LOADED".to_owned(), loaded.display().to_string()));
        let resumed_argv = launch
            .resumed_argv
            .as_ref()
            .map(|argv| holes.fill_all(argv));
        let command = CommandSpec {
            argv: holes.fill_all(&launch.argv),
            resumed_argv,
            env,
            workdir,
            other_workdir: None,
            rules,
        };

        let stamp = FolderStamp {
            study,
            attempt: attempt.number,
        };
        let config = launch
            .config
            .as_ref()
            .map(|config| (config.path.clone().into(), holes.fill(&config.text)));
        let folder = FolderRequest {
            path: dir,
            stamp,
            resume,
            source: inheritance.map(|checkpoint| FolderSource {
                path: host.study_dir.join(&checkpoint.folder),
                checkpoint,
            }),
            params: launch.params_file(&holes),
            config,
            config_base: launch
                .config
                .as_ref()
                .map(|config| config.base_path(&holes, std::env::home_dir())),
        };
        Self {
            folder,
            prepare,
            command,
            socket,
            loaded,
            port,
            wants_port,
        }
    }
}
