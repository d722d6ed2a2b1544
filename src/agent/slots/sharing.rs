//! `runs_per_gpu = "auto"`: finds out how many runs one card should carry.
//!
//! It measures the card's throughput, allows more runs, and measures again. Trials differ in their
//! steps per second, so a run is compared with itself wherever it lived through both measurements.
//! The limit only ever holds back new runs: no run is stopped to meet it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const MOST_RUNS: u32 = 32;
/// More runs must raise the throughput by this factor to be worth making every run slower.
const LEAST_GAIN: f64 = 1.07;
/// The first measurements are short, so that a card fills soon. Each try that gains nothing doubles
/// the length, since it may have been misled by noise.
const FIRST_WINDOW: Duration = Duration::from_secs(3);
const LONGEST_WINDOW: Duration = Duration::from_secs(3600);
/// After a try that gains nothing, this many windows pass before the next.
const WINDOWS_OF_REST: u32 = 10;
/// Two reports that are closer than this say little about a run's pace.
const SHORTEST_SPAN: Duration = Duration::from_millis(200);

/// Tells one booking from every other that the agent has made.
pub type Ticket = u64;

pub struct Sharing {
    limit: u32,
    /// The limit stays at or below this, since more runs have run out of memory.
    ceiling: u32,
    window: Duration,
    live: BTreeMap<Ticket, LiveRun>,
    round: Round,
    /// What the last limit gave, while a higher one is being tried.
    before: Option<Measurement>,
}

struct LiveRun {
    started: Instant,
    /// The most runs that the card has carried during this one's life, itself included.
    most_load: u32,
    has_reported: bool,
    /// Its first and latest reports since the round began to measure.
    span: Option<[Reported; 2]>,
}

#[derive(Clone, Copy)]
struct Reported {
    at: Instant,
    step: f64,
}

/// What has been seen under the present limit.
struct Round {
    /// It may be in the future, during a rest.
    begins: Instant,
    /// Runs are slow while their neighbours start up, so measuring waits until those report.
    measures_since: Option<Instant>,
    /// The card's load, added up over the seconds of measuring until `counted_until`.
    run_seconds: f64,
    counted_until: Instant,
    ended: u32,
    /// The steps per second of the runs that have ended.
    step_rates: BTreeMap<Ticket, f64>,
    /// Whole runs per second, which is all that a script without steps shows.
    run_rates: BTreeMap<Ticket, f64>,
}

struct Measurement {
    limit: u32,
    mean_load: f64,
    is_in_steps: bool,
    rates: BTreeMap<Ticket, f64>,
}

impl Sharing {
    pub fn new(now: Instant) -> Self {
        Self {
            limit: 1,
            ceiling: MOST_RUNS,
            window: FIRST_WINDOW,
            live: BTreeMap::new(),
            round: Round::beginning(now),
            before: None,
        }
    }

    pub fn limit(&self) -> u32 {
        self.limit
    }

    fn load(&self) -> u32 {
        self.live.len() as u32
    }

    pub fn on_start(&mut self, ticket: Ticket, now: Instant) {
        self.round.count_load(self.load(), now);
        let run = LiveRun {
            started: now,
            most_load: 0,
            has_reported: false,
            span: None,
        };
        self.live.insert(ticket, run);
        let load = self.load();
        for run in self.live.values_mut() {
            run.most_load = run.most_load.max(load);
        }
    }

    pub fn on_report(&mut self, ticket: Ticket, at: Instant, step: f64) {
        let Some(run) = self.live.get_mut(&ticket) else {
            return;
        };
        run.has_reported = true;
        if self.round.measures_since.is_some_and(|since| at >= since) {
            let latest = Reported { at, step };
            run.span.get_or_insert([latest; 2])[1] = latest;
        }
    }

