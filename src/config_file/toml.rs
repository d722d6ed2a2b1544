//! Builds the tree of a TOML file.

use ::toml::Spanned;
use ::toml::de::{DeTable, DeValue};

use super::tree::{ConfigFile, Content, Item, ItemId, SyntaxError};

pub fn parse(text: &str) -> Result<ConfigFile, SyntaxError> {
    let table = DeTable::parse(text).map_err(|error| {
        let before = error
            .span()
            .and_then(|span| text.as_bytes().get(..span.start))
            .unwrap_or_default();
        SyntaxError {
            line: 1 + before.iter().filter(|byte| **byte == b'\n').count(),
            cause: error.message().to_owned(),
        }
    })?;
    let mut file = ConfigFile::new(text);
    let root = table_content(&mut file, table.get_ref());
    file.root = file.add(root);
    Ok(file)
}

fn table_content(file: &mut ConfigFile, table: &DeTable) -> Content {
    let entry = |(key, value): (&Spanned<std::borrow::Cow<str>>, _)| {
        (
            file.add(Content::Scalar {
                text: key.get_ref().to_string(),
                is_plain: false,
            }),
            item(file, value),
        )
    };
    Content::Table(table.iter().map(entry).collect())
}

fn item(file: &mut ConfigFile, value: &Spanned<DeValue>) -> ItemId {
    let written = file.text.get(value.span()).unwrap_or_default().to_owned();
    // The span of a table under a header, or of a list of such tables, is only that header.
    let (content, is_inline) = match value.get_ref() {
        DeValue::Table(table) => (table_content(file, table), written.starts_with('{')),
        DeValue::Array(items) => {
            let has_headers = written.starts_with("[[")
                && items
                    .first()
                    .is_some_and(|first| first.get_ref().is_table());
            (
                Content::List(items.iter().map(|each| item(file, each)).collect()),
                !has_headers,
            )
        }
        DeValue::String(text) => (
            Content::Scalar {
                text: text.to_string(),
                is_plain: false,
            },
            true,
        ),
        _ => (
            Content::Scalar {
                text: written,
                is_plain: true,
            },
            true,
        ),
    };
    file.add(Item {
        place: is_inline.then(|| value.span()),
        ..content.into()
    })
}
