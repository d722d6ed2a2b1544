//! The formats of config files.

use super::tree::{ConfigFile, SyntaxError};
use super::{json, toml, yaml};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Yaml,
    /// But for its comments, JSON is read and written as the YAML that it is.
    Json,
    Toml,
}

impl Format {
    pub fn of(file_name: &str) -> Option<Self> {
        match file_name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "yaml" | "yml" => Some(Self::Yaml),
            "json" | "jsonc" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    pub fn parse(self, text: &str) -> Result<ConfigFile, SyntaxError> {
        match self {
            Self::Yaml => yaml::parse(text),
            Self::Json => json::parse(text),
            Self::Toml => toml::parse(text),
        }
    }
}
