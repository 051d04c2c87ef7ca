use super::*;

fn accepted(schema: &str, value: &str) -> Option<String> {
    let value = serde_json::from_str(value).unwrap();
    let converted = Schema::new(&yaml(schema), true).accept(&value, &mut Budget::default()).ok()?;
    Some(converted.unwrap_or(value).to_string())
}

#[test]
fn takes_the_one_clear_meaning() {
    let object = "{type: object, required: [r], properties: {n: {type: integer}, r: {type: integer}, s: {type: string}}}";
    let tagged = "{oneOf: [{properties: {k: {const: 1}, v: {type: string, pattern: x}}}, \
                  {properties: {k: {const: 2}, v: {type: boolean}}}]}";
    for (schema, sent, expected) in [
        ("{type: integer}", r#""42""#, "42"),
        ("{type: integer}", r#""9223372036854775807""#, "9223372036854775807"),
        ("{type: number}", r#""-1.50""#, "-1.50"),
        ("{type: boolean}", r#""True""#, "true"),
        ("{type: string}", "12345678901234567890", r#""12345678901234567890""#),
        ("{type: string}", "2.0", r#""2.0""#),
        ("{enum: [1, 2]}", r#""2""#, "2"),
        ("{enum: ['true']}", "true", r#""true""#),
        ("{type: array, items: {type: integer}}", r#""[1, \"2\"]""#, "[1,2]"),
        (object, r#""{\"r\": \"1\", \"n\": \"\", \"s\": \"\"}""#, r#"{"r":1,"s":""}"#),
        (object, r#"{"n": null, "r": 1}"#, r#"{"r":1}"#),
        (
            "{anyOf: [{type: 'null'}, {$ref: '#/$defs/n'}], $defs: {n: {allOf: [{type: integer}]}}}",
            r#""7""#,
            "7",
        ),
        ("{additionalProperties: {type: boolean}}", r#"{"a": "false"}"#, r#"{"a":false}"#),
        ("{if: {required: [a]}, then: {properties: {a: {type: integer}}}}", r#"{"a": "1"}"#, r#"{"a":1}"#),
        (tagged, r#"{"v": "true", "k": "2"}"#, r#"{"v":true,"k":2}"#),
        // What the schema accepts stays as it was sent.
        ("{type: [string, integer]}", r#""42""#, r#""42""#),
        (
            "{items: {anyOf: [{type: integer}, {type: string, maxLength: 1}]}}",
            r#"["1", "12"]"#,
            r#"["1",12]"#,
        ),
        ("{}", r#""[1]""#, r#""[1]""#),
    ] {
        assert_eq!(accepted(schema, sent).as_deref(), Some(expected), "{schema} {sent}");
    }
    for (schema, sent) in [
        ("{type: integer}", r#""4x""#),
        ("{type: integer}", r#""4.5""#),
        ("{type: integer}", r#""1,000""#),
        ("{type: number}", r#""NaN""#),
        ("{type: boolean}", r#""1""#),
        ("{type: array}", r#""[1""#),
        ("{type: array}", r#""{}""#),
        ("{type: string}", "{}"),
        ("{items: {type: integer}}", r#"[""]"#),
        (object, r#"{"r": ""}"#),
        ("{oneOf: [{type: integer}, {type: number}, {type: string}]}", "1"),
    ] {
        assert_eq!(accepted(schema, sent), None, "{schema} {sent}");
    }
}

#[test]
fn json_text_cannot_hold_more_than_a_request_could() {
    let text = |count| Value::from(format!("[{}0]", "0,".repeat(count))).to_string();
    assert!(accepted("{type: array}", &text(49_000)).is_some());
    assert!(accepted("{type: array}", &text(1_000_000)).is_none());
}
