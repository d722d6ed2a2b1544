//! What to start for one attempt, with typed holes for what only the agent knows.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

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
            Piece::ShellQuoted(text) | Piece::HydraQuoted(text) => text.fill(filling),
        };
        self.0.iter().map(fill_piece).collect()
    }

    pub fn mentions(&self, wanted: Hole) -> bool {
        self.0.iter().any(|piece| match piece {
            Piece::Literal(_) => false,
            Piece::Hole(hole) => *hole == wanted,
            Piece::ShellQuoted(text) | Piece::HydraQuoted(text) => text.mentions(wanted),
        })
    }
}

/// One entry of `params.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Param {
    Json(serde_json::Value),
    Text(Text),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub trial: u32,
    pub seed: u64,
    /// The run's folder, relative to the study directory.
    pub folder: String,
    /// Never empty. With `shell = true` it is `sh`, `-c` and the script.
    pub argv: Vec<Text>,
    pub env: IndexMap<String, Text>,
    /// Relative to the root, which is also the default.
    pub workdir: Option<Text>,
    /// A command to finish first, once per host for each distinct filling.
    pub prepare: Option<Vec<Text>>,
    pub params: IndexMap<String, Param>,
}
