use outrigger_crds::Tool;
use serde_json::json;

use super::{EVERYTHING, Reserved, imported, signature, try_import, yaml};

/// The tool of an operation whose one parameter is `parameter`, with this `name`.
fn taking(name: &str, parameter: &str, method: &str, path: &str) -> Tool {
    let mut parameter = yaml(parameter);
    parameter["name"] = name.into();
    let document = json!({"paths": {path: {method: {"parameters": [parameter]}}}});
    imported(&document.to_string(), EVERYTHING).0.remove(0)
}

#[test]
fn reads_the_path_templates_that_frameworks_write() {
    for (path, declared, expected, arguments) in [
        ("a/{id}.json", "ID", "/a/{id}.json", "id!"),
        ("/a/{id}/{id}", "stale", "/a/{id}/{id}", "id!"),
        ("/a/{id: [0-9]{1,3}}/b", "id", "/a/{id}/b", "id!"),
        ("/{name=shelves/*}:move", "name", "/{name}:move", "name!"),
        ("/{proxy+}/{*rest}/{opt?}", "proxy+", "/{proxy}/{rest}/{opt}", "proxy! rest! opt!"),
        ("/a{?page,size}", "x", "/a", ""),
        ("/a?op=list&page={page}#Twin", "x", "/a?op=list", ""),
        ("/a?q={text}", "text", "/a", "q"),
        ("/#Action=Run", "x", "/", ""),
        ("/a b/é/{user id}", "user id", "/a b/é/{user id}", "user_id=user id!"),
    ] {
        let tool = taking(declared, "{in: path, type: integer}", "get", path);
        assert_eq!((&*tool.request.path, &*signature(&tool)), (expected, arguments));
    }
}

#[test]
fn lets_an_operation_replace_its_paths_parameters() {
    let document = "
        parameters: {page: {name: page, in: query}}
        paths:
          /a:
            parameters: [{$ref: '#/parameters/page'}, {name: x-mode, in: header}, {name: q, in: query}, {name: '', in: header}]
            get: {parameters: [{name: X-Mode, in: Header, required: 'true'}, {name: page, in: cookie}]}";
    let (tools, _) = imported(document, EVERYTHING);
    assert_eq!(signature(&tools[0]), "page X-Mode! q page_cookie=page");
}

#[test]
fn hides_what_the_connection_or_the_proxy_supplies() {
    let parameters = yaml(
        "[{name: X-API-Key, in: header}, {name: key, in: query}, {name: op, in: query}, {name: sid, in: cookie},
          {name: Authorization, in: header}, {name: Content-Length, in: header}, {name: Accept, in: header},
          {name: key, in: header}]",
    );
    let document = json!({"paths": {"/a?op=list": {"get": {"parameters": parameters}}}}).to_string();
    let reserved = Reserved {
        headers: vec!["x-api-key".into(), "cookie".into()],
        query: vec!["key".into()],
        ..Reserved::default()
    };
    let (tools, _) = try_import(document.as_bytes(), EVERYTHING, &reserved).unwrap();
    assert_eq!(signature(&tools[0]), "key");
}

#[test]
fn leaves_a_default_to_the_service() {
    let argument = &taking("n", "{in: query, default: 5}", "get", "/a").arguments[0];
    assert_eq!((&argument.default, &argument.schema.as_ref().unwrap()["default"]), (&None, &json!(5)));
}

#[test]
fn fills_in_the_default_of_what_is_required() {
    for (parameter, expected) in [
        ("{in: query, required: true, type: string, default: '2024-01'}", Some(json!("2024-01"))),
        ("{in: header, required: true, schema: {type: integer, default: '5'}}", Some(json!(5))),
        ("{in: path, schema: {type: string, default: v1}}", Some(json!("v1"))),
        ("{in: formData, required: true, type: boolean, default: false}", Some(json!(false))),
        ("{in: query, required: true, type: array, default: [a]}", Some(json!(["a"]))),
        ("{in: body, schema: {required: [n], properties: {n: {default: 1}}}}", Some(json!(1))),
        ("{in: query, required: true, type: string, default: ''}", None),
        ("{in: query, required: true, type: string, enum: [a], default: b}", None),
        ("{in: query, required: true, type: integer, minimum: 1, default: 0}", None),
    ] {
        let path = if parameter.contains("path") { "/{n}" } else { "/" };
        let argument = &taking("n", parameter, "post", path).arguments[0];
        assert_eq!((argument.required, &argument.default), (expected.is_none(), &expected), "{parameter}");
    }
}

#[test]
fn spreads_a_querystring_that_is_a_form() {
    for (schema, expected) in [
        ("{required: [a], properties: {a: {type: string}, key: {}}}", "a!"),
        ("{type: object, additionalProperties: {type: string}}", "all"),
    ] {
        let content = format!("{{application/x-www-form-urlencoded: {{schema: {schema}}}}}");
        let document = format!(
            "paths: {{/a: {{get: {{parameters: [{{name: all, in: querystring, content: {content}}}]}}}}}}"
        );
        let reserved = Reserved { query: vec!["key".into()], ..Reserved::default() };
        let (tools, _) = try_import(document.as_bytes(), EVERYTHING, &reserved).unwrap();
        assert_eq!(signature(&tools[0]), expected);
        assert_eq!(tools[0].arguments[0].location, Some(outrigger_crds::Location::Query));
    }
}

#[test]
fn overwrites_no_stored_value_with_a_default() {
    let document = "paths: {/: {patch: {parameters: [{in: body, schema: {required: [n], properties: {n: {default: 1}}}}]}}}";
    assert_eq!(signature(&imported(document, EVERYTHING).0[0]), "n!");
}

#[test]
fn lets_slashes_through_only_where_the_document_does() {
    for (path, parameter, expected) in [
        ("/{a}", "{in: path, allowReserved: true}", true),
        ("/", "{in: query, allowReserved: true}", true),
        ("/", "{in: header, allowReserved: true}", false),
        ("/{a}", "{in: path, x-ms-skip-url-encoding: true}", true),
        ("/{a}", "{in: path}", false),
        ("/{+a}", "{in: path}", true),
        ("/{a=shelves/*}", "{in: path}", true),
        ("/{a: .+}", "{in: path}", true),
        ("/{a:[^/]+}", "{in: path}", false),
    ] {
        let argument = &taking("a", parameter, "get", path).arguments[0];
        assert_eq!(argument.allow_reserved, expected, "{path} {parameter}");
    }
}
