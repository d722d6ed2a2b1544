//! The inside of the `tune` binary. This library serves the binary, its tests and its benchmarks: it is no public
//! API, and any release may change it. `docs/architecture.md` maps the modules.

pub mod agent;
pub mod assessment;
pub mod cli;
pub mod config_file;
pub mod dashboard;
pub mod engine;
pub mod export;
pub mod fleet;
mod folders;
pub mod hooks;
pub mod import;
pub mod journal;
pub mod launch;
pub mod model;
pub mod policy;
pub mod primitives;
pub mod progress;
pub mod pruner;
pub mod runtime;
pub mod sampler;
pub mod snapshot;
pub mod space;
pub mod spec;
pub mod statistics;
pub mod study;
pub mod terminal;
pub mod view;
pub mod wire;
