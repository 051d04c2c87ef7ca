mod formats;
mod properties;
mod redirects;

use bytes::Bytes;
use futures::FutureExt;
use http::HeaderMap;
use outrigger_jq::InProcess;
use outrigger_spec::examine;
use serde_json::json;

use super::*;

const JSON: &str = "application/json";

pub(crate) fn reply(status: u16, content_type: &str, body: impl AsRef<[u8]>) -> Reply {
    let mut headers = HeaderMap::new();
    if !content_type.is_empty() {
        headers.insert("content-type", content_type.parse().unwrap());
    }
    let body = Bytes::copy_from_slice(body.as_ref());
    Reply { status: status.try_into().unwrap(), headers, body, ..Reply::default() }
}

pub(crate) fn text(outcome: &Outcome) -> &str {
    match &outcome.content {
        Content::Text { text, .. } => text,
        binary => panic!("{binary:?} is not text"),
    }
}

#[track_caller]
pub(crate) fn assert_fails_with(outcome: &Outcome, part: &str) {
    assert!(outcome.is_error() && text(outcome).contains(part), "{outcome:?}");
}

/// `spec` is a `response`, which may also hold the tool's `outputSchema`.
fn compile(mut spec: Value) -> (Shaping, Vec<String>) {
    let schema = spec.as_object_mut().unwrap().remove("outputSchema");
    let response = serde_json::from_value(spec).unwrap();
    let (shaping, problems) =
        examine("", |at| Shaping::compile(&response, schema.as_ref().and_then(Value::as_object), at));
    (shaping, problems.iter().map(ToString::to_string).collect())
}

pub(crate) fn shaping(spec: Value) -> Shaping {
    let (shaping, problems) = compile(spec);
    assert_eq!(problems, [""; 0]);
    shaping
}

fn shape(spec: Value, reply: Reply) -> Outcome {
    let args = json!({"wanted": "b"});
    shaping(spec).shape(&reply, args.as_object().unwrap(), &InProcess).now_or_never().unwrap()
}

#[test]
fn reports_each_problem_at_its_field() {
    for (spec, expected) in [
        (json!({"transform": "lenght"}), "response.transform: unknown function"),
        (json!({"errorWhen": "("}), "response.errorWhen: expected"),
        (json!({"charset": "klingon"}), "response.charset: \"klingon\" is not a known"),
        (json!({"delimiter": "||"}), "response.delimiter: must be one ASCII character"),
        (json!({"delimiter": ";", "format": "xml"}), "response.delimiter: applies only"),
        (json!({"format": "binary", "transform": "."}), "response.format: a binary body"),
        (json!({"outputSchema": {"type": "array"}}), "outputSchema.type: must be object"),
        (json!({"outputSchema": {"type": "object", "required": 1}}), "outputSchema: is not a valid"),
        (json!({"outputSchema": {"type": "object", "$ref": "#/nowhere"}}), "outputSchema: is not a valid"),
    ] {
        let (_, problems) = compile(spec);
        assert!(matches!(&problems[..], [problem] if problem.starts_with(expected)), "{problems:?}");
    }
}

