//! Resources: lists, reads and grants.

use serde_json::json;

use crate::support::*;

const RESOURCES: &str = "
resources:
  - {name: article, uri: 'kb://articles/{id}{?lang}', mimeType: text/markdown, request: {path: '/kb/{id}'}}
  - {name: count, uri: 'kb://articles/count', request: {path: /count}, response: {transform: '{n: .}'}, cache: {ttl: 1h}}
  - {name: logo, uri: 'kb://logo', request: {path: /logo}}
  - {name: rules, uri: 'kb://rules', description: House rules., text: Be kind.}";

async fn upstream() -> Upstream {
    Upstream::new(|seen| match seen.target.as_str() {
        "/count" => json(3),
        "/logo" => reply(200, &[("content-type", "image/png")], &b"\x89PNG"[..]),
        "/kb/gone" => reply(404, &[], ""),
        "/kb/broken" => reply(500, &[], ""),
        _ => reply(200, &[("content-type", "text/plain")], "# Hello"),
    })
    .await
}

#[tokio::test]
async fn lists_and_reads_each_kind() {
    let upstream = upstream().await;
    let sidecar = Sidecar::start(&upstream, RESOURCES).await;
    let listed = sidecar.request("resources/list", json!({})).await.result();
    assert_eq!(
        listed["resources"][2],
        json!({"uri": "kb://rules", "name": "rules", "description": "House rules."})
    );
    let templates = sidecar.request("resources/templates/list", json!({})).await.result();
    let template =
        json!({"uriTemplate": "kb://articles/{id}{?lang}", "name": "article", "mimeType": "text/markdown"});
    assert_eq!(templates["resourceTemplates"], json!([template]));
    for (uri, mime, field, content) in [
        ("kb://articles/a%2Fb?lang=pt", "text/markdown", "text", "# Hello"),
        ("kb://articles/count", "application/json", "text", r#"{"n":3}"#),
        ("kb://articles/count", "application/json", "text", r#"{"n":3}"#),
        ("kb://logo", "image/png", "blob", "iVBORw=="),
        ("kb://rules", "text/plain", "text", "Be kind."),
    ] {
        assert_eq!(
            sidecar.read(uri).await.result()["contents"],
            json!([{"uri": uri, "mimeType": mime, field: content}])
        );
    }
    let lines: Vec<_> = upstream.seen().iter().map(Seen::line).collect();
    assert_eq!(lines, ["GET /kb/a%2Fb?lang=pt", "GET /count", "GET /logo"]);
    assert_eq!(sidecar.audit(5).await[0]["resource"], "article");
    assert_contains(sidecar.metrics().await, r#"status="success",tool_name="count"} 2"#);
}

#[tokio::test]
async fn says_not_found_as_each_revision_does() {
    let upstream = upstream().await;
    let sidecar = Sidecar::start(&upstream, RESOURCES).await;
    for uri in ["kb://articles/gone", "kb://nothing"] {
        assert_eq!(sidecar.read(uri).await.refusal(), (200, -32002), "{uri}");
        assert_eq!(sidecar.modern(json!({})).read(uri).await.refusal().1, -32602, "{uri}");
    }
    assert_eq!(sidecar.read("kb://articles/broken").await.refusal(), (200, -32603));
    let before = upstream.seen().len();
    assert_contains(sidecar.read("kb://articles/%2E%2E").await.body, "goes in the path");
    assert_eq!(upstream.seen().len(), before);
}

#[tokio::test]
async fn grants_and_limits_apply_to_resources() {
    let upstream = upstream().await;
    let client = "{name: c, apiKeyRef: {name: test, key: key}, tools: ['*'], resources: [rules, 'kb://articles/faq-*']}";
    let spec = format!(
        "{RESOURCES}\naccess: {{clients: [{client}]}}\nlimits: {{perCaller: {{requests: 2, per: 1h}}}}"
    );
    let sidecar = Sidecar::start(&upstream, &spec).await;
    let listed = sidecar.request("resources/list", json!({})).await.result();
    assert_eq!(listed["resources"].as_array().unwrap().len(), 1);
    for (uri, status) in [
        ("kb://logo", 403),
        ("kb://articles/hr-1", 403),
        ("kb://articles/faq-1", 200),
        ("kb://rules", 200),
        ("kb://rules", 429),
    ] {
        assert_eq!(sidecar.read(uri).await.status, status, "{uri}");
    }
}
