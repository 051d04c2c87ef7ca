//! The habits of real issuers: AD FS's two names, Entra's scopes, and a refused exchange's challenge.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    gateway::{file, gateway, member},
    relay::server::{Era, Server},
    support::{issuer::*, *},
};

const GET: &str = "tools: [{name: get, request: {path: /x}}]";
const CLAIMS: &str = r#"{"access_token":{"acrs":{"essential":true,"value":"c1"}}}"#;

#[track_caller]
fn challenge(answer: &Answer, status: u16) -> &str {
    assert_eq!(answer.status, status, "{answer:?}");
    answer.headers["www-authenticate"].to_str().unwrap()
}

#[tokio::test]
async fn ad_fs_signs_access_tokens_under_a_second_name() {
    const TRUST: &str = "http://sts.example/adfs/services/trust";
    let (key, upstream) = (SigningKey::es256("k"), Upstream::ok().await);
    let keys = json!({"keys": [key.jwk]});
    let adfs = Upstream::new(move |seen| {
        let url = format!("http://{}/adfs", seen.header("host").unwrap());
        let metadata =
            json!({"issuer": url, "access_token_issuer": TRUST, "jwks_uri": format!("{url}/keys")});
        json(if seen.target == "/adfs/keys" { &keys } else { &metadata })
    })
    .await;
    let issuer = format!("{}/adfs", adfs.url);
    let access = format!(
        "access: {{public: {{tools: [get]}}, oidc: {{issuer: '{issuer}', audience: 'https://shop.example'}}}}"
    );
    let sidecar = Sidecar::start(&upstream, &format!("{GET}\n{access}")).await;
    for (key, name, audience, status) in [
        (&key, TRUST, "https://shop.example", 200),
        (&key, &issuer, "https://shop.example/", 200),
        (&key, TRUST, "https://other.example", 401),
        (&key, "http://other.example/adfs/services/trust", "https://shop.example", 401),
        (&SigningKey::es256("k"), TRUST, "https://shop.example", 401),
    ] {
        let token = key.token(&json!({"iss": name, "aud": audience, "exp": now() + 600}));
        assert_eq!(sidecar.bearer(&token).call("get", json!({})).await.status, status, "{name} {audience}");
    }
    let metadata =
        http("GET", &format!("{}/.well-known/oauth-protected-resource", sidecar.url), &[], "").await;
    assert_eq!(metadata.json()["authorization_servers"], json!([issuer]));
}

