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
            Piece::ShellQuoted(text) => shell_quoted(&text.fill(filling)),
            Piece::HydraQuoted(text) => hydra_quoted(&text.fill(filling)),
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
        self.as_literal().map(shell_quoted).map_or_else(|| Self(vec![Piece::ShellQuoted(self)]), Self::literal)
    }

    /// As one string in Hydra's override grammar.
    pub fn hydra_quoted(self) -> Self {
        self.as_literal().map(hydra_quoted).map_or_else(|| Self(vec![Piece::HydraQuoted(self)]), Self::literal)
    }

    pub fn mentions(&self, wanted: Hole) -> bool {
        self.0.iter().any(|piece| match piece {
            Piece::Literal(_) => false,
            Piece::Hole(hole) => *hole == wanted,
            Piece::ShellQuoted(text) | Piece::HydraQuoted(text) => text.mentions(wanted),
        })
    }
}

fn shell_quoted(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+./:@%".contains(&byte);
    // A bare `A=b` could be read as an assignment, but not `--a=b`.
    if !text.is_empty() && text.bytes().all(|byte| is_plain(byte) || (byte == b'=' && text.starts_with('-'))) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn hydra_quoted(text: &str) -> String {
    let is_keyword = ["true", "false", "null", "inf", "nan"].iter().any(|word| text.eq_ignore_ascii_case(word));
    let starts_as_a_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/');
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte));
    if starts_as_a_word && is_plain && !is_keyword {
        return text.to_owned();
    }
    // OmegaConf would resolve `${…}` in the string that Hydra has parsed.
    let mut quoted = escaped(&escaped(text, "${"), "'");
    double_last_backslashes(&mut quoted);
    format!("'{quoted}'")
}

/// In Hydra and OmegaConf a backslash escapes only in front of the special text, so only those are doubled.
fn escaped(text: &str, special: &str) -> String {
    let mut stretches = text.split(special);
    let mut escaped = stretches.next().unwrap_or_default().to_owned();
    for stretch in stretches {
        double_last_backslashes(&mut escaped);
        escaped.extend(["\\", special, stretch]);
    }
    escaped
}

fn double_last_backslashes(text: &mut String) {
    let count = text.len() - text.trim_end_matches('\\').len();
    text.push_str(&"\\".repeat(count));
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
