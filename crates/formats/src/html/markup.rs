//! Writes selected elements as HTML again, so that each can be searched on its own.

use std::{io, ops::Range};

use html5ever::{
    QualName,
    serialize::{HtmlSerializer, SerializeOpts, Serializer},
};

use super::tree::{Edge, Element};

/// The markup of `elements`, which are in document order, and the range of each in it. An element inside
/// another shares its bytes, so the markup is never much longer than the page.
pub fn markup(elements: &[Element<'_>]) -> (Vec<u8>, Vec<Range<usize>>) {
    let mut serializer = HtmlSerializer::new(Vec::new(), SerializeOpts::default());
    let mut ranges = Vec::<Range<usize>>::with_capacity(elements.len());
    // The indices of those of `elements` that are open.
    let mut open = Vec::new();
    while let Some(top) = elements.get(ranges.len()) {
        for edge in top.walk() {
            let start = serializer.writer.len();
            write(&mut serializer, &edge).expect("a Vec accepts every write");
            match edge {
                Edge::Open(it) if elements.get(ranges.len()).is_some_and(|next| next.id() == it.id()) => {
                    open.push(ranges.len());
                    ranges.push(start..start);
                }
                Edge::Close(it)
                    if let Some(index) = open.pop_if(|index| elements[*index].id() == it.id()) =>
                {
                    ranges[index].end = serializer.writer.len();
                }
                _ => {}
            }
        }
    }
    (serializer.writer, ranges)
}

fn write(serializer: &mut impl Serializer, edge: &Edge<'_>) -> io::Result<()> {
    let name =
        |element: Element<'_>| QualName::new(None, element.namespace().clone(), element.name().clone());
    match *edge {
        Edge::Open(element) => {
            let attributes = element.qualified_attributes().iter().map(|it| (&it.name, &*it.value));
            serializer.start_elem(name(element), attributes)?;
            // A parser drops the first line break in these, which must not be one of the content's.
            if matches!(*element.name(), any_name!("pre", "textarea", "listing")) {
                serializer.write_text("\n")?;
            }
            Ok(())
        }
        Edge::Text(text) => serializer.write_text(text),
        Edge::Close(element) => serializer.end_elem(name(element)),
    }
}
