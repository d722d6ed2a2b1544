//! Reads `[run] resume_args`.

use super::command::split;
use super::template::Template;
use super::vocabulary::Vocabulary;
use crate::spec::document::{Node, Parsed};

/// A string is split into words as a shell would split it, before placeholders are filled.
pub fn words(node: &Node, vocabulary: &Vocabulary) -> Parsed<Vec<Template>> {
    let words = match node.list() {
        Ok(_) => node
            .filled_list()?
            .iter()
            .map(Node::word)
            .collect::<Parsed<_>>()?,
        Err(_) => split(node, &node.filled_text()?)?,
    };
    words
        .iter()
        .map(|word| vocabulary.template(word, node, &[]))
        .collect()
}
