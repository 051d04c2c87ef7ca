//! Finds stray quotes in CSV. The parser accepts any quote, and so joins the rows up to the next one.

use csv::StringRecord;

/// A quote that opens a value and does not close it as CSV demands, by its offset in the text.
pub(super) enum Stray {
    /// It takes in a delimiter or a line break, so values or rows are joined.
    Joins(usize),
    /// It stays within its value, as in `"Big" crate`, which only loses the quotes.
    Within(usize),
}

/// The first stray quote that joins values, or else the first of the others.
pub(super) fn stray(text: &[u8], delimiter: u8) -> Option<Stray> {
    let separates = |byte: &u8| [delimiter, b'\r', b'\n'].contains(byte);
    let (mut quotes, mut within) = (memchr::memchr_iter(b'"', text), None);
    while let Some(open) = quotes.find(|&at| at == 0 || separates(&text[at - 1])) {
        let close = loop {
            match quotes.next() {
                Some(at) if text.get(at + 1) == Some(&b'"') => drop(quotes.next()),
                Some(at) => break at,
                None => return Some(Stray::Joins(open)),
            }
        };
        let mut rest = text[close + 1..].iter().take_while(|byte| !separates(byte));
        if rest.any(|byte| !byte.is_ascii_whitespace()) {
            if text[open..close].iter().any(separates) {
                return Some(Stray::Joins(open));
            }
            within = within.or(Some(Stray::Within(open)));
        }
    }
    within
}

/// Whether most lines of `row` would be whole rows if its quotes were text. Two stray quotes can make valid
/// CSV, so this is the only sign of them. `columns` is `None` for the header.
pub(super) fn looks_joined(row: &StringRecord, columns: Option<usize>, delimiter: u8) -> bool {
    if memchr::memchr2(b'\r', b'\n', row.as_slice().as_bytes()).is_none() {
        return false;
    }
    let mut widths = vec![0];
    for value in row {
        let lines = Vec::from_iter(value.split(['\r', '\n']));
        for (index, line) in lines.iter().enumerate() {
            let inner = if lines.len() > 1 { line.matches(char::from(delimiter)).count() } else { 0 };
            match widths.last_mut() {
                Some(width) if index == 0 => *width += 1 + inner,
                _ if line.is_empty() && index + 1 < lines.len() => {}
                _ => widths.push(1 + inner),
            }
        }
    }
    let columns = columns.unwrap_or(widths[0]);
    columns > 1 && 2 * widths.iter().filter(|width| **width == columns).count() > widths.len()
}
