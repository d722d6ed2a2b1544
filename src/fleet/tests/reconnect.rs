use std::time::Duration;

use super::testing::{ended, local_host, seconds, ssh_host};
use crate::fleet::backoff::{Backoff, HEALTHY_LIFE};
use crate::fleet::events::ConnectionEvent;
use crate::fleet::events::EndReason::{
    self, Broken, Crashed, Dismissed, Fatal, Refused, Unreachable,
};
use crate::fleet::host::HostPlan;
use crate::fleet::reconnect::{ReconnectAction, Reconnector};
use crate::wire::{Dismissal, HostEvent};

struct TestHosts {
    reconnector: Reconnector,
    now: Duration,
    connects: Vec<usize>,
    told: Vec<HostEvent>,
}

impl TestHosts {
    fn start(hosts: &[HostPlan]) -> Self {
        let now = Duration::ZERO;
        let mut started = Self {
            reconnector: Reconnector::new(now, hosts),
            now,
            connects: Vec::new(),
            told: Vec::new(),
        };
        assert_eq!(started.wait(), Some(Duration::ZERO));
        assert_eq!(started.connects, Vec::from_iter(0..hosts.len()));
        started
    }

    /// Two ssh hosts, of which the second works.
    fn beside_a_good_one() -> Self {
        let mut hosts = Self::start(&[ssh_host("a"), ssh_host("b")]);
        hosts.hear(1, ConnectionEvent::Slots(1));
        hosts.told.clear();
        hosts
    }

    fn handle(&mut self, event: Option<(usize, ConnectionEvent)>) {
        for action in self.reconnector.handle(self.now, event) {
            match action {
                ReconnectAction::Connect(index) => self.connects.push(index),
                ReconnectAction::Tell(event) => self.told.push(event),
            }
        }
    }

    fn hear(&mut self, index: usize, event: ConnectionEvent) {
        self.handle(Some((index, event)));
    }

    /// Goes to the next deadline, and returns how far off it was.
    fn wait(&mut self) -> Option<Duration> {
        let waited = self.reconnector.next_deadline()? - self.now;
        self.now += waited;
        self.handle(None);
        Some(waited)
    }

    /// Ends the first host's connection, and returns the seconds until it is tried again.
    fn retry_after(&mut self, reason: EndReason, life: Option<u64>) -> Option<f64> {
        self.connects.clear();
        self.hear(0, ended(reason, "why", life));
        let waited = self.wait()?;
        assert_eq!(self.connects, [0]);
        Some(waited.as_secs_f64())
    }

    fn delays(&mut self, count: usize, reason: EndReason) -> Vec<f64> {
        (0..count)
            .filter_map(|_| self.retry_after(reason, None))
            .collect()
    }
}

fn notice(text: &str) -> HostEvent {
    HostEvent::Notice(text.to_owned())
}

#[test]
fn delays_double_up_to_a_bound_and_a_healthy_life_resets_them() {
    let mut backoff = Backoff::default();
    let mut after = |life| {
        backoff.fail(life);
        backoff.delay(Duration::from_secs(3)).as_millis()
    };
    let lives = [
        Duration::ZERO,
        Duration::ZERO,
        Duration::ZERO,
        Duration::ZERO,
        HEALTHY_LIFE,
    ];
    assert_eq!(lives.map(&mut after), [500, 1000, 2000, 3000, 500]);
}

#[test]
fn a_host_that_is_down_is_tried_all_night_and_named_once() {
    let mut hosts = TestHosts::beside_a_good_one();
    let delays = hosts.delays(3000, Unreachable);
    assert_eq!(delays[..6], [0.5, 1.0, 2.0, 4.0, 8.0, 15.0]);
    assert_eq!(delays[6..], [15.0; 2994]);
    assert_eq!(hosts.told, [notice("a: why")]);
}

#[test]
fn a_host_that_needs_mending_is_tried_seldom() {
    let delays = TestHosts::beside_a_good_one().delays(20, Broken);
    assert_eq!((delays[0], delays[19]), (15.5, 135.0));
}

#[test]
fn a_refused_login_waits_ten_minutes_unless_the_host_has_worked() {
    assert_eq!(
        TestHosts::beside_a_good_one().delays(2, Refused),
        [600.0; 2]
    );
    let mut hosts = TestHosts::beside_a_good_one();
    assert_eq!(hosts.retry_after(Unreachable, Some(3600)), Some(0.5));
    assert_eq!(hosts.delays(5, Refused), [16.0, 17.0, 19.0, 23.0, 600.0]);
}

