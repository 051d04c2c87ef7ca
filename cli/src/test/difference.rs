//! Describes the differences between an expected and an actual JSON value.

use outrigger_formats::excerpt;
use serde_json::{Number, Value};

const MAX_LINES: usize = 20;

/// A line for each difference. An object may have more fields than `expected`, and null matches an absent one.
pub fn between(root: &str, expected: &Value, found: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    compare(root, expected, Some(found), &mut lines);
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES).len();
        lines.push(format!("and {more} more differences"));
    }
    lines
}

fn compare(path: &str, expected: &Value, found: Option<&Value>, lines: &mut Vec<String>) {
    match (expected, found) {
        (Value::Object(expected), Some(Value::Object(found))) => {
            for (key, expected) in expected {
                compare(&format!("{path}.{key}"), expected, found.get(key), lines);
            }
        }
        (Value::Array(expected), Some(Value::Array(found))) => {
            if expected.len() != found.len() {
                let all = shown(&found.clone().into());
                lines.push(format!("{path}: expected {} items, got {}: {all}", expected.len(), found.len()));
            }
            for (index, (expected, found)) in expected.iter().zip(found).enumerate() {
                compare(&format!("{path}[{index}]"), expected, Some(found), lines);
            }
        }
        (Value::Number(expected), Some(Value::Number(found))) if is_same_number(expected, found) => {}
        (Value::Null, None) => {}
        (_, Some(found)) if expected == found => {}
        (Value::String(expected), Some(Value::String(found))) => {
            // Show long strings from just before their first difference.
            let same = expected.chars().zip(found.chars()).take_while(|(a, b)| a == b).count();
            let skipped = if same > 100 { same - 20 } else { 0 };
            let [expected, found] =
                [expected, found].map(|text| shown(&String::from_iter(text.chars().skip(skipped)).into()));
            let from = if skipped > 0 { format!(" from character {}", skipped + 1) } else { String::new() };
            lines.push(format!("{path}{from}: expected {expected}, got {found}"));
        }
        (_, Some(found)) => lines.push(format!("{path}: expected {}, got {}", shown(expected), shown(found))),
        (_, None) => lines.push(format!("{path}: expected {}, but it is absent", shown(expected))),
    }
}

/// Compares numbers by value: 1.50 equals 1.5, but two long ids that round to the same float differ.
fn is_same_number(a: &Number, b: &Number) -> bool {
    let is_short = |number: &Number| {
        number.as_str().trim_end_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).count() <= 15
    };
    a == b || (is_short(a) && is_short(b) && a.as_f64().is_some() && a.as_f64() == b.as_f64())
}

fn shown(value: &Value) -> String {
    excerpt(&value.to_string(), 300).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_each_place_that_differs() {
        for (expected, found, lines) in [
            (r#"{"a":1.50,"gone":null}"#, r#"{"a":1.5,"more":2}"#, ""),
            (r#"{"a":[{"b":1}]}"#, r#"{"a":[{"b":"1"}]}"#, r#"result.a[0].b: expected 1, got "1""#),
            (r#"{"a":null}"#, r#"{"a":0}"#, "result.a: expected null, got 0"),
            (r#"{"a":1}"#, "{}", "result.a: expected 1, but it is absent"),
            ("[]", "[1]", "result: expected 0 items, got 1: [1]"),
            ("{}", "[]", "result: expected {}, got []"),
            (
                "9007199254740993",
                "9007199254740992",
                "result: expected 9007199254740993, got 9007199254740992",
            ),
        ] {
            let [expected, found] = [expected, found].map(|json| serde_json::from_str(json).unwrap());
            assert_eq!(between("result", &expected, &found).join("\n"), lines);
        }
    }
}
