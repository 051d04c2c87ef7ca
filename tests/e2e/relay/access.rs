use serde_json::{Value, json};

use super::{ERAS, Era, READER, relaying, speaking, start};

#[tokio::test]
async fn lists_only_what_is_granted() {
    for era in ERAS {
        let (_server, sidecar) = start(era, json!({})).await;
        let reader = speaking(&sidecar.bearer(READER), era).await;
        assert_eq!(reader.tool_names().await, ["echo", "slow"]);
        for (method, field, expected) in [
            ("prompts/list", "prompts", "greet"),
            ("resources/list", "resources", "menu"),
            ("resources/templates/list", "resourceTemplates", "page"),
        ] {
            let list = reader.request(method, json!({})).await.result();
            let names: Vec<_> = list[field].as_array().unwrap().iter().map(|it| &it["name"]).collect();
            assert_eq!(names, [expected]);
        }
        let page = reader.request("tools/list", json!({"cursor": "rest"})).await.result();
        assert_eq!(page["cacheScope"], "private");
    }
}

#[tokio::test]
async fn passes_on_only_what_is_granted() {
    let (server, sidecar) = start(Era::Legacy, json!({})).await;
    let reader = speaking(&sidecar.bearer(READER), Era::Legacy).await;
    let complete = |kind: &str, key: &str, name: &str| json!({"ref": {"type": kind, key: name}});
    for (method, params, status) in [
        ("tools/call", json!({"name": "echo"}), 200),
        ("tools/call", json!({"name": "wipe"}), 403),
        ("tools/call", json!({"name": "echo", "Name": "wipe"}), 400),
        ("prompts/get", json!({"name": "greet"}), 200),
        ("prompts/get", json!({"name": "fire"}), 403),
        ("resources/read", json!({"uri": "doc://menu"}), 200),
        ("resources/read", json!({"uri": "page://7"}), 200),
        ("resources/read", json!({"uri": "file:///public/a"}), 200),
        ("resources/read", json!({"uri": "file:///public/../a"}), 403),
        ("resources/read", json!({"uri": "doc://pay"}), 403),
        ("resources/subscribe", json!({"uri": "doc://pay"}), 403),
        ("completion/complete", complete("ref/prompt", "name", "greet"), 200),
        ("completion/complete", complete("ref/prompt", "name", "fire"), 403),
        ("completion/complete", complete("ref/resource", "uri", "page://{id}"), 200),
        ("completion/complete", complete("ref/resource", "uri", "doc://{id}"), 403),
        ("acme/reindex", json!({}), 403),
    ] {
        let before = server.seen(method).len();
        assert_eq!(reader.request(method, params.clone()).await.status, status, "{method} {params}");
        assert_eq!(server.seen(method).len() - before, usize::from(status == 200), "{method} {params}");
    }
    assert_eq!(sidecar.request("acme/reindex", json!({"novel": 7})).await.result()["novel"], 7);
    let unanswerable = json!({"jsonrpc": "2.0", "method": "tools/call", "params": {"name": "wipe"}});
    assert_eq!(reader.post(unanswerable).await.status, 400);
}

#[tokio::test]
async fn trusts_the_upstreams_public_marks_only_when_told_to() {
    let (server, sidecar) = start(Era::Modern, json!({"access": {"public": {"tools": ["echo"]}}})).await;
    let anonymous = sidecar.anonymous();
    assert_eq!(anonymous.tool_names().await, ["echo"]);
    assert_eq!(anonymous.call("open", json!({})).await.status, 401);

    sidecar.rewrite(&relaying(&server, json!({"access": {"trustUpstreamPublicTools": true}}))).await;
    assert_eq!(anonymous.tool_names().await, ["open"]);
    anonymous.call("open", json!({})).await.text();
    for other in ["echo", "absent"] {
        assert_eq!(anonymous.call(other, json!({})).await.status, 401);
    }

    server.state().tools[1]["_meta"] = Value::Null;
    assert!(anonymous.tool_names().await.is_empty());
    assert_eq!(anonymous.call("open", json!({})).await.status, 401);
}

#[tokio::test]
async fn limits_rates_and_can_be_disabled() {
    let (server, sidecar) =
        start(Era::Modern, json!({"limits": {"perCaller": {"requests": 1, "per": "1h"}}})).await;
    sidecar.call("echo", json!({})).await.text();
    let refused = sidecar.read("doc://menu").await;
    assert_eq!((refused.status, refused.headers.contains_key("retry-after")), (429, true));
    sidecar.rewrite(&relaying(&server, json!({"enabled": false}))).await;
    assert_eq!(sidecar.request("tools/list", json!({})).await.status, 503);
}
