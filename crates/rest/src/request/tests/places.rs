use super::*;

#[test]
fn an_object_sets_no_parameter_that_is_not_its_own() {
    let spec = "{upstream: {url: 'https://s/?v=1', auth: {apiKey: {name: key, in: query, secretRef: {name: s, key: k}}}}, \
        tools: [{name: t, request: {path: '/x?tenant=a'}, pagination: {type: page}, arguments: [ \
          {name: o, type: object, schema: {properties: {own: {enum: [a]}}}}, {name: state, as: the_state}, \
          {name: p, type: object, schema: {properties: {sort: {enum: [up]}}}}, \
          {name: d, type: object, style: deepObject}, {name: kind, as: 'd[kind]'}]}]}";
    let taken =
        ["the_state", "The_State", "the.state", "the_state[]", " the_state", "the_state[0]", "d", "v"];
    for key in taken.into_iter().chain(["key", "tenant", "page", "sort", "OWN", "own[]", "d[x]"]) {
        let error = build_in(spec, json!({"o": {key: "x"}})).unwrap_err();
        assert!(error.contains(&format!("o: may not set {key:?}")), "{error}");
    }
    let error = build_in(spec, json!({"d": {"kind": "x"}})).unwrap_err();
    assert!(error.ends_with("d: may not set \"d[kind]\"; pass the argument kind"), "{error}");

    let sent = build_in(spec, json!({"o": {"own": "a", "o": 1, "state": 2}, "d": {"size": 3}})).unwrap();
    assert_eq!(sent.target, "/x?v=1&tenant=a&own=a&o=1&state=2&d%5Bsize%5D=3");
}

#[test]
fn an_object_sets_no_other_field_cookie_or_matrix_parameter() {
    let (role, object) = ("{name: role}", json!({"o": {"role": "admin"}}));
    for (encoding, style) in [("form", "form"), ("multipart", "pipeDelimited")] {
        let request = format!("{{method: POST, path: /x, contentType: {encoding}}}");
        let declared = format!("{role}, {{name: o, type: object, style: {style}, explode: true}}");
        assert!(build(&request, &declared, object.clone()).unwrap_err().contains("may not set \"role\""));
    }
    let matrix = "name: o, type: object, style: matrix, explode: true";
    let sent = build("{path: /x}", &format!("{{{matrix}, in: cookie}}"), object.clone()).unwrap();
    assert_eq!(sent.headers["cookie"], "o=%3Brole=admin");
    let declared = format!("{{{matrix}}}, {{name: role, style: matrix, default: guest}}");
    assert!(build("{path: '/x{o}{role}'}", &declared, object).unwrap_err().contains("may not set \"role\""));
}

#[test]
fn refuses_a_long_key_above_a_long_list() {
    let value = json!({"o": {"k".repeat(10_000): vec![1; 1000]}});
    let form = "{method: POST, path: /x, contentType: form}";
    for (request, settings) in [("{path: /x}", ""), (form, "style: deepObject"), (form, "wholeBody: true")] {
        let error = build(request, &format!("{{name: o, type: object, {settings}}}"), value.clone());
        assert!(error.unwrap_err().contains("4 MiB of parameter names"));
    }
}

#[test]
fn allows_reserved_characters_that_cannot_change_the_route() {
    for (path, declared) in [("/f/{+p}", "{name: p}"), ("/f/{p}", "{name: p, allowReserved: true}")] {
        let target = |p| build(&format!("{{path: '{path}'}}"), declared, json!({"p": p})).map(|it| it.target);
        assert_eq!(target("2026/q1/a:b.txt").unwrap(), "/api/f/2026/q1/a:b.txt");
        assert_eq!(target("//a/").unwrap(), "/api/f/a/");
        assert_eq!(target("%2e%2e/..;/a?b#c").unwrap(), "/api/f/%252e%252e/..%3B/a%3Fb%23c");
        for climbs in ["../a", "a/../b", "a/.", "a\\..\\b", "/", ""] {
            assert!(target(climbs).unwrap_err().contains("p: goes in the path"), "{climbs}");
        }
    }
    let sent = build("{path: /x}", "{name: q, allowReserved: true}", json!({"q": "a/b:c,d&e=f+g;h#"}));
    assert_eq!(sent.unwrap().target, "/api/x?q=a/b:c,d%26e=f%2Bg%3Bh%23");
}

#[test]
fn fills_a_header_from_arguments() {
    let request =
        r#"{path: /x, headers: {X-A: 'v={a}', If-Match: '"{a}"', X-Json: '{"k": 1}', Cookie: 'c={a}'}}"#;
    let sent = build(request, "{name: a}", json!({"a": "1\";"})).unwrap();
    assert_eq!(sent.target, "/api/x");
    let values = ["x-a", "if-match", "x-json", "cookie"].map(|name| sent.headers[name].to_str().unwrap());
    assert_eq!(values, ["v=1\";", r#""1\";""#, r#"{"k": 1}"#, "c=1%22%3B"]);
    assert_eq!(build(request, "{name: a}", json!({})).unwrap().headers.len(), 1);
    assert!(build(request, "{name: a}", json!({"a": "\r\nX: y"})).unwrap_err().contains("- a: "));
}
