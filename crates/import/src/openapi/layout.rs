//! Builds an XML layout from a body schema's `xml` objects, so that the model passes JSON and not markup.

use std::{collections::HashMap, ptr};

use outrigger_crds::Argument;
use outrigger_formats::xml::layout::{Layout, Node, NodeKind};
use outrigger_rest::binding::{Binding, Kind};
use serde_json::json;

use super::{
    merged::MergedSchema,
    schema::{Inliner, Schema},
};

const MAX_NODES: usize = 2000;
/// The approximate size of a node or a property, not counting its strings.
const NODE_BYTES: usize = 100;

/// Returns `None` if the root element has no name or the schema is too large.
pub(super) fn of<'d>(root: &MergedSchema<'d>, inliner: &mut Inliner<'d>) -> Option<Layout> {
    let referred = || root.get("$ref").text()?.rsplit('/').next().filter(|_| root.is("object"));
    let name = root.get("xml").get("name").text().or_else(referred);
    let name = name.filter(|_| root.is("object") || root.is("array"))?;
    let (mut queue, mut nodes, mut bytes) = (vec![root.clone()], Vec::new(), 0);
    let mut positions = HashMap::new();
    while let Some(merged) = queue.get(nodes.len()).cloned() {
        let mut position = |merged: MergedSchema<'d>| {
            *positions.entry(Vec::from_iter(merged.parts().map(ptr::from_ref))).or_insert_with(|| {
                queue.push(merged);
                queue.len() - 1
            })
        };
        let mut node = node(&merged);
        node.items = merged.is("array").then(|| position(inliner.field(&merged.schemas("items"))));
        let branches =
            Vec::from_iter(merged.listed().into_iter().take(MAX_NODES).map(|it| inliner.field(&[it])));
        let properties = [&merged].into_iter().chain(&branches).flat_map(MergedSchema::properties);
        for (key, sources) in properties.take(MAX_NODES + 1) {
            node.properties.entry(key.into()).or_insert_with(|| position(inliner.field(&sources)));
            bytes += NODE_BYTES + key.len();
        }
        bytes +=
            [&node.name, &node.prefix, &node.namespace].into_iter().flatten().map(String::len).sum::<usize>();
        nodes.push(node);
        if queue.len() > MAX_NODES || bytes > 2 * MAX_NODES * NODE_BYTES {
            return None;
        }
    }
    inliner.keep(bytes);
    nodes[0] = Node { name: Some(name.into()), place: NodeKind::Element, ..std::mem::take(&mut nodes[0]) };
    Some(Layout(nodes))
}

/// `nodeType` is from OpenAPI 3.2. Earlier documents mark text content with `x-text`.
fn node(merged: &MergedSchema<'_>) -> Node {
    let xml = merged.get("xml");
    let (text, kind) = (|key| xml.get(key).text().map(String::from), xml.get("nodeType").text());
    let place = if xml.get("attribute").is_true() || kind == Some("attribute") {
        NodeKind::Attribute
    } else if xml.get("x-text").is_true() || matches!(kind, Some("text" | "cdata")) {
        NodeKind::Text
    } else {
        NodeKind::Element
    };
    let is_wrapped = xml.get("wrapped").is_true() || kind == Some("element");
    let [name, prefix, namespace] = ["name", "prefix", "namespace"].map(text);
    Node { name, prefix, namespace, place, is_wrapped, ..Node::default() }
}

/// Makes `layout` serialize the `body` argument, which then also accepts a whole XML document as a string.
pub(super) fn bind(body: &mut Argument, layout: Layout) -> Binding {
    let mut schema = body.schema.take().unwrap_or_default();
    match schema.get("type").and_then(|kind| kind.as_str()) {
        Some(kind) if ["anyOf", "allOf", "enum", "const"].iter().all(|it| !schema.contains_key(*it)) => {
            schema.insert("type".into(), json!([kind, "string"]));
        }
        _ => schema = Schema::from_iter([("anyOf".into(), json!([schema, {"type": "string"}]))]),
    }
    let what = body.description.take().map(|text| text + "\n").unwrap_or_default();
    body.description = Some(what + "It is sent as XML. A string is sent as it is, as the whole document.");
    body.schema = Some(schema);
    Binding(Kind::Xml { argument: body.name.clone(), layout }.into())
}
