//! Reads the value of an override into a tree, by the rules of Hydra's lexer and parser.

use std::sync::LazyLock;

use regex::Regex;

use super::values::Element;
use crate::space::Value;
use crate::spec::limits;

const BLANKS: [char; 2] = [' ', '\t'];
/// Outside quotes, these are part of a value only behind a backslash.
const ESCAPABLE: &str = "\\()[]{}:=, \t";
const UNQUOTED: &str = "/-\\+.$%*@?|_: \t";

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("this module's regexes are valid")
}

static CALL: LazyLock<Regex> = LazyLock::new(|| compiled(r"^([A-Za-z_][\w-]*)[ \t]*\("));
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| compiled(r"^[ \t]*([A-Za-z_][\w-]*)[ \t]*="));
static INTERPOLATION: LazyLock<Regex> = LazyLock::new(|| compiled(r"^\$\{[^}]+\}"));
static INTEGER: LazyLock<Regex> = LazyLock::new(|| compiled(r"^[+-]?(0|[1-9](_?[0-9])*)$"));
static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
    let (whole, digits) = ("(0|[1-9](_?[0-9])*)", "[0-9](_?[0-9])*");
    compiled(&format!(
        r"^[+-]?(({whole}\.?|{whole}?\.{digits})([eE][+-]?{digits})?|(?i:inf|nan))$"
    ))
});

#[derive(Debug)]
pub enum Term {
    Primitive(Element),
    List(Vec<Term>),
    Dict(Vec<(String, Term)>),
    Call(Call),
}

#[derive(Debug)]
pub struct Call {
    pub function: String,
    pub positional: Vec<Term>,
    pub named: Vec<(String, Term)>,
}

/// The terms between the outermost commas. An empty value is one empty text.
pub fn parse(text: &str) -> Result<Vec<Term>, String> {
    if text.trim_matches(BLANKS).is_empty() {
        let empty = Element::Plain(Value::Text(String::new()));
        return Ok(vec![Term::Primitive(empty)]);
    }
    let mut reader = Reader {
        rest: text,
        depth: 0,
    };
    let mut terms = vec![reader.term()?];
    while reader.takes(',') {
        terms.push(reader.term()?);
    }
    if reader.rest.is_empty() {
        Ok(terms)
    } else {
        Err(reader.unexpected())
    }
}

/// The type that Hydra gives to text without quotes.
fn typed(text: &str) -> Element {
    let digits = text.replace('_', "");
    let number = if INTEGER.is_match(text) {
        digits.parse().ok().map(Value::Int)
    } else if FLOAT.is_match(text) {
        let finite = digits.parse().ok().filter(|float: &f64| float.is_finite());
        finite.map(Value::Float)
    } else {
        return Element::Plain(match text.to_lowercase().as_str() {
            "null" => Value::Null,
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            _ => Value::Text(text.to_owned()),
        });
    };
    number.map_or_else(|| Element::Verbatim(text.to_owned()), Element::Plain)
}

struct Reader<'a> {
    rest: &'a str,
    /// How many brackets are open.
    depth: usize,
}

