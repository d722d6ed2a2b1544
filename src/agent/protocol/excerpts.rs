//! Shows a run's own text inside a message, at a bounded length.

const LONGEST_QUOTE: usize = 100;
const LONGEST_LIST: usize = 20;

pub fn quoted(text: &str) -> String {
    let mut shown = String::from("`");
    for next in text.chars().take(LONGEST_QUOTE) {
        if next.is_control() {
            shown.extend(next.escape_default())
        } else {
            shown.push(next)
        }
    }
    shown
        + if text.chars().nth(LONGEST_QUOTE).is_some() {
            "…`"
        } else {
            "`"
        }
}

pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names
        .by_ref()
        .take(LONGEST_LIST)
        .map(|name| quoted(name.as_ref()))
        .collect();
    shown.join(", ")
        + if names.next().is_some() {
            " and more"
        } else {
            ""
        }
}
