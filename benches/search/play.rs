//! Plays one host and its training scripts to the engine, in virtual time.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use tune::engine::{Engine, Input, Output, StudyRequest};
use tune::sampler::Sampler;
use tune::spec::Source;
use tune::study::Millis;
use tune::wire::{
    AttemptId, Capacity, Decision, Ended, Exit, FromAgent, HostEvent, HostId, Report, Reward,
    Started, ToAgent,
};

use crate::{Task, Training};

const HOST: HostId = HostId(0);
/// How long a step of average cost takes.
const STEP_TIME: f64 = 10_000.0;

pub struct Game<'a> {
    task: &'a dyn Task,
    workers: u32,
    engine: Engine,
    sampler: Sampler,
    rng: ChaCha8Rng,
    now: Millis,
    /// Each live attempt by the time of its next report, with that report's step.
    due: BTreeMap<(Millis, AttemptId), (usize, Training)>,
    proposal_times: Vec<Duration>,
}

impl<'a> Game<'a> {
    pub fn new(
        task: &'a dyn Task,
        workers: u32,
        seed: u64,
        overrides: &[String],
    ) -> anyhow::Result<Self> {
        let text = format!(
            "command = 'train'\ntrials = 'unlimited'\nstudy_seed = {seed}\n[space]\n{}\n\
             [pruner]\nmax_step = {}\n[run]\nabort_after = 0\n",
            task.space(),
            task.steps()
        );
        let source = Source {
            name: "study.toml".into(),
            text,
            overrides: overrides.to_vec(),
            ..Source::default()
        };
        let engine = Engine::open(
            None,
            &StudyRequest {
                source,
                ..StudyRequest::default()
            },
        )?;
        let (sampler, rng) = (
            Sampler::new(engine.study()),
            ChaCha8Rng::seed_from_u64(!seed),
        );
        let mut game = Self {
            task,
            workers,
            engine,
            sampler,
            rng,
            now: 0,
            due: BTreeMap::new(),
            proposal_times: vec![],
        };
        game.tell(Input::Host(HostEvent::Up {
            host: HOST,
            name: "local".into(),
            rented: false,
            time_left: None,
        }));
        game.tell(from_agent(FromAgent::Capacity(Capacity {
            slots: workers,
            ..Capacity::default()
        })));
        Ok(game)
    }

    /// Plays on until this many full trainings are spent, and rates the trial that is recommended then.
    pub fn regret_at(&mut self, budget: f64) -> f64 {
        let end =
            (budget * self.task.steps() as f64 * STEP_TIME / f64::from(self.workers)) as Millis;
        while self
            .due
            .first_key_value()
            .is_some_and(|((time, _), _)| *time <= end)
        {
            self.next_report();
        }
        let study = self.engine.study();
        if let Some(recommended) = &study.estimates.recommended {
            return self.task.regret(&recommended.params);
        }
        tune::assessment::Assessment::of(study)
            .ranking()
            .first()
            .map_or(1.0, |best| self.task.regret(&study.trial(*best).params))
    }

    /// Plays on until this many trials have been proposed.
    pub fn proposal_times(&mut self, trials: usize) -> &[Duration] {
        while self.proposal_times.len() < trials && !self.due.is_empty() {
            self.next_report();
        }
        &self.proposal_times
    }

    fn next_report(&mut self) {
        let Some(((time, attempt), (step, training))) = self.due.pop_first() else {
            return;
        };
        self.now = time;
        let reward = training.rewards.get(step - 1).copied();
        let goes_on = reward.is_some_and(|reward| {
            let reports = vec![Report((step as u64).into(), Reward(reward), None)];
            self.tell(from_agent(FromAgent::Reports {
                attempt,
                reports,
                asks: true,
                by_socket: true,
            })) == Decision::Continue
        });
        if goes_on && step < training.rewards.len() {
            self.schedule(attempt, step + 1, training);
        } else {
            let (exit, out_of_memory) = (Exit::Code(i32::from(reward.is_none())), reward.is_none());
            let ended = Ended {
                out_of_memory,
                ..Ended::new(exit)
            };
            self.tell(from_agent(FromAgent::Ended(attempt, ended)));
        }
    }

    fn schedule(&mut self, attempt: AttemptId, step: usize, training: Training) {
        self.due.insert(
            (
                self.now + (training.cost * STEP_TIME).ceil() as Millis,
                attempt,
            ),
            (step, training),
        );
    }

    /// Carries out all that follows from an input, and returns the answer to it if it was a report.
    fn tell(&mut self, input: Input) -> Decision {
        let (mut inputs, mut answer) = (VecDeque::from([input]), Decision::Continue);
        while let Some(input) = inputs.pop_front() {
            for output in self.engine.handle(self.now, input) {
                match output {
                    Output::Propose(proposal) => {
                        let began = Instant::now();
                        inputs
                            .push_back(Input::Proposed(Box::new(proposal.make(&mut self.sampler))));
                        self.proposal_times.push(began.elapsed());
                    }
                    Output::Send(_, ToAgent::Start { attempt, .. }) => {
                        let study = self.engine.study();
                        let training = self.task.train(
                            &study.trial(study.run(attempt.run).trial).params,
                            &mut self.rng,
                        );
                        self.schedule(attempt, 1, training);
                        inputs.push_back(from_agent(FromAgent::Started(
                            attempt,
                            Box::<Started>::default(),
                        )));
                    }
                    Output::Send(_, ToAgent::Answer { decision, .. }) => answer = decision,
                    _ => {}
                }
            }
        }
        answer
    }
}

fn from_agent(message: FromAgent) -> Input {
    Input::Host(HostEvent::Message(HOST, message))
}
