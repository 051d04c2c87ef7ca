//! Normalizes resource URIs for both grants and rules.
//!
//! Servers differ in how they percent-decode, resolve dot segments, merge slashes and ignore case. A grant
//! must match under every interpretation, while a rule applies if it matches under any.

use percent_encoding::percent_decode_str;
use wildmatch::WildMatch;

/// Limits the work per URI, since a rule is matched against each query parameter separately.
const MAX_PARAMETERS: usize = 100;

pub struct Uri<'a> {
    text: &'a str,
    alias: Option<&'a str>,
    is_ambiguous: bool,
}

/// An entry of a rule's `resources`.
#[derive(Debug)]
pub(super) struct Pattern {
    pub written: WildMatch,
    spellings: Vec<WildMatch>,
    /// The prefix before the first wildcard, if the pattern is a URI and not a name.
    start: Option<String>,
}

/// Every way that a server might interpret one URI.
pub(super) struct Readings {
    spellings: Vec<String>,
    /// For a URI template, the prefix that all its expansions share, under each of its addresses.
    starts: Vec<String>,
}

impl<'a> Uri<'a> {
    pub fn new(text: &'a str) -> Self {
        let plain = unescaped(text).replace('\\', "/");
        let is_dots = |segment: &str| matches!(segment.trim(), "." | "..");
        let is_ambiguous = decode(&decode(text)).contains('\0')
            || plain.split(['/', '?', '#', ';', ':', '=', '&']).any(is_dots)
            || plain.replace(":///", ":/").replace("://", ":/").contains("//")
            || plain.matches(['&', ';']).count() >= MAX_PARAMETERS;
        Self { text, alias: None, is_ambiguous }
    }

    /// Adds a second address of the same resource. A rule that matches either one applies.
    pub fn with_alias(self, alias: Option<&'a str>) -> Self {
        Self { alias, ..self }
    }

    /// Whether the URI might resolve to another resource. It then matches every rule and no grant glob.
    pub fn is_ambiguous(&self) -> bool {
        self.is_ambiguous
    }

    /// Returns `None` if the URI is ambiguous.
    pub(super) fn readings(&self) -> Option<Readings> {
        if self.is_ambiguous {
            return None;
        }
        let (addresses, mut spellings) = ([self.text].into_iter().chain(self.alias), Vec::new());
        for text in addresses.clone().flat_map(|address| [address.to_owned(), unescaped(address)]) {
            let whole = before(&text, '#');
            let (path, query) = whole.split_once('?').unwrap_or((whole, ""));
            for path in [path.to_owned(), with_bare_hosts(path)] {
                let bare = canonical(&path);
                spellings
                    .extend([format!("{}/", bare.trim_end_matches('/')), bare.trim_end_matches('/').into()]);
                spellings.extend(parameters(query).map(|parameter| format!("{bare}?{parameter}")));
            }
            spellings.extend([text.as_str(), whole, path].map(|it| unescaped(it).to_lowercase()));
        }
        let starts = addresses.filter_map(|address| Some(canonical(address.split_once('{')?.0))).collect();
        Some(Readings { spellings, starts })
    }
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut spellings = vec![unescaped(text).to_lowercase(), canonical(text)];
        if let Some((path, query)) = text.split_once('?') {
            spellings.extend(parameters(query).map(|parameter| format!("{}?{parameter}", canonical(path))));
        }
        let fixed = text.split(['*', '?']).next().unwrap_or_default();
        Self {
            written: WildMatch::new_case_insensitive(text),
            spellings: spellings.iter().map(|it| WildMatch::new(it)).collect(),
            start: text.contains([':', '/']).then(|| canonical(fixed)),
        }
    }

    pub fn matches(&self, readings: &Readings) -> bool {
        let overlaps = |own: &String, other: &String| own.starts_with(other) || other.starts_with(own);
        self.start.as_ref().is_some_and(|own| readings.starts.iter().any(|other| overlaps(own, other)))
            || self.spellings.iter().any(|glob| readings.spellings.iter().any(|it| glob.matches(it)))
    }
}

