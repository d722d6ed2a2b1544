//! `tune schema`: prints the study file's JSON Schema.

use std::io::Write;
use std::process::ExitCode;

use crate::spec;

const EXAMPLE: &str = "\
An editor that uses Taplo finds it through a study file's first line: #:schema ./study.schema.json

Example:
  tune schema > study.schema.json";

/// Print the JSON Schema of the study file, for editors
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct SchemaArgs {}

pub fn execute(_args: SchemaArgs) -> anyhow::Result<ExitCode> {
    std::io::stdout().write_all(spec::json_schema().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
