//! Writes a value as YAML.

use serde_json::Value;

/// Writes YAML with JSON scalars, which all YAML versions read alike and which keep a number's digits.
pub fn write(value: &Value, depth: usize, text: &mut String) {
    const MAX_LINE: usize = 90;
    let (flow, indent) = (flow(value, word, quoted), "  ".repeat(depth));
    match value {
        Value::Object(members) if flow.len() > MAX_LINE => {
            for (place, (key, value)) in members.iter().enumerate() {
                let start =
                    if place == 0 && text.ends_with(" -") { " ".into() } else { format!("\n{indent}") };
                *text += &format!("{start}{}:", word(key));
                write(value, depth + 1, text);
            }
        }
        Value::Array(items) if flow.len() > MAX_LINE => items.iter().for_each(|item| {
            *text += &format!("\n{indent}-");
            write(item, depth + 1, text);
        }),
        _ => *text += &format!(" {flow}"),
    }
}

/// Formats `value` in flow style, on one line, with the given formats for its keys and its other strings.
pub fn flow(value: &Value, key: fn(&str) -> String, string: fn(&str) -> String) -> String {
    let nested = |value| flow(value, key, string);
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(nested)).join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(name, value)| format!("{}: {}", key(name), nested(value)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        scalar => scalar.to_string(),
    }
}

pub fn quoted(text: &str) -> String {
    escape_json(&Value::from(text).to_string())
}

/// Escapes the characters that JSON leaves as they are, but that YAML reads as line breaks or rejects.
pub fn escape_json(json: &str) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    json.chars().map(escape).collect()
}

/// Whether YAML 1.1, which kubectl follows, may read the unquoted `word` as a boolean or null.
pub fn is_keyword(word: &str) -> bool {
    ["y", "n", "yes", "no", "on", "off", "true", "false", "null"].contains(&&*word.to_lowercase())
}

/// `key` as a string, with quotes only if it needs them.
pub fn word(key: &str) -> String {
    let is_word = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    if is_word && !is_keyword(key) { key.into() } else { quoted(key) }
}
