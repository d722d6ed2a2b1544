//! Reruns of the best trials on seeds that the search never saw.

use super::Seeder;
use crate::engine::ledger::Ledger;
use crate::spec::Confirm;
use crate::study::{Confirmation, Event, Purpose, RunId, State, Study};

/// The runs of the wanted plan, or else of the last one, created where they are missing.
pub fn runs(ledger: &mut Ledger, seeder: &Seeder, wanted: Option<Confirm>, retry_failed: bool) -> Vec<RunId> {
    let plan = wanted.map(|wanted| plan(&ledger.study, seeder, wanted)).filter(|plan| !plan.trials.is_empty());
    if let Some(Confirmation { trials, seeds }) = plan.filter(|plan| ledger.study.confirmation.as_ref() != Some(plan)) {
        ledger.record(Event::ConfirmationPlanned { trials, seeds });
    }
    let Some(plan) = ledger.study.confirmation.clone() else { return Vec::new() };
    let mut runs = Vec::new();
    // Seed by seed, so that a confirmation cut short has still compared like with like.
    for (&seed, &trial) in plan.seeds.iter().flat_map(|seed| plan.trials.iter().map(move |trial| (seed, trial))) {
        let study = &ledger.study;
        let found = study.trial(trial).runs.iter().copied().find(|run| study.run(*run).seed == seed);
        let run = found.unwrap_or(RunId(study.runs.len() as u32));
        match found.map(|run| study.run(run)) {
            None => ledger.record(Event::RunCreated {
                run,
                trial,
                seed,
                replicate: seed,
                purpose: Purpose::Confirm,
                task: None,
                extra: false,
            }),
            Some(found) if found.purpose != Purpose::Confirm => continue,
            Some(found) if retry_failed && found.state == State::Failed => ledger.record(Event::Requeued { run }),
            Some(_) => {}
        }
        runs.push(run);
    }
    runs
}

/// A trial whose confirmation failed keeps its place, so that starting again does not change the plan.
fn plan(study: &Study, seeder: &Seeder, wanted: Confirm) -> Confirmation {
    let trials = study.search_ranking().into_iter().take(wanted.top as usize).collect();
    Confirmation { trials, seeds: seeder.unseen(wanted.seeds) }
}
