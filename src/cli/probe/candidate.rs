//! A number that a run shows, and that `[metric]` could read.

use super::names::Fitness;
use crate::cli::study_text::string;
use crate::wire::ReportSource;

#[derive(Clone, Debug)]
pub struct Candidate {
    /// As the script calls it.
    pub name: String,
    pub source: ReportSource,
    /// Its file is outside the run's folder, where a study does not look.
    pub is_outside: bool,
    pub count: usize,
    pub step_name: Option<String>,
    /// Empty if it has no step.
    pub steps: Vec<f64>,
}

impl Candidate {
    pub fn fitness(&self) -> Fitness {
        Fitness::of(&self.name)
    }

    /// The `[metric]` table that reads it.
    pub fn table(&self) -> Vec<String> {
        let keys = match &self.source {
            ReportSource::Socket => vec![],
            ReportSource::Pattern {
                pattern,
                step_pattern,
            } => vec![
                ("pattern", Some(pattern)),
                ("step_pattern", step_pattern.as_ref()),
            ],
            ReportSource::Tensorboard(tag) => vec![("tensorboard", Some(tag))],
            ReportSource::File { glob, reward, step } => vec![
                ("file", Some(glob)),
                ("reward", Some(reward)),
                ("step", step.as_ref()),
            ],
        };
        let lines = keys
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key} = {}", string(value?))));
        std::iter::once("[metric]".to_owned())
            .chain(lines)
            .collect()
    }

    /// Such as "its output".
    pub fn place(&self) -> &'static str {
        match self.source {
            ReportSource::Tensorboard(_) => "its TensorBoard files",
            ReportSource::File { .. } => "its log file",
            _ => "its output",
        }
    }
}
