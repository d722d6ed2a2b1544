//! The host's slots: how many there are now, and which cards a new attempt gets.
//!
//! `vendor` finds the cards through `nvidia` or `amd`, and `selection` keeps those that the study may use. `watch`
//! feeds readings to each `gpu` in the `table`, and `card_fault` decides whether a card caused an attempt's failure.
//! `usage` watches each attempt, and `sharing` works out from that how many runs a card should carry.

mod amd;
mod card_fault;
mod driver;
mod gpu;
mod headroom;
mod mask;
mod nvidia;
mod selection;
mod shares;
mod sharing;
mod table;
#[cfg(test)]
mod tests;
mod usage;
mod vendor;
mod watch;

pub use card_fault::find_card_fault;
pub use table::{Booking, Slots};
pub use usage::WatchedAttempt;
pub use watch::{check, survey, watch};