    pub fn on_end(&mut self, ticket: Ticket, now: Instant) {
        self.round.count_load(self.load(), now);
        let Some(run) = self.live.remove(&ticket) else {
            return;
        };
        if let Some(rate) = run.step_rate(SHORTEST_SPAN) {
            self.round.step_rates.insert(ticket, rate);
        }
        if run.started >= self.round.begins {
            self.round.ended += 1;
            let seconds = (now - run.started).as_secs_f64();
            self.round.run_rates.insert(ticket, seconds.recip());
        }
    }

    /// Returns whether the run had neighbours, in which case fewer runs share the card from now on.
    pub fn on_out_of_memory(&mut self, ticket: Ticket, now: Instant) -> bool {
        let most_load = self.live.get(&ticket).map_or(1, |run| run.most_load);
        if most_load == 1 {
            return false;
        }
        self.ceiling = self.ceiling.min(most_load * 3 / 4);
        self.before = None;
        self.begin_round(self.limit.min(self.ceiling), now);
        true
    }

    /// A run has failed with a card to itself, so its own size explains the earlier failures too.
    pub fn lift_ceiling(&mut self) {
        self.ceiling = MOST_RUNS;
    }

    /// `room` is how many more runs the memory would hold. Returns whether a round has ended.
    pub fn review(&mut self, now: Instant, room: u32) -> bool {
        let Some(measured) = self.measure(now) else {
            return false;
        };
        let has_gained = |before: &Measurement| measured.gain_over(before) >= LEAST_GAIN;
        let is_filled = measured.mean_load > f64::from(self.limit) - 0.5;
        let higher = (self.limit + (self.limit / 2).clamp(1, room.max(1))).min(self.ceiling);
        match self.before.take() {
            Some(before) if !has_gained(&before) => self.rest(before.limit, now),
            _ if room == 0 || !is_filled || higher == self.limit => self.rest(self.limit, now),
            _ => {
                self.before = Some(measured);
                self.begin_round(higher, now);
            }
        }
        true
    }

    fn rest(&mut self, limit: u32, now: Instant) {
        self.begin_round(limit, now + self.window * WINDOWS_OF_REST);
        self.window = (self.window * 2).min(LONGEST_WINDOW);
    }

    fn begin_round(&mut self, limit: u32, begins: Instant) {
        self.limit = limit;
        self.round = Round::beginning(begins);
        self.live.values_mut().for_each(|run| run.span = None);
    }

    /// `None` until the round has seen enough.
    fn measure(&mut self, now: Instant) -> Option<Measurement> {
        let has_turned_over = self.round.ended >= self.limit;
        let Some(since) = self.round.measures_since else {
            let is_warm =
                self.load() == self.limit && self.live.values().all(|run| run.has_reported);
            if now >= self.round.begins && (is_warm || has_turned_over) {
                self.round.measures_since = Some(now);
                self.round.counted_until = now;
            }
            return None;
        };
        let mut step_rates = self.round.step_rates.clone();
        let mut knows_every_run = !self.live.is_empty();
        for (ticket, run) in &self.live {
            match run.step_rate(self.window / 2) {
                Some(rate) => drop(step_rates.insert(*ticket, rate)),
                None => knows_every_run = false,
            }
        }
        if now - since < self.window || !(knows_every_run || has_turned_over) {
            return None;
        }
        self.round.count_load(self.load(), now);
        let is_in_steps = !step_rates.is_empty();
        Some(Measurement {
            limit: self.limit,
            mean_load: self.round.run_seconds / (now - since).as_secs_f64(),
            is_in_steps,
            rates: if is_in_steps {
                step_rates
            } else {
                self.round.run_rates.clone()
            },
        })
    }
}

impl LiveRun {
    fn step_rate(&self, shortest: Duration) -> Option<f64> {
        let [first, latest] = self.span?;
        let (time, steps) = (latest.at - first.at, latest.step - first.step);
        (time >= shortest && steps > 0.0).then(|| steps / time.as_secs_f64())
    }
}

impl Round {
    fn beginning(begins: Instant) -> Self {
        Self {
            begins,
            measures_since: None,
            run_seconds: 0.0,
            counted_until: begins,
            ended: 0,
            step_rates: BTreeMap::new(),
            run_rates: BTreeMap::new(),
        }
    }

