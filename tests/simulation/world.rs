//! Agents, runs and a journal in virtual time. It checks the engine's invariants at every step.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tune::engine::{ControlAnswer, Engine, Input, Output, StudyRequest};
use tune::progress::ProgressEvent;
use tune::sampler::Sampler;
use tune::spec::Source;
use tune::study::{Closing, Ending, Event, Millis, Record, RunId, State, Study};
use tune::wire::{
    AttemptId, Capacity, Decision, Dismissal, Ended, Exit, FromAgent, HostEvent, HostId,
    Inheritance, Launch, Report, Reward, Started, Step, ToAgent,
};

use crate::disk::Disk;
pub use crate::script::Script;

pub struct Start<'a> {
    pub study: &'a Study,
    pub attempt: AttemptId,
    pub host: &'a str,
    /// Only in a world that `has_cards`.
    pub card: Option<u32>,
    pub trial: u32,
    pub launch: &'a Launch,
    pub inheritance: Option<Inheritance>,
}

struct Process {
    host: HostId,
    card: Option<u32>,
    script: Script,
    started: bool,
    reported: usize,
    next_check: Option<Step>,
    stopping: bool,
    may_resume: bool,
}

enum Happening {
    Input(Input),
    /// The process of this attempt, if it still lives, takes its next step.
    Step(AttemptId),
    End(AttemptId),
    /// The host tells its capacity.
    Recount(HostId),
    Join {
        name: String,
        slots: u32,
        term: Option<Millis>,
    },
    Lose {
        name: String,
        linger: Millis,
    },
}

pub struct World<'a> {
    pub engine: Engine,
    pub now: Millis,
    pub journal: Vec<Record>,
    pub disk: Disk,
    pub notices: Vec<ProgressEvent>,
    pub answers: Vec<ControlAnswer>,
    pub dismissals: Vec<(String, Dismissal)>,
    /// How long a message or a proposal takes.
    pub latency: Millis,
    /// Each slot is a card of its own.
    pub has_cards: bool,
    avoided: BTreeMap<HostId, Vec<String>>,
    sampler: Sampler,
    scripts: Box<dyn FnMut(Start) -> Script + 'a>,
    due: BTreeMap<(Millis, u64), Happening>,
    scheduled: u64,
    hosts: BTreeMap<HostId, (String, u32)>,
    processes: BTreeMap<AttemptId, Process>,
    /// Until when a lost host's attempt may still be alive.
    ghosts: BTreeMap<RunId, Millis>,
    /// Runs that have ended, and were not requeued since.
    ended: BTreeSet<RunId>,
}

/// A story that says nothing of seeds is told with one run for each trial.
pub fn request(text: &str) -> StudyRequest {
    let is_silent = !text.contains("[seeds]") && !text.contains("mode = ");
    let seeds = if is_silent {
        "[seeds]\ncount = 1\n"
    } else {
        ""
    };
    let text = format!("command = \"train\"\n{text}\n{seeds}");
    StudyRequest {
        source: Source {
            name: "study.toml".to_owned(),
            text,
            ..Source::default()
        },
        ..StudyRequest::default()
    }
}

pub fn journal_bytes(records: &[Record]) -> Vec<u8> {
    let lines = records
        .iter()
        .map(|record| serde_json::to_string(record).unwrap() + "\n");
    format!(
        "{{\"format\":{}}}\n{}",
        tune::journal::FORMAT,
        lines.collect::<String>()
    )
    .into_bytes()
}

pub fn fold(records: &[Record]) -> Option<Study> {
    let (first, rest) = records.split_first()?;
    let mut study = Study::begin(first.clone()).unwrap();
    rest.iter()
        .for_each(|record| study.apply(record.clone()).unwrap());
    Some(study)
}

impl<'a> World<'a> {
    pub fn new(text: &str, scripts: impl FnMut(Start) -> Script + 'a) -> Self {
        Self::resume(Vec::new(), &request(text), scripts)
    }

    pub fn resume(
        journal: Vec<Record>,
        request: &StudyRequest,
        scripts: impl FnMut(Start) -> Script + 'a,
    ) -> Self {
        let engine = Engine::open(fold(&journal), request).unwrap();
        let mut world = Self {
            now: engine.study().now,
            sampler: Sampler::new(engine.study()),
            engine,
            journal,
            disk: Disk::default(),
            notices: Vec::new(),
            answers: Vec::new(),
            dismissals: Vec::new(),
            latency: 1,
            has_cards: false,
            avoided: BTreeMap::new(),
            scripts: Box::new(scripts),
            due: BTreeMap::new(),
            scheduled: 0,
            hosts: BTreeMap::new(),
            processes: BTreeMap::new(),
            ghosts: BTreeMap::new(),
            ended: BTreeSet::new(),
        };
        world.handle(Input::Deadline);
        world
    }

