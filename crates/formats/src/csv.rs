//! Reads CSV as an array of objects keyed by the header. Every value stays a string.

mod quotes;

use std::collections::HashSet;

use self::quotes::Stray;
use crate::json::{self, MAX_BYTES};

const MAX_COLUMNS: usize = 16_384;

const STRAYS: &str = "Some CSV values are in columns that the header does not name, and have keys such as \
                      column_2. If that line is a title, response.skipRows says how many lines to skip.";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not valid CSV: {0}")]
    Syntax(#[from] csv::Error),
    #[error("its CSV header is separated by {0:?}, which response.delimiter must name")]
    OtherDelimiter(char),
    #[error("it ends within the {0} lines that response.skipRows skips")]
    NoHeader(u16),
    #[error("a stray quote in line {0} of its CSV would join values or rows")]
    StrayQuote(usize),
    #[error("a quote that is not escaped splits a value in line {0} of its CSV")]
    SplitValue(usize),
    #[error("its CSV has more than {MAX_COLUMNS} columns")]
    TooWide,
    #[error("its CSV rows make more than {MAX_BYTES} bytes of JSON")]
    TooLarge,
}

pub struct Table {
    pub json: String,
    /// The first line of a quoted value that may hold whole rows.
    pub joined: Option<usize>,
}

/// `configured` is `response.delimiter`, and `usual` the delimiter of the body's media type.
pub fn to_json(
    whole: &str,
    configured: Option<u8>,
    usual: u8,
    skip_rows: u16,
    notices: &mut Vec<impl From<String>>,
) -> Result<Table, Error> {
    let (text, chosen) = table(whole, configured, skip_rows).ok_or(Error::NoHeader(skip_rows))?;
    let (text, delimiter) = (text.as_bytes(), chosen.unwrap_or(usual));
    let line = |at: usize| line_at(whole.as_bytes(), whole.len() - text.len() + at);
    let mut reader = reader(text, delimiter);

    let header = reader.headers()?;
    if chosen.is_none()
        && header.len() == 1
        && let Some(other) = header[0].chars().find(|c| matches!(c, ';' | '\t' | '|'))
    {
        return Err(Error::OtherDelimiter(other));
    }
    let lost_quotes = match quotes::stray(text, delimiter) {
        Some(Stray::Joins(at)) => return Err(Error::StrayQuote(line(at))),
        Some(Stray::Within(at)) => Some(line(at)),
        None => None,
    };
    let mut joined = quotes::looks_joined(header, None, delimiter).then(|| line(0));
    let mut keys = Keys::default();
    header.iter().try_for_each(|name| keys.add(name))?;
    let columns = header.len();
    let mut has_strays = false;
    let mut other_delimiter = None;

    let mut output = String::from("[");
    let mut row = csv::StringRecord::new();
    while reader.read_record(&mut row)? {
        if columns > 1 && row.iter().all(|value| value.trim().is_empty()) {
            continue;
        }
        // With CRLF, a row's position is that of the LF before it.
        let own_line = || line(row.position().map_or(0, |start| start.byte() as usize) + 1);
        if lost_quotes.is_some() && row.len() > columns && row.as_slice().contains('"') {
            return Err(Error::SplitValue(own_line()));
        }
        if joined.is_none() && quotes::looks_joined(&row, Some(columns), delimiter) {
            joined = Some(own_line());
        }
        if columns == 1 && chosen.is_none() && output.len() == 1 {
            other_delimiter = row[0].chars().find(|c| matches!(c, ';' | '\t'));
        }
        (keys.columns.len()..row.len()).try_for_each(|_| keys.add(""))?;
        output.push_str(if output.len() == 1 { "{" } else { ",{" });
        let fields = keys.columns.iter().zip(&row).filter(|(key, value)| key.is_named || !value.is_empty());
        for (index, (key, value)) in fields.enumerate() {
            has_strays |= !key.is_named;
            output.extend([if index == 0 { "" } else { "," }, &key.json, ":"]);
            json::push_string(&mut output, value);
        }
        output.push('}');
        if output.len() > MAX_BYTES {
            return Err(Error::TooLarge);
        }
    }
    notices.extend(has_strays.then(|| STRAYS.to_owned().into()));
    notices.extend(other_delimiter.map(|other| {
        format!(
            "The CSV was read as one column, but its second row has {other:?} in it. If the first is a \
             title, set response.skipRows and response.delimiter."
        )
        .into()
    }));
    notices.extend(lost_quotes.map(|line| {
        format!("Some CSV values have lost quotes that were not escaped, first in line {line}.").into()
    }));
    Ok(Table { json: output + "]", joined })
}

