//! Holds the scanner to what quick-xml makes of the same document, well formed or not.

use outrigger_testing::seeded;
use proptest::{collection::vec, prelude::*, sample::Index};
use quick_xml::events::attributes::Attribute;

use super::*;
use crate::xml::text::attribute_value;

#[derive(Debug, PartialEq)]
enum Step {
    Text(String),
    Start { name: String, local: String },
    Attribute { name: String, raw: String },
    End,
}

/// The steps of a document, or the message of its first error.
type Steps = Result<Vec<Step>, String>;

fn by_scanner(document: &str) -> Steps {
    let (mut scanner, mut steps) = (Scanner::new(document), Vec::new());
    let mut scan = || loop {
        let (text, tag) = scanner.next()?;
        steps.push(Step::Text(text.into()));
        match tag {
            Tag::Start(tag) => {
                steps.push(Step::Start { name: tag.name.into(), local: tag.local.into() });
                for attribute in tag.attributes().filter(|_| tag.has_attributes()) {
                    let (name, raw) = attribute?;
                    steps.push(Step::Attribute { name: name.into(), raw: raw.into() });
                }
            }
            Tag::End => steps.push(Step::End),
            Tag::Eof => return Ok(()),
        }
    };
    scan().map(|()| steps).map_err(|cause| scanner.error(cause).to_string())
}

fn by_quick_xml(document: &str) -> Steps {
    let (mut reader, mut steps, mut text) = (reader(document), Vec::new(), String::new());
    let mut scan = || loop {
        let event = reader.read_event()?;
        if matches!(event, Event::Start(_) | Event::End(_) | Event::Eof) {
            steps.push(Step::Text(std::mem::take(&mut text)));
        }
        match event {
            Event::Start(tag) => {
                let (name, local) = (tag.name().into_inner(), tag.local_name().into_inner());
                steps.push(Step::Start { name: name.into(), local: local.into() });
                for attribute in tag.attributes().with_checks(false) {
                    let Attribute { key, value } = attribute.map_err(quick_xml::Error::from)?;
                    steps.push(Step::Attribute { name: key.into_inner().into(), raw: value.into() });
                }
            }
            Event::End(_) => steps.push(Step::End),
            Event::Eof => return Ok(()),
            Event::Text(part) => text += &part.xml10_content(),
            Event::CData(part) => text += &part.xml10_content(),
            Event::GeneralRef(name) => text += &resolve(&name)?,
            _ => {}
        }
    };
    let scanned = scan().map(|()| steps);
    scanned.map_err(|cause| Error { position: reader.buffer_position() as usize, cause }.to_string())
}

/// quick-xml finds the references. Their meaning is ours, since we allow more characters than it does.
fn resolve(name: &str) -> Result<String, Cause> {
    let reference = format!("&{name};");
    let value = attribute_value(&reference)?;
    let is_resolved = !value.ends_with(';') || value == ";";
    if is_resolved { Ok(value.into()) } else { Err(Cause::Entity(name.into())) }
}

fn element() -> impl Strategy<Value = String> {
    let text = r#"[a >'"\t\r\né;\]]{0,12}|& |&(amp|lt|#13|#xE9);|<!--[a<>]{0,3}-->|<\?p <a>\?>"#;
    let leaf = prop_oneof![3 => text, 1 => r"<!\[CDATA\[[a<&\r\n\]]{0,5}\]\]>"];
    leaf.prop_recursive(4, 30, 4, |content| {
        let name = "(p:|é:|:)?(a|b-1|東|aVeryLongName|a:b)";
        let attributes = r#"([ \n](p:)?[a-c] ?= ?('[a>"/&]{0,9}'|"[a>'/&]{0,9}")){0,2} ?"#;
        (name, attributes, vec(content, 0..4), "[ \n]?").prop_map(|(name, attributes, content, space)| {
            match content.concat().as_str() {
                "" => format!("<{name}{attributes}/>"),
                content => format!("<{name}{attributes}>{content}</{name}{space}>"),
            }
        })
    })
}

/// A document, in which a few characters may have been replaced with bits of markup.
fn document() -> impl Strategy<Value = String> {
    let prolog = r"\x{feff}?(<\?xml version='1\.0'\?>\r\n)?(<!DOCTYPE a \[<!ENTITY e '<a>'>\]>)?";
    let markup = r#"[<>/'"=&;:!? \r\x00\x0c]{0,2}|</a>|<!--|<!\[CDATA\[|<!DOCTYPE|&e;"#;
    let damage = vec((any::<Index>(), 0..3_usize, markup), 0..3);
    (prolog, element(), damage).prop_map(|(prolog, element, damage)| {
        let mut document = prolog + &element;
        for (place, length, markup) in damage {
            let start = document.floor_char_boundary(place.index(document.len() + 1));
            document.replace_range(start..document.floor_char_boundary(start + length), &markup);
        }
        document
    })
}

#[test]
fn gives_the_tags_text_and_errors_that_quick_xml_gives() {
    let checked = seeded(3000).run(&document(), |document| {
        prop_assert_eq!(by_scanner(&document), by_quick_xml(&document));
        Ok(())
    });
    checked.unwrap();
}
