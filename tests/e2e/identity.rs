//! The upstream learns who is calling. `tests/interop` has the same with a real issuer and service.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::future::join_all;
use ring::signature::{ECDSA_P256_SHA256_FIXED, UnparsedPublicKey};
use serde_json::{Value, json};

use crate::support::{issuer::*, *};

fn decode(part: &str) -> Vec<u8> {
    BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()
}

fn claims_of(token: &str) -> Value {
    serde_json::from_slice(&decode(token.split('.').nth(1).unwrap())).unwrap()
}

fn form(seen: &Seen) -> HashMap<String, String> {
    form_urlencoded::parse(&seen.body).into_owned().collect()
}

struct Company {
    issuer: Issuer,
    key: SigningKey,
}

impl Company {
    async fn new() -> Self {
        let key = SigningKey::es256("k");
        Self { issuer: Issuer::publishing(&[&key]).await, key }
    }

    fn token(&self, claims: Value) -> String {
        self.key.token(&self.issuer.claims(claims))
    }

    /// `access`, which admits the issuer's tokens and the key `robot`.
    fn access(&self) -> String {
        let robot = clients(&[("robot", "")]);
        format!(
            "\naccess:\n  public: {{tools: ['*'], resources: ['*']}}\n  clients: {robot}\n  oidc: {{issuer: '{}', audience: shop}}\n",
            self.issuer.server.url
        )
    }
}

#[tokio::test]
async fn a_header_or_an_argument_names_the_caller_or_refuses_the_call() {
    let (company, upstream) = (Company::new().await, Upstream::ok().await);
    let spec = "
upstream: {headers: [{name: X-Remote-User, expression: $caller.subject}]}
tools: [{name: mine, request: {path: /mine}, arguments: [{name: email, value: $caller.claims.email}]}]";
    let sidecar = Sidecar::start(&upstream, &format!("{spec}{}", company.access())).await;
    let ada = sidecar.bearer(&company.token(json!({"sub": "ada", "email": "ada@example.com"})));
    ada.header("x-remote-user", "root").call("mine", json!({})).await.text();
    assert_eq!(
        (&*upstream.last().target, upstream.last().header("x-remote-user")),
        ("/mine?email=ada%40example.com", Some("ada"))
    );

    let with = |claims| sidecar.bearer(&company.token(claims));
    for (caller, why) in [
        (sidecar.bearer("robot"), "email has no value"),
        (sidecar.anonymous(), "email has no value"),
        (with(json!({"sub": null, "email": "a@example.com"})), "x-remote-user has no value"),
        (with(json!({"sub": "eve\r\nx: 1", "email": "a@example.com"})), "does not fit"),
        (with(json!({"sub": " ada", "email": "a@example.com"})), "does not fit"),
    ] {
        assert_contains(caller.call("mine", json!({})).await.failure(), why);
    }
    assert_eq!(upstream.seen().len(), 1);
    for (from, to) in [
        ("{name: email, value: $caller.claims.email}", "{name: x_remote_user, in: header}"),
        ("upstream: {", "upstream: {forwardHeaders: [X-Remote-User], "),
    ] {
        assert_contains(
            run("check", manifest(&upstream.url, &spec.replace(from, to)), &[]).await.2,
            "already set",
        );
    }
}

