//! A cross-namespace index of gateways and connections, used to resolve gateway members and public keys.

use std::collections::{BTreeMap, HashMap, HashSet};

use outrigger_catalog::gateway::{self, Candidate, Selection};
use outrigger_crds::{MemberRef, MemberState, MemberStatus, Membership, handoff::Federation, report::Report};

use super::finding::brief;
use crate::{
    connection::{Id, Stored},
    names::Names,
};

#[derive(Default)]
pub struct Directory {
    /// Keyed by namespace, and then by name.
    connections: HashMap<String, BTreeMap<String, Candidate>>,
    /// Each gateway's public key, or `None` until the gateway has published its key.
    gateways: HashMap<Id, Option<String>>,
}

impl Directory {
    /// Records a resource's new state (`None` if deleted), and returns the resources to requeue.
    pub fn set(&mut self, id: &Id, stored: Option<&Stored>) -> Vec<Id> {
        let stored = stored.filter(|it| it.metadata.deletion_timestamp.is_none());
        if id.kind.is_connection() {
            self.set_connection(id, stored.map(Stored::candidate))
        } else {
            self.set_gateway(id, stored)
        }
    }

    fn set_connection(&mut self, id: &Id, now: Option<Candidate>) -> Vec<Id> {
        let there = self.connections.entry(id.namespace.clone()).or_default();
        if there.get(&id.name) == now.as_ref() {
            return Vec::new();
        }
        match now {
            Some(now) => there.insert(id.name.clone(), now),
            None => there.remove(&id.name),
        };
        if there.is_empty() {
            self.connections.remove(&id.namespace);
        }
        self.gateways.keys().cloned().collect()
    }

    fn set_gateway(&mut self, id: &Id, stored: Option<&Stored>) -> Vec<Id> {
        let key = stored.and_then(|it| it.membership().public_key);
        let before = match stored {
            Some(_) => self.gateways.insert(id.clone(), key.clone()),
            None => self.gateways.remove(id),
        };
        if before.flatten() == key {
            return Vec::new();
        }
        let label = id.label();
        self.connection_ids(|it| it.gateways.contains(&label)).collect()
    }

    pub fn ids(&self) -> Vec<Id> {
        self.connection_ids(|_| true).chain(self.gateways.keys().cloned()).collect()
    }

    fn connection_ids(&self, is_wanted: impl Fn(&&Candidate) -> bool) -> impl Iterator<Item = Id> {
        let all = self.connections.values().flat_map(BTreeMap::values);
        all.filter(is_wanted).map(|it| Id::of_connection(&it.namespace, &it.name))
    }

    fn candidate(&self, namespace: &str, name: &str) -> Option<&Candidate> {
        self.connections.get(namespace)?.get(name)
    }

    fn consents(&self, connection: &Id) -> HashSet<&String> {
        self.candidate(&connection.namespace, &connection.name).iter().flat_map(|it| &it.gateways).collect()
    }

    pub fn names_a_gateway(&self, connection: &Id) -> bool {
        !self.consents(connection).is_empty()
    }

    pub fn for_member(&self, connection: &Id) -> Federation {
        let consents = self.consents(connection);
        let keys = self.gateways.iter().filter_map(|(id, key)| Some((id.label(), key.clone()?)));
        let gateway_keys = keys.filter(|(id, _)| consents.contains(id)).collect();
        Federation { gateway_keys, ..Federation::default() }
    }

    /// Resolves a gateway's members, and its membership status before pod reports are merged in. `entries`
    /// holds `spec.connections` from the last valid spec and from the latest spec.
    pub fn for_gateway(
        &self,
        id: &Id,
        entries: (&[MemberRef], &[MemberRef]),
        before: &Membership,
    ) -> (Federation, Membership) {
        let within = |namespace: &str| self.connections.get(namespace).into_iter().flat_map(BTreeMap::values);
        let Selection { mut members, left_out, prefixes } =
            gateway::select_narrowed((&id.namespace, &id.name), entries, within, &before.prefixes);
        for member in &mut members {
            let found = self.candidate(&member.namespace, &member.name);
            member.endpoint =
                Some(Names(&member.name).endpoint(&member.namespace, found.is_some_and(|it| it.has_tls)));
        }
        let states = members.iter().map(|member| member.status(MemberState::Connecting));
        let states = states.chain(left_out.iter().cloned()).collect();
        let membership = Membership { members: states, prefixes, ..before.clone() };
        let signing_key = Some(id.names().signing_key());
        (Federation { members, left_out, signing_key, ..Federation::default() }, membership)
    }
}

