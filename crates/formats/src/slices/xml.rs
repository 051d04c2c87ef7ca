//! Finds the longest list in an XML document: the siblings of one name that take the most text.

use std::{collections::HashMap, iter, ops::Range};

use quick_xml::{Reader, events::Event};

use super::LongList;
use crate::xml::{MAX_DEPTH, MAX_NAMES, may_have_references, scanner::local, text::reader};

/// An element that is being read.
#[derive(Default)]
struct Open<'a> {
    name: &'a str,
    start: usize,
    children: HashMap<&'a str, Siblings>,
}

#[derive(Clone, Copy, Default)]
struct Siblings {
    count: usize,
    bytes: usize,
    /// From the start of the first to the end of the last.
    start: usize,
    end: usize,
}

pub(super) fn longest_list(text: &str) -> Option<LongList<'_>> {
    let (path, Siblings { start, end, .. }) = longest_siblings(text)?;
    // A reference may lead into another slice.
    if may_have_references(path[0], text) {
        return None;
    }
    let (name, run) = (*path.last()?, &text[start..end]);
    let items = move || elements(run).filter(move |(own, _)| *own == name).map(|(_, range)| range);
    // Whatever else stands between the items joins the envelope, so that every slice has it.
    let (mut after, mut read) = (String::new(), 0);
    for item in items() {
        after.push_str(run[read..item.start].trim_ascii());
        read = item.end;
    }
    after.extend([&run[read..], &text[end..]]);
    let (path, items) = (path.into_iter().map(String::from).collect(), items().map(move |item| &run[item]));
    Some(LongList { path, before: text[..start].into(), after, separator: "", items: Box::new(items) })
}

/// `None` if no element repeats, or the document is not well formed.
fn longest_siblings(text: &str) -> Option<(Vec<&str>, Siblings)> {
    let (mut reader, mut open, mut longest) = (reader(text), Vec::<Open>::new(), None::<(_, Siblings)>);
    loop {
        let start = position(&reader);
        match reader.read_event().ok()? {
            Event::Start(_) if open.len() == MAX_DEPTH => return None,
            Event::Start(tag) => open.push(Open {
                name: local_name(text, start, tag.name().0.len()),
                start,
                ..Open::default()
            }),
            Event::End(_) => {
                let (element, end) = (open.pop()?, position(&reader));
                let lists = element.children.iter().filter(|(_, siblings)| siblings.count > 1);
                if let Some((name, siblings)) = lists.max_by_key(|(_, it)| (it.bytes, it.start))
                    && longest.as_ref().is_none_or(|(_, known)| siblings.bytes > known.bytes)
                {
                    let path = open.iter().chain([&element]).map(|it| it.name).chain([*name]);
                    longest = Some((path.collect(), *siblings));
                }
                let Some(parent) = open.last_mut() else { return longest };
                let first = Siblings { start: element.start, ..Siblings::default() };
                let siblings = parent.children.entry(element.name).or_insert(first);
                siblings.count += 1;
                (siblings.bytes, siblings.end) = (siblings.bytes + end - element.start, end);
                if parent.children.len() > MAX_NAMES {
                    return None;
                }
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// The name and the place of each outermost element in `run`, which is known to be well formed.
fn elements(run: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut reader = reader(run);
    iter::from_fn(move || {
        loop {
            let start = position(&reader);
            match reader.read_event().ok()? {
                Event::Start(tag) => {
                    reader.read_to_end(tag.name()).ok()?;
                    return Some((local_name(run, start, tag.name().0.len()), start..position(&reader)));
                }
                Event::Eof => return None,
                _ => {}
            }
        }
    })
}

/// The name, without its prefix, of the tag at `start`. It is taken from `text`, which outlives the event.
fn local_name(text: &str, start: usize, length: usize) -> &str {
    local(text.get(start + 1..start + 1 + length).unwrap_or_default())
}

fn position(reader: &Reader<&[u8]>) -> usize {
    reader.buffer_position() as usize
}
