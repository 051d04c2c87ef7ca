//! People who sign in at a gateway and use their own accounts. `tests/interop` has real clients and a real issuer.

mod accounts;
mod approvals;
mod browser;
mod clients;
mod consent;
mod manifests;
mod pages;
mod provider;
mod sign_in;
mod state;

use std::{collections::HashMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::{
    browser::{Browser, Tokens},
    provider::Provider,
};
use crate::{
    gateway::{file, gateway, member, yaml},
    support::*,
};

/// The gateway's public address. The [`Browser`] takes it to the gateway's replicas in turn.
const ORIGIN: &str = "https://mcp.example.com";
const BASE: &str = "https://mcp.example.com/mcp";
const SEAL: &str = "the-first-sealing-key";

const ACCOUNT: &str = "account:
    fields: [{name: username, label: Login}, {name: password, secret: true}]
    verify: whoami
    keyRef: {name: people, key: seal}";
const TOOLS: &str = "
tools:
  - {name: whoami, request: {path: /whoami}, cache: {ttl: 1h}}
  - {name: get, request: {path: /whoami}}
  - {name: echo, request: {path: /echo}}
  - {name: forbidden, request: {path: /forbidden}}
  - {name: save, request: {method: POST, path: /whoami}}
resources: [{name: me, uri: 'shop://me', request: {path: /whoami}}]";

/// A gateway with `signIn` and `--state`, and the member `retail/shop`.
struct Company {
    provider: Provider,
    gateway: Value,
    shop: Value,
    secrets: HashMap<&'static str, String>,
    folder: TempDir,
}

impl Company {
    async fn new(url: &str, shop: &str) -> Self {
        let provider = Provider::start().await;
        let gateway = gateway(&format!(
            "
            externalUrl: {BASE}
            query: true
            signIn: {{clientId: company, clientSecretRef: {{name: people, key: client}}}}
            access:
              oidc: {{issuer: '{}', audience: company, scopes: [email]}}
              clients:
                - {{name: test, apiKeyRef: {{name: test, key: key}}, tools: ['*']}}
                - {{name: staff, claims: {{groups: staff}}, tools: ['*'], resources: ['*']}}",
            provider.server.url
        ));
        let secrets = [("client", "client-secret".into()), ("seal", SEAL.into())].into();
        Self {
            provider,
            gateway,
            shop: member("retail/shop", url, shop),
            secrets,
            folder: TempDir::new().unwrap(),
        }
    }

    /// In front of a [`Service`] that takes each person's own password by Basic.
    async fn with_accounts() -> (Self, Service) {
        let service = Service::start().await;
        let shop = format!("upstream:\n  auth: {{basic: {{}}}}\n  {ACCOUNT}{TOOLS}");
        (Self::new(&service.server.url, &shop).await, service)
    }

    fn file(&self) -> String {
        let secrets = Vec::from_iter(self.secrets.iter().map(|(key, value)| (*key, value.as_str())));
        file(&[&self.gateway, &self.shop]) + &secret("people", &secrets)
    }

    async fn serve(&self) -> Sidecar {
        let state = self.folder.path().join("state");
        Sidecar::serve_with(&self.file(), |command| _ = command.arg("--state").arg(state)).await
    }
}

/// A service whose people each have the password `{name}-password` at first.
struct Service {
    server: Upstream,
    changed: Arc<Mutex<HashMap<String, String>>>,
}

impl Service {
    /// It takes Basic, the header `X-Login: name:password`, or the session that `POST /login` opens.
    async fn start() -> Self {
        let changed = Arc::<Mutex<HashMap<String, String>>>::default();
        let passwords = changed.clone();
        let server = Upstream::new(move |seen| {
            let basic = seen.header("authorization").and_then(|it| BASE64_STANDARD.decode(it.get(6..)?).ok());
            let form = browser::pairs(seen.text());
            let login = form.get("name").map(|name| format!("{name}:{}", form["word"]));
            let session = seen.header("cookie").and_then(|it| BASE64_STANDARD.decode(it.get(2..)?).ok());
            let pair = basic.or(session).map(|it| String::from_utf8(it).unwrap());
            let pair = login.or(pair).or(seen.header("x-login").map(String::from)).unwrap_or_default();
            let (name, password) = pair.split_once(':').unwrap_or_default();
            let right = passwords.lock().get(name).cloned().unwrap_or(format!("{name}-password"));
            match &*seen.target {
                // A number in place of the password stands for an outage with that status.
                _ if let Ok(status) = right.parse() => reply(status, &[], ""),
                _ if password != right => reply(401, &[], "wrong password"),
                "/login" => {
                    reply(200, &[("set-cookie", &format!("s={}", BASE64_STANDARD.encode(&pair)))], "{}")
                }
                "/forbidden" => reply(403, &[], "not yours"),
                "/echo" => json(json!({"name": name, "password": password})),
                _ => json(json!({"name": name})),
            }
        });
        Self { server: server.await, changed }
    }

    fn change_password(&self, name: &str, password: &str) {
        self.changed.lock().insert(name.into(), password.into());
    }
}

/// A person with a browser, and a client that they have signed in to.
struct Person {
    browser: Browser,
    tokens: Tokens,
    agent: Client,
}

impl Person {
    async fn signed_in(name: &str, replicas: &[&Sidecar]) -> Self {
        let browser = Browser::new(name, replicas);
        let tokens = browser.sign_in().await;
        Self { agent: replicas[0].bearer(&tokens.access), browser, tokens }
    }

    async fn connected(name: &str, replicas: &[&Sidecar]) -> Self {
        let person = Self::signed_in(name, replicas).await;
        assert_contains(person.connect(name, &format!("{name}-password")).await.body, "Connected");
        person
    }

    async fn link(&self) -> String {
        link_in(&self.get().await.failure())
    }

    async fn connect(&self, username: &str, password: &str) -> Answer {
        let form = self.browser.open(&format!("{BASE}/account/connect/shop")).await;
        self.browser.submit(&form, &[("username", username), ("password", password)]).await
    }

    async fn get(&self) -> Answer {
        self.agent.call("shop__get", json!({})).await
    }
}

#[track_caller]
fn link_in(text: &str) -> String {
    let start = text.find(BASE).unwrap_or_else(|| panic!("no link in {text:?}"));
    text[start..].split(['"', '\n', ' ']).next().unwrap().into()
}

async fn warns(sidecar: &Sidecar, words: &str) -> bool {
    sidecar.status().await["agents/company"]["warnings"].to_string().contains(words)
}
