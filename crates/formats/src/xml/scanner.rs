//! Splits a document into tags and the text between them, and checks that the tags pair up.
//!
//! quick-xml reads attributes, comments, CDATA, declarations and DTDs, and words the errors. Tags and text
//! are found here, since its events alone take 520 µs for 1,000 records of five fields, and the whole
//! conversion to JSON takes 350 µs this way. Without the forced inlining here and in `objects`, it takes 490.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use quick_xml::{
    errors::IllFormedError,
    events::{Event, attributes::Attributes},
    utils::is_whitespace,
};

use super::{
    error::{Cause, Error},
    search::find,
    text::{push_characters, reader},
};

pub(super) enum Tag<'a> {
    Start(Start<'a>),
    /// An end tag, or the end of `<a/>`.
    End,
    /// The end of the document, at which elements may still be open.
    Eof,
}

pub(super) struct Start<'a> {
    /// With its prefix.
    pub name: &'a str,
    pub local: &'a str,
    /// The name and the attributes.
    content: &'a str,
}

impl<'a> Start<'a> {
    /// The name and the raw value of each attribute. A name may repeat.
    #[inline]
    pub fn attributes(&self) -> impl Iterator<Item = Result<(&'a str, Cow<'a, str>), Cause>> {
        let mut attributes = Attributes::new(self.content, self.name.len());
        attributes.with_checks(false);
        attributes.map(|attribute| match attribute {
            Ok(attribute) => Ok((attribute.key.into_inner(), attribute.value)),
            Err(error) => Err(Cause::Syntax(error.into())),
        })
    }

    /// False only if it has none, in which case [`Self::attributes`] need not be set up.
    pub fn has_attributes(&self) -> bool {
        self.content.len() > self.name.len()
    }
}

pub(super) struct Scanner<'a> {
    length: usize,
    rest: &'a str,
    /// The names of the open elements, from the root on.
    open: Vec<&'a str>,
    /// Whether the last tag was like `<a/>`, and its end is still to be reported.
    is_in_empty: bool,
    /// The last text, if it is not in the document as it stands.
    decoded: String,
}

impl<'a> Scanner<'a> {
    pub fn new(document: &'a str) -> Self {
        let rest = document.strip_prefix('\u{feff}').unwrap_or(document);
        Self { length: rest.len(), rest, open: Vec::new(), is_in_empty: false, decoded: String::new() }
    }

    /// The next tag, and all the text before it.
    #[inline(always)]
    pub fn next(&mut self) -> Result<(&str, Tag<'a>), Cause> {
        if std::mem::take(&mut self.is_in_empty) {
            return Ok(("", Tag::End));
        }
        let (text, rest) = self.rest.split_at(find(self.rest.as_bytes(), *b"<&\r"));
        if starts_with_tag(rest) {
            self.rest = rest;
            return Ok((text, self.tag()?));
        }
        self.decode_text()?;
        let tag = if self.rest.is_empty() { Tag::Eof } else { self.tag()? };
        Ok((&self.decoded, tag))
    }

    /// `cause`, at the position up to which the document has been read.
    pub fn error(&self, cause: Cause) -> Error {
        Error { position: self.length - self.rest.len(), cause }
    }

    /// Fails if an element is still open.
    pub fn check_closed(&self) -> Result<(), Cause> {
        self.open.last().map_or(Ok(()), |name| Err(Cause::Unclosed(local(name).into())))
    }

    /// Reads up to the next tag, through references, CDATA and whatever adds no text, such as comments.
    fn decode_text(&mut self) -> Result<(), Cause> {
        self.decoded.clear();
        loop {
            push_characters(&mut self.decoded, &mut self.rest)?;
            if self.rest.is_empty() || starts_with_tag(self.rest) {
                return Ok(());
            }
            if let Event::CData(data) = self.markup()? {
                self.decoded.push_str(&data.xml10_content());
            }
        }
    }

    /// Has quick-xml read what starts at this `<`.
    fn markup(&mut self) -> Result<Event<'a>, Cause> {
        let mut reader = reader(self.rest);
        let event = reader.read_event();
        self.rest = self.rest.get(reader.buffer_position() as usize..).unwrap_or_default();
        Ok(event?)
    }

    #[inline(always)]
    fn tag(&mut self) -> Result<Tag<'a>, Cause> {
        let Some(end) = tag_end(self.rest.as_bytes()) else {
            // quick-xml says whether it is the tag or a quote that is left open.
            return Err(self.markup().err().unwrap_or(Cause::Root));
        };
        let content = &self.rest[1..end];
        self.rest = &self.rest[end + 1..];
        match content.strip_prefix('/') {
            Some(name) => self.end(name).map(|()| Tag::End),
            None => Ok(Tag::Start(self.start(content))),
        }
    }

    #[inline(always)]
    fn start(&mut self, content: &'a str) -> Start<'a> {
        self.is_in_empty = content.ends_with('/');
        let content = content.strip_suffix('/').unwrap_or(content);
        // Letters have higher codes than the colon and the spaces, so one comparison settles most names.
        let letters = content.bytes().take_while(|byte| *byte > b':').count();
        let (name, local) = if letters == content.len() {
            (content, content)
        } else {
            let rest = content.as_bytes()[letters..].iter().take_while(|byte| !is_whitespace(**byte));
            let name = &content[..letters + rest.count()];
            (name, local(name))
        };
        if !self.is_in_empty {
            self.open.push(name);
        }
        Start { name, local, content }
    }

    #[inline(always)]
    fn end(&mut self, content: &str) -> Result<(), Cause> {
        match self.open.pop() {
            Some(name) if name == content => Ok(()),
            expected => check_end(expected, content),
        }
    }
}

/// Allows spaces after the name in an end tag.
#[cold]
fn check_end(expected: Option<&str>, content: &str) -> Result<(), Cause> {
    let last = content.bytes().rposition(|byte| !is_whitespace(byte));
    let found = last.map_or(content, |last| &content[..=last]);
    Err(Cause::Syntax(quick_xml::Error::IllFormed(match expected {
        Some(name) if name == found => return Ok(()),
        Some(name) => IllFormedError::MismatchedEndTag { expected: name.into(), found: found.into() },
        None => IllFormedError::UnmatchedEndTag(found.into()),
    })))
}

/// A name without its prefix.
#[inline]
pub(crate) fn local(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

#[inline]
fn starts_with_tag(text: &str) -> bool {
    matches!(text.as_bytes(), [b'<', next, ..] if !matches!(next, b'!' | b'?'))
}

/// Where the first `>` outside quotes is.
#[inline(always)]
fn tag_end(tag: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += find(tag.get(at..)?, *b">'\"");
        match *tag.get(at)? {
            b'>' => return Some(at),
            quote => at += find(&tag[at + 1..], [quote]) + 2,
        }
    }
}
