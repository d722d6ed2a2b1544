//! The runs that a study would begin with, for `--dry-run`.

use super::agenda::{GridOrder, Seeder, Visit};
use super::ledger::Ledger;
use super::{Proposal, Request};
use crate::sampler::Sampler;
use crate::spec::{Mode, RunFacts};
use crate::study::{Event, Study, StudyError, TrialId, run_folder};
use crate::wire::Launch;

const TRIALS_OF_A_SEARCH: u64 = 10;

/// Yields every run of a grid, in flat memory, or the first trials of a search.
pub struct Preview {
    ledger: Ledger,
    source: Source,
    next: u32,
}

enum Source {
    Grid(GridOrder),
    Search(Box<Sampler>),
}

impl Preview {
    pub fn new(request: &Request) -> Result<Self, StudyError> {
        let (ledger, _) = Ledger::open(None, request)?;
        let study = &ledger.study;
        let source = match study.spec.mode {
            Mode::Grid => Source::Grid(GridOrder::new(&study.spec, study.seed)),
            Mode::Search => Source::Search(Box::new(Sampler::new(study))),
        };
        Ok(Self { ledger, source, next: 0 })
    }

    pub fn study(&self) -> &Study {
        &self.ledger.study
    }

    fn visit(&mut self) -> Option<Visit> {
        let spec = self.ledger.study.spec.clone();
        match &mut self.source {
            Source::Grid(order) => order.visit(self.next.into()),
            Source::Search(_) if u64::from(self.next) >= TRIALS_OF_A_SEARCH.min(spec.trials.unwrap_or(u64::MAX)) => {
                None
            }
            Source::Search(sampler) => {
                let trial = TrialId(self.next);
                let fixed = spec.starts.get(self.next as usize).cloned().unwrap_or_default();
                let params = Proposal { trial, fixed, news: self.ledger.take_news() }.make(sampler);
                self.ledger.record(Event::TrialCreated { trial, params: params.clone(), bracket: None });
                let replicate = spec.seeds.values.iter().flatten().next().copied().unwrap_or(0);
                Some(Visit { trial: self.next.into(), params, replicate })
            }
        }
    }
}

impl Iterator for Preview {
    type Item = Launch;

    fn next(&mut self) -> Option<Launch> {
        let Visit { trial, params, replicate } = self.visit()?;
        let (spec, run, trial) = (&self.ledger.study.spec, self.next, trial as u32);
        let seed = Seeder::plain_seed(spec, run, replicate);
        self.next = self.next.checked_add(1)?;
        let folder = run_folder(TrialId(trial), seed);
        Some(spec.launch(RunFacts {
            trial,
            run,
            seed,
            confirming: false,
            task: None,
            folder: &folder,
            params: &params,
        }))
    }
}
