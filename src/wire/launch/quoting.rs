//! Quotes text for a POSIX shell, for Hydra and for config files.

use std::fmt::Write;

/// Text as one word anywhere in a `sh` script, also where a command starts.
pub fn shell_quoted(text: &str) -> String {
    // shlex quotes every `=`, since `A=b` could be an assignment. An option cannot be one, and is easier to read bare.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+./:@%=".contains(&byte);
    if text.starts_with('-') && text.bytes().all(is_plain) {
        return text.to_owned();
    }
    // Quoting fails only for a NUL, and this quoter allows those.
    shlex::Quoter::new()
        .allow_nul(true)
        .quote(text)
        .unwrap_or_default()
        .into_owned()
}

/// One argument of a line that a person reads and pastes: quoted only if it must be, with no raw control character.
pub fn shell_word(word: &str) -> String {
    let is_plain =
        |character: char| character.is_alphanumeric() || "_-+=.,/:@%".contains(character);
    if word.contains(is_unprintable) {
        spelled_by_printf(word)
    } else if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        shell_quoted(word)
    }
}

/// One line to paste, which a POSIX shell splits into exactly these words.
pub fn shell_words<S: AsRef<str>>(words: &[S]) -> String {
    let quote = |(position, word): (usize, &S)| match shell_word(word.as_ref()) {
        // A bare first word with `=` would be an assignment.
        bare if position == 0 && bare.contains('=') && bare == word.as_ref() => shell_quoted(&bare),
        quoted => quoted,
    };
    words
        .iter()
        .enumerate()
        .map(quote)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Whether a terminal would act on this character, or reorder the line around it, instead of showing it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// shlex leaves control characters raw, and Debian's `sh` has no `$'…'`, but every shell has `printf`.
fn spelled_by_printf(word: &str) -> String {
    let body = word.trim_end_matches('\n');
    let mut format = String::new();
    for (position, character) in body.char_indices() {
        match character {
            '\n' => format.push_str(r"\n"),
            '\t' => format.push_str(r"\t"),
            '\\' => format.push_str(r"\\"),
            '%' => format.push_str("%%"),
            _ if is_unprintable(character)
                || "'!".contains(character)
                || (position, character) == (0, '-') =>
            {
                for byte in character.encode_utf8(&mut [0; 4]).bytes() {
                    let _infallible = write!(format, "\\{byte:03o}");
                }
            }
            _ => format.push(character),
        }
    }
    // `$(…)` drops trailing newlines, so they are taken from `IFS`, whose third character is one.
    format!(
        "\"$(printf '{format}'){}\"",
        "${IFS#??}".repeat(word.len() - body.len())
    )
}

/// Text as one string that JSON, YAML and TOML read alike. JSON alone would leave some characters raw that the others
/// forbid or take for a line break.
pub fn double_quoted(text: &str) -> String {
    let escaped = |character: char| match character {
        _ if is_unprintable(character) || "\u{FEFF}\u{FFFE}\u{FFFF}".contains(character) => {
            format!("\\u{:04x}", u32::from(character))
        }
        _ => character.to_string(),
    };
    serde_json::Value::from(text)
        .to_string()
        .chars()
        .map(escaped)
        .collect()
}

/// Text as one string in Hydra's override grammar.
pub fn hydra_quoted(text: &str) -> String {
    let is_keyword = ["true", "false", "null", "inf", "nan"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word));
    let starts_as_a_word =
        text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/');
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(&byte));
    if starts_as_a_word && is_plain && !is_keyword {
        return text.to_owned();
    }
    // OmegaConf would resolve `${…}` in the string that Hydra has parsed.
    let mut quoted = escaped(&escaped(text, "${"), "'");
    double_last_backslashes(&mut quoted);
    format!("'{quoted}'")
}

/// In Hydra and OmegaConf a backslash escapes only in front of the special text, so only those are doubled.
fn escaped(text: &str, special: &str) -> String {
    let mut stretches = text.split(special);
    let mut escaped = stretches.next().unwrap_or_default().to_owned();
    for stretch in stretches {
        double_last_backslashes(&mut escaped);
        escaped.extend(["\\", special, stretch]);
    }
    escaped
}

fn double_last_backslashes(text: &mut String) {
    let count = text.len() - text.trim_end_matches('\\').len();
    text.push_str(&"\\".repeat(count));
}

/// Whether a shell takes this as the name of a variable.
pub fn is_shell_name(name: &str) -> bool {
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
