use outrigger_testing::yaml;
use serde_json::{Value, json};

use crate::testing::tool;

fn definition(fields: &str) -> Value {
    tool(&format!("tools: [{{name: t, {fields}}}]")).unwrap().definition()
}

#[test]
fn a_pattern_that_is_not_published_is_still_enforced() {
    let (letters, plain) = ("{type: string, pattern: '^\\p{L}+$'}", json!({"type": "string"}));
    let output = format!("{{type: object, properties: {{a: {letters}}}}}");
    let spec = format!(
        "tools: [{{name: t, request: {{path: /x}}, arguments: [{{name: a, schema: {letters}}}], outputSchema: {output}}}]"
    );
    let tool = tool(&spec).unwrap();
    let definition = tool.definition();
    assert_eq!(definition["inputSchema"]["properties"]["a"], plain);
    assert_eq!(definition["outputSchema"]["properties"]["a"], plain);
    let passes =
        |text: &str| tool.operation.input.validate([("a".into(), text.into())].into_iter().collect()).is_ok();
    assert!(passes("zoë") && !passes("z0ë"));
}

#[test]
fn shows_null_only_where_it_is_sent() {
    let nullable = "{type: [string, 'null'], enum: [a, null]}";
    for (content_type, place, written, published) in [
        ("json", "query", nullable, "{type: string, enum: [a]}"),
        ("form", "body", nullable, "{type: string, enum: [a]}"),
        ("json", "body", nullable, nullable),
        ("json", "header", "{anyOf: [{type: integer}, {type: 'null'}], default: null}", "{type: integer}"),
        ("json", "query", "{enum: [1, null]}", "{type: integer, enum: [1]}"),
    ] {
        let request = format!("{{method: POST, path: /x, contentType: {content_type}}}");
        let tool = definition(&format!(
            "request: {request}, arguments: [{{name: a, type: any, in: {place}, schema: {written}}}]"
        ));
        assert_eq!(tool["inputSchema"]["properties"]["a"], yaml::<Value>(published), "{place} {written}");
    }
}

#[test]
fn only_a_post_claims_to_be_additive() {
    let destroys = |method| {
        definition(&format!("request: {{method: {method}, path: /x}}"))["annotations"]["destructiveHint"]
            == true
    };
    assert_eq!(["GET", "POST", "PUT", "PATCH", "DELETE"].map(destroys), [false, false, true, true, true]);
}

#[test]
fn a_tool_sees_converted_arguments_and_may_ignore_unknown_ones() {
    let tools = "tools: [{name: t, request: {path: /x}, arguments: [{name: id, type: integer, required: true}, \
        {name: state, schema: {enum: [open]}}, {name: limit, type: integer, default: 5}, {name: note}]}]";
    let validate = |settings: &str, given: Value| {
        let tool = tool(&format!("{{{tools}, {settings}}}")).unwrap();
        let valid = tool.operation.input.validate(serde_json::from_value(given).unwrap());
        valid.map(|valid| Value::from((*valid).clone())).map_err(|invalid| invalid.0)
    };
    let blanks = json!({"id": "2e1", "state": "", "limit": "", "note": ""});
    assert_eq!(validate("", blanks), Ok(json!({"id": 20, "limit": 5, "note": ""})));
    assert_eq!(validate("", json!({"id": ""})).unwrap_err(), [r#"id: the value is not of type "integer""#]);
    assert!(validate("", json!({"id": "1e999999999"})).unwrap_err()[0].contains("400 digits"));

    let extra = json!({"id": 1, "toolCallId": "c1"});
    assert!(validate("", extra.clone()).is_err());
    assert_eq!(validate("unknownArguments: ignore", extra), Ok(json!({"id": 1, "limit": 5})));
}
