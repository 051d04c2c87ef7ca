//! Normalizes framework-specific path templates to plain `{name}` placeholders.

use super::SkipReason;

pub(super) struct Template<'d> {
    /// The path, and the fixed part of its query.
    pub text: String,
    pub placeholders: Vec<Placeholder<'d>>,
    /// The query parameter and placeholder names of each `?key={name}` in the path.
    pub in_query: Vec<(&'d str, &'d str)>,
}

pub(super) struct Placeholder<'d> {
    /// The original text between the braces, such as `id:[0-9]+`.
    pub written: &'d str,
    pub name: &'d str,
}

impl Placeholder<'_> {
    /// Whether its value may hold slashes, as in `{+a}`, `{*a}`, `{a+}`, `{a=shelves/*}` and `{a:.*}`.
    pub fn spans_segments(&self) -> bool {
        let (name, pattern) = self.written.split_once([':', '=']).unwrap_or((self.written, ""));
        name.starts_with(['+', '*'])
            || name.ends_with('+')
            || matches!(pattern.trim(), ".*" | ".+" | "**" | "path")
            || (pattern.contains('/') && !pattern.contains('['))
    }
}

impl<'d> Template<'d> {
    /// A `#fragment` is dropped, since documents use it only to make a key of `paths` unique.
    pub fn parse(base: &str, path: &'d str) -> Result<Self, SkipReason> {
        let mut template = Self { text: format!("{base}/"), placeholders: Vec::new(), in_query: Vec::new() };
        let path = path.trim();
        let mut rest = path.strip_prefix('/').unwrap_or(path);
        loop {
            let (literal, tail) = rest.split_at(rest.find(['{', '}', '?', '#']).unwrap_or(rest.len()));
            template.text += literal;
            match tail.chars().next() {
                Some('{') => rest = template.take_placeholder(tail)?,
                Some('}') => return Err(SkipReason::Path),
                Some('?') => break template.add_fixed_query(&tail[1..]),
                _ => break,
            }
        }
        Ok(template)
    }

    /// Adds the placeholder that `text` starts with, and returns what follows it.
    fn take_placeholder(&mut self, text: &'d str) -> Result<&'d str, SkipReason> {
        let mut open = 0;
        let closes = |c| {
            open += i32::from(c == '{') - i32::from(c == '}');
            open == 0
        };
        let end = text.find(closes).ok_or(SkipReason::Path)?;
        let written = &text[1..end];
        // Skip RFC 6570's `{?page,size}`, which only repeats the declared query parameters.
        if !written.starts_with(['?', '&']) {
            let name = written.split([':', '=']).next().unwrap_or_default();
            let name = name.trim_matches(['{', '}', '*', '+', '?', ' ']);
            self.text.extend(["{", name, "}"]);
            self.placeholders.push(Placeholder { written, name });
        }
        Ok(&text[end + 1..])
    }

    fn add_fixed_query(&mut self, query: &'d str) {
        let pairs = query.split('#').next().unwrap_or_default().split('&');
        self.in_query.extend(pairs.clone().filter_map(|pair| pair.strip_suffix('}')?.split_once("={")));
        let fixed = pairs.filter(|pair| !pair.is_empty() && !pair.contains(['{', '}']));
        for (index, pair) in fixed.enumerate() {
            self.text.push(if index == 0 { '?' } else { '&' });
            self.text += pair;
        }
    }

    pub fn has_place_for(&self, name: &str) -> bool {
        self.placeholders.iter().any(|it| it.name.eq_ignore_ascii_case(name) || it.written == name)
            || self.in_query.iter().any(|(_, placeholder)| *placeholder == name)
    }

    pub fn fixes_query(&self, name: &str) -> bool {
        let query = self.text.split_once('?').unwrap_or_default().1;
        form_urlencoded::parse(query.as_bytes()).any(|(fixed, _)| fixed == name)
    }
}
