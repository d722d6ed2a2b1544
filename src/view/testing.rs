//! Studies written event by event, for the tests of what displays them.

use crate::primitives::{Decision, Reward};
use crate::space::Params;
use crate::spec::Source;
use crate::study::{
    Ending, Event, Failure, Origin, Placement, Progress, Purpose, Reason, Record, RunId, Study,
    TrialId, Verdict,
};

pub const SEARCH: &str = r#"
command = "python train.py"
trials = 8
[space]
lr = { log_uniform = [1e-5, 1e-1] }
optimizer = ["adam", "sgd"]
"#;

pub struct StudyBuilder {
    pub study: Study,
}

fn configured(text: &str) -> Event {
    let source = Source {
        name: "study.toml".to_owned(),
        text: text.to_owned(),
        ..Source::default()
    };
    Event::Configured {
        source: Box::new(source),
        root: "..".to_owned(),
        seed: 7,
        ladder: None,
        task_ladders: Default::default(),
    }
}

/// The fingerprint follows the score, so runs with equal scores count as having the same curve.
fn progress(step: u64, score: f64) -> Progress {
    let fingerprint = (score.to_bits() >> 32) as u32;
    Progress {
        reports: 10,
        step: step.into(),
        score: Reward(score),
        smoothed: Reward(score),
        fingerprint,
        shape: Default::default(),
    }
}

impl StudyBuilder {
    pub fn new(text: &str) -> Self {
        Self {
            study: Study::begin(Record(0, configured(text))).unwrap(),
        }
    }

    pub fn edit(&mut self, text: &str) {
        self.apply(configured(text));
    }

    pub fn apply(&mut self, event: Event) {
        self.study
            .apply(Record(self.study.now + 1000, event))
            .unwrap();
    }

    pub fn trial(&mut self, params: serde_json::Value) -> TrialId {
        let (trial, params): (_, Params) = (
            TrialId(self.study.trials.len() as u32),
            serde_json::from_value(params).unwrap(),
        );
        self.apply(Event::TrialCreated {
            trial,
            params,
            bracket: None,
            origin: Origin::Sampled,
        });
        trial
    }

    pub fn start(&mut self, trial: TrialId, seed: u64, purpose: Purpose) -> RunId {
        let run = RunId(self.study.runs.len() as u32);
        self.apply(Event::RunCreated {
            run,
            trial,
            seed,
            replicate: seed,
            purpose,
            task: None,
            extra: false,
        });
        self.restart(run, "local");
        run
    }

    pub fn restart(&mut self, run: RunId, host: &str) {
        let dir = format!("/srv/lab/study.tune/{}", self.study.run(run).folder());
        let place = Placement {
            dir,
            workdir: "/srv/lab".to_owned(),
            ..Placement::default()
        };
        self.apply(Event::AttemptStarted {
            run,
            host: host.to_owned(),
            place,
        });
    }

    pub fn end(&mut self, run: RunId, ending: Ending, score: Option<f64>) {
        self.apply(Event::AttemptEnded {
            run,
            ending,
            progress: score.map(|score| progress(1_000_000, score)),
            retry: false,
        });
    }

    /// A completed run for each score, on seeds from `first_seed`.
    pub fn complete(&mut self, trial: TrialId, purpose: Purpose, first_seed: u64, scores: &[f64]) {
        for (seed, score) in (first_seed..).zip(scores) {
            let run = self.start(trial, seed, purpose);
            self.end(run, Ending::Completed, Some(*score));
        }
    }

    pub fn prune(&mut self, run: RunId, step: u64, value: f64) {
        self.prune_past(run, step, step, value);
    }

    pub fn prune_past(&mut self, run: RunId, rung: u64, step: u64, value: f64) {
        let (cutoff, decision) = (Some(41.2), Decision::Prune);
        let verdict = Verdict {
            rung: rung.into(),
            step: step.into(),
            value: Reward(value),
            rank: 7,
            of: 9,
            cutoff,
            decision,
            spared: None,
        };
        self.apply(Event::Judged {
            run,
            verdict,
            progress: progress(step, value),
        });
        self.end(run, Ending::Pruned, None);
    }

    pub fn fail(&mut self, run: RunId, reason: Reason, detail: &str, tail: &str) {
        self.end(
            run,
            Ending::Failed(Failure {
                reason,
                detail: detail.to_owned(),
                tail: tail.to_owned(),
            }),
            None,
        );
    }

    /// A search whose trials scored this, each confirmed with these scores on shared seeds.
    pub fn confirmed(text: &str, trials: &[(f64, &[f64])]) -> Self {
        let mut built = Self::new(text);
        for (number, (score, confirmations)) in (1..).zip(trials) {
            let trial = built.trial(
                serde_json::json!({"lr": 0.00123456789 * f64::from(number), "optimizer": "adam"}),
            );
            built.complete(trial, Purpose::Search, trial.0.into(), &[*score]);
            built.complete(trial, Purpose::Confirm, 100, confirmations);
        }
        built
    }
}
