//! When to connect to each host that is known from the start, and when none is left, as a state machine.

use std::time::Duration;

use super::backoff::Backoff;
use super::events::{ConnectionEnd, ConnectionEvent, EndReason};
use super::host::{HostPlan, Route};
use crate::wire::{Dismissal, HostEvent};

/// Failures in a row after which a host is given up, unless it is an ssh host: those come back from reboots.
const MOST_FAILURES: u32 = 5;
/// A host that has not answered by then is named, or a short study could end without a word on one that is down.
const SLOW_LOGIN: Duration = Duration::from_secs(2);
const LONGEST_DELAY: Duration = Duration::from_secs(15);
/// Sites ban an address that keeps failing to log in.
const DELAY_AFTER_REFUSAL: Duration = Duration::from_secs(600);
const LONGEST_DELAY_WHEN_BROKEN: Duration = Duration::from_secs(120);

#[derive(Debug, PartialEq)]
pub enum ReconnectAction {
    /// Start a connection to the host with this index.
    Connect(usize),
    Tell(HostEvent),
}

#[derive(Default, PartialEq)]
enum Availability {
    /// It has not been heard from yet, or it has worked and is expected back.
    #[default]
    Awaited,
    Up,
    /// The study does not wait for it, for this cause. It may still be tried while others work.
    Unusable(String),
}

#[derive(Default)]
struct KnownHost {
    name: String,
    is_ssh: bool,
    availability: Availability,
    /// A reload has taken it out. It keeps its index, since its last attempts may still be running.
    is_removed: bool,
    is_connected: bool,
    has_worked: bool,
    backoff: Backoff,
    connect_at: Option<Duration>,
    slow_at: Option<Duration>,
    /// The last cause that the user was told, which is not repeated.
    told: Option<String>,
}

#[derive(Default)]
pub struct Reconnector {
    hosts: Vec<KnownHost>,
    is_only_local: bool,
    is_waiting: bool,
    is_exhausted: bool,
}

impl Reconnector {
    pub fn new(now: Duration, hosts: &[HostPlan]) -> Self {
        let mut reconnector = Self::default();
        reconnector.set_hosts(now, hosts);
        reconnector
    }

    /// A host that is not connected is tried at once, since the edit may have mended it.
    pub fn set_hosts(&mut self, now: Duration, hosts: &[HostPlan]) {
        self.is_only_local = matches!(hosts, [only] if only.is_local());
        for known in &mut self.hosts {
            (known.is_removed, known.connect_at, known.slow_at) = (true, None, None);
        }
        for host in hosts {
            let fresh = KnownHost {
                name: host.name.clone(),
                is_ssh: matches!(host.route, Route::Ssh { .. }),
                connect_at: Some(now),
                slow_at: (!host.is_local()).then_some(now + SLOW_LOGIN),
                ..KnownHost::default()
            };
            match self.hosts.iter_mut().find(|known| known.name == host.name) {
                Some(known) if known.is_connected => known.is_removed = false,
                Some(known) => {
                    *known = KnownHost {
                        has_worked: known.has_worked,
                        ..fresh
                    }
                }
                None => self.hosts.push(fresh),
            }
        }
    }

    pub fn name(&self, index: usize) -> &str {
        &self.hosts[index].name
    }

    /// Those that the study file lists, and those that have yet to go.
    fn current(&self) -> impl Iterator<Item = &KnownHost> {
        self.hosts
            .iter()
            .filter(|host| !host.is_removed || host.is_connected)
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.hosts
            .iter()
            .flat_map(|host| [host.connect_at, host.slow_at])
            .flatten()
            .min()
            .filter(|_| !self.is_exhausted)
    }

