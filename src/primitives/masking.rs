//! Keeps secrets out of text that is shown or shared.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

use super::secret::is_secret_name;

/// A shorter value, such as `731`, is all over any log, so it is hidden only after its name.
const SHORTEST_ANYWHERE: usize = 6;
/// Output also quotes source code, such as `key=lambda`, so a value that is not known beforehand
/// has to be this long.
const SHORTEST_GUESSED: usize = 8;

/// What may stand before a value: `--name `, `name=`, `NAME: `, `'name': ` or `://user:`.
static BEFORE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(?:^|\s)(--?[A-Za-z][\w.-]*)[ \t]+",
        r"([A-Za-z][\w.-]*)=",
        r"\b([A-Z][A-Z0-9_]*|[a-z]+_(?:token|secret|password)|api_key): ",
        r#"["']([A-Za-z][\w.-]*)["']: ?"#,
        r"://[\w.%+-]*:",
    ];
    Regex::new(&format!("(?-u:{})", forms.join("|"))).expect("the pattern is fixed")
});

/// Only a word this long gets a fingerprint, since a shorter one could be guessed from it.
static LONG_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[A-Za-z0-9_-]{12,}").expect("the pattern is fixed"));

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Secrets {
    /// The longest value comes first, so that hiding a shorter one cannot break it up.
    known: Vec<Secret>,
    /// Of words that belong to secrets whose values are not at hand.
    fingerprints: BTreeSet<String>,
}

impl Secrets {
    pub const MASK: &str = "[hidden]";

    /// The secrets among these names and values.
    pub fn new(named: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in named {
            secrets.add(&name, &value);
        }
        secrets
    }

    /// Keeps the value if the name is a secret's, and otherwise the secrets that are inside it.
    pub fn add(&mut self, name: &str, value: &str) {
        if !is_secret_name(name) {
            if value.contains(['=', ':', ' ']) {
                self.add_assigned_in(value);
            }
            return;
        }
        for line in value.lines().map(str::trim) {
            self.insert(name, line);
        }
    }

    /// Keeps the secrets that a command or a script assigns.
    pub fn add_assigned_in(&mut self, text: &str) {
        for (name, place) in assignments(text) {
            self.insert(name, &text[place]);
        }
    }

    /// Texts by which `hide` can recognise these secrets without knowing them.
    pub fn fingerprints(&self) -> impl Iterator<Item = String> {
        let words = self
            .known
            .iter()
            .flat_map(|secret| LONG_WORD.find_iter(&secret.value));
        words.map(|word| fingerprint(word.as_str()))
    }

    pub fn add_fingerprint(&mut self, fingerprint: &str) {
        self.fingerprints.insert(fingerprint.to_owned());
    }

    pub fn extend(&mut self, others: &Self) {
        self.fingerprints
            .extend(others.fingerprints.iter().cloned());
        for Secret { name, value } in &others.known {
            self.insert(name, value);
        }
    }

    fn insert(&mut self, name: &str, value: &str) {
        let is_switch = ["", "0", "1", "true", "false", "none", "null", "~", "???"]
            .iter()
            .any(|word| word.eq_ignore_ascii_case(value));
        let is_reference = value.starts_with(['$', '{', '`']);
        let secret = Secret {
            name: name.trim_start_matches('-').to_owned(),
            value: value.to_owned(),
        };
        if !is_switch && !is_reference && !self.known.contains(&secret) {
            let position = self
                .known
                .partition_point(|own| own.value.len() >= value.len());
            self.known.insert(position, secret);
        }
    }

    /// The value that has this name, with whatever in it is a secret hidden.
    pub fn hide_value(name: &str, value: &str) -> String {
        let mut secrets = Self::default();
        secrets.add(name, value);
        match secrets.known.first() {
            Some(_) if is_secret_name(name) => Self::MASK.to_owned(),
            _ => secrets.hide_known(value),
        }
    }

