//! Finds the Secrets and ConfigMaps that a spec needs.

use std::fmt;

use outrigger_crds::{Approvals, Auth, KeyRef, McpConnectionSpec, SignIn, Store, TlsSecretRef};

use crate::{
    names::{OBJECT_NAME, is_object_name},
    problem::Problem,
};

const WSDL_FILES: &str = "wsdl.configMapRef";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ReferenceKind {
    Secret,
    ConfigMap,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub kind: ReferenceKind,
    pub name: String,
    pub key: String,
    /// The path of the spec field that holds the reference.
    pub path: String,
}

impl Reference {
    /// Whether the object's other keys are needed too, as they are for a WSDL document's imports.
    pub fn needs_all_keys(&self) -> bool {
        self.path.strip_prefix("spec.") == Some(WSDL_FILES)
    }

    /// Reports a name or key that Kubernetes would not allow. A valid reference is also safe in a file path.
    pub fn problem(&self) -> Option<Problem> {
        let is_key = (1..=253).contains(&self.key.len())
            && self.key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            && self.key != "."
            && !self.key.starts_with("..");
        let (field, message) = match (is_object_name(&self.name), is_key) {
            (false, _) => ("name", OBJECT_NAME),
            (_, false) => ("key", "must be letters, digits, '-', '_' and '.'"),
            _ => return None,
        };
        Some(Problem { path: format!("{}.{field}", self.path), message: message.into() })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}, key {} ({})", self.kind, self.name, self.key, self.path)
    }
}

#[derive(Default)]
struct Found(Vec<Reference>);

impl Found {
    fn add(&mut self, kind: ReferenceKind, path: impl fmt::Display, key: Option<&KeyRef>) {
        let Some(KeyRef { name, key }) = key.cloned() else { return };
        self.0.push(Reference { kind, name, key, path: format!("spec.{path}") });
    }

    fn secret(&mut self, path: impl fmt::Display, key: Option<&KeyRef>) {
        self.add(ReferenceKind::Secret, path, key);
    }

    fn auth(&mut self, path: &str, auth: &Auth) {
        of_auth(auth).for_each(|(field, key)| self.secret(format_args!("{path}.{field}"), Some(key)));
    }

    fn store(&mut self, path: &str, store: Option<&Store>) {
        self.secret(format_args!("{path}.passwordRef"), store.and_then(|it| it.password_ref.as_ref()));
        self.secret(format_args!("{path}.caRef"), store.and_then(|it| it.ca_ref.as_ref()));
    }

    fn key_pair(&mut self, path: &str, secret: Option<&TlsSecretRef>) {
        for key in secret.into_iter().flat_map(|secret| [secret.certificate(), secret.private_key()]) {
            self.secret(path, Some(&key));
        }
    }
}

pub fn of(spec: &McpConnectionSpec) -> Vec<Reference> {
    let mut found = Found::default();
    let (upstream, access) = (&spec.upstream, &spec.access);
    for (index, header) in upstream.headers.iter().enumerate() {
        found.secret(format_args!("upstream.headers[{index}].secretRef"), header.secret_ref.as_ref());
    }
    for (name, key) in &upstream.secrets {
        found.secret(format_args!("upstream.secrets.{}", name.escape_debug()), Some(key));
    }
    upstream.auth.iter().for_each(|auth| found.auth("upstream.auth", auth));
    if let Some(account) = &upstream.account {
        found.secret("upstream.account.keyRef", Some(&account.key_ref));
        let secret = account.oauth2.as_ref().map(|it| &it.client_secret_ref);
        found.secret("upstream.account.oauth2.clientSecretRef", secret);
    }
    let proxies = [
        ("upstream", upstream.proxy.as_ref()),
        ("access.oidc", access.oidc.as_ref().and_then(|it| it.proxy.as_ref())),
    ];
    for (at, proxy) in proxies {
        found.secret(format_args!("{at}.proxy.passwordRef"), proxy.and_then(|it| it.password_ref.as_ref()));
    }
    found.secret("upstream.tls.caRef", upstream.tls.ca_ref.as_ref());
    found.key_pair("upstream.tls.clientCertRef", upstream.tls.client_cert_ref.as_ref());
    found.key_pair("sidecar.tls.secretRef", spec.sidecar.tls.as_ref().map(|tls| &tls.secret_ref));
    let document = spec.openapi.as_ref().and_then(|openapi| openapi.config_map_ref.as_ref());
    found.add(ReferenceKind::ConfigMap, "openapi.configMapRef", document);
    found.add(ReferenceKind::ConfigMap, "lockRef", spec.lock_ref.as_ref());
    if let Some(wsdl) = &spec.wsdl {
        found.add(ReferenceKind::ConfigMap, WSDL_FILES, wsdl.config_map_ref.as_ref());
        let token = wsdl.username_token.as_ref();
        found.secret("wsdl.usernameToken.passwordRef", token.and_then(|it| it.password_ref.as_ref()));
    }
    for (index, client) in access.clients.iter().enumerate() {
        found.secret(format_args!("access.clients[{index}].apiKeyRef"), client.api_key_ref.as_ref());
        if let Some(auth) = &client.upstream_auth {
            found.auth(&format!("access.clients[{index}].upstreamAuth"), auth);
        }
    }
    found.store("limits.store", spec.limits.store.as_ref());
    found.secret("access.oidc.caRef", access.oidc.as_ref().and_then(|oidc| oidc.ca_ref.as_ref()));
    found.0
}

/// The references in the fields that only a gateway has.
pub fn of_gateway(
    sign_in: Option<&SignIn>,
    store: Option<&Store>,
    approvals: Option<&Approvals>,
) -> Vec<Reference> {
    let mut found = Found::default();
    found.secret("signIn.clientSecretRef", sign_in.map(|it| &it.client_secret_ref));
    found.store("store", store);
    found.secret("approvals.webhookRef", approvals.and_then(|it| it.webhook_ref.as_ref()));
    found.0
}

/// The Secret keys that `auth` refers to, each with the path of its field.
pub fn of_auth(auth: &Auth) -> impl Iterator<Item = (&'static str, &KeyRef)> {
    let aws = auth.aws_sig_v4.as_ref();
    let all = [
        ("bearer.secretRef", auth.bearer.as_ref().map(|it| &it.secret_ref)),
        ("basic.passwordRef", auth.basic.as_ref().and_then(|it| it.password_ref.as_ref())),
        ("apiKey.secretRef", auth.api_key.as_ref().map(|it| &it.secret_ref)),
        ("oauth2.clientSecretRef", auth.oauth2.as_ref().map(|it| &it.client_secret_ref)),
        ("digest.passwordRef", auth.digest.as_ref().and_then(|it| it.password_ref.as_ref())),
        ("awsSigV4.accessKeyIdRef", aws.map(|it| &it.access_key_id_ref)),
        ("awsSigV4.secretAccessKeyRef", aws.map(|it| &it.secret_access_key_ref)),
        ("awsSigV4.sessionTokenRef", aws.and_then(|it| it.session_token_ref.as_ref())),
        ("tokenExchange.clientSecretRef", auth.token_exchange.as_ref().map(|it| &it.client_secret_ref)),
        ("signedJwt.keyRef", auth.signed_jwt.as_ref().map(|it| &it.key_ref)),
    ];
    all.into_iter().filter_map(|(field, key)| Some((field, key?)))
}
