//! Renders the handoff: the configuration file that a connection's sidecars read from its ConfigMap.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use outrigger_crds::{
    handoff::{ClusterIssuer, Federation},
    report::Report,
};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use super::{CheckedSpec, Mount, document::access_only};
use crate::names::digest;

/// A ConfigMap name that is never mounted. A sidecar serving [`nothing_on_offer`] reports waiting for it.
const TOO_OLD: &str = "the-spec-needs-a-newer-sidecar";
const MAX_CONFIG_MAP: usize = 1024 * 1024 - 1024;

/// The specs for sidecars to serve. An invalid edit still applies `enabled`, `access` and any removals.
#[derive(Clone, Debug)]
pub struct Config {
    pub latest: Arc<CheckedSpec>,
    /// The last valid spec. It is the same as `latest` unless `latest` is invalid.
    pub valid: Arc<CheckedSpec>,
    pub federation: Federation,
}

/// The cluster state that goes into a handoff, besides the spec.
#[derive(Debug, Default)]
pub struct ClusterInputs<'a> {
    /// The resource version of each mounted object.
    pub versions: Vec<Option<String>>,
    pub stale_volumes: Vec<String>,
    pub issuer: Option<&'a ClusterIssuer>,
}

impl Config {
    pub fn mounts(&self) -> BTreeSet<Mount> {
        self.valid.mounts.union(&self.latest.access_mounts).cloned().collect()
    }

    /// An id that changes with the spec, the cluster's keys, the federation, or any mounted object's version.
    pub fn revision(&self, cluster: &ClusterInputs<'_>) -> String {
        let mut inputs = json!([self.latest.digest, self.valid.digest, cluster.versions, cluster.issuer]);
        if !self.federation.is_empty() {
            inputs = json!([inputs, self.federation]);
        }
        format!("{}-{}", self.latest.generation, &digest(&inputs.to_string())[..12])
    }

    /// Renders the handoff from the latest spec's document and, if that is invalid, the last valid spec's.
    pub fn render(
        &self,
        cluster: &ClusterInputs<'_>,
        latest: &str,
        valid: Option<&str>,
    ) -> serde_json::Result<String> {
        let revision = &self.revision(cluster);
        let render = |connection: &str, last_good: Option<&str>| {
            serde_json::to_string(&Text {
                revision,
                connection: serde_json::from_str(connection)?,
                last_good: last_good.map(serde_json::from_str).transpose()?,
                cluster_issuer: cluster.issuer,
                stale_volumes: &cluster.stale_volumes,
                federation: Some(&self.federation).filter(|it| !it.is_empty()),
            })
        };
        let nothing = nothing_on_offer(&self.valid);
        let last_good = Some(valid.unwrap_or(&nothing));
        // Two large specs can overflow a ConfigMap. Drop parts until it fits, so revocations still arrive.
        let mut text = render(latest, last_good)?;
        if text.len() > MAX_CONFIG_MAP {
            text = render(&access_only(latest), last_good)?;
        }
        if text.len() > MAX_CONFIG_MAP {
            text = render(&access_only(latest), None)?;
        }
        Ok(text)
    }
}

/// An [`outrigger_crds::handoff::Handoff`] whose connections stay unparsed JSON text.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Text<'a> {
    revision: &'a str,
    #[serde(borrow)]
    connection: &'a RawValue,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    last_good: Option<&'a RawValue>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    cluster_issuer: Option<&'a ClusterIssuer>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    federation: Option<&'a Federation>,
    #[serde(skip_deserializing, skip_serializing_if = "<[_]>::is_empty")]
    stale_volumes: &'a [String],
}

/// Whether two handoffs are equal apart from revision and replicas, and so grant the same access.
pub fn grant_the_same(one: &str, other: &str) -> bool {
    let terms = |handoff| {
        let mut fields: BTreeMap<&str, &RawValue> = serde_json::from_str(handoff).ok()?;
        fields.remove("revision");
        let federation = fields.remove("federation").map(|it| serde_json::from_str(it.get()));
        let federation =
            Federation { replicas: Vec::new(), ..federation.transpose().ok()?.unwrap_or_default() };
        Some((Vec::from_iter(fields.into_iter().map(|(name, value)| (name, value.get()))), federation))
    };
    terms(one).is_some_and(|one| Some(one) == terms(other))
}

/// The placeholder `lastGood` sent with a valid spec. A sidecar too old to parse the spec falls back to it
/// and fails closed, instead of serving tools that ignore the new field. The placeholder keeps the TLS
/// certificate, so that the port does not switch to plaintext, and may use only fields that the first release
/// can parse.
fn nothing_on_offer(spec: &CheckedSpec) -> String {
    let tls = spec.sidecar.tls.as_ref().map(|tls| json!({"secretRef": {"name": tls.secret_ref.name}}));
    let spec = json!({
        "instructions": "This service is closed until its sidecar has been upgraded.",
        "upstream": {"url": "http://127.0.0.1:0"},
        "openapi": {"configMapRef": {"name": TOO_OLD, "key": "none"}},
        "sidecar": {"tls": tls},
    });
    json!({"metadata": {"name": TOO_OLD}, "spec": spec}).to_string()
}

