//! Resolves the members of the gateways in `-f` files, as the operator does in a cluster.

use std::collections::HashMap;

use outrigger_catalog::{
    gateway::{Candidate, Selection, select_narrowed},
    manifest::{Connection, is_gateway},
};
use outrigger_crds::{MemberRef, PrefixHolder, handoff::Federation};
use serde_json::{Value, json};

use crate::backend::gateway::SigningKey;

/// For each gateway, its last valid `connections` list and which member owns each name prefix.
#[derive(Default)]
pub struct Federator(HashMap<String, (Vec<MemberRef>, Vec<PrefixHolder>)>);

impl Federator {
    /// The federation of each gateway and member. Input and output are both keyed by `namespace/name`.
    pub fn join(&mut self, objects: &[(String, &Value)]) -> HashMap<String, Federation> {
        let (gateways, connections): (Vec<_>, Vec<_>) =
            objects.iter().partition(|(_, object)| is_gateway(object));
        self.0.retain(|known, _| gateways.iter().any(|(id, _)| id == known));
        let mut joined = HashMap::<String, Federation>::new();
        if gateways.is_empty() {
            return joined;
        }
        let candidates = Vec::from_iter(connections.iter().map(|(_, object)| candidate(object)));
        let key = SigningKey::of_process().map(|key| key.public()).unwrap_or_default();
        for (id, object) in gateways {
            let (gateway, (entries, held)) =
                (Connection::read(object), self.0.entry(id.clone()).or_default());
            if let (Ok(_), Some(valid)) = (gateway.catalog(), &gateway.gateway) {
                entries.clone_from(&valid.connections);
            }
            let within =
                |namespace: &str| Vec::from_iter(candidates.iter().filter(|it| it.namespace == namespace));
            let newest = gateway.gateway.as_ref().map_or(&[][..], |newest| &newest.connections);
            let Selection { members, left_out, prefixes } =
                select_narrowed((&gateway.namespace, &gateway.name), (entries, newest), within, held);
            *held = prefixes;
            for member in &members {
                joined.entry(member.id()).or_default().gateway_keys.insert(id.clone(), key.clone());
            }
            joined.insert(id.clone(), Federation { members, left_out, ..Federation::default() });
        }
        joined
    }
}

fn candidate(object: &Value) -> Candidate {
    let Connection { namespace, name, .. } = Connection::read(&json!({"metadata": object["metadata"]}));
    let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
    let labels = labels.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect();
    Candidate { labels, ..Candidate::read(&namespace, &name, &object["spec"].to_string()) }
}
