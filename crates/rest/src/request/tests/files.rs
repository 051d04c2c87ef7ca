use super::*;

const BYTES: &str = "JVBERi0xLjQK//4AgA==";
const DECODED: &[u8] = b"%PDF-1.4\n\xff\xfe\0\x80";

fn raw(content_type: &str, schema: &str, value: Value) -> Result<Outgoing, String> {
    let request = format!("{{method: PUT, path: /x, contentType: '{content_type}'}}");
    build(&request, &format!("{{name: f, wholeBody: true, schema: {schema}}}"), json!({"f": value}))
}

/// The headers and content of each part, on one line.
fn parts(rest: &str, declared: &str, arguments: Value) -> Vec<String> {
    let body =
        body(&format!("{{method: POST, path: /x, contentType: multipart, {rest}}}"), declared, arguments);
    let parts = body.split("Content-Disposition: form-data; ").skip(1);
    parts.map(|part| part.split("\r\n--outrigger").next().unwrap().replace("\r\n", "|")).collect()
}

#[test]
fn sends_bytes_as_a_whole_body() {
    const OCTETS: &str = "application/octet-stream";
    for (content_type, schema, value, expected) in [
        (OCTETS, "{contentEncoding: base64}", json!(BYTES), DECODED),
        (OCTETS, "{contentEncoding: base64}", json!("JVBERi0x\nLjQK__4AgA"), DECODED),
        (OCTETS, "{}", json!({"base64": BYTES}), DECODED),
        (OCTETS, "{}", json!(json!({"base64": BYTES}).to_string()), DECODED),
        ("text/csv", "{format: binary}", json!({"base64": BYTES}), DECODED),
        (OCTETS, "{}", json!(BYTES), BYTES.as_bytes()),
        (OCTETS, "{}", json!(r#"{"text":"a"}"#), br#"{"text":"a"}"#),
        (OCTETS, "{format: byte}", json!(BYTES), BYTES.as_bytes()),
        ("text", "{contentEncoding: base64}", json!(BYTES), BYTES.as_bytes()),
        ("json", "{contentEncoding: base64}", json!("YQ=="), br#""YQ==""#),
    ] {
        assert_eq!(raw(content_type, schema, value.clone()).unwrap().body, expected, "{schema} {value}");
    }
    let sent =
        raw(OCTETS, "{}", json!({"text": "a", "filename": "zoë \"1\".csv", "contentType": "text/csv"}));
    let headers = sent.unwrap().headers;
    assert_eq!(headers["content-type"], "text/csv");
    assert_eq!(headers["content-disposition"], "attachment; filename=\"zoë %221%22.csv\"");
}

#[test]
fn refuses_a_file_that_is_unclear_or_would_be_more_than_a_file() {
    for (file, expected) in [
        (json!({"base64": "a b!"}), "f: must be base64"),
        (json!({"filename": "a"}), "exactly one of base64, text"),
        (json!({"text": "a", "base64": "YQ=="}), "exactly one of base64, text"),
        (json!({"text": "a", "filename": "../a"}), "filename must be a plain name"),
        (json!({"text": "a", "contentType": "image/png\r\nX: y"}), "must be a media type"),
        (json!({"text": "a", "contentType": "application/json"}), "contentType must be image/png"),
    ] {
        let error = raw("image/png", "{}", file).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    let form = json!({"text": "_method=DELETE", "contentType": "application/x-www-form-urlencoded"});
    assert!(raw("application/octet-stream", "{}", form).is_err());
}

#[test]
fn names_each_file_of_a_form() {
    let named = json!({"base64": "YWJj", "filename": "a.png", "contentType": "image/png"});
    let part = r#"name="f"; filename="a.png"|Content-Type: image/png||abc"#;

    let list =
        "{name: f, type: array, schema: {items: {type: string, format: binary, contentMediaType: text/csv}}}";
    let bare = r#"name="f"; filename="f"|Content-Type: text/csv||x"#;
    assert_eq!(parts("", list, json!({"f": [named, "x"]})), [part, bare]);

    let whole =
        "{name: b, type: object, wholeBody: true, schema: {properties: {f: {type: string, format: binary}}}}";
    assert_eq!(parts("", whole, json!({"b": {"f": named, "n": 1}})), [part, r#"name="n"||1"#]);

    let passed = "{name: doc, schema: {format: binary}}";
    assert_eq!(parts("body: '{f: $args.doc}'", passed, json!({"doc": named})), [part]);
}
