//! Builds trees from a YAML parser's events, resolving aliases and merge keys within the limits.
//!
//! serde-saphyr could do this, but it passes fractions and large integers through `f64`, so that
//! `18446744073709551616` loses digits and `1e999` becomes `.inf`. It also takes twice the time on a 4 MB
//! OpenAPI document, and it copies aliases where this reader shares them: refusing a 2 KB alias bomb took
//! it 140 MB, against 4 MB here.

use std::{borrow::Cow, collections::HashMap, rc::Rc};

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput, Tag};
use indexmap::IndexMap;

use super::{
    Error, Fault, MAX_ALIASED_BYTES, MAX_DEPTH, MAX_VALUES, Node, Slips,
    kubectl::{self, Ambiguity, Kind},
    node::Strings,
    scalar::{self, Plain},
};

/// The approximate size of a `serde_json::Value`, excluding its text.
const VALUE_BYTES: usize = 64;

pub(super) struct Reader<'t> {
    text: &'t str,
    parser: Parser<'t, StrInput<'t>>,
    slips: Slips,
    /// Where the latest event starts.
    place: Marker,
    strings: Strings,
    anchors: HashMap<usize, (Node, Extent)>,
    values: usize,
    aliased_bytes: usize,
    /// The ambiguities found in the current document, or `None` if the caller does not collect them.
    ambiguities: Option<Vec<Ambiguity>>,
}

/// How large a node is with its aliases expanded.
#[derive(Clone, Copy)]
struct Extent {
    bytes: usize,
    height: usize,
}

impl Extent {
    fn of(text: &str) -> Self {
        Self { bytes: VALUE_BYTES + text.len(), height: 0 }
    }

    fn hold(&mut self, child: Self) {
        self.bytes += child.bytes;
        self.height = self.height.max(child.height + 1);
    }
}

impl<'t> Reader<'t> {
    pub fn new(text: &'t str, slips: Slips) -> Self {
        let options = granit_parser::options! { emit_comments: false };
        Self {
            text,
            parser: Parser::new_from_str_with_options(text, options),
            slips,
            place: Marker::default(),
            strings: Strings::default(),
            anchors: HashMap::new(),
            values: 0,
            aliased_bytes: 0,
            ambiguities: None,
        }
    }

    pub fn documents(mut self) -> Result<Vec<Node>, Error> {
        let documents = std::iter::from_fn(|| self.next_document().transpose());
        documents.filter(|document| !matches!(document, Ok(Node::Null))).collect()
    }

    pub fn ambiguities(mut self) -> Result<Vec<Ambiguity>, Error> {
        let mut all = Vec::new();
        self.ambiguities = Some(Vec::new());
        while let Some(document) = self.next_document()? {
            let found = self.ambiguities.replace(Vec::new()).unwrap_or_default();
            all.extend(kubectl::worth_telling(&document, found));
        }
        Ok(all)
    }

