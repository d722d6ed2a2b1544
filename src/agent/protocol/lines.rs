//! Cuts a stream of bytes into lines, in bounded memory.

#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    Whole(&'a [u8]),
    /// Given once, as soon as the limit is passed. The rest of the line is dropped.
    TooLong,
}

pub struct Lines {
    longest: usize,
    /// The two bytes that end a line, which may be the same.
    ends: [u8; 2],
    buffer: Vec<u8>,
    /// Where the current line begins, and how far it is known to go on.
    start: usize,
    searched: usize,
    dropping: bool,
    last_end: u8,
}

impl Lines {
    pub fn new(longest: usize) -> Self {
        Self { longest, ends: *b"\n\n", buffer: Vec::new(), start: 0, searched: 0, dropping: false, last_end: b'\n' }
    }

    /// Also ends a line at `\r`, with which a progress bar redraws itself.
    pub fn of_a_terminal(longest: usize) -> Self {
        Self { ends: *b"\n\r", ..Self::new(longest) }
    }

    pub fn ended_with_return(&self) -> bool {
        self.last_end == b'\r'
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

    pub fn next_line(&mut self) -> Option<Line<'_>> {
        loop {
            let found = memchr::memchr2(self.ends[0], self.ends[1], &self.buffer[self.searched..]);
            let line = self.start..found.map_or(self.buffer.len(), |offset| self.searched + offset);
            self.last_end = self.buffer.get(line.end).copied().unwrap_or(self.last_end);
            let was_dropping = self.dropping;
            let too_long = line.len() > self.longest;
            self.searched = line.end + usize::from(found.is_some());
            self.dropping = found.is_none() && (was_dropping || too_long);
            if found.is_some() || self.dropping {
                self.start = self.searched;
            }
            match (was_dropping, found) {
                (false, _) if too_long => return Some(Line::TooLong),
                (_, None) => return None,
                (false, Some(_)) => return Some(Line::Whole(&self.buffer[line])),
                (true, Some(_)) => {}
            }
        }
    }
}
