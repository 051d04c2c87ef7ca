use super::*;

const FORM: &str = "application/x-www-form-urlencoded";

async fn check(served: &(Upstream, Sidecar), table: &[(&str, Value, &str, &str)]) {
    for (tool, arguments, content_type, body) in table {
        let seen = sent(served, tool, arguments.clone()).await;
        assert_eq!((seen.header("content-type"), seen.text()), (Some(*content_type), *body), "{tool}");
    }
}

/// A multipart body, with `|` for each boundary and a space for each line break.
fn parts(seen: &Seen) -> String {
    let boundary =
        seen.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap();
    let body =
        seen.text().replace(&format!("--{boundary}"), "|").replace("Content-Disposition: form-data; ", "");
    body.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn sends_json_bodies_of_every_shape() {
    let served = serve(
        "
        openapi: 3.0.3
        paths:
          /pets:
            post: {requestBody: &pet {required: true, content: {application/json: {schema: {$ref: '#/Pet'}}}}}
            put: {requestBody: {content: {application/json: {schema: {type: array, items: {$ref: '#/Pet'}}}}}}
            patch: {requestBody: {content: {application/merge-patch+json: {schema: {$ref: '#/Pet'}}}}}
            delete: {requestBody: {content: {application/json: {schema: {type: string}}}}}
          /pets/{name}: {put: {requestBody: *pet}}
        Pet:
          required: [id, name]
          properties:
            id: {type: integer, readOnly: true}
            name: {type: string}
            owner: {type: string, nullable: true}
            '@type': {type: string}",
    )
    .await;
    let json = "application/json";
    let table = [
        (
            "post_pets",
            json!({"name": "Rex", "owner": null, "type": null}),
            json,
            r#"{"name":"Rex","owner":null}"#,
        ),
        (
            "put_pets",
            json!({"body": [{"name": "Rex", "owner": null}]}),
            json,
            r#"[{"name":"Rex","owner":null}]"#,
        ),
        (
            "patch_pets",
            json!({"name": "A", "type": "B"}),
            "application/merge-patch+json",
            r#"{"name":"A","@type":"B"}"#,
        ),
        ("delete_pets", json!({"body": "all"}), json, r#""all""#),
        ("put_pets_name", json!({"name": "old", "body": {"name": "new"}}), json, r#"{"name":"new"}"#),
    ];
    check(&served, &table).await;
    assert_eq!(served.0.last().line(), "PUT /pets/old");

    assert_contains(served.1.call("put_pets", json!({"body": [{"name": 1}]})).await.failure(), "body/0/name");
    assert_eq!(served.0.seen().len(), table.len());
}

#[tokio::test]
async fn sends_forms_text_and_files() {
    let served = serve(
        "
        openapi: 3.1.0
        paths:
          /form:
            post:
              requestBody:
                content:
                  application/x-www-form-urlencoded:
                    schema: &fields {properties: {to: {type: array}, card: {type: object}, meta: {type: object}}}
                    encoding: {card: {style: deepObject, explode: true}}
          /csv: {post: {requestBody: {content: {text/csv: {}}}}}
          /xml: {post: {requestBody: {content: {application/xml: {schema: *fields}}}}}
          /png: {post: {requestBody: {content: {image/png: {}}}}}
          /upload:
            post:
              requestBody:
                content:
                  multipart/form-data:
                    schema: {allOf: [*fields], properties: {file: {type: string, format: binary}}}",
    )
    .await;
    let fields = json!({"to": ["a b", "+1"], "card": {"cvc": 1}, "meta": {"a": 1}});
    let table = [
        ("post_form", fields, FORM, "to=a+b&to=%2B1&card%5Bcvc%5D=1&meta=%7B%22a%22%3A1%7D"),
        ("post_csv", json!({"body": "a,\"b\"\n"}), "text/csv", "a,\"b\"\n"),
        ("post_xml", json!({"body": "<a>1</a>"}), "application/xml", "<a>1</a>"),
    ];
    check(&served, &table).await;
    assert_eq!(sent(&served, "post_png", json!({"body": "iVBORw=="})).await.body, b"\x89PNG"[..]);

    let seen = sent(&served, "post_upload", json!({"file": "hello", "to": [1, 2], "meta": {"a": 1}})).await;
    let expected = r#"| name="file"; filename="file" Content-Type: application/octet-stream hello
        | name="to" 1 | name="to" 2 | name="meta" Content-Type: application/json {"a":1} |--"#;
    assert_eq!(parts(&seen), expected.replace("\n       ", ""));
}

#[tokio::test]
async fn builds_swaggers_body_and_form_data() {
    let served = serve(
        "
        swagger: '2.0'
        consumes: [application/xml, application/json]
        paths:
          /a:
            post: {parameters: [{name: pet, in: body, schema: {properties: {name: {x-nullable: true, type: string}}}}]}
            put: {parameters: [{name: ids, in: body, schema: {type: array}}]}
            patch: {consumes: [text/plain], parameters: [{name: note, in: body, schema: {type: string}}]}
          /b:
            post:
              parameters:
                - &tags {name: tags, in: formData, type: array, items: {type: string}}
                - {name: ids, in: formData, type: array, collectionFormat: multi}
            put: {parameters: [*tags, {name: file, in: formData, type: file}]}",
    )
    .await;
    let table = [
        ("post_a", json!({"name": null}), "application/json", r#"{"name":null}"#),
        ("put_a", json!({"body": [1]}), "application/json", "[1]"),
        ("patch_a", json!({"body": "a \"b\""}), "text/plain", "a \"b\""),
        ("post_b", json!({"tags": ["a", "b"], "ids": [1, 2]}), FORM, "tags=a,b&ids=1&ids=2"),
    ];
    check(&served, &table).await;
    assert_eq!(
        parts(&sent(&served, "put_b", json!({"tags": ["a", "b"], "file": "hello"})).await),
        r#"| name="tags" a,b | name="file"; filename="file" Content-Type: application/octet-stream hello |--"#
    );
}
