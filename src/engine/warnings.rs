//! Signs that a study is set up wrongly. Each is told once.

use std::collections::BTreeSet;

use super::ledger::Ledger;
use crate::primitives::Step;
use crate::study::{Run, RunId};

/// So many equal values at a rung are no coincidence.
const TIES: usize = 4;

#[derive(Default)]
pub struct Warnings {
    told_of_units: bool,
    told_of_order: bool,
    tied_rungs: BTreeSet<Step>,
}

impl Warnings {
    pub fn check_step(&mut self, ledger: &mut Ledger, run: RunId, step: Step) {
        let Some(max_step) = ledger.study.ladder.as_ref().map(|ladder| ladder.max_step) else { return };
        if step.as_f64() > (1.5 * max_step.as_f64()).ceil() && !std::mem::replace(&mut self.told_of_units, true) {
            ledger.warn(format!(
                "trial {} reported step {step}, far past `max_step` = {max_step}, where nothing is pruned; \
                 do the script and `[pruner]` count steps in the same unit?",
                ledger.study.run(run).trial
            ));
        }
    }

    pub fn check_completed(&mut self, ledger: &mut Ledger, run: RunId) {
        let (Some(ladder), &Run { trial, progress: Some(progress), .. }) =
            (&ledger.study.ladder, ledger.study.run(run))
        else {
            return;
        };
        let (step, max_step) = (progress.step, ladder.max_step);
        let first_rung = ladder.brackets.iter().flatten().min().copied().unwrap_or_default();
        if (step < first_rung || step.as_f64() < (max_step.as_f64() / 4.0).floor())
            && !std::mem::replace(&mut self.told_of_units, true)
        {
            ledger.warn(format!(
                "trial {trial} completed at step {step}, but `max_step` is {max_step} and the first rung is at \
                 {first_rung}; do the script and `[pruner]` count steps in the same unit?"
            ));
        }
    }

    pub fn step_went_back(&mut self, ledger: &mut Ledger, run: RunId, from: Step, to: Step) {
        if !std::mem::replace(&mut self.told_of_order, true) {
            ledger.warn(format!(
                "trial {} reported step {to} after step {from}; only rising steps count toward verdicts and scores",
                ledger.study.run(run).trial
            ));
        }
    }

    pub fn check_rung(&mut self, ledger: &mut Ledger, run: RunId, rung: Step) {
        let study = &ledger.study;
        let values = study.pool_of(study.run(run), rung).ascending();
        if values.len() >= TIES && values.first() == values.last() && self.tied_rungs.insert(rung) {
            ledger.warn(format!(
                "the rung at step {rung} separates nothing: all {} trials there have the same reward, {}, and ties \
                 go on; a later `min_step` may help",
                values.len(),
                values[0]
            ));
        }
    }
}