/// Whether a server might treat `uri` as the `listed` URI, or as an expansion of it if it is a template.
pub fn may_resolve_to(listed: &str, uri: &str) -> bool {
    let bare = |uri| canonical(&with_bare_hosts(before(before(uri, '#'), '?')));
    match listed.split_once('{') {
        Some((start, _)) => bare(uri).starts_with(bare(start).trim_end_matches('/')),
        None => bare(uri).trim_end_matches('/') == bare(listed).trim_end_matches('/'),
    }
}

/// Normalizes a path as lenient servers do. Java drops a segment's `;x`, and Windows a trailing dot.
fn canonical(path: &str) -> String {
    let plain = unescaped(path).to_lowercase();
    let segments = plain.split(['/', '\\']).map(|it| before(it, ';').trim_end_matches(['.', ' ']));
    let path = Vec::from_iter(segments).join("/");
    Vec::from_iter(path.split(':').map(|part| part.trim_start_matches('/'))).join(":")
}

/// Strips the user, the port and a `file:` URI's host, also from the URI nested in a gateway's URI.
fn with_bare_hosts(path: &str) -> String {
    let mut parts = path.split("://");
    let mut bare = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (authority, rest) = part.split_at(part.find('/').unwrap_or(part.len()));
        let is_file = bare.as_bytes().last_chunk::<4>().is_some_and(|it| it.eq_ignore_ascii_case(b"file"));
        let host = before(authority.rsplit('@').next().unwrap_or_default(), ':');
        bare.extend(["://", if is_file { "" } else { host }, rest]);
    }
    bare
}

fn parameters(query: &str) -> impl Iterator<Item = String> {
    let pairs = query.split(['&', ';']).filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| {
        format!("{}={}", before(&parameter_name(name), '['), canonical(&value.replace('+', " ")))
    })
}

/// A parameter's name as lenient servers compare it.
pub(super) fn parameter_name(name: &str) -> String {
    unescaped(name).replace('+', " ").trim().replace(['.', ' '], "_").to_lowercase()
}

/// Some servers decode twice, and URL parsers drop tabs and line breaks.
fn unescaped(text: &str) -> String {
    decode(&decode(text)).replace(char::is_control, "")
}

pub(super) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub(super) fn before(text: &str, mark: char) -> &str {
    text.split_once(mark).map_or(text, |(before, _)| before)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(pattern: &str, uri: &str) -> bool {
        Uri::new(uri).readings().is_none_or(|readings| Pattern::new(pattern).matches(&readings))
    }

    #[test]
    fn no_spelling_gets_past_a_rule() {
        let spellings = "file:///data/hr/a file:///data/./hr/a file:///data//hr/a file:////data/hr/a file:/data/hr/a \
            file:///data/x/../hr/a FILE:///Data/HR/a file:///data/%68r/a file:///data%252Fhr/a file:///data\\hr\\a \
            file://localhost/data/hr/a file:///data/hr;x/a file:///data/hr./a file:///data/h%0Ar/a file:///data/hr \
            file:///data/{+path} file:///data/hr/{name}";
        for prefix in ["", "outrigger://files/"] {
            let covers = |uri: &str| covers(&format!("{prefix}file:///data/hr/*"), &format!("{prefix}{uri}"));
            spellings.split(' ').for_each(|uri| assert!(covers(uri), "{prefix}{uri}"));
            for other in
                ["file:///data/hrx/a", "file:///data/a?hr/", "file:///public/{+path}", "kb://data/hr/a"]
            {
                assert!(!covers(other), "{prefix}{other}");
            }
        }
        for (pattern, uri) in [
            ("https://wiki/hr/*", "https://ada@wiki:443/hr/a"),
            ("people://1", "people://1/?x=2#top"),
            ("file:///*.key", "file:///a%3Fb.key?x"),
            ("tickets://open?team=hr", "tickets://open?limit=1&Team[]=HR"),
        ] {
            assert!(covers(pattern, uri), "{pattern} {uri}");
        }
        assert!(!covers("tickets://open?team=hr", "tickets://open?team=red"));
    }
}
