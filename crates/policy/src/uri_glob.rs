//! Matches a grant's glob against a resource's URI.
//!
//! Servers may percent-decode, resolve `..`, drop fragments, and take the first or the last of a repeated
//! parameter. A URI matches only if it would match under each of these interpretations.

use wildmatch::WildMatch;

use super::uri::{Uri, before, decode, parameter_name};

#[derive(Debug, PartialEq)]
pub struct UriGlob {
    text: String,
    written: WildMatch,
    decoded: WildMatch,
    /// The part before the query, in a glob such as `tickets://open?team=red`.
    before_query: Option<WildMatch>,
    /// The query parameters that the glob names, each with a glob for its allowed values.
    parameters: Vec<(String, WildMatch)>,
}

impl UriGlob {
    pub fn new(text: &str) -> Self {
        let first_name = text.split_once('=').and_then(|(before, _)| before.rsplit_once('?'));
        let before_query = first_name.filter(|(_, name)| !name.contains('/'));
        let parameters = text.split(['&', ';']).filter_map(|pair| {
            let (before, value) = pair.split_once('=')?;
            let name = before.rsplit(['*', '?']).next().filter(|name| !name.is_empty())?;
            Some((parameter_name(name), WildMatch::new(&decode(value))))
        });
        Self {
            text: text.into(),
            written: WildMatch::new(text),
            decoded: WildMatch::new(&decode(text)),
            before_query: before_query.map(|(it, _)| WildMatch::new(it)),
            parameters: parameters.collect(),
        }
    }

    pub fn matches(&self, uri: &str) -> bool {
        let kept = if self.text.contains('#') { uri } else { before(uri, '#') };
        uri == self.text
            || (self.written.matches(uri)
                && !Uri::new(uri).is_ambiguous()
                && [uri, kept].into_iter().all(|uri| self.matches_text(uri) && self.allows_query(uri)))
    }

    fn matches_text(&self, text: &str) -> bool {
        self.written.matches(text) && self.decoded.matches(&decode(text))
    }

    fn allows_query(&self, uri: &str) -> bool {
        let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
        match &self.before_query {
            Some(glob) => glob.matches(path) && self.allows_parameters(query),
            None if self.matches_text(path) => true,
            // The query must not satisfy a glob that is meant for the path, as `secret?.md` would for `*.md`.
            None => self.text.contains(['?', '=']) && self.allows_parameters(query),
        }
    }

    /// Each parameter that the glob names must be present, with an allowed value in every occurrence.
    fn allows_parameters(&self, query: &str) -> bool {
        let pairs = query.split(['&', ';']).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let given: Vec<_> = pairs.map(|(name, value)| (parameter_name(name), decode(value))).collect();
        self.parameters.iter().all(|(name, _)| {
            // PHP and Rails read `team[]` and `team[0]` as `team`.
            let is_it = |other: &str| {
                other.strip_prefix(name.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
            };
            let is_allowed = |value: &str| {
                self.parameters.iter().any(|(other, glob)| other == name && glob.matches(value))
            };
            let mut values = given.iter().filter(|(other, _)| is_it(other)).peekable();
            values.peek().is_some() && values.all(|(_, value)| is_allowed(value))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_only_what_every_server_would_read_as_granted() {
        let red = "tickets://open?team=red&*";
        for (glob, uri, expected) in [
            (red, "tickets://open?team=red&limit=5", true),
            (red, "tickets://open?team=red&tag=a&tag=b&teams=x", true),
            (red, "tickets://open?team=red&team=blue", false),
            (red, "tickets://open?team=red&TEAM=blue", false),
            (red, "tickets://open?team=red&%74eam=blue", false),
            (red, "tickets://open?team=red&team%5B%5D=blue", false),
            (red, "tickets://open?team=red&a=1;team=blue", false),
            (red, "tickets://open?team=red&a=1#&team=blue", false),
            (red, "tickets://open?team=red&team", false),
            (red, "tickets://open#team=red&", false),
            (red, "tickets://open/team=red&", false),
            ("tickets://open?*team=red*", "tickets://open?limit=5&team=red", true),
            ("tickets://open?*team=red*", "tickets://open?note=team=red", false),
            ("tickets://*team=red*", "tickets://open?team=red&team=blue", false),
            ("tickets://open?team=*", "tickets://open?team=a&team=b", true),
            ("tickets://open?*", "tickets://open?team=a", true),
            ("files://get?path=public/*", "files://get?path=public/../private", false),
            ("s3://logs/year=2024/*", "s3://logs/year=2024/a?v=1", true),
            ("kb://public/*", "kb://public/a%20b/v1..2?x=1#top", true),
            ("kb://public/*", "kb://public/../private", false),
            ("kb://public/*", "kb://public/%2E%2e%2fprivate", false),
            ("kb://public/*", "kb://public/%252e%252e/private", false),
            ("kb://public/*", "kb://PUBLIC/a", false),
            ("kb://public/*", "kb://public//etc/passwd", false),
            ("kb://*/notes", "kb://./notes", false),
            ("kb://doc/*20", "kb://doc/secret%20", false),
            ("file:///*.md", "file:///a.md", true),
            ("file:///*.md", "file:///key?.md", false),
            ("file:///*.md", "file:///key#.md", false),
            ("file:///*.md", "file:///key%00.md", false),
        ] {
            assert_eq!(UriGlob::new(glob).matches(uri), expected, "{glob} {uri}");
        }
    }
}
