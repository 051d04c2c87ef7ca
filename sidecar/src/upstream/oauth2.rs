//! Tokens from the OAuth2 client credentials grant (RFC 6749, section 4.4).

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use http::{HeaderValue, Request, header};
use outrigger_catalog::{excerpt, mounts::Secret, redact::Redactor};
use outrigger_crds::{ClientAuth, OAuth2Auth};
use serde_json::Value;
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::credentials::{basic_pair, sensitive};
use crate::client::Client;

/// For a token that does not say how long it lasts.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// How many tokens are redacted. A slow call may still echo one that has been replaced.
const REMEMBERED: usize = 4;

pub struct Token {
    pub header: HeaderValue,
    renew_at: Instant,
    is_rejected: AtomicBool,
}

impl Token {
    pub fn reject(&self) {
        self.is_rejected.store(true, Ordering::Relaxed);
    }

    fn is_fresh(&self) -> bool {
        !self.is_rejected.load(Ordering::Relaxed) && Instant::now() < self.renew_at
    }
}

pub struct TokenSource {
    client: Client,
    url: Url,
    form: Secret,
    basic: Option<HeaderValue>,
    /// Locked during a fetch, so that a burst of calls waits for one.
    last: Mutex<Last>,
    fixed: Redactor,
    redactor: parking_lot::Mutex<Arc<Redactor>>,
}

#[derive(Default)]
struct Last {
    fetch: Option<(Instant, Result<Arc<Token>, String>)>,
    secrets: VecDeque<Secret>,
}

impl TokenSource {
    pub fn new(
        client: Client,
        url: &Url,
        spec: &OAuth2Auth,
        secret: &Secret,
        redactor: Arc<Redactor>,
    ) -> Self {
        let escape = |bytes| form_urlencoded::byte_serialize(bytes).collect::<String>();
        let pair =
            basic_pair(escape(spec.client_id.as_bytes()).as_bytes(), escape(secret.expose()).as_bytes());
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        form.extend_pairs((!spec.scopes.is_empty()).then(|| ("scope", spec.scopes.join(" "))));
        form.extend_pairs(spec.audience.iter().map(|audience| ("audience", audience)));
        if spec.client_auth == ClientAuth::Post {
            form.append_pair("client_id", &spec.client_id);
            form.append_pair("client_secret", &String::from_utf8_lossy(secret.expose()));
        }
        let fixed = Redactor::clone(&redactor).with(&pair);
        Self {
            client,
            url: url.clone(),
            form: Secret::new(form.finish()),
            basic: sensitive("Basic ", &pair).filter(|_| spec.client_auth == ClientAuth::Basic),
            last: Mutex::default(),
            redactor: Arc::new(fixed.clone()).into(),
            fixed,
        }
    }

    pub fn redactor(&self) -> Arc<Redactor> {
        self.redactor.lock().clone()
    }

    pub async fn token(&self) -> Result<Arc<Token>, String> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        // Whoever waited through a fetch shares its result, good or bad.
        let serves = |(at, result): &&(Instant, Result<Arc<Token>, _>)| {
            *at > asked || result.as_ref().is_ok_and(|token| token.is_fresh())
        };
        if let Some((_, result)) = last.fetch.as_ref().filter(serves) {
            return result.clone();
        }
        let result = self.fetch().await.map(|(token, secret)| {
            last.secrets.truncate(REMEMBERED - 1);
            last.secrets.push_front(secret);
            *self.redactor.lock() = Arc::new(last.secrets.iter().fold(self.fixed.clone(), Redactor::with));
            Arc::new(token)
        });
        last.fetch.insert((Instant::now(), result)).1.clone()
    }

    async fn fetch(&self) -> Result<(Token, Secret), String> {
        let mut request = Request::post(self.url.as_str())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(header::ACCEPT, "application/json")
            .body(self.form.expose().to_vec().into())
            .map_err(|error| error.to_string())?;
        request.headers_mut().extend(self.basic.clone().map(|basic| (header::AUTHORIZATION, basic)));
        let started = Instant::now();
        let response =
            self.client.fetch(request).await.map_err(|error| format!("token endpoint: {error}"))?;
        let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let secret =
            answer["access_token"].as_str().filter(|_| response.status().is_success()).map(Secret::new);
        let Some((header, secret)) = secret.and_then(|secret| Some((sensitive("Bearer ", &secret)?, secret)))
        else {
            let code = self.fixed.display(answer["error"].as_str().unwrap_or("no access_token"));
            return Err(format!(
                "the token endpoint answered {} ({})",
                response.status(),
                excerpt(&code, 64)
            ));
        };
        // Some issuers write the number as a string.
        let seconds = answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let renew_at = started + lifetime.unwrap_or(DEFAULT_LIFETIME).min(MAX_LIFETIME).mul_f64(0.9);
        Ok((Token { header, renew_at, is_rejected: AtomicBool::new(false) }, secret))
    }
}
