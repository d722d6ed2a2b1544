//! Trains curves through the real scorer and pruner, for the tests of pruners and samplers.

use std::collections::BTreeMap;

use crate::assessment::stages::Stage;
use crate::primitives::{Decision, Reward, Step};
use crate::space::Params;
use crate::spec::{Source, Spec};
use crate::study::{
    Ending, Event, Failure, Origin, Placement, Purpose, Reason, Record, RunId, Scorer, Study,
    TrialId, Verdict,
};

pub struct TestStudy {
    pub study: Study,
    /// In place of those that the model's thread would publish. They hold for every trial.
    pub cutoffs: BTreeMap<Stage, f64>,
}

pub struct TestRun {
    pub run: RunId,
    pub scorer: Scorer,
}

fn configured(text: &str, seed: u64) -> Event {
    let text = format!("command = 'train'\ntrials = 'unlimited'\n{text}");
    let source = Box::new(Source {
        text,
        ..Source::default()
    });
    let ladder = super::ladder(&Spec::parse(&source).unwrap_or_else(|error| panic!("{error}")));
    Event::Configured {
        source,
        root: String::new(),
        seed,
        ladder,
        task_ladders: Default::default(),
    }
}

impl TestStudy {
    pub fn new(text: &str, seed: u64) -> Self {
        Self {
            study: Study::begin(Record(0, configured(text, seed))).unwrap(),
            cutoffs: BTreeMap::new(),
        }
    }

    pub fn edit(&mut self, text: &str) {
        self.apply(configured(text, self.study.seed));
    }

    fn apply(&mut self, event: Event) {
        self.study.apply(Record(0, event)).unwrap();
    }

    /// The study as a search leaves it, with its estimates.
    pub fn concluded(&self) -> Study {
        let mut study = self.study.clone();
        if let Some(estimates) = crate::policy::search::estimates::final_unless_stored(&study) {
            study
                .apply(Record(0, Event::Estimated(Box::new(estimates))))
                .unwrap();
        }
        study
    }

    pub fn start(&mut self, params: Params) -> TestRun {
        let trial = TrialId(self.study.trials.len() as u32);
        let bracket = self
            .study
            .ladder
            .as_ref()
            .map(|ladder| super::bracket(ladder, trial));
        self.apply(Event::TrialCreated {
            trial,
            params,
            bracket,
            origin: Origin::Sampled,
        });
        self.start_seed(trial)
    }

    /// Every seed after a trial's first is a repeat.
    pub fn start_seed(&mut self, trial: TrialId) -> TestRun {
        let (run, extra) = (
            RunId(self.study.runs.len() as u32),
            !self.study.trial(trial).runs.is_empty(),
        );
        let (seed, purpose) = (run.0.into(), Purpose::Search);
        self.apply(Event::RunCreated {
            run,
            trial,
            seed,
            replicate: seed,
            purpose,
            task: None,
            extra,
        });
        self.attempt(run)
    }

    pub fn attempt(&mut self, run: RunId) -> TestRun {
        self.apply(Event::AttemptStarted {
            run,
            host: String::new(),
            place: Placement::default(),
        });
        TestRun {
            run,
            scorer: Scorer::of_run(&self.study, self.study.run(run)),
        }
    }

    pub fn measure(&mut self, training: &TestRun, name: &str, value: f64) {
        self.apply(Event::Measured {
            run: training.run,
            metrics: [(name.to_owned(), Reward(value))].into(),
        });
    }

    pub fn next_check(&self, training: &TestRun) -> Option<Step> {
        super::next_check(&self.study, self.study.run(training.run), &training.scorer)
    }

    /// Returns the verdicts that the report brought. Like the engine, it asks for none before
    /// `next_check`.
    pub fn report(&mut self, training: &mut TestRun, step: u64, reward: f64) -> Vec<Verdict> {
        self.report_at(training, step.into(), reward)
    }

    pub fn report_at(&mut self, training: &mut TestRun, step: Step, reward: f64) -> Vec<Verdict> {
        let is_due = self.next_check(training).is_some_and(|check| check <= step);
        training.scorer.push(step, reward);
        let (run, mut verdicts) = (training.run, Vec::new());
        let cutoffs = self.cutoffs.clone();
        let cutoff = |stage| cutoffs.get(&stage).copied();
        while let Some(verdict) =
            super::judge(&self.study, self.study.run(run), &training.scorer, cutoff)
        {
            assert!(is_due, "a verdict came before `next_check`");
            self.apply(Event::Judged {
                run,
                verdict,
                progress: training.scorer.progress().unwrap(),
            });
            verdicts.push(verdict);
        }
        verdicts
    }

    pub fn end(&mut self, training: TestRun, ending: Ending) {
        let (run, progress) = (training.run, training.scorer.progress());
        self.apply(Event::AttemptEnded {
            run,
            ending,
            progress,
            retry: false,
        });
    }

    /// Reports these rewards at steps from 1, until a prune. With none to report, it runs out of
    /// memory.
    pub fn train(&mut self, mut training: TestRun, rewards: &[f64]) -> Ending {
        let mut is_pruned = |(step, reward): (u64, &f64)| {
            self.report(&mut training, step, *reward)
                .iter()
                .any(|verdict| verdict.decision == Decision::Prune)
        };
        let ending = match (1..).zip(rewards).any(&mut is_pruned) {
            true => Ending::Pruned,
            false if rewards.is_empty() => Ending::Failed(Failure {
                reason: Reason::OutOfMemory,
                detail: String::new(),
                tail: String::new(),
            }),
            false => Ending::Completed,
        };
        self.end(training, ending.clone());
        ending
    }
}
