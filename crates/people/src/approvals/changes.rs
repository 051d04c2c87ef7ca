//! Sets a call's arguments beside the fields of the record that it changes.

use outrigger_formats::{case, printable};
use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct Row {
    pub name: String,
    /// The record's field of the same name, if it has one.
    pub before: Option<String>,
    pub value: String,
}

/// A row for each member of `object`. An object within it, such as a request's whole body, gets a row for each of
/// its own members if any of them is in one of `records`.
pub fn rows(object: &Value, records: &[&Value]) -> Vec<Row> {
    let mut all = Vec::new();
    match object {
        Value::Object(_) => add_members(&mut all, "", object, records),
        other => all.push(Row { name: String::new(), before: None, value: shown(other) }),
    }
    all
}

fn add_members(rows: &mut Vec<Row>, path: &str, object: &Value, records: &[&Value]) {
    for (name, value) in object.as_object().into_iter().flatten() {
        let (before, name) = (field(records, name), format!("{path}{}", printable(name)));
        let within = before.as_ref().map_or(records, std::slice::from_ref);
        match value.as_object().is_some_and(|it| it.keys().any(|name| field(within, name).is_some())) {
            true => add_members(rows, &format!("{name}."), value, within),
            false => rows.push(Row { name, before: before.map(shown), value: shown(value) }),
        }
    }
}

fn field<'a>(records: &[&'a Value], name: &str) -> Option<&'a Value> {
    let alike = |record: &'a Value| record.as_object()?.iter().find(|it| case::eq(it.0, name)).map(|it| it.1);
    records.iter().find_map(|record| record.get(name).or_else(|| alike(record)))
}

/// As JSON, so that `"7"` differs from `7` and no value can pose as part of the page.
fn shown(value: &Value) -> String {
    Vec::from_iter(format!("{value:#}").lines().map(printable)).join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn matches_arguments_to_fields_at_any_depth() {
        let record = json!({"Status": "paid", "address": {"city": "Bonn"}, "total": 5});
        let arguments = json!({"status": "void", "body": {"total": 6, "note": "a\u{202e}b"}, "address": {"city": "Köln"}, "tags": {}});
        let all = rows(&arguments, &[&record]);
        let all = Vec::from_iter(all.iter().map(|it| (&*it.name, it.before.as_deref(), &*it.value)));
        let expected = [
            ("status", Some(r#""paid""#), r#""void""#),
            ("body.total", Some("5"), "6"),
            ("body.note", None, r#""a\u{202e}b""#),
            ("address.city", Some(r#""Bonn""#), r#""Köln""#),
            ("tags", None, "{}"),
        ];
        assert_eq!(all, expected);
    }
}