    fn count_load(&mut self, load: u32, now: Instant) {
        if self.measures_since.is_some() {
            self.run_seconds += f64::from(load) * (now - self.counted_until).as_secs_f64();
            self.counted_until = now;
        }
    }
}

impl Measurement {
    /// This throughput as a multiple of an earlier one.
    fn gain_over(&self, before: &Self) -> f64 {
        if self.is_in_steps != before.is_in_steps {
            return 1.0;
        }
        let own_changes: Vec<f64> = (self.rates.iter())
            .filter_map(|(ticket, rate)| Some(rate / before.rates.get(ticket)?))
            .collect();
        let pace = if own_changes.is_empty() {
            geometric_mean(self.rates.values()) / geometric_mean(before.rates.values())
        } else {
            geometric_mean(own_changes.iter())
        };
        pace * self.mean_load / before.mean_load
    }
}

fn geometric_mean<'a>(values: impl Iterator<Item = &'a f64>) -> f64 {
    statrs::statistics::Statistics::geometric_mean(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TICK: Duration = Duration::from_millis(250);

    /// A card that can do the work of `knee` lone runs, and shares that out among more.
    struct Card {
        knee: f64,
        /// How many runs its memory holds.
        fits: u32,
        run_seconds: f64,
        reports: bool,
    }

    impl Card {
        /// The limit after each tick of an hour. Trials differ eightfold in their steps per second.
        fn limits(&self) -> Vec<u32> {
            let mut now = Instant::now();
            let mut sharing = Sharing::new(now);
            let (mut work, mut tickets) = (BTreeMap::<Ticket, f64>::new(), 0..);
            let mut tick = |number: u32| {
                while sharing.load() < sharing.limit() {
                    let ticket = tickets.next().unwrap();
                    sharing.on_start(ticket, now);
                    work.insert(ticket, 0.0);
                }
                now += TICK;
                let pace = (self.knee / work.len() as f64).min(1.0);
                work.retain(|ticket, done| {
                    *done += pace * TICK.as_secs_f64();
                    if self.reports {
                        sharing.on_report(*ticket, now, *done * f64::from(1 << (ticket % 4)));
                    }
                    if *done >= self.run_seconds {
                        sharing.on_end(*ticket, now);
                    }
                    *done < self.run_seconds
                });
                if number.is_multiple_of(4) {
                    sharing.review(now, self.fits.saturating_sub(sharing.limit()));
                }
                sharing.limit()
            };
            (0..4 * 3600).map(&mut tick).collect()
        }

        fn usual_limit(&self) -> u32 {
            let mut limits = self.limits();
            limits.sort_unstable();
            limits[limits.len() / 2]
        }
    }

    #[test]
    fn the_limit_settles_where_the_throughput_stops_rising() {
        for (run_seconds, reports) in [(600.0, true), (20.0, false)] {
            for knee in [1, 2, 4, 9] {
                let card = Card {
                    knee: knee.into(),
                    fits: 99,
                    run_seconds,
                    reports,
                };
                assert_eq!(card.usual_limit(), knee, "{run_seconds}");
            }
        }
    }

    #[test]
    fn no_more_runs_start_than_the_memory_holds() {
        let card = Card {
            knee: 99.0,
            fits: 5,
            run_seconds: 600.0,
            reports: true,
        };
        assert_eq!(card.limits().into_iter().max(), Some(5));
    }

    #[test]
    fn a_lack_of_memory_is_the_runs_own_only_once_it_was_alone() {
        let now = Instant::now();
        let mut sharing = Sharing::new(now);
        sharing.limit = 8;
        let mut limits = Vec::new();
        loop {
            let tickets = 0..u64::from(sharing.limit());
            tickets.clone().for_each(|run| sharing.on_start(run, now));
            if !sharing.on_out_of_memory(0, now) {
                break;
            }
            tickets.for_each(|run| sharing.on_end(run, now));
            limits.push(sharing.limit());
        }
        assert_eq!(limits, [6, 4, 3, 2, 1]);
    }
}
