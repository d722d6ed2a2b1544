//! Text with typed holes for what only the agent knows, and the values that fill them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::quoting::{double_quoted, hydra_quoted, shell_quoted};
use crate::primitives::run_folder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hole {
    Dir,
    Params,
    Root,
    Device,
    Gpu,
    Host,
    Port,
    Attempt,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    Literal(String),
    Hole(Hole),
    /// The filled text as one word of `sh`.
    ShellQuoted(Text),
    /// The filled text as one string in Hydra's override grammar.
    HydraQuoted(Text),
    /// The filled text as one string of JSON, YAML or TOML.
    DoubleQuoted(Text),
}

/// Text that is complete once its holes are filled.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Text(pub Vec<Piece>);

impl Text {
    pub fn literal(text: impl Into<String>) -> Self {
        Self(vec![Piece::Literal(text.into())])
    }

    pub fn fill(&self, filling: &dyn Fn(Hole) -> String) -> String {
        let fill_piece = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Hole(hole) => filling(*hole),
            Piece::ShellQuoted(text) => shell_quoted(&text.fill(filling)),
            Piece::HydraQuoted(text) => hydra_quoted(&text.fill(filling)),
            Piece::DoubleQuoted(text) => double_quoted(&text.fill(filling)),
        };
        self.0.iter().map(fill_piece).collect()
    }

    /// Adds to the end, and keeps neighbouring literals in one piece.
    pub fn push(&mut self, piece: Piece) {
        match (self.0.last_mut(), piece) {
            (Some(Piece::Literal(last)), Piece::Literal(text)) => last.push_str(&text),
            (_, piece) => self.0.push(piece),
        }
    }

    pub fn append(&mut self, other: Self) {
        other.0.into_iter().for_each(|piece| self.push(piece));
    }

    /// The whole text, if it has no hole.
    pub fn as_literal(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Piece::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// As one word of `sh`.
    pub fn shell_quoted(self) -> Self {
        self.as_literal()
            .map(shell_quoted)
            .map_or_else(|| Self(vec![Piece::ShellQuoted(self)]), Self::literal)
    }

    /// As one string in Hydra's override grammar.
    pub fn hydra_quoted(self) -> Self {
        self.as_literal()
            .map(hydra_quoted)
            .map_or_else(|| Self(vec![Piece::HydraQuoted(self)]), Self::literal)
    }

    /// As one string of JSON, YAML or TOML.
    pub fn double_quoted(self) -> Self {
        self.as_literal()
            .map(double_quoted)
            .map_or_else(|| Self(vec![Piece::DoubleQuoted(self)]), Self::literal)
    }

    pub fn mentions(&self, wanted: Hole) -> bool {
        self.0.iter().any(|piece| match piece {
            Piece::Literal(_) => false,
            Piece::Hole(hole) => *hole == wanted,
            Piece::ShellQuoted(text) | Piece::HydraQuoted(text) | Piece::DoubleQuoted(text) => {
                text.mentions(wanted)
            }
        })
    }
}

/// What fills the holes for one attempt. Paths are absolute, on the host where it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct HoleValues {
    /// The run's folder.
    pub dir: PathBuf,
    /// The file that holds the run's parameters.
    pub params: PathBuf,
    pub root: PathBuf,
    /// The result of `device_name`.
    pub device: String,
    /// The host's own names for the attempt's GPUs.
    pub gpus: Vec<String>,
    pub host: String,
    pub port: u16,
    /// Counts from 1.
    pub attempt: u32,
}

impl HoleValues {
    /// The values for a run on this machine's CPU. PyTorch's usual port stands in for one that an agent would find.
    pub fn new(root: PathBuf, dir: PathBuf) -> Self {
        let (params, device) = (dir.join(run_folder::PARAMS), device_name(&[]));
        Self {
            dir,
            params,
            root,
            device,
            gpus: Vec::new(),
            host: "local".to_owned(),
            port: 29500,
            attempt: 1,
        }
    }

    pub fn get(&self, hole: Hole) -> String {
        match hole {
            Hole::Dir => self.dir.display().to_string(),
            Hole::Params => self.params.display().to_string(),
            Hole::Root => self.root.display().to_string(),
            Hole::Device => self.device.clone(),
            Hole::Gpu if self.gpus.is_empty() => "-1".to_owned(),
            Hole::Gpu => self.gpus.join(","),
            Hole::Host => self.host.clone(),
            Hole::Port => self.port.to_string(),
            Hole::Attempt => self.attempt.to_string(),
        }
    }

    pub fn fill(&self, text: &Text) -> String {
        text.fill(&|hole| self.get(hole))
    }

    pub fn fill_all(&self, words: &[Text]) -> Vec<String> {
        words.iter().map(|word| self.fill(word)).collect()
    }
}

/// `{tune.device}` for a run that sees its GPUs under these indices. Under a mask they count from 0.
pub fn device_name(visible_indices: &[u32]) -> String {
    match visible_indices {
        [] => "cpu".to_owned(),
        [only] => format!("cuda:{only}"),
        _ => "cuda".to_owned(),
    }
}
