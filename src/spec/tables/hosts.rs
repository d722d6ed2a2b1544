//! Reads the tables that say where runs go: `[resources]`, `[ssh]` and `[slurm]`.

use std::collections::HashSet;

use crate::spec::document::{Node, Read, Table, short};
use crate::spec::{Hosts, Slurm, Ssh, SshHost, keys};
use crate::wire::{Gpus, Idle, Resources};

pub fn resources(table: Table) -> Read<Resources> {
    let (usual, idle) = (Resources::default(), table.table("idle", keys::IDLE)?);
    let shared = Resources {
        gpus_per_run: table.read("gpus_per_run", Node::count)?.unwrap_or(usual.gpus_per_run),
        idle: Idle {
            utilization: idle.read("utilization", percentage)?.unwrap_or(usual.idle.utilization),
            memory: idle.read("memory", percentage)?.unwrap_or(usual.idle.memory),
            processes: idle.read("processes", Node::count_or_zero)?,
        },
        mask: table.read("mask", Node::boolean)?.unwrap_or(usual.mask),
        ..usual
    };
    host_resources(table, &shared)
}

/// The keys that a host can have its own value of.
fn host_resources(table: Table, shared: &Resources) -> Read<Resources> {
    Ok(Resources {
        gpus: table.read("gpus", |node| gpus(node, shared.gpus_per_run))?.unwrap_or_else(|| shared.gpus.clone()),
        runs_per_gpu: table.read("runs_per_gpu", Node::count)?.unwrap_or(shared.runs_per_gpu),
        parallel: table.read("parallel", Node::count)?.or(shared.parallel),
        ..shared.clone()
    })
}

fn percentage(node: &Node) -> Read<f64> {
    let with_sign = node.as_str().and_then(|text| text.trim().strip_suffix('%')?.trim().parse().ok());
    let number = with_sign.map_or_else(|| node.number(), Ok)?;
    if (0.0..=100.0).contains(&number) { Ok(number) } else { Err(node.must_be("a percentage from 0 to 100")) }
}

fn gpus(node: &Node, gpus_per_run: u32) -> Read<Gpus> {
    let cards: Vec<String> = match node.as_str().map(|text| text.trim().to_lowercase()).as_deref() {
        Some("auto") => return Ok(Gpus::Auto),
        Some("all") => return Ok(Gpus::All),
        Some("none") => return Ok(Gpus::None),
        Some(text) if text.contains(',') => node.text()?.split(',').map(|card| card.trim().to_owned()).collect(),
        _ if node.list().is_ok() => {
            let items = node.filled_list().map_err(|fault| fault.hint("for CPU slots, write gpus = \"none\""))?;
            items.iter().map(Node::word).collect::<Read<_>>()?
        }
        _ => {
            let hint = "a number could be a count or an index: write [0, 1] for the first two cards";
            let fault = node.must_be("\"auto\", \"all\", \"none\" or a list of indices or UUIDs");
            return Err(if node.as_number().is_some() { fault.hint(hint) } else { fault });
        }
    };
    let mut seen = HashSet::new();
    for card in &cards {
        if card.parse::<u32>().is_err() && !card.starts_with("GPU-") && !card.starts_with("MIG-") {
            let fault = node.fault(format!("`{}` is neither a GPU's index nor its UUID", short(card)));
            return Err(fault.hint("`tune gpus` lists them"));
        }
        if !seen.insert(card) {
            let fault = node.fault(format!("GPU {} is listed twice", short(card)));
            return Err(fault.hint("`runs_per_gpu` puts several runs on a card"));
        }
    }
    if cards.len() < gpus_per_run as usize {
        return Err(node.fault(format!("`gpus_per_run` is {gpus_per_run}, but `gpus` lists only {}", cards.len())));
    }
    Ok(Gpus::Listed(cards))
}

pub fn hosts(top: Table, resources: &Resources) -> Read<Hosts> {
    top.refuse_both("ssh", "slurm")?;
    match (top.get("ssh"), top.get("slurm")) {
        (Some(node), _) => ssh(node, resources).map(Hosts::Ssh),
        (_, Some(node)) => slurm(node.table(keys::SLURM)?).map(Hosts::Slurm),
        _ => Ok(Hosts::Here),
    }
}

fn ssh(node: &Node, resources: &Resources) -> Read<Ssh> {
    let table = node.table(keys::SSH)?;
    let listed = table.get("hosts").filter(|hosts| !hosts.one_or_many().is_empty()).ok_or_else(|| {
        node.key_fault("`[ssh]` needs `hosts`").hint("for example: hosts = [\"gpu1\", \"me@gpu2\", \"local\"]")
    })?;
    let (workdir, setup) = (table.read("workdir", Node::filled_text)?, table.read("setup", lines)?);
    let mut seen = HashSet::new();
    let host = |host: &Node| {
        let own = if host.is_table() { host.table(keys::SSH_HOST)? } else { Table { node: None } };
        let name = if host.is_table() { own.get("name") } else { Some(host) };
        let name = host_name(name.ok_or_else(|| host.fault("this host has no `name`"))?)?;
        if !seen.insert(name.clone()) {
            return Err(host.fault(format!("the host `{}` is listed twice", short(&name))));
        }
        // The table's `workdir` and `setup` describe the remote machines.
        let shared = |text: &Option<String>| text.clone().filter(|_| name != "local");
        Ok(SshHost {
            workdir: own.read("workdir", Node::filled_text)?.or_else(|| shared(&workdir)),
            setup: own.read("setup", lines)?.or_else(|| shared(&setup)),
            resources: host_resources(own, resources)?,
            name,
        })
    };
    Ok(Ssh {
        hosts: listed.one_or_many().iter().map(host).collect::<Read<_>>()?,
        options: table.read("options", options)?.unwrap_or_default(),
        program: table.read("program", Node::filled_text)?,
    })
}

fn host_name(node: &Node) -> Read<String> {
    let name = node.filled_text()?.trim().to_owned();
    if name.starts_with('-') {
        let fault = node.fault(format!("the host name `{}` starts with `-`, as an option does", short(&name)));
        return Err(fault.hint("arguments for ssh go in `options`"));
    }
    if name.contains(|character: char| character.is_whitespace() || character.is_control() || character == ',') {
        let fault = node.fault(format!("`{}` is not one host name", short(&name)));
        return Err(fault.hint("list each on its own, [\"gpu1\", \"gpu2\"], and put arguments for ssh in `options`"));
    }
    Ok(name)
}

fn slurm(table: Table) -> Read<Slurm> {
    Ok(Slurm {
        jobs: table.read("jobs", Node::count)?.unwrap_or(1),
        gpus_per_job: table.read("gpus_per_job", Node::count_or_zero)?.unwrap_or(1),
        time: table.read("time", Node::time_limit)?,
        options: table.read("options", options)?.unwrap_or_default(),
        setup: table.read("setup", lines)?,
    })
}

/// Shell lines, in one string or a list.
fn lines(node: &Node) -> Read<String> {
    Ok(node.one_or_many().iter().map(Node::text).collect::<Read<Vec<_>>>()?.join("\n"))
}

fn options(node: &Node) -> Read<Vec<String>> {
    match node.as_str() {
        Some(text) => shlex::split(text).ok_or_else(|| node.fault(format!("`{}` has an open quote", node.name()))),
        None => node.list()?.iter().map(Node::word).collect(),
    }
}
