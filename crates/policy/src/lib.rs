//! Authorization: decides what each caller may use, once the sidecar has authenticated the caller.

mod accounts;
mod api_key;
pub mod approval;
mod caller;
mod challenge;
mod claims;
pub mod delegation;
mod field_names;
mod gateways;
mod grant;
mod judge;
mod keep;
mod lookup;
mod mask;
mod mentions;
mod only;
mod proxies;
mod record_counts;
mod record_path;
mod review;
mod rule;
mod scope_names;
mod scopes;
mod screen;
mod service_accounts;
mod subject;
mod uri;
mod uri_glob;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::SystemTime,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use outrigger_crds as crds;
use outrigger_spec::{
    Field, Secret, check_proxy,
    names::{OBJECT_NAME, is_object_name},
    secure_url,
};
use ring::digest::{SHA256, digest};
use serde_json::{Map, Value};
use url::Url;

pub use self::{
    api_key::ApiKey,
    caller::Caller,
    challenge::{Denied, StepUp},
    field_names::FieldNames,
    grant::{Kind, check_tool_pattern},
    judge::RuleViolation,
    lookup::Lookup,
    mask::MASKED,
    proxies::TrustedProxies,
    record_counts::RecordCounts,
    review::{Offered, Signature},
    rule::{ApplicableRules, Rules},
    screen::{Screen, Screened, Withheld},
    subject::{Subject, Writes},
    uri::{Uri, may_resolve_to},
};
use self::{
    caller::Membership, gateways::GatewayClients, grant::Grant, rule::Rule, scope_names::ScopeNames,
    scopes::ScopeRule, service_accounts::ServiceAccounts,
};

/// The compiled form of `spec.access`. The default policy admits nobody.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The keys under which a `permissions` claim may name this connection.
    own_names: Vec<String>,
    public: Vec<Arc<Grant>>,
    roles: HashMap<String, Arc<Grant>>,
    clients: HashMap<String, Client>,
    api_keys: Vec<(ApiKey, Client)>,
    service_accounts: ServiceAccounts,
    /// The clients that name each gateway, keyed by the gateway's `namespace/name`.
    gateways: HashMap<String, GatewayClients>,
    by_claims: claims::Index,
    scope_names: ScopeNames,
    scope_rules: Vec<Arc<ScopeRule>>,
    origins: HashSet<String>,
    pub rules: Rules,
    pub proxies: TrustedProxies,
    pub oidc: Option<crds::Oidc>,
    pub trusts_upstream_public_tools: bool,
    pub requires_login: bool,
}

#[derive(Clone, Debug)]
struct Client {
    name: String,
    roles: Vec<String>,
    grants: Vec<Arc<Grant>>,
    has_upstream_auth: bool,
}

