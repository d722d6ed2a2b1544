//! Builds the tree of a JSON file, which may have comments, and turns any tree into JSON values.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::tree::{ConfigFile, Content, ItemId, SyntaxError};
use super::yaml;

/// Aliases can multiply a file's values and its depth without bound.
const MOST_BYTES: usize = 16 << 20;
const MOST_LEVELS: usize = 128;

static STRING_OR_COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let strings = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w://"#;
    let comments = r"//[^\r\n]*|/\*(?s:.*?)\*/";
    Regex::new(&format!("{strings}|(?<comment>{comments})")).expect("the pattern is fixed")
});

/// Comments become spaces for the parser, so that every value keeps its place in the real text.
pub fn parse(text: &str) -> Result<ConfigFile, SyntaxError> {
    let blanked = STRING_OR_COMMENT.replace_all(text, |found: &Captures| {
        let Some(comment) = found.name("comment") else {
            return found[0].to_owned();
        };
        let blank = |byte| if byte == b'\n' { '\n' } else { ' ' };
        comment.as_str().bytes().map(blank).collect()
    });
    let mut file = yaml::parse(&blanked)?;
    text.clone_into(&mut file.text);
    Ok(file)
}

impl ConfigFile {
    /// The values without their tags. It is `None` if aliases make them too many.
    pub fn to_json(&self) -> Option<Value> {
        self.item_to_json(self.root, 0, &mut MOST_BYTES.to_owned())
    }

    fn item_to_json(&self, id: ItemId, level: usize, bytes_left: &mut usize) -> Option<Value> {
        let size = size_of::<Value>() + self.text_of(id).map_or(0, str::len);
        *bytes_left = bytes_left.checked_sub(size)?;
        if level > MOST_LEVELS {
            return None;
        }
        match self.content(id) {
            Content::Scalar {
                text,
                is_plain: true,
            } => Some(plain_value(text)),
            Content::Scalar { text, .. } => Some(text.as_str().into()),
            Content::List(items) => items
                .iter()
                .map(|item| self.item_to_json(*item, level + 1, bytes_left))
                .collect(),
            _ => {
                let mut table = serde_json::Map::new();
                for (key, value) in self.entries(id) {
                    *bytes_left = bytes_left.checked_sub(key.len())?;
                    table.insert(
                        key.to_owned(),
                        self.item_to_json(value, level + 1, bytes_left)?,
                    );
                }
                Some(table.into())
            }
        }
    }
}

/// The words are PyYAML's, and `1e-4` is a number, as it is to OmegaConf.
fn plain_value(text: &str) -> Value {
    let digits = text.replace('_', "");
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        _ if text.starts_with('_') => text.into(),
        _ => match (digits.parse::<i64>(), digits.parse::<f64>()) {
            (Ok(whole), _) => whole.into(),
            (_, Ok(number)) if number.is_finite() => number.into(),
            _ => text.into(),
        },
    }
}
