//! `--dry-run`: the plan on stderr and the commands on stdout, with nothing written.

use std::cell::LazyCell;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use super::{Flags, code, earlier, flags, opening};
use crate::cli::load::StudyFile;
use crate::engine::{EarlierResults, Preview};
use crate::primitives::Secrets;
use crate::progress::HostSlots;
use crate::spec::Hosts;
use crate::terminal::progress::{Line, plan};
use crate::view::text;
use crate::wire::{Capacity, GpuStatus, Gpus, Hole, HoleValues, Launch, device_name};
use crate::{agent, journal};

type Survey = Result<(Vec<GpuStatus>, Capacity), String>;

pub fn print(file: &StudyFile, flags: &Flags) -> anyhow::Result<ExitCode> {
    let mut request = flags::request(file, flags);
    let stored = journal::read(&file.dir).ok().filter(|_| !flags.fresh);
    let warning = |refusal: String| Line::caution("Warning", &refusal.replace('\n', ""));
    if let Some(stored) = &stored {
        request.drawn_seed = stored.seed;
    }
    let mut notes = Vec::new();
    let mut digests = Default::default();
    match code::read(file, stored.as_ref(), flags) {
        Ok(code) => {
            code.store(file, stored.as_ref(), flags, &mut notes)?;
            digests = code.digests;
        }
        Err(refusal) => notes.push(warning(refusal.0)),
    }
    tell(notes);
    let (earlier, lines) = earlier::read(
        &file.spec,
        &file.source,
        &file.root,
        &file.dir,
        stored.as_ref(),
    )?;
    request.earlier = EarlierResults {
        code: digests,
        ..earlier
    };
    if let Some(stored) = &stored {
        tell(
            opening::review_edits(stored, &request)
                .unwrap_or_else(|refusal| vec![warning(refusal.0)]),
        );
    }
    // The preview is of a new study, which has none of the stored runs.
    request.earlier = EarlierResults {
        studies: request.earlier.studies,
        ..EarlierResults::default()
    };
    tell(lines);
    let preview = Preview::new(&request)?;
    tell(plan::lines("Planning", &file.argument, preview.study()));

    // Looking at GPUs takes a second, which the commands wait for only if they name one.
    let survey = LazyCell::new(|| agent::survey(&file.spec.resources));
    let gpus = || sample_gpus(file, || &survey);
    let here = std::env::current_dir().unwrap_or_default();
    let mut output = BufWriter::new(std::io::stdout().lock());
    let secrets = file.spec.secrets();
    for launch in preview {
        writeln!(
            output,
            "{}",
            pasteable(file, &secrets, &launch, &here, &gpus)
        )?;
    }
    output.flush()?;
    tell([slots(file, || &survey)]);
    Ok(ExitCode::SUCCESS)
}

fn tell(lines: impl IntoIterator<Item = Line>) {
    for line in lines {
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}

fn slots<'a>(file: &StudyFile, survey: impl Fn() -> &'a Survey) -> Line {
    match &file.spec.hosts {
        Hosts::Here => match survey() {
            Ok((_, capacity)) => {
                let Capacity { slots, gpus, note } = capacity.clone();
                plan::slots(&HostSlots {
                    host: "local".to_owned(),
                    slots,
                    gpus,
                    note,
                })
            }
            Err(cause) => Line::caution("Warning", &format!("no slots here: {cause}")),
        },
        Hosts::Ssh(ssh) => {
            let names: Vec<&str> = ssh.hosts.iter().map(|host| host.name.as_str()).collect();
            Line::plain(
                "Using",
                &format!("the slots of {}; `tune gpus` checks them", names.join(", ")),
            )
        }
        Hosts::Slurm(slurm) => {
            let (jobs, gpus) = (
                text::count(slurm.jobs as usize, "Slurm job"),
                text::count(slurm.gpus_per_job as usize, "GPU"),
            );
            Line::plain(
                "Using",
                &format!("the slots of up to {jobs} with {gpus} each"),
            )
        }
    }
}

/// Cards that a run could be given. Where that cannot be known from here, the first ones stand in.
fn sample_gpus<'a>(file: &StudyFile, survey: impl Fn() -> &'a Survey) -> Vec<String> {
    let resources = &file.spec.resources;
    let wanted = resources.gpus_per_run as usize;
    match (&file.spec.hosts, &resources.gpus) {
        (_, Gpus::None) => Vec::new(),
        (_, Gpus::Listed(ids)) => ids.iter().take(wanted).cloned().collect(),
        (Hosts::Here, _)
            if survey()
                .as_ref()
                .is_ok_and(|(_, capacity)| capacity.slots > 0) =>
        {
            let usable = survey()
                .iter()
                .flat_map(|(gpus, _)| gpus)
                .filter(|gpu| gpu.usable);
            usable.take(wanted).map(|gpu| gpu.id.clone()).collect()
        }
        _ => (0..wanted).map(|index| index.to_string()).collect(),
    }
}

fn pasteable(
    file: &StudyFile,
    secrets: &Secrets,
    launch: &Launch,
    here: &Path,
    gpus: &dyn Fn() -> Vec<String>,
) -> String {
    let mut values = HoleValues::new(file.root.clone(), file.dir.join(&launch.folder));
    if launch.mentions(Hole::Device) || launch.mentions(Hole::Gpu) {
        values.gpus = gpus();
        let as_seen = |id: &String| {
            id.parse()
                .ok()
                .filter(|_| !file.spec.resources.mask)
                .unwrap_or(0)
        };
        values.device = device_name(&values.gpus.iter().map(as_seen).collect::<Vec<_>>());
    }
    let workdir = launch.filled_workdir(&values);
    let mut line = String::new();
    if workdir != here {
        let folder = text::shell_word(&workdir.to_string_lossy());
        if workdir.starts_with(&values.dir) {
            line += &format!("mkdir -p {folder} && ");
        }
        line += &format!("cd {folder} && ");
    }
    for (name, value) in &launch.env {
        line += &(secrets.shell_assignment(name, &values.fill(value)) + " ");
    }
    line += &secrets.shell_words(&values.fill_all(&launch.argv));
    // Otherwise runs that read `params.json` or a config file could have the same line.
    if !launch
        .params
        .keys()
        .all(|name| file.spec.shows_in_command(name))
    {
        let params = secrets.hide_known(&launch.params_line(&values));
        line += &format!("  # {}", text::printable(&params));
    }
    line
}
