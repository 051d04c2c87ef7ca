//! Finds what kubectl would read differently. It follows YAML 1.1, where `no` is false and `010` is 8.

use std::fmt;

use super::{
    Node,
    scalar::{self, Plain},
};

/// A place in a file that means one thing here and another after `kubectl apply`.
#[derive(Debug)]
pub struct Ambiguity {
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) kind: Kind,
}

#[derive(Debug)]
pub(super) enum Kind {
    Scalar {
        text: String,
        is_key: bool,
        meaning: String,
    },
    /// A scalar whose text is not shown, because its document may hold secrets.
    Hidden,
    /// A `<<` that merges in a key which the mapping has already set.
    LateMerge,
}

impl fmt::Display for Ambiguity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: ", self.line, self.column)?;
        match &self.kind {
            Kind::Scalar { text, is_key: true, meaning } => {
                write!(f, "quote the key {text}, which kubectl reads as {meaning}")
            }
            Kind::Scalar { text, meaning, .. } => {
                write!(f, "quote {text}, which kubectl reads as {meaning}; if that is meant, write it so")
            }
            Kind::Hidden => f.write_str("quote this, since kubectl reads it as a boolean or another number"),
            Kind::LateMerge => f.write_str("put << first, since kubectl lets it replace the keys above it"),
        }
    }
}

/// Keeps the ambiguities only for the kinds that Outrigger reads, and hides values that may be secret.
/// Other kinds are read by kubectl alone, so a workload's `defaultMode: 0644` needs no warning.
pub(super) fn worth_telling(document: &Node, mut found: Vec<Ambiguity>) -> Vec<Ambiguity> {
    match &*document.get("kind").text().unwrap_or("list").to_ascii_lowercase() {
        "mcpconnection" | "configmap" => {}
        "secret" | "list" | "mcpconnectionlist" => {
            let values = found.iter_mut().filter(|it| matches!(it.kind, Kind::Scalar { is_key: false, .. }));
            values.for_each(|it| it.kind = Kind::Hidden);
        }
        _ => found.clear(),
    }
    found
}

/// How kubectl's reading of the unquoted `text` differs, if it does.
pub(super) fn difference(text: &str, is_key: bool) -> Option<Kind> {
    let meaning = match (resolve(text), scalar::resolve(text)) {
        (Plain::Text, Plain::Number(_)) if !is_key => "text".into(),
        (Plain::Text, _) => return None,
        // Outrigger keeps a key as written. kubectl resolves it like a value, then formats it as a string.
        (Plain::Null, _) if is_key => "null".into(),
        (Plain::Bool(flag), _) if is_key && flag.to_string() != text => flag.to_string(),
        (Plain::Number(number), _) if is_key && !is_kept_as_key(text, &number) => number,
        _ if is_key => return None,
        (Plain::Bool(flag), Plain::Text) => flag.to_string(),
        (Plain::Number(number), Plain::Text) => number,
        // kubectl rounds an integer that does not fit in 64 bits.
        (Plain::Number(number), Plain::Number(own)) if !own.contains(['.', 'e', 'E']) && own != number => {
            Some(number).filter(|_| own != "-0")?
        }
        _ => return None,
    };
    Some(Kind::Scalar { text: crate::excerpt(text, 60).into(), is_key, meaning })
}

/// Whether kubectl leaves a numeric key as written. It converts a fractional key through a 32-bit float.
fn is_kept_as_key(text: &str, number: &str) -> bool {
    let is_short = |float: f32| (1e-4..1e6).contains(&float.abs()) && float.to_string() == text;
    number == text && (integer(text).is_some() || text.parse().is_ok_and(is_short))
}

fn resolve(text: &str) -> Plain {
    let is_among = |words: &str| words.split(' ').any(|word| word == text);
    if is_among("y Y yes Yes YES on On ON true True TRUE") {
        Plain::Bool(true)
    } else if is_among("n N no No NO off Off OFF false False FALSE") {
        Plain::Bool(false)
    } else if is_among(" ~ null Null NULL") {
        Plain::Null
    } else if is_among(".inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF .nan .NaN .NAN") {
        Plain::Number("a number that JSON cannot hold".into())
    } else {
        number(text).map_or(Plain::Text, Plain::Number)
    }
}

fn number(text: &str) -> Option<String> {
    let digits = match text.chars().next()? {
        '+' | '-' | '0'..='9' => text.replace('_', ""),
        '.' if !text.contains("._") && !text.ends_with('_') => text.replace('_', ""),
        _ => return None,
    };
    let float = || digits.parse::<f64>().ok().filter(|float| float.is_finite());
    integer(&digits).map(|it| it.to_string()).or_else(|| float().map(|it| it.to_string()))
}

/// Parses a 64-bit integer as Go does, where a leading `0` means octal.
fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let prefixes = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes.iter().find_map(|(prefix, radix)| {
        Some((unsigned.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, *radix))
    })?;
    let sign = if text.starts_with('-') { "-" } else { "+" };
    i64::from_str_radix(&format!("{sign}{digits}"), radix).ok()
}
