//! Reads the plain tags and text that make up most of a page, and declines all else, such as scripts and
//! broken tags. html5ever's tokenizer reads those, and would give the same tokens for the rest.
//!
//! Parsing a table of 1,000 rows takes 7.6 ms with that tokenizer, and 3.6 ms with this scanner. html5gum's
//! tokenizer would save only half as much.

use html5ever::{
    Attribute, LocalName, QualName,
    data::NAMED_ENTITIES,
    ns,
    tendril::StrTendril,
    tokenizer::{Tag, TagKind, Token},
};
use memchr::{memchr, memchr3, memmem};

/// The search for repeated attributes takes quadratic time. The tokenizer has the limit for longer tags.
const MAX_ATTRIBUTES: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    page: &'a str,
    position: usize,
    /// A null character has its own rule in each place, so such a page is left to the tokenizer.
    has_null: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(page: &'a str) -> Self {
        Self { page, position: 0, has_null: memchr(0, page.as_bytes()).is_some() }
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.page.len()
    }

    /// Takes the next token, if it is plain. A failed attempt never looks past the end of the next tag or
    /// comment, and the tokenizer then reads that far, so the time stays linear.
    #[inline]
    pub fn token(&mut self) -> Option<Token> {
        let start = self.position;
        let token = match self.rest() {
            [] => None,
            _ if self.has_null => None,
            [b'<', b'!', ..] => self.comment(),
            [b'<', ..] => self.tag().map(Token::TagToken),
            _ => self.text_until(b'<').map(Token::CharacterTokens),
        };
        if token.is_none() {
            self.position = start;
        }
        token
    }

    /// Takes at most `max_bytes` for the tokenizer. The chunk ends at its first `>` if scanning could resume
    /// there.
    pub fn chunk(&mut self, max_bytes: usize) -> &'a str {
        let longest = &self.page[self.position..self.page.floor_char_boundary(self.position + max_bytes)];
        let chunk = longest.find('>').filter(|_| !self.has_null).map_or(longest, |end| &longest[..=end]);
        self.position += chunk.len();
        chunk
    }

    /// The token has no text, since the tree keeps none for a comment.
    fn comment(&mut self) -> Option<Token> {
        let inside =
            self.page[self.position..].strip_prefix("<!--").filter(|it| !it.starts_with(['>', '-']))?;
        let after = inside[memmem::find(inside.as_bytes(), b"--")?..].strip_prefix("-->")?;
        self.position = self.page.len() - after.len();
        Some(Token::CommentToken(StrTendril::new()))
    }

    fn tag(&mut self) -> Option<Tag> {
        self.eat(b'<');
        let kind = if self.eat(b'/') { TagKind::EndTag } else { TagKind::StartTag };
        self.peek().filter(u8::is_ascii_alphabetic)?;
        let name = self.name().filter(|name| !has_raw_text(name))?;
        let mut attrs = Vec::<Attribute>::new();
        loop {
            self.skip_space();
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
        self.skip_space();
        let value = if self.eat(b'=') { self.value()? } else { StrTendril::new() };
        Some(Attribute { name, value })
    }

    #[inline]
    fn name(&mut self) -> Option<LocalName> {
        match self.take_while(|byte| !byte.is_ascii_whitespace() && !matches!(byte, b'>' | b'/' | b'=')) {
            "" => None,
            name if name.bytes().any(|byte| byte.is_ascii_uppercase()) => {
                Some(name.to_ascii_lowercase().into())
            }
            name => Some(name.into()),
        }
    }

    fn value(&mut self) -> Option<StrTendril> {
        self.skip_space();
        let Some(quote @ (b'"' | b'\'')) = self.peek() else {
            let value = self.take_while(|byte| !byte.is_ascii_whitespace() && byte != b'>');
            return (!value.contains('&')).then(|| value.into());
        };
        self.eat(quote);
        let value = self.text_until(quote)?;
        self.eat(quote).then_some(value)
    }

    /// Takes the text before `end`, which is `<` or a quote. Decodes its references and line breaks.
    #[inline]
    fn text_until(&mut self, end: u8) -> Option<StrTendril> {
        let mut text = StrTendril::from(self.literal(end));
        while let Some(next) = self.peek().filter(|next| *next != end) {
            self.eat(next);
            if next == b'\r' {
                self.eat(b'\n');
                text.push_char('\n');
            } else {
                text.push_char(self.after_ampersand(end != b'<')?);
            }
            text.push_slice(self.literal(end));
        }
        Some(text)
    }

    /// Takes the text before `end` that needs no decoding.
    fn literal(&mut self, end: u8) -> &'a str {
        self.take(memchr3(end, b'&', b'\r', self.rest()).unwrap_or(self.rest().len()))
    }

    /// Takes the rest of a reference such as `&amp;`, or nothing if the ampersand stands for itself.
    fn after_ampersand(&mut self, is_in_attribute: bool) -> Option<char> {
        let length =
            self.rest().iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'#').count();
        match self.rest().get(length) {
            _ if length == 0 => Some('&'),
            // As in a URL's `?a=1&copy=2`.
            Some(b'=') if is_in_attribute && !self.rest()[..length].contains(&b'#') => Some('&'),
            Some(b';') => decode(self.take(length + 1)),
            _ => None,
        }
    }

    fn skip_space(&mut self) {
        self.position = self.page.len() - self.rest().trim_ascii_start().len();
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
    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest().iter().take_while(|byte| accepts(**byte)).count())
    }

    #[inline]
    fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.page[self.position..self.position + length];
        self.position += length;
        taken
    }
}

/// The character for a reference such as `amp;`, `#38;` or `#x26;`.
fn decode(reference: &str) -> Option<char> {
    let code = match reference.trim_end_matches(';').strip_prefix('#') {
        Some(number) if let Some(hex) = number.strip_prefix(['x', 'X']) => {
            u32::from_str_radix(hex, 16).ok()?
        }
        Some(number) => number.parse().ok()?,
        None => NAMED_ENTITIES.get(reference).filter(|(_, second)| *second == 0)?.0,
    };
    // Browsers read most control codes as Windows-1252.
    char::from_u32(code).filter(|character| !character.is_control())
}

/// Whether the element's content is not markup. The tokenizer must see such a tag, to know what follows.
fn has_raw_text(name: &LocalName) -> bool {
    matches!(
        *name,
        any_name!("script", "style", "title", "textarea", "plaintext")
            | any_name!("iframe", "noembed", "noframes", "noscript", "xmp")
    )
}