#[test]
fn a_host_that_is_set_aside_is_not_tried_again() {
    assert_eq!(
        TestHosts::beside_a_good_one().retry_after(Dismissed(Dismissal::SetAside), Some(60)),
        None
    );
}

#[test]
fn the_study_waits_for_a_lost_host_that_has_worked() {
    let mut hosts = TestHosts::start(&[ssh_host("a")]);
    hosts.hear(0, ConnectionEvent::Slots(1));
    hosts.retry_after(Unreachable, Some(60));
    assert_eq!(hosts.delays(100, Unreachable).len(), 100);
    hosts.hear(0, ConnectionEvent::Slots(1));
    let (waiting, up) = (
        HostEvent::Waiting(Some("connecting to a".to_owned())),
        HostEvent::Waiting(None),
    );
    assert_eq!(
        hosts.told,
        [waiting.clone(), up.clone(), waiting, notice("a: why"), up]
    );
}

#[test]
fn the_study_stops_once_every_host_has_failed_without_ever_working() {
    let mut hosts = TestHosts::start(&[ssh_host("a"), ssh_host("b")]);
    hosts.hear(0, ended(Unreachable, "no route", None));
    assert_eq!(hosts.told.last(), Some(&notice("a: no route")));
    hosts.hear(1, ended(Broken, "no folder", None));
    let causes = "no host can be used\n  a: no route\n  b: no folder";
    assert_eq!(
        hosts.told.last(),
        Some(&HostEvent::Exhausted(causes.to_owned()))
    );
    assert_eq!(hosts.wait(), None);
}

#[test]
fn a_slow_login_is_named() {
    let mut hosts = TestHosts::start(&[ssh_host("a"), ssh_host("b"), local_host()]);
    hosts.hear(1, ConnectionEvent::Reached("b".to_owned()));
    hosts.told.clear();
    assert_eq!((hosts.wait(), hosts.wait()), (Some(seconds(2)), None));
    assert_eq!(hosts.told, [notice("a has not answered yet")]);
}

#[test]
fn a_local_agent_is_given_up_after_five_quick_crashes_or_one_fatal_error() {
    let mut hosts = TestHosts::start(&[local_host()]);
    assert!((0..20).all(|_| hosts.retry_after(Crashed, Some(60)) == Some(0.5)));
    assert_eq!(
        [0; 4].map(|_| hosts.retry_after(Crashed, Some(1))),
        [Some(1.0), Some(2.0), Some(4.0), None]
    );
    assert_eq!(hosts.told, [HostEvent::Exhausted("why".to_owned())]);
    assert_eq!(
        TestHosts::start(&[local_host()]).retry_after(Fatal, None),
        None
    );
}

#[test]
fn a_reload_connects_new_and_changed_hosts_and_lets_a_removed_one_go() {
    let mut hosts = TestHosts::beside_a_good_one();
    hosts.hear(0, ConnectionEvent::Slots(1));
    hosts.connects.clear();
    hosts
        .reconnector
        .set_hosts(hosts.now, &[ssh_host("b"), ssh_host("c")]);
    hosts.handle(None);
    for index in [0, 1] {
        hosts.hear(
            index,
            ended(Dismissed(Dismissal::Release), "released", Some(60)),
        );
    }
    assert_eq!(
        Vec::from_iter(
            hosts
                .connects
                .iter()
                .map(|index| hosts.reconnector.name(*index))
        ),
        ["c", "b"]
    );
}

#[test]
fn a_mistyped_host_in_a_reload_does_not_stop_the_study_under_the_runs_of_the_removed_one() {
    let mut hosts = TestHosts::start(&[ssh_host("a")]);
    let is_exhausted = |hosts: &TestHosts| {
        hosts
            .told
            .iter()
            .any(|event| matches!(event, HostEvent::Exhausted(_)))
    };
    hosts.hear(0, ConnectionEvent::Slots(1));
    hosts.reconnector.set_hosts(hosts.now, &[ssh_host("typo")]);
    hosts.handle(None);
    hosts.hear(1, ended(Unreachable, "no such host", None));
    assert!(!is_exhausted(&hosts));
    hosts.hear(
        0,
        ended(Dismissed(Dismissal::Release), "released", Some(60)),
    );
    assert!(is_exhausted(&hosts));
}
