//! Tells a sick card from unlucky parameters, by resting it and trying its failed runs elsewhere.
//!
//! A card that fails every run is always the free one, so it would take nearly all the trials. Its
//! readings may be normal, which is why this goes by the runs alone.

use std::collections::{BTreeMap, BTreeSet};

use super::streak::{AnsweredFailures, OpenFailure, Reach, Streak};
use crate::study::{Millis, Reason, Run, RunId};

/// A card is suspect after this many failures in a row, of a kind that was never a run's own.
const SUSPECT_AFTER: usize = 3;
/// A suspect card gets another run after this long, and after twice as long each time that it fails.
const FIRST_REST: Millis = 10 * 60_000;
/// A run may meet several sick cards, but is not started again for ever.
const MOST_RETRIES: u32 = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct CardId {
    pub host: String,
    pub gpu: String,
}

impl CardId {
    /// Those of the run's latest attempt.
    pub fn all_of(run: &Run) -> Vec<Self> {
        let Some(attempt) = run.attempts.last() else {
            return Vec::new();
        };
        let card = |gpu: &String| Self {
            host: attempt.host.clone(),
            gpu: gpu.clone(),
        };
        attempt.place.gpus.iter().map(card).collect()
    }
}

#[derive(Default)]
pub struct CardHealth {
    cards: BTreeMap<CardId, CardRecord>,
    answered: AnsweredFailures,
    /// The failed runs of suspect cards, which wait for a slot on another.
    doubtful: BTreeSet<RunId>,
    retries: BTreeMap<RunId, u32>,
}

#[derive(Default)]
struct CardRecord {
    streak: Streak,
    has_worked: bool,
    suspicion: Option<Suspicion>,
}

struct Suspicion {
    rest: Millis,
    rests_until: Millis,
    /// One of its failed runs has ended well on another card.
    is_proven: bool,
}

impl CardRecord {
    fn is_sound(&self) -> bool {
        self.has_worked && self.suspicion.is_none()
    }

    fn has_long_streak(&self, answered: &AnsweredFailures) -> bool {
        let failures = &self.streak.failures;
        (failures.values())
            .any(|failure| failures.len() >= SUSPECT_AFTER + answered.count(&failure.kind))
    }

    fn reconsider(&mut self, answered: &AnsweredFailures) {
        if self.suspicion.is_some() && !self.has_long_streak(answered) {
            self.suspicion = None;
        }
    }
}

impl CardHealth {
    /// Returns the cards that have just become suspect.
    pub fn on_failure(&mut self, run: &Run, now: Millis) -> Vec<CardId> {
        let Some(failure) = OpenFailure::of(run) else {
            return Vec::new();
        };
        let own = CardId::all_of(run);
        let is_sound = |card| self.cards.get(card).is_some_and(CardRecord::is_sound);
        if self.retries.contains_key(&run.id) && own.iter().all(is_sound) {
            self.answered.add(&failure.kind);
            for record in self.cards.values_mut() {
                record.streak.failures.remove(&run.id);
                record.reconsider(&self.answered);
            }
            return Vec::new();
        }
        // These runs got to their ends, so their cards worked.
        if matches!(
            failure.kind.reason,
            Reason::Diverged | Reason::MissingMetric
        ) {
            return Vec::new();
        }
        let mut suspects = Vec::new();
        for card in own {
            let record = self.cards.entry(card.clone()).or_default();
            record.streak.failures.insert(run.id, failure.clone());
            if let Some(suspicion) = &mut record.suspicion {
                if suspicion.rests_until <= now {
                    suspicion.rest = suspicion.rest.saturating_mul(2);
                    suspicion.rests_until = now.saturating_add(suspicion.rest);
                }
                self.doubtful.insert(run.id);
            } else if record.has_long_streak(&self.answered) {
                record.suspicion = Some(Suspicion {
                    rest: FIRST_REST,
                    rests_until: now + FIRST_REST,
                    is_proven: false,
                });
                self.doubtful.extend(record.streak.failures.keys());
                suspects.push(card);
            }
        }
        suspects
    }

    /// The run's latest attempt has got this far.
    pub fn on_progress(&mut self, run: &Run, reach: Reach) {
        let started = run.attempts.last().map_or(0, |attempt| attempt.started);
        for card in CardId::all_of(run) {
            let record = self.cards.entry(card).or_default();
            record.streak.answer(started, reach, &mut self.answered);
            record.has_worked |= record.streak.failures.is_empty();
            record.reconsider(&self.answered);
        }
    }

    /// The run has ended well. Returns the cards that this is the first to prove sick.
    pub fn convict(&mut self, run: RunId) -> Vec<CardId> {
        let mut sick = Vec::new();
        if !self.retries.contains_key(&run) {
            return sick;
        }
        for (card, record) in &mut self.cards {
            if let Some(suspicion) = &mut record.suspicion
                && !suspicion.is_proven
                && record.streak.failures.contains_key(&run)
            {
                suspicion.is_proven = true;
                sick.push(card.clone());
            }
        }
        sick
    }

    pub fn has_doubtful_failures(&self) -> bool {
        !self.doubtful.is_empty()
    }

    pub fn take_doubtful_failures(&mut self) -> Vec<RunId> {
        let mut runs = Vec::from_iter(std::mem::take(&mut self.doubtful));
        runs.retain(|run| {
            let retries = self.retries.entry(*run).or_default();
            *retries += 1;
            *retries <= MOST_RETRIES
        });
        runs
    }

    fn of_host<'a>(&'a self, host: &'a str) -> impl Iterator<Item = (&'a CardId, &'a CardRecord)> {
        let first = CardId {
            host: host.to_owned(),
            gpu: String::new(),
        };
        (self.cards.range(first..)).take_while(move |(card, _)| card.host == host)
    }

    /// How many of the host's cards have a failure that is not answered.
    pub fn count_failing(&self, host: &str) -> u32 {
        let failing = (self.of_host(host)).filter(|(_, record)| !record.streak.failures.is_empty());
        failing.count() as u32
    }

    pub fn resting(&self, host: &str, now: Millis) -> Vec<String> {
        let rests = |record: &CardRecord| {
            (record.suspicion.as_ref()).is_some_and(|suspicion| now < suspicion.rests_until)
        };
        let resting = self.of_host(host).filter(|(_, record)| rests(record));
        resting.map(|(card, _)| card.gpu.clone()).collect()
    }
}