#[test]
fn shapes_good_answers() {
    let no_content = "Success: the upstream answered 204 No Content with no content.";
    for (spec, reply, expected) in [
        (json!({"transform": ".[$args.wanted]"}), reply(200, JSON, r#"{"b": [1.10]}"#), "[1.10]"),
        (json!({"transform": r#""\(.n) left""#}), reply(200, JSON, r#"{"n": 2}"#), "2 left"),
        (json!({"transform": r#"split("\n")"#}), reply(200, "text/plain", "a\nb"), r#"["a","b"]"#),
        (json!({"errorWhen": ".error"}), reply(200, JSON, r#"{"error": false}"#), r#"{"error":false}"#),
        (json!({"errorWhen": r#"test("ERR")"#}), reply(200, "text/plain", "fine"), "fine"),
        (
            json!({"pretty": true}),
            reply(200, JSON, r#"{"a":[1E2,{}]}"#),
            "{\n  \"a\": [\n    1E2,\n    {}\n  ]\n}",
        ),
        (json!({}), reply(204, "", ""), no_content),
        (json!({"transform": "map(.a)"}), reply(204, JSON, "\n"), no_content),
        (
            json!({"transform": r#"[$status, $headers["content-type"]]"#}),
            reply(201, "a/b", ""),
            r#"[201,"a/b"]"#,
        ),
    ] {
        let outcome = shape(spec, reply);
        assert_eq!((text(&outcome), outcome.is_error()), (expected, false));
    }
}

#[test]
fn explains_bad_answers() {
    let fault = "<s:Envelope><s:Body><s:Fault><faultstring>no</faultstring></s:Fault></s:Body></s:Envelope>";
    for (spec, reply, expected) in [
        (json!({"transform": ".a"}), reply(404, JSON, r#"{"e": 1}"#), r#"answered 404 Not Found: {"e":1}"#),
        (json!({"format": "csv"}), reply(502, "text/html", "<p>down\n"), "answered 502 Bad Gateway: down"),
        (json!({}), reply(599, "", ""), "answered 599."),
        (
            json!({}),
            reply(500, "image/png", "abc"),
            "answered 500 Internal Server Error with 3 bytes of image/png.",
        ),
        (
            json!({}),
            reply(200, "text/xml", fault),
            r#"answered 200 OK with a SOAP Fault: {"faultstring":"no"}"#,
        ),
        (json!({"errorWhen": ".e"}), reply(200, JSON, r#"{"e": "gone"}"#), "reported an error: gone"),
        (json!({"errorWhen": ".e"}), reply(200, JSON, r#"{"e": 0}"#), "reported an error: 0"),
        (
            json!({"errorWhen": ".ok | not"}),
            reply(200, JSON, r#"{"why": 1}"#),
            r#"reported an error: {"why":1}"#,
        ),
        (json!({"errorWhen": ".[].e"}), reply(200, JSON, r#"[{}, {"e": "x"}]"#), "reported an error: x"),
        (
            json!({"transform": ".a"}),
            reply(201, JSON, "[]"),
            r#"answered 201 Created, but response.transform failed: cannot index an array with "a""#,
        ),
        (
            json!({"transform": "length"}),
            reply(200, JSON, r#"{"ssn": 1"#),
            "answered 200 OK, but it is not valid JSON at byte 9",
        ),
    ] {
        let outcome = shape(spec, reply);
        assert_eq!((text(&outcome), outcome.is_error()), (&*format!("The upstream {expected}"), true));
    }
}

#[test]
fn holds_results_to_the_output_schema() {
    let schema = json!({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}});
    let spec = json!({"transform": "{n: .[0]}", "outputSchema": schema});
    assert_eq!(shape(spec.clone(), reply(200, JSON, "[1]")).structured, Some(json!({"n": 1})));

    let mismatch = shape(spec.clone(), reply(200, JSON, r#"["1"]"#));
    assert!(mismatch.is_error() && mismatch.structured.is_none());
    assert!(text(&mismatch).ends_with(r#"at /n, value is not of type "integer""#), "{mismatch:?}");

    let vast = json!({"transform": "{n: 1, all: [range(250000)]}", "outputSchema": schema});
    assert!(text(&shape(vast, reply(200, JSON, "1"))).ends_with("250000 values; ask for less data"));

    assert!(shape(spec, reply(204, "", "")).is_error());
    let empty = shape(json!({"outputSchema": {"type": "object"}}), reply(204, "", ""));
    assert_eq!(empty.structured, Some(json!({})));
}

#[test]
fn never_cuts_silently() {
    let accents = Outcome::text("ééé".into(), JSON);
    assert_eq!(accents.clone().cut(6), accents);

    let cut = accents.clone().cut(5);
    assert_eq!(cut.content, Content::Text { text: "éé".into(), mime: "text/plain".into() });
    assert!(!cut.is_error() && cut.summary.notices[0].text.contains("first 4 of 6 bytes. Narrow the call"));

    let error = Outcome::error(Cause::BadAnswer, "x".repeat(9000)).cut(1 << 20);
    assert_eq!((text(&error).len(), error.summary.notices.len()), (4096, 1));

    let image = Content::Binary { bytes: "123456".into(), mime: "image/png".into() };
    for whole in [image.into(), Outcome { structured: Some(json!({})), ..accents }] {
        let refused = whole.cut(5);
        assert!(refused.is_error() && refused.structured.is_none() && text(&refused).contains("limit of 5"));
    }
}
