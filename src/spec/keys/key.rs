//! The machinery that turns one declaration of a key into its parser, its schema and its rule under an edit.
//!
//! A serde derive cannot do this job. It would lose each value's place in the file or in `--set`, which errors point
//! to, and the tolerant spellings of `document`.

use serde_json::{Map, Value as Json, json};

use crate::spec::document::{Node, Parsed};
use crate::spec::suggestions::listed;

/// What editing a key means for a study that has results. The rule of a table also holds for its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum EditRule {
    #[default]
    Accepted,
    /// Accepted, and listed without its value, which may hold a token.
    Secret,
    /// Runs are chosen or pruned by other rules, but a completed one scores the same.
    Judging,
    /// The same reports add up to another score.
    Reading,
    /// A run is given something else, and so may score differently.
    Scores,
    /// The key says where the study is, so a change to it is no change to the study.
    Unlisted,
}

/// All that is known of a key apart from its Rust type.
#[derive(Clone, Default)]
pub struct Declaration {
    pub name: &'static str,
    pub description: &'static str,
    /// The JSON Schema of the value, without `keys`.
    pub schema: Json,
    /// The keys inside it, if it is a table with fixed keys or a list of such tables.
    pub keys: &'static [Declaration],
    pub edit_rule: EditRule,
    /// The keys of the same table that cannot be given together with this one.
    pub excludes: &'static [&'static str],
    /// The hint for a table that lacks the key, if the key is required.
    pub required: Option<&'static str>,
}

type Reader<T> = Box<dyn Fn(&Node) -> Parsed<T>>;

/// A key whose value becomes a `T`.
pub struct Key<T> {
    declaration: Declaration,
    reader: Reader<T>,
    /// Gives one JSON value for all spellings of a value, for the schema and for comparing two versions of a file.
    writer: Box<dyn Fn(&T) -> Json>,
    default: Option<T>,
}

impl<T: 'static> Key<T> {
    pub fn new(
        schema: Json,
        read: impl Fn(&Node) -> Parsed<T> + 'static,
        write: impl Fn(&T) -> Json + 'static,
    ) -> Self {
        let declaration = Declaration {
            schema,
            ..Declaration::default()
        };
        Self {
            declaration,
            reader: Box::new(read),
            writer: Box::new(write),
            default: None,
        }
    }

    pub fn or(mut self, default: T) -> Self {
        self.declaration.schema["default"] = self.write(&default);
        Self {
            default: Some(default),
            ..self
        }
    }

    pub fn optional(self) -> Key<Option<T>> {
        let Self {
            declaration,
            reader,
            writer,
            ..
        } = self;
        let reader: Reader<_> = Box::new(move |node| reader(node).map(Some));
        let writer = Box::new(move |value: &Option<T>| value.as_ref().map_or(Json::Null, &writer));
        Key {
            declaration,
            reader,
            writer,
            default: Some(None),
        }
    }

    pub fn required(self, hint: &'static str) -> Self {
        Self {
            declaration: Declaration {
                required: Some(hint),
                ..self.declaration
            },
            ..self
        }
    }

    pub fn excludes(self, excludes: &'static [&'static str]) -> Self {
        Self {
            declaration: Declaration {
                excludes,
                ..self.declaration
            },
            ..self
        }
    }

    pub fn on_edit(self, edit_rule: EditRule) -> Self {
        Self {
            declaration: Declaration {
                edit_rule,
                ..self.declaration
            },
            ..self
        }
    }

    pub fn with_keys(self, keys: &'static [Declaration]) -> Self {
        Self {
            declaration: Declaration {
                keys,
                ..self.declaration
            },
            ..self
        }
    }

    /// `doc` is a doc comment's text, which starts with a space.
    pub fn declare(self, name: &'static str, doc: &'static str) -> Declaration {
        Declaration {
            name,
            description: doc.trim_start(),
            ..self.declaration
        }
    }

    pub fn read(self, table: &Node, name: &str) -> Parsed<T> {
        self.declaration
            .excludes
            .iter()
            .try_for_each(|other| table.refuse_both(other, name))?;
        match (table.get(name), self.default) {
            (Some(node), _) => (self.reader)(node),
            (None, Some(default)) => Ok(default),
            (None, None) => match self.declaration.required {
                Some(hint) => Err(table
                    .key_fault(format!("`[{}]` needs `{name}`", table.name()))
                    .hint(hint)),
                // Only a table is neither required nor given a default: its own keys have the defaults.
                None => (self.reader)(&Node::empty_table()),
            },
        }
    }

    pub fn write(&self, value: &T) -> Json {
        (self.writer)(value)
    }
}

/// A table of the study file, with a field for each key. `keys!` implements it.
pub trait Keys: Sized + 'static {
    fn declared() -> &'static [Declaration];

    /// Unknown keys are passed over here, since their hints need the whole study: see `unknown`.
    fn read(table: &Node) -> Parsed<Self>;

    fn write(&self) -> Map<String, Json>;

    fn names() -> impl Iterator<Item = &'static str> + Clone {
        Self::declared().iter().map(|key| key.name)
    }
}

/// A key that holds a table. Left out, it is read as an empty table.
pub fn table<T: Keys>() -> Key<T> {
    let read = |node: &Node| match node.is_table() {
        true => T::read(node),
        false => {
            let hint = format!(
                "write `[{}]` on a line of its own, then {}",
                node.name(),
                listed(T::names())
            );
            Err(node.must_be("a table").hint(hint))
        }
    };
    Key::new(json!({"type": "object"}), read, |table| {
        table.write().into()
    })
    .with_keys(T::declared())
}

/// Declares tables as structs. Each field is a key: its doc comment is the key's description in the schema, and the
/// expression after `=` is its `Key`. A leading `..field: Other` puts the keys of `Other` into the same table.
macro_rules! keys {
    ($(
        $(#[$attribute:meta])*
        pub struct $table:ident {
            $(..$part:ident: $part_type:ty,)*
            $($(#[doc = $doc:literal])+ $name:ident: $type:ty = $key:expr,)*
        }
    )*) => {$(
        $(#[$attribute])*
        pub struct $table {
            $(pub $part: $part_type,)*
            $($(#[doc = $doc])+ pub $name: $type,)*
        }

        impl Keys for $table {
            fn declared() -> &'static [Declaration] {
                static DECLARED: std::sync::LazyLock<Vec<Declaration>> = std::sync::LazyLock::new(|| {
                    let own = [$($key.declare(stringify!($name), concat!($($doc),+))),*];
                    [&own[..], $(<$part_type>::declared()),*].concat()
                });
                &DECLARED
            }

            fn read(table: &Node) -> Parsed<Self> {
                Ok(Self { $($name: $key.read(table, stringify!($name))?,)* $($part: Keys::read(table)?,)* })
            }

            fn write(&self) -> serde_json::Map<String, serde_json::Value> {
                let own = [$((stringify!($name).to_owned(), $key.write(&self.$name))),*];
                own.into_iter()$(.chain(self.$part.write()))*.collect()
            }
        }
    )*};
}

pub(super) use keys;
