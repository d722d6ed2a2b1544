//! The host's slots: how many there are now, and which cards a new attempt gets.
//!
//! `vendor` finds the cards through `nvidia` or `amd`, and `selection` keeps those that the study may use. `watch`
//! feeds readings to each `gpu` in the `table`, and `card_fault` decides whether a card caused an attempt's failure.

mod amd;
mod card_fault;
mod driver;
mod gpu;
mod mask;
mod nvidia;
mod selection;
mod table;
#[cfg(test)]
mod tests;
mod vendor;
mod watch;

pub use card_fault::find_card_fault;
pub use table::{Booking, Slots};
pub use watch::{check, survey, watch};
