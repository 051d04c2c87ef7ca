//! Parses a McpConnection or McpGateway leniently, and validates it.
//!
//! One mistake must not hide the next, and `enabled` and `access` must take effect despite mistakes in other
//! fields. So parsing never fails: it returns the valid parts, and the problems with the rest.

mod bundle;
mod credentials;
mod fallback;
mod lenient;

use outrigger_crds::{McpConnectionSpec, Protocol, handoff::NEEDS_OVERRIDE_GLOBS};
use outrigger_import as import;
use outrigger_policy::Policy;
use outrigger_rest::UpstreamSettings;
use outrigger_spec::{
    Field, Problem, examine,
    names::{OBJECT_NAME, is_object_name},
    references::{self, Reference},
};
use serde_json::Value;

pub use self::{bundle::Bundle, credentials::ClientCredential};
use crate::{Catalog, gateway, gateway::Gateway};

pub const API_VERSION: &str = "mcp.outrigger.dev/v1alpha1";
pub const KIND: &str = "McpConnection";
const ACCESS: &str = "spec.access";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Connection {
    pub name: String,
    pub namespace: String,
    pub uid: Option<String>,
    pub generation: Option<i64>,
    /// The spec, with defaults in place of the fields that could not be parsed.
    pub spec: McpConnectionSpec,
    pub gateway: Option<Gateway>,
    unreadable: lenient::Unreadable,
}

impl Connection {
    pub fn read(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let text = |key: &str| metadata[key].as_str().filter(|text| !text.is_empty()).map(String::from);
        let (spec, gateway, mut unreadable) = if is_gateway(object) {
            let (spec, gateway, unreadable) = lenient::read_gateway(&object["spec"]);
            (spec, Some(gateway), unreadable)
        } else {
            let (spec, unreadable) = lenient::read_spec(&object["spec"]);
            (spec, None, unreadable)
        };
        let (name, namespace) = (text("name"), text("namespace").unwrap_or_else(|| "default".into()));
        let ((), problems) = examine("", |at| {
            let known = ["apiVersion", "kind", "metadata", "spec", "status", NEEDS_OVERRIDE_GLOBS];
            for key in object.as_object().into_iter().flat_map(|object| object.keys()) {
                at.field(key)
                    .require(known.contains(&key.as_str()), "unknown field; it may belong under spec");
            }
            let is_current = object.get("apiVersion").is_none_or(|version| version == API_VERSION);
            at.field("apiVersion").require(is_current, format_args!("must be {API_VERSION}"));
            let at = at.field("metadata");
            at.field("name").require(name.as_deref().is_some_and(is_object_name), OBJECT_NAME);
            at.field("namespace").require(is_object_name(&namespace), OBJECT_NAME);
        });
        unreadable.problems.extend(problems);
        let (name, generation) = (name.unwrap_or_default(), metadata["generation"].as_i64());
        Self { name, namespace, uid: text("uid"), generation, spec, gateway, unreadable }
    }

    /// `namespace/name`, as metrics, spans and the audit log have it.
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// Whether the connection is enabled. An invalid `spec.enabled` counts as false.
    pub fn enabled(&self) -> bool {
        self.spec.enabled.unwrap_or(true)
            && !self.unreadable.problems.iter().any(|p| p.path == "spec.enabled")
    }

    /// Whether the two specs are equal apart from `enabled` and `access`.
    pub fn offers_the_same_as(&self, other: &Self) -> bool {
        let offer = |connection: &Self| {
            let spec =
                McpConnectionSpec { enabled: None, access: Default::default(), ..connection.spec.clone() };
            let unreadable =
                connection.unreadable.problems.iter().filter(|problem| !problem.path.starts_with(ACCESS));
            (spec, connection.gateway.clone(), unreadable.count())
        };
        offer(self) == offer(other)
    }

    /// Whether clients of the revisions before 2026-07-28 need a session, and so session affinity.
    pub fn needs_sessions(&self) -> bool {
        let spec = &self.spec;
        spec.upstream.protocol == Protocol::Mcp
            || self.has_confirm()
            || spec.resources.iter().any(|resource| resource.poll.is_some())
    }

    pub fn has_confirm(&self) -> bool {
        let spec = &self.spec;
        spec.tools.iter().any(|tool| tool.confirm)
            || import::settings(spec).is_some_and(|(_, it)| it.overrides.values().any(|tool| tool.confirm))
            || spec.mcp.iter().flat_map(|it| it.overrides.values()).any(|tool| tool.confirm)
    }