impl Reader<'_> {
    /// Moves past any blanks, and past this character if it comes next.
    fn takes(&mut self, wanted: char) -> bool {
        self.rest = self.rest.trim_start_matches(BLANKS);
        let Some(rest) = self.rest.strip_prefix(wanted) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn unexpected(&self) -> String {
        match self.rest.chars().next() {
            Some(',') => "a value is missing before a comma".to_owned(),
            Some(next) => format!("Hydra takes `{next}` there only inside quotes"),
            None => "it ends too early".to_owned(),
        }
    }

    fn term(&mut self) -> Result<Term, String> {
        if self.takes('[') {
            return self.items(']', Self::term).map(Term::List);
        }
        if self.takes('{') {
            return self.items('}', Self::dict_entry).map(Term::Dict);
        }
        if let Some(found) = CALL.captures(self.rest) {
            self.rest = &self.rest[found[0].len()..];
            return self.call(&found[1]).map(Term::Call);
        }
        let element = match self.rest.chars().next() {
            Some(quote @ ('\'' | '"')) => self.quoted(quote),
            _ => self.unquoted(),
        };
        element.map(Term::Primitive)
    }

    /// What stands between an opening bracket, which has been read, and its `closer`.
    fn items<T>(
        &mut self,
        closer: char,
        item: fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(format!("it is nested more than {} deep", limits::NESTING));
        }
        let mut items = Vec::new();
        while !self.takes(closer) {
            if !items.is_empty() && !self.takes(',') {
                return Err(self.unexpected());
            }
            items.push(item(self)?);
        }
        self.depth -= 1;
        Ok(items)
    }

    fn dict_entry(&mut self) -> Result<(String, Term), String> {
        let start = self.rest;
        self.unescaped_until(Some(':'));
        let key = start[..start.len() - self.rest.len()].trim_matches(BLANKS);
        if key.is_empty() || !self.takes(':') {
            return Err("a dict is written as {key:value}".to_owned());
        }
        Ok((key.to_owned(), self.term()?))
    }

    fn call(&mut self, function: &str) -> Result<Call, String> {
        let mut call = Call {
            function: function.to_owned(),
            positional: Vec::new(),
            named: Vec::new(),
        };
        for (name, term) in self.items(')', Self::argument)? {
            match name {
                Some(name) => call.named.push((name, term)),
                None if call.named.is_empty() => call.positional.push(term),
                None => return Err("a positional argument follows a named one".to_owned()),
            }
        }
        Ok(call)
    }

    fn argument(&mut self) -> Result<(Option<String>, Term), String> {
        let Some(found) = KEYWORD.captures(self.rest) else {
            return Ok((None, self.term()?));
        };
        self.rest = &self.rest[found[0].len()..];
        Ok((Some(found[1].to_owned()), self.term()?))
    }

    /// Backslashes escape only in front of the quote, where each pair stands for one.
    fn quoted(&mut self, quote: char) -> Result<Element, String> {
        let start = self.rest;
        let mut text = String::new();
        self.rest = &self.rest[1..];
        loop {
            let (stretch, rest) = self
                .rest
                .split_once(quote)
                .ok_or("a quote is never closed")?;
            self.rest = rest;
            let backslashes = stretch.len() - stretch.trim_end_matches('\\').len();
            text.push_str(&stretch[..stretch.len() - backslashes.div_ceil(2)]);
            if backslashes % 2 == 0 {
                break;
            }
            text.push(quote);
        }
        if text.contains("${") {
            let written = &start[..start.len() - self.rest.len()];
            return Ok(Element::Verbatim(written.to_owned()));
        }
        Ok(Element::Plain(Value::Text(text)))
    }

    fn unquoted(&mut self) -> Result<Element, String> {
        let start = self.rest;
        let text = self.unescaped_until(None);
        let written = &start[..start.len() - self.rest.len()];
        if text.is_empty() {
            Err(self.unexpected())
        } else if text.contains("${") {
            Ok(Element::Verbatim(
                written.trim_end_matches(BLANKS).to_owned(),
            ))
        } else {
            Ok(typed(&text))
        }
    }

    /// Reads as far as text without quotes goes, or up to `end`. Blanks at its end are dropped.
    fn unescaped_until(&mut self, end: Option<char>) -> String {
        let mut text = String::new();
        let mut length_without_blanks = 0;
        while let Some(next) = self.rest.chars().next() {
            let following = self.rest[next.len_utf8()..].chars().next();
            if let Some(found) = INTERPOLATION.find(self.rest) {
                text.push_str(found.as_str());
                self.rest = &self.rest[found.len()..];
            } else if let ('\\', Some(escaped)) = (next, following)
                && ESCAPABLE.contains(escaped)
            {
                text.push(escaped);
                self.rest = &self.rest[2..];
            } else if Some(next) != end && (next.is_ascii_alphanumeric() || UNQUOTED.contains(next))
            {
                text.push(next);
                self.rest = &self.rest[1..];
            } else {
                break;
            }
            if !BLANKS.contains(&next) {
                length_without_blanks = text.len();
            }
        }
        text.truncate(length_without_blanks);
        text
    }
}
