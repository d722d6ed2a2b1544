//! The hosts that a study may use: how each is reached, and what its agent is told.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::context::{FleetConfig, FleetContext};
use super::slurm::allocation::{self, Allocation};
use crate::launch::{self, Grant, OwnBinary};
use crate::spec::{Hosts, Slurm, Spec, Ssh, SshHost};
use crate::wire::{Gpus, Resources, Setup};

const LOCAL: &str = "local";
const NO_GPU_GRANTED: &str = "runs use CPUs where the Slurm job holds no GPU; ask Slurm for cards or, if it does not \
                              manage them here, set `gpus = \"all\"` under [resources]";
/// Noticing a cut link takes one lease and waiting for the far end another, which with the grace is under a minute.
const SSH_LEASE: Duration = Duration::from_secs(15);
/// This one is longer, since Slurm watches its nodes too, and a false alarm costs a new wait in the queue.
const SLURM_LEASE: Duration = Duration::from_secs(60);
/// Runs that keep checkpoints get time to write one when the coordinator is gone. Others have nothing to save.
const ORPHAN_GRACE_WITH_CHECKPOINTS: Duration = Duration::from_secs(20);
const ORPHAN_GRACE: Duration = Duration::from_secs(2);

/// Where the study's runs go when it is started from this process.
pub fn hosts_of(spec: &Spec) -> &Hosts {
    if spec.only_warns && std::env::var_os("SLURM_JOB_ID").is_some() {
        &Hosts::Here
    } else {
        &spec.hosts
    }
}

#[derive(Clone)]
pub struct HostPlan {
    pub name: String,
    pub route: Route,
    pub resources: Resources,
    /// What stands for the study file's folder there.
    pub workdir: String,
    pub setup: Option<String>,
    /// The Slurm job that holds it: the one around `tune`, or one of our own once that is granted.
    pub job: Option<String>,
    /// What the user should know about the share of the host that Slurm has given.
    pub notes: Vec<String>,
    /// Whether Slurm has given it cards, if Slurm says.
    pub has_gpus: Option<bool>,
    /// For a job of our own, the lowest number that no other had when it was asked for.
    pub position: u32,
}

#[derive(Clone, PartialEq)]
pub enum Route {
    /// The agent is our own child.
    Direct,
    /// The agent is our own child, after a shell has entered `workdir` and run `setup`.
    Shell,
    Ssh {
        options: Vec<String>,
        program: Option<String>,
    },
    /// A step in the job around `tune`.
    Node { gpus: u32 },
    /// A job of our own.
    Job {
        request: Slurm,
        tag: String,
        excluded: Vec<String>,
    },
}

impl HostPlan {
    /// The hosts that are known from the start, and perhaps a word on why there are fewer than one might expect.
    pub async fn all(
        hosts: &Hosts,
        resources: &Resources,
        root: &Path,
    ) -> (Vec<Self>, Option<String>) {
        let (mut hosts, notice) = Self::here(resources, root).expand(hosts).await;
        if let Some(grant) = Grant::of_this_process() {
            hosts
                .iter_mut()
                .filter(|host| host.is_local())
                .for_each(|host| host.keep_to(&grant));
        }
        (hosts, notice)
    }

    /// This machine, or the hosts that take its place: those of `[ssh]`, or the nodes of the job around `tune`.
    async fn expand(self, hosts: &Hosts) -> (Vec<Self>, Option<String>) {
        if let Hosts::Ssh(ssh) = hosts {
            return (
                ssh.hosts
                    .iter()
                    .map(|host| self.for_ssh_host(ssh, host))
                    .collect(),
                None,
            );
        }
        match allocation::around_us().await {
            Ok(None) => (vec![self], None),
            Ok(Some(Allocation::ThisNode { job, node })) => (
                vec![Self {
                    name: node,
                    job: Some(job),
                    ..self
                }],
                None,
            ),
            Ok(Some(Allocation::Nodes { job, nodes })) => {
                let host = |(name, gpus)| Self {
                    name,
                    route: Route::Node { gpus },
                    job: Some(job.clone()),
                    ..self.clone()
                };
                (nodes.into_iter().map(host).collect(), None)
            }
            Err(cause) => (
                vec![self],
                Some(format!(
                    "only this machine is used, not the nodes of the Slurm job: {cause}"
                )),
            ),
        }
    }

    /// It gets its node's name once Slurm has granted it.
    pub fn job(
        request: &Slurm,
        tag: &str,
        excluded: &[String],
        resources: &Resources,
        root: &Path,
    ) -> Self {
        let route = Route::Job {
            request: request.clone(),
            tag: tag.to_owned(),
            excluded: excluded.to_vec(),
        };
        let mut here = Self::here(resources, root);
        if request.gpus_per_job == 0 {
            here.settle_auto(false);
        }
        Self {
            name: "slurm".to_owned(),
            route,
            setup: request.setup.clone(),
            ..here
        }
    }

    pub fn here(resources: &Resources, root: &Path) -> Self {
        Self {
            name: LOCAL.to_owned(),
            route: Route::Direct,
            resources: resources.clone(),
            workdir: root.to_string_lossy().into_owned(),
            setup: None,
            job: None,
            notes: Vec::new(),
            has_gpus: None,
            position: 0,
        }
    }

