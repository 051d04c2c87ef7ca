//! Serializes a connection into the JSON document that its sidecars receive.
//!
//! The spec is never parsed into a tree, which can take fifty times the memory of its text.

use std::collections::BTreeMap;

use outrigger_crds::handoff::NEEDS_OVERRIDE_GLOBS;
use outrigger_formats::json;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{json, value::RawValue};

use crate::connection::Stored;

/// A ConfigMap holds at most 1 MiB, and the cluster's public keys need part of that.
const MAX_BYTES: usize = 900 * 1024;
/// The JSON parser allows 128 levels of nesting, and the handoff file wraps the spec in a few more.
const MAX_DEPTH: usize = 100;

/// How much of a spec a document has. `enabled` and `access` must reach a sidecar even when the rest cannot.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Extent {
    #[default]
    Whole,
    Access,
    /// Only `enabled`. Without `access`, every caller is denied.
    EnabledOnly,
}

/// Builds the document, or returns why this `extent` of the spec cannot be sent to a sidecar.
pub fn document(stored: &Stored, extent: Extent) -> Result<String, String> {
    let spec = match extent {
        Extent::Whole => stored.spec().to_owned(),
        Extent::Access => only(stored.spec(), &["enabled", "access"]),
        Extent::EnabledOnly => only(stored.spec(), &["enabled"]),
    };
    if spec.len() > MAX_BYTES {
        let kib = MAX_BYTES / 1024;
        return Err(format!("spec: is over {kib} KiB; import the tools from OpenAPI, or split it"));
    }
    if json::Outline::of(spec.as_bytes()).depth > MAX_DEPTH {
        return Err(format!("spec: is nested more than {MAX_DEPTH} levels deep"));
    }
    json::check_keys(spec.as_bytes()).map_err(|why| format!("spec: {why}"))?;
    let meta = &stored.metadata;
    let metadata = json!({"name": meta.name, "namespace": meta.namespace, "uid": meta.uid, "generation": meta.generation});
    let needs =
        if has_override_globs(&spec) { format!(r#","{NEEDS_OVERRIDE_GLOBS}":true"#) } else { "".into() };
    // Omit `kind` for a connection: its digest is stored in the status, so the format must stay stable.
    let kind = stored.kind.as_str();
    let kind = if stored.kind.is_connection() { "".into() } else { format!(r#","kind":"{kind}""#) };
    Ok(format!(r#"{{"metadata":{metadata},"spec":{spec}{needs}{kind}}}"#))
}

/// `document`, with only `enabled` and `access` in its spec.
pub(super) fn access_only(document: &str) -> String {
    let fields = fields(document);
    let text = |name| fields.get(name).map_or("{}", |value| value.get());
    let kind = fields.get("kind").map(|kind| format!(r#","kind":{kind}"#)).unwrap_or_default();
    let (metadata, spec) = (text("metadata"), only(text("spec"), &["enabled", "access"]));
    format!(r#"{{"metadata":{metadata},"spec":{spec}{kind}}}"#)
}

fn fields(object: &str) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(object).unwrap_or_default()
}

fn only(object: &str, names: &[&str]) -> String {
    let fields = fields(object);
    let kept = names.iter().filter_map(|name| Some(format!(r#""{name}":{}"#, fields.get(*name)?)));
    format!("{{{}}}", kept.collect::<Vec<_>>().join(","))
}

fn has_override_globs(spec: &str) -> bool {
    #[derive(Deserialize)]
    struct Spec {
        openapi: OpenApi,
    }
    #[derive(Deserialize)]
    struct OpenApi {
        overrides: BTreeMap<String, IgnoredAny>,
    }
    serde_json::from_str(spec)
        .is_ok_and(|spec: Spec| spec.openapi.overrides.keys().any(|key| key.contains(['*', '?'])))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn parsed(spec: impl std::fmt::Display, extent: Extent) -> Result<Value, String> {
        document(&Stored::example(1, spec), extent).map(|text| serde_json::from_str(&text).unwrap())
    }

    #[test]
    fn hands_on_only_access_from_a_spec_that_is_too_large() {
        let access = json!({"public": {"tools": ["ping"]}});
        let spec = json!({"enabled": false, "access": access, "instructions": "x".repeat(MAX_BYTES)});
        assert!(parsed(&spec, Extent::Whole).unwrap_err().contains("over 900 KiB"));
        let narrowed = parsed(&spec, Extent::Access).unwrap();
        assert_eq!(narrowed["spec"], json!({"enabled": false, "access": access}));
        assert_eq!(parsed(&spec, Extent::EnabledOnly).unwrap()["spec"], json!({"enabled": false}));
    }

    #[test]
    fn reads_a_spec_of_any_depth() {
        let nested =
            |levels| format!(r#"{{"enabled":true,"tools":{}{}}}"#, "[".repeat(levels), "]".repeat(levels));
        assert!(parsed(nested(MAX_DEPTH - 1), Extent::Whole).is_ok());
        for deep in [MAX_DEPTH, 5000].map(nested) {
            let problem = parsed(&deep, Extent::Whole).unwrap_err();
            assert_eq!(problem, "spec: is nested more than 100 levels deep");
            assert_eq!(parsed(&deep, Extent::Access).unwrap()["spec"], json!({"enabled": true}));
        }
    }

    #[test]
    fn hands_on_only_access_from_a_spec_with_a_reserved_key() {
        let spec = json!({"enabled": false, "tools": [{"$serde_json::private::Number": "1"}]});
        assert!(parsed(&spec, Extent::Whole).unwrap_err().starts_with("spec: a key begins with $serde_json"));
        assert_eq!(parsed(&spec, Extent::Access).unwrap()["spec"], json!({"enabled": false}));
    }

    #[test]
    fn marks_the_globs_that_the_first_release_would_pass_over() {
        for (key, is_marked) in [("delete_order", false), ("delete_*", true)] {
            let spec = json!({"openapi": {"path": "/api.json", "overrides": {key: {"confirm": true}}}});
            assert_eq!(parsed(spec, Extent::Whole).unwrap().get(NEEDS_OVERRIDE_GLOBS).is_some(), is_marked);
        }
    }
}
