//! What the upstream is given to prove who we are, and where it must never turn up.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use serde_json::json;

use crate::support::*;

const TOOLS: &str =
    "tools: [{name: get, request: {path: /x}}, {name: post, request: {method: POST, path: /x}}]";
const TOKEN: &str = "{name: api, key: token}";

async fn shop(upstream: &Upstream, settings: &str) -> Sidecar {
    Sidecar::start(
        upstream,
        &format!("upstream: {settings}\n{TOOLS}{}", secret("api", &[("token", "s3cr&t\r\n")])),
    )
    .await
}

#[tokio::test]
async fn sends_each_kind_of_credential() {
    let upstream = Upstream::ok().await;
    for (settings, header, expected) in [
        (format!("{{auth: {{bearer: {{secretRef: {TOKEN}}}}}}}"), "authorization", "Bearer s3cr&t"),
        (
            format!("{{auth: {{basic: {{username: svc, passwordRef: {TOKEN}}}}}}}"),
            "authorization",
            "Basic c3ZjOnMzY3ImdA==",
        ),
        (format!("{{auth: {{apiKey: {{name: X-Api-Key, secretRef: {TOKEN}}}}}}}"), "x-api-key", "s3cr&t"),
        (format!("{{headers: [{{name: X-Signature, secretRef: {TOKEN}}}]}}"), "x-signature", "s3cr&t"),
        ("{headers: [{name: X-Tenant, value: retail}]}".into(), "x-tenant", "retail"),
    ] {
        shop(&upstream, &settings).await.call("get", json!({})).await.text();
        assert_eq!(upstream.last().header(header), Some(expected));
    }
    let in_query = format!("{{auth: {{apiKey: {{in: query, name: key, secretRef: {TOKEN}}}}}}}");
    shop(&upstream, &in_query).await.call("get", json!({})).await.text();
    assert_eq!(upstream.last().target, "/x?key=s3cr%26t");
}

