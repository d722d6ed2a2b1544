//! The forms in which results leave `tune`: JSON, CSV, tables, figures, and the command that repeats a run.

pub mod command;
pub mod csv;
pub mod figure;
pub mod json;
pub mod table;