    /// A command's words as they may be shared.
    pub fn hide_in_words(&self, words: &[String]) -> Vec<String> {
        if self.known.is_empty() {
            return words.to_vec();
        }
        // No word holds a NUL, and a short secret is known by the word before it.
        let hidden = self.hide_known(&words.join("\0"));
        hidden.split('\0').map(str::to_owned).collect()
    }

    /// Where the known secrets stand in the text, from left to right and with no overlap.
    pub fn places(&self, text: &str) -> Vec<(Range<usize>, &Secret)> {
        let mut places: Vec<(Range<usize>, &Secret)> = Vec::new();
        for secret in &self.known {
            for (start, _) in text.match_indices(&secret.value) {
                let before = text[..start].trim_end_matches(['=', ':', ' ', '"', '\'', '\0']);
                if secret.value.len() >= SHORTEST_ANYWHERE || before.ends_with(&secret.name) {
                    places.push((start..start + secret.value.len(), secret));
                }
            }
        }
        places.sort_by_key(|(place, _)| place.start);
        places.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        places
    }

    /// For data, in which nothing but a known secret may change.
    pub fn hide_known(&self, text: &str) -> String {
        masked(text, self.places(text).into_iter().map(|(place, _)| place))
    }

    /// For output and messages. It also hides whatever the text itself names as a secret.
    pub fn hide(&self, text: &str) -> String {
        let mut text = self.hide_cut_value(self.hide_known(text));
        if !self.fingerprints.is_empty() {
            let is_secret =
                |word: &regex::Match| self.fingerprints.contains(&fingerprint(word.as_str()));
            let recognised = LONG_WORD.find_iter(&text).filter(is_secret);
            text = masked(&text, recognised.map(|word| word.range()));
        }
        let guessed = assignments(&text).map(|(_, place)| place).filter(|place| {
            place.len() >= SHORTEST_GUESSED
                && !text[place.clone()].starts_with(['$', '{', '[', '`'])
        });
        masked(&text, guessed)
    }

    /// A line that was cut to a length may have the start of a value before its `…`.
    fn hide_cut_value(&self, line: String) -> String {
        let Some(cut) = line.strip_suffix('…') else {
            return line;
        };
        let starts = self.known.iter().flat_map(|Secret { value, .. }| {
            value.char_indices().map(|(length, _)| &value[..length])
        });
        let shortest_rest = starts
            .filter(|start| start.len() >= SHORTEST_ANYWHERE)
            .filter_map(|start| cut.strip_suffix(start))
            .min_by_key(|rest| rest.len());
        match shortest_rest {
            Some(rest) => format!("{rest}{}…", Self::MASK),
            None => line,
        }
    }
}

/// It is too short to recover a token from, and long enough to be met by no other word of a log.
fn fingerprint(word: &str) -> String {
    let digest = Sha256::digest(word);
    digest[..4]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn masked(text: &str, places: impl Iterator<Item = Range<usize>>) -> String {
    let (mut shown, mut copied) = (String::new(), 0);
    for place in places {
        shown.extend([&text[copied..place.start], Secrets::MASK]);
        copied = place.end;
    }
    shown + &text[copied..]
}

/// Each secret's name in the text, with the place of the value after it.
fn assignments(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut searched = 0;
    std::iter::from_fn(move || {
        loop {
            let found = BEFORE_VALUE.captures_at(text, searched)?;
            let start = found.get(0)?.end();
            // The space that ends one flag may be the space before the next.
            searched = start - usize::from(text[..start].ends_with([' ', '\t']));
            let name = found.iter().skip(1).flatten().next();
            let place = match name {
                Some(name) if is_secret_name(name.as_str()) => value_at(text, start),
                Some(_) => None,
                None => password_of_address(text, start),
            };
            if let Some(place) = place {
                searched = place.end;
                return Some((name.map_or("password", |name| name.as_str()), place));
            }
        }
    })
}

fn value_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    if let Some(quote @ ('"' | '\'')) = rest.chars().next() {
        let length = rest[1..].find([quote, '\n']).unwrap_or(rest.len() - 1);
        return Some(start + 1..start + 1 + length);
    }
    let ends = |character: char| character.is_whitespace() || "\"',;&|)".contains(character);
    let length = rest.find(ends).unwrap_or(rest.len());
    let is_next_flag = rest.starts_with('-') && text[..start].ends_with([' ', '\t']);
    (length > 0 && !is_next_flag).then_some(start..start + length)
}