/// Merges the gateway pods' reports into `membership`. A member is Ready only if every pod reports it Ready,
/// and is shown as left out only once no pod still has it.
pub fn with_reports<'a>(
    mut membership: Membership,
    reports: impl IntoIterator<Item = &'a Report>,
) -> Membership {
    let key = |it: &MemberStatus| (it.namespace.clone(), it.name.clone(), it.prefix.clone());
    let mut worst = BTreeMap::<_, &MemberStatus>::new();
    let reported = reports.into_iter().flat_map(|report| &report.members);
    for told in reported.filter(|it| it.state <= MemberState::Refused) {
        let known = worst.entry(key(told)).or_insert(told);
        *known = std::cmp::max_by_key(*known, told, |it| it.state);
    }
    let abridged =
        |told: &MemberStatus| MemberStatus { message: told.message.as_deref().map(brief), ..told.clone() };
    for member in &mut membership.members {
        if let Some(told) = worst.remove(&key(member)) {
            *member = abridged(told);
        }
    }
    membership.members.extend(worst.into_values().map(abridged));
    let ready = membership.members.iter().filter(|it| it.state == MemberState::Ready).count();
    Membership { ready_members: format!("{ready}/{}", membership.members.len()), ..membership }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn gateway(key: Option<&str>) -> Stored {
        let metadata = json!({"name": "company", "namespace": "agents"});
        let object = json!({"kind": "McpGateway", "metadata": metadata, "status": {"publicKey": key}});
        serde_json::from_str(&object.to_string()).unwrap()
    }

    fn shop() -> Stored {
        let client = json!({"name": "a", "gateway": {"namespace": "agents", "name": "company"}});
        Stored::example(1, json!({"access": {"clients": [client]}}))
    }

    #[test]
    fn each_side_is_woken_only_by_news_of_the_other() {
        let (mut directory, company, shop) = (Directory::default(), gateway(None).id(), shop());
        assert_eq!(directory.set(&company, Some(&gateway(None))), []);
        assert_eq!(directory.set(&shop.id(), Some(&shop)), std::slice::from_ref(&company));
        assert_eq!(directory.set(&shop.id(), Some(&shop)), []);
        assert_eq!(directory.set(&company, Some(&gateway(Some("k")))), [shop.id()]);
        assert_eq!(directory.set(&company, Some(&gateway(Some("k")))), []);
        assert_eq!(json!(directory.for_member(&shop.id()).gateway_keys), json!({"agents/company": "k"}));
        assert_eq!(directory.set(&company, None), [shop.id()]);
        assert!(directory.for_member(&shop.id()).is_empty());
    }

    #[test]
    fn a_member_is_ready_only_if_every_pod_says_so() {
        let mut directory = Directory::default();
        directory.set(&shop().id(), Some(&shop()));
        let entries =
            [MemberRef { namespace: Some("retail".into()), name: Some("shop".into()), ..Default::default() }];
        let (federation, membership) =
            directory.for_gateway(&gateway(None).id(), (&entries, &entries), &Membership::default());
        assert_eq!(federation.members[0].endpoint.as_deref(), Some("http://shop-mcp.retail.svc/mcp"));
        let report =
            |state| Report { members: vec![federation.members[0].status(state)], ..Report::default() };
        let reports = [MemberState::Ready, MemberState::Unreachable].map(report);
        let counts = [0, 1, 2].map(|pods| with_reports(membership.clone(), &reports[..pods]).ready_members);
        assert_eq!(counts, ["0/1", "1/1", "0/1"]);

        // A lagging pod still offers a member that has withdrawn its consent or been deleted.
        let left_out = vec![federation.members[0].status(MemberState::NoConsent)];
        for members in [left_out, Vec::new()] {
            let told = with_reports(Membership { members, ..Membership::default() }, &reports[..1]);
            assert_eq!(told.members, reports[0].members);
        }
    }
}