    fn for_ssh_host(&self, ssh: &Ssh, host: &SshHost) -> Self {
        let route = match host.name.as_str() {
            LOCAL if host.setup.is_none() && host.workdir.is_none() => Route::Direct,
            LOCAL => Route::Shell,
            _ => Route::Ssh {
                options: ssh.options.clone(),
                program: ssh.program.clone(),
            },
        };
        let workdir = match host.workdir.as_deref() {
            None => self.workdir.clone(),
            Some(path) if path.starts_with(['/', '~']) => path.to_owned(),
            Some(path) if host.name == LOCAL => format!("{}/{path}", self.workdir),
            Some(path) => format!("~/{path}"),
        };
        let SshHost {
            name,
            resources,
            setup,
            ..
        } = host.clone();
        Self {
            name,
            route,
            resources,
            workdir,
            setup,
            ..self.clone()
        }
    }

    /// This host after a reload. It is `None` if the host is taken out, or if its agent would be started differently.
    pub fn under(&self, spec: &Spec, root: &Path) -> Option<Self> {
        let here = Self::here(&spec.resources, root);
        let today = match (hosts_of(spec), &self.route) {
            (Hosts::Slurm(today), Route::Job { request, .. }) => {
                let is_same = *request
                    == Slurm {
                        jobs: request.jobs,
                        warn: request.warn,
                        ..today.clone()
                    };
                (is_same && self.position < today.jobs).then(|| Self {
                    resources: here.resources,
                    ..self.clone()
                })?
            }
            (Hosts::Ssh(ssh), _) => {
                here.for_ssh_host(ssh, ssh.hosts.iter().find(|host| host.name == self.name)?)
            }
            (Hosts::Here, Route::Node { .. }) => Self {
                route: self.route.clone(),
                ..here
            },
            // Inside a job, its nodes take the place of a host called `local`.
            (Hosts::Here, _) if self.job.is_some() || Grant::of_this_process().is_none() => here,
            _ => return None,
        };
        let is_same = (&today.route, &today.workdir, &today.setup)
            == (&self.route, &self.workdir, &self.setup);
        let mut host = is_same.then(|| Self {
            resources: today.resources,
            ..self.clone()
        })?;
        self.has_gpus
            .into_iter()
            .for_each(|has_gpus| host.settle_auto(has_gpus));
        Some(host)
    }

    fn settle_auto(&mut self, has_gpus: bool) {
        self.has_gpus.get_or_insert(has_gpus);
        if self.resources.gpus == Gpus::Auto {
            self.resources.gpus = if has_gpus { Gpus::All } else { Gpus::None };
        }
    }

    /// Slurm has chosen the cards, so `auto` has nothing to wait for. A job with none gets no mask either, and the idle
    /// cards that it may then see are not its own.
    pub fn keep_to(&mut self, grant: &Grant) {
        if let Some(has_gpus) = grant.has_gpus {
            self.notes.extend(
                (!has_gpus && self.resources.gpus == Gpus::Auto).then(|| NO_GPU_GRANTED.to_owned()),
            );
            self.settle_auto(has_gpus);
        }
        if let Route::Job { .. } = self.route {
            (self.job, self.name) = (Some(grant.job.clone()), grant.node.clone());
            self.notes.extend(grant.fewer_cpus.map(|(step, job)| {
                format!(
                    "a Slurm job holds {job} CPUs, but its runs may use only {step}; add `--cpus-per-task={job}` to \
                     `options` under [slurm]"
                )
            }));
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.route, Route::Direct | Route::Shell)
    }

    pub fn command(&self, binary: &OwnBinary) -> Command {
        match &self.route {
            Route::Direct => launch::local_agent(binary),
            Route::Shell => launch::local_shell(),
            Route::Ssh { options, .. } => launch::ssh_shell(&self.name, options),
            Route::Node { gpus } => launch::slurm::node_shell(&self.name, *gpus),
            Route::Job {
                request,
                tag,
                excluded,
            } => launch::slurm::job_shell(request, tag, excluded),
        }
    }

    /// `root` is the absolute form of `workdir`.
    pub fn agent_setup(&self, context: &FleetContext, spec: &Spec, root: String) -> Setup {
        let config = &context.config;
        let FleetConfig {
            snapshot,
            study_dir,
            owner_token,
            ..
        } = config;
        // Under another `workdir` the study directory keeps its place relative to it.
        let is_relative = spec
            .dir
            .as_ref()
            .is_some_and(|dir| Path::new(dir).is_relative())
            || study_dir.starts_with(&config.root);
        let follows_root =
            is_relative && !self.is_local() && Path::new(&self.workdir) != config.root;
        let study_dir = pathdiff::diff_paths(study_dir, &config.root)
            .filter(|_| follows_root)
            .unwrap_or_else(|| study_dir.clone());
        let longest_grace = if spec.run.checkpoints {
            ORPHAN_GRACE_WITH_CHECKPOINTS
        } else {
            ORPHAN_GRACE
        };
        Setup {
            host: self.name.clone(),
            root,
            study_dir: study_dir.to_string_lossy().into_owned(),
            owner_token: (!self.is_local()).then(|| owner_token.clone()),
            snapshot: snapshot.clone(),
            resources: self.resources.clone(),
            reports: spec.metric.source.clone(),
            stop_signal: spec.run.stop_signal,
            grace: spec.run.grace,
            orphan_grace: spec.run.grace.min(longest_grace),
            stagger: spec.run.stagger,
            checkpoints: spec.run.checkpoints,
            idle_check: Setup::usual_idle_check(),
            study: context.study.clone(),
            is_private: spec.private,
            lease: match self.route {
                Route::Direct | Route::Shell => None,
                Route::Ssh { .. } => Some(SSH_LEASE),
                Route::Node { .. } | Route::Job { .. } => Some(SLURM_LEASE),
            },
        }
    }
}