#[tokio::test]
async fn each_client_has_its_own_credential_and_session_and_never_the_shared_one() {
    let upstream = Upstream::new(|seen| match seen.target.strip_prefix("/login?as=") {
        Some(name) => reply(204, &[("set-cookie", &format!("sid=session-of-{name}"))], ""),
        None => json(json!({"seen": "token-of-billing-0123456789"})),
    })
    .await;
    let login = |name| {
        format!("upstreamAuth: {{login: {{steps: [{{name: in, request: {{path: '/login?as={name}'}}}}]}}}}")
    };
    let bearer = |key| format!("upstreamAuth: {{bearer: {{secretRef: {{name: erp, key: {key}}}}}}}");
    let all = [
        ("ada", &*login("ada")),
        ("bob", &login("bob")),
        ("billing", &bearer("billing")),
        ("lost", &bearer("lost")),
        ("plain", ""),
    ];
    let spec = format!(
        "upstream: {{auth: {{bearer: {{secretRef: {{name: erp, key: shared}}}}}}}}
tools: [{{name: get, request: {{path: /x}}, cache: {{ttl: 1h}}}}]
access: {{clients: {}}}{}",
        clients(&all),
        secret("erp", &[("shared", "shared-token"), ("billing", "token-of-billing-0123456789")])
    );
    let sidecar = Sidecar::serve(&manifest(&upstream.url, &spec)).await;
    for (client, authorization, cookie) in [
        ("plain", Some("Bearer shared-token"), None),
        ("ada", None, Some("sid=session-of-ada")),
        ("bob", None, Some("sid=session-of-bob")),
        ("billing", Some("Bearer token-of-billing-0123456789"), None),
    ] {
        assert_eq!(sidecar.bearer(client).call("get", json!({})).await.text(), r#"{"seen":"[redacted]"}"#);
        let last = upstream.last();
        assert_eq!((last.header("authorization"), last.header("cookie")), (authorization, cookie));
    }
    sidecar.bearer("lost").call("get", json!({})).await.failure();
    assert_eq!(upstream.seen().len(), 6);

    sidecar.rewrite(&manifest(&upstream.url, &spec.replace("1h", "2h"))).await;
    sidecar.bearer("ada").call("get", json!({})).await.text();
    assert_eq!(upstream.seen().len(), 7, "the session outlasts a reload");
}

/// It gives `exchanged-token-of-{sub}`, with no lifetime, to all but eve.
async fn token_endpoint() -> Upstream {
    Upstream::new(|seen| {
        let form = form(seen);
        match claims_of(form.get("subject_token").or(form.get("assertion")).unwrap())["sub"].as_str().unwrap()
        {
            "eve" => reply(400, &[], r#"{"error":"invalid_grant"}"#),
            subject => json(json!({"access_token": format!("exchanged-token-of-{subject}"), "scope": ["a"]})),
        }
    })
    .await
}

fn exchanging(endpoint: &Upstream, grant: &str, company: &Company, offer: &str) -> String {
    let client = "clientId: shop, clientSecretRef: {name: idp, key: secret}, scopes: [erp]";
    let (url, secret) = (&endpoint.url, secret("idp", &[("secret", "client-secret")]));
    let auth = format!("{{tokenExchange: {{tokenUrl: '{url}', {client}, grant: {grant}}}}}");
    format!(
        "upstream: {{auth: {auth}, circuitBreaker: {{failures: 1}}}}\n{offer}{}{secret}",
        company.access()
    )
}

#[tokio::test]
async fn exchanges_a_token_once_for_a_burst_and_has_no_fallback() {
    for (grant, field, value) in [
        ("exchange", "subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
        ("onBehalfOf", "client_secret", "client-secret"),
    ] {
        let (company, endpoint) = (Company::new().await, token_endpoint().await);
        let upstream = Upstream::new(|_| json(r#"["exchanged-token-of-ada"]"#)).await;
        let spec = exchanging(&endpoint, grant, &company, "tools: [{name: get, request: {path: /x}}]");
        let sidecar = Sidecar::start(&upstream, &spec).await;
        let [ada, bob, eve] =
            ["ada", "bob", "eve"].map(|sub| sidecar.bearer(&company.token(json!({"sub": sub}))));
        join_all((0..10).map(|_| ada.call("get", json!({})))).await.iter().for_each(|it| drop(it.text()));
        assert_eq!((endpoint.seen().len(), &*form(&endpoint.last())[field]), (1, value));
        assert_eq!(upstream.last().header("authorization"), Some("Bearer exchanged-token-of-ada"));

        assert_contains(eve.call("get", json!({})).await.failure(), "invalid_grant");
        assert_contains(sidecar.bearer("robot").call("get", json!({})).await.failure(), "has a token");
        assert_eq!(upstream.seen().len(), 10);
        assert_eq!(bob.call("get", json!({})).await.text(), r#"["[redacted]"]"#);
    }
}

#[tokio::test]
async fn interleaved_callers_only_ever_get_their_own_answers() {
    let (company, endpoint) = (Company::new().await, token_endpoint().await);
    let upstream = Upstream::slow(async |seen| {
        tokio::time::sleep(Duration::from_millis(seen.number as u64 % 7)).await;
        let bearer =
            seen.header("authorization").and_then(|it| it.strip_prefix("Bearer exchanged-token-of-"));
        let named = bearer.or(seen.header("x-user")).or(seen.target.split_once("?user=").map(|it| it.1));
        json(named.map_or_else(
            || json!([{"user": "u0"}, {"user": "u1"}, {"user": "u2"}, {"user": "u3"}]),
            |it| json!([{"user": it}]),
        ))
    })
    .await;
    let offer = |more: &str| {
        format!(
            "tools: [{{name: get, request: {{path: /x}}, cache: {{ttl: 1h}}, {more}}}, {{name: set, request: {{method: PUT, path: /x}}, {more}}}]"
        )
    };
    let (plain, access) = (offer(""), company.access());
    let mut random = fastrand::Rng::with_seed(15);
    for spec in [
        exchanging(&endpoint, "exchange", &company, &plain),
        format!("upstream: {{headers: [{{name: X-User, expression: $caller.subject}}]}}\n{plain}{access}"),
        offer("arguments: [{name: user, in: query, value: $caller.subject}]") + &access,
        offer("response: {transform: 'map(select(.user == $caller.subject))'}") + &access,
        format!("{plain}{access}  rules: [{{keep: '.user == $caller.subject'}}]"),
    ] {
        let sidecar = Sidecar::start(&upstream, &spec).await;
        let users = Vec::from_iter(
            (0..8)
                .map(|n| format!("u{}", n % 4))
                .map(|it| (sidecar.bearer(&company.token(json!({"sub": it}))), it)),
        );
        for _ in 0..5 {
            let calls =
                (0..16).map(|_| (&users[random.usize(..8)], if random.u8(..8) == 0 { "set" } else { "get" }));
            join_all(calls.map(async |((client, user), tool)| {
                let answer = client.call(tool, json!({})).await;
                if tool == "set" && spec.contains("keep:") {
                    assert_contains(answer.failure(), "cannot tell whose record this write would change");
                } else {
                    assert_eq!(answer.value(), json!([{"user": user}]), "{spec}");
                }
            }))
            .await;
        }
    }
}

#[tokio::test]
async fn a_subscriber_is_polled_for_as_themselves() {
    let company = Company::new().await;
    let upstream =
        Upstream::new(|seen| json(if seen.header("x-user") == Some("ada") { seen.number } else { 0 })).await;
    let spec = "upstream: {headers: [{name: X-User, expression: $caller.subject}]}
resources: [{name: inbox, uri: 'mail://inbox', request: {path: /x}, poll: 100ms}]";
    let sidecar = Sidecar::start(&upstream, &format!("{spec}{}", company.access())).await;
    let mut streams = Vec::new();
    for user in ["bob", "ada"] {
        let session = sidecar.bearer(&company.token(json!({"sub": user}))).initialized(json!({})).await;
        streams.push(session.listen().await);
        session.request("resources/subscribe", json!({"uri": "mail://inbox"})).await.result();
    }
    for _ in 0..3 {
        assert_eq!(streams[1].next().await.unwrap()["method"], "notifications/resources/updated");
    }
    sidecar.terminate();
    assert_eq!(streams[0].next().await, None);
}

#[tokio::test]
async fn signs_a_short_token_that_the_served_key_checks() {
    let (company, upstream) = (Company::new().await, Upstream::ok().await);
    let spec = |pem: &str| {
        let auth = "{signedJwt: {keyRef: {name: signer, key: pem}, issuer: outrigger, audience: erp, claims: [email]}}";
        let (access, key) = (company.access(), secret("signer", &[("pem", pem)]));
        format!("upstream: {{auth: {auth}}}\ntools: [{{name: get, request: {{path: /x}}}}]{access}{key}")
    };
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let sidecar = Sidecar::start(&upstream, &spec(&key.serialize_pem())).await;
    let expires = now() + 30;
    let ada = company.token(json!({"sub": "ada", "email": "ada@example.com", "phone": "1", "exp": expires}));
    sidecar.bearer(&ada).call("get", json!({})).await.text();
    sidecar.anonymous().call("get", json!({})).await.failure();

    let token = upstream.last().header("authorization").unwrap()["Bearer ".len()..].to_owned();
    let claims = claims_of(&token);
    assert_eq!(
        json!(["iss", "aud", "sub", "email", "phone", "exp"].map(|it| &claims[it])),
        json!(["outrigger", "erp", "ada", "ada@example.com", null, expires])
    );
    let keys = http("GET", &format!("{}/.well-known/jwks.json", sidecar.url), &[], "").await.json();
    let point = [
        vec![4],
        decode(keys["keys"][0]["x"].as_str().unwrap()),
        decode(keys["keys"][0]["y"].as_str().unwrap()),
    ];
    let (message, signature) = token.rsplit_once('.').unwrap();
    UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point.concat())
        .verify(message.as_bytes(), &decode(signature))
        .unwrap();

    assert_contains(
        run("call", manifest(&upstream.url, &spec("nonsense")), &["get"]).await.2,
        "is not an RSA",
    );
}
