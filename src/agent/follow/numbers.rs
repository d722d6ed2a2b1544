//! Reads numbers as scripts print them: with separators, in brackets or calls, or only partly inside a regex group.

use std::ops::Range;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use crate::wire::Step;

const QUOTES: [char; 2] = ['\'', '"'];
const CLOSERS: [char; 3] = [')', ']', '}'];
/// What `\S+` catches after a number.
const PUNCTUATION: [char; 9] = [',', ';', ':', '.', '%', '|', '>', '\'', '"'];

fn compiled(pattern: &str) -> Regex {
    Regex::new(pattern).expect("this module's regexes are valid")
}

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^[-+−]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"));
static OPENERS: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"^(([A-Za-z_][A-Za-z0-9_.]*)?[(\[] *)+"));
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| compiled(r"^, *([A-Za-z_]+=|$)"));
static NUMBER_BEGUN: LazyLock<Regex> =
    LazyLock::new(|| compiled(r#"((^|[ \t\n=:(\[|,'"])[-−]|[0-9](\.|[eE][-+]?)?)$"#));

/// Takes `1,000.5`, `1_000`, `−3` and `nan`, with any quotes around them and punctuation after them.
pub fn parse<T: FromStr>(written: &str) -> Option<T> {
    let written = written
        .split(CLOSERS)
        .next()?
        .trim()
        .trim_start_matches(QUOTES)
        .trim_end_matches(PUNCTUATION);
    if let Ok(plain) = written.parse() {
        return Some(plain);
    }
    // In `1,5` the comma may be a decimal mark.
    let is_thousands = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count() == 3;
    let is_grouped = written.split(',').skip(1).all(is_thousands)
        && !written.trim_start_matches('-').starts_with("0,");
    is_grouped
        .then(|| {
            written
                .replace([',', '_'], "")
                .replace('−', "-")
                .parse()
                .ok()
        })
        .flatten()
}

/// A step may also be `1.5k` or `2M`, as progress bars have it.
pub fn parse_step(written: &str) -> Option<Step> {
    let scaled = |suffixes: [char; 2], scale: f64| {
        let digits = written
            .trim()
            .trim_end_matches(PUNCTUATION)
            .strip_suffix(suffixes)?;
        Step::from_f64((parse::<f64>(digits)? * scale).round())
    };
    parse(written)
        .or_else(|| scaled(['k', 'K'], 1e3))
        .or_else(|| scaled(['m', 'M'], 1e6))
}

/// The text of the number that a group points at. It may reach past the group, as when `[0-9.]+` stops at an
/// exponent or `\S+` catches only `tensor(0.5,`.
pub fn at(text: &str, group: Range<usize>) -> &str {
    let rest = &text[group.start..];
    let caught = &rest[..group.len()];
    if let Some(inner) = only_number_inside(
        rest.trim_start_matches([' ', '\'', '"']),
        text.len() - group.end,
    ) {
        return inner;
    }
    NUMBER
        .find(rest)
        .map(|number| number.as_str())
        .filter(|number| number.len() > caught.len())
        .unwrap_or(caught)
}

/// The number in `[360.]` or `tensor([0.5], device='cuda:0')`, but none of `[0.5, 0.7]`. The last `beyond` bytes of
/// `text` are outside the group.
fn only_number_inside(text: &str, beyond: usize) -> Option<&str> {
    let openers = OPENERS.find(text)?.as_str();
    let inside = &text[openers.len()..];
    let (number, mut rest) = inside.split_at(inside.find([' ', ',', ')', ']', '\n'])?);
    for opener in openers
        .chars()
        .rev()
        .filter(|opener| matches!(opener, '(' | '['))
    {
        rest = rest.trim_start_matches(' ');
        if opener == '(' && KEYWORD.is_match(rest.lines().next()?) {
            return Some(number);
        }
        rest = rest
            .strip_prefix(',')
            .unwrap_or(rest)
            .strip_prefix(CLOSERS)?;
    }
    let left_in_group = rest.get(..rest.len().saturating_sub(beyond))?;
    (!left_in_group.contains(|next: char| next.is_ascii_digit())).then_some(number)
}

/// Where the number begins that a group has caught the end of, or else where the group does.
pub fn start_of(text: &str, group: Range<usize>) -> usize {
    let is_in_number = |next: char| next.is_ascii_digit() || "+-−.eE".contains(next);
    let before = text[..group.start].trim_end_matches(is_in_number);
    // In `model-0.5` the dash is no sign, and in `top5.25` the digit belongs to the name.
    let follows_word = before.ends_with(|last: char| last.is_alphanumeric() || last == '_');
    let is_one_number = NUMBER
        .find(&text[before.len()..])
        .is_some_and(|number| before.len() + number.end() >= group.end);
    if is_one_number && !follows_word {
        before.len()
    } else {
        group.start
    }
}

/// Whether the group still begins after a number's sign or first digits, or stops at a comma inside
/// one. The pattern may mean that, so the value is not corrected.
pub fn is_cut(text: &str, group: Range<usize>, may_go_on: bool) -> bool {
    let (before, caught, after) = (
        &text[..group.start],
        &text[group.clone()],
        &text[group.end..],
    );
    let is_digit = |next: char| next.is_ascii_digit();
    let goes_on = may_go_on
        && after
            .strip_prefix(',')
            .is_some_and(|after| after.starts_with(is_digit));
    (goes_on && !before.ends_with(',') && caught.trim_start_matches('-').chars().all(is_digit))
        || (caught.starts_with(|first| is_digit(first) || first == '.')
            && NUMBER_BEGUN.is_match(before))
}

/// Whether the text begins with a comma and exactly three digits.
pub fn starts_with_thousands(text: &str) -> bool {
    text.strip_prefix(',')
        .is_some_and(|rest| rest.bytes().take_while(u8::is_ascii_digit).count() == 3)
}

/// Whether the text is a whole number with one of `marks` between its thousands, as in `1.234`.
pub fn is_grouped(text: &str, marks: &[char]) -> bool {
    let mut groups = text.trim_start_matches(['-', '+']).split(marks);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let leads =
        |group: &str| (1..=3).contains(&group.len()) && is_digits(group) && !group.starts_with('0');
    groups.next().is_some_and(leads) && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Whether the text is a number such as `0,125` or `1.234,5`, whose comma cannot separate thousands.
pub fn has_decimal_comma(text: &str) -> bool {
    let Some((whole, fraction)) = text.split_once(',') else {
        return false;
    };
    let digits = without_group_spaces(whole).replace('.', "");
    (!whole.contains('.') || is_grouped(whole, &['.']))
        && format!("{digits}.{fraction}").parse::<f64>().is_ok()
        && !is_grouped(text, &[','])
}

/// Spreadsheets write `1 234,5` in many languages, also with a space that does not break.
pub fn without_group_spaces(text: &str) -> String {
    const SPACES: [char; 3] = [' ', '\u{a0}', '\u{202f}'];
    let whole = text.split([',', '.']).next().unwrap_or_default();
    if is_grouped(whole, &SPACES) {
        text.replace(SPACES, "")
    } else {
        text.to_owned()
    }
}
