//! Feeds a page to html5ever's tree builder, until the page ends or exceeds a limit.
//!
//! Tokens come from [`Scanner`] where the markup is plain, and from html5ever's tokenizer elsewhere. The
//! content of a plain table row bypasses the tree builder: see [`row`].

use std::cell::Cell;

use html5ever::{
    QualName, TokenizerResult, ns,
    tokenizer::{BufferQueue, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts},
    tree_builder::{TreeBuilder, TreeBuilderOpts, TreeSink, create_element},
};

use super::{
    Document, row,
    scan::Scanner,
    sink::{Handle, Sink},
    tree::NodeId,
};

/// The tokenizer cannot be interrupted, so it is fed in chunks, and the limits are checked between them.
const MAX_CHUNK_BYTES: usize = 2048;
/// The tokenizer takes quadratic time in the attributes of one tag.
const MAX_WORDS_IN_TAG: usize = 30_000;

impl Document {
    /// Parses the markup of one element, within which selectors then search.
    pub fn of_element(markup: &str) -> Self {
        let (document, name) = (Self::parse(markup), first_tag(markup));
        let element = document.tree.root().descendants().find(|it| (**it.name()).eq_ignore_ascii_case(name));
        Self { scope: element.map_or(NodeId::ROOT, |it| it.id()), ..document }
    }

    /// Parses a page, or a part of one.
    pub fn parse(page: &str) -> Self {
        let parser = Parser::new(page);
        let is_read = parser.read(page.strip_prefix('\u{feff}').unwrap_or(page));
        parser.finish(is_read)
    }
}

struct Parser {
    tokenizer: Tokenizer<Relay>,
    input: BufferQueue,
}

impl Parser {
    fn new(page: &str) -> Self {
        let (sink, options) = (Sink::new(page), TreeBuilderOpts::default());
        let builder = match table_context(first_tag(page)) {
            Some(parent) => {
                let parent = create_element(&sink, QualName::new(None, ns!(html), parent.into()), Vec::new());
                TreeBuilder::new_for_fragment(sink, parent, None, options)
            }
            None => TreeBuilder::new(sink, options),
        };
        let relay = Relay { builder, words_in_token: Cell::new(0), is_idle: Cell::new(true) };
        // The tokenizer would discard a byte order mark at the start of every chunk.
        let options = TokenizerOpts { discard_bom: false, ..TokenizerOpts::default() };
        Self { tokenizer: Tokenizer::new(relay, options), input: BufferQueue::default() }
    }

    fn finish(self, is_read: bool) -> Document {
        self.tokenizer.end();
        let sink = self.tokenizer.sink.builder.sink;
        Document { is_whole: is_read && !sink.drops_attributes(), tree: sink.finish(), scope: NodeId::ROOT }
    }

    /// Returns false if a limit ended the reading early.
    fn read(&self, page: &str) -> bool {
        let (relay, mut scanner) = (&self.tokenizer.sink, Scanner::new(page));
        let sink = &relay.builder.sink;
        while !scanner.is_at_end() {
            if sink.is_full() || relay.words_in_token.get() > MAX_WORDS_IN_TAG {
                return false;
            }
            if relay.is_idle.get()
                && let Some(token) = scanner.token()
            {
                let previous = sink.newest();
                // The result matters only after tags such as `<script>`, which the scanner declines.
                _ = relay.builder.process_token(token, 1);
                if sink.newest() != previous && sink.is_row(sink.newest()) {
                    row::read(sink.newest(), &mut scanner, sink);
                }
            } else {
                self.tokenize(scanner.chunk(MAX_CHUNK_BYTES));
            }
        }
        true
    }

    fn tokenize(&self, chunk: &str) {
        let relay = &self.tokenizer.sink;
        let words = chunk.bytes().filter(|byte| matches!(byte, 0..=b' ' | b'"' | b'\'' | b'/')).count();
        relay.words_in_token.update(|so_far| so_far + words);
        relay.is_idle.set(false);
        self.input.push_back(chunk.into());
        // The tokenizer pauses where a browser would run a script or change the encoding.
        while !matches!(self.tokenizer.feed(&self.input), TokenizerResult::Done) {}
    }
}

/// Passes the tokenizer's tokens to the tree builder, and infers the tokenizer's state from them.
struct Relay {
    builder: TreeBuilder<Handle, Sink>,
    words_in_token: Cell<usize>,
    /// Whether the tokenizer is in its initial state and holds no input, so that the scanner may take over.
    is_idle: Cell<bool>,
}

impl TokenSink for Relay {
    type Handle = Handle;

    fn process_token(&self, token: Token, line: u64) -> TokenSinkResult<Handle> {
        // An error can come in the middle of a tag.
        if !matches!(token, Token::ParseError(_)) {
            self.words_in_token.set(0);
        }
        // These end with `>`, and so does the chunk if the scanner is in use.
        let ends_chunk =
            matches!(token, Token::TagToken(_) | Token::CommentToken(_) | Token::DoctypeToken(_));
        let result = self.builder.process_token(token, line);
        let starts_raw_text = matches!(result, TokenSinkResult::RawData(_) | TokenSinkResult::Plaintext);
        self.is_idle.set(ends_chunk && !starts_raw_text);
        result
    }

    fn adjusted_current_node_present_but_not_in_html_namespace(&self) -> bool {
        self.builder.adjusted_current_node_present_but_not_in_html_namespace()
    }
}

/// The name of the tag that `text` starts with, if any.
fn first_tag(text: &str) -> &str {
    let tag = super::after_prologue(text).strip_prefix('<').unwrap_or_default();
    tag.split(|c: char| c.is_ascii_whitespace() || c == '>' || c == '/').next().unwrap_or_default()
}

/// The parent that a part of a table needs. Without one, a parser drops its tags.
fn table_context(tag: &str) -> Option<&'static str> {
    match &*tag.to_ascii_lowercase() {
        "caption" | "colgroup" | "tbody" | "tfoot" | "thead" => Some("table"),
        "col" => Some("colgroup"),
        "tr" => Some("tbody"),
        "td" | "th" => Some("tr"),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
