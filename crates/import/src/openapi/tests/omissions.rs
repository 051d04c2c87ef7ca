//! Whatever a document declares is in a tool, or is reported.

use super::{EVERYTHING, imported, names, signature};

fn reported(document: &str) -> Vec<String> {
    let (_, imported) = imported(document, EVERYTHING);
    let skipped = imported.report.skipped.iter().map(|it| format!("skipped {}: {}", it.operation, it.reason));
    skipped.chain(imported.warnings.into_iter().map(|warning| warning.message)).collect()
}

#[test]
fn reports_what_a_path_has_and_no_tool_sends() {
    for (item, expected) in [
        (
            "put: {parameters: [{in: body, name: a}, {in: body, name: b}]}",
            r#"skipped PUT /a: it has several body parameters, "a" and "b""#,
        ),
        (
            "parameters: [{in: formData, name: f}], put: {parameters: [{in: body, name: a}]}",
            r#"skipped PUT /a: it has several body parameters, "a" and "f""#,
        ),
        ("additionalOperations: {BREW: {}}", "skipped BREW /a: its method is not supported"),
        ("connect: {responses: {}}", "skipped CONNECT /a: its method is not supported"),
        (
            "get: {parameters: [{in: querystring, name: q, content: {application/json: {}}}]}",
            "skipped GET /a: its querystring parameter is not a form",
        ),
        ("get: {parameters: {$ref: all.yaml}}", r#"skipped GET /a: it refers to "all.yaml""#),
        (
            "put: {requestBody: {content: {text/csv: {$ref: m.yaml}}}}",
            r#"skipped PUT /a: it refers to "m.yaml""#,
        ),
        (
            "get: {parameters: [{in: path, name: id}]}",
            r#"GET /a: its parameter "id" is left out, since the path"#,
        ),
        ("get: {parameters: [{in: header, name: a b}]}", r#"GET /a: its parameter "a b" is left out"#),
        ("get: {parameters: [{in: header, name: Cookie}]}", r#"GET /a: its parameter "Cookie" is left out"#),
        (
            "get: {parameters: [{in: cookie, name: c, style: cookie}]}",
            r#"GET /a: its parameter "c" is written in"#,
        ),
        ("get: {parameters: {id: {in: query}}}", "GET /a: its parameters are left out"),
        ("put: {requestBody: {required: true}}", "PUT /a: its body is left out"),
        (
            "put: {requestBody: {content: {multipart/mixed: {}}}}",
            "PUT /a: its multipart/mixed body is not built",
        ),
        (
            "put: {parameters: [{in: formData, name: f}], requestBody: {content: {text/csv: {}}}}",
            r#"PUT /a: its parameter "f" is left out, since requestBody"#,
        ),
        ("servers: [{url: '/{tenant}'}], get: {}", r#"the server's path "/{tenant}" is left out"#),
    ] {
        let reported = reported(&format!("paths: {{/a: {{{item}}}}}"));
        assert!(matches!(&reported[..], [only] if only.starts_with(expected)), "{item}: {reported:?}");
    }
}

#[test]
fn reports_operations_outside_the_paths() {
    for (document, expected) in [
        ("{webhooks: {sold: {post: {}}}, paths: {/a: {get: {}}}}", "webhooks are no tools"),
        ("{x-ms-paths: {/b: {get: {}}}, paths: {/a: {get: {}}}}", "x-ms-paths are not read"),
        ("paths: {$ref: paths.yaml}", r#"refers to "paths.yaml""#),
        ("paths: {/a: soon}", "it is not an object"),
    ] {
        assert!(reported(document)[0].contains(expected), "{document}");
    }
}

#[test]
fn says_when_there_are_more_remarks_than_it_lists() {
    let paths = (0..30).map(|index| format!("/{index}: {{put: {{requestBody: {{}}}}}}")).collect::<Vec<_>>();
    let reported = reported(&format!("paths: {{{}}}", paths.join(", ")));
    assert!(reported.len() == 11 && reported[10].ends_with("are not listed"), "{reported:?}");
}

#[test]
fn joins_a_path_with_what_it_refers_to() {
    let document = "
        openapi: 3.2.0
        $self: https://example.com/api
        item: {parameters: [{in: query, name: a}], get: {}, put: {}}
        media: {schema: {properties: {c: {}}}}
        paths:
          /a:
            $ref: 'https://example.com/api#/item'
            parameters: [{in: query, name: b}]
            put: {operationId: own, requestBody: {content: {application/json: {$ref: '#/media'}}}}
            additionalOperations: {BREW: {operationId: own}}";
    let (tools, _) = imported(document, EVERYTHING);
    assert_eq!((names(&tools), &*signature(&tools[0])), (vec!["own", "get_a"], "a b c"));
}
