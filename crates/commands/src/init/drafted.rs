//! Writes a manifest whose tools were drafted from recorded requests.

use outrigger_import::draft::Draft;
use serde_json::Value;

use super::manifest::{Frame, one_line, url_lines};

pub fn write(draft: &Draft) -> String {
    let upstream = match &draft.origin {
        Some(origin) => url_lines(origin),
        None => {
            "    # Where the service listens. The recording does not say.\n    url: http://127.0.0.1:8080\n"
                .into()
        }
    };
    let frame = Frame::new(draft.title.as_deref());
    let mut tools: String = draft.notes.iter().map(|note| format!("  # {}\n", one_line(note))).collect();
    tools += "  # Remove the tools that the model should not have, and describe the others.\n  tools:\n";
    for tool in &draft.tools {
        for (index, (key, value)) in tool.as_object().into_iter().flatten().enumerate() {
            tools += if index == 0 { "    - " } else { "      " };
            tools += &match value.as_array() {
                Some(items) => {
                    items.iter().fold(format!("{key}:\n"), |text, it| text + "        - " + &flow(it) + "\n")
                }
                None => format!("{key}: {}\n", flow(value)),
            };
        }
    }
    frame.around(&upstream, draft.credential.as_ref(), &tools)
}

/// Formats `value` in YAML flow style, on one line, so that YAML 1.1 and 1.2 read it alike.
fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| format!("{}: {}", string(key), flow(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

fn string(text: &str) -> String {
    let is_keyword =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null"].contains(&&*text.to_lowercase());
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    if is_word && !is_keyword {
        return text.into();
    }
    // JSON leaves these characters unescaped, but YAML reads them as line breaks or rejects them.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    Value::from(text).to_string().chars().map(escape).collect()
}