#[tokio::test]
async fn forwards_only_the_listed_headers() {
    let upstream = Upstream::ok().await;
    let sidecar =
        shop(&upstream, "{forwardHeaders: [Accept-Language], headers: [{name: X-Tenant, value: retail}]}")
            .await;
    let caller = sidecar.header("accept-language", "pt").header("cookie", "a=b").header("x-tenant", "other");
    caller.header("x-forwarded-for", "192.0.2.1").call("get", json!({})).await.text();
    let seen = upstream.last();
    let mut names: Vec<_> = seen.headers.keys().map(|name| name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(
        names,
        ["accept", "accept-encoding", "accept-language", "host", "user-agent", "x-request-id", "x-tenant"]
    );
    assert_eq!((seen.header("accept-language"), seen.header("x-tenant")), (Some("pt"), Some("retail")));
}

#[tokio::test]
async fn no_argument_replaces_a_credential() {
    let upstream = Upstream::ok().await;
    let spec = |arguments: &str| {
        let auth = format!("auth: {{apiKey: {{in: query, name: key, secretRef: {TOKEN}}}}}");
        let headers = "headers: [{name: X-Tenant, value: retail}, {name: Cookie, value: sid=ours}]";
        let tool = format!("{{name: get, request: {{path: /x}}, arguments: [{arguments}]}}");
        manifest(
            &upstream.url,
            &format!(
                "{{upstream: {{{auth}, {headers}}}, tools: [{tool}]}}{}",
                secret("api", &[("token", "ours")])
            ),
        )
    };
    for argument in
        ["{name: key}", "{name: t, as: x-tenant, in: header}", "{name: Authorization, in: header}"]
    {
        assert_contains(run("check", spec(argument), &[]).await.2, "spec.tools[0].arguments[0]: ");
    }
    let sidecar = Sidecar::serve(&spec(
        "{name: filter, type: object}, {name: sid, in: cookie}, {name: lang, in: cookie}",
    ))
    .await;
    assert_contains(sidecar.call("get", json!({"filter": {"key": "theirs"}})).await.failure(), "may not set");
    sidecar.call("get", json!({"sid": "theirs", "lang": "pt"})).await.text();
    assert_eq!(upstream.last().header("cookie"), Some("sid=ours; lang=pt"));
}

#[tokio::test]
async fn sends_nothing_while_a_secret_is_missing() {
    let upstream = Upstream::ok().await;
    let spec = format!("upstream: {{auth: {{bearer: {{secretRef: {TOKEN}}}}}}}\n{TOOLS}");
    let sidecar = Sidecar::serve(&manifest(&upstream.url, &spec)).await;
    assert_contains(sidecar.call("get", json!({})).await.failure(), "the key token of Secret api is missing");
    assert_contains(sidecar.status().await["missing"].to_string(), "spec.upstream.auth.bearer.secretRef");
    for token in ["first", "second"] {
        sidecar
            .rewrite(&manifest(&upstream.url, &(spec.clone() + &secret("api", &[("token", token)]))))
            .await;
        sidecar.call("get", json!({})).await.text();
    }
    let sent: Vec<_> =
        upstream.seen().iter().map(|seen| seen.header("authorization").unwrap().to_owned()).collect();
    assert_eq!(sent, ["Bearer first", "Bearer second"]);
}

fn oauth2(endpoint: &Upstream) -> String {
    format!(
        "{{auth: {{oauth2: {{tokenUrl: '{}/t', clientId: shop, clientSecretRef: {TOKEN}, scopes: [a, b]}}}}}}",
        endpoint.url
    )
}

#[tokio::test]
async fn fetches_one_oauth2_token_for_a_burst_and_renews_it_on_401() {
    let endpoint = Upstream::new(|seen| {
        json(json!({"access_token": format!("token-{}", seen.number), "expires_in": "3600"}))
    })
    .await;
    let current = Arc::new(AtomicUsize::new(0));
    let accepted = current.clone();
    let upstream = Upstream::new(move |seen| {
        let is_current =
            seen.header("authorization") == Some(&format!("Bearer token-{}", accepted.load(SeqCst)));
        reply(if is_current { 200 } else { 401 }, &[], seen.header("authorization").unwrap().to_owned())
    })
    .await;
    let sidecar = shop(&upstream, &oauth2(&endpoint)).await;
    for fetches in [1, 2] {
        for answer in futures::future::join_all((0..20).map(|_| sidecar.call("get", json!({})))).await {
            assert_eq!(answer.text(), "Bearer [redacted]");
        }
        assert_eq!(endpoint.seen().len(), fetches);
        current.fetch_add(1, SeqCst);
    }
    assert_eq!(endpoint.last().text(), "grant_type=client_credentials&scope=a+b");
    assert_eq!(endpoint.last().header("authorization"), Some("Basic c2hvcDpzM2NyJTI2dA=="));

    let before = upstream.seen().len();
    assert_contains(sidecar.call("post", json!({})).await.failure(), "401");
    assert_eq!(upstream.seen().len(), before + 1, "a write is never sent twice");
    sidecar.call("post", json!({})).await.text();

    current.store(99, SeqCst);
    assert_contains(sidecar.call("get", json!({})).await.failure(), "401");
    assert_eq!(endpoint.seen().len(), 4, "one renewal, and no loop");
}

#[tokio::test]
async fn explains_a_refused_oauth2_client() {
    let endpoint = Upstream::new(|_| reply(400, &[], r#"{"error":"invalid_client s3cr&t"}"#)).await;
    let upstream = Upstream::ok().await;
    let failure = shop(&upstream, &oauth2(&endpoint)).await.call("get", json!({})).await.failure();
    assert_contains(failure, "400 Bad Request (invalid_client [redacted])");
    assert_eq!(upstream.seen().len(), 0);
}

#[tokio::test]
async fn follows_redirects_only_within_the_origin() {
    let elsewhere = Upstream::ok().await;
    let away = elsewhere.url.clone();
    let upstream = Upstream::new(move |seen| match (seen.number, seen.target.as_str()) {
        (0, _) => reply(302, &[("location", "/moved?key=stale")], ""),
        (1, _) => json(1),
        (2, _) => reply(307, &[("location", &away)], ""),
        _ => reply(302, &[("location", "/x")], ""),
    })
    .await;
    let sidecar =
        shop(&upstream, &format!("{{auth: {{apiKey: {{in: query, name: key, secretRef: {TOKEN}}}}}}}")).await;
    assert_eq!(sidecar.call("get", json!({})).await.text(), "1");
    assert_eq!(upstream.last().target, "/moved?key=s3cr%26t");
    assert_contains(sidecar.call("get", json!({})).await.failure(), "another origin");
    assert_contains(sidecar.call("get", json!({})).await.failure(), "more than 5 times");
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn planted_credentials_turn_up_nowhere() {
    const MARK: &str = "PLANTED";
    let echo = |seen: &Seen| {
        let everything = json!({"target": seen.target, "headers": format!("{:?}", seen.headers)}).to_string();
        let status = if seen.target.starts_with("/fail") { 500 } else { 200 };
        let headers = [("content-type", "application/json"), ("x-echo", seen.header("x-signature").unwrap())];
        reply(status, &headers, everything.replace('P', "\\u0050"))
    };
    let (upstream, collector) = (Upstream::new(echo).await, Upstream::ok().await);
    let spec = "
        upstream:
          healthPath: /fail
          auth: {apiKey: {in: query, name: key, secretRef: {name: api, key: query}}}
          headers: [{name: X-Signature, secretRef: {name: api, key: header}}]
        audit: {arguments: true}
        tools:
          - {name: echo, request: {path: /echo}, arguments: [{name: note, in: none}], outputSchema: {type: object}}
          - {name: fail, request: {path: /fail}}
          - {name: sliced, request: {path: /echo}, response: {transform: '[.target[:17], $headers[\"x-echo\"][:7]]'}}
          - {name: broken, request: {path: /echo}, response: {transform: '.target + 1'}}
        resources: [{name: echo, uri: 'shop://echo', request: {path: /fail}}]
        access: {clients: [{name: c, apiKeyRef: {name: api, key: client}, tools: ['*'], resources: ['*']}]}";
    let secrets = secret(
        "api",
        &[("query", "PLANTED+query/1"), ("header", "PLANTED-header"), ("client", "PLANTED-client")],
    );
    let manifest = manifest(&upstream.url, &format!("{spec}{secrets}"));
    let mut sidecar = Sidecar::serve_with(&manifest, |command| {
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).env("OUTRIGGER_LOG", "trace");
    })
    .await;

    let caller = sidecar.bearer("PLANTED-client");
    let mut outputs = vec![caller.call("echo", json!({"note": "PLANTED-header"})).await.body];
    assert_contains(&outputs[0], "[redacted]");
    for tool in ["fail", "sliced", "broken"] {
        outputs.push(caller.call(tool, json!({})).await.body);
    }
    outputs.push(caller.read("shop://echo").await.body);
    outputs.push(sidecar.bearer("PLANTED-wrong").call("echo", json!({})).await.body);
    outputs.push(format!("{:?}", run("call", &manifest, &["echo", "--dry-run"]).await));
    sidecar.rewrite(&manifest.replace("PLANTED-header\"", "PLANTED-header")).await;
    outputs.extend([
        json!(caller.tools().await).to_string(),
        sidecar.status().await.to_string(),
        sidecar.metrics().await,
    ]);
    sidecar.terminate();
    sidecar.exited().await;
    outputs.extend([
        sidecar.log(),
        json!(sidecar.audit(6).await).to_string(),
        format!("{:?}", collector.last()),
    ]);

    assert_contains(format!("{:?}", upstream.seen()), MARK);
    outputs.iter().for_each(|output| assert!(!output.contains(MARK), "{output}"));
}
