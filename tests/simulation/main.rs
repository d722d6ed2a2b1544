//! The engine in virtual time, among hosts and runs that misbehave.

mod agreement;
mod answer;
mod budgets;
mod disk;
mod faults;
mod hosts;
mod lineage;
mod night;
mod provenance;
mod requests;
mod scenarios;
mod script;
mod seeds;
mod tasks;
mod world;
