//! Callers with OIDC and ServiceAccount tokens.

use serde_json::{Value, json};

use crate::support::{issuer::*, *};

async fn shop(upstream: &Upstream, issuer: &str, rest: &str) -> Sidecar {
    let spec = format!(
        "
tools: [{{name: get, request: {{path: /x}}}}, {{name: refund, request: {{method: POST, path: /x}}}}]
access:
  oidc: {{issuer: '{issuer}', audience: shop, rolesClaim: roles, scopes: [mcp]}}
  roles: [{{name: admin, tools: ['*']}}]
  clients: [{{name: support, claims: {{groups: support}}, tools: [get]}}]
{rest}"
    );
    Sidecar::start(upstream, &spec).await
}

async fn status(sidecar: &Sidecar, token: &str) -> u16 {
    sidecar.bearer(token).request("tools/list", json!({})).await.status
}

#[tokio::test]
async fn grants_by_claims_roles_and_permissions() {
    let keys = [SigningKey::es256("ec"), SigningKey::ed25519("ed"), SigningKey::rs256("rsa")];
    let (upstream, issuer) = (Upstream::ok().await, Issuer::publishing(&keys.each_ref()).await);
    let sidecar = shop(&upstream, &issuer.server.url, "").await;
    for (claims, expected) in [
        (json!({"groups": ["support"], "aud": ["other", "shop"], "exp": now() as f64 + 600.5}), "get"),
        (json!({"roles": ["admin"]}), "get refund"),
        (json!({"permissions": {"shop": ["refund"]}}), "refund"),
        (json!({"permissions": {"helpdesk": ["*"]}}), ""),
    ] {
        for key in &keys {
            let caller = sidecar.bearer(&key.token(&issuer.claims(claims.clone())));
            assert_eq!(caller.tool_names().await.join(" "), expected, "{claims}");
        }
    }
    let support = sidecar.bearer(&keys[0].token(&issuer.claims(json!({"groups": "support"}))));
    support.call("get", json!({})).await.text();
    assert_eq!(support.call("refund", json!({})).await.status, 403);
    assert_eq!(upstream.last().header("authorization"), None);
    let line = &sidecar.audit(1).await[0];
    assert_eq!((&line["caller"], &line["identity"]), (&json!("support"), &json!("oidc:user-1")));
    assert_eq!(issuer.key_fetches(), 1);
}

#[tokio::test]
async fn refuses_every_kind_of_bad_token() {
    let key = SigningKey::es256("ec");
    let (upstream, issuer) = (Upstream::ok().await, Issuer::publishing(&[&key]).await);
    let sidecar = shop(&upstream, &issuer.server.url, "").await;
    let signed = |changes| key.token(&issuer.claims(changes));
    let good = signed(json!({}));
    let [header, _, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let admin = base64url(issuer.claims(json!({"roles": ["admin"]})).to_string());
    let unsigned = |algorithm: &str| {
        format!("{}.{admin}", base64url(json!({"alg": algorithm, "kid": "ec"}).to_string()))
    };
    let public_key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, key.jwk.to_string().as_bytes());
    let symmetric = base64url(ring::hmac::sign(&public_key, unsigned("HS256").as_bytes()));
    assert_eq!(status(&sidecar, &good).await, 200);
    for (why, token) in [
        ("expired", signed(json!({"exp": now() - 1}))),
        ("endless", signed(json!({"exp": null}))),
        ("early", signed(json!({"nbf": now() + 300}))),
        ("another audience", signed(json!({"aud": "shop2"}))),
        ("no audience", signed(json!({"aud": null}))),
        ("another issuer", signed(json!({"iss": format!("{}/other", issuer.server.url)}))),
        ("another key", SigningKey::es256("ec").token(&issuer.claims(json!({})))),
        ("other claims", format!("{header}.{admin}.{signature}")),
        ("no algorithm", format!("{}.", unsigned("none"))),
        ("the public key as a secret", format!("{}.{symmetric}", unsigned("HS256"))),
    ] {
        assert_eq!(status(&sidecar, &token).await, 401, "{why}");
    }
}

#[tokio::test]
async fn a_remembered_token_still_expires() {
    let key = SigningKey::es256("ec");
    let (upstream, issuer) = (Upstream::ok().await, Issuer::publishing(&[&key]).await);
    let sidecar = shop(&upstream, &issuer.server.url, "").await;
    let expires = now() + 4;
    let token = key.token(&issuer.claims(json!({"exp": expires})));
    assert_eq!(status(&sidecar, &token).await, 200);
    eventually("the token's time to pass", async || (now() >= expires).then_some(())).await;
    assert_eq!(status(&sidecar, &token).await, 401);
}

