//! Writes selected elements as HTML again, so that each can be searched on its own.

use std::{collections::HashMap, io, ops::Range};

use dom_query::{NodeData, NodeId, NodeRef};
use html5ever::serialize::{HtmlSerializer, SerializeOpts, Serializer};

use super::{dialect::MARK, select::Element};

/// The markup of `elements`, which are in document order, and the range of each in it. An element inside
/// another shares its bytes, so the markup is never much longer than the page.
pub fn markup(elements: &[Element<'_>]) -> (Vec<u8>, Vec<Range<usize>>) {
    let mut writer = Writer {
        serializer: HtmlSerializer::new(Vec::new(), SerializeOpts::default()),
        ranges: elements.iter().map(|element| (element.0.id, 0..0)).collect(),
    };
    for element in elements {
        if writer.ranges[&element.0.id].is_empty() {
            writer.write(element.0).expect("a Vec accepts every write");
        }
    }
    let ranges = elements.iter().map(|element| writer.ranges[&element.0.id].clone()).collect();
    (writer.serializer.writer, ranges)
}

struct Writer {
    serializer: HtmlSerializer<Vec<u8>>,
    ranges: HashMap<NodeId, Range<usize>>,
}

impl Writer {
    /// Walks the tree without recursion, visiting each element when it opens and when it closes.
    fn write(&mut self, top: NodeRef<'_>) -> io::Result<()> {
        let mut pending = vec![(top, None)];
        while let Some((node, opened_at)) = pending.pop() {
            let written = node.query(|it| match (&it.data, opened_at) {
                (NodeData::Text { contents }, _) => self.serializer.write_text(contents),
                (NodeData::Element(element), None) => {
                    pending.push((node, Some(self.serializer.writer.len())));
                    pending.extend(node.children_it(true).map(|child| (child, None)));
                    self.open(element)
                }
                (NodeData::Element(element), Some(start)) => {
                    self.serializer.end_elem(element.name.clone())?;
                    let end = self.serializer.writer.len();
                    self.ranges.entry(node.id).and_modify(|range| *range = start..end);
                    Ok(())
                }
                _ => Ok(()),
            });
            written.transpose()?;
        }
        Ok(())
    }

    fn open(&mut self, element: &dom_query::Element) -> io::Result<()> {
        let own = element.attrs.iter().filter(|attribute| !attribute.name.local.starts_with(MARK));
        self.serializer.start_elem(element.name.clone(), own.map(|it| (&it.name, &*it.value)))?;
        // A parser drops the first line break in these, which must not be one of the content's.
        if matches!(&*element.name.local, "pre" | "textarea" | "listing") {
            self.serializer.write_text("\n")?;
        }
        Ok(())
    }
}
