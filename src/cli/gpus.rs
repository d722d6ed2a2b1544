//! `tune gpus`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::{Value, json};

use super::{load, reading};
use crate::export::json;
use crate::fleet::{HostSurvey, hosts_of, survey};
use crate::spec::Hosts;
use crate::terminal::page::{Page, Tone};
use crate::view::text;
use crate::wire::{Capacity, GpuStatus, Resources};

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 1 if a host cannot be used. Under [slurm] it asks for one short job.

Examples:
  tune gpus
  tune gpus study.toml --json"
)]
pub struct GpusArgs {
    /// Check this study's hosts by its own rules [default: this machine, by the default rules]
    study: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn execute(args: GpusArgs) -> anyhow::Result<ExitCode> {
    let (hosts, resources, root) = match &args.study {
        Some(study) => {
            let file = load::study_file(study, &[])?;
            (hosts_of(&file.spec).clone(), file.spec.resources, file.root)
        }
        None => (Hosts::Here, Resources::default(), std::env::current_dir()?),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let (surveys, notice) = runtime.block_on(survey(&hosts, &resources, &root));
    if let Some(notice) = notice {
        let _ = writeln!(std::io::stderr(), "warning: {}", text::printable(&notice));
    }
    if args.json {
        json::write(
            &mut reading::stdout(),
            &json!({ "hosts": surveys.iter().map(as_json).collect::<Vec<_>>() }),
        )?;
    } else {
        reading::print(|page| surveys.iter().for_each(|host| write_host(page, host)))?;
    }
    Ok(if surveys.iter().all(|host| host.answer.is_ok()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn as_json(HostSurvey { host, answer }: &HostSurvey) -> Value {
    match answer {
        Ok((gpus, Capacity { slots, note, .. })) => {
            json!({ "host": host, "error": null, "slots": slots, "note": note, "gpus": gpus })
        }
        Err(cause) => json!({ "host": host, "error": cause, "slots": 0, "note": null, "gpus": [] }),
    }
}

fn write_host(page: &mut Page, HostSurvey { host, answer }: &HostSurvey) {
    let host = text::printable(host);
    match answer {
        Ok((gpus, capacity)) => {
            page.heading(&format!("{host}: {}", describe_slots(capacity)));
            gpus.iter().for_each(|gpu| write_gpu(page, gpu));
            let repeats_a_card = |part: &&str| {
                gpus.iter()
                    .any(|gpu| part.starts_with(&format!("GPU {}: ", gpu.id)))
            };
            for note in capacity
                .note
                .iter()
                .flat_map(|note| note.split("; "))
                .filter(|part| !repeats_a_card(part))
            {
                page.say(2, Tone::Faint, &text::printable(note));
            }
        }
        Err(cause) => {
            page.heading(&format!("{host}: cannot be used"));
            page.say(2, Tone::Bad, &text::printable(cause));
        }
    }
}

fn describe_slots(capacity: &Capacity) -> String {
    match (capacity.slots as usize, capacity.gpus as usize) {
        (0, _) => "no slots now".to_owned(),
        (slots, 0) => text::count(slots, "CPU slot"),
        (slots, gpus) => format!(
            "{} on {}",
            text::count(slots, "slot"),
            text::count(gpus, "GPU")
        ),
    }
}

fn write_gpu(page: &mut Page, gpu: &GpuStatus) {
    let memory = gpu.memory_used_mib.zip(gpu.memory_total_mib);
    let readings = [
        gpu.name.clone(),
        gpu.utilization.map(|percent| format!("{percent}% busy")),
        memory.map(|(used, total)| format!("{used} of {total} MiB")),
        gpu.processes.map(|count| {
            format!(
                "{count} {}",
                if count == 1 { "process" } else { "processes" }
            )
        }),
    ];
    // A busy card's reason has its readings already.
    let is_new = |reading: &String| {
        gpu.usable || !gpu.reason.contains(" MiB") || gpu.name.as_ref() == Some(reading)
    };
    let readings: Vec<String> = readings.into_iter().flatten().filter(is_new).collect();
    let readings = if readings.is_empty() {
        String::new()
    } else {
        format!(" ({})", readings.join(", "))
    };
    let (tone, verdict) = if gpu.usable {
        (Tone::Good, "usable")
    } else {
        (Tone::Warning, "not usable")
    };
    page.say(
        2,
        tone,
        &text::printable(&format!(
            "GPU {}{readings} is {verdict}: {}",
            gpu.id, gpu.reason
        )),
    );
}