    fn next_document(&mut self) -> Result<Option<Node>, Error> {
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(None),
                event if event.is_node() => return Ok(Some(self.node(event, 0)?.0)),
                _ => {}
            }
        }
    }

    fn note(&mut self, place: Marker, find: impl FnOnce() -> Option<Kind>) {
        if let Some(found) = &mut self.ambiguities {
            found.extend(find().map(|kind| Ambiguity { line: place.line(), column: place.col() + 1, kind }));
        }
    }

    fn next(&mut self) -> Result<Event<'t>, Error> {
        let Some(next) = self.parser.next_event() else { return Ok(Event::StreamEnd) };
        let (event, span) = next.map_err(|error| syntax(&error, self.text))?;
        self.place = span.start;
        Ok(event)
    }

    fn require(&self, holds: bool, fault: Fault) -> Result<(), Error> {
        if holds { Ok(()) } else { Err(malformed(self.place, fault)) }
    }

    fn node(&mut self, event: Event<'t>, depth: usize) -> Result<(Node, Extent), Error> {
        self.values += 1;
        self.require(self.values <= MAX_VALUES, Fault::TooManyValues)?;
        self.require(depth <= MAX_DEPTH, Fault::TooDeep)?;
        let custom = event.tag().is_some_and(|tag| standard_name(tag).is_none());
        self.require(!custom || self.slips == Slips::Forgive, Fault::UnknownTag)?;

        let anchor = event.anchor_id();
        let built = match event {
            Event::Alias(anchor) => self.alias(anchor, depth)?,
            Event::Scalar(text, style, _, tag) => {
                (self.scalar(&text, style, tag.as_deref()), Extent::of(&text))
            }
            Event::SequenceStart(..) => self.list(depth)?,
            Event::MappingStart(..) => self.map(depth)?,
            _ => return Err(malformed(self.place, Fault::Syntax("expected a value".into()))),
        };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, built.clone());
        }
        Ok(built)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<(Node, Extent), Error> {
        let known = self.anchors.get(&anchor).cloned();
        let (node, extent) = known.ok_or_else(|| malformed(self.place, Fault::CircularAlias))?;
        self.aliased_bytes += extent.bytes;
        self.require(self.aliased_bytes <= MAX_ALIASED_BYTES, Fault::TooManyAliases)?;
        self.require(depth + extent.height <= MAX_DEPTH, Fault::TooDeep)?;
        Ok((node, extent))
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Node {
        let typed = match tag.and_then(standard_name).as_deref() {
            Some(suffix) => matches!(suffix, "null" | "bool" | "int" | "float"),
            None => style == ScalarStyle::Plain && tag.is_none(),
        };
        self.note(self.place, || kubectl::difference(text, false).filter(|_| typed));
        match if typed { scalar::resolve(text) } else { Plain::Text } {
            Plain::Null => Node::Null,
            Plain::Bool(flag) => Node::Bool(flag),
            Plain::Number(number) => Node::Number(self.strings.share(&number)),
            Plain::Text => Node::Text(self.strings.share(text)),
        }
    }

    fn list(&mut self, depth: usize) -> Result<(Node, Extent), Error> {
        let (mut items, mut extent) = (Vec::new(), Extent::of(""));
        loop {
            let event = self.next()?;
            if event == Event::SequenceEnd {
                return Ok((Node::List(items.into()), extent));
            }
            let (item, inner) = self.node(event, depth + 1)?;
            extent.hold(inner);
            items.push(item);
        }
    }

    fn map(&mut self, depth: usize) -> Result<(Node, Extent), Error> {
        let (mut members, mut merged, mut extent) = (IndexMap::new(), Vec::new(), Extent::of(""));
        loop {
            let event = self.next()?;
            if event == Event::MappingEnd {
                break;
            }
            let (place, merges) = (self.place, event.scalar() == Some(("<<", ScalarStyle::Plain)));
            let key = self.key(event, depth)?;
            crate::json::check_key(&key).map_err(|why| malformed(place, Fault::ReservedKey(why)))?;
            let event = self.next()?;
            let (value, inner) = self.node(event, depth + 1)?;
            extent.hold(Extent { bytes: inner.bytes + key.len(), ..inner });
            if merges {
                let sources = value.one_or_many().iter().flat_map(Node::members);
                let is_late = || sources.into_iter().any(|(key, _)| members.contains_key(key));
                self.note(place, || is_late().then_some(Kind::LateMerge));
                merged.push((place, value));
            } else if members.insert(key.clone(), value).is_some() && self.slips == Slips::Refuse {
                return Err(malformed(place, Fault::DuplicateKey(key.to_string())));
            }
        }
        for (place, sources) in merged {
            merge(&mut members, &sources).map_err(|fault| malformed(place, fault))?;
        }
        Ok((members.into(), extent))
    }

    /// Keys are kept as written, so `200`, `1.10` and `null` are all strings.
    fn key(&mut self, event: Event<'t>, depth: usize) -> Result<Rc<str>, Error> {
        let place = self.place;
        if let Some((text, style)) = event.scalar() {
            let is_plain = style == ScalarStyle::Plain && event.tag().is_none();
            self.note(place, || kubectl::difference(text, true).filter(|_| is_plain));
            let key = self.strings.share(text);
            if event.anchor_id().is_some() {
                self.node(event, depth)?;
            }
            return Ok(key);
        }
        match self.node(event, depth + 1)?.0 {
            Node::Text(key) | Node::Number(key) => Ok(key),
            _ => Err(malformed(place, Fault::ComplexKey)),
        }
    }
}

/// A mapping's own keys win over merged ones, and an earlier source over a later one.
fn merge(members: &mut IndexMap<Rc<str>, Node>, sources: &Node) -> Result<(), Fault> {
    for source in sources.one_or_many() {
        let Node::Map(source) = source else { return Err(Fault::BadMerge) };
        for (key, value) in source.as_slice() {
            members.entry(key.clone()).or_insert_with(|| value.clone());
        }
    }
    Ok(())
}

/// The name of a standard tag, such as `str` for `!!str`. `None` for a custom tag.
fn standard_name(tag: &Tag) -> Option<Cow<'_, str>> {
    tag.suffix_in_namespace("tag:yaml.org,2002:")
}

fn malformed(place: Marker, fault: Fault) -> Error {
    Error::Malformed { line: place.line(), column: place.col() + 1, fault }
}

fn syntax(error: &ScanError, text: &str) -> Error {
    // Text pasted from a web page often has no-break spaces. The parser fails on that line or the next.
    let mut nearby =
        (1..).zip(text.lines()).take(error.marker().line()).skip(error.marker().line().saturating_sub(2));
    let pasted = nearby.find(|(_, line)| line.contains('\u{a0}'));
    let fault = match (error.kind(), pasted) {
        (ErrorKind::RecursionLimitExceeded, _) => Fault::TooDeep,
        (_, Some((line, _))) => {
            Fault::Syntax(format!("not YAML; make the no-break space in line {line} a plain one"))
        }
        // The parser's own message quotes the character, which may be part of a secret.
        (ErrorKind::UnexpectedCharacter { .. }, _) => {
            Fault::Syntax("unexpected character; quote the value".into())
        }
        (kind, _) => Fault::Syntax(kind.to_string()),
    };
    malformed(*error.marker(), fault)
}