    /// `event` is from the connection to the host with that index, or `None` at a deadline.
    pub fn handle(
        &mut self,
        now: Duration,
        event: Option<(usize, ConnectionEvent)>,
    ) -> Vec<ReconnectAction> {
        if self.is_exhausted {
            return Vec::new();
        }
        let mut notices =
            Vec::from_iter(event.and_then(|(index, event)| self.hosts[index].on_event(now, event)));
        if let Some(cause) = self.exhaustion() {
            self.is_exhausted = true;
            return vec![ReconnectAction::Tell(HostEvent::Exhausted(cause))];
        }
        let mut actions = Vec::new();
        for (index, host) in self.hosts.iter_mut().enumerate() {
            if host.connect_at.take_if(|at| now >= *at).is_some() {
                host.is_connected = true;
                actions.push(ReconnectAction::Connect(index));
            }
            notices.extend(
                host.slow_at
                    .take_if(|at| now >= *at)
                    .map(|_| format!("{} has not answered yet", host.name)),
            );
        }
        actions.extend(
            notices
                .into_iter()
                .map(HostEvent::Notice)
                .map(ReconnectAction::Tell),
        );
        let waiting = self.awaited();
        if std::mem::replace(&mut self.is_waiting, waiting.is_some()) != self.is_waiting {
            actions.push(ReconnectAction::Tell(HostEvent::Waiting(waiting)));
        }
        actions
    }

    /// Each host's cause, if none can be used.
    fn exhaustion(&self) -> Option<String> {
        let cause = |host: &KnownHost| match &host.availability {
            Availability::Unusable(cause) if self.is_only_local => Some(cause.clone()),
            Availability::Unusable(cause) => Some(format!("\n  {}: {cause}", host.name)),
            Availability::Awaited | Availability::Up => None,
        };
        let causes = self.current().map(cause).collect::<Option<String>>()?;
        Some(if self.is_only_local {
            causes
        } else {
            format!("no host can be used{causes}")
        })
    }

    /// The hosts that the study waits for, if none is up.
    fn awaited(&self) -> Option<String> {
        if self.is_only_local
            || self
                .hosts
                .iter()
                .any(|host| host.availability == Availability::Up)
        {
            return None;
        }
        let awaited = self
            .current()
            .filter(|host| host.availability == Availability::Awaited);
        Some(format!(
            "connecting to {}",
            awaited
                .map(|host| host.name.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        ))
    }
}

impl KnownHost {
    /// Returns a notice for the user, if there is something new to say.
    fn on_event(&mut self, now: Duration, event: ConnectionEvent) -> Option<String> {
        self.slow_at = None;
        match event {
            ConnectionEvent::Reached(_) => {}
            ConnectionEvent::Slots(_) => (self.availability, self.told) = (Availability::Up, None),
            ConnectionEvent::Ended(end) => return self.on_end(now, end),
        }
        None
    }

    fn on_end(
        &mut self,
        now: Duration,
        ConnectionEnd {
            reason,
            cause,
            life,
        }: ConnectionEnd,
    ) -> Option<String> {
        (self.has_worked, self.is_connected) = (self.has_worked || life.is_some(), false);
        // Only a reload ends a connection in these ways, and it has either taken the host out or changed it.
        if self.is_removed
            || matches!(
                reason,
                EndReason::Withdrawn | EndReason::Dismissed(Dismissal::Release)
            )
        {
            (self.availability, self.connect_at) =
                (Availability::Awaited, (!self.is_removed).then_some(now));
            return None;
        }
        self.backoff.fail(life.unwrap_or_default());
        let failures = self.backoff.failures;
        let is_dismissed = matches!(reason, EndReason::Dismissed(_));
        let needs_mending = matches!(
            reason,
            EndReason::Refused | EndReason::Broken | EndReason::Fatal
        );
        let is_given_up =
            is_dismissed || (!self.is_ssh && (needs_mending || failures >= MOST_FAILURES));
        let delay = (!is_given_up).then(|| match reason {
            EndReason::Refused if !self.has_worked || failures > MOST_FAILURES => {
                DELAY_AFTER_REFUSAL
            }
            _ if needs_mending => LONGEST_DELAY + self.backoff.delay(LONGEST_DELAY_WHEN_BROKEN),
            _ => self.backoff.delay(LONGEST_DELAY),
        });
        tracing::info!(host = self.name, ?reason, failures, retry_in = ?delay, "backing off");
        self.connect_at = delay.map(|delay| now + delay);
        let is_unusable = is_given_up || (self.is_ssh && !self.has_worked);
        self.availability = if is_unusable {
            Availability::Unusable(cause.clone())
        } else {
            Availability::Awaited
        };
        // A `Down` has named the cause already, if the agent was up and is expected back.
        let is_news = life.is_none() || needs_mending || (is_given_up && !is_dismissed);
        (is_news && self.told.replace(cause.clone()).as_ref() != Some(&cause))
            .then(|| format!("{}: {cause}", self.name))
    }
}
