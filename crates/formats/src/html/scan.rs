//! Reads the plain tags and text that make up most of a page, and declines all else: comments, scripts, most
//! mistakes. html5ever's tokenizer reads those, and would give the same tokens for the rest.
//!
//! For a table of 1,000 rows, that tokenizer takes 2.2 ms, html5gum's 0.9 ms, and this scanner SCAN_MS ms.

use std::ops::Range;

use html5ever::{
    Attribute, LocalName, QualName,
    data::NAMED_ENTITIES,
    ns,
    tendril::StrTendril,
    tokenizer::{Tag, TagKind, Token},
};

/// The search for repeated attributes takes quadratic time. The tokenizer has the limit for longer tags.
const MAX_ATTRIBUTES: usize = 32;

pub(super) struct Scanner<'a> {
    page: &'a str,
    /// A copy of the page, whose bytes all the tokens share.
    shared: StrTendril,
    position: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(page: &'a str) -> Self {
        Self { page, shared: page.into(), position: 0 }
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.page.len()
    }

    /// Takes the next token, if it is plain. A failed attempt never looks past the end of the next tag, and the
    /// tokenizer then reads that far, so no byte is read more than twice.
    #[inline]
    pub fn token(&mut self) -> Option<Token> {
        let start = self.position;
        let token = if self.eat(b'<') {
            self.tag().map(Token::TagToken)
        } else {
            self.text_until(b'<').map(Token::CharacterTokens)
        };
        if token.is_none() {
            self.position = start;
        }
        token
    }

    /// Takes the input up to and including the next `>`, or `max_bytes` if that is less.
    pub fn chunk(&mut self, max_bytes: usize) -> &'a str {
        let longest = &self.page[self.position..self.page.floor_char_boundary(self.position + max_bytes)];
        let chunk = longest.split_inclusive('>').next().unwrap_or_default();
        self.position += chunk.len();
        chunk
    }

    fn tag(&mut self) -> Option<Tag> {
        let kind = if self.eat(b'/') { TagKind::EndTag } else { TagKind::StartTag };
        let name = self.name().filter(|name| !has_raw_text(name))?;
        let mut attrs = Vec::<Attribute>::new();
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace());
            let self_closing = self.eat(b'/');
            if self.eat(b'>') {
                return Some(Tag { kind, name, self_closing, attrs, had_duplicate_attributes: false });
            }
            let attribute = self.attribute()?;
            if attrs.len() == MAX_ATTRIBUTES || attrs.iter().any(|it| it.name == attribute.name) {
                return None;
            }
            attrs.push(attribute);
        }
    }

    fn attribute(&mut self) -> Option<Attribute> {
        let name = QualName::new(None, ns!(), self.name()?);
        let value = if self.eat(b'=') { self.value()? } else { StrTendril::new() };
        Some(Attribute { name, value })
    }

    fn name(&mut self) -> Option<LocalName> {
        self.peek().filter(u8::is_ascii_alphabetic)?;
        let name = &self.page
            [self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b':'))];
        self.peek().filter(|next| next.is_ascii_whitespace() || matches!(next, b'>' | b'/' | b'='))?;
        let has_capitals = name.bytes().any(|byte| byte.is_ascii_uppercase());
        Some(if has_capitals { name.to_ascii_lowercase().into() } else { name.into() })
    }

    fn value(&mut self) -> Option<StrTendril> {
        if let Some(quote @ (b'"' | b'\'')) = self.peek() {
            self.position += 1;
            let value = self.text_until(quote)?;
            return self.eat(quote).then_some(value);
        }
        let value = self.take_while(|byte| byte > b' ' && !matches!(byte, b'>' | b'&'));
        self.peek().filter(|next| next.is_ascii_whitespace() || *next == b'>')?;
        (!value.is_empty()).then(|| self.share(value))
    }

    /// Takes the text before `end`, with its character references and line breaks decoded.
    fn text_until(&mut self, end: u8) -> Option<StrTendril> {
        let is_literal = |byte| byte != end && !matches!(byte, b'&' | b'\r' | 0);
        let literal = self.take_while(is_literal);
        let mut text = self.share(literal);
        while self.peek().is_some_and(|next| next != end) {
            text.push_char(self.encoded_character()?);
            text.push_slice(&self.page[self.take_while(is_literal)]);
        }
        Some(text)
    }

    /// Takes CR LF, or a reference such as `&amp;` that names one character.
    fn encoded_character(&mut self) -> Option<char> {
        if self.eat(b'\r') {
            return self.eat(b'\n').then_some('\n');
        }
        let name = self.eat(b'&').then(|| self.take_while(|byte| byte.is_ascii_alphanumeric()))?;
        let name = self.eat(b';').then(|| &self.page[name.start..self.position])?;
        let (first, 0) = NAMED_ENTITIES.get(name)? else { return None };
        char::from_u32(*first)
    }

    fn rest(&self) -> &'a [u8] {
        &self.page.as_bytes()[self.position..]
    }

    fn peek(&self) -> Option<u8> {
        self.page.as_bytes().get(self.position).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.position += usize::from(is_next);
        is_next
    }

    /// `accepts` must treat all bytes outside ASCII alike, so that no character is split.
    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> Range<usize> {
        let start = self.position;
        self.position += self.rest().iter().take_while(|byte| accepts(**byte)).count();
        start..self.position
    }

    fn share(&self, range: Range<usize>) -> StrTendril {
        self.shared.subtendril(range.start as u32, range.len() as u32)
    }
}

/// Whether the element's content is not markup. The tokenizer must see such a tag, to know what follows.
fn has_raw_text(name: &LocalName) -> bool {
    matches!(
        *name,
        any_name!("script", "style", "title", "textarea", "plaintext")
            | any_name!("iframe", "noembed", "noframes", "noscript", "xmp")
    )
}
