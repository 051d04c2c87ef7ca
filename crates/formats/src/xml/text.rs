//! Reads the text and the attribute values of a document.
//!
//! Characters that XML forbids, such as `&#0;`, are read like any other. Servers copy them from their
//! databases, and one of them must not cost the whole answer.

use std::borrow::Cow;

use quick_xml::{Reader, escape::resolve_xml_entity};

use super::{error::Cause, search::find};

/// The longest name between `&` and `;` that is taken for a reference in an attribute.
const MAX_NAME_BYTES: usize = 32;

/// A reader that reports `<a/>` as a start and an end, and takes a stray `&` as text.
pub(crate) fn reader(text: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    reader
}

/// Takes the text up to the next `<` from `rest`, and appends it with its references resolved.
pub(super) fn push_characters(text: &mut String, rest: &mut &str) -> Result<(), Cause> {
    loop {
        let (plain, special) = rest.split_at(find(rest.as_bytes(), *b"<&\r"));
        text.push_str(plain);
        if let Some(after) = special.strip_prefix('\r') {
            text.push('\n');
            *rest = after.strip_prefix('\n').unwrap_or(after);
        } else if let Some(after) = special.strip_prefix('&') {
            let (name, end) = after.split_at(find(after.as_bytes(), *b";&<"));
            *rest = end.strip_prefix(';').unwrap_or(after);
            if end.starts_with(';') {
                *rest = &rest[push_reference(text, name, rest.as_bytes())?..];
            } else {
                text.push('&');
            }
        } else {
            *rest = special;
            return Ok(());
        }
    }
}

/// An attribute's value, with its references resolved and its line breaks and tabs as spaces.
pub(super) fn attribute_value(raw: &str) -> Result<Cow<'_, str>, Cause> {
    let next = |text: &str| Some(find(text.as_bytes(), *b"&\t\n\r")).filter(|at| *at < text.len());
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
