//! What hosts and their agents say. None of it is trusted to be in order: a message that fits nothing is dropped.

use super::attempt::LiveAttempt;
use super::{Engine, Host, HostEvent, HostId, Output};
use crate::study::{Closing, Event, millis};
use crate::wire::{AttemptId, Capacity, FromAgent, Started};

impl Engine {
    pub(super) fn on_host_event(&mut self, event: HostEvent) {
        let now = self.ledger.now;
        match event {
            HostEvent::Up { host, name, rented, time_left } => {
                let term = time_left.map(|left| (now, now.saturating_add(millis(left))));
                let joined = Host { name, capacity: None, booked: 0, rented, term, idle_since: now, leaving: None };
                self.hosts.insert(host, joined);
            }
            HostEvent::Message(host, message) if self.hosts.contains_key(&host) => self.on_message(host, message),
            HostEvent::Message(..) => {}
            HostEvent::Down { host, cause, linger } => {
                if let Some(name) = self.hosts.get(&host).map(|host| host.name.clone()) {
                    self.abandon_attempts(&format!("lost {name}: {cause}"), millis(linger), |live| live.host == host);
                    self.hosts.remove(&host);
                }
            }
            HostEvent::Notice(text) => self.ledger.inform(text),
            HostEvent::Waiting(what) => self.waiting = what,
            HostEvent::Exhausted(cause) => self.halt(Closing::Stuck(cause), "no host is left"),
        }
    }

    fn on_message(&mut self, host: HostId, message: FromAgent) {
        let is_ours = |id: AttemptId, started: bool| {
            move |live: &&mut LiveAttempt| (live.id, live.host, live.started.is_some()) == (id, host, started)
        };
        match message {
            FromAgent::Capacity(capacity) => self.on_capacity(host, capacity),
            FromAgent::Declined(id) if self.live.get_mut(&id.run).filter(is_ours(id, false)).is_some() => {
                self.unbook(id.run);
                self.agenda.put_back(&self.ledger.study, id.run, self.ledger.now);
            }
            FromAgent::Started(id, place) if self.live.get_mut(&id.run).filter(is_ours(id, false)).is_some() => {
                self.on_started(host, id, place);
            }
            FromAgent::Reports { attempt: id, reports, asks, .. } => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true)) {
                    live.on_reports(&mut self.ledger, &mut self.warnings, reports, asks);
                    // A prune is a run that ended well, however long its process takes to go.
                    self.breaker.on_changed(id.run, self.ledger.study.run(id.run).state, &self.live);
                }
            }
            FromAgent::Finish(id, reward) => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true)) {
                    live.on_finish(&self.ledger, reward);
                }
            }
            FromAgent::Ended(id, ended) if self.live.get_mut(&id.run).filter(is_ours(id, true)).is_some() => {
                self.on_ended(id.run, ended);
            }
            FromAgent::Warning(text) => self.ledger.warn(self.about(host, &text)),
            FromAgent::CannotWrite(cause) => self.on_cannot_write(host, &cause),
            FromAgent::Leaving(cause) | FromAgent::Fatal(cause) => {
                self.hosts.entry(host).and_modify(|host| host.leaving = Some(cause));
            }
            _ => {}
        }
    }

    /// The text, with the host's name unless that is plain.
    fn about(&self, host: HostId, text: &str) -> String {
        match self.hosts[&host].name.as_str() {
            "local" => text.to_owned(),
            name => format!("{name}: {text}"),
        }
    }

    fn on_capacity(&mut self, id: HostId, capacity: Capacity) {
        let now = self.ledger.now;
        self.hosts.entry(id).and_modify(|host| {
            if host.slots() == 0 {
                host.idle_since = now;
            }
            host.capacity = Some(capacity);
        });
    }

    fn on_started(&mut self, host: HostId, id: AttemptId, place: Started) {
        let now = self.ledger.now;
        self.live.entry(id.run).and_modify(|live| live.started = Some(now));
        let Started { slot, gpus, command, workdir, dir, code, .. } = place;
        let place = crate::study::Placement { slot, gpus, command, workdir, dir, fresh: false, code, params: None };
        self.ledger.record(Event::AttemptStarted { run: id.run, host: self.hosts[&host].name.clone(), place });
        if id.number > 1 {
            self.ledger.outputs.push(Output::Recall(id.run));
        }
    }

    fn on_cannot_write(&mut self, id: HostId, cause: &str) {
        let (name, text) = (self.hosts[&id].name.clone(), self.about(id, cause));
        let others_can = self.hosts.values().any(|host| host.name != name && host.slots() > 0);
        if others_can && name != "local" {
            self.set_aside(&name, cause);
        } else {
            self.halt(Closing::Stuck(text), "the study stopped");
        }
    }
}
