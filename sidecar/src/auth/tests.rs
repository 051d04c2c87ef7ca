use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures::{FutureExt, future::join_all};
use parking_lot::Mutex;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{
    keys::{Keys, Published},
    *,
};

const FETCH_TIME: Duration = Duration::from_secs(3);

fn pair(seed: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap()
}

fn signed(seed: u8, claims: &Value) -> String {
    let parts =
        [&json!({"alg": "EdDSA"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    let text = parts.join(".");
    format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(pair(seed).sign(text.as_bytes())))
}

/// An issuer that takes [`FETCH_TIME`] to give the key with the `published` seed, or to fail.
struct SlowIssuer {
    published: Arc<Mutex<Option<u8>>>,
    fetches: Arc<AtomicUsize>,
    keys: Arc<Keys>,
}

impl SlowIssuer {
    fn publishing(seed: Option<u8>) -> Self {
        let (published, fetches) = (Arc::new(Mutex::new(seed)), Arc::new(AtomicUsize::new(0)));
        let (current, count) = (published.clone(), fetches.clone());
        let keys = Keys::new(move || {
            count.fetch_add(1, SeqCst);
            let keys = current.lock().map(|seed| {
                let x = BASE64_URL_SAFE_NO_PAD.encode(pair(seed).public_key());
                let keys = KeySet::read(&json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": x}]}));
                Published { keys, access_token_issuer: None }
            });
            sleep(FETCH_TIME).map(|()| keys).boxed()
        });
        Self { published, fetches, keys }
    }

    async fn verify(&self, seed: u8) -> Result<(), Error> {
        self.keys.verify(&Token::parse(signed(seed, &json!({})).as_bytes()).unwrap()).await
    }
}

#[tokio::test(start_paused = true)]
async fn keys_load_though_every_caller_gives_up_first() {
    let issuer = SlowIssuer::publishing(Some(1));
    let hasty = || timeout(FETCH_TIME * 2 / 5, issuer.verify(1));
    assert!(hasty().await.is_err() && hasty().await.is_err());
    assert_eq!(hasty().await, Ok(Ok(())));
    assert_eq!(issuer.fetches.load(SeqCst), 1);
}

#[tokio::test(start_paused = true)]
async fn unknown_keys_cannot_drive_the_issuer() {
    let issuer = SlowIssuer::publishing(Some(1));
    assert!(join_all((0..5).map(|_| issuer.verify(2))).await.iter().all(Result::is_err));
    assert_eq!(issuer.fetches.load(SeqCst), 1);
    let began = tokio::time::Instant::now();
    for _ in 0..20 {
        issuer.verify(2).await.unwrap_err();
    }
    assert!(issuer.fetches.load(SeqCst) as u64 <= 3 + began.elapsed().as_secs() / 2);
}

#[tokio::test(start_paused = true)]
async fn old_keys_outlast_an_outage_but_not_their_withdrawal() {
    let issuer = SlowIssuer::publishing(None);
    assert_eq!(issuer.verify(1).await, Err(Error::IssuerUnavailable));
    for (published, is_accepted) in [(Some(1), true), (None, true), (Some(2), false)] {
        sleep(Duration::from_secs(310)).await;
        *issuer.published.lock() = published;
        assert_eq!(issuer.verify(1).await, Ok(()));
        sleep(2 * FETCH_TIME).await;
        assert_eq!(issuer.verify(1).await.is_ok(), is_accepted, "{published:?}");
    }
}

#[test]
fn checks_the_issuer_the_audience_and_the_times() {
    let expected = Expected { issuer: "login".into(), audience: "shop".into() };
    let wrong_audience = Some("the token is for another audience; it must be for shop");
    for (changes, refusal) in [
        (json!({"aud": "shop"}), None),
        (json!({"aud": ["other", "shop"]}), None),
        (json!({"client_id": "shop", "token_use": "access"}), None),
        (json!({"aud": "other", "client_id": "shop"}), wrong_audience),
        (json!({"aud": [], "client_id": "shop"}), wrong_audience),
        (json!({"client_id": "other"}), wrong_audience),
        (json!({}), wrong_audience),
        (json!({"aud": "shop", "iss": "other"}), Some("the token is from another issuer")),
        (json!({"aud": "shop", "exp": 1000}), Some("the token has expired")),
        (json!({"aud": "shop", "exp": null}), Some("the token has no expiry")),
        (json!({"aud": "shop", "nbf": 1030}), None),
        (json!({"aud": "shop", "nbf": 1031}), Some("the token is not valid yet")),
    ] {
        let mut claims = json!({"iss": "login", "exp": 2000});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let (text, now) = (signed(1, &claims), SystemTime::UNIX_EPOCH + Duration::from_secs(1000));
        let checked = expected.check(&Token::parse(text.as_bytes()).unwrap(), now);
        assert_eq!(checked.err(), refusal.map(Error::bad), "{claims}");
    }
}

#[test]
fn an_origin_is_the_same_audience_with_or_without_its_slash() {
    for (one, other, is_same) in [
        ("https://shop.example", "https://shop.example/", true),
        ("http://127.0.0.1:8080", "http://127.0.0.1:8080/", true),
        ("api://shop", "api://shop/", true),
        ("https://shop.example", "https://shop.example//", false),
        ("https://shop.example/", "https://shop.example/mcp", false),
        ("https://shop.example/mcp", "https://shop.example/mcp/", false),
        ("https://shop.example?to=", "https://shop.example?to=/", false),
        ("shop", "shop/", false),
    ] {
        for (wanted, given) in [(one, other), (other, one)] {
            let expected = Expected { issuer: "login".into(), audience: wanted.into() };
            let text = signed(1, &json!({"iss": "login", "exp": 2000, "aud": ["other", given]}));
            let checked = expected.check(&Token::parse(text.as_bytes()).unwrap(), SystemTime::UNIX_EPOCH);
            assert_eq!(checked.is_ok(), is_same, "{wanted} and {given}");
        }
    }
}
