//! Names that one process on the machine holds, whatever its user. The kernel frees them when the holder dies.

use std::io;
use std::os::unix::net::{SocketAddr, UnixDatagram};

const PREFIX: &str = "tune/";
/// The longest name in the kernel's abstract socket namespace.
const MOST_NAME_BYTES: usize = 107;

pub struct Claim {
    name: String,
    sockets: Vec<UnixDatagram>,
}

impl Claim {
    /// `None` when another holds the name. Where the kernel has no such names, every claim succeeds.
    pub fn take(name: &str) -> Option<Self> {
        match bind(name) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => None,
            bound => Some(Self {
                name: name.to_owned(),
                sockets: bound.into_iter().collect(),
            }),
        }
    }

    /// Lets others find out who holds the claim. The words go into a second name, which the kernel lists for every
    /// user, so even a suspended holder can be named.
    pub fn signed(mut self, holder: &str) -> Self {
        let mut signature = format!("{} {}", self.name, holder.replace(char::is_control, " "));
        while PREFIX.len() + signature.len() > MOST_NAME_BYTES {
            signature.pop();
        }
        self.sockets.extend(bind(&signature));
        self
    }

    /// Asking takes nothing, so it cannot get in another's way.
    pub fn is_held(name: &str) -> bool {
        address(name)
            .and_then(|address| UnixDatagram::unbound()?.connect_addr(&address))
            .is_ok()
    }

    /// The words that the holder gave to `signed`.
    pub fn holder(name: &str) -> Option<String> {
        let (sockets, start) = (
            std::fs::read("/proc/net/unix").ok()?,
            format!(" @{PREFIX}{name} "),
        );
        String::from_utf8_lossy(&sockets)
            .lines()
            .find_map(|line| Some(line.split_once(&start)?.1.to_owned()))
    }
}

fn bind(name: &str) -> io::Result<UnixDatagram> {
    UnixDatagram::bind_addr(&address(name)?)
}

#[cfg(target_os = "linux")]
fn address(name: &str) -> io::Result<SocketAddr> {
    use std::os::linux::net::SocketAddrExt;
    SocketAddr::from_abstract_name(format!("{PREFIX}{name}"))
}

#[cfg(not(target_os = "linux"))]
fn address(_name: &str) -> io::Result<SocketAddr> {
    Err(io::ErrorKind::Unsupported.into())
}
