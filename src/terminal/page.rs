//! Text laid out for one terminal's width and colours.

use console::{Style, measure_text_width};

/// Prose is wrapped at this width even on a wider terminal, since longer lines are hard to read.
const WIDEST_PROSE: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

/// The output of one command. It escapes nothing, so text from a study must go through `text::printable` first.
#[derive(Clone, Debug)]
pub struct Page {
    /// `usize::MAX` when nothing limits it, as in a pipe.
    pub width: usize,
    has_colour: bool,
    text: String,
}

impl Page {
    pub fn new(width: usize, has_colour: bool) -> Self {
        Self {
            width: width.max(20),
            has_colour,
            text: String::new(),
        }
    }

    pub fn for_stdout() -> Self {
        let asked = std::env::var("COLUMNS")
            .ok()
            .and_then(|columns| columns.parse().ok())
            .filter(|width| *width > 0);
        let measured = || {
            console::Term::stdout()
                .size_checked()
                .map(|(_, columns)| usize::from(columns))
        };
        Self::new(
            asked.or_else(measured).unwrap_or(usize::MAX),
            console::colors_enabled(),
        )
    }

    pub fn paint(&self, tone: Tone, text: &str) -> String {
        let style = Style::new().force_styling(self.has_colour && !text.is_empty());
        let style = match tone {
            Tone::Plain => style,
            Tone::Strong => style.bold(),
            Tone::Faint => style.dim(),
            Tone::Good => style.green(),
            Tone::Warning => style.yellow(),
            Tone::Bad => style.red(),
        };
        style.apply_to(text).to_string()
    }

    /// One empty line between sections.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn heading(&mut self, heading: &str) {
        self.gap();
        self.say(0, Tone::Strong, heading);
    }

    /// Never wrapped or cut, so that a command or a path can be copied.
    pub fn whole_line(&mut self, indent: usize, line: &str) {
        self.text.extend([&" ".repeat(indent), line, "\n"]);
    }

    pub fn cut_line(&mut self, indent: usize, line: &str) {
        self.whole_line(
            indent,
            &console::truncate_str(line, self.width - indent, "…"),
        );
    }

    /// Prose, wrapped on a terminal. A pipe gets one line, which `grep` can match.
    pub fn say(&mut self, indent: usize, tone: Tone, prose: &str) {
        let width = if self.width == usize::MAX {
            usize::MAX
        } else {
            self.width.min(WIDEST_PROSE)
        };
        // Indented prose is an item of a list. Its further lines are indented more, so that the next item stands out.
        let hanging = if indent > 0 { indent + 2 } else { 0 };
        let lines = if measure_text_width(prose) <= width - indent {
            vec![prose.to_owned()]
        } else {
            wrap(prose, width - hanging)
        };
        for (position, line) in lines.iter().enumerate() {
            self.whole_line(
                if position == 0 { indent } else { hanging },
                &self.paint(tone, line),
            );
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Breaks lines at spaces. A command in backticks, or a word, is broken only if it is too wide for a line of its own.
fn wrap(prose: &str, room: usize) -> Vec<String> {
    let mut is_quoted = false;
    let phrases = prose.split(|character| {
        is_quoted ^= character == '`';
        character == ' ' && !is_quoted
    });
    let words = phrases.flat_map(|phrase| match measure_text_width(phrase) > room {
        true => phrase
            .split(' ')
            .flat_map(|word| chop(word, room))
            .collect(),
        false => vec![phrase.to_owned()],
    });
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if measure_text_width(line) + measure_text_width(&word) < room => {
                line.extend([" ", &word])
            }
            _ => lines.push(word),
        }
    }
    lines
}

fn chop(word: &str, room: usize) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for character in word.chars() {
        match pieces.last_mut() {
            Some(piece) if measure_text_width(&format!("{piece}{character}")) <= room => {
                piece.push(character)
            }
            _ => pieces.push(character.to_string()),
        }
    }
    pieces
}