impl Policy {
    pub fn compile(access: &crds::Access, namespace: &str, name: &str, at: &Field<'_>) -> Self {
        let crds::Grant { tools, resources, prompts } = &access.public;
        let public = Grant::compile(tools, resources, prompts, &at.field("public"));
        let origins = at.items("allowedOrigins", &access.allowed_origins);
        let mut policy = Self {
            own_names: vec![name.to_owned(), format!("{namespace}/{name}")],
            public: if public.is_empty() { vec![] } else { vec![public] },
            origins: origins.filter_map(|(at, origin)| at.check(parse_origin(origin))).collect(),
            oidc: access.oidc.clone().inspect(|oidc| check_oidc(oidc, &at.field("oidc"))),
            scope_names: access.oidc.as_ref().map(ScopeNames::new).unwrap_or_default(),
            trusts_upstream_public_tools: access.trust_upstream_public_tools,
            requires_login: access.require_login == Some(true),
            rules: Rules::compile(&access.rules, at),
            proxies: TrustedProxies::compile(&access.trusted_proxies, at),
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
        policy.scope_rules = policy.scope_rules();
        policy
    }

    fn add_client(&mut self, spec: &crds::Client, namespace: &str, at: &Field<'_>) {
        let roles = at.items("roles", &spec.roles).filter_map(|(at, role)| {
            at.check(self.roles.get(role).cloned().ok_or_else(|| format!("no role is named {role:?}")))
        });
        let own = Grant::compile(&spec.tools, &spec.resources, &spec.prompts, at);
        let client = Client {
            name: spec.name.clone(),
            roles: spec.roles.clone(),
            grants: roles.chain([own]).collect(),
            has_upstream_auth: spec.upstream_auth.is_some(),
        };
        self.clients.insert(spec.name.clone(), client.clone());
        match (&spec.api_key_ref, &spec.api_key_sha256, &spec.service_account, &spec.claims, &spec.gateway) {
            (Some(key), None, None, None, None) => self.api_keys.push((ApiKey::Mounted(key.clone()), client)),
            (None, Some(hex), None, None, None) => {
                let key = at.field("apiKeySha256").check(ApiKey::from_hex(hex));
                self.api_keys.extend(key.map(|key| (key, client)));
            }
            (None, None, Some(account), None, None) => {
                let namespace = account.namespace.as_deref().unwrap_or(namespace);
                self.service_accounts.insert(namespace, &account.name, client);
            }
            (None, None, None, Some(claims), None) => {
                at.field("claims").require(self.oidc.is_some(), "needs access.oidc, which checks the tokens");
                at.field("claims").check(self.by_claims.insert(claims, client));
            }
            (None, None, None, claims, Some(gateway)) => {
                let namespace = gateway.namespace.as_deref().unwrap_or(namespace);
                at.field("gateway.namespace").require(is_object_name(namespace), OBJECT_NAME);
                at.field("gateway.name").require(is_object_name(&gateway.name), OBJECT_NAME);
                let clients = self.gateways.entry(format!("{namespace}/{}", gateway.name)).or_default();
                match claims {
                    Some(claims) => _ = at.field("claims").check(clients.by_claims.insert(claims, client)),
                    None => clients.for_all.push(client),
                }
            }
            _ => at.report(crds::ONE_CREDENTIAL),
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
        !self.requires_login && (!self.public.is_empty() || self.trusts_upstream_public_tools)
    }

    pub fn admits_service_accounts(&self) -> bool {
        !self.service_accounts.is_empty()
    }

    pub fn allows_origin(&self, origin: &str) -> bool {
        self.origins.contains(origin)
    }

    pub fn anonymous(&self) -> Caller {
        Caller::new(None, self.membership([]), self.rules.clone())
    }

    /// The caller who started the process. They are granted everything, but the rules still apply to them.
    /// Returns `None` if there is no valid `access`, since the rules are then unknown.
    pub fn local(&self) -> Option<Caller> {
        self.own_names.first()?;
        let membership = Membership { grants: vec![Grant::of_everything()], ..Membership::default() };
        let claims = Map::from_iter([("sub".into(), "local".into())]);
        Some(self.caller("local".into(), membership).with_claims(claims))
    }

    /// A caller who matches only the `access.clients` entry called `name`.
    pub fn client(&self, name: &str) -> Option<Caller> {
        Some(self.caller("local".into(), self.membership([self.clients.get(name)?])))
    }

    /// A caller whose token has only the role `name` in its `rolesClaim`, and matches no client.
    pub fn role_holder(&self, name: &str) -> Option<Caller> {
        self.roles_claim()?;
        let mut membership = self.membership([]);
        membership.grants.push(self.roles.get(name)?.clone());
        membership.roles.push(name.into());
        Some(self.caller("local".into(), membership))
    }

    /// Warnings about settings that are valid but probably unintended.
    pub fn warnings(&self) -> Vec<String> {
        [self.rules.own_warnings(|role| self.roles.contains_key(role)), self.account_warnings()].concat()
    }

    /// Each API key, with the caller that it authenticates.
    pub fn key_holders(&self) -> impl Iterator<Item = (&ApiKey, Caller)> {
        self.api_keys.iter().map(|(key, client)| {
            (key, self.caller(format!("key:{}", client.name), self.membership([client])))
        })
    }

    /// The holder of a verified ServiceAccount token.
    pub fn service_account(&self, subject: &str) -> Caller {
        self.caller(subject.to_owned(), self.membership(self.service_accounts.matching(subject)))
    }

    /// The holder of a verified token from the OIDC issuer.
    pub fn token_holder(&self, token: &Map<String, Value>) -> Caller {
        let in_full = self.scope_names.in_full(token);
        let claims = &*scope_names::with_scopes(token, &in_full);
        let roles = self.roles_claim().into_iter().flat_map(|name| claims::values(claims, name));
        let mut membership = self.membership(self.by_claims.matching(claims));
        for (role, grant) in roles.filter_map(|role| self.roles.get_key_value(&*role)) {
            membership.roles.extend((!membership.roles.contains(role)).then(|| role.clone()));
            membership.grants.push(grant.clone());
        }
        let permitted = self.own_names.iter().filter_map(|name| claims.get("permissions")?.get(name));
        membership.grants.push(Grant::of_tools(permitted.flat_map(claims::each).filter_map(Value::as_str)));
        membership.missed_account = self.missed_account(None, None, claims);
        let (id, identity) = token_names(token);
        self.caller(id, membership)
            .known_as(identity, claims::subject(claims))
            .with_scopes(self.scopes_of(claims, in_full))
    }

    /// A person who signed in at this gateway, with the claims and the token that the issuer gave it.
    pub fn signed_in(&self, claims: Map<String, Value>, token: Option<(String, SystemTime)>) -> Caller {
        let caller = self.token_holder(&claims).with_claims(claims).signed_in();
        token
            .into_iter()
            .fold(caller, |caller, (token, expires)| caller.with_token(Secret::new(token), expires))
    }

    fn roles_claim(&self) -> Option<&str> {
        self.oidc.as_ref()?.roles_claim.as_deref()
    }

    fn caller(&self, id: String, membership: Membership) -> Caller {
        Caller::new(Some(id), membership, self.rules.clone())
    }

    fn membership<'a>(&self, clients: impl IntoIterator<Item = &'a Client>) -> Membership {
        let mut membership = Membership { grants: self.public.clone(), ..Membership::default() };
        for Client { name, roles, grants, .. } in clients {
            membership.clients.push(name.clone());
            membership.grants.extend(grants.iter().cloned());
            let new = Vec::from_iter(roles.iter().filter(|role| !membership.roles.contains(role)).cloned());
            membership.roles.extend(new);
        }
        membership
    }
}

/// The id and the identity of a token's holder. Tokens with no subject may belong to different people, even
/// within one application, so each such token counts as a separate caller.
fn token_names(claims: &Map<String, Value>) -> (String, Option<String>) {
    if let Some(subject) = claims::subject(claims) {
        return (format!("oidc:{subject}"), None);
    }
    let application = ["client_id", "azp"].iter().find_map(|name| claims.get(*name)?.as_str());
    let digest = digest(&SHA256, &serde_json::to_vec(claims).unwrap_or_default());
    let digest = BASE64_URL_SAFE_NO_PAD.encode(&digest.as_ref()[..15]);
    (format!("oidc:{}#{digest}", application.unwrap_or_default()), application.map(|it| format!("oidc:{it}")))
}

/// Whether a tool's `_meta` marks it as public.
pub fn marks_public(meta: &Map<String, Value>) -> bool {
    let mark = ["mcp.studio", "mcp.mesh"].iter().find_map(|key| meta.get(*key)?.get("public_tool"));
    mark == Some(&Value::Bool(true))
}

/// Normalizes an origin to the form that a browser sends in the `Origin` header.
fn parse_origin(text: &str) -> Result<String, String> {
    let is_origin = |url: &Url| url.has_host() && matches!(url.path(), "" | "/");
    let url = Url::parse(text).ok().filter(|url| is_origin(url) && !text.contains(['*', '?', '#', '@']));
    url.map(|url| format!("{}://{}", url.scheme(), url.authority()))
        .ok_or_else(|| format!("{text:?} is not an origin such as https://app.example.com"))
}

fn check_oidc(oidc: &crds::Oidc, at: &Field<'_>) {
    let flag = "oidc.allowPlaintext";
    at.field("issuer").check(secure_url(&oidc.issuer, oidc.allow_plaintext, flag));
    if let Some(url) = &oidc.jwks_url {
        at.field("jwksUrl").check(secure_url(url, oidc.allow_plaintext, flag));
    }
    oidc.proxy.iter().for_each(|proxy| check_proxy(proxy, &at.field("proxy")));
    at.field("audience").require(!oidc.audience.is_empty(), "must not be empty");
}

#[cfg(test)]
mod tests;
