//! Free ports for `{tune.port}`.

use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

use super::claim::Claim;

/// Below the ports that Linux gives to outgoing connections, one of which could take ours before the run binds it, and
/// below 29400 and 29500, which `torchrun` uses unasked.
const PORTS: Range<u16> = 20000..29000;

/// No other attempt on the machine is given this port while the value lives.
pub struct Port {
    pub number: u16,
    _claim: Claim,
}

impl Port {
    pub fn find() -> Option<Self> {
        let first =
            PORTS.start + (getrandom::u32().unwrap_or_default() % PORTS.len() as u32) as u16;
        (first..PORTS.end)
            .chain(PORTS.start..first)
            .find_map(|number| {
                let claim = Claim::take(&format!("port/{number}"))?;
                TcpListener::bind((Ipv4Addr::UNSPECIFIED, number))
                    .ok()
                    .map(|_| Self {
                        number,
                        _claim: claim,
                    })
            })
    }
}
