//! Nobody is taken for another person, or for the shared account.

use serde_json::{Value, json};

use crate::{
    gateway::{file, gateway, member},
    support::{issuer::*, *},
};

const LOGIN: &str = "{login: {steps: [{name: in, request: {path: /login}}]}}";

/// It believes the cookie that it set on a person's first call over the header that names them.
async fn mail() -> Upstream {
    Upstream::new(|seen| {
        let cookie = seen.header("cookie").unwrap_or_default();
        let remembered = cookie.split("; ").find_map(|pair| pair.strip_prefix("user="));
        match (&*seen.target, remembered.or(seen.header("x-user"))) {
            ("/login", _) => {
                reply(204, &[("set-cookie", &format!("sid=session-number-{}", seen.number))], "")
            }
            _ if !cookie.contains("sid=") && seen.header("authorization").is_none() => {
                reply(401, &[("www-authenticate", r#"Digest realm="mail", nonce="1", qop="auth""#)], "")
            }
            (_, Some("eve")) => reply(401, &[], ""),
            (_, user) => {
                let headers = [
                    ("content-type", "application/json"),
                    ("set-cookie", &format!("user={}", user.unwrap_or_default())),
                ];
                reply(200, &headers, json!({"inbox": user}).to_string())
            }
        }
    })
    .await
}

#[tokio::test]
async fn a_cookie_that_was_set_for_one_person_never_goes_with_anothers_call() {
    let digest = "{digest: {username: agent, passwordRef: {name: test, key: key}}}";
    let by_header = ("[{name: X-User, expression: $caller.subject}]", "[]");
    let by_argument = ("[]", "[{name: X-User, in: header, value: $caller.subject}]");
    for (auth, (headers, arguments)) in
        [(LOGIN, by_header), (LOGIN, by_argument), (digest, by_header), (digest, by_argument)]
    {
        let (upstream, people) =
            (mail().await, clients(&[("ada", ""), ("bob", ""), ("eve", ""), ("zoe", "")]));
        let spec = format!(
            "upstream: {{auth: {auth}, headers: {headers}}}
tools: [{{name: inbox, request: {{path: /inbox}}, arguments: {arguments}}}]
access: {{clients: {people}}}"
        );
        let sidecar = Sidecar::start(&upstream, &spec).await;
        for person in ["ada", "bob", "ada", "eve", "zoe"] {
            let answer = sidecar.bearer(person).call("inbox", json!({})).await;
            match person {
                // That the service turns her away keeps nobody else from logging in.
                "eve" => drop(answer.failure()),
                _ => assert_eq!(answer.value(), json!({"inbox": person}), "{spec}"),
            }
        }
        let logins = Vec::from_iter(upstream.seen().into_iter().filter(|seen| seen.target == "/login"));
        assert!(logins.len() <= 4 && logins.iter().all(|seen| seen.header("x-user").is_none()), "{logins:?}");
    }
}

#[tokio::test]
async fn logins_stop_once_the_new_sessions_of_two_people_are_refused() {
    let upstream =
        Upstream::new(|seen| reply(if seen.target == "/login" { 200 } else { 401 }, &[], "")).await;
    let spec = format!(
        "upstream: {{auth: {LOGIN}, headers: [{{name: X-User, expression: $caller.subject}}]}}
tools: [{{name: get, request: {{path: /x}}}}]
access: {{clients: {}}}",
        clients(&[("ada", ""), ("bob", ""), ("zoe", "")])
    );
    let sidecar = Sidecar::start(&upstream, &spec).await;
    for (person, why) in [("ada", "401"), ("bob", "401"), ("zoe", "not tried again")].repeat(3) {
        assert_contains(sidecar.bearer(person).call("get", json!({})).await.failure(), why);
    }
    assert_eq!(upstream.seen().iter().filter(|seen| seen.target == "/login").count(), 2);
}

#[tokio::test]
async fn a_token_is_never_named_after_its_entry() {
    let key = SigningKey::es256("k");
    let (issuer, upstream) = (Issuer::publishing(&[&key]).await, Upstream::ok().await);
    let spec = format!(
        "upstream: {{headers: [{{name: X-User, expression: $caller.subject}}]}}
tools: [{{name: get, request: {{path: /x}}}}]
access: {{clients: [{{name: staff, claims: {{groups: staff}}, tools: ['*']}}], oidc: {{issuer: '{}', audience: shop}}}}",
        issuer.server.url
    );
    let sidecar = Sidecar::start(&upstream, &spec).await;
    let call = async |mut claims: Value| {
        claims["groups"] = "staff".into();
        sidecar.bearer(&key.token(&issuer.claims(claims))).call("get", json!({})).await
    };
    for number in [7, 8] {
        call(json!({"sub": number})).await.text();
        assert_eq!(upstream.last().header("x-user"), Some(&*number.to_string()));
    }
    for claims in [
        json!({"sub": null, "email": "a"}),
        json!({"sub": "", "email": "b"}),
        json!({"sub": null, "azp": "app"}),
    ] {
        assert_contains(call(claims).await.failure(), "has no value for this caller");
    }
    let identities = Vec::from_iter(sidecar.audit(5).await.iter().map(|line| line["identity"].clone()));
    assert_eq!(json!([identities[0], identities[1], identities[4]]), json!(["oidc:7", "oidc:8", "oidc:app"]));
    assert_ne!(identities[2], identities[3]);
}

#[tokio::test]
async fn a_person_keeps_their_own_account_through_a_gateway_or_is_refused() {
    let key = SigningKey::es256("k");
    let (issuer, upstream) = (Issuer::publishing(&[&key]).await, Upstream::ok().await);
    let oidc = format!("oidc: {{issuer: '{}', audience: shop}}", issuer.server.url);
    let auth = |key| format!("{{bearer: {{secretRef: {{name: erp, key: {key}}}}}}}");
    let (company, [shared, ada, bob, robot]) =
        ("gateway: {namespace: agents, name: company}", ["shared", "ada", "bob", "robot"].map(auth));
    let spec = format!(
        "upstream: {{auth: {shared}}}
tools: [{{name: get, request: {{path: /x}}}}, {{name: own, request: {{path: /x}}}}]
access:
  {oidc}
  clients:
    - {{name: company, {company}, tools: [get]}}
    - {{name: ada, {company}, claims: {{sub: ada}}, upstreamAuth: {ada}, tools: [own]}}
    - {{name: robot, {company}, claims: {{sub: robot}}, upstreamAuth: {robot}}}
    - {{name: bob, claims: {{sub: bob}}, upstreamAuth: {bob}, tools: ['*']}}
    - {{name: anyone, claims: {{aud: shop}}, tools: [get]}}"
    );
    let access =
        format!("access: {{public: {{tools: ['*']}}, clients: {}, {oidc}}}", clients(&[("robot", "")]));
    let tokens =
        secret("erp", &[("shared", "of-all"), ("ada", "of-ada"), ("bob", "of-bob"), ("robot", "of-robot")]);
    let documents = file(&[&gateway(&access), &member("retail/shop", &upstream.url, &spec)]) + &tokens;
    let sidecar = Sidecar::serve(&documents).await;
    let person = |name: &str| sidecar.bearer(&key.token(&issuer.claims(json!({"sub": name}))));

    for (caller, tool, account) in [
        (person("ada"), "shop__get", "Bearer of-ada"),
        (person("ada"), "shop__own", "Bearer of-ada"),
        (sidecar.bearer("robot"), "shop__get", "Bearer of-robot"),
        (person("zoe"), "shop__get", "Bearer of-all"),
    ] {
        caller.call(tool, json!({})).await.text();
        assert_eq!(upstream.last().header("authorization"), Some(account));
    }
    let before = upstream.seen().len();
    assert_contains(person("zoe").call("shop__own", json!({})).await.failure(), "403");
    assert_contains(person("bob").call("shop__get", json!({})).await.failure(), "both gateway and claims");
    let directly = person("ada").at(&format!("{}/api/retail/mcp/shop", sidecar.origin));
    assert_contains(directly.call("get", json!({})).await.failure(), "an account of their own");
    assert_eq!(upstream.seen().len(), before);
    assert_eq!(sidecar.audit(1).await[0]["caller"], "ada");
    assert_contains(
        run("check", &documents, &[]).await.2,
        "bob has an upstreamAuth, and is refused through the gateway",
    );
}

#[tokio::test]
async fn cookies_can_be_read_when_only_clients_have_logins() {
    let upstream = mail().await;
    let spec = format!(
        "tools: [{{name: get, request: {{path: /x}}, arguments: [{{name: csrf, value: $cookies.sid}}]}}]\naccess: {{clients: {}}}",
        clients(&[("ada", &format!("upstreamAuth: {LOGIN}")), ("bob", "")])
    );
    let sidecar = Sidecar::start(&upstream, &spec).await;
    sidecar.bearer("ada").call("get", json!({})).await.text();
    assert_eq!(upstream.last().target, "/x?csrf=session-number-0");
    assert_contains(sidecar.bearer("bob").call("get", json!({})).await.failure(), "this caller has none");
}
