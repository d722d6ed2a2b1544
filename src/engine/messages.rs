//! What hosts and their agents say. None of it is trusted to be in order: a message that fits nothing is dropped.

use super::Engine;
use super::attempt::{LiveAttempt, StopCause};
use super::hosts::ConnectedHost;
use crate::progress::{HostSlots, ProgressEvent};
use crate::study::{Closing, Warning, millis};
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
                let allocation = time_left.map(|left| (now, now.saturating_add(millis(left))));
                let joined = ConnectedHost {
                    name,
                    capacity: None,
                    booked: 0,
                    rented,
                    allocation,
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
                if std::mem::replace(&mut self.waiting, what.clone()) != what {
                    what.into_iter()
                        .for_each(|what| self.recorder.tell(ProgressEvent::Waiting(what)));
                }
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
                self.unbook(id.run);
                self.put_back(id.run, self.recorder.now);
            }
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
                    // A prune is a run that ended well, however long its process takes to go.
                    self.breaker
                        .on_changed(&self.recorder.study, id.run, &self.live);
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
        host.capacity = Some(capacity);
    }

    fn on_cannot_write(&mut self, id: HostId, cause: &str) {
        let (name, text) = (self.hosts[&id].name.clone(), self.about(id, cause));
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
