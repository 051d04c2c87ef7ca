//! A member sees the gateway's caller, and not the gateway.

use super::*;
use crate::support::issuer::*;

#[tokio::test]
async fn rules_limits_headers_and_audit_see_the_real_caller() {
    let key = SigningKey::es256("k");
    let issuer = Issuer::publishing(&[&key]).await;
    let upstream =
        Upstream::new(|_| json(json!([{"owner": "ada", "team": "red"}, {"owner": "bob"}, {"owner": null}])))
            .await;
    let spec = "
upstream: {headers: [{name: X-User, expression: '$caller.subject // \"nobody\"'}]}
tools: [{name: get, request: {path: /x}, cache: {ttl: 1h}}]
limits: {perCaller: {requests: 2, per: 1h}}
access: {rules: [{keep: '.owner == $caller.subject or .team == ($caller.claims.team // 0)'}]}";
    let access = format!(
        "access: {{public: {{tools: ['*']}}, clients: {}, oidc: {{issuer: '{}', audience: shop}}}}",
        clients(&[("bob", "")]),
        issuer.server.url
    );
    let company =
        Sidecar::serve(&file(&[&gateway(&access), &member("retail/shop", &upstream.url, spec)])).await;
    let eve = company.bearer(&key.token(&issuer.claims(json!({"sub": "eve", "team": "red"}))));

    let trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let traced =
        eve.header("x-request-id", "r-1").header("traceparent", trace).header("x-forwarded-for", "192.0.2.1");
    assert_eq!(traced.call("shop__get", json!({})).await.value(), json!([{"owner": "ada", "team": "red"}]));
    let seen = upstream.last();
    assert_eq!(
        [seen.header("x-user"), seen.header("x-request-id"), seen.header("authorization")],
        [Some("eve"), Some("r-1"), None]
    );
    assert_contains(seen.header("traceparent").unwrap(), &trace[..35]);
    let fields = |line: &Value| {
        json!(["connection", "identity", "gateway", "tool", "request_id", "address"].map(|it| &line[it]))
    };
    assert_eq!(
        Value::from_iter(company.audit(2).await.iter().map(fields)),
        json!([
            ["retail/shop", "oidc:eve", "agents/company", "get", "r-1", "127.0.0.1"],
            ["agents/company", "oidc:eve", null, "shop__get", "r-1", "127.0.0.1"],
        ])
    );

    eve.call("shop__get", json!({})).await.text();
    assert_contains(eve.call("shop__get", json!({})).await.failure(), "retail/shop failed: it answered 429");
    assert_eq!(company.bearer("bob").call("shop__get", json!({})).await.value(), json!([{"owner": "bob"}]));
    assert_contains(
        company.anonymous().call("shop__get", json!({})).await.failure(),
        "has no value for this caller",
    );
}

#[tokio::test]
async fn a_member_exchanges_the_callers_own_token_unless_the_gateway_withholds_it() {
    let key = SigningKey::es256("k");
    let (issuer, upstream) = (Issuer::publishing(&[&key]).await, Upstream::ok().await);
    let endpoint = Upstream::new(|_| json(json!({"access_token": "exchanged-token-0123456789"}))).await;
    let auth = format!(
        "{{tokenExchange: {{tokenUrl: '{}', clientId: shop, clientSecretRef: {{name: test, key: key}}}}}}",
        endpoint.url
    );
    let [shop, desk, picked] = ["retail/shop", "retail/desk", "retail/picked"]
        .map(|id| member(id, &upstream.url, &format!("upstream: {{auth: {auth}}}\n{GET}")));
    let spec = format!(
        "connections: [{{namespace: retail, name: shop}}, {{namespace: retail, name: desk, passToken: false}}, \
 {{namespace: retail, selector: {{}}}}]\n\
         access: {{public: {{tools: ['*']}}, oidc: {{issuer: '{}', audience: shop}}}}",
        issuer.server.url
    );
    let company = Sidecar::serve(&file(&[&gateway(&spec), &shop, &desk, &picked])).await;
    let token = key.token(&issuer.claims(json!({"sub": "ada"})));

    company.bearer(&token).call("shop__get", json!({})).await.text();
    assert_contains(endpoint.last().text(), &format!("subject_token={token}"));
    assert_eq!(upstream.last().header("authorization"), Some("Bearer exchanged-token-0123456789"));
    for tool in ["desk__get", "picked__get"] {
        assert_contains(company.bearer(&token).call(tool, json!({})).await.failure(), "has a token");
    }
    let warnings = company.status().await["agents/company"]["warnings"].to_string();
    assert!(warnings.contains("retail/picked has tokenExchange") && !warnings.contains("desk"), "{warnings}");
}

#[tokio::test]
async fn the_gateways_own_rules_hold_over_any_member() {
    let upstream = Upstream::new(|_| json(json!({"name": "Ada", "ssn": "078-05-1120"}))).await;
    let shop = member(
        "retail/shop",
        &upstream.url,
        "tools: [{name: get, request: {path: /x}, arguments: [{name: id}]}]",
    );
    let rules =
        r#"[{mask: [ssn]}, {tools: [shop__get], require: '$args.id != "0"'}, {tools: [get], mask: [name]}]"#;
    let spec = gateway(&format!("discovery: search\naccess: {{public: {{tools: ['*']}}, rules: {rules}}}"));
    let company = Sidecar::serve(&file(&[&spec, &shop])).await;
    let get = async |id| {
        company
            .anonymous()
            .call("call_read_tool", json!({"name": "shop__get", "arguments": {"id": id}}))
            .await
    };
    assert_eq!(get(json!("1")).await.value(), json!({"name": "Ada", "ssn": "[masked]"}));
    assert_contains(get(json!("0")).await.failure(), "Nothing was sent");
    // The member would take the number for the text.
    assert_contains(get(json!(0)).await.failure(), "Nothing was sent");
    assert_eq!(upstream.seen().len(), 1);
    assert_contains(company.status().await["agents/company"]["warnings"].to_string(), "rules[2].tools[0]");
}
