//! Who may use what. The sidecar proves who a caller is; everything after that is decided here.

mod caller;
mod claims;
mod grant;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use outrigger_crds::{self as crds, KeyRef};
use serde_json::{Map, Value};
use url::Url;

use self::grant::Grant;
pub(crate) use self::grant::check_tool_pattern;
pub use self::{caller::Caller, grant::Kind};
use crate::{problem::Field, upstream::secure_url};

/// The default policy admits nobody.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The keys under which a `permissions` claim may name this connection.
    own_names: Vec<String>,
    public: Vec<Arc<Grant>>,
    roles: HashMap<String, Arc<Grant>>,
    api_keys: Vec<(KeyRef, Client)>,
    /// By the subject of their tokens.
    service_accounts: HashMap<String, Vec<Client>>,
    by_claims: claims::Index<Client>,
    origins: HashSet<String>,
    pub oidc: Option<crds::Oidc>,
    pub trusts_upstream_public_tools: bool,
}

#[derive(Clone, Debug)]
struct Client {
    name: String,
    grants: Vec<Arc<Grant>>,
}

impl Policy {
    pub(crate) fn compile(access: &crds::Access, namespace: &str, name: &str, at: &Field<'_>) -> Self {
        let crds::Grant { tools, resources, prompts } = &access.public;
        let public = Grant::compile(tools, resources, prompts, &at.field("public"));
        let origins = at.items("allowedOrigins", &access.allowed_origins);
        let mut policy = Self {
            own_names: vec![name.to_owned(), format!("{namespace}/{name}")],
            public: if public.is_empty() { vec![] } else { vec![public] },
            origins: origins.filter_map(|(at, origin)| at.check(parse_origin(origin))).collect(),
            oidc: access.oidc.clone().inspect(|oidc| check_oidc(oidc, &at.field("oidc"))),
            trusts_upstream_public_tools: access.trust_upstream_public_tools,
            ..Self::default()
        };
        for (at, role) in at.items("roles", &access.roles) {
            let grant = Grant::compile(&role.tools, &role.resources, &role.prompts, &at);
            let is_new = policy.roles.insert(role.name.clone(), grant).is_none();
            at.field("name").require(is_new, format_args!("another role is named {:?}", role.name));
        }
        let mut names = HashSet::new();
        for (at, client) in at.items("clients", &access.clients) {
            at.field("name").require(!client.name.is_empty(), "must not be empty");
            let is_new = names.insert(&client.name);
            at.field("name").require(is_new, format_args!("another client is named {:?}", client.name));
            policy.add_client(client, namespace, &at);
        }
        policy
    }

    fn add_client(&mut self, spec: &crds::Client, namespace: &str, at: &Field<'_>) {
        let roles = at.items("roles", &spec.roles).filter_map(|(at, role)| {
            at.check(self.roles.get(role).cloned().ok_or_else(|| format!("no role is named {role:?}")))
        });
        let own = Grant::compile(&spec.tools, &spec.resources, &spec.prompts, at);
        let client = Client { name: spec.name.clone(), grants: roles.chain([own]).collect() };
        match (&spec.api_key_ref, &spec.service_account, &spec.claims) {
            (Some(key), None, None) => self.api_keys.push((key.clone(), client)),
            (None, Some(account), None) => {
                let namespace = account.namespace.as_deref().unwrap_or(namespace);
                let subject = format!("system:serviceaccount:{namespace}:{}", account.name);
                self.service_accounts.entry(subject).or_default().push(client);
            }
            (None, None, Some(claims)) => {
                at.field("claims").require(self.oidc.is_some(), "needs access.oidc, which checks the tokens");
                at.field("claims").check(self.by_claims.insert(claims, client));
            }
            _ => at.report("set exactly one of apiKeyRef, serviceAccount, claims"),
        }
    }

    /// Adds the tools that their own `meta` makes public.
    pub fn with_public_tools<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        let grant = Grant::of_tools(names);
        if !grant.is_empty() {
            self.public.push(grant);
        }
        self
    }

    /// Whether a caller with no credential can use anything at all.
    pub fn admits_anonymous(&self) -> bool {
        !self.public.is_empty() || self.trusts_upstream_public_tools
    }

    pub fn admits_service_accounts(&self) -> bool {
        !self.service_accounts.is_empty()
    }

    pub fn allows_origin(&self, origin: &str) -> bool {
        self.origins.contains(origin)
    }

    pub fn anonymous(&self) -> Caller {
        Caller::anonymous(self.public.clone())
    }

    /// Where each API key is kept, and who its holder is.
    pub fn key_holders(&self) -> impl Iterator<Item = (&KeyRef, Caller)> {
        self.api_keys
            .iter()
            .map(|(key, client)| (key, self.caller(format!("key:{}", client.name), [client], [])))
    }

    /// The holder of a verified ServiceAccount token.
    pub fn service_account(&self, subject: &str) -> Caller {
        self.caller(subject.to_owned(), self.service_accounts.get(subject).into_iter().flatten(), [])
    }

    /// The holder of a verified token from the OIDC issuer.
    pub fn token_holder(&self, claims: &Map<String, Value>) -> Caller {
        let roles_claim = self.oidc.as_ref().and_then(|oidc| oidc.roles_claim.as_deref());
        let roles = roles_claim.into_iter().flat_map(|name| claims::values(claims, name));
        let roles = roles.filter_map(|role| self.roles.get(&*role).cloned());
        let permitted = self.own_names.iter().filter_map(|name| claims.get("permissions")?.get(name));
        let permitted = Grant::of_tools(permitted.flat_map(claims::each).filter_map(Value::as_str));
        let subject = ["sub", "client_id", "azp"].iter().find_map(|name| claims.get(*name)?.as_str());
        let id = format!("oidc:{}", subject.unwrap_or_default());
        self.caller(id, self.by_claims.matching(claims), roles.chain([permitted]))
    }

    fn caller<'a>(
        &self,
        id: String,
        clients: impl IntoIterator<Item = &'a Client>,
        more: impl IntoIterator<Item = Arc<Grant>>,
    ) -> Caller {
        let clients: Vec<_> = clients.into_iter().collect();
        let granted = clients.iter().flat_map(|client| &client.grants).chain(&self.public);
        let grants = granted.cloned().chain(more).collect();
        Caller::known(id, clients.first().map(|client| client.name.clone()), grants)
    }
}

/// Whether a tool's `_meta` marks it as public.
pub fn marks_public(meta: &Map<String, Value>) -> bool {
    let mark = ["mcp.studio", "mcp.mesh"].iter().find_map(|key| meta.get(*key)?.get("public_tool"));
    mark == Some(&Value::Bool(true))
}

/// An origin as a browser would send it.
fn parse_origin(text: &str) -> Result<String, String> {
    Url::parse(text)
        .ok()
        .filter(|url| {
            url.has_host() && matches!(url.path(), "" | "/") && !text.contains(['*', '?', '#', '@'])
        })
        .map(|url| format!("{}://{}", url.scheme(), url.authority()))
        .ok_or_else(|| format!("{text:?} is not an origin such as https://app.example.com"))
}

fn check_oidc(oidc: &crds::Oidc, at: &Field<'_>) {
    let flag = "oidc.allowPlaintext";
    at.field("issuer").check(secure_url(&oidc.issuer, oidc.allow_plaintext, flag));
    if let Some(url) = &oidc.jwks_url {
        at.field("jwksUrl").check(secure_url(url, oidc.allow_plaintext, flag));
    }
    at.field("audience").require(!oidc.audience.is_empty(), "must not be empty");
}

#[cfg(test)]
mod tests;
