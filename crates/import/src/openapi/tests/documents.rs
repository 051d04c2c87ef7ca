use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use outrigger_formats::document::MAX_BYTES;
use serde_json::{Value, json};

use super::{EVERYTHING, Reserved, imported, names, skipped, tool, try_import};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn reads_a_gzipped_document_and_one_with_stray_bytes() {
    let document = gzip(b"swagger: 2.0\r\npaths: {/a: {get: {summary: caf\xe9}}}");
    let (tools, imported) = try_import(&document, EVERYTHING, &Reserved::default()).unwrap();
    assert_eq!(names(&tools), ["get_a"]);
    assert!(imported.warnings[0].message.contains("not UTF-8"));
}

#[test]
fn says_why_a_document_is_of_no_use() {
    let mebibyte = gzip(&vec![b' '; 1 << 20]);
    for (document, expected) in [
        (&b""[..], "not an OpenAPI document"),
        (b"{\"error\": \"login\"}", "not an OpenAPI document"),
        (b"\n<!DOCTYPE html><title>Swagger UI</title>", "this is a web page"),
        (b"swaggerVersion: '1.2'", "version is \"1.2\""),
        (b"openapi: 3.0.0\n---\nopenapi: 3.0.0", "holds 2 YAML documents"),
        (b"{\"openapi\": \"3.0.0\",\n\"paths\": {", "line 2"),
        (&mebibyte[..50], "not valid gzip"),
        (&mebibyte.repeat((MAX_BYTES >> 20) + 1), "larger than 64 MiB"),
    ] {
        let error = try_import(document, EVERYTHING, &Reserved::default()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn refuses_a_small_document_that_would_make_huge_tools() {
    let parameter = |index| json!({"name": index, "in": "query", "description": "x".repeat(2000)});
    let parameters = Vec::from_iter((0..100).map(parameter));
    let paths: Value = (0..1000).map(|index| (format!("/{index}"), json!({"$ref": "#/item"}))).collect();
    let document = json!({"paths": paths, "item": {"get": {"parameters": parameters}}}).to_string();
    let error = try_import(document.as_bytes(), EVERYTHING, &Reserved::default()).map(drop).unwrap_err();
    assert_eq!(error.to_string(), "the selected operations are too large together; select fewer");
}

#[test]
fn skips_a_broken_operation_and_keeps_the_rest() {
    let document = "
        x: {loop: {$ref: '#/x/loop'}, 'a/b«c»': {name: q, in: query}}
        paths:
          /good: {get: {parameters: [{$ref: '#/x/a~1b%C2%ABc%C2%BB'}], responses: {200: {$ref: nowhere}}}}
          /twin: {$ref: '#/paths/~1good'}
          /elsewhere: {$ref: paths.yaml}
          /a: {get: {parameters: [{$ref: '#/x/gone'}]}, put: {requestBody: {$ref: '#/x/loop'}}, trace: {}}
          /b: {get: {parameters: [{in: query}]}, put: {parameters: [{name: q}]}, post: soon}
          /c/{id: {get: {}}";
    let (tools, imported) = imported(document, EVERYTHING);
    assert_eq!(names(&tools), ["get_good", "get_twin"]);
    assert_eq!(
        skipped(&imported),
        [
            r#"* /elsewhere: it refers to "paths.yaml", which is in another document; bundle them with `outrigger init --embed`"#,
            r##"GET /a: it refers to "#/x/gone", which is not in the document"##,
            r##"PUT /a: its reference "#/x/loop" leads in a circle"##,
            "TRACE /a: its method is not supported",
            "GET /b: one of its parameters has no usable name",
            r#"PUT /b: its parameter "q" is not in the path, query, header, cookie or body"#,
            "POST /b: it is not an object",
            "GET /c/{id: its path has an unmatched brace",
        ]
    );
}

#[test]
fn takes_only_the_path_from_a_server() {
    for (server, expected) in [
        ("{host: example.com, basePath: /v2/}", Some("/v2")),
        ("{basePath: api}", Some("/api")),
        ("{basePath: /}", None),
        ("{servers: [{url: 'https://example.com:8443/a/b?c'}, {url: /other}]}", Some("/a/b")),
        ("{servers: [{url: 'https://example.com'}]}", None),
        ("{servers: [{url: //example.com/a}]}", Some("/a")),
        ("{servers: [{url: 'localhost:8080/a'}]}", Some("/a")),
        ("{servers: [{url: ./v1.0}]}", Some("/v1.0")),
        ("{servers: [{url: '{scheme}://{host}/{v}', variables: {v: {default: v3}}}]}", Some("/v3")),
        ("{servers: [{url: '{root}/a'}]}", Some("/a")),
        ("{servers: [{url: '/{tenant}/a'}]}", None),
    ] {
        let (tools, _) = imported(&format!("<<: {server}\npaths: {{/x: {{get: {{}}}}}}"), EVERYTHING);
        assert_eq!(tools[0].request.path, format!("{}/x", expected.unwrap_or_default()), "{server}");
    }
}

#[test]
fn prefers_the_nearest_server_and_the_connections_path_to_all() {
    let document = b"
        servers: [{url: /a}]
        paths:
          /x: {get: {servers: []}}
          /y: {servers: [{url: /b}], get: {}, put: {servers: [{url: 'https://example.com'}]}}";
    for (base_path, expected) in [(false, ["/a/x", "/b/y", "/y"]), (true, ["/x", "/y", "/y"])] {
        let (tools, _) =
            try_import(document, EVERYTHING, &Reserved { base_path, ..Reserved::default() }).unwrap();
        assert_eq!(tools.iter().map(|tool| &tool.request.path).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn describes_a_tool_without_repeating_itself() {
    for (operation, expected) in [
        ("{summary: Add one., description: Add one thing.}", "Add one thing."),
        ("{summary: Create, description: ' Adds one. '}", "Create\n\nAdds one."),
        ("{summary: Create, deprecated: true}", "Deprecated. Create"),
        ("{summary: ''}", "POST /things"),
    ] {
        assert_eq!(tool(operation, "{}").description.as_deref(), Some(expected));
    }
}
