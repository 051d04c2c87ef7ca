//! Parses server-sent events incrementally.

use std::time::Duration;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("an event is larger than the limit of {0} bytes")]
pub struct TooLarge(usize);

#[derive(Default)]
pub struct Decoder {
    limit: usize,
    line: Vec<u8>,
    data: Vec<u8>,
    id: Option<Vec<u8>>,
    follows_return: bool,
    /// The id of the last whole event, from which a broken stream can be resumed.
    pub last_id: Option<Vec<u8>>,
    /// How long the server wants a client to wait before it resumes.
    pub retry: Option<Duration>,
}

impl Decoder {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// The number of buffered bytes of an unfinished event.
    pub fn held(&self) -> usize {
        self.line.len() + self.data.len()
    }

    /// Consumes `bytes` up to the end of the next event that has data, and gives that data.
    pub fn next(&mut self, bytes: &mut bytes::Bytes) -> Result<Option<Vec<u8>>, TooLarge> {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.follows_return) && bytes[0] == b'\n' {
                drop(bytes.split_to(1));
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let piece = bytes.split_to(end.unwrap_or(bytes.len()));
            if self.held() + piece.len() > self.limit {
                return Err(TooLarge(self.limit));
            }
            self.line.extend_from_slice(&piece);
            if end.is_some() {
                self.follows_return = bytes.split_to(1)[0] == b'\r';
                if let Some(data) = self.end_line() {
                    return Ok(Some(data));
                }
            }
        }
        Ok(None)
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let line = std::mem::take(&mut self.line);
        if line.is_empty() {
            self.last_id = self.id.take().or(self.last_id.take());
            return Some(std::mem::take(&mut self.data)).filter(|data| !data.trim_ascii().is_empty());
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let (field, value) = line.split_at(memchr::memchr(b':', line)?);
        let value = value[1..].strip_prefix(b" ").unwrap_or(&value[1..]);
        match field {
            b"data" => {
                self.data.reserve(value.len() + 1);
                self.data.extend_from_slice(value);
                self.data.push(b'\n');
            }
            b"id" => self.id = Some(value.into()),
            b"retry" => self.retry = str::from_utf8(value).ok()?.parse().ok().map(Duration::from_millis),
            _ => {}
        }
        None
    }
}
