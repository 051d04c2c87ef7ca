use outrigger_testing::seeded;
use proptest::{collection::vec, prelude::*, sample::select};
use serde::de::IgnoredAny;

use super::*;

fn any_value() -> impl Strategy<Value = Value> {
    let text = r#"["\\/\x00-\x20a-c{\[,:é😀]{0,20}"#;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((text, inner), 0..4).prop_map(Value::from_iter)
        ]
    })
}

/// `original` with a few bytes replaced or removed.
fn damaged(original: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![any::<u8>(), select(original.as_bytes())];
    vec((0..original.len() - 4, proptest::option::of(byte)), 0..4).prop_map(move |edits| {
        let mut bytes = original.as_bytes().to_vec();
        for (at, byte) in edits {
            bytes.splice(at..=at, byte);
        }
        bytes
    })
}

const SOME_JSON: &str =
    r#"{"a": [1, -0.5e+3, true, null, {}], "b\u00e9": "x\n\ud83d\ude00 é", "c": false}    "#;
const SOME_XML: &str =
    r#"<?xml version="1.0" encoding="utf-8"?><!DOCTYPE a><a b="&lt;"><c/><c>é&#33;<![CDATA[x]]></c></a>"#;
const SOME_CSV: &str = "sep=,\r\na,\"b \"\"é\"\"\",\r\n1,\"2\n3\",4\r\n";

#[test]
fn writes_json_as_serde_does() {
    let checked = seeded(500).run(&any_value(), |value| {
        let (compact, pretty) = (format!("{value}"), format!("{value:#}"));
        prop_assert_eq!(json::compact(&pretty), Ok(compact.clone()));
        prop_assert_eq!(json::indent(&compact), Some(pretty));
        prop_assert_eq!(json::string(&compact), Value::from(compact).to_string());
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn accepts_the_json_that_serde_does() {
    let checked = seeded(5000).run(&damaged(SOME_JSON), |bytes| {
        let text = String::from_utf8_lossy(&bytes);
        let compact = json::compact(&text);
        prop_assert_eq!(compact.is_ok(), serde_json::from_str::<IgnoredAny>(&text).is_ok());
        if let Ok(value) = serde_json::from_str::<Value>(&text) {
            prop_assert_eq!(serde_json::from_str::<Value>(&compact?)?, value);
        }
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn any_body_gives_valid_json_or_text() {
    let shaping = shaping(json!({"pretty": true}));
    let types = select(vec![JSON, "text/xml", "text/csv", "text/plain; charset=utf-16", "", "a"]);
    let bodies =
        prop_oneof![damaged(SOME_JSON), damaged(SOME_XML), damaged(SOME_CSV), vec(any::<u8>(), 0..40)];
    let checked = seeded(10_000).run(&(select(vec![200, 500]), types, bodies), |(status, kind, body)| {
        let outcome =
            shaping.shape(&reply(status, kind, body), &Map::new(), &InProcess).now_or_never().unwrap();
        prop_assert_eq!(outcome.is_error(), status == 500);
        if let Content::Text { text, mime } = &outcome.content
            && mime == JSON
        {
            serde_json::from_str::<Value>(text)?;
        }
        outcome.cut(7);
        Ok(())
    });
    checked.unwrap();
}
