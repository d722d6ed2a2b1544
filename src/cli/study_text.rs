//! Spells values as a study file has them, for the commands that write one.

pub const DEFAULT_TRIALS: u32 = 50;

pub fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

pub fn key(name: &str) -> String {
    let is_bare = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    if !name.is_empty() && name.chars().all(is_bare) {
        name.to_owned()
    } else {
        crate::wire::double_quoted(name)
    }
}

pub fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

/// A `command` in TOML: one string, unless a word of it would need quotes.
pub fn words(words: &[String]) -> String {
    let is_plain = |word: &String| {
        let is_safe =
            |letter: char| letter.is_ascii_alphanumeric() || "_-+=.,/:@{}".contains(letter);
        !word.is_empty() && word.chars().all(is_safe)
    };
    if words.iter().all(is_plain) {
        string(&words.join(" "))
    } else {
        list(words.iter().map(|word| string(word)))
    }
}
