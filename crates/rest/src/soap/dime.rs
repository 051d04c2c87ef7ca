//! Splits an `application/dime` answer, in which Axis and .NET's WSE send an envelope with attachments.

use super::parts::{MAX_PARTS, Part};

const VERSION: u8 = 1;
const ENDS_MESSAGE: u8 = 0b10;
const IS_CONTINUED: u8 = 0b01;

/// Returns the record that holds the envelope, and the attachments.
pub fn split(mut body: &[u8]) -> Result<(Part<'_>, Vec<Part<'_>>), String> {
    let (mut parts, mut continues) = (Vec::<Part>::new(), false);
    while parts.len() <= MAX_PARTS {
        let (flags, part) = record(&mut body).ok_or("its DIME body is not valid, or is cut short")?;
        match parts.last_mut().filter(|_| continues) {
            Some(last) => last.body.to_mut().extend_from_slice(&part.body),
            None => parts.push(part),
        }
        if flags & ENDS_MESSAGE != 0 {
            return Ok((parts.remove(0), parts));
        }
        continues = flags & IS_CONTINUED != 0;
    }
    Err(format!("it has more than {MAX_PARTS} parts"))
}

/// Takes one record, with its flags, off the start of `body`.
fn record<'a>(body: &mut &'a [u8]) -> Option<(u8, Part<'a>)> {
    let head = body.split_off(..12).filter(|head| head[0] >> 3 == VERSION)?;
    // Each field is padded to a multiple of four bytes.
    let mut field = |length: &[u8]| {
        let length = length.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
        body.split_off(..length.checked_next_multiple_of(4)?).map(|padded| &padded[..length])
    };
    let [_options, id, kind, data] = [2..4, 4..6, 6..8, 8..12].map(|length| field(&head[length]));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let part = Part { id: text(id?), content_type: text(kind?), body: data?.into(), ..Part::default() };
    Some((head[0], part))
}
