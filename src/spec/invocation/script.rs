//! Follows the quoting of a `sh` script, to know how each placeholder must be written to stay one piece of text.

use super::template::{Part, Placeholder, Template};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShellScript {
    pub segments: Vec<Segment>,
    /// The words of the last simple command, without their quotes.
    pub last_command: Vec<Template>,
    /// The first thing outside quotes that only a shell understands.
    pub shell_syntax: Option<String>,
    /// The first no-break space outside quotes, or curly quote or long dash that starts a word or a value.
    pub typography: Option<char>,
    pub has_open_quote: bool,
    /// Words added at the end would be arguments of the last command.
    pub takes_arguments: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Raw(String),
    Placeholder(PlaceholderUse),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PlaceholderUse {
    pub placeholder: Placeholder,
    pub quoting: Quoting,
    /// The `--key=` before a placeholder that is a whole value. It is empty for a whole word, and otherwise `None`.
    pub key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Bare,
    Within(char),
    /// No quoting is safe in this kind of place.
    Unsafe(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
enum Frame {
    Single,
    Double,
    Subshell,
    /// `$(…)`: a script of its own, and all of it part of one word.
    Substitution,
    Comment,
    /// A construct in which no quoting is safe: the character that ends it, and its description for an error.
    Opaque(char, &'static str),
}

#[derive(Default)]
struct Scanner {
    script: ShellScript,
    frames: Vec<Frame>,
    word: Option<Template>,
    is_escaped: bool,
    has_here_document: bool,
    /// What the scanner cannot follow without parsing the shell's grammar. All after it is unsafe.
    lost_in: Option<&'static str>,
}

impl ShellScript {
    pub fn scan(template: &Template) -> Self {
        let mut scanner = Scanner::default();
        for part in &template.0 {
            match part {
                Part::Literal(text) => scanner.literal(text),
                Part::Placeholder(placeholder) => scanner.placeholder(placeholder),
            }
        }
        scanner.end_word();
        let Scanner {
            mut script,
            frames,
            is_escaped,
            has_here_document,
            lost_in,
            ..
        } = scanner;
        let closes_a_block = |word: &Template| ["done", "fi", "esac", "}"].contains(&word.start());
        script.has_open_quote = lost_in.is_none()
            && frames
                .iter()
                .any(|frame| matches!(frame, Frame::Single | Frame::Double));
        script.takes_arguments = frames.is_empty()
            && !(is_escaped || has_here_document)
            && script
                .last_command
                .first()
                .is_some_and(|word| !closes_a_block(word));
        script
    }

    pub fn placeholder_uses(&self) -> impl Iterator<Item = &PlaceholderUse> {
        self.segments.iter().filter_map(|segment| {
            if let Segment::Placeholder(used) = segment {
                Some(used)
            } else {
                None
            }
        })
    }
}

impl Scanner {
    fn placeholder(&mut self, placeholder: &Placeholder) {
        let opaque = self.frames.iter().find_map(|frame| {
            if let Frame::Opaque(_, kind) = frame {
                Some(*kind)
            } else {
                None
            }
        });
        let quoting = match (self.lost_in.or(opaque), self.frames.last()) {
            (_, Some(Frame::Comment)) => return self.raw(&format!("{{{}}}", placeholder.name())),
            (Some(kind), _) => Quoting::Unsafe(kind),
            _ if self.is_escaped => Quoting::Unsafe("after a backslash"),
            (_, Some(Frame::Single)) => Quoting::Within('\''),
            (_, Some(Frame::Double)) => Quoting::Within('"'),
            _ => Quoting::Bare,
        };
        self.is_escaped = false;
        // In `$RUN{n}` the value must not lengthen the variable's name.
        let before_name = self
            .word_end()
            .trim_end_matches(|last: char| last.is_alphanumeric() || last == '_');
        if before_name.ends_with('$') && matches!(quoting, Quoting::Bare | Quoting::Within('"')) {
            self.raw("\"\"");
        }
        self.word
            .get_or_insert_default()
            .0
            .push(Part::Placeholder(placeholder.clone()));
        self.script
            .segments
            .push(Segment::Placeholder(PlaceholderUse {
                placeholder: placeholder.clone(),
                quoting,
                key: None,
            }));
    }

    fn literal(&mut self, text: &str) {
        let mut rest = text;
        while let Some(first) = rest.chars().next().filter(|_| self.lost_in.is_none()) {
            rest = &rest[self.step(first, rest).unwrap_or(first.len_utf8())..];
        }
        self.raw(text);
    }

    fn raw(&mut self, text: &str) {
        self.script.segments.push(Segment::Raw(text.to_owned()));
    }

    /// The literal text at the end of the word so far.
    fn word_end(&self) -> &str {
        if let Some(Part::Literal(text)) = self.word.as_ref().and_then(|word| word.0.last()) {
            text
        } else {
            ""
        }
    }

    fn in_substitution(&self) -> bool {
        self.frames.contains(&Frame::Substitution)
    }

    /// Takes what starts the text. Returns its length if that is more than the first character.
    fn step(&mut self, first: char, text: &str) -> Option<usize> {
        let frame = self.frames.last().copied();
        match (frame, first) {
            _ if std::mem::take(&mut self.is_escaped) => self.add_unless_line_end(first),
            (Some(Frame::Comment), '\n') => {
                self.frames.pop();
                return Some(0);
            }
            (Some(Frame::Comment), _) => {}
            (Some(Frame::Single), '\'') | (Some(Frame::Double), '"') => drop(self.frames.pop()),
            (Some(Frame::Single), _) => self.add(first),
            (_, '\\') => self.is_escaped = true,
            (Some(Frame::Opaque(end, _)), _) if first == end => drop(self.frames.pop()),
            (Some(Frame::Opaque('\'' | '`', _)), _) => self.add(first),
            (Some(arithmetic @ Frame::Opaque(')', _)), '(') => self.frames.push(arithmetic),
            (_, '$' | '`') => return self.expansion(text),
            (Some(Frame::Double), _) => self.add(first),
            (_, '\'' | '"') => {
                self.word.get_or_insert_default();
                self.frames.push(if first == '"' {
                    Frame::Double
                } else {
                    Frame::Single
                });
            }
            (Some(Frame::Opaque(..)), _) => self.add(first),
            _ => return self.unquoted(first, text),
        }
        None
    }

    fn expansion(&mut self, text: &str) -> Option<usize> {
        const ARITHMETIC: Frame = Frame::Opaque(')', "in `$((…))`");
        let (is_bare, in_double_quotes) = (
            self.frames.is_empty(),
            self.frames.last() == Some(&Frame::Double),
        );
        let (opening, frames): (_, &[_]) = match text.as_bytes() {
            [b'`', ..] => ("`", &[Frame::Opaque('`', "in backquotes")]),
            [_, b'(', b'(', ..] => ("$((", &[ARITHMETIC, ARITHMETIC]),
            [_, b'(', ..] => ("$(", &[Frame::Substitution]),
            [_, b'{', ..] => ("${", &[Frame::Opaque('}', "in `${…}`")]),
            [_, b'\'', ..] if !in_double_quotes => ("$'", &[Frame::Opaque('\'', "in `$'…'`")]),
            _ => ("$", &[]),
        };
        if is_bare && opening.ends_with(['(', '`']) {
            self.script
                .shell_syntax
                .get_or_insert_with(|| opening.to_owned());
        }
        self.frames.extend(frames);
        self.word.get_or_insert_default().push_literal(opening);
        Some(opening.len())
    }

    fn unquoted(&mut self, first: char, text: &str) -> Option<usize> {
        let is_nested = self.in_substitution();
        let starts_word =
            self.word.is_none() || (is_nested && self.word_end().ends_with([' ', '(']));
        match first {
            '#' if starts_word => self.frames.push(Frame::Comment),
            'c' if starts_word && is_nested && text.starts_with("case ") => {
                self.lost_in = Some("in or after a `case` inside `$(…)`");
            }
            ' ' | '\t' => self.end_word(),
            '\n' => {
                self.lost_in = self
                    .has_here_document
                    .then_some("in or after a here-document");
                self.end_command();
            }
            '(' => {
                self.end_command();
                self.frames.push(Frame::Subshell);
            }
            ')' => {
                self.frames.pop();
                if is_nested {
                    self.add(first)
                } else {
                    self.end_command()
                }
            }
            ';' | '&' | '|' | '<' | '>' => {
                let operator =
                    &text[..text.len() - text.trim_start_matches(['&', '|', '<', '>', ';']).len()];
                self.script
                    .shell_syntax
                    .get_or_insert_with(|| operator.to_owned());
                self.has_here_document |= operator == "<<";
                if operator.contains(['<', '>']) {
                    self.end_word()
                } else {
                    self.end_command()
                }
                return Some(operator.len());
            }
            _ => {
                let is_misprint =
                    "“”„‘’–—".contains(first) && (starts_word || self.word_end().ends_with('='));
                if is_misprint || (first.is_whitespace() && !first.is_ascii()) {
                    self.script.typography.get_or_insert(first);
                }
                self.add(first);
            }
        }
        None
    }

    fn add(&mut self, character: char) {
        self.word
            .get_or_insert_default()
            .push_literal(character.encode_utf8(&mut [0; 4]));
    }

    fn add_unless_line_end(&mut self, character: char) {
        if character != '\n' {
            self.add(character);
        }
    }

    fn end_word(&mut self) {
        if self.in_substitution() {
            return self.add(' ');
        }
        let Some(word) = self.word.take() else { return };
        let last_use = self
            .script
            .segments
            .iter_mut()
            .rev()
            .find_map(|segment| match segment {
                Segment::Placeholder(used) => Some(used),
                Segment::Raw(_) => None,
            });
        if let (Some((key, _)), Some(used)) = (word.passed(), last_use) {
            used.key = Some(key.to_owned());
        }
        self.script.last_command.push(word);
    }

    fn end_command(&mut self) {
        self.end_word();
        if self.frames.is_empty() {
            self.script.last_command.clear();
        }
    }
}
