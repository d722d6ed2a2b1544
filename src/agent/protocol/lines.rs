//! Cuts a stream of bytes into lines, in bounded memory.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RawLine<'a> {
    Whole(&'a [u8]),
    /// The start of a line, given once as soon as it passes the limit. The rest of the line is dropped.
    TooLong(&'a [u8]),
}

pub struct LineSplitter {
    longest: usize,
    buffer: Vec<u8>,
    /// Where the current line begins, and how far it is known to go on.
    start: usize,
    searched: usize,
    dropping: bool,
}

impl LineSplitter {
    pub fn new(longest: usize) -> Self {
        Self {
            longest,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            dropping: false,
        }
    }

    /// The place to append more of the stream.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        self.buffer.drain(..self.start);
        self.searched -= self.start;
        self.start = 0;
        &mut self.buffer
    }

    /// Ends the stream, so that a last line counts without its newline.
    pub fn end(&mut self) {
        self.buffer.push(b'\n');
    }

    pub fn next_line(&mut self) -> Option<RawLine<'_>> {
        loop {
            let found = memchr::memchr(b'\n', &self.buffer[self.searched..]);
            let line = self.start..found.map_or(self.buffer.len(), |offset| self.searched + offset);
            let was_dropping = self.dropping;
            let too_long = line.len() > self.longest;
            self.searched = line.end + usize::from(found.is_some());
            self.dropping = found.is_none() && (was_dropping || too_long);
            if found.is_some() || self.dropping {
                self.start = self.searched;
            }
            match (was_dropping, found) {
                (false, _) if too_long => return Some(RawLine::TooLong(&self.buffer[line])),
                (_, None) => return None,
                (false, Some(_)) => return Some(RawLine::Whole(&self.buffer[line])),
                (true, Some(_)) => {}
            }
        }
    }
}
