//! Follows the quoting of a `sh` script, to know how each placeholder must be written to stay one piece of text.

use super::template::{Part, Placeholder, Template};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub segments: Vec<Segment>,
    /// The words of the last simple command, without their quotes.
    pub last_command: Vec<Template>,
    /// The first thing outside quotes that only a shell understands.
    pub shell_syntax: Option<String>,
    /// The first curly quote or long dash that starts a word or a value.
    pub typography: Option<char>,
    pub has_open_quote: bool,
    /// Words added at the end would be arguments of the last command.
    pub takes_arguments: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    Raw(String),
    Slot(Slot),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub placeholder: Placeholder,
    pub quoting: Quoting,
    /// Set if it is a whole word or a whole value: the `--key=` before it.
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
    /// `(` or `$(`: a script of its own.
    Parentheses,
    Comment,
    /// Ends at this character.
    Opaque(char, &'static str),
}

#[derive(Default)]
struct Scanner {
    script: Script,
    frames: Vec<Frame>,
    word: Option<Template>,
    is_escaped: bool,
    /// The end of a here-document cannot be found without parsing, so all that follows one is unsafe.
    has_here_document: bool,
    in_here_document: bool,
}

impl Script {
    pub fn scan(template: &Template) -> Self {
        let mut scanner = Scanner::default();
        for part in &template.0 {
            match part {
                Part::Literal(text) => scanner.literal(text),
                Part::Placeholder(placeholder) => scanner.placeholder(placeholder),
            }
        }
        scanner.end_word();
        let Scanner { mut script, frames, is_escaped, has_here_document, .. } = scanner;
        let closes_a_block = |word: &Template| ["done", "fi", "esac", "}"].contains(&word.start());
        script.has_open_quote =
            !has_here_document && frames.iter().any(|frame| matches!(frame, Frame::Single | Frame::Double));
        script.takes_arguments = frames.is_empty()
            && !(is_escaped || has_here_document)
            && script.last_command.first().is_some_and(|word| !closes_a_block(word));
        script
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.segments.iter().filter_map(|segment| if let Segment::Slot(slot) = segment { Some(slot) } else { None })
    }
}

impl Scanner {
    fn placeholder(&mut self, placeholder: &Placeholder) {
        let opaque =
            self.frames.iter().find_map(|frame| if let Frame::Opaque(_, kind) = frame { Some(*kind) } else { None });
        let quoting = match (opaque, self.frames.last()) {
            _ if self.in_here_document => Quoting::Unsafe("in or after a here-document"),
            (_, Some(Frame::Comment)) => {
                return self.script.segments.push(Segment::Raw(format!("{{{}}}", placeholder.name())));
            }
            _ if std::mem::take(&mut self.is_escaped) => Quoting::Unsafe("after a backslash"),
            (Some(kind), _) => Quoting::Unsafe(kind),
            (_, Some(Frame::Single)) => Quoting::Within('\''),
            (_, Some(Frame::Double)) => Quoting::Within('"'),
            _ => Quoting::Bare,
        };
        self.word.get_or_insert_default().0.push(Part::Placeholder(placeholder.clone()));
        self.script.segments.push(Segment::Slot(Slot { placeholder: placeholder.clone(), quoting, key: None }));
    }

    fn literal(&mut self, text: &str) {
        let mut rest = text;
        while let Some(first) = rest.chars().next().filter(|_| !self.in_here_document) {
            rest = &rest[self.step(first, rest).unwrap_or(first.len_utf8())..];
        }
        self.script.segments.push(Segment::Raw(text.to_owned()));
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
                self.frames.push(if first == '"' { Frame::Double } else { Frame::Single });
            }
            (Some(Frame::Opaque(..)), _) => self.add(first),
            _ => return self.unquoted(first, text),
        }
        None
    }

    fn expansion(&mut self, text: &str) -> Option<usize> {
        const ARITHMETIC: Frame = Frame::Opaque(')', "in `$((…))`");
        let is_bare = self.frames.is_empty();
        let (opening, frames): (_, &[_]) = match text.as_bytes() {
            [b'`', ..] => ("`", &[Frame::Opaque('`', "in backquotes")]),
            [_, b'(', b'(', ..] => ("$((", &[ARITHMETIC, ARITHMETIC]),
            [_, b'(', ..] => ("$(", &[Frame::Parentheses]),
            [_, b'{', ..] => ("${", &[Frame::Opaque('}', "in `${…}`")]),
            [_, b'\'', ..] if self.frames.last() != Some(&Frame::Double) => ("$'", &[Frame::Opaque('\'', "in `$'…'`")]),
            _ => ("$", &[]),
        };
        if is_bare && opening.ends_with(['(', '`']) {
            self.script.shell_syntax.get_or_insert_with(|| opening.to_owned());
        }
        self.frames.extend(frames);
        self.word.get_or_insert_default().push_literal(opening);
        Some(opening.len())
    }

    fn unquoted(&mut self, first: char, text: &str) -> Option<usize> {
        match first {
            '#' if self.word.is_none() => self.frames.push(Frame::Comment),
            ' ' | '\t' => self.end_word(),
            '\n' => {
                self.in_here_document = self.has_here_document;
                self.end_command();
            }
            '(' => {
                self.end_command();
                self.frames.push(Frame::Parentheses);
            }
            ')' => {
                let is_substitution =
                    self.script.last_command.iter().chain(&self.word).any(|word| word.to_string().contains("$("));
                if is_substitution {
                    self.add(first)
                } else {
                    self.end_command()
                }
                self.frames.pop();
            }
            ';' | '&' | '|' | '<' | '>' => {
                let operator = &text[..text.len() - text.trim_start_matches(['&', '|', '<', '>', ';']).len()];
                self.script.shell_syntax.get_or_insert_with(|| operator.to_owned());
                self.has_here_document |= operator == "<<";
                if operator.contains(['<', '>']) {
                    self.end_word()
                } else {
                    self.end_command()
                }
                return Some(operator.len());
            }
            _ => {
                let starts_word = self.word.as_ref().is_none_or(|word| word.start().ends_with('='));
                if starts_word && "“”„‘’–—".contains(first) {
                    self.script.typography.get_or_insert(first);
                }
                self.add(first);
            }
        }
        None
    }

    fn add(&mut self, character: char) {
        self.word.get_or_insert_default().push_literal(character.encode_utf8(&mut [0; 4]));
    }

    fn add_unless_line_end(&mut self, character: char) {
        if character != '\n' {
            self.add(character);
        }
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        let last_slot = self.script.segments.iter_mut().rev().find_map(|segment| match segment {
            Segment::Slot(slot) => Some(slot),
            Segment::Raw(_) => None,
        });
        if let (Some((key, _)), Some(slot)) = (word.passed(), last_slot) {
            slot.key = Some(key.to_owned());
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
