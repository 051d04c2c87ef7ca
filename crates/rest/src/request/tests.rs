mod files;
mod places;

use futures::executor::block_on;
use outrigger_jq::InProcess;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::testing::tool;

fn build_in(spec: &str, arguments: Value) -> Result<Outgoing, String> {
    let tool = tool(spec).unwrap();
    let operation = &tool.operation;
    let values =
        operation.input.validate(serde_json::from_value(arguments).unwrap()).map_err(|e| e.to_string())?;
    block_on(operation.plan.main().request.build(&operation.input, &values, &InProcess))
        .map_err(|e| e.to_string())
}

fn build(request: &str, declared: &str, arguments: Value) -> Result<Outgoing, String> {
    build_in(&format!("tools: [{{name: t, request: {request}, arguments: [{declared}]}}]"), arguments)
}

fn body(request: &str, declared: &str, arguments: Value) -> String {
    String::from_utf8(build(request, declared, arguments).unwrap().body.into()).unwrap()
}

#[test]
fn joins_the_base_url_and_the_path() {
    for (base, path, expected) in [
        ("https://s/api", "/x", "/api/x"),
        ("https://s/api/", "/x/", "/api/x/"),
        ("https://s", "x", "/x"),
        ("https://s", "//x", "/x"),
        ("https://s/rpc.php", "", "/rpc.php"),
        ("https://s/api?v=1", "/x?a=b c", "/api/x?v=1&a=b%20c"),
        ("https://s", "/é/a%2Fb", "/%C3%A9/a%2Fb"),
    ] {
        let spec =
            format!("{{upstream: {{url: '{base}'}}, tools: [{{name: t, request: {{path: '{path}'}}}}]}}");
        assert_eq!(build_in(&spec, json!({})).unwrap().target, expected, "{base} {path}");
    }
}

#[test]
fn writes_each_query_style() {
    let (list, object) = (json!(["a,b", "c d"]), json!({"k": 1, "o": {"x": [true]}}));
    for (settings, value, expected) in [
        ("", json!("a&b=c+é#"), "?v=a%26b%3Dc%2B%C3%A9%23"),
        ("", json!(""), "?v="),
        ("", json!(null), ""),
        ("", json!(false), "?v=false"),
        ("", json!(2.1e21), "?v=2100000000000000000000"),
        ("", json!([]), ""),
        ("", list.clone(), "?v=a%2Cb&v=c%20d"),
        ("explode: false", list.clone(), "?v=a%2Cb,c%20d"),
        ("style: pipeDelimited", list.clone(), "?v=a%2Cb%7Cc%20d"),
        ("style: spaceDelimited", json!([1, 2]), "?v=1%202"),
        ("style: json", json!([1]), "?v=%5B1%5D"),
        ("as: 'Start<'", json!(1), "?Start%3C=1"),
        ("", json!({"k": 1, "l": 2}), "?k=1&l=2"),
        ("explode: false", json!({"k": 1, "l": 2}), "?v=k,1,l,2"),
        ("style: deepObject", object, "?v%5Bk%5D=1&v%5Bo%5D%5Bx%5D%5B0%5D=true"),
    ] {
        let sent = build("{path: /x}", &format!("{{name: v, type: any, {settings}}}"), json!({"v": value}));
        assert_eq!(sent.unwrap().target, format!("/api/x{expected}"), "{settings} {value}");
    }
}

#[test]
fn writes_each_path_style() {
    for (settings, value, expected) in [
        ("", json!("a/b?c"), "a%2Fb%3Fc"),
        ("", json!("%2e%2e"), "%252e%252e"),
        ("", json!([1, 2]), "1,2"),
        ("style: label, explode: true", json!([1, 2]), ".1.2"),
        ("style: matrix", json!([1, 2]), ";v=1,2"),
        ("style: matrix, explode: true", json!([1, 2]), ";v=1;v=2"),
    ] {
        let sent =
            build("{path: '/{v}/x'}", &format!("{{name: v, type: any, {settings}}}"), json!({"v": value}));
        assert_eq!(sent.unwrap().target, format!("/api/{expected}/x"));
    }
}

#[test]
fn doubles_a_quote_in_an_odata_literal() {
    for (path, expected) in [
        ("/Owners('{v}')", "/Owners('O%27%27H')"),
        ("/Owners(%27{v}%27)/Pets", "/Owners(%27O%27%27H%27)/Pets"),
        ("/Stock(Plant='a''b',Item='x-{v}',No={v})", "/Stock(Plant='a''b',Item='x-O%27%27H',No=O%27H)"),
        ("/Find(kind=Shop.Kind'Big',id=guid'{v}')", "/Find(kind=Shop.Kind'Big',id=guid'O%27%27H')"),
        ("/Folder('/sites/a/{+v}')/Files/{v}", "/Folder('/sites/a/O''H')/Files/O%27H"),
        ("/Owners?$filter=Name eq '{v}'&q={v}", "/Owners?$filter=Name%20eq%20'O%27%27H'&q=O%27H"),
        ("/Find(n=@n)?a=it's&@n='{v}'", "/Find(n=@n)?a=it's&@n='O%27%27H'"),
        ("/o'reilly/{v}/Owners('{v}')", "/o'reilly/O%27H/Owners('O%27%27H')"),
        ("/A('x')/{v}/B('y')", "/A('x')/O%27H/B('y')"),
        ("/find?q='{v}", "/find?q='O%27H"),
    ] {
        let sent = build(&format!("{{path: \"{path}\"}}"), "{name: v}", json!({"v": "O'H"}));
        assert_eq!(sent.unwrap().target, format!("/api{expected}"));
    }
}

