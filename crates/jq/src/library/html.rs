//! The functions that read web pages: `css` and `formdata`.

use std::rc::Rc;

use indexmap::IndexMap;
use jaq_core::ValT as _;
use outrigger_formats::html::{self, ControlKind, Document, Element, Selector};

use crate::value::{Error, Object, Result, Text, Value};

/// The elements that match `selector` in a page, in an element that `css` gave, or in an array of either.
pub(super) fn css(input: &Value, selector: &str) -> Result {
    let selector = Selector::parse(selector).map_err(Error::str)?;
    let shape = Object::from_iter(["text", "attributes", "html"].map(|key| (key.into(), Value::Null)));
    let (mut found, mut attributes) = (Vec::new(), Rc::default());
    for item in one_or_many(input) {
        let document = parse(item)?;
        let elements = Vec::from_iter(document.select(&selector));
        let (markup, ranges) = html::markup(&elements);
        let markup = Text::from(String::from_utf8(markup).map_err(Error::str)?);
        for (element, range) in elements.iter().zip(ranges) {
            attributes = attributes_of(element, attributes);
            let values =
                [element.text().into(), Value::Object(attributes.clone()), markup.part(range).into()];
            found.push(shape.with_values(values.into()).into());
        }
    }
    Ok(found.into_iter().collect())
}

/// The elements of one selector are mostly alike, so each shares what it can with the one `before` it.
fn attributes_of(element: &Element<'_>, before: Rc<Object>) -> Rc<Object> {
    let names = || element.attributes().map(|(name, _)| Text::from(&*name));
    let values = Vec::from_iter(element.attributes().map(|(_, value)| Value::from(&*value)));
    match names().eq(before.keys().cloned()) {
        true if values == before.values() => before,
        true => before.with_values(values).into(),
        false => Rc::new(names().zip(values).collect()),
    }
}

/// The fields that a browser would submit for one element that `css` gave. A repeated name has an array.
pub(super) fn form_data(input: &Value) -> Result {
    let form = match one_or_many(input) {
        [form] => parse(form)?,
        all => return Err(Error::str(format_args!("formdata needs one form, and was given {}", all.len()))),
    };
    let mut fields = IndexMap::<String, Vec<String>>::new();
    for control in form.scope().controls() {
        if control.kind != ControlKind::Button && !control.values.is_empty() {
            fields.entry(control.name).or_default().extend(control.values);
        }
    }
    Value::from_map(fields.into_iter().map(|(name, values)| match <[String; 1]>::try_from(values) {
        Ok([value]) => (name.into(), value.into()),
        Err(values) => (name.into(), values.into_iter().map(Value::from).collect()),
    }))
}

fn one_or_many(input: &Value) -> &[Value] {
    input.items().unwrap_or(std::slice::from_ref(input))
}

fn parse(item: &Value) -> Result<Document> {
    let of_element = if let Value::Object(members) = item { members.get(&"html".into()) } else { None };
    let markup = of_element.unwrap_or(item);
    let markup = markup.text().map_err(|_| markup.not("HTML, or an element that css gave"))?;
    let document = if of_element.is_some() { Document::of_element(markup) } else { Document::parse(markup) };
    if document.is_whole { Ok(document) } else { Err(Error::str("the page is too complex for css to read")) }
}