    /// Every key of a Secret or ConfigMap that the spec names.
    pub fn references(&self) -> Vec<Reference> {
        let mut all = references::of(&self.spec);
        // A gateway's `upstream` is synthesized, and its only reference comes from `memberCaRef`.
        for reference in
            all.iter_mut().filter(|it| self.gateway.is_some() && it.path.starts_with("spec.upstream"))
        {
            reference.path = "spec.memberCaRef".into();
        }
        all.extend(self.gateway.iter().flat_map(|it| {
            references::of_gateway(it.sign_in.as_ref(), it.store.as_ref(), it.approvals.as_ref())
        }));
        all
    }

    /// Everything that is wrong with the connection.
    pub fn check(&self) -> Vec<Problem> {
        let mut problems = self.catalog().err().unwrap_or_default();
        problems.extend(self.policy().err().unwrap_or_default());
        if problems.is_empty() { self.problems_across_parts() } else { problems }
    }

    /// What `access` and the rest of the spec need of each other. Each part is compiled without the other.
    pub fn problems_across_parts(&self) -> Vec<Problem> {
        let signs_in = self.gateway.as_ref().is_some_and(|it| it.sign_in.is_some());
        let check = |at: &Field<'_>| {
            let has_issuer = self.spec.access.oidc.is_some();
            at.field("signIn")
                .require(!signs_in || has_issuer, "needs access.oidc, whose issuer checks who people are");
        };
        examine("spec", check).1
    }

    /// Compiles what the connection offers, which is all of the spec except `access`.
    pub fn catalog(&self) -> Result<Catalog, Vec<Problem>> {
        let compiled = examine("spec", |at| {
            self.gateway.iter().for_each(|gateway| gateway.check(at));
            let mut catalog = Catalog::compile(&self.spec, at)?;
            if let Some(gateway) = &self.gateway {
                catalog.sign_in = gateway.sign_in(catalog.external_url.as_ref(), at);
                catalog.store = gateway.store(at);
            }
            Some(catalog)
        });
        self.judge(compiled, |path| !path.starts_with(ACCESS))
            .and_then(|catalog| catalog.ok_or_else(Vec::new))
    }

    /// Compiles `access`, which says who may use the connection.
    pub fn policy(&self) -> Result<Policy, Vec<Problem>> {
        let access = &self.spec.access;
        let is_mcp = self.spec.upstream.protocol == Protocol::Mcp && self.gateway.is_none();
        let compiled = examine(ACCESS, |at| {
            for (at, client) in at.items("clients", &access.clients).filter(|_| self.gateway.is_some()) {
                at.field("gateway")
                    .require(client.gateway.is_none(), "a gateway cannot be a member of another");
                at.field("upstreamAuth")
                    .require(client.upstream_auth.is_none(), "a gateway holds no upstream credential");
            }
            for (at, rule) in at.items("rules", &access.rules).filter(|_| self.gateway.is_some()) {
                at.field("approval").require(
                    rule.approval.is_none(),
                    "belongs on the member, which checks it on every route",
                );
            }
            let applies =
                is_mcp || !access.trust_upstream_public_tools || !self.unreadable.problems.is_empty();
            at.field("trustUpstreamPublicTools").require(applies, "is only for upstream.protocol: MCP");
            // A mistake in `upstream` must not invalidate `access`.
            let (upstream, faults) = examine("", |at| UpstreamSettings::compile(&self.spec.upstream, at));
            let is_whole = faults.is_empty()
                && !self.unreadable.problems.iter().any(|it| it.path.starts_with("spec.upstream"));
            if let Some(upstream) = upstream.filter(|_| is_whole) {
                credentials::compile(access, &upstream, at);
            }
            Policy::compile(access, &self.namespace, &self.name, at)
        });
        self.judge(compiled, |path| path.starts_with(ACCESS))
    }

    /// Merges the problems from parsing, compiling and references, for the paths that `in_part` selects.
    fn judge<T>(&self, compiled: (T, Vec<Problem>), in_part: fn(&str) -> bool) -> Result<T, Vec<Problem>> {
        let (value, found) = compiled;
        let references = self.references().into_iter().filter_map(|reference| reference.problem());
        let found = found.into_iter().chain(references).filter(|problem| !self.unreadable.explains(problem));
        let mut problems: Vec<_> = self.unreadable.problems.iter().cloned().chain(found).collect();
        problems.retain(|problem| in_part(&problem.path));
        problems.dedup();
        if problems.is_empty() { Ok(value) } else { Err(problems) }
    }
}

pub fn is_gateway(object: &Value) -> bool {
    object["kind"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(gateway::KIND))
}

#[cfg(test)]
mod tests;
