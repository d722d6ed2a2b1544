//! What a study is about to do: its budget, its rungs and its slots.

use humantime::format_duration;

use super::Line;
use crate::primitives::Step;
use crate::progress::HostSlots;
use crate::spec::{Mode, PrunerKind, SamplerKind};
use crate::study::{Ladder, Study};
use crate::view::text;

pub fn lines(word: &'static str, name: &str, study: &Study) -> Vec<Line> {
    let spec = &study.spec;
    let limits = [
        spec.time_limit
            .map(|limit| format!(", for at most {}", format_duration(limit))),
        spec.target
            .map(|target| format!(", until one scores {}", text::reward(target))),
    ];
    let limits: String = limits.into_iter().flatten().collect();
    let mut lines = vec![Line::good(
        word,
        &format!("{name}: {}{limits}{}", budget(study), method(study)),
    )];
    lines.extend(study.ladder.iter().flat_map(rungs));
    lines.extend(spec.confirm.map(|confirm| {
        let trials = text::count(confirm.top as usize, "trial");
        let seeds = text::count(confirm.seeds as usize, "unseen seed");
        let baselines = if confirm.baseline {
            "and the `[[start]]` trials "
        } else {
            ""
        };
        Line::plain(
            "Then",
            &format!("the best {trials} {baselines}again on {seeds}"),
        )
    }));
    lines
}

fn budget(study: &Study) -> String {
    let spec = &study.spec;
    let seeds = spec.seeds.values.as_ref().map(Vec::len);
    let tasks = spec.tasks.as_ref().map(|tasks| tasks.tasks.len());
    let factors =
        [(tasks, "task"), (seeds, "seed")].map(|(count, noun)| Some(text::count(count?, noun)));
    let factors = factors
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" × ");
    match spec.mode {
        Mode::Grid => {
            let cells = spec.space.grid().map_or(0, |grid| grid.cells()) as usize;
            let runs = text::count(cells * seeds.unwrap_or(1) * tasks.unwrap_or(1), "run");
            let parts = (!factors.is_empty())
                .then(|| format!(" ({} × {factors})", text::count(cells, "cell")));
            format!("a grid of {runs}{}", parts.unwrap_or_default())
        }
        Mode::Pbt => {
            let members = spec.pbt.as_ref().map_or(0, |pbt| pbt.population);
            format!(
                "a population of {members}, to step {}",
                spec.max_step.unwrap_or_default()
            )
        }
        Mode::Search => {
            let unnumbered = if spec.ends_when_converged {
                "as many trials as help"
            } else {
                "unlimited trials"
            };
            let trials = spec.trials.map_or(unnumbered.to_owned(), |trials| {
                text::count(trials as usize, "trial")
            });
            let of = if factors.is_empty() { "" } else { " of " };
            format!(
                "{trials}{of}{factors}{}",
                if spec.seeds.auto {
                    ", with further seeds for the leaders"
                } else {
                    ""
                }
            )
        }
    }
}

fn method(study: &Study) -> String {
    let sampler = match study.spec.sampler {
        SamplerKind::Auto => "auto",
        SamplerKind::Random => "random",
        SamplerKind::Tpe => "tpe",
    };
    let pruner = study
        .spec
        .pruner
        .as_ref()
        .map_or("no", |pruner| match pruner.kind {
            PrunerKind::Auto => "auto",
            PrunerKind::Hyperband => "hyperband",
            PrunerKind::Asha => "asha",
        });
    match study.spec.mode {
        Mode::Search => format!(" ({sampler} sampler, {pruner} pruner, seed {})", study.seed),
        Mode::Pbt => format!(" (seed {})", study.seed),
        Mode::Grid if study.spec.shuffle => format!(", shuffled with seed {}", study.seed),
        Mode::Grid => String::new(),
    }
}

fn rungs(ladder: &Ladder) -> Vec<Line> {
    let steps = |rungs: &[Step]| match rungs {
        [] => "no rungs".to_owned(),
        _ => format!(
            "rungs at {}",
            rungs
                .iter()
                .map(|rung| text::step(*rung))
                .collect::<Vec<_>>()
                .join(", ")
        ),
    };
    let rule = if ladder.adaptive {
        "each rung prunes only as far as it has predicted later results".to_owned()
    } else {
        format!(
            "the best 1 in {} goes on at each rung",
            ladder.reduction_factor
        )
    };
    let rule = format!("{rule}, up to step {}", text::step(ladder.max_step));
    let all_shares: u64 = ladder.shares.iter().sum();
    let bracket = |(number, (rungs, share)): (usize, (&Vec<Step>, &u64))| {
        let percent = 100.0 * *share as f64 / all_shares as f64;
        Line::plain(
            "",
            &format!(
                "bracket {number}, {percent:>3.0}% of trials: {}",
                steps(rungs)
            ),
        )
    };
    let brackets = ladder
        .brackets
        .iter()
        .zip(&ladder.shares)
        .enumerate()
        .map(bracket);
    std::iter::once(Line::plain("Pruning", &rule))
        .chain(brackets)
        .collect()
}

pub fn slots(
    HostSlots {
        host,
        slots,
        gpus,
        note,
    }: &HostSlots,
) -> Line {
    let place = if host == "local" {
        String::new()
    } else {
        format!("{host}: ")
    };
    let note = note.as_deref();
    let slots = match (*slots as usize, *gpus as usize) {
        (0, _) => {
            return Line::caution(
                "Waiting",
                &format!("{place}{}", note.unwrap_or("no slot is free")),
            );
        }
        (slots, 0) => text::count(slots, "CPU slot"),
        (slots, gpus) => format!(
            "{} on {}",
            text::count(slots, "slot"),
            text::count(gpus, "GPU")
        ),
    };
    Line::plain(
        "Using",
        &format!(
            "{place}{slots}{}",
            note.map(|note| format!("; {note}")).unwrap_or_default()
        ),
    )
}
