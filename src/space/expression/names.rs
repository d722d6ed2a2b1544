//! Replaces the names in an expression with ones that its parser accepts, since `num-envs` and `optim.lr` are names too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::term::ExpressionError;

const KEYWORDS: [&str; 13] = [
    "and", "or", "not", "in", "is", "if", "else", "true", "false", "none", "True", "False", "None",
];

/// What people bring from other languages and from word processors, and the same in Python.
const SPELLINGS: [(&str, &str); 9] = [
    ("&&", " and "),
    ("||", " or "),
    ("^", "**"),
    ("−", "-"),
    ("×", "*"),
    ("≤", "<="),
    ("≥", ">="),
    ("≠", "!="),
    ("null", "none"),
];

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let text = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#;
    let number = r"(?<number>(?:[0-9][0-9_]*\.?[0-9_]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)";
    let pattern =
        format!(r"(?s)^(?:{text}|`(?<quoted>[^`]+)`|{number}|(?<word>\w+(?:\.\w+)*)|&&|\|\||.)");
    Regex::new(&pattern).expect("the pattern is fixed")
});

/// A slash or a hyphen before a letter is part of a metric's name, as in `val/loss`; before a digit it is arithmetic.
static METRIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\w+(?:[.@:]\w+|[-/][^\W\d]\w*)*").expect("the pattern is fixed")
});

#[derive(Default)]
pub struct Renamed {
    /// The name with index 3 is `_3` here.
    pub text: String,
    pub names: Vec<String>,
    /// The names, literals and signs, without the spaces.
    pub tokens: usize,
    /// For each byte of `text`, the token of the original text that it stands for.
    origins: Vec<Range<usize>>,
}

impl Renamed {
    /// `known` are the names of the parameters, or `None` in an expression over metrics.
    pub fn new(original: &str, known: Option<&[&str]>) -> Result<Self, ExpressionError> {
        let (mut renamed, mut start) = (Self::default(), 0);
        while let Some(token) = TOKEN.captures(&original[start..]) {
            let (rest, written) = (
                &original[start..],
                token.get(0).map_or("", |whole| whole.as_str()),
            );
            let (length, replacement) = match (
                token.name("quoted"),
                token.name("word").and(name_at(rest, written, known)),
            ) {
                (Some(name), _) => (written.len(), renamed.stand_in(name.as_str())),
                (_, Some(name)) => (name.len(), renamed.stand_in(name)),
                _ if token.name("number").is_some() && written.starts_with('.') => {
                    (written.len(), format!(" 0{written}"))
                }
                _ if written.trim().is_empty() => (written.len(), " ".to_owned()),
                // The parser would take `_3` for a name, and a function called so is unknown anyway.
                _ if written.starts_with('_') => {
                    let place = start..start + written.len();
                    return Err(ExpressionError::new(
                        place,
                        format!("`{written}` is not a function"),
                    ));
                }
                _ => {
                    let usual = SPELLINGS.iter().find(|(other, _)| *other == written);
                    (
                        written.len(),
                        usual.map_or(written, |(_, usual)| usual).to_owned(),
                    )
                }
            };
            renamed.text.push_str(&replacement);
            renamed
                .origins
                .resize(renamed.text.len(), start..start + length);
            renamed.tokens += usize::from(replacement != " ");
            start += length;
        }
        Ok(renamed)
    }

    fn stand_in(&mut self, name: &str) -> String {
        let index = self
            .names
            .iter()
            .position(|known| known == name)
            .unwrap_or_else(|| {
                self.names.push(name.to_owned());
                self.names.len() - 1
            });
        format!(" _{index} ")
    }

    /// The bytes of the original text that these bytes of `text` stand for.
    pub fn origin(&self, place: Range<usize>) -> Range<usize> {
        let at = |offset: usize| {
            self.origins
                .get(offset)
                .or(self.origins.last())
                .cloned()
                .unwrap_or_default()
        };
        at(place.start).start..at(place.end.saturating_sub(1).max(place.start)).end
    }
}

/// The name that `rest` starts with, which may be longer than its first `word`. A keyword or a function is no name.
fn name_at<'a>(rest: &'a str, word: &'a str, known: Option<&[&str]>) -> Option<&'a str> {
    let longest = match known {
        None => METRIC.find(rest).map(|name| name.len()),
        Some(known) => {
            let goes_on = |after: &str| {
                after.starts_with(|next: char| next.is_alphanumeric() || "_.".contains(next))
            };
            let whole = known.iter().filter(|name| {
                rest.strip_prefix(**name)
                    .is_some_and(|after| !goes_on(after))
            });
            whole.map(|name| name.len()).max()
        }
    };
    let name = &rest[..longest.unwrap_or(0).max(word.len())];
    let is_called = rest[name.len()..].trim_start().starts_with('(');
    (!is_called && !KEYWORDS.contains(&name) && name != "null").then_some(name)
}
