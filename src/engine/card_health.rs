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
    suspicion: Option<Suspicion>,
}

struct Suspicion {
    rest: Millis,
    rests_until: Millis,
    /// One of its failed runs has ended well on another card.
    is_proven: bool,
}

impl CardRecord {
    fn has_long_streak(&self, answered: &AnsweredFailures) -> bool {
        let failures = &self.streak.failures;
        (failures.values())
            .any(|failure| failures.len() >= SUSPECT_AFTER + answered.count(&failure.kind))
    }

    /// Returns the runs that it has failed.
    fn suspect(&mut self, now: Millis) -> impl Iterator<Item = &RunId> {
        self.suspicion = Some(Suspicion {
            rest: FIRST_REST,
            rests_until: now + FIRST_REST,
            is_proven: false,
        });
        self.streak.failures.keys()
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
        // The card worked for these runs, and trying them again would take long.
        let reason = failure.kind.reason;
        if matches!(
            reason,
            Reason::Diverged | Reason::MissingMetric | Reason::Timeout
        ) {
            return Vec::new();
        }
        let mut suspects = Vec::new();
        for card in CardId::all_of(run) {
            let record = self.cards.entry(card.clone()).or_default();
            record.streak.failures.insert(run.id, failure.clone());
            if let Some(suspicion) = &mut record.suspicion {
                if suspicion.rests_until <= now {
                    suspicion.rest = suspicion.rest.saturating_mul(2);
                    suspicion.rests_until = now.saturating_add(suspicion.rest);
                    // The run only served to try the card, which must not use up its retries.
                    self.retries
                        .entry(run.id)
                        .and_modify(|count| *count = count.saturating_sub(1));
                }
                self.doubtful.insert(run.id);
            } else if record.has_long_streak(&self.answered) && !self.retries.contains_key(&run.id)
            {
                // Runs that have failed elsewhere may fail anywhere, so it takes one that has not.
                self.doubtful.extend(record.suspect(now));
                suspects.push(card);
            }
        }
        suspects
    }

    /// With no new run to come, a streak of runs that failed elsewhere too is worth another card.
    pub fn lower_the_bar(&mut self, now: Millis) {
        for record in self.cards.values_mut() {
            if record.suspicion.is_none() && record.has_long_streak(&self.answered) {
                self.doubtful.extend(record.suspect(now));
            }
        }
    }

    /// The run's latest attempt has got this far.
    pub fn on_progress(&mut self, run: &Run, reach: Reach) {
        let started = run.attempts.last().map_or(0, |attempt| attempt.started);
        let mut has_answered = false;
        for card in CardId::all_of(run) {
            if let Some(record) = self.cards.get_mut(&card) {
                let before = record.streak.failures.len();
                record.streak.answer(started, reach, &mut self.answered);
                has_answered |= record.streak.failures.len() < before;
            }
        }
        if has_answered {
            for record in self.cards.values_mut() {
                record.reconsider(&self.answered);
            }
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
