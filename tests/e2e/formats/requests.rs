//! Legacy formats, as they go to an upstream.

use serde_json::{Value, json};

use crate::support::*;

/// Text that means something in every format.
const AWKWARD: &str = "a&b=c+é \"<x>\"\r\n--";

async fn start(request: &str, arguments: &str) -> (Upstream, Sidecar) {
    let upstream = Upstream::ok().await;
    let spec = format!(
        "tools: [{{name: send, request: {{method: POST, path: /x, {request}}}, arguments: [{arguments}]}}]"
    );
    let sidecar = Sidecar::start(&upstream, &spec).await;
    (upstream, sidecar)
}

async fn sent(request: &str, arguments: &str, values: Value) -> Seen {
    let (upstream, sidecar) = start(request, arguments).await;
    sidecar.call("send", values).await.text();
    upstream.last()
}

#[tokio::test]
async fn sends_json_that_an_expression_made() {
    let request = "body: '{order: {note: $args.note, cents: ($args.euros * 100)}}'";
    let seen = sent(
        request,
        "{name: note}, {name: euros, type: number}",
        json!({"note": AWKWARD, "euros": 210_000.5}),
    )
    .await;
    assert_eq!(seen.text(), json!({"order": {"note": AWKWARD, "cents": 21_000_050}}).to_string());
}

#[tokio::test]
async fn sends_a_form() {
    let arguments = "{name: note, as: 'the note'}, {name: ids, type: array}, {name: unset}";
    let seen = sent("contentType: form", arguments, json!({"note": AWKWARD, "ids": [1, 2]})).await;
    assert_eq!(seen.header("content-type"), Some("application/x-www-form-urlencoded"));
    assert_eq!(seen.text(), "the+note=a%26b%3Dc%2B%C3%A9+%22%3Cx%3E%22%0D%0A--&ids=1&ids=2");
}

#[tokio::test]
async fn sends_multipart_with_a_file() {
    let arguments = "{name: note}, {name: scan, schema: {format: binary, contentEncoding: base64}}";
    let seen = sent("contentType: multipart", arguments, json!({"note": AWKWARD, "scan": "AAEC"})).await;
    let boundary =
        seen.header("content-type").unwrap().strip_prefix("multipart/form-data; boundary=").unwrap();
    let expected = format!(
        "--{boundary}\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\n{AWKWARD}\r\n\
         --{boundary}\r\nContent-Disposition: form-data; name=\"scan\"; filename=\"scan\"\r\n\
         Content-Type: application/octet-stream\r\n\r\n\0\x01\x02\r\n--{boundary}--\r\n"
    );
    assert_eq!(seen.text(), expected);
}

#[tokio::test]
async fn sends_text() {
    let seen = sent("contentType: text", "{name: note}", json!({"note": AWKWARD})).await;
    assert_eq!((seen.header("content-type"), seen.text()), (Some("text/plain; charset=utf-8"), AWKWARD));
    let seen =
        sent(r#"contentType: text/csv, body: '[.note, 1] | @csv'"#, "{name: note}", json!({"note": "a\""}))
            .await;
    assert_eq!((seen.header("content-type"), seen.text()), (Some("text/csv"), r#""a""",1"#));
}

#[tokio::test]
async fn sends_a_soap_call_with_its_values_escaped() {
    let request = r#"contentType: text/xml, headers: {SOAPAction: '"urn:Get"'},
        body: '{"s:Envelope": {"@xmlns:s": "urn:s", "s:Body": {Get: {Id: $args.id, Unset: $args.unset}}}}'"#;
    let seen = sent(request, "{name: id}, {name: unset}", json!({"id": "</Id><Admin>&"})).await;
    assert_eq!(
        (seen.header("content-type"), seen.header("soapaction")),
        (Some("text/xml"), Some("\"urn:Get\""))
    );
    assert_eq!(
        seen.text(),
        r#"<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="urn:s"><s:Body><Get>"#.to_owned()
            + "<Id>&lt;/Id&gt;&lt;Admin&gt;&amp;</Id></Get></s:Body></s:Envelope>"
    );
}

#[tokio::test]
async fn sends_no_xml_that_was_pasted_together() {
    let (upstream, sidecar) = start(r#"contentType: xml, body: '"<a>\(.id)</a>"'"#, "{name: id}").await;
    assert_contains(
        sidecar.call("send", json!({"id": "<b/>"})).await.failure(),
        "must be an object with one key",
    );
    assert_eq!(upstream.seen().len(), 0);
}

#[tokio::test]
async fn writes_an_empty_element_back_as_it_was_read() {
    let record = "<item><name>Lid</name><note></note><box><label></label></box></item>";
    let upstream = Upstream::new(move |_| reply(200, &[("content-type", "text/xml")], record)).await;
    let spec = "tools:
      - {name: get, request: {path: /item}}
      - {name: put, request: {method: PUT, path: /item, contentType: xml}, arguments: [{name: item, type: object}]}
      - name: edit
        arguments: [{name: color}]
        steps:
          - {name: old, request: {path: /item}}
          - {name: new, request: {method: PUT, path: /item, contentType: xml, body: '$steps.old | .item.color = $args.color'}}
      - name: merge
        arguments: [{name: note}, {name: color}]
        steps:
          - {name: old, request: {path: /item}}
          - name: new
            request:
              method: PUT
              path: /item
              contentType: xml
              body: |
                $steps.old.item | select(has(\"note\"))
                | {item: {name, note: ($args.note // .note), box, color: $args.color, size, own: null}}
      - name: copy
        arguments: [{name: color}]
        steps:
          - {name: old, request: {path: /item}}
          - name: new
            forEach: $steps.old.item
            request: {method: PUT, path: /item, contentType: xml}
            arguments: [{name: item, value: '$item + {color: $args.color}'}]";
    let sidecar = Sidecar::start(&upstream, spec).await;
    let read = sidecar.call("get", json!({})).await.value();
    for (tool, arguments) in [("put", read), ("edit", json!({})), ("merge", json!({})), ("copy", json!({}))] {
        sidecar.call(tool, arguments).await.text();
        assert_eq!(
            upstream.last().text(),
            format!(r#"<?xml version="1.0" encoding="UTF-8"?>{record}"#),
            "{tool}"
        );
    }
}
