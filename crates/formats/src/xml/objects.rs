//! Writes the JSON of nested elements into one string, as they come.
//!
//! Whether a name repeats is known only later, so each element notes where its members are. If one has
//! repeated, the element's end adds the brackets and brings that member's values together.

use std::{collections::HashMap, ops::Range};

use super::{MAX_NAMES, error::Cause};
use crate::json;

/// Up to this many members, comparing a name with each is faster than hashing it.
const FEW_MEMBERS: usize = 32;

pub(super) struct Objects<'a> {
    json: String,
    /// The members of all open elements, from the outermost on.
    members: Vec<Member<'a>>,
    /// The open elements, from the root on.
    open: Vec<Element>,
    /// Where the members of the innermost open element start.
    first_member: usize,
    /// For elements with more than a few members: the place of the others, by `first_member` and key.
    places: HashMap<(usize, Key<'a>), usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key<'a> {
    /// Compared first, it tells most names of the same length apart.
    last_byte: Option<u8>,
    /// Whether `@` comes before the name.
    is_attribute: bool,
    name: &'a str,
}

struct Member<'a> {
    key: Key<'a>,
    /// Where its first value is in the JSON, with those that followed at once.
    values: Range<usize>,
    repeats: bool,
    /// The values that came after another member, each with a comma before it.
    strays: String,
}

struct Element {
    /// The member of its parent that it is a value of.
    member: usize,
    /// Where its value starts in the JSON.
    start: usize,
    parents_first_member: usize,
}

impl<'a> Objects<'a> {
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            json: String::with_capacity(bytes),
            members: Vec::with_capacity(16),
            open: Vec::with_capacity(8),
            first_member: 0,
            places: HashMap::new(),
        }
    }

    /// How many elements are open.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Whether the innermost open element, or else the document, has an attribute or a child.
    pub fn has_members(&self) -> bool {
        self.members.len() > self.first_member
    }

    #[inline(always)]
    pub fn open(&mut self, name: &'a str) {
        // `@` cannot start a name, but a key must not come twice even so.
        let key = name.strip_prefix('@').map_or(Key::new(false, name), |name| Key::new(true, name));
        let member = self.start_value(key);
        let parents_first_member = std::mem::replace(&mut self.first_member, self.members.len());
        self.open.push(Element { member, start: self.json.len(), parents_first_member });
    }

    /// A repeated attribute becomes an array, as a repeated child does.
    pub fn attribute(&mut self, name: &'a str, value: &str) -> Result<(), Cause> {
        let member = self.start_value(Key::new(true, name));
        let start = self.json.len();
        json::push_string(&mut self.json, value);
        self.end_value(member, start).map(drop)
    }

    /// Closes the innermost open element, whose own text is `text`. Gives its JSON.
    #[inline(always)]
    pub fn close(&mut self, text: &str) -> Result<&str, Cause> {
        let has_text = !text.bytes().all(|byte| byte.is_ascii_whitespace());
        if self.has_members() {
            self.end_members();
            if has_text {
                self.json.push_str(",\"#text\":");
                json::push_string(&mut self.json, text);
            }
            self.json.push('}');
        } else if has_text {
            json::push_string(&mut self.json, text);
        } else {
            self.json.push_str("null");
        }
        self.leave()
    }

    /// Closes an element that has no members, with `json` as its value.
    pub fn close_as(&mut self, json: &str) -> Result<&str, Cause> {
        self.json.push_str(json);
        self.leave()
    }

    /// The document, once its root is closed.
    pub fn finish(mut self) -> String {
        self.json.push('}');
        self.json.shrink_to_fit();
        self.json
    }

    #[inline(always)]
    fn leave(&mut self) -> Result<&str, Cause> {
        let Element { member, start, parents_first_member } = self.open.pop().ok_or(Cause::Root)?;
        self.first_member = parents_first_member;
        self.end_value(member, start)
    }

    /// Writes what comes before a value of `key`, and gives the place of its member.
    #[inline(always)]
    fn start_value(&mut self, key: Key<'a>) -> usize {
        self.json.push(if self.has_members() { ',' } else { '{' });
        if let Some(place) = self.find_or_note(key) {
            self.members[place].repeats = true;
            return place;
        }
        let start = self.json.len();
        json::push_string(&mut self.json, key.name);
        if key.is_attribute {
            self.json.insert(start + 1, '@');
        }
        self.json.push(':');
        let values = self.json.len()..self.json.len();
        self.members.push(Member { key, values, repeats: false, strays: String::new() });
        self.members.len() - 1
    }

    /// The place of the member that has `key`. If there is none, the caller must add it.
    #[inline(always)]
    fn find_or_note(&mut self, key: Key<'a>) -> Option<usize> {
        let own = &self.members[self.first_member..];
        if let Some(index) = own.iter().take(FEW_MEMBERS).position(|member| member.key == key) {
            return Some(self.first_member + index);
        }
        if own.len() < FEW_MEMBERS {
            return None;
        }
        let next = self.members.len();
        Some(*self.places.entry((self.first_member, key)).or_insert(next)).filter(|place| *place != next)
    }

    /// Gives the value that has been written from `start` on to the member at `place`.
    #[inline(always)]
    fn end_value(&mut self, place: usize, start: usize) -> Result<&str, Cause> {
        if self.members.len() - self.first_member > MAX_NAMES {
            return Err(Cause::TooWide);
        }
        let is_last = place + 1 == self.members.len();
        let member = &mut self.members[place];
        if is_last {
            member.values.end = self.json.len();
            return Ok(&self.json[start..]);
        }
        let moved = member.strays.len() + 1;
        member.strays.push_str(&self.json[start - 1..]);
        self.json.truncate(start - 1);
        Ok(&member.strays[moved..])
    }

    /// Makes an array of each member that repeats, and forgets the members.
    fn end_members(&mut self) {
        let own = &self.members[self.first_member..];
        let mut repeated = own.iter().filter(|member| member.repeats).peekable();
        if let Some(offset) = repeated.peek().map(|first| first.values.start) {
            let (written, mut copied) = (self.json.split_off(offset), 0);
            for Member { values, strays, .. } in repeated {
                let (start, end) = (values.start - offset, values.end - offset);
                self.json.extend([&written[copied..start], "[", &written[start..end], strays, "]"]);
                copied = end;
            }
            self.json.push_str(&written[copied..]);
        }
        for member in own.iter().skip(FEW_MEMBERS) {
            self.places.remove(&(self.first_member, member.key));
        }
        self.members.truncate(self.first_member);
    }
}

impl<'a> Key<'a> {
    fn new(is_attribute: bool, name: &'a str) -> Self {
        Self { last_byte: name.bytes().next_back(), is_attribute, name }
    }
}
