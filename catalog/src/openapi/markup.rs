//! Shows the model the elements of an XML body, which it then writes itself.

use super::{schema::Inliner, shape::Shape};
use crate::{document::Node, excerpt};

const MAX_LEVELS: usize = 6;
/// No element is started past this.
const MAX_BYTES: usize = 4000;

/// Such as `<Pet id="integer"><name>string</name></Pet>`, if the root element's name is known.
pub(super) fn outline<'d>(shape: &Shape<'d>, inliner: &mut Inliner<'d>) -> Option<String> {
    let referred = || shape.get("$ref").text()?.rsplit('/').next();
    let root = shape.get("xml").get("name").text().or_else(referred).filter(|_| shape.is("object"))?;
    let mut writer = Writer { inliner, text: String::new() };
    writer.element(root, shape, 0);
    Some(writer.text)
}

struct Writer<'a, 'd> {
    inliner: &'a mut Inliner<'d>,
    text: String,
}

impl<'d> Writer<'_, 'd> {
    fn element(&mut self, name: &str, shape: &Shape<'d>, level: usize) {
        if level > MAX_LEVELS || self.text.len() > MAX_BYTES {
            return;
        }
        let xml = shape.get("xml");
        if shape.is("array") && !xml.get("wrapped").is_true() {
            return self.item(name, shape, level);
        }
        let tag = qualified(xml, name);
        self.text.extend(["<", &tag]);
        if let Some(namespace) = xml.get("namespace").text() {
            let prefix = xml.get("prefix").text().map(|prefix| format!(":{prefix}")).unwrap_or_default();
            self.text += &excerpt(&format!(" xmlns{prefix}=\"{namespace}\""), 300);
        }
        let properties = shape.properties().into_iter().take(100);
        let (attributes, children): (Vec<_>, Vec<_>) = properties
            .map(|(name, sources)| (name, self.inliner.field(&sources)))
            .filter(|(_, property)| !property.is_read_only())
            .partition(|(_, property)| property.get("xml").get("attribute").is_true());
        for (name, attribute) in attributes {
            self.text +=
                &format!(" {}=\"{}\"", qualified(attribute.get("xml"), name), attribute.types().join("|"));
        }
        self.text.push('>');
        match &shape.types()[..] {
            ["array"] => self.item(name, shape, level),
            ["object"] => children.iter().for_each(|(name, child)| self.element(name, child, level + 1)),
            scalar => self.text += &scalar.join("|"),
        }
        self.text.extend(["</", &tag, ">"]);
    }

    fn item(&mut self, name: &str, array: &Shape<'d>, level: usize) {
        let item = self.inliner.field(&array.schemas("items"));
        self.element(name, &item, level + 1);
        self.text.push('…');
    }
}

fn qualified(xml: &Node, name: &str) -> String {
    let name = xml.get("name").text().unwrap_or(name);
    let prefix =
        xml.get("prefix").text().map(|prefix| format!("{}:", excerpt(prefix, 100))).unwrap_or_default();
    prefix + &excerpt(name, 100)
}
