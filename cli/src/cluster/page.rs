//! Parses one page of a Kubernetes list, so that an unparsable object does not fail the whole page.

use std::collections::BTreeMap;

use kube::core::ListMeta;
use outrigger_formats::{json, json::RAW_VALUE_START};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

/// Salvage stops at the spec's top-level fields. As in a sidecar, `access` then survives broken `tools`.
const SALVAGE_LEVELS: u8 = 2;

pub struct Page {
    pub objects: Vec<Value>,
    /// The `continue` token for the next page.
    pub next: Option<String>,
}

impl Page {
    pub fn read(text: &str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct List<'a> {
            #[serde(borrow)]
            items: Vec<&'a RawValue>,
            metadata: ListMeta,
        }
        let text = text.replace(RAW_VALUE_START, &RAW_VALUE_START.to_ascii_lowercase());
        let List { items, metadata } = serde_json::from_str(&text)?;
        Ok(Self {
            objects: items.into_iter().map(|item| salvage(item, SALVAGE_LEVELS)).collect(),
            next: metadata.continue_.filter(|token| !token.is_empty()),
        })
    }
}

/// Replaces each unparsable field with its error message, so the spec is invalid and not silently incomplete.
fn salvage(raw: &RawValue, levels: u8) -> Value {
    json::parse(raw.get()).unwrap_or_else(|error| {
        match (serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()), levels.checked_sub(1)) {
            (Ok(fields), Some(levels)) => {
                fields.into_iter().map(|(name, field)| (name, salvage(field, levels))).collect()
            }
            _ => error.to_string().into(),
        }
    })
}

#[cfg(test)]
mod tests {
    use outrigger_catalog::manifest::Connection;
    use serde_json::json;

    use super::*;

    fn connection(name: &str, meta: &Value) -> Value {
        let tool = json!({"name": "get", "description": "Gets.", "request": {"path": "/"}, "meta": meta});
        let agent = json!({"name": "agent", "apiKeyRef": {"name": "keys", "key": "agent"}, "tools": ["*"]});
        json!({
            "metadata": {"name": name, "managedFields": [meta]},
            "spec": {"upstream": {"url": "https://shop"}, "access": {"clients": [agent]}, "tools": [tool]},
            "status": {"phase": "error"},
        })
    }

    #[test]
    fn an_unreadable_spec_is_invalid_and_hides_nothing_else() {
        let deep = (0..200).fold(json!(1), |inner, _| json!({"a": inner}));
        let reserved =
            ["RawValue", "Number"].map(|name| json!({format!("$serde_json::private::{name}"): "{"}));
        let good = connection("good", &json!({"note": RAW_VALUE_START}));
        for meta in reserved.into_iter().chain([deep]) {
            let list = json!({"items": [connection("bad", &meta), good], "metadata": {"continue": "more"}});
            let Page { objects, next } = Page::read(&list.to_string()).unwrap();
            assert_eq!((&objects[1], next.as_deref()), (&good, Some("more")));
            assert_eq!(Connection::read(&good).check(), []);

            let bad = Connection::read(&objects[0]);
            assert_eq!((bad.name.as_str(), &objects[0]["status"]), ("bad", &good["status"]));
            assert!(bad.catalog().is_err() && bad.policy().is_ok(), "{}", objects[0]);
        }
    }
}
