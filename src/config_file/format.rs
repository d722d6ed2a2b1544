//! The formats of config files.

use super::tree::{ConfigFile, SyntaxError};
use super::{toml, yaml};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// JSON is read and written as the YAML that it is.
    Yaml,
    Toml,
}

impl Format {
    pub fn of(file_name: &str) -> Option<Self> {
        match file_name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "yaml" | "yml" | "json" => Some(Self::Yaml),
            "toml" => Some(Self::Toml),
            _ => None,
        }
    }

    pub fn parse(self, text: &str) -> Result<ConfigFile, SyntaxError> {
        match self {
            Self::Yaml => yaml::parse(text),
            Self::Toml => toml::parse(text),
        }
    }
}