    pub fn study(&self) -> &Study {
        self.engine.study()
    }

    pub fn count(&self, state: State) -> usize {
        self.study()
            .runs
            .iter()
            .filter(|run| run.state == state)
            .count()
    }

    pub fn warnings(&self) -> Vec<&str> {
        let texts = self.notices.iter().filter_map(|notice| match notice {
            ProgressEvent::Warning(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    fn after(&mut self, wait: Millis, happening: Happening) {
        self.scheduled += 1;
        self.due
            .insert((self.now + wait, self.scheduled), happening);
    }

    pub fn join(&mut self, wait: Millis, name: &str, slots: u32) -> &mut Self {
        self.after(
            wait,
            Happening::Join {
                name: name.to_owned(),
                slots,
                term: None,
            },
        );
        self
    }

    pub fn rent(&mut self, wait: Millis, name: &str, slots: u32, term: Millis) -> &mut Self {
        self.after(
            wait,
            Happening::Join {
                name: name.to_owned(),
                slots,
                term: Some(term),
            },
        );
        self.lose(wait + term, name, 0)
    }

    pub fn lose(&mut self, wait: Millis, name: &str, linger: Millis) -> &mut Self {
        self.after(
            wait,
            Happening::Lose {
                name: name.to_owned(),
                linger,
            },
        );
        self
    }

    pub fn input(&mut self, wait: Millis, input: Input) -> &mut Self {
        self.after(wait, Happening::Input(input));
        self
    }

    pub fn finish(&mut self) -> Closing {
        const A_MONTH: Millis = 30 * 24 * 3_600_000;
        self.run_for(A_MONTH).expect("the study never closed")
    }

    pub fn run_for(&mut self, length: Millis) -> Option<Closing> {
        let (end, mut steps_at_this_moment) = (self.now + length, 0);
        while let Some(deadline) = self.engine.next_deadline() {
            let next = self
                .due
                .first_key_value()
                .map_or(deadline, |((at, _), _)| deadline.min(*at))
                .max(self.now);
            if next > end {
                self.now = end;
                return None;
            }
            steps_at_this_moment = if next == self.now {
                steps_at_this_moment + 1
            } else {
                0
            };
            assert!(
                steps_at_this_moment < 100_000,
                "time stands still at {next}"
            );
            self.now = next;
            match self
                .due
                .first_entry()
                .filter(|entry| entry.key().0 <= next)
                .map(|entry| entry.remove())
            {
                Some(happening) => self.happen(happening),
                None => self.handle(Input::Deadline),
            }
        }
        self.study().closing.clone()
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Input(input) => self.handle(input),
            Happening::Step(attempt) => self.step(attempt),
            Happening::End(attempt) => self.end(attempt, Exit::Code(0)),
            Happening::Recount(host) => self.tell_capacity(host),
            Happening::Join { name, slots, term } => {
                self.scheduled += 1;
                let (host, time_left) = (
                    HostId(self.scheduled as u32),
                    term.map(Duration::from_millis),
                );
                self.hosts.insert(host, (name.clone(), slots));
                let rented = term.is_some() && name != "local";
                self.handle(Input::Host(HostEvent::Up {
                    host,
                    name,
                    rented,
                    time_left,
                }));
                self.tell_capacity(host);
            }
            Happening::Lose { name, linger } => {
                let Some(host) = self
                    .hosts
                    .iter()
                    .find(|(_, host)| host.0 == name)
                    .map(|(id, _)| *id)
                else {
                    return;
                };
                self.hosts.remove(&host);
                for (attempt, _) in self
                    .processes
                    .iter()
                    .filter(|(_, process)| process.host == host)
                {
                    self.ghosts.insert(attempt.run, self.now + linger);
                }
                self.processes.retain(|_, process| process.host != host);
                let (cause, linger) =
                    ("the link was cut".to_owned(), Duration::from_millis(linger));
                self.handle(Input::Host(HostEvent::Down {
                    host,
                    cause,
                    linger,
                }));
            }
        }
    }

    /// Those that a new attempt may get, once they are free.
    fn usable_cards(&self, host: HostId) -> Vec<u32> {
        let all = 0..self.hosts[&host].1;
        let avoided = self.avoided.get(&host).cloned().unwrap_or_default();
        let trusted = Vec::from_iter(
            all.clone()
                .filter(|card| !avoided.contains(&card.to_string())),
        );
        if trusted.is_empty() {
            all.collect()
        } else {
            trusted
        }
    }

    fn free_cards(&self, host: HostId) -> Vec<u32> {
        let mut cards = self.usable_cards(host);
        for process in self
            .processes
            .values()
            .filter(|process| process.host == host)
        {
            cards.retain(|card| Some(*card) != process.card);
        }
        cards
    }

    fn tell_capacity(&mut self, host: HostId) {
        let Some(&(_, slots)) = self.hosts.get(&host) else {
            return;
        };
        let mut capacity = Capacity {
            slots,
            ..Capacity::default()
        };
        if self.has_cards {
            let on_cards = |process: &&Process| process.host == host && process.card.is_some();
            let booked = self.processes.values().filter(on_cards).count();
            capacity.slots = (booked + self.free_cards(host).len()) as u32;
            capacity.gpus = self.usable_cards(host).len() as u32;
        }
        self.say(host, FromAgent::Capacity(capacity));
    }

    /// The trial's agent says that its run has done nothing for this long.
    pub fn idle(&mut self, trial: u32, idle_for: Duration) {
        let mut processes = self.processes.iter();
        let found = processes.find(|(attempt, _)| self.study().run(attempt.run).trial.0 == trial);
        let (attempt, process) = found.expect("the trial is not running");
        self.say(process.host, FromAgent::Idle(*attempt, idle_for));
    }

    fn say(&mut self, host: HostId, message: FromAgent) {
        self.handle(Input::Host(HostEvent::Message(host, message)));
    }

    fn step(&mut self, attempt: AttemptId) {
        let Some(process) = self
            .processes
            .get_mut(&attempt)
            .filter(|process| !process.stopping)
        else {
            return;
        };
        let (host, wait) = (process.host, process.script.between_reports);
        if process.script.declined {
            self.end(attempt, Exit::Code(0));
        } else if !std::mem::replace(&mut process.started, true) {
            let folder = self.disk.enter(
                &self.hosts[&host].0,
                attempt,
                process.may_resume,
                &mut process.script,
            );
            process.reported = folder.saved;
            let started = Started {
                resumed: folder.begun_by != attempt.number,
                dir: format!("run-{}", attempt.run.0),
                gpus: Vec::from_iter(process.card.map(|card| card.to_string())),
                ..Started::default()
            };
            self.after(wait, Happening::Step(attempt));
            self.say(host, FromAgent::Started(attempt, Box::new(started)));
        } else if let Some(&(step, reward)) = process.script.reports.get(process.reported) {
            process.reported += 1;
            self.disk.folder(attempt.run).saved = process.reported;
            let asks = process
                .next_check
                .is_some_and(|due| Step::whole(step) >= due);
            let is_last = process.reported == process.script.reports.len();
            self.after(if is_last { 1 } else { wait }, Happening::Step(attempt));
            self.say(
                host,
                FromAgent::Reports {
                    attempt,
                    reports: vec![Report(step.into(), Reward(reward), None)],
                    asks,
                    by_socket: true,
                },
            );
        } else if let Some(score) = process.script.finish.take() {
            self.disk.folder(attempt.run).has_finished = true;
            self.after(wait, Happening::Step(attempt));
            self.say(host, FromAgent::Finish(attempt, Reward(score)));
        } else if let Some(exit) = process.script.exit.clone() {
            self.end(attempt, exit);
        }
    }

    /// A stopped process exits 0, as frameworks that trap SIGTERM do.
    fn end(&mut self, attempt: AttemptId, exit: Exit) {
        let Some(process) = self.processes.remove(&attempt) else {
            return;
        };
        self.due
            .retain(|_, happening| !matches!(happening, Happening::Step(id) | Happening::End(id) if *id == attempt));
        let ended = Ended::new(exit);
        if self.has_cards {
            self.tell_capacity(process.host);
        }
        self.say(
            process.host,
            if process.started {
                FromAgent::Ended(attempt, ended)
            } else {
                FromAgent::Declined(attempt)
            },
        );
    }

    pub fn handle(&mut self, input: Input) {
        let mut recalls = Vec::new();
        for output in self.engine.handle(self.now, input) {
            match output {
                Output::Record(record) => self.write(record),
                Output::Send(host, message) => self.deliver(host, message),
                Output::Propose(proposal) => {
                    let params = proposal.make(&mut self.sampler);
                    self.after(
                        self.latency,
                        Happening::Input(Input::Proposed(Box::new(params))),
                    );
                }
                Output::Dismiss(host, why) => {
                    assert!(
                        self.processes.values().all(|process| process.host != host),
                        "a busy host was dismissed"
                    );
                    self.dismissals
                        .extend(self.hosts.remove(&host).map(|(name, _)| (name, why)));
                }
                Output::Answer(answer) => self.answers.push(answer),
                Output::Reconfigure => {}
                Output::Transfer(_) => {
                    unreachable!("no simulated host says that it lacks a checkpoint")
                }
                Output::RestartSampler => {
                    self.sampler = Sampler::new(self.engine.study());
                    self.due.retain(|_, happening| {
                        !matches!(happening, Happening::Input(Input::Proposed(_)))
                    });
                }
                Output::Progress(notice) => self.notices.push(notice),
                Output::BeginCurve(run, header) => self.disk.append(run, &[header]),
                Output::Store(run, reports) => self.disk.append(run, &reports),
                Output::Recall(run) => recalls.push(Input::Recalled(run, self.disk.curve(run))),
            }
        }
        recalls.into_iter().for_each(|recall| self.handle(recall));
    }

    fn write(&mut self, record: Record) {
        match &record.1 {
            Event::AttemptEnded {
                run, ending, retry, ..
            } => {
                let is_final =
                    !retry && !matches!(ending, Ending::Interrupted(_) | Ending::Paused(_));
                self.disk.end_attempt(*run);
                assert!(!is_final || self.ended.insert(*run), "{run:?} ended twice");
            }
            Event::Requeued { run } | Event::Voided { run } => _ = self.ended.remove(run),
            Event::Extended { trial, .. } => {
                let runs = &self.engine.study().trial(*trial).runs;
                self.ended.retain(|run| !runs.contains(run));
            }
            _ => {}
        }
        self.journal.push(record);
    }

    fn deliver(&mut self, host: HostId, message: ToAgent) {
        match message {
            ToAgent::Start {
                attempt,
                launch,
                next_check,
                resume,
                inheritance,
                ..
            } => {
                let (name, slots) = &self.hosts[&host];
                let booked = self
                    .processes
                    .values()
                    .filter(|process| process.host == host)
                    .count();
                assert!(
                    booked < *slots as usize,
                    "a slot of {name} was booked twice"
                );
                assert!(
                    !self.study().trials[launch.trial as usize].killed,
                    "{attempt:?} is of a killed trial"
                );
                assert!(
                    self.processes.keys().all(|live| live.run != attempt.run),
                    "{attempt:?} has a twin"
                );
                assert!(
                    self.ghosts
                        .get(&attempt.run)
                        .is_none_or(|until| *until <= self.now),
                    "{attempt:?} has a ghost"
                );
                let card = self
                    .has_cards
                    .then(|| self.free_cards(host).first().copied())
                    .flatten();
                let mut script = (self.scripts)(Start {
                    card,
                    study: self.engine.study(),
                    attempt,
                    host: name,
                    trial: launch.trial,
                    launch: &launch,
                    inheritance: inheritance.clone(),
                });
                script.declined |= self.has_cards && card.is_none();
                self.processes.insert(
                    attempt,
                    Process {
                        host,
                        card,
                        script,
                        started: false,
                        reported: 0,
                        next_check,
                        stopping: false,
                        may_resume: resume
                            && self.study().spec.pbt.is_none()
                            && inheritance.is_none(),
                    },
                );
                self.after(self.latency, Happening::Step(attempt));
            }
            ToAgent::Answer {
                attempt,
                decision: Decision::Continue,
                next_check,
            } => {
                self.processes
                    .entry(attempt)
                    .and_modify(|process| process.next_check = next_check);
            }
            ToAgent::Answer { attempt, .. }
            | ToAgent::Terminate(attempt)
            | ToAgent::TerminateWithin(attempt, _)
            | ToAgent::Kill(attempt) => {
                self.processes
                    .entry(attempt)
                    .and_modify(|process| process.stopping = true);
                self.after(50 * self.latency, Happening::End(attempt));
            }
            ToAgent::AvoidCards(cards) => {
                self.avoided.insert(host, cards);
                self.after(0, Happening::Recount(host));
            }
            other => panic!("the engine sent {other:?}"),
        }
    }
}