/// The `password` of `scheme://user:password@host`.
fn password_of_address(text: &str, start: usize) -> Option<Range<usize>> {
    let ends = |character: char| character.is_whitespace() || "/\"'".contains(character);
    let authority = text[start..].split(ends).next()?;
    Some(start..start + authority.rfind('@')?)
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    fn known(named: &[(&str, &str)]) -> Secrets {
        Secrets::new(
            named
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_string())),
        )
    }

    #[test]
    fn a_known_value_is_hidden_anywhere_and_a_short_one_after_its_name() {
        let secrets = known(&[
            ("API_KEY", "abc-123-xyz"),
            ("PIN_KEY", "731"),
            ("DB", "db://me:hunter2@host"),
            ("DEVICE", "cuda:0"),
            ("LOG_EVERY", "100000"),
            ("USE_TOKEN", "true"),
        ]);
        for (line, shown) in [
            ("bad abc-123-xyz!", "bad [hidden]!"),
            ("step 731 PIN_KEY=731", "step 731 PIN_KEY=[hidden]"),
            ("login with hunter2", "login with [hidden]"),
            ("cut at abc-123…", "cut at [hidden]…"),
        ] {
            assert_eq!(secrets.hide(line), shown);
        }
        let harmless = "cuda:0 unavailable at 0.100000, USE_TOKEN=true";
        assert_eq!(secrets.hide(harmless), harmless);
    }

    proptest::proptest! {
        #![proptest_config(crate::space::tests::seeded(500))]

        #[test]
        fn no_text_around_a_secret_lets_it_through(
            before in r#"(--token|key=|KEY: |://|[ é…'"@:=$-]|abc-1){0,8}"#,
            after in r#"(--token|key=|KEY: |://|[ é…'"@:=$-]|abc-1){0,8}"#,
        ) {
            let (secrets, line) = (known(&[("TOKEN", "abc-123")]), format!("{before}abc-123{after}"));
            let words = [before, line.clone()];
            let shown = [secrets.hide(&line), secrets.shell_words(&words), secrets.hide_in_words(&words).concat()];
            proptest::prop_assert!(shown.iter().all(|text| !text.contains("abc-123")), "{shown:?}");
        }
    }

    #[test]
    fn a_value_that_the_text_names_as_a_secret_is_hidden() {
        for line in [
            "train --hf_token=VALUE --lr=1",
            "train --fast --hub-token VALUE --lr 1",
            "export HF_TOKEN='VALUE'; x",
            "{'lr': 1, 'WANDB_API_KEY': 'VALUE'}",
            "HF_TOKEN: VALUE",
            "hub_token: VALUE",
            "GET https://me:VALUE@host/x?a=1&api_key=VALUE&b=2",
            "Args(lr=1, password='VALUE')",
        ] {
            let hidden = Secrets::default().hide(&line.replace("VALUE", "é12345678"));
            assert_eq!(hidden, line.replace("VALUE", "[hidden]"));
        }
        for line in [
            "train --max_tokens=10000000 --tokenizer gpt2-medium --monkey=business1",
            "train --use_token --learning_rate=1",
            "KeyError: 'validation_loss'",
            "    full_key: model.learning_rate",
            "sorted(rows, key=lambda row: 1) at http://localhost:8080/somewhere",
        ] {
            assert_eq!(Secrets::default().hide(line), line);
        }
    }
}
