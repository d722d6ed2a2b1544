//! What a hook is given: its words, its variables, its JSON, and the host and the folder that it runs in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::assessment::Assessment;
use crate::spec::SshHost;
use crate::study::{Closing, Run, TrialId};
use crate::view::{self, StoredStudy, Tally, normalized, text};
use crate::wire::{Hole, HoleValues};

pub struct HookCall {
    pub name: HookName,
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
    pub input: Value,
    pub workdir: PathBuf,
    pub remote: Option<Remote>,
    pub timeout: Duration,
}

#[derive(Clone, Copy)]
pub struct HookName {
    pub key: &'static str,
    pub trial: Option<TrialId>,
}

impl std::fmt::Display for HookName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.trial {
            Some(trial) => write!(formatter, "the `{}` hook of trial {trial}", self.key),
            None => write!(formatter, "the `{}` hook", self.key),
        }
    }
}

pub struct Remote {
    pub host: SshHost,
    /// The arguments for `ssh`.
    pub options: Vec<String>,
    /// `[ssh] program`.
    pub program: Option<String>,
}

pub struct StudyEnd {
    /// What ended the study before it could record its end, such as a full disk.
    pub failure: Option<String>,
}

impl HookCall {
    pub fn run_end(stored: StoredStudy, run: &Run) -> Option<Self> {
        let (study, folder, attempt) = (stored.study, run.folder(), run.attempts.last()?);
        let params = attempt
            .place
            .params
            .as_ref()
            .unwrap_or(&study.trial(run.trial).params);
        let facts = run.facts(&folder, params);
        let remote = study.ssh_host_of(run).map(|(ssh, host)| Remote {
            host: host.clone(),
            options: ssh.options.clone(),
            program: ssh.program.clone(),
        });
        // A hook is no part of the code that gives scores, so it starts in the real folder and not in a snapshot.
        let study_dir = if remote.is_some() {
            Path::new(&attempt.place.dir).join("../..")
        } else {
            stored.dir.to_owned()
        };
        let holes = HoleValues {
            root: normalized(&study_dir.join(&study.root)),
            ..view::recorded_holes(stored, run)
        };
        let state = text::state(run.state);
        let mut env = Vec::from_iter(
            study
                .spec
                .launch(facts)
                .env
                .iter()
                .map(|(name, value)| (name.clone(), holes.fill(value))),
        );
        let variables = [
            ("TUNE_STATE", state.to_owned()),
            ("TUNE_DIR", holes.get(Hole::Dir)),
            ("TUNE_PARAMS", holes.get(Hole::Params)),
            ("TUNE_TRIAL", run.trial.to_string()),
            ("TUNE_SEED", run.seed.to_string()),
            ("TUNE_ATTEMPT", holes.get(Hole::Attempt)),
        ];
        env.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        let input = json!({
            "study": stored.argument, "trial": run.trial, "run": run.id, "seed": run.seed, "task": run.task,
            "purpose": run.purpose, "state": state, "killed": study.was_killed(run), "score": run.score(),
            "step": run.progress.map(|progress| progress.step), "params": view::given_params(stored, run),
            "reason": run.failure().map(|failure| failure.reason), "detail": run.failure().map(|failure| &failure.detail),
            "host": attempt.host, "dir": attempt.place.dir, "attempts": run.attempts.len(),
        });
        let name = HookName {
            key: "run_end",
            trial: Some(run.trial),
        };
        let argv = holes.fill_all(&study.spec.run_end_hook(facts)?);
        Some(Self {
            name,
            argv,
            env,
            input,
            workdir: holes.root,
            remote,
            timeout: study.spec.hook_timeout,
        })
    }

    pub fn study_end(stored: StoredStudy, StudyEnd { failure }: StudyEnd) -> Option<Self> {
        let study = stored.study;
        let holes = HoleValues::new(
            normalized(&stored.dir.join(&study.root)),
            stored.dir.to_owned(),
        );
        let argv = holes.fill_all(&study.spec.study_end_hook()?);
        let state = if failure.is_some() {
            "stuck"
        } else {
            text::study_state(study, None::<&crate::primitives::Owner>).0
        };
        let cause = if let Some(Closing::Stuck(cause)) = &study.closing {
            Some(cause.clone())
        } else {
            None
        };
        let mut env = Vec::from_iter(
            study
                .spec
                .shared_env()
                .map(|(name, value)| (name.to_owned(), holes.fill(&value))),
        );
        env.extend([
            ("TUNE_STATE".to_owned(), state.to_owned()),
            ("TUNE_DIR".to_owned(), holes.get(Hole::Dir)),
        ]);
        let assessment = Assessment::of(study);
        let best = assessment.best();
        let input = json!({
            "study": stored.argument, "dir": holes.get(Hole::Dir), "state": state, "detail": failure.or(cause),
            "seconds": view::seconds(study.now), "counts": Tally::of_trials(study), "best": best.map(|best| best.trial.id), "score": best.and_then(|best| Some(best.score?.mean)),
            "confirmed": best.and_then(|best| Some(best.confirmed?.mean)),
            "params": best.map(|best| assessment.layout.configuration(&view::trial_params(stored, best.trial))),
            "warnings": view::warnings(&assessment),
        });
        Some(Self {
            name: HookName {
                key: "study_end",
                trial: None,
            },
            argv,
            env,
            input,
            workdir: holes.root,
            remote: None,
            timeout: study.spec.hook_timeout,
        })
    }
}