/// The text up to the end of the header, and that of each row after it.
pub(crate) fn rows(
    whole: &str,
    configured: Option<u8>,
    usual: u8,
    skip_rows: u16,
) -> Option<(&str, impl Iterator<Item = &str>)> {
    let (text, chosen) = table(whole, configured, skip_rows)?;
    let (mut reader, mut row) = (reader(text.as_bytes(), chosen.unwrap_or(usual)), csv::ByteRecord::new());
    let position = |reader: &csv::Reader<_>| reader.position().byte() as usize;
    reader.byte_headers().ok()?;
    let head = whole.get(..whole.len() - text.len() + position(&reader))?;
    let rows = std::iter::from_fn(move || {
        let start = position(&reader);
        reader.read_byte_record(&mut row).ok()?.then(|| &text[start..position(&reader)])
    });
    Some((head, rows))
}

/// The text from the header on, and its delimiter if the spec or the text names one.
fn table(whole: &str, configured: Option<u8>, skip_rows: u16) -> Option<(&str, Option<u8>)> {
    let (announced, text) = announced_delimiter(whole);
    Some((after_lines(text, skip_rows)?.trim_start_matches(['\r', '\n']), configured.or(announced)))
}

fn reader(text: &[u8], delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(text)
}

/// The number of the line that has the byte at `offset`.
fn line_at(text: &[u8], offset: usize) -> usize {
    let breaks = memchr::memchr2_iter(b'\r', b'\n', text).take_while(|at| *at < offset);
    1 + breaks.filter(|at| !text[*at..].starts_with(b"\r\n")).count()
}

/// The text after the first `count` lines. Blank lines count, as they do in a spreadsheet.
fn after_lines(text: &str, count: u16) -> Option<&str> {
    let rest = (0..count).try_fold(text, |text, _| after_break(&text[text.find(['\r', '\n'])?..]))?;
    (count == 0 || !rest.trim().is_empty()).then_some(rest)
}

fn after_break(text: &str) -> Option<&str> {
    text.strip_prefix("\r\n").or_else(|| text.strip_prefix(['\r', '\n']))
}

/// Files made for Excel may open with a line such as `sep=;`.
fn announced_delimiter(text: &str) -> (Option<u8>, &str) {
    match text.as_bytes() {
        [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] => {
            (Some(*delimiter), after_break(&text[5..]).unwrap_or_default())
        }
        _ => (None, text),
    }
}

/// A key for each column. Unnamed and repeated columns get their position, so that no value is lost.
#[derive(Default)]
struct Keys {
    columns: Vec<Key>,
    taken: HashSet<String>,
}

struct Key {
    json: String,
    is_named: bool,
}

impl Keys {
    fn add(&mut self, name: &str) -> Result<(), Error> {
        let position = self.columns.len() + 1;
        if position > MAX_COLUMNS {
            return Err(Error::TooWide);
        }
        let mut key = match name.trim() {
            "" => format!("column_{position}"),
            name => name.to_owned(),
        };
        while !self.taken.insert(key.clone()) {
            key = format!("{key}_{position}");
        }
        self.columns.push(Key { json: json::string(&key), is_named: !name.trim().is_empty() });
        Ok(())
    }
}
