//! Parses a path segment that has OData keys or function parameters, such as `Lines(Order=7,Item='A')`.

pub(super) struct Keyed<'p> {
    /// The entity set or function.
    pub name: &'p str,
    pub keys: Vec<Key<'p>>,
}

pub(super) struct Key<'p> {
    pub name: Option<&'p str>,
    /// For a quoted literal, the type before its quote: `guid` in `guid'…'`, and nothing for a string.
    pub quoted_as: Option<&'p str>,
    /// As it was recorded, without the outer quotes.
    pub value: &'p str,
}

/// Undoes the escapes that some clients apply to OData's punctuation.
pub(super) fn unescaped(path: &str) -> String {
    let escapes =
        [("%27", "'"), ("%28", "("), ("%29", ")"), ("%2C", ","), ("%2c", ","), ("%3D", "="), ("%3d", "=")];
    escapes.iter().fold(path.into(), |path, (escape, sign)| path.replace(escape, sign))
}

/// The keyed segment at the start of `path`, and what follows it. A quoted key may hold slashes.
pub(super) fn keyed(path: &str) -> Option<(Keyed<'_>, &str)> {
    let (name, rest) = split_name(path);
    let mut rest = rest.strip_prefix('(').filter(|_| !name.is_empty())?;
    let mut keys = Vec::new();
    while !rest.starts_with(')') {
        let (key, after) = key(if keys.is_empty() { rest } else { rest.strip_prefix(',')? })?;
        keys.push(key);
        rest = after;
    }
    let rest = &rest[1..];
    (rest.is_empty() || rest.starts_with('/')).then_some((Keyed { name, keys }, rest))
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_.$%-".contains(c)).unwrap_or(text.len()))
}

fn key(text: &str) -> Option<(Key<'_>, &str)> {
    let text = text.trim_start_matches("%20").trim_start();
    let (name, rest) = split_name(text);
    let (name, text) = rest.strip_prefix('=').map_or((None, text), |rest| (Some(name), rest));
    let (kind, rest) = split_name(text);
    if let Some(inside) = rest.strip_prefix('\'') {
        let mut end = inside.find('\'')?;
        while inside[end..].starts_with("''") {
            end += 2 + inside[end + 2..].find('\'')?;
        }
        return Some((Key { name, quoted_as: Some(kind), value: &inside[..end] }, &inside[end + 1..]));
    }
    let (value, rest) = text.split_at(text.find([',', ')', '/'])?);
    // A word, as in `/wiki/Crate_(box)`, is no literal.
    let is_guid = value.len() == 36 && value.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let is_literal = name.is_some()
        || is_guid
        || value.contains(|c: char| c.is_ascii_digit())
        || value.starts_with(['@', '{', ':'])
        || matches!(value, "true" | "false" | "null");
    is_literal.then_some((Key { name, quoted_as: None, value }, rest))
}
