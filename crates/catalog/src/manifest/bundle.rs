//! Looks up connections, Secrets and ConfigMaps in `-f` files, in place of a cluster.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use indexmap::IndexMap;
use outrigger_spec::{
    Mounts, Problem,
    references::{Reference, ReferenceKind},
};
use serde_json::{Value, json};

use super::{Connection, KIND, is_gateway};

/// Connections, with the Secrets and ConfigMaps beside them. It holds secrets, so it is not `Debug`.
#[derive(Default)]
pub struct Bundle<'a> {
    connections: Vec<&'a Value>,
    objects: Vec<(ReferenceKind, &'a Value)>,
}

impl<'a> Bundle<'a> {
    pub fn new(documents: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut bundle = Self::default();
        documents.into_iter().for_each(|document| bundle.add(document));
        bundle
    }

    fn add(&mut self, document: &'a Value) {
        let is = |kind: &str| document["kind"].as_str().is_some_and(|found| found.eq_ignore_ascii_case(kind));
        if is(KIND) || is_gateway(document) {
            self.connections.push(document);
        } else if is("Secret") {
            self.objects.push((ReferenceKind::Secret, document));
        } else if is("ConfigMap") {
            self.objects.push((ReferenceKind::ConfigMap, document));
        } else if let Some(items) = document.as_array().or_else(|| document["items"].as_array()) {
            items.iter().for_each(|item| self.add(item));
        }
    }

    /// The connections and gateways, each with its `namespace/name`. Of two with the same kind and name, the
    /// later wins, as it would after `kubectl apply`.
    pub fn connections(&self) -> Vec<(String, &'a Value)> {
        let id = |object: &Value| Connection::read(&json!({"metadata": object["metadata"]})).id();
        let by_id: IndexMap<_, _> =
            self.connections.iter().map(|it| ((id(it), is_gateway(it)), *it)).collect();
        by_id.into_iter().map(|((id, _), object)| (id, object)).collect()
    }

    /// The values that `references` name, and the problems of those that cannot be read.
    pub fn mounts(&self, namespace: &str, references: &[Reference]) -> (Mounts, Vec<Problem>) {
        let (mut mounts, mut problems) = (Mounts::default(), Vec::new());
        let objects: HashMap<_, _> = (self.objects.iter())
            // An object with no namespace goes wherever the connection does, as with `kubectl apply -n`.
            .filter(|(_, object)| object["metadata"]["namespace"].as_str().is_none_or(|own| own == namespace))
            .map(|(kind, object)| ((*kind, object["metadata"]["name"].as_str()), *object))
            .collect();
        for reference in references {
            let Some(object) = objects.get(&(reference.kind, Some(&reference.name))) else { continue };
            let keys = ["data", "binaryData"].into_iter().filter_map(|it| object[it].as_object()).flatten();
            let others = keys.filter(|(key, _)| reference.needs_all_keys() && **key != reference.key);
            let others = others.map(|(key, _)| Reference { key: key.clone(), ..reference.clone() });
            for reference in others.chain([reference.clone()]) {
                match value(object, &reference) {
                    Ok(Some(bytes)) => mounts.insert(&reference, bytes),
                    Ok(None) => {}
                    Err(message) => problems.push(Problem { path: reference.path, message }),
                }
            }
        }
        (mounts, problems)
    }
}

fn value(object: &Value, Reference { kind, name, key, .. }: &Reference) -> Result<Option<Vec<u8>>, String> {
    let (plain, encoded) = match kind {
        ReferenceKind::Secret => ("stringData", "data"),
        ReferenceKind::ConfigMap => ("data", "binaryData"),
    };
    match (&object[plain][key], &object[encoded][key]) {
        (Value::Null, Value::Null) => Ok(None),
        (Value::String(text), _) => Ok(Some(text.clone().into_bytes())),
        (Value::Null, Value::String(text)) => {
            BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).map(Some).map_err(
                |_| format!("{encoded}.{key} of {kind:?} {name} is not base64; plain text goes in {plain}"),
            )
        }
        _ => Err(format!("the key {key} of {kind:?} {name} must be text: put its value in quotes")),
    }
}
