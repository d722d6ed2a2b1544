use std::time::Duration;

use super::testing::{exit, seconds};
use crate::fleet::lease::Lease;
use crate::fleet::session::Disconnect;
use crate::fleet::transport::TransportExit;
use crate::wire::Dismissal;

const LENGTH: Duration = Duration::from_secs(12);

fn joined() -> Lease {
    let mut lease = Lease::new(Duration::ZERO, Some(LENGTH));
    lease.has_joined = true;
    lease
}

/// Pings on time for up to a day, with an answer to each until `answers_until`. Returns when the lease expired.
fn expiry(lease: &mut Lease, answers_until: Duration) -> Option<Duration> {
    while let Some(now) = lease.next_ping().filter(|now| *now < seconds(86_400)) {
        lease.on_ping(now);
        if lease.has_expired() {
            return Some(now);
        }
        if now <= answers_until {
            lease.on_message();
        }
    }
    None
}

#[test]
fn a_host_is_lost_one_lease_after_the_first_ping_that_it_misses() {
    assert_eq!(expiry(&mut joined(), Duration::MAX), None);
    assert_eq!(
        expiry(&mut joined(), seconds(100)),
        Some(seconds(102) + LENGTH)
    );
}

#[test]
fn an_agent_that_has_not_joined_gets_longer() {
    let mut lease = Lease::new(Duration::ZERO, Some(LENGTH));
    assert_eq!(
        expiry(&mut lease, Duration::ZERO),
        Some(seconds(2) + 8 * LENGTH)
    );
}

#[test]
fn a_local_agent_is_never_pinged() {
    assert_eq!(Lease::new(Duration::ZERO, None).next_ping(), None);
}

#[test]
fn a_coordinator_that_does_not_read_loses_no_host() {
    let mut lease = joined();
    lease.is_delivering = true;
    assert_eq!(expiry(&mut lease, Duration::ZERO), None);
    assert!(lease.next_ping() >= Some(seconds(86_400)) && !lease.has_lapsed);
}

#[test]
fn our_own_suspension_is_not_the_hosts_silence() {
    let mut lease = joined();
    lease.on_ping(seconds(3600));
    assert!(lease.has_lapsed && !lease.has_expired());
    lease.on_message();
    lease.on_ping(seconds(3602));
    assert!(!lease.has_lapsed);
}

#[test]
fn runs_of_a_lost_host_wait_out_its_lease_unless_its_agent_is_known_to_be_gone() {
    let linger = |disconnect: Disconnect, exit| {
        disconnect
            .linger(&exit, Some(LENGTH), seconds(20))
            .as_secs()
    };
    assert_eq!(linger(Disconnect::Silent, TransportExit::default()), 33);
    assert_eq!(linger(Disconnect::Broke, exit(255, "Broken pipe")), 33);
    assert_eq!(linger(Disconnect::Broke, exit(137, "")), 21);
    assert_eq!(
        linger(
            Disconnect::Dismissed(Dismissal::Release),
            TransportExit::default()
        ),
        0
    );
}
