//! Writes a value as YAML.

use serde_json::Value;

/// Writes YAML with JSON scalars, which all YAML versions read alike and which keep a number's digits.
pub fn write(value: &Value, depth: usize, text: &mut String) {
    const MAX_LINE: usize = 90;
    let (flow, indent) = (flow(value), "  ".repeat(depth));
    match value {
        Value::Object(members) if flow.len() > MAX_LINE => {
            for (place, (key, value)) in members.iter().enumerate() {
                let start =
                    if place == 0 && text.ends_with(" -") { " ".into() } else { format!("\n{indent}") };
                *text += &format!("{start}{}:", key_text(key));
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

fn flow(value: &Value) -> String {
    match value {
        Value::Object(members) => format!(
            "{{{}}}",
            Vec::from_iter(members.iter().map(|(key, value)| format!("{}: {}", key_text(key), flow(value))))
                .join(", ")
        ),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        scalar => scalar.to_string().chars().fold(String::new(), |mut text, c| {
            // JSON allows these characters unescaped in a string, and YAML does not.
            match c {
                '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                    text += &format!("\\u{:04x}", c as u32)
                }
                _ => text.push(c),
            }
            text
        }),
    }
}

fn key_text(key: &str) -> String {
    let is_word = key.starts_with(|c: char| c.is_ascii_alphabetic())
        && key.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b));
    let is_keyword =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null"].contains(&&*key.to_lowercase());
    if is_word && !is_keyword { key.into() } else { flow(&key.into()) }
}
