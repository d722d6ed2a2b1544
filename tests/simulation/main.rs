//! The engine in virtual time, among hosts and runs that misbehave.

mod faults;
mod hosts;
mod scenarios;
mod world;
