//! What hosts and their agents say. None of it is trusted to be in order: a message that fits nothing is dropped.

use super::Engine;
use super::attempt::{LiveAttempt, StopCause};
use super::hosts::{ConnectedHost, Term};
use crate::progress::{HostSlots, ProgressEvent};
use crate::study::{Closing, Reason, Warning, millis};
use crate::wire::{AttemptId, Capacity, Doubt, FromAgent, HostEvent, HostId};

impl Engine {
    pub(super) fn on_host_event(&mut self, event: HostEvent) {
        let now = self.recorder.now;
        match event {
            HostEvent::Up {
                host,
                name,
                rented,
                time_left,
            } => {
                let allocation = time_left.map(|left| Term::starting(now, left));
                let joined = ConnectedHost {
                    name,
                    capacity: None,
                    booked: 0,
                    rented,
                    allocation,
                    most_gpus: 0,
                    resting_cards: Vec::new(),
                    idle_since: now,
                    leaving: None,
                    was_warned: false,
                };
                self.hosts.insert(host, joined);
            }
            HostEvent::Message(host, message) if self.hosts.contains_key(&host) => {
                self.on_message(host, message)
            }
            HostEvent::Message(..) => {}
            HostEvent::Down {
                host,
                cause,
                linger,
            } => {
                if let Some(name) = self.hosts.get(&host).map(|host| host.name.clone()) {
                    self.abandon_attempts(
                        &format!("lost {name}: {cause}"),
                        millis(linger),
                        |live| live.host == host,
                    );
                    self.hosts.remove(&host);
                }
            }
            HostEvent::Notice(text) => self.recorder.inform(text),
            HostEvent::Waiting(what) => {
                if let Some(text) = &what
                    && what != self.waiting
                {
                    self.recorder.tell(ProgressEvent::Waiting(text.clone()));
                }
                self.waiting = what;
            }
            HostEvent::JobEnding(left) => self.stop_with_own_job(now.saturating_add(millis(left))),
            HostEvent::Exhausted(cause) => self.halt(Closing::Stuck(cause), "no host is left"),
        }
    }

    fn on_message(&mut self, host: HostId, message: FromAgent) {
        let is_ours = |id: AttemptId, started: bool| {
            move |live: &&mut LiveAttempt| {
                (live.id, live.host, live.started.is_some()) == (id, host, started)
            }
        };
        match message {
            FromAgent::Capacity(capacity) => self.on_capacity(host, capacity),
            FromAgent::Declined(id)
                if self
                    .live
                    .get_mut(&id.run)
                    .filter(is_ours(id, false))
                    .is_some() =>
            {
                self.on_declined(id.run);
            }
            FromAgent::Lacks(id, folder)
                if self
                    .live
                    .get_mut(&id.run)
                    .filter(is_ours(id, false))
                    .is_some() =>
            {
                self.on_lacks_checkpoint(id, host, folder);
            }
            // An attempt is recorded only now, so losing a card to another study costs nothing.
            FromAgent::Started(id, started) => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, false)) {
                    live.on_started(&mut self.recorder, self.hosts[&host].name.clone(), *started);
                }
            }
            FromAgent::Reports {
                attempt: id,
                reports,
                asks,
                by_socket,
            } => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true)) {
                    live.on_reports(
                        &mut self.recorder,
                        &mut *self.policy,
                        reports,
                        asks,
                        by_socket,
                    );
                    self.note_progress(id.run);
                }
            }
            FromAgent::Addendum(id, addendum) => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true)) {
                    live.on_addendum(&mut self.recorder, addendum);
                }
            }
            FromAgent::Finish(id, reward) => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true)) {
                    live.on_finish(&mut self.recorder, reward);
                }
            }
            FromAgent::Doubt(
                id,
                Doubt {
                    topic,
                    text,
                    dropped,
                },
            ) => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true)) {
                    live.warn(
                        &mut self.recorder,
                        Warning {
                            topic,
                            text,
                            dropped,
                        },
                    );
                }
            }
            FromAgent::Idle(id, idle_for) => {
                let study = &self.recorder.study;
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true))
                    && self.idleness.on_idle(id.run, idle_for)
                    && study.spec.run.stall_timeout.is_none()
                {
                    let cause = StopCause::Overdue(Reason::Stalled, idle_for);
                    live.terminate(&mut self.recorder, cause);
                }
            }
            FromAgent::Unreadable(id, cause) => {
                if let Some(live) = self.live.get_mut(&id.run).filter(is_ours(id, true)) {
                    live.terminate(&mut self.recorder, StopCause::Unreadable(cause));
                }
            }
            FromAgent::Ended(id, ended)
                if self
                    .live
                    .get_mut(&id.run)
                    .filter(is_ours(id, true))
                    .is_some() =>
            {
                self.on_ended(id.run, ended);
            }
            FromAgent::Warning(text) => self.recorder.warn(self.about(host, &text)),
            FromAgent::Refused(cause) => self.halt(Closing::Stuck(cause), "the study stopped"),
            FromAgent::CannotWrite(cause) => self.on_cannot_write(host, &cause),
            FromAgent::Leaving(cause) | FromAgent::Fatal(cause) => {
                self.hosts
                    .entry(host)
                    .and_modify(|host| host.leaving = Some(cause));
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
        let Some(host) = self.hosts.get_mut(&id) else {
            return;
        };
        if host.slots() == 0 {
            host.idle_since = self.recorder.now;
        }
        if host
            .capacity
            .as_ref()
            .is_none_or(|former| former.slots != capacity.slots)
        {
            let Capacity { slots, gpus, note } = capacity.clone();
            self.recorder.tell(ProgressEvent::Slots(HostSlots {
                host: host.name.clone(),
                slots,
                gpus,
                note,
            }));
        }
        host.most_gpus = host.most_gpus.max(capacity.gpus);
        host.capacity = Some(capacity);
    }

    fn on_cannot_write(&mut self, id: HostId, cause: &str) {
        let name = self.hosts[&id].name.clone();
        let text = self.about(id, cause);
        let others_can = self
            .hosts
            .values()
            .any(|host| host.name != name && host.slots() > 0);
        if others_can && name != "local" {
            self.set_aside(&name, cause);
        } else {
            self.halt(Closing::Stuck(text), "the study stopped");
        }
    }
}
