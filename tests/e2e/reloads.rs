//! Edits while serving, good and bad.

use serde_json::json;

use crate::support::*;

fn tool(name: &str) -> String {
    format!("tools: [{{name: {name}, request: {{path: /{name}}}}}]")
}

const BROKEN_TOOL: &str = "tools: [{name: broken, requets: {path: /x}}, {name: a, request: {path: /a}}]";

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

/// The tools that can be called, with `?` after each that asks first.
async fn callable(sidecar: &Sidecar) -> String {
    let mut names = Vec::new();
    for name in sidecar.tool_names().await {
        let result = sidecar.modern(json!({"elicitation": {}})).call(&name, json!({})).await.result();
        names.push(if result["resultType"] == "input_required" { format!("{name}?") } else { name });
    }
    names.join(" ")
}

#[tokio::test]
async fn a_bad_edit_still_takes_away_and_guards_and_adds_nothing() {
    let upstream = Upstream::ok().await;
    let tools = |b: &str| format!("tools: [{{name: a, request: {{path: /a}}}}, {{name: b, {b}}}]");
    let sidecar = Sidecar::start(&upstream, &tools("request: {path: /b}")).await;
    let beside_a_typo = |spec: String| format!("{spec}\nlimts: 1");
    for (edit, expected) in [
        (beside_a_typo(tool("a")), "a"),
        (beside_a_typo(tool("new")), ""),
        (beside_a_typo(tools("request: {path: /b}, confirm: true")), "a b?"),
        (beside_a_typo(tools("request: {path: /b}, description: Other words.")), "a b"),
        (beside_a_typo(tools("request: {path: /b}, response: {transform: 'del(.pay)'}")), "a"),
        (tools("request: {path: '/{'}"), "a b"),
        (tools("request: {path: '/{'}, confirm: true"), "a b?"),
        (tools("request: {path: /b}, confirm: please"), "a b?"),
        (tools("request: {path: '/{'}, response: {transform: 'del(.pay)'}"), "a"),
    ] {
        sidecar.rewrite(&manifest(&upstream.url, &edit)).await;
        assert_ne!(sidecar.status().await["problems"], json!([]), "{edit}");
        assert_eq!(callable(&sidecar).await, expected, "{edit}");
    }
    let limited = format!("{BROKEN_TOOL}\nlimits: {{perCaller: {{requests: 1, per: 1h}}}}");
    sidecar.rewrite(&manifest(&upstream.url, &limited)).await;
    sidecar.call("a", json!({})).await.text();
    assert_eq!(sidecar.call("a", json!({})).await.status, 429);
}

#[tokio::test]
async fn a_bad_edit_still_narrows_an_import_an_mcp_upstream_and_a_gateway() {
    let paths = ["a", "b", "c"].map(|name| (format!("/{name}"), json!({"get": {"operationId": name}})));
    let document = json!({"openapi": "3.0.0", "paths": serde_json::Value::from_iter(paths)});
    let upstream = Upstream::new(move |_| json(&document)).await;
    let import = |fields: &str| manifest(&upstream.url, &format!("openapi: {{path: /api.json, {fields}}}"));
    let sidecar = Sidecar::serve(&import("")).await;

    let relay = |fields: &str| {
        let key = "{bearer: {secretRef: {name: test, key: key}}}";
        manifest(
            &format!("{}/mcp", sidecar.origin),
            &format!("upstream: {{protocol: MCP, auth: {key}}}\nmcp: {{{fields}}}"),
        )
    };
    let relaying = Sidecar::serve(&relay("")).await;
    for (edit, expected) in [("exclude: [a], overrides: {b: {confirm: true}}", "b? c"), ("include: [c]", "c")]
    {
        relaying.rewrite(&relay(&format!("{edit}, typo: 1"))).await;
        assert_eq!(callable(&relaying).await, expected, "{edit}");
    }

    for (edit, expected) in [
        ("exclude: [{operationIds: [a]}], overrides: {b: {confirm: true}}, typo: 1", "b? c"),
        ("include: [{operationIds: [b]}], overrides: {b: {confirm: true, timeout: soon}}", "b?"),
        ("exclude: [{operationId: a}]", "a b c"),
    ] {
        sidecar.rewrite(&import(edit)).await;
        assert_eq!(callable(&sidecar).await, expected, "{edit}");
    }

    let gateway = |entries: &str| {
        let consent = "access: {clients: [{name: g, gateway: {name: company}, tools: ['*']}]}";
        let member = manifest(&upstream.url, &format!("openapi: {{path: /api.json}}\n{consent}"));
        let spec = format!("{{access: {{public: {{tools: ['*']}}}}, connections: [{entries}]}}");
        format!(
            "{member}\n---\n{{kind: McpGateway, metadata: {{name: company, namespace: retail}}, spec: {spec}}}"
        )
    };
    let joining = Sidecar::serve(&gateway("{name: shop}")).await;
    for (entries, expected) in [("{name: shop, tools: [b]}, {}", &["shop__b"][..]), ("{}", &[])] {
        joining.rewrite(&gateway(entries)).await;
        eventually(entries, async || (joining.anonymous().tool_names().await == expected).then_some(()))
            .await;
    }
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
