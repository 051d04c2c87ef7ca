use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    Admission, Entry, Lock, Survey, fingerprints,
    shape::{Sample, Shape},
};

/// A lock as the first release with locks wrote it. It must open in every later release.
const STORED: &str = r#"{
  "version": 1,
  "instructions": "Prices are in cents.",
  "tools": {
    "getOrder": {
      "request": {"method": "GET", "path": "/orders/{id}", "arguments": {"id": {"in": "path"}}},
      "definition": {
        "description": "Gets an order.",
        "inputSchema": {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
      },
      "answer": {"$": "object", "$.a%2Eb": "string or number", "$.lines": "array", "$.lines[]": "unknown"}
    }
  }
}"#;

fn taking(schema: Value) -> Entry {
    serde_json::from_value(json!({"request": {}, "definition": {"inputSchema": schema}})).unwrap()
}

fn lock_of(entry: &Entry) -> Lock {
    let mut lock = Lock::default();
    lock.insert("tool", entry);
    lock
}

#[test]
fn a_stored_lock_opens_whole() {
    let windows = format!("\u{feff}{}", STORED.replace('\n', "\r\n"));
    let gzipped = outrigger_formats::gzip::deflate(STORED.as_bytes()).unwrap();
    for file in [STORED.as_bytes(), windows.as_bytes(), &gzipped] {
        let written: Value = serde_json::from_str(&Lock::read(file).unwrap().write()).unwrap();
        assert_eq!(written, serde_json::from_str::<Value>(STORED).unwrap());
    }
}

#[test]
fn a_lock_that_is_cut_short_is_refused() {
    (0..STORED.len()).for_each(|end| assert!(Lock::read(&STORED.as_bytes()[..end]).is_err(), "{end}"));
}

#[test]
fn wording_and_order_are_told_from_the_contract() {
    let schema = json!({
        "properties": {"title": {"enum": ["a", "b"], "description": "Old."}, "n": {"default": {"title": "x"}}},
        "anyOf": [{"minProperties": 1}, {"maxProperties": 9}],
        "required": ["n", "title"],
    });
    let (entry, text) = (taking(schema.clone()), schema.to_string());
    let reworded = || Admission::AsLocked(entry.definition.clone());
    for (old, new, admission) in [
        (r#""a","b""#, r#""b","a""#, Admission::AsOffered),
        (r#""n","title""#, r#""title","n""#, Admission::AsOffered),
        (
            r#"minProperties":1},{"maxProperties":9"#,
            r#"maxProperties":9},{"minProperties":1"#,
            Admission::AsOffered,
        ),
        ("Old.", "New.", reworded()),
        (r#""description""#, r#""x-note""#, reworded()),
        (r#""description""#, r#""x-mcp-header""#, Admission::Withheld),
        (r#""a","b""#, r#""a","b","c""#, Admission::Withheld),
        (r#""x""#, r#""y""#, Admission::Withheld),
        (r#""n","title""#, r#""n""#, Admission::Withheld),
    ] {
        let now = taking(serde_json::from_str(&text.replace(old, new)).unwrap());
        let is_same = fingerprints::of(&now) == fingerprints::of(&entry);
        assert_eq!(is_same, admission == Admission::AsOffered, "{new}");
        assert_eq!(lock_of(&entry).judge("tool", &now).0, admission, "{new}");
    }
}

#[test]
fn an_output_schema_that_no_longer_holds_is_not_served() {
    let giving = |field: &str| {
        let mut entry = taking(json!({}));
        entry
            .definition
            .insert("outputSchema".into(), json!({"properties": {field: {}}, "required": [field]}));
        entry
    };
    let (admission, drift) = lock_of(&giving("total")).judge("tool", &giving("amount"));
    assert_eq!(admission, Admission::AsLocked(taking(json!({})).definition));
    let losses = drift.unwrap().losses(|_, field| vec![format!("a rule on {field}")]);
    assert_eq!(losses, ["answer field .total has gone, but is named by a rule on total"]);
}

#[test]
fn a_named_field_of_another_type_is_a_loss() {
    let giving = |kind: &str| {
        let mut entry = taking(json!({}));
        entry.definition.insert("outputSchema".into(), json!({"properties": {"total": {"type": kind}}}));
        entry
    };
    let drift = lock_of(&giving("number")).judge("tool", &giving("string")).1.unwrap();
    let losses = drift.losses(|_, _| vec!["a sum".into()]);
    assert_eq!(losses, ["answer field .total was number, and is now string, but is named by a sum"]);
    assert!(!drift.is_reworded);
}

#[test]
fn a_name_that_is_listed_twice_stays_withheld() {
    let (locked, changed) = (taking(json!({})), taking(json!({"required": ["key"]})));
    let mut survey = Survey::new(Some(Arc::new(lock_of(&locked))));
    assert_eq!(
        [&changed, &locked].map(|it| survey.admit("tool", it)),
        [Admission::Withheld, Admission::Withheld]
    );
}

#[test]
fn recursive_and_exploding_schemas_have_a_bounded_shape() {
    let level = |n: usize| {
        let fields =
            (0..20).map(|field| (format!("f{field}"), json!({"$ref": format!("#/$defs/{}", (n + 1) % 30)})));
        (n.to_string(), json!({"properties": Value::from_iter(fields), "allOf": [{"$ref": "#"}]}))
    };
    let shape =
        Shape::of_json_schema(&json!({"$ref": "#/$defs/0", "$defs": Value::from_iter((0..30).map(level))}));
    assert!((21..=2000).contains(&json!(shape).as_object().unwrap().len()));
}

#[test]
fn a_field_that_only_some_records_had_may_be_absent() {
    let sample = |value: Value| {
        let mut sample = Sample::default();
        sample.add(&value);
        sample
    };
    let findings = sample(json!([{"id": 1, "note": "x"}, {"id": 2}])).compare(&sample(json!([{"key": 3}])));
    assert_eq!(findings.faults, [".[].id has gone"]);
    assert_eq!(
        findings.notes,
        [".[].note is absent, as it was from some recorded records", ".[].key is new"]
    );
}

#[test]
fn a_change_to_many_tools_fits_in_an_event() {
    let many = |prefix: &str, digest: &str| {
        let names = (0..500).flat_map(|n| [format!("{prefix}{n}"), format!("kept{n}")]);
        names.map(|name| (name, digest.to_owned())).collect()
    };
    let message = fingerprints::describe_change(&many("old", "1"), &many("new", "2")).unwrap();
    assert!(message.len() <= 1024 && message.matches(" more").count() == 3, "{message}");
}
