//! A gateway and its members as the operator hands them off, each in a process of its own.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::signature::{Ed25519KeyPair, KeyPair};
use rustix::process::Signal;

use super::*;
use crate::{
    supervisor,
    support::issuer::{SigningKey, base64url, now},
};

const SEED: [u8; 32] = [16; 32];

async fn start_member(id: &str, upstream: &Upstream) -> Sidecar {
    member_process(&member(id, &upstream.url, GET), "127.0.0.1:0").await
}

pub async fn member_process(member: &Value, address: &str) -> Sidecar {
    let key = base64url(Ed25519KeyPair::from_seed_unchecked(&SEED).unwrap().public_key());
    let federation = json!({"gatewayKeys": {"agents/company": key}});
    let handoff = json!({"connection": member, "federation": federation});
    Sidecar::mounted_on(address, &[("config/config.json", handoff.to_string())]).await
}

async fn start_gateway(members: &[(&str, &str)]) -> Sidecar {
    gateway_process(&gateway(""), members).await
}

/// `members` are names in `retail`, with their endpoints.
pub async fn gateway_process(gateway: &Value, members: &[(&str, &str)]) -> Sidecar {
    let entry = |(name, url): &(&str, &str)| json!({"namespace": "retail", "name": name, "prefix": name, "endpoint": url});
    let federation = json!({"members": Value::from_iter(members.iter().map(entry)), "signingKey": {"name": "signing", "key": "seed"}});
    let handoff = json!({"connection": gateway, "federation": federation}).to_string();
    let files = [
        ("config/config.json", handoff),
        ("secrets/signing/seed", base64url(SEED)),
        ("secrets/test/key", KEY.into()),
    ];
    Sidecar::mounted(&files).await
}

#[tokio::test]
async fn a_member_that_dies_or_hangs_stays_listed_and_holds_nobody_up() {
    let upstream = Upstream::ok().await;
    let (mut dying, hanging) =
        (start_member("retail/dying", &upstream).await, start_member("retail/hanging", &upstream).await);
    let (well, (absent, _socket)) = (start_member("retail/well", &upstream).await, closed_port());
    let company = start_gateway(&[
        ("absent", &absent),
        ("dying", &dying.url),
        ("hanging", &hanging.url),
        ("well", &well.url),
    ])
    .await;
    let names = ["dying__get", "hanging__get", "well__get"];
    lists(&company, &names).await;

    dying.terminate();
    dying.exited().await;
    let (frozen, _) = supervisor::server(&hanging, 1).await;
    supervisor::send(frozen, Signal::STOP);
    let is_stopped =
        || supervisor::stat(format!("/proc/{frozen}").as_ref()).filter(|(state, _)| state == "T");
    eventually("the member to stop", async || is_stopped()).await;
    let client = company.bearer(KEY);
    let stuck = tokio::spawn(async move { client.call("hanging__get", json!({})).await });
    for name in ["dying", "absent"] {
        assert_contains(
            company.call(&format!("{name}__get"), json!({})).await.failure(),
            &format!("member retail/{name}"),
        );
    }
    company.call("well__get", json!({})).await.text();
    assert_eq!(company.tool_names().await, names);
    assert!(!stuck.is_finished());

    let failure = stuck.await.unwrap().failure();
    assert!(failure.contains("member retail/hanging") && failure.contains("ended before"), "{failure}");
    let expected = ["absent Unreachable 0", "dying Unreachable 1", "hanging Unreachable 1", "well Ready 1"];
    assert_eq!(states(&company.status().await), expected.map(|it| format!("retail/{it}")));
    supervisor::send(frozen, Signal::CONT);
    eventually("the member to be back", async || {
        (company.call("hanging__get", json!({})).await.result()["isError"] == false).then_some(())
    })
    .await;
}

#[tokio::test]
async fn what_one_member_is_shown_is_useless_anywhere_else() {
    let (upstream, curious) = (Upstream::ok().await, Server::start(Era::Modern).await);
    let shop = start_member("retail/shop", &upstream).await;
    let company = start_gateway(&[("curious", &curious.url), ("shop", &shop.url)]).await;
    eventually("the tools", async || (company.tools().await.len() == 5).then_some(())).await;
    company.call("curious__echo", json!({"count": 3})).await.text();
    assert_eq!(curious.last("tools/call").await.header("mcp-param-count"), Some("3"));
    let shown =
        curious.last("tools/call").await.header("authorization").unwrap()["Bearer ".len()..].to_owned();
    let mut claims: Value =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(shown.split('.').nth(1).unwrap()).unwrap())
            .unwrap();
    assert_eq!((&claims["caller"]["subject"], claims.to_string().contains(KEY)), (&json!("test"), false));

    assert_contains(shop.bearer(&shown).call("get", json!({})).await.body, "another audience");
    assert_eq!(company.bearer(&shown).call("shop__get", json!({})).await.status, 401);
    (claims["aud"], claims["exp"]) = ("mcp.outrigger.dev/retail/shop".into(), (now() + 60).into());
    let [header, _, signature] = Vec::from_iter(shown.split('.'))[..] else { panic!("{shown}") };
    let edited = format!("{header}.{}.{signature}", base64url(claims.to_string()));
    for forged in [edited, SigningKey::ed25519("k").token(&claims)] {
        assert_contains(shop.bearer(&forged).call("get", json!({})).await.body, "signature");
    }
    assert_eq!(upstream.seen().len(), 0);
    company.call("shop__get", json!({})).await.text();
}
