//! Reads the text and the attribute values of a document.
//!
//! Characters that XML forbids, such as `&#0;`, are read like any other. Servers copy them from their
//! databases, and one of them must not cost the whole answer.

use std::borrow::Cow;

use quick_xml::{Reader, escape::resolve_xml_entity, events::Event};

use super::error::Cause;

/// The longest name between `&` and `;` that is taken for a reference in an attribute.
const MAX_NAME_BYTES: usize = 32;

/// A reader that reports `<a/>` as a start and an end, and takes a stray `&` as text.
pub(crate) fn reader(text: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    reader
}

/// Appends the text, CDATA or reference in `event`. Any other event, such as a comment, adds nothing.
#[inline]
pub(super) fn push_text(text: &mut String, event: Event, reader: &mut Reader<&[u8]>) -> Result<(), Cause> {
    match event {
        Event::Text(part) => text.push_str(&part.xml10_content()),
        Event::CData(part) => text.push_str(&part.xml10_content()),
        Event::GeneralRef(name) => {
            let taken = push_reference(text, &name, reader.get_ref())?;
            if taken > 0 {
                reader.read_event()?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// An attribute's value, with its references resolved and its line breaks and tabs as spaces.
pub(super) fn attribute_value(raw: &str) -> Result<Cow<'_, str>, Cause> {
    let next = |text: &str| text.bytes().position(|byte| matches!(byte, b'&' | b'\t' | b'\n' | b'\r'));
    if next(raw).is_none() {
        return Ok(raw.into());
    }
    let (mut value, mut rest) = (String::new(), raw);
    while let Some(at) = next(rest) {
        value.push_str(&rest[..at]);
        rest = &rest[at..];
        rest = match leading_reference(rest.as_bytes()) {
            Some((name, after)) => {
                let taken = push_reference(&mut value, name, after)?;
                &rest[rest.len() - after.len() + taken..]
            }
            None => {
                value.push(if rest.starts_with('&') { '&' } else { ' ' });
                rest.strip_prefix("\r\n").unwrap_or(&rest[1..])
            }
        };
    }
    Ok((value + rest).into())
}

/// Appends what `&name;` stands for. Returns how many bytes of `after` belong to the same character, since
/// old Java serializers write the two halves of a surrogate pair as two references.
fn push_reference(text: &mut String, name: &str, after: &[u8]) -> Result<usize, Cause> {
    let Some(code) = code_point(name) else {
        text.push_str(resolve_xml_entity(name).ok_or_else(|| Cause::Entity(name.into()))?);
        return Ok(0);
    };
    let pair = || {
        let (name, rest) = leading_reference(after)?;
        let halves = [u16::try_from(code).ok()?, u16::try_from(code_point(name)?).ok()?];
        Some((char::decode_utf16(halves).next()?.ok()?, after.len() - rest.len()))
    };
    let alone = char::from_u32(code).map(|character| (character, 0));
    let (character, taken) = alone.or_else(pair).unwrap_or((char::REPLACEMENT_CHARACTER, 0));
    text.push(character);
    Ok(taken)
}

/// The name of the reference at the start of `text`, and what follows the reference.
fn leading_reference(text: &[u8]) -> Option<(&str, &[u8])> {
    let text = text.strip_prefix(b"&")?;
    let end = text.iter().take(MAX_NAME_BYTES).position(|it| !it.is_ascii_alphanumeric() && *it != b'#')?;
    Some((str::from_utf8(&text[..end]).ok()?, text[end..].strip_prefix(b";")?))
}

fn code_point(name: &str) -> Option<u32> {
    let digits = name.strip_prefix('#')?;
    digits.strip_prefix(['x', 'X']).map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
}