#[tokio::test]
async fn follows_key_rotation_with_few_fetches() {
    let (old, new, unknown) =
        (SigningKey::es256("old"), SigningKey::es256("new"), SigningKey::es256("unknown"));
    let (upstream, issuer) = (Upstream::ok().await, Issuer::publishing(&[&old]).await);
    let sidecar = shop(&upstream, &issuer.server.url, "").await;
    let token =
        |key: &SigningKey, subject: usize| key.token(&issuer.claims(json!({"sub": subject.to_string()})));
    let burst =
        futures::future::join_all((0..20).map(async |subject| status(&sidecar, &token(&old, subject)).await));
    assert_eq!((burst.await, issuer.key_fetches()), (vec![200; 20], 1));

    let began = std::time::Instant::now();
    issuer.publish(&[&new]);
    assert_eq!(status(&sidecar, &token(&new, 0)).await, 200);
    assert_eq!(status(&sidecar, &token(&old, 99)).await, 401);
    for subject in 0..50 {
        assert_eq!(status(&sidecar, &token(&unknown, subject)).await, 401);
    }
    assert!(issuer.key_fetches() as u64 <= 3 + began.elapsed().as_secs() / 5, "{}", issuer.key_fetches());
}

#[tokio::test]
async fn says_so_when_the_issuer_is_down() {
    let ((url, _socket), upstream) = (closed_port(), Upstream::ok().await);
    let sidecar = shop(&upstream, &url, "").await;
    let token = SigningKey::es256("ec").token(&json!({"iss": url, "aud": "shop", "exp": now() + 600}));
    assert_eq!(status(&sidecar, &token).await, 503);
}

#[tokio::test]
async fn serves_metadata_wherever_a_client_looks() {
    const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
    let upstream = Upstream::ok().await;
    let sidecar = shop(&upstream, "https://login.example", "").await;
    let named = "/api/retail/mcp/shop";
    for (path, endpoint) in [
        (WELL_KNOWN.to_owned(), "/mcp"),
        (format!("{WELL_KNOWN}/mcp"), "/mcp"),
        (format!("/mcp{WELL_KNOWN}"), "/mcp"),
        (format!("{WELL_KNOWN}{named}"), named),
        (format!("{named}{WELL_KNOWN}"), named),
    ] {
        let expected = json!({
            "resource": format!("{}{endpoint}", sidecar.origin),
            "bearer_methods_supported": ["header"],
            "authorization_servers": ["https://login.example"],
            "scopes_supported": ["mcp"],
        });
        assert_eq!(
            http("GET", &format!("{}{path}", sidecar.origin), &[], "").await.json(),
            expected,
            "{path}"
        );
    }

    let behind = shop(&upstream, "https://login.example", "externalUrl: https://ai.example/shop").await;
    let challenge = behind.anonymous().call("get", json!({})).await;
    assert_contains(
        challenge.headers["www-authenticate"].to_str().unwrap(),
        &format!("https://ai.example/shop{WELL_KNOWN}"),
    );
    let metadata = http("GET", &format!("{}/shop{WELL_KNOWN}", behind.origin), &[], "").await;
    assert_eq!(metadata.json()["resource"], "https://ai.example/shop");
}

#[tokio::test]
async fn checks_service_account_tokens_offline() {
    let (key, upstream) = (SigningKey::es256("cluster"), Upstream::ok().await);
    let spec = json!({
        "upstream": {"url": upstream.url},
        "tools": [{"name": "get", "request": {"path": "/x"}}],
        "access": {"clients": [{"name": "agent", "serviceAccount": {"namespace": "agents", "name": "stock"}, "tools": ["*"]}]},
    });
    let sidecar = Sidecar::mounted(&[(
        "config/config.json",
        json!({
            "connection": {"metadata": {"name": "shop", "namespace": "retail"}, "spec": spec},
            "clusterIssuer": {"issuer": "https://kubernetes.default.svc", "jwks": {"keys": [key.jwk]}},
        })
        .to_string(),
    )])
    .await;
    let claims = |account: &str, audience: &str| -> Value {
        let subject = format!("system:serviceaccount:{account}");
        json!({"iss": "https://kubernetes.default.svc", "sub": subject, "aud": [audience], "exp": now() + 600})
    };
    let ours = "mcp.outrigger.dev/retail/shop";
    for (token, expected) in [
        (key.token(&claims("agents:stock", ours)), 200),
        (key.token(&claims("retail:stock", ours)), 403),
        (key.token(&claims("agents:stock", "mcp.outrigger.dev/other/shop")), 401),
        (key.token(&claims("agents:stock", "https://kubernetes.default.svc")), 401),
        (SigningKey::es256("cluster").token(&claims("agents:stock", ours)), 401),
    ] {
        assert_eq!(sidecar.bearer(&token).call("get", json!({})).await.status, expected);
    }
}
