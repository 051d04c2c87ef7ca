//! Matches URIs against the reversible subset of RFC 6570 templates: `{name}`, `{+name}` and a trailing
//! `{?name,other}`.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

#[derive(Debug)]
pub struct UriTemplate {
    prefix: String,
    variables: Vec<Variable>,
    query: Vec<String>,
}

#[derive(Debug)]
struct Variable {
    name: String,
    crosses_slashes: bool,
    /// The literal text after it.
    suffix: String,
}

impl UriTemplate {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let prefix = pieces.next().unwrap_or_default();
        let scheme = prefix.split_once(':').map_or("", |(scheme, _)| scheme);
        if url::Url::parse(&format!("{scheme}://host")).is_err() || text.contains(char::is_whitespace) {
            return Err(format!("{text:?} is not a URI such as tickets://recent"));
        }
        let mut template = Self { prefix: prefix.into(), variables: Vec::new(), query: Vec::new() };
        for piece in pieces {
            let (expression, suffix) = piece.split_once('}').ok_or("has a '{' that is never closed")?;
            let follows_variable = template.variables.last().is_some_and(|last| last.suffix.is_empty());
            match expression.strip_prefix('?') {
                _ if !template.query.is_empty() => return Err("{?name} must come last".into()),
                Some(_) if !suffix.is_empty() => return Err("{?name} must come last".into()),
                Some(names) => template.query = names.split(',').map(String::from).collect(),
                None if follows_variable => return Err("two variables need some text between them".into()),
                None => template.variables.push(Variable {
                    name: expression.strip_prefix('+').unwrap_or(expression).into(),
                    crosses_slashes: expression.starts_with('+'),
                    suffix: suffix.into(),
                }),
            }
        }
        let mut seen = HashSet::new();
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        if let Some(name) = template.variables().find(|name| !is_name(name) || !seen.insert(*name)) {
            return Err(format!(
                "{name:?} is repeated, or is not written as {{name}}, {{+name}} or {{?name}}"
            ));
        }
        Ok(template)
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(|variable| &variable.name).chain(&self.query).map(String::as_str)
    }

    pub fn matches(&self, uri: &str) -> Option<Map<String, Value>> {
        let (uri, query) = uri.split_once('?').filter(|_| !self.query.is_empty()).unwrap_or((uri, ""));
        let decode = |text| percent_decode_str(text).decode_utf8().ok().map(Value::from);
        let mut rest = uri.strip_prefix(&self.prefix)?;
        let mut values = Map::new();
        for (index, variable) in self.variables.iter().enumerate() {
            let value;
            (value, rest) = match index + 1 == self.variables.len() {
                true => (rest.strip_suffix(&variable.suffix)?, ""),
                false => rest.split_once(&variable.suffix)?,
            };
            if value.is_empty() || (!variable.crosses_slashes && value.contains(['/', '?', '#'])) {
                return None;
            }
            values.insert(variable.name.clone(), decode(value)?);
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=')?;
            // Servers disagree on which value of a repeated parameter counts.
            let name = self.query.iter().find(|known| *known == name && !values.contains_key(name))?;
            values.insert(name.clone(), decode(value)?);
        }
        rest.is_empty().then_some(values)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_variables_back() {
        for (template, uri, expected) in [
            ("tickets://recent", "tickets://recent", json!({})),
            ("tickets://recent", "tickets://recent/more", json!(null)),
            ("kb://articles/{id}", "kb://articles/a%2Fb%20c", json!({"id": "a/b c"})),
            ("kb://articles/{id}", "kb://articles/a/b", json!(null)),
            ("kb://articles/{id}", "kb://articles/", json!(null)),
            ("kb://{space}/{id}.md", "kb://hr/v1.2.md", json!({"space": "hr", "id": "v1.2"})),
            ("file:///{+path}", "file:///a/b.txt", json!({"path": "a/b.txt"})),
            ("tickets://open{?team,limit}", "tickets://open?limit=5", json!({"limit": "5"})),
            ("tickets://open{?team}", "tickets://open?admin=1", json!(null)),
            ("tickets://open{?team}", "tickets://open?team=a&team=b", json!(null)),
        ] {
            let found = UriTemplate::parse(template).unwrap().matches(uri);
            assert_eq!(json!(found), expected, "{template} {uri}");
        }
    }

    #[test]
    fn rejects_templates_that_cannot_be_read_back() {
        for template in
            ["recent", "kb://{id", "kb://{a}{b}", "kb://{a}/{a}", "kb://{#a}", "kb://x{?a}/y", "kb://{}"]
        {
            assert!(UriTemplate::parse(template).is_err(), "{template}");
        }
    }
}
