//! The forms in which results leave `tune`: JSON, CSV, Optuna's journal, configuration files, tables, figures, and the
//! command that repeats a run.

pub mod command;
pub mod config;
pub mod csv;
pub mod figure;
pub mod json;
pub mod optuna;
pub mod secrets;
pub mod table;
