//! Finds the Secrets and ConfigMaps that a spec needs.

use std::fmt;

use outrigger_crds::{KeyRef, McpConnectionSpec, TlsSecretRef};

use super::{OBJECT_NAME, is_object_name};
use crate::problem::Problem;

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
    /// The field that makes the reference.
    pub path: String,
}

impl Reference {
    /// Why no such object or key can exist. A valid reference is also safe to use in a file path.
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
        self.0.extend(key.cloned().map(|KeyRef { name, key }| Reference {
            kind,
            name,
            key,
            path: format!("spec.{path}"),
        }));
    }

    fn secret(&mut self, path: impl fmt::Display, key: Option<&KeyRef>) {
        self.add(ReferenceKind::Secret, path, key);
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
    if let Some(auth) = &upstream.auth {
        found.secret("upstream.auth.bearer.secretRef", auth.bearer.as_ref().map(|auth| &auth.secret_ref));
        found.secret("upstream.auth.basic.passwordRef", auth.basic.as_ref().map(|auth| &auth.password_ref));
        found.secret("upstream.auth.apiKey.secretRef", auth.api_key.as_ref().map(|auth| &auth.secret_ref));
        let client_secret = auth.oauth2.as_ref().map(|auth| &auth.client_secret_ref);
        found.secret("upstream.auth.oauth2.clientSecretRef", client_secret);
    }
    found.secret("upstream.tls.caRef", upstream.tls.ca_ref.as_ref());
    found.key_pair("upstream.tls.clientCertRef", upstream.tls.client_cert_ref.as_ref());
    found.key_pair("sidecar.tls.secretRef", spec.sidecar.tls.as_ref().map(|tls| &tls.secret_ref));
    let document = spec.openapi.as_ref().and_then(|openapi| openapi.config_map_ref.as_ref());
    found.add(ReferenceKind::ConfigMap, "openapi.configMapRef", document);
    for (index, client) in access.clients.iter().enumerate() {
        found.secret(format_args!("access.clients[{index}].apiKeyRef"), client.api_key_ref.as_ref());
    }
    found.secret("access.oidc.caRef", access.oidc.as_ref().and_then(|oidc| oidc.ca_ref.as_ref()));
    found.0
}
