//! The file that a connection's sidecars read.

use std::{collections::BTreeSet, sync::Arc};

use outrigger_crds::handoff::{ClusterIssuer, Handoff};
use serde_json::{Value, json};

use super::spec::{Mount, Spec, access_only};
use crate::names::digest;

const MAX_CONFIG_MAP: usize = 1024 * 1024 - 1024;

/// What sidecars are to serve. An invalid edit changes `enabled` and `access`, and nothing else.
#[derive(Clone, Debug)]
pub struct Config {
    pub latest: Arc<Spec>,
    /// The same as `latest`, while that is valid.
    pub valid: Arc<Spec>,
}

impl Config {
    pub fn mounts(&self) -> BTreeSet<Mount> {
        self.valid.mounts.union(&self.latest.access_mounts).cloned().collect()
    }

    /// Changes with the spec, the cluster's keys, and the resource version of any mounted object.
    pub fn revision(&self, versions: &[Option<String>], issuer: Option<&ClusterIssuer>) -> String {
        let inputs = json!([self.latest.digest, self.valid.digest, versions, issuer]);
        format!("{}-{}", self.latest.generation, &digest(&inputs.to_string())[..12])
    }

    pub fn render(&self, revision: &str, issuer: Option<&ClusterIssuer>) -> serde_json::Result<String> {
        let last_good = (!self.latest.is_valid()).then(|| serde_json::from_str(&self.valid.document));
        let mut handoff = Handoff {
            revision: revision.into(),
            connection: serde_json::from_str(&self.latest.document)?,
            last_good: last_good.transpose()?,
            cluster_issuer: issuer.cloned(),
        };
        // Two large specs do not fit in one ConfigMap, and a revoked key must get through regardless.
        let mut text = serde_json::to_string(&handoff)?;
        if text.len() > MAX_CONFIG_MAP {
            handoff.connection["spec"] = access_only(&handoff.connection["spec"].to_string());
            text = serde_json::to_string(&handoff)?;
        }
        if text.len() > MAX_CONFIG_MAP {
            handoff.last_good = None;
            text = serde_json::to_string(&handoff)?;
        }
        Ok(text)
    }
}

/// The last valid spec, from the handoff that was written before a restart. Whoever may edit ConfigMaps
/// could make that copy name any Secret, so it counts only if it has the digest that the status recorded.
pub fn last_valid_in(handoff: &str, recorded_digest: &str) -> Option<Spec> {
    let handoff: Handoff = serde_json::from_str(handoff).ok()?;
    let document: Value = handoff.last_good.unwrap_or(handoff.connection);
    (digest(&document.to_string()) == recorded_digest).then(|| Spec::of_document(&document))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::fixtures::spec;

    fn config(latest: Value, valid: Value) -> Config {
        Config { latest: spec(latest).into(), valid: spec(valid).into() }
    }

    fn handoff(config: &Config) -> Handoff {
        let text = config.render("r", None).unwrap();
        assert!(text.len() <= MAX_CONFIG_MAP);
        serde_json::from_str(&text).unwrap()
    }

    #[test]
    fn carries_the_last_good_spec_only_beside_an_invalid_one() {
        assert_eq!(handoff(&config(json!({}), json!({}))).last_good, None);
        let broken = handoff(&config(json!({"upstream": {"url": "nowhere"}}), json!({})));
        assert_eq!(broken.connection["spec"]["upstream"]["url"], "nowhere");
        assert_eq!(broken.last_good.unwrap()["spec"]["upstream"]["url"], "http://127.0.0.1:8080");
    }

    #[test]
    fn an_invalid_edit_mounts_only_what_its_access_needs() {
        let secret = |name| json!({"name": name, "key": "k"});
        let latest = json!({
            "upstream": {"url": "nowhere", "auth": {"bearer": {"secretRef": secret("unused")}}},
            "access": {"clients": [{"name": "a", "apiKeyRef": secret("keys")}]},
        });
        let names: Vec<_> = config(latest, json!({})).mounts().into_iter().map(|mount| mount.name).collect();
        assert_eq!(names, ["keys", "shop-api"]);
    }

    #[test]
    fn fits_two_large_specs_in_a_config_map() {
        let large = "x".repeat(800_000);
        let latest =
            json!({"instructions": large, "upstream": {"url": "nowhere"}, "access": {"clients": []}});
        let fitted = handoff(&config(latest, json!({"instructions": large})));
        assert_eq!(fitted.connection["spec"], json!({"access": {"clients": []}}));
        assert!(fitted.last_good.is_some());
    }

    #[test]
    fn trusts_only_the_stored_copy_that_the_status_names() {
        let config = config(json!({"upstream": {"url": "nowhere"}}), json!({}));
        let text = config.render("r", None).unwrap();
        assert_eq!(last_valid_in(&text, &config.valid.digest).unwrap().document, config.valid.document);
        assert!(last_valid_in(&text.replace("shop-api", "payroll"), &config.valid.digest).is_none());
    }
}
