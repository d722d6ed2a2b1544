//! Says where runs go, from `[resources]`, `[ssh]` and `[slurm]`.

use std::collections::HashSet;

use crate::spec::document::{Node, Parsed, short};
use crate::spec::keys::{
    HOSTS_HINT, HostKeys, IdleKeys, Keys, ResourcesKeys, SshKeys, StudyKeys, read_host_name,
};
use crate::spec::model::{Hosts, Ssh, SshHost};
use crate::wire::{Gpus, Idle, Resources};

pub fn resources(root: &Node, keys: &ResourcesKeys) -> Parsed<Resources> {
    let ResourcesKeys {
        runs_per_gpu,
        gpus_per_run,
        parallel,
        mask,
        ..
    } = *keys;
    let IdleKeys {
        utilization,
        memory,
        processes,
    } = keys.idle;
    let idle = Idle {
        utilization,
        memory,
        processes,
    };
    let resources = Resources {
        gpus: keys.gpus.clone(),
        runs_per_gpu,
        gpus_per_run,
        parallel,
        idle,
        mask,
    };
    with_enough_gpus(resources, root.at("resources.gpus"))
}

fn with_enough_gpus(resources: Resources, node: &Node) -> Parsed<Resources> {
    match (&resources.gpus, resources.gpus_per_run) {
        (Gpus::Listed(cards), needed) if cards.len() < needed as usize => Err(node.fault(format!(
            "`gpus_per_run` is {needed}, but `gpus` lists only {}",
            cards.len()
        ))),
        _ => Ok(resources),
    }
}

pub fn hosts(keys: &StudyKeys, resources: &Resources) -> Parsed<Hosts> {
    match (&keys.ssh, &keys.slurm) {
        (Some(keys), _) => ssh(keys, resources).map(Hosts::Ssh),
        (_, Some(slurm)) => Ok(Hosts::Slurm(slurm.clone())),
        _ => Ok(Hosts::Here),
    }
}

fn ssh(keys: &SshKeys, shared: &Resources) -> Parsed<Ssh> {
    let (mut hosts, mut seen) = (Vec::new(), HashSet::new());
    for node in keys.hosts.one_or_many() {
        let own = match node.is_table() {
            true => HostKeys::read(node)?,
            false => {
                let name = read_host_name(node)?;
                HostKeys {
                    name,
                    workdir: None,
                    setup: None,
                    gpus: None,
                    runs_per_gpu: None,
                    parallel: None,
                }
            }
        };
        if !seen.insert(own.name.clone()) {
            return Err(node.fault(format!("the host `{}` is listed twice", short(&own.name))));
        }
        let resources = Resources {
            gpus: own.gpus.unwrap_or_else(|| shared.gpus.clone()),
            runs_per_gpu: own.runs_per_gpu.unwrap_or(shared.runs_per_gpu),
            parallel: own.parallel.or(shared.parallel),
            ..shared.clone()
        };
        // The `workdir` and `setup` of `[ssh]` describe the remote machines, so `local` does not inherit them.
        let inherited = |text: &Option<String>| text.clone().filter(|_| own.name != "local");
        hosts.push(SshHost {
            workdir: own.workdir.or_else(|| inherited(&keys.workdir)),
            setup: own.setup.or_else(|| inherited(&keys.setup)),
            resources: with_enough_gpus(resources, node.at("gpus"))?,
            name: own.name,
        });
    }
    if hosts.is_empty() {
        return Err(keys.hosts.fault("`[ssh]` needs `hosts`").hint(HOSTS_HINT));
    }
    Ok(Ssh {
        hosts,
        options: keys.options.clone(),
        program: keys.program.clone(),
    })
}