#[tokio::test]
async fn entras_scopes_are_asked_for_in_full_and_match_short_also_in_a_member() {
    let (key, upstream) = (SigningKey::es256("k"), Upstream::ok().await);
    let issuer = Issuer::publishing(&[&key]).await;
    let readers = "name: readers, claims: {scp: 'api://app/Tools.Read'}, tools: ['*']";
    let oidc =
        format!("{{issuer: '{}', audience: shop, scopes: ['api://app/Tools.Read']}}", issuer.server.url);
    let front = gateway(&format!("access: {{clients: [{{{readers}}}], oidc: {oidc}}}"));
    let consent =
        format!("access: {{clients: [{{{readers}, gateway: {{namespace: agents, name: company}}}}]}}");
    let shop = member("retail/shop", &upstream.url, &format!("{GET}\n{consent}"));
    let company = Sidecar::serve(&file(&[&front, &shop])).await;
    let call = async |scopes: &str| {
        company.bearer(&key.token(&issuer.claims(json!({"scp": scopes})))).call("shop__get", json!({})).await
    };
    call("Other Tools.Read").await.text();
    for scopes in ["Tools.Write", "api://other/Tools.Read"] {
        assert_contains(challenge(&call(scopes).await, 403), r#"scope="api://app/Tools.Read""#);
    }
}

/// Refuses each exchange with `answer`, and quotes the request in its description.
async fn refusing(answer: Value) -> Upstream {
    Upstream::new(move |seen| {
        let mut answer = answer.clone();
        let sent = form_urlencoded::parse(&seen.body)
            .filter(|(name, _)| ["assertion", "client_secret"].contains(&&**name));
        let sent = Vec::from_iter(sent.map(|(_, value)| value)).join(" and ");
        answer["error_description"] = format!("E50076: \"MFA\" is needed.\r\nGot {sent}").into();
        reply(400, &[], answer.to_string())
    })
    .await
}

fn exchanging(endpoint: &Upstream, protocol: &str) -> String {
    let client = "clientId: shop, clientSecretRef: {name: test, key: key}, grant: onBehalfOf";
    format!(
        "upstream: {{protocol: {protocol}, auth: {{tokenExchange: {{tokenUrl: '{}', {client}}}}}}}",
        endpoint.url
    )
}

#[tokio::test]
async fn a_refused_exchange_gives_its_reason_and_challenge_and_no_credential() {
    let (key, upstream) = (SigningKey::es256("k"), Upstream::ok().await);
    let (issuer, server) = (Issuer::publishing(&[&key]).await, Server::start(Era::Legacy).await);
    let token = key.token(&issuer.claims(json!({})));
    let oidc = format!("public: {{tools: ['*']}}, oidc: {{issuer: '{}', audience: shop}}", issuer.server.url);
    let claims = format!(r#"claims="{}""#, BASE64_STANDARD.encode(CLAIMS));
    for (answer, parameters) in [
        (
            json!({"error": "interaction_required", "claims": CLAIMS}),
            vec![r#"error="insufficient_claims""#, &claims],
        ),
        (
            json!({"error": "invalid_grant", "claims": serde_json::from_str::<Value>(CLAIMS).unwrap()}),
            vec![&claims],
        ),
        (
            json!({"error": "insufficient_user_authentication", "acr_values": "gold", "max_age": 5}),
            vec![r#"error="insufficient_user_authentication""#, r#"acr_values="gold",max_age="5""#],
        ),
        (json!({"error": "invalid_grant"}), vec![]),
        (json!({"error": "invalid_grant", "claims": "x".repeat(9000)}), vec![]),
    ] {
        let endpoint = refusing(answer).await;
        let rest = exchanging(&endpoint, "REST");
        let steps = "tools: [{name: get, steps: [{name: a, request: {method: POST, path: /x}}]}]";
        let named = "connections: [{namespace: retail, name: shop}]";
        let front = gateway(&format!("{named}\naccess: {{{oidc}, rules: [{{only: [id]}}]}}"));
        for (manifest, tool) in [
            (
                manifest(
                    &upstream.url,
                    &format!("{rest}\n{GET}\naccess: {{{oidc}, rules: [{{only: [id]}}]}}"),
                ),
                "get",
            ),
            (manifest(&upstream.url, &format!("{rest}\n{steps}\naccess: {{{oidc}}}")), "get"),
            (manifest(&server.url, &format!("{}\naccess: {{{oidc}}}", exchanging(&endpoint, "MCP"))), "echo"),
            (file(&[&front, &member("retail/shop", &upstream.url, &format!("{rest}\n{GET}"))]), "shop__get"),
        ] {
            let sidecar = Sidecar::serve(&manifest).await;
            let answer = sidecar.bearer(&token).call(tool, json!({})).await;
            if parameters.is_empty() {
                assert_contains(
                    answer.failure(),
                    r#"E50076: "MFA" is needed. Got [redacted] and [redacted]"#,
                );
            }
            for parameter in &parameters {
                assert_contains(challenge(&answer, 401), parameter);
                assert_contains(challenge(&answer, 401), "E50076");
                assert_contains(&answer.body, "E50076");
            }
            let audit = sidecar.audit(1).await;
            assert_eq!(audit.last().unwrap()["error"], "credential");
            let all = format!("{answer:?} {audit:?} {} {}", sidecar.log(), sidecar.status().await);
            assert!(!all.contains(&token[..40]) && !all.contains(KEY), "{all}");
        }
    }
    assert!(upstream.seen().is_empty());
}

#[tokio::test]
async fn a_call_that_has_written_is_not_challenged_since_its_client_would_repeat_it() {
    let (key, upstream) = (SigningKey::es256("k"), Upstream::ok().await);
    let issuer = Issuer::publishing(&[&key]).await;
    let endpoint = Upstream::new(|seen| match seen.number {
        0 => json(json!({"access_token": "a-token-that-ends-at-once", "expires_in": 0})),
        _ => reply(400, &[], json!({"error": "interaction_required", "claims": CLAIMS}).to_string()),
    })
    .await;
    let spec = format!(
        "{}
tools: [{{name: both, steps: [{{name: a, request: {{method: POST, path: /a}}}}, {{name: b, request: {{path: /b}}}}]}}]
access: {{public: {{tools: ['*']}}, oidc: {{issuer: '{}', audience: shop}}}}",
        exchanging(&endpoint, "REST"),
        issuer.server.url
    );
    let sidecar = Sidecar::start(&upstream, &spec).await;
    let answer = sidecar.bearer(&key.token(&issuer.claims(json!({})))).call("both", json!({})).await;
    assert_contains(answer.failure(), "interaction_required");
    assert_eq!(answer.outcome()["write"], "made");
}