#[test]
fn an_odata_key_may_be_empty() {
    let empty = |path| build(&format!("{{path: \"{path}\"}}"), "{name: v}", json!({"v": ""}));
    assert_eq!(empty("/Stock(Plant='{v}')").unwrap().target, "/api/Stock(Plant='')");
    assert!(empty("/Folder('/sites/{v}')").unwrap_err().contains("v: goes in the path"));
}

#[test]
fn refuses_values_that_would_change_the_route() {
    for value in [json!(""), json!("."), json!(".."), json!([]), json!([".."])] {
        let error = build("{path: '/{v}/x'}", "{name: v, type: any}", json!({"v": value})).unwrap_err();
        assert!(error.contains("v: goes in the path"), "{error}");
    }
    let error =
        build("{path: '/x?tenant=a'}", "{name: v, type: object}", json!({"v": {"Tenant": "b"}})).unwrap_err();
    assert!(error.contains("v: may not set \"Tenant\""), "{error}");
}

#[test]
fn tells_the_model_what_to_fix() {
    let declared = "{name: id, required: true}, {name: n, type: integer, schema: {minimum: 0}}, \
                    {name: c, schema: {enum: [a, b, c, d, e]}}";
    let error = build("{path: /x}", declared, json!({"n": -1, "c": "f", "extra": 1})).unwrap_err();
    let expected = r#"Invalid arguments; nothing was sent.
- id: is required (string)
- n: the value is less than the minimum of 0
- c: the value is not one of ["a","b","c","d","e"]
- extra: is not an argument of this tool, which takes id, n, c"#;
    assert_eq!(error, expected);
}

#[test]
fn sends_null_in_a_body_only_where_the_schema_admits_it() {
    let declared = "{name: a}, {name: b, schema: {type: [string, 'null']}}, {name: c, as: C, default: x}";
    let sent = body("{method: PATCH, path: /x}", declared, json!({"c": null, "b": null, "a": null}));
    assert_eq!(sent, r#"{"b":null,"C":"x"}"#);
}

#[test]
fn encodes_each_kind_of_body() {
    let post = |rest: &str| format!("{{method: POST, path: /x, {rest}}}");
    let (two, values) = ("{name: a}, {name: b, type: array}", json!({"a": "x &<y", "b": [1, 2]}));
    assert_eq!(body(&post("contentType: form"), two, values.clone()), "a=x+%26%3Cy&b=1&b=2");
    assert_eq!(body(&post("body: '[$args.b[0] * 2.1e7]'"), two, values.clone()), "[21000000]");
    assert!(body(&post("contentType: xml, body: '{r: $args}'"), two, values).contains("<a>x &amp;&lt;y</a>"));
    assert_eq!(body(&post("contentType: text"), "{name: a}", json!({"a": "x\"y"})), "x\"y");
    assert_eq!(body(&post(""), "{name: a, type: array, wholeBody: true}", json!({"a": [1]})), "[1]");
    assert_eq!(body(&post(""), "{name: a}", json!({})), "{}");
    assert_eq!(body(&post(""), "", json!({})), "");
}

#[test]
fn uploads_a_file_beside_a_field() {
    let declared = "{name: note}, {name: file, schema: {format: binary, contentEncoding: base64}}";
    let arguments = json!({"note": "hi", "file": "YWJj"});
    let sent = build("{method: POST, path: /x, contentType: multipart}", declared, arguments).unwrap();
    let boundary = sent.headers["content-type"].to_str().unwrap().split_once("boundary=").unwrap().1;
    let expected = "--B\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhi\r\n\
        --B\r\nContent-Disposition: form-data; name=\"file\"; filename=\"file\"\r\n\
        Content-Type: application/octet-stream\r\n\r\nabc\r\n--B--\r\n";
    assert_eq!(String::from_utf8_lossy(&sent.body).replace(boundary, "B"), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(500) })]

    #[test]
    fn arguments_never_change_the_route_or_add_a_header(
        [path, query, header, cookie] in prop::array::uniform4("[./\\\\?#%&=;:, \r\n\0a2eé\"]{0,6}"),
    ) {
        let declared = "{name: p}, {name: q}, {name: h, in: header}, {name: c, in: cookie}";
        let arguments = json!({"p": path, "q": query, "h": header, "c": cookie});
        let Ok(sent) = build("{path: '/a/{p}/b'}", declared, arguments) else {
            prop_assert!(["", ".", ".."].contains(&path.as_str()) || header.contains(['\r', '\n', '\0']));
            return Ok(());
        };
        let decode = |text| percent_encoding::percent_decode_str(text).decode_utf8().unwrap().into_owned();
        let url = url::Url::parse(&format!("http://upstream{}", sent.target)).unwrap();
        prop_assert_eq!(url.path_segments().unwrap().map(decode).collect::<Vec<_>>(), ["api", "a", &path, "b"]);
        prop_assert_eq!(url.query_pairs().into_owned().collect::<Vec<_>>(), [("q".into(), query)]);
        prop_assert_eq!(sent.headers.len(), 2);
        prop_assert_eq!(sent.headers["h"].as_bytes(), header.as_bytes());
        let cookies: Vec<_> = sent.headers["cookie"].to_str().unwrap().split(';').map(decode).collect();
        prop_assert_eq!(cookies, [format!("c={cookie}")]);
    }
}
