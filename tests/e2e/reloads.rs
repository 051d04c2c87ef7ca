//! Edits while serving, good and bad.

use serde_json::json;

use crate::support::*;

fn tool(name: &str) -> String {
    format!("tools: [{{name: {name}, request: {{path: /{name}}}}}]")
}

const BROKEN_TOOL: &str = "tools: [{name: broken, requets: {path: /x}}]";

#[tokio::test]
async fn waits_for_its_first_valid_configuration() {
    let upstream = Upstream::ok().await;
    for bad in ["".into(), "{{{".into(), manifest(&upstream.url, BROKEN_TOOL)] {
        let sidecar = Sidecar::serve(&bad).await;
        assert_eq!(sidecar.call("a", json!({})).await.refusal(), (503, -32000));
        assert_eq!(http("GET", &format!("{}/healthz", sidecar.admin), &[], "").await.status, 200);
        sidecar.rewrite(&manifest(&upstream.url, &tool("a"))).await;
        sidecar.call("a", json!({})).await.text();
    }
}

#[tokio::test]
async fn keeps_the_last_good_tools_through_a_bad_edit() {
    let upstream = Upstream::ok().await;
    let sidecar = Sidecar::start(&upstream, &tool("a")).await;
    for (edit, problem) in
        [(manifest(&upstream.url, BROKEN_TOOL), "spec.tools[0].requets"), ("a: [".into(), "line")]
    {
        sidecar.rewrite(&edit).await;
        assert_eq!(sidecar.tool_names().await, ["a"]);
        assert_contains(sidecar.status().await["problems"].to_string(), problem);
        assert_contains(
            sidecar.metrics().await,
            r#"connection_proxy_config_valid{connection_id="retail/shop"} 0"#,
        );
    }
    sidecar.rewrite(&manifest(&upstream.url, &tool("b"))).await;
    assert_eq!(sidecar.tool_names().await, ["b"]);
    assert_eq!(sidecar.status().await["problems"], json!([]));
}

#[tokio::test]
async fn access_and_the_switch_take_effect_beside_a_bad_edit() {
    let upstream = Upstream::ok().await;
    let public = "tools: [{name: a, request: {path: /a}, meta: {mcp.studio: {public_tool: true}}}]";
    let sidecar = Sidecar::start(&upstream, public).await;
    let broken = |rest: &str| manifest(&upstream.url, &format!("{BROKEN_TOOL}\n{rest}"));
    let invalid_access =
        "access: {clients: [{name: test, apiKeyRef: {name: test, key: key}, tools: ['*'], rols: []}]}";
    for (edit, with_key, anonymously) in [
        (broken(""), 200, 401),
        (broken("enabled: false"), 503, 401),
        (broken("access: {}"), 401, 401),
        (broken("").replace(KEY, "rotated"), 401, 401),
        (broken("access: {public: {tools: [a]}}"), 401, 200),
        (manifest(&upstream.url, &format!("{public}\n{invalid_access}")), 401, 401),
        (manifest(&upstream.url, public), 200, 200),
    ] {
        sidecar.rewrite(&edit).await;
        let statuses = (
            sidecar.call("a", json!({})).await.status,
            sidecar.anonymous().call("a", json!({})).await.status,
        );
        assert_eq!(statuses, (with_key, anonymously), "{edit}");
    }
    std::fs::remove_file(&sidecar.file).unwrap();
    eventually("the deleted key to be refused", async || {
        (sidecar.call("a", json!({})).await.status == 401).then_some(())
    })
    .await;
}

#[tokio::test]
async fn no_call_fails_or_sees_half_of_an_edit() {
    let upstream =
        Upstream::new(|seen| json(json!(format!("{} {}", seen.target, seen.header("x-version").unwrap()))))
            .await;
    let version = |n: usize| {
        let spec = format!(
            "{{upstream: {{headers: [{{name: X-Version, value: '{n}'}}]}}, tools: [{{name: a, request: {{path: /{n}}}}}]}}"
        );
        manifest(&upstream.url, &spec)
    };
    let sidecar = Sidecar::serve(&version(0)).await;
    let edits = async {
        for n in 1..=5 {
            sidecar.rewrite(&version(n)).await;
        }
    };
    let calls = eventually("the last version", async || {
        let text = sidecar.call("a", json!({})).await.text();
        assert!((0..=5).any(|n| text == format!("\"/{n} {n}\"")), "{text}");
        text.contains('5').then_some(())
    });
    tokio::join!(edits, calls);
}

#[tokio::test]
async fn a_new_pod_serves_the_last_good_tools_under_the_newest_access() {
    let upstream = Upstream::ok().await;
    let connection = |path: &str, key: &str| {
        let client = json!({"name": "c", "apiKeyRef": {"name": "keys", "key": key}, "tools": ["*"]});
        let tools = json!([{"name": "a", "request": {"path": path}}]);
        let spec =
            json!({"upstream": {"url": upstream.url}, "tools": tools, "access": {"clients": [client]}});
        json!({"metadata": {"name": "shop", "generation": 7}, "spec": spec})
    };
    let handoff =
        json!({"revision": "r7", "connection": connection("/{", "new"), "lastGood": connection("/a", "old")});
    let files = [
        ("config/config.json", handoff.to_string()),
        ("secrets/keys/old", "old".into()),
        ("secrets/keys/new", "new\n".into()),
    ];
    let sidecar = Sidecar::mounted(&files).await;
    sidecar.bearer("new").call("a", json!({})).await.text();
    assert_eq!(sidecar.bearer("old").call("a", json!({})).await.status, 401);
    let status = sidecar.status().await;
    assert_eq!(
        (&status["revision"], &status["serving"], &status["tools"]),
        (&json!("r7"), &json!(true), &json!(1))
    );
    assert_contains(
        sidecar.metrics().await,
        r#"connection_proxy_config_revision{connection_id="default/shop"} 7"#,
    );
}
