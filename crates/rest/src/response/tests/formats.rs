use super::*;

#[track_caller]
fn assert_reads(spec: &Value, content_type: &str, body: &[u8], expected: &str) {
    let outcome = shape(spec.clone(), reply(200, content_type, body));
    assert_eq!((text(&outcome), outcome.is_error()), (expected, false));
    assert_eq!(outcome.summary.notices, []);
}

#[test]
fn passes_json_on_exactly() {
    let exact = r#"{"z":12345678901234567890123,"a":[1.10,-0,1E+2],"z":" a b "}"#;
    for (body, expected) in [
        (exact, exact),
        ("\u{feff} {\r\n\t\"a\" : [ 1 , null ] }\n", r#"{"a":[1,null]}"#),
        (r#""\/\u002B\u00e9\ud83d\ude00\u0022\u000A\u001F\\u0041""#, r#""/+é😀\"\n\u001f\\u0041""#),
        (r#""\ud83d\u0041""#, "\"\u{fffd}A\""),
    ] {
        assert_reads(&json!({}), JSON, body.as_bytes(), expected);
    }
}

#[test]
fn passes_false_json_on_as_text() {
    let deep = "[ ".repeat(100_000);
    for body in
        ["not found", "1 2", "[1, ]", "{ a: 1 }", "[ 01 ]", "\"a\nb\"", "{} {}", "[ NaN ]", "[ 1 ]\0", &deep]
    {
        let outcome = shape(json!({}), reply(200, JSON, body));
        assert_eq!(outcome.content, Content::Text { text: body.into(), mime: "text/plain".into() });
    }
}

#[test]
fn reads_a_body_by_its_type() {
    for (content_type, body, expected) in [
        ("Application/JSON; Charset=\"UTF-8\"", "[ 1 ]", "[1]"),
        ("application/problem+json;;", "[ 1 ]", "[1]"),
        ("text/html", "[ 1 ]", "[1]"),
        ("", "[ 1 ]", "[1]"),
        ("text/markdown", "[ 1 ]", "[ 1 ]"),
        ("text/plain", " 1.0\r\n", " 1.0\r\n"),
        ("application/yaml", "a: 1", "a: 1"),
        ("application/soap+xml", "<a>1</a>", r#"{"a":"1"}"#),
        ("image/svg+xml", "<svg/>", "<svg/>"),
        ("text/tab-separated-values", "a\tb\n1\t2", r#"[{"a":"1","b":"2"}]"#),
    ] {
        assert_reads(&json!({}), content_type, body.as_bytes(), expected);
    }
    assert_reads(&json!({"format": "xml"}), "application/octet-stream", b"<a>1</a>", r#"{"a":"1"}"#);
    assert_reads(&json!({"format": "text"}), "text/xml", b"<a>1</a>", "<a>1</a>");
}

#[test]
fn keeps_binaries_as_they_are() {
    let body = b"\x89PNG\0\xff";
    for (content_type, mime) in [
        ("IMAGE/PNG; q=1", "image/png"),
        ("application/pdf", "application/pdf"),
        ("", "application/octet-stream"),
    ] {
        let outcome = shape(json!({"errorWhen": ".error"}), reply(200, content_type, body));
        assert_eq!(outcome.content, Content::Binary { bytes: body[..].into(), mime: mime.into() });
    }
    assert!(shape(json!({"transform": "."}), reply(200, "image/png", body)).is_error());
}

#[test]
fn decodes_character_sets() {
    for (spec, content_type, body, expected) in [
        (json!({}), "text/plain; charset=ISO-8859-1", &b"caf\xe9"[..], "café"),
        (json!({}), "text/plain; charset=\"shift_jis\"", b"\x93\xfa\x96\x7b", "日本"),
        (json!({"charset": "windows-1251"}), "text/plain; charset=utf-8", b"\xe4\xe0", "да"),
        (json!({}), JSON, b"\xff\xfe[\x001\x00]\x00", "[1]"),
        (json!({}), "text/xml", b"<?xml version='1.0' encoding='latin1'?><a>\xe9</a>", r#"{"a":"é"}"#),
        (json!({}), "text/xml", "<?xml version='1.0' encoding='utf-16'?><a>é</a>".as_bytes(), r#"{"a":"é"}"#),
    ] {
        assert_reads(&spec, content_type, body, expected);
    }
    let garbled = shape(json!({}), reply(200, "text/plain", b"caf\xe9"));
    assert!(text(&garbled) == "caf\u{fffd}" && garbled.summary.notices[0].text.contains("response.charset"));
}

#[test]
fn reads_csv_rows_as_objects() {
    for (body, expected) in [
        ("id,name\n007,\"a, \"\"b\"\"\nc\"\n", json!([{"id": "007", "name": "a, \"b\"\nc"}])),
        ("\u{feff}\r\nid , name\r\n1, x\r\n\r\n  \r\n", json!([{"id": "1", "name": " x"}])),
        ("a,a,\n1,2,\n,,\n5", json!([{"a": "1", "a_2": "2"}, {"a": "5"}])),
        ("sep=;\r\na;b\r\n1,5;2", json!([{"a": "1,5", "b": "2"}])),
        ("a,b\n", json!([])),
    ] {
        assert_reads(&json!({}), "text/csv", body.as_bytes(), &expected.to_string());
    }
    assert_reads(&json!({"delimiter": ";"}), "text/plain", b"a;b\n1,5;2", r#"[{"a":"1,5","b":"2"}]"#);
}

#[test]
fn warns_of_csv_values_that_the_header_does_not_name() {
    for body in ["Report\na,b", "Report,\na,b"] {
        let outcome = shape(json!({}), reply(200, "text/csv", body));
        assert_eq!(text(&outcome), r#"[{"Report":"a","column_2":"b"}]"#);
        assert!(outcome.summary.notices[0].text.contains("response.skipRows"));
    }
}

#[test]
fn warns_of_csv_quotes_that_may_be_stray() {
    for (body, expected, notice) in [
        ("a,b\n1,\"Big\" crate", json!([{"a": "1", "b": "Big crate"}]), "lost quotes"),
        ("a,b\n1,\"x\n2,5\"\n", json!([{"a": "1", "b": "x\n2,5"}]), "from line 2 on"),
    ] {
        let outcome = shape(json!({}), reply(200, "text/csv", body));
        assert_eq!(text(&outcome), expected.to_string());
        assert!(outcome.summary.notices[0].text.contains(notice), "{outcome:?}");
    }
    let inches = json!([{"a": "5\" nail", "b": ""}, {"a": "7\"", "b": "\""}]).to_string();
    assert_reads(&json!({}), "text/csv", b"a,b\n5\" nail,\"\"\n7\",\"\"\"\"", &inches);
}

#[test]
fn follows_references_without_a_schema() {
    let envelope = |body: &str| format!("<Envelope><Body>{body}</Body></Envelope>");
    let wcf = "<r xmlns:z='http://schemas.microsoft.com/2003/10/Serialization/'><a z:Id='1'>x</a><b z:Ref='1'/></r>";
    let shared = json!({"@id": "1", "n": "x"});
    for (body, expected) in [
        (
            envelope("<r><a href='#1'/><b href='#1'/></r><multiRef id='1'><n>x</n></multiRef>"),
            json!({"Envelope": {"Body": {"r": {"a": shared, "b": shared}}}}),
        ),
        (wcf.into(), json!({"r": {"a": {"@Id": "1", "#text": "x"}, "b": {"@Id": "1", "#text": "x"}}})),
        (envelope("<a href='#top'/>"), json!({"Envelope": {"Body": {"a": {"@href": "#top"}}}})),
        ("<r><a href='#1'/><b id='1'/></r>".into(), json!({"r": {"a": {"@href": "#1"}, "b": {"@id": "1"}}})),
    ] {
        assert_reads(&json!({}), "text/xml", body.as_bytes(), &expected.to_string());
    }
}

#[test]
fn reads_attachments_without_a_schema() {
    let root = "--b\r\n\r\n<Envelope><Body><slip href='cid:a'/></Body></Envelope>\r\n";
    let (media, whole) =
        ("multipart/related; boundary=b", format!("{root}--b\r\nContent-Id: <a>\r\n\r\nhi\r\n--b--"));
    let expected = json!({"Envelope": {"Body": {"slip": {"@href": "cid:a", "#text": "aGk="}}}});
    assert_reads(&json!({}), media, whole.as_bytes(), &expected.to_string());
    assert_fails_with(&shape(json!({}), reply(200, media, format!("{root}--b--"))), "does not have");
    let by_text = whole.replace("<slip href='cid:a'/>", "<slip>cid:a</slip><code>cid:7</code>");
    let expected = json!({"Envelope": {"Body": {"slip": "aGk=", "code": "cid:7"}}});
    assert_reads(&json!({}), media, by_text.as_bytes(), &expected.to_string());
}

#[test]
fn says_why_a_body_stays_text() {
    let wide = format!("{}\n{}", "h".repeat(100_000), "1\n".repeat(1000));
    for (content_type, body, why) in [
        ("text/csv", "a;b\n1;2", "response.delimiter"),
        ("text/csv", &",".repeat(20_000), "more than 16384 columns"),
        ("text/csv", &wide, "bytes of JSON"),
        ("text/csv", "a,b\n1,\"x\n2,y\n3,\"z\"\n", "a stray quote in line 2"),
        ("text/csv", "a,b\r\n1,x\r\n2,\"y\r\n3,z\r\n", "a stray quote in line 3"),
        ("text/csv", "\"a,b\n1,2", "a stray quote in line 1"),
        ("text/csv", "a,b\n1,2\n\"say \"hi\", Ada\",3", "splits a value in line 3"),
        ("text/tab-separated-values", "a\tb\n\"1\t\"x\"", "a stray quote in line 2"),
        ("text/xml", "<a><b></a>", "not valid XML"),
    ] {
        let outcome = shape(json!({}), reply(200, content_type, body));
        let notices = &outcome.summary.notices;
        assert!(text(&outcome) == body && notices[0].text.contains(why), "{notices:?}");
    }
}

#[test]
fn skips_the_lines_above_a_csv_header() {
    for body in
        ["Stock \"Q1\n\na,b\n1,2", "\u{feff}Stock,\r\n,\r\na,b\r\n1,2\r\n", "sep=;\r\nStock\r\nQ1\ra;b\r1;2"]
    {
        assert_reads(&json!({"skipRows": 2}), "text/plain", body.as_bytes(), r#"[{"a":"1","b":"2"}]"#);
    }
    let short = shape(json!({"skipRows": 2, "transform": "length"}), reply(200, "text/csv", "a,b\n1,2\n"));
    assert_fails_with(&short, "response.skipRows");
    let titled = shape(json!({}), reply(200, "text/csv", "Stock\na;b\n1;2"));
    assert!(titled.summary.notices[0].text.contains("response.skipRows"));
}

#[test]
fn finds_the_errors_of_json_rpc() {
    let error = r#"{"jsonrpc": "2.0", "id": 1, "error": {"code": -32601}}"#;
    for (content_type, body) in [
        ("application/json-rpc", error),
        ("Application/JSONRequest", error),
        ("application/json", error),
        ("text/html", error),
        ("application/x-jsonrpc; charset=utf-8", r#"{"error": {"code": -32601}}"#),
        ("application/json", r#"{"result": null, "error": {"code": -32601}, "id": 1}"#),
    ] {
        let outcome = shape(json!({"transform": ".result"}), reply(200, content_type, body));
        let expected = r#"The upstream answered 200 OK with a JSON-RPC error: {"code":-32601}"#;
        assert_eq!((text(&outcome), outcome.is_error()), (expected, true));
    }
    let batch = format!(r#"[{{"jsonrpc":"2.0","result":1}},{error}]"#);
    assert!(shape(json!({}), reply(200, JSON, batch)).is_error());
    for (content_type, good) in [
        ("application/json-rpc", r#"{"result":{"error":1},"error":null,"id":1}"#),
        (JSON, r#"{"id":7,"state":"failed","result":null,"error":"disk full"}"#),
        (JSON, r#"[{"id":7,"result":null,"error":"disk full"}]"#),
    ] {
        assert_reads(&json!({}), content_type, good.as_bytes(), good);
    }
}

#[test]
fn finds_the_faults_of_xml_rpc() {
    let fault = "<?xml version='1.0'?>\n<methodResponse>\n<fault><value><struct>
        <member><name>faultCode</name><value><int>10</int></value></member>
        <member><name>faultString</name><value>BAD_NAME</value></member>
        </struct></value></fault></methodResponse>";
    for content_type in ["text/xml", "text/html", "text/plain", ""] {
        let outcome = shape(json!({}), reply(200, content_type, fault));
        let expected = r#"answered 200 OK with an XML-RPC fault: {"faultCode":10,"faultString":"BAD_NAME"}"#;
        assert!(outcome.is_error() && text(&outcome).ends_with(expected), "{outcome:?}");
    }
}

#[test]
fn reads_xml_rpc_as_plain_values() {
    let answer = |value| format!("<methodResponse><params><param>{value}</param></params></methodResponse>");
    let spec = json!({"format": "xmlrpc"});
    for (value, expected) in [
        ("<value> a &amp; b</value>", r#"" a & b""#),
        ("<value>\n<string/>\n</value>", r#""""#),
        ("<value><array><data><value><i4>+007</i4></value></data></array></value>", "[7]"),
        ("<value><array><data/></array></value>", "[]"),
        (
            "<value><struct><member><name>a</name><value><boolean>0</boolean></value></member>
             <member><name>b</name><value><double>-.50</double></value></member>
             <member><name>c</name><value><nil/></value></member>
             <member><name>d</name><value><base64>YQ\n==</base64></value></member></struct></value>",
            r#"{"a":false,"b":-0.5,"c":null,"d":"YQ=="}"#,
        ),
    ] {
        assert_reads(&spec, "text/xml", answer(value).as_bytes(), expected);
    }
    let spec = json!({"format": "xmlrpc", "transform": "."});
    for bad in [answer("<value><int>x</int></value>"), answer("<struct><int>1</int></struct>"), "<a/>".into()]
    {
        assert!(shape(spec.clone(), reply(200, "text/xml", &bad)).is_error(), "{bad}");
    }
}

#[test]
fn gives_the_text_of_a_page() {
    let page =
        format!("<html><style>{}</style><h1>Oops</h1><p>No <a href=/o>order</a> 7", "p{} ".repeat(5000));
    for content_type in ["text/html", "application/json", ""] {
        let error = shape(json!({}), reply(500, content_type, &page));
        assert_eq!(text(&error), "The upstream answered 500 Internal Server Error: Oops\nNo order 7");
    }
    assert_reads(&json!({"format": "html"}), "text/html", page.as_bytes(), "Oops\nNo [order](/o) 7");
}
