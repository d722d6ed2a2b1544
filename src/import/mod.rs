//! Writes the study file for a sweep of Weights & Biases or of Hydra's sweeper, and says what it
//! could not carry over.

mod command;
mod distributions;
mod hydra;
mod parameters;
mod sweep;
#[cfg(test)]
mod tests;
mod wandb;

pub use sweep::ImportError;
use sweep::{Notes, Yaml, one_line};

pub struct Imported {
    /// The study file, which starts with the notes as comments.
    pub study: String,
    /// What the study does differently from the sweep.
    pub notes: Vec<String>,
}

pub fn import_sweep(text: &str) -> Result<Imported, ImportError> {
    let (sweep, notes) = (Yaml::parse(text)?, Notes::default());
    let mut comments = Vec::new();
    let lines = if let Some(sweeper) = hydra::sweeper_of(&sweep) {
        comments.push("Imported from the config of a Hydra sweeper.".to_owned());
        hydra::study(&sweep, sweeper, &notes)?
    } else {
        let about = ["name", "description"].map(|key| sweep.get(key).and_then(Yaml::text));
        comments.extend(about.into_iter().flatten().map(one_line));
        comments.push("Imported from a W&B sweep.".to_owned());
        wandb::study(&sweep, &notes)?
    };
    let notes: Vec<String> = notes.0.take().iter().map(|note| one_line(note)).collect();
    comments.extend(notes.iter().map(|note| format!("- {note}")));
    let comments: String = comments.iter().map(|line| format!("# {line}\n")).collect();
    Ok(Imported {
        study: format!("{comments}\n{}\n", lines.join("\n")),
        notes,
    })
}
