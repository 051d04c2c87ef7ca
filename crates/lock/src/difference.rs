//! Finds the places where two JSON objects differ, and describes each for a person.

use serde_json::{Map, Value};

/// One line for each difference. Values are shown whole, since a harmful sentence can be anywhere in a text.
pub fn between(before: &Map<String, Value>, now: &Map<String, Value>) -> Vec<String> {
    let mut lines = Vec::new();
    members(&[], before, now, &mut lines);
    lines
}

fn members(path: &[&str], before: &Map<String, Value>, now: &Map<String, Value>, lines: &mut Vec<String>) {
    for key in before.keys().chain(now.keys().filter(|key| !before.contains_key(*key))) {
        values(&[path, &[key]].concat(), before.get(key), now.get(key), lines);
    }
}

fn values(path: &[&str], before: Option<&Value>, now: Option<&Value>, lines: &mut Vec<String>) {
    match (before, now) {
        (Some(Value::Object(before)), Some(Value::Object(now))) => members(path, before, now, lines),
        (Some(Value::Array(before)), Some(Value::Array(now)))
            if before.len() == now.len() && before.iter().all(Value::is_object) =>
        {
            for (index, (before, now)) in before.iter().zip(now).enumerate() {
                values(&[path, &[&index.to_string()]].concat(), Some(before), Some(now), lines);
            }
        }
        _ if before == now => {}
        (Some(before), Some(now)) => lines.push(format!("{} was {before}, and is now {now}", label(path))),
        (None, Some(now)) => lines.push(format!("{} is new: {now}", label(path))),
        (_, None) => lines.push(format!("{} has gone", label(path))),
    }
}

fn label(path: &[&str]) -> String {
    match path {
        ["inputSchema", "properties", rest @ ..] | ["arguments", rest @ ..] if !rest.is_empty() => {
            format!("argument {}", rest.join("."))
        }
        ["inputSchema", "required"] => "the list of required arguments".into(),
        _ => path.join("."),
    }
}