/// Whether the sidecar has failed closed because it cannot parse a spec that the operator found valid.
pub fn is_too_old(report: &Report) -> bool {
    // An unknown field or field combination in `access` denies every caller, but leaves the tools loaded.
    let is_unknown = |problem: &String| {
        problem.starts_with("spec.access")
            && ["unknown field", "set exactly one of"].iter().any(|it| problem.contains(it))
    };
    report.waiting.as_ref().is_some_and(|cause| cause.contains(TOO_OLD))
        || report.problems.iter().any(is_unknown)
}

/// Finds the last valid spec's document in a stored handoff. Anyone who can edit ConfigMaps could make that
/// copy refer to any Secret, so it is trusted only if it matches the digest recorded in the status.
pub fn last_valid_in<'a>(handoff: &'a str, recorded_digest: &str) -> Option<&'a str> {
    let handoff: Text<'_> = serde_json::from_str(handoff).ok()?;
    let documents = handoff.last_good.into_iter().chain([handoff.connection]);
    documents.map(RawValue::get).find(|document| digest(document) == recorded_digest)
}

#[cfg(test)]
mod tests {
    use outrigger_catalog::manifest::Connection;
    use outrigger_crds::handoff::Handoff;
    use serde_json::Value;

    use super::*;
    use crate::decide::{Validation, fixtures::spec};

    fn document(mut spec: Value) -> String {
        if spec.get("upstream").is_none() {
            spec["upstream"] = json!({"url": "http://127.0.0.1:8080"});
        }
        json!({"metadata": {"name": "shop"}, "spec": spec}).to_string()
    }

    fn render(latest: Value, valid: Value) -> String {
        let (latest, valid) = (document(latest), document(valid));
        let judged = |document| Arc::new(CheckedSpec::examine(document, Validation::Check).unwrap());
        let config =
            Config { federation: Default::default(), latest: judged(&latest), valid: judged(&valid) };
        let text =
            config.render(&ClusterInputs::default(), &latest, (latest != valid).then_some(&valid)).unwrap();
        assert!(text.len() <= MAX_CONFIG_MAP);
        text
    }

    fn handoff(latest: Value, valid: Value) -> Handoff {
        serde_json::from_str(&render(latest, valid)).unwrap()
    }

    #[test]
    fn carries_the_last_good_spec_beside_an_invalid_one() {
        let broken = handoff(json!({"upstream": {"url": "nowhere"}}), json!({}));
        assert_eq!(broken.connection["spec"]["upstream"]["url"], "nowhere");
        assert_eq!(broken.last_good.unwrap()["spec"]["upstream"]["url"], "http://127.0.0.1:8080");
    }

    #[test]
    fn a_sidecar_that_cannot_read_a_valid_spec_is_left_no_tools_and_its_certificate() {
        let valid = json!({"sidecar": {"tls": {"secretRef": {"name": "shop-tls"}}}});
        let fallback = Connection::read(&handoff(valid.clone(), valid).last_good.unwrap());
        assert!(fallback.catalog().unwrap().tools.is_empty());
        assert_eq!(fallback.spec.sidecar.tls.unwrap().secret_ref.name, "shop-tls");
    }

    #[test]
    fn an_invalid_edit_mounts_only_what_its_access_needs() {
        let secret = |name| json!({"name": name, "key": "k"});
        let latest = json!({
            "upstream": {"url": "nowhere", "auth": {"bearer": {"secretRef": secret("unused")}}},
            "access": {"clients": [{"name": "a", "apiKeyRef": secret("keys")}]},
        });
        let (latest, valid) = (spec(latest).into(), spec(json!({})).into());
        let config = Config { federation: Default::default(), latest, valid };
        let names: Vec<_> = config.mounts().into_iter().map(|mount| mount.name).collect();
        assert_eq!(names, ["keys", "shop-api"]);
    }

    #[test]
    fn fits_two_large_specs_in_a_config_map() {
        let large = "x".repeat(800_000);
        let latest =
            json!({"instructions": large, "upstream": {"url": "nowhere"}, "access": {"clients": []}});
        let fitted = handoff(latest, json!({"instructions": large}));
        assert_eq!(fitted.connection["spec"], json!({"access": {"clients": []}}));
        assert!(fitted.last_good.is_some());
    }

    #[test]
    fn a_new_revision_alone_grants_nothing_new() {
        let text = render(json!({}), json!({}));
        assert!(grant_the_same(&text, &text.replace(r#""revision":"0-"#, r#""revision":"1-"#)));
        assert!(!grant_the_same(&text, &render(json!({"enabled": false}), json!({"enabled": false}))));
        assert!(!grant_the_same("", ""));
    }

    #[test]
    fn trusts_only_the_stored_copy_that_was_recorded() {
        let (valid, recorded) = (document(json!({})), digest(&document(json!({}))));
        for latest in [json!({}), json!({"upstream": {"url": "nowhere"}})] {
            let text = render(latest, json!({}));
            assert_eq!(last_valid_in(&text, &recorded), Some(&*valid));
            assert_eq!(last_valid_in(&text.replace("8080", "9090"), &recorded), None);
        }
    }
}
