//! The `Mcp-Param-*` headers of revision 2026-07-28, which repeat the arguments marked with `x-mcp-header`.

use http::{HeaderMap, HeaderName};
use outrigger_formats::{excerpt, number};
use serde_json::{Number, Value};

use super::{code, era, error};

const MAX_HEADERS: usize = 64;

/// A tool's marked arguments, by their JSON pointers, each with its header.
#[derive(Debug, Default)]
pub struct Mirrored(Vec<(String, HeaderName)>);

impl Mirrored {
    /// Reads the marks of an input schema. One that is no header name, or repeats another, is ignored.
    pub fn of(schema: &Value) -> Self {
        let mut mirrored = Self::default();
        mirrored.find(schema, &mut Vec::new());
        mirrored
    }

    fn find<'a>(&mut self, schema: &'a Value, path: &mut Vec<&'a str>) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            path.push(name);
            let mark = property["x-mcp-header"].as_str().filter(|mark| !mark.is_empty());
            if let Some(Ok(header)) = mark.map(|mark| HeaderName::try_from(format!("mcp-param-{mark}")))
                && self.0.len() < MAX_HEADERS
                && self.0.iter().all(|(_, taken)| *taken != header)
            {
                let steps =
                    path.iter().map(|name| format!("/{}", name.replace('~', "~0").replace('/', "~1")));
                self.0.push((steps.collect(), header));
            }
            self.find(property, path);
            path.pop();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The headers to send with `arguments`.
    pub fn headers(&self, arguments: &Value) -> HeaderMap {
        let header = |(pointer, name): &(String, HeaderName)| {
            Some((name.clone(), era::header_value(&text(arguments.pointer(pointer)?)?)))
        };
        self.0.iter().filter_map(header).collect()
    }

    /// Checks a client's `headers` against its `arguments`. The error is the JSON-RPC response.
    pub fn check(&self, headers: &HeaderMap, arguments: &Value) -> Result<(), Value> {
        for (pointer, name) in &self.0 {
            let value = arguments.pointer(pointer).unwrap_or(&Value::Null);
            let fault = match (text(value), headers.contains_key(name), era::header_text(headers, name)) {
                (None, false, _) => continue,
                (None, true, _) => "must be left out when there is no value at",
                (Some(_), false, _) => "is missing; it must repeat",
                (Some(_), true, None) => "must be sent once, in ASCII or as =?base64?...?=, and repeat",
                (Some(expected), true, Some(sent)) => {
                    let sent =
                        if value.is_number() { sent.parse().ok().map(|it| decimal(&it)) } else { Some(sent) };
                    if sent == Some(expected) {
                        continue;
                    }
                    "does not match"
                }
            };
            let message = format!("the header {name} {fault} arguments{}", excerpt(pointer, 200));
            return Err(error(code::HEADER_MISMATCH, message));
        }
        Ok(())
    }
}

/// An argument as its header holds it, or `None` if it gets no header.
fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(value) => Some(value.to_string()),
        Value::Number(number) => Some(decimal(number)),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// One spelling for equal numbers, such as `42`, `42.0` and `4.2e1`.
fn decimal(number: &Number) -> String {
    match number::as_text(number) {
        Some(text) if text.contains('.') => text.trim_end_matches('0').trim_end_matches('.').into(),
        Some(text) => text,
        None => number.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use http::HeaderValue;
    use outrigger_formats::json::parse;
    use serde_json::json;

    use super::*;

    fn mirrored() -> Mirrored {
        let marked = |mark| json!({"x-mcp-header": mark});
        let inner = json!({"properties": {"a/b": marked("Deep")}});
        let all = json!({"v": marked("V"), "twin": marked("v"), "bad": marked("a b"), "none": marked(""), "in": inner});
        Mirrored::of(&json!({"properties": all}))
    }

    #[test]
    fn a_header_must_repeat_its_argument() {
        for (value, sent, is_right) in [
            (r#""eu""#, &["eu"][..], true),
            (r#""eu""#, &["=?base64?ZXU=?="], true),
            (r#""""#, &[""], true),
            (r#""é""#, &["=?base64?w6k=?="], true),
            (r#""=?BASE64?ZXU=?=""#, &["=?BASE64?ZXU=?="], true),
            (r#""=?base64?ZXU=""#, &["=?base64?ZXU="], true),
            ("42", &["42.0"], true),
            ("4.2e1", &["42"], true),
            ("100", &["100"], true),
            ("true", &["true"], true),
            ("null", &[], true),
            ("[1]", &[], true),
            (r#""eu""#, &[], false),
            (r#""""#, &[], false),
            (r#""eu""#, &["EU"], false),
            (r#""eu""#, &["eu", "eu"], false),
            (r#""eu""#, &["=?base64?ZXU?="], false),
            (r#""é""#, &["é"], false),
            (r#""42""#, &["42.0"], false),
            ("100", &["1"], false),
            ("42", &["0x2a"], false),
            ("9007199254740993", &["9007199254740992"], false),
            ("true", &["True"], false),
            ("null", &["null"], false),
        ] {
            let header = |it: &&str| {
                (HeaderName::from_static("mcp-param-v"), HeaderValue::from_bytes(it.as_bytes()).unwrap())
            };
            let arguments: Value = parse(&format!(r#"{{"v": {value}}}"#)).unwrap();
            let checked = mirrored().check(&sent.iter().map(header).collect(), &arguments);
            assert_eq!(checked.is_ok(), is_right, "{value} {sent:?}");
        }
    }

    #[test]
    fn sends_what_it_would_accept() {
        let text = r#"{"v": 1.0e3, "twin": 2, "bad": 3, "none": 4, "in": {"a/b": " x\n"}}"#;
        let arguments: Value = parse(text).unwrap();
        let headers = mirrored().headers(&arguments);
        assert_eq!(format!("{headers:?}"), r#"{"mcp-param-v": "1000", "mcp-param-deep": "=?base64?IHgK?="}"#);
        assert_eq!(mirrored().check(&headers, &arguments), Ok(()));
    }
}
