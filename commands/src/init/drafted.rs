//! Writes a manifest whose tools were drafted from recorded requests.

use outrigger_import::draft::{Draft, Login};
use serde_json::{Value, json};

use super::manifest::{Frame, one_line, url_lines};
use crate::yaml;

/// A longer object gets a line for each member.
const MAX_FLOW_BYTES: usize = 100;

pub fn write(draft: &Draft) -> String {
    let unknown =
        "    # Where the service listens. The recording does not say.\n    url: http://127.0.0.1:8080\n";
    let frame = Frame::new(draft.title.as_deref());
    let mut upstream = draft.origin.as_ref().map_or(unknown.into(), url_lines);
    upstream.extend(draft.login.as_ref().map(|login| login_lines(login, &frame.name)));
    let mut tools: String = draft.notes.iter().map(|note| format!("  # {}\n", one_line(note))).collect();
    tools += "  # Remove the tools that the model should not have, and describe the others.\n";
    tools += &block(&json!({"tools": draft.tools}), "  ");
    frame.around(&upstream, draft.credential.as_ref(), &tools)
}

fn login_lines(login: &Login, name: &str) -> String {
    let auth = block(&json!({"auth": {"login": login.settings}}), "    ");
    if login.secrets.is_empty() {
        return auth;
    }
    let secrets =
        login.secrets.iter().map(|key| (key.clone(), json!({"name": format!("{name}-api"), "key": key})));
    let secrets = block(&json!({"secrets": Value::from_iter(secrets)}), "    ");
    format!("    # Create this Secret. The recorded values were not copied.\n{secrets}{auth}")
}

/// Writes an object with a line for each member, and for each argument.
fn block(object: &Value, indent: &str) -> String {
    let (flow, inner) = (|value| yaml::flow(value, string, string), format!("{indent}  "));
    let item = |item| match Value::get(item, "request").or(item.get("steps")) {
        Some(_) => format!("{inner}- {}", block(item, &format!("{inner}  ")).trim_start()),
        None => format!("{inner}- {}\n", flow(item)),
    };
    let member = |(key, value)| {
        let (key, line) = (string(String::as_str(key)), flow(value));
        match value {
            Value::Array(items) if items.iter().any(Value::is_object) => {
                format!("{indent}{key}:\n{}", String::from_iter(items.iter().map(item)))
            }
            Value::Object(_) if line.len() > MAX_FLOW_BYTES => {
                format!("{indent}{key}:\n{}", block(value, &inner))
            }
            _ => format!("{indent}{key}: {line}\n"),
        }
    };
    object.as_object().into_iter().flatten().map(member).collect()
}

/// Leaves a word or a path unquoted if YAML 1.1 and 1.2 both read it as a string.
fn string(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    let is_printable = text.bytes().all(|it| it == b' ' || it.is_ascii_graphic());
    match () {
        () if is_word && !yaml::is_keyword(text) => text.into(),
        // An expression is easier to edit without a backslash before each of its quotes.
        () if is_printable && text.contains('"') => format!("'{}'", text.replace('\'', "''")),
        () => yaml::quoted(text),
    }
}
