//! Acts on what runs show about the cards and hosts that they ran on, and about the study as a whole.

use super::Engine;
use super::card_health::CardId;
use super::hosts::ConnectedHost;
use super::streak::Reach;
use crate::study::{Event, RunId, State};
use crate::wire::{HostId, ToAgent};

impl Engine {
    /// The run's live attempt has reported.
    pub(super) fn note_progress(&mut self, run: RunId) {
        let Some(live) = self.live.get(&run) else {
            return;
        };
        if let (Some(started), Some(step)) = (live.started, live.scorer.step()) {
            let reach = Reach::Step(step);
            self.breaker.on_report(run, started, reach);
            self.cards.on_progress(self.recorder.study.run(run), reach);
        }
    }

    pub(super) fn note_failure(&mut self, host: HostId, id: RunId) {
        let host = &self.hosts[&host];
        let run = self.recorder.study.run(id);
        let own_cards = CardId::all_of(run).len() as u32;
        let mut has_clean_card = false;
        if host.most_gpus > own_cards {
            let suspects = self.cards.on_failure(run, self.recorder.now);
            has_clean_card = self.cards.count_failing(&host.name) < host.most_gpus;
            for card in suspects {
                let text = "several runs in a row have failed there, so they will be tried on \
                            another card";
                self.recorder.inform(about_card(&card, text));
            }
        }
        self.health.on_failure(&host.name, id, has_clean_card);
    }

    pub(super) fn note_success(&mut self, host: HostId, id: RunId) {
        let host = self.hosts[&host].name.clone();
        let run = self.recorder.study.run(id);
        self.cards.on_progress(run, Reach::of(run));
        for card in self.cards.convict(id) {
            let text = "it fails runs that work on other cards, so it is left out, and tried again \
                        now and then at no cost in trials";
            self.recorder.warn(about_card(&card, text));
        }
        for broken in self.health.on_success(&host, id) {
            let cause =
                format!("run after run failed there, and one of them has now ended well on {host}");
            self.set_aside(&broken, &cause);
        }
        // This run's slot is free now, so the doubtful runs will not wait for their own card's.
        let doubtful = self.cards.take_doubtful_failures();
        self.run_again(doubtful);
    }

    pub(super) fn set_aside(&mut self, name: &str, cause: &str) {
        if self.health.is_set_aside(name) {
            return;
        }
        self.health.set_aside(name);
        self.recorder.warn(format!("{name} is set aside: {cause}"));
        let mut ids = Vec::new();
        for (id, host) in self.hosts.iter_mut().filter(|(_, host)| host.name == name) {
            host.leaving = Some(format!("{name} was set aside"));
            ids.push(*id);
        }
        self.interrupt_attempts(&format!("{name} was set aside"), |live| {
            ids.contains(&live.host)
        });
    }

    /// Gives failed runs another try wherever their place may have been the cause.
    pub(super) fn retry_doubtful_failures(&mut self) {
        for run in self.breaker.take_runs_to_retry() {
            let study = self.study();
            let trial = study.trial(study.run(run).trial);
            if study.is_within_budget(trial) && !study.is_left_over(trial) {
                self.requeue(run);
            }
        }
        self.rest_suspect_cards();
        if self.phase.is_halting() {
            return;
        }
        if self.breaker.is_tripped() || self.is_out_of_work() {
            self.health.lower_the_bar();
            self.cards.lower_the_bar(self.recorder.now);
            let has_clean_card =
                |host: &ConnectedHost| self.cards.count_failing(&host.name) < host.most_gpus;
            if self.cards.has_doubtful_failures() && self.hosts.values().any(has_clean_card) {
                let doubtful = self.cards.take_doubtful_failures();
                self.run_again(doubtful);
            }
        }
        let can_tell = |host: &ConnectedHost| {
            let untried = host.booked == 0 && !self.health.has_failed(&host.name);
            host.slots() > 0 && (self.health.has_succeeded(&host.name) || untried)
        };
        if self.health.has_doubtful_failures() && self.hosts.values().any(can_tell) {
            let doubtful = self.health.take_doubtful_failures();
            self.run_again(doubtful);
        }
        if self.live.is_empty() && self.is_out_of_work() {
            self.breaker.on_out_of_work(&self.recorder.study);
        }
    }

    fn rest_suspect_cards(&mut self) {
        for (id, host) in self.hosts.iter_mut().filter(|(_, host)| host.most_gpus > 1) {
            let resting = self.cards.resting(&host.name, self.recorder.now);
            if resting != host.resting_cards {
                host.resting_cards.clone_from(&resting);
                self.recorder.send(*id, ToAgent::AvoidCards(resting));
            }
        }
    }

    fn run_again(&mut self, runs: Vec<RunId>) {
        for run in runs {
            if self.wants(run) {
                self.requeue(run);
            }
        }
    }

    fn requeue(&mut self, run: RunId) {
        if self.study().run(run).state == State::Failed {
            self.recorder.record(Event::Requeued { run });
            self.put_back(run, self.recorder.now);
            self.on_changed(run);
        }
    }
}

fn about_card(card: &CardId, text: &str) -> String {
    match card.host.as_str() {
        "local" => format!("GPU {}: {text}", card.gpu),
        host => format!("{host}: GPU {}: {text}", card.gpu),
    }
}
