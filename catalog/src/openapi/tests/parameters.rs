use serde_json::json;

use super::{EVERYTHING, Taken, imported, signature, try_import, yaml};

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
        ("/#Action=Run", "x", "/", ""),
        ("/a b/é/{user id}", "user id", "/a b/é/{user id}", "user_id=user id!"),
    ] {
        let parameter = json!({"name": declared, "in": "path", "type": "integer"});
        let document = json!({"paths": {path: {"get": {"parameters": [parameter]}}}});
        let (tools, _) = imported(&document.to_string(), EVERYTHING);
        assert_eq!((&*tools[0].request.path, &*signature(&tools[0])), (expected, arguments));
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
    let taken = Taken {
        headers: vec!["x-api-key".into(), "cookie".into()],
        query: vec!["key".into()],
        ..Taken::default()
    };
    let (tools, _) = try_import(document.as_bytes(), EVERYTHING, &taken).unwrap();
    assert_eq!(signature(&tools[0]), "key");
}

#[test]
fn leaves_a_default_to_the_service() {
    let (tools, _) =
        imported("paths: {/a: {get: {parameters: [{name: n, in: query, default: 5}]}}}", EVERYTHING);
    let argument = &tools[0].arguments[0];
    assert_eq!((&argument.default, &argument.schema.as_ref().unwrap()["default"]), (&None, &json!(5)));
}
