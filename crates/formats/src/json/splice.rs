//! Copies a text with some of its parts replaced.

pub struct Splice<'a> {
    unread: &'a str,
    output: String,
}

impl<'a> Splice<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { unread: text, output: String::new() }
    }

    /// `part` is a slice of the text, after any that was replaced before.
    pub fn replace(&mut self, part: &'a str, with: &str) {
        let start = part.as_ptr().addr() - self.unread.as_ptr().addr();
        self.output.reserve(self.unread.len() + with.len());
        self.output.extend([&self.unread[..start], with]);
        self.unread = &self.unread[start + part.len()..];
    }

    /// Nothing, if nothing was replaced.
    pub fn finish(self) -> Option<String> {
        (!self.output.is_empty()).then(|| self.output + self.unread)
    }
}
