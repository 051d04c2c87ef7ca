//! A gateway's logic, without I/O: selecting its members, and naming their tools, prompts and resources.

mod candidate;
pub mod instructions;
mod item;
pub mod names;
mod offer;
mod selection;
mod sign_in;

use outrigger_crds::{self as crds, Discovery, LabelOperator, MemberRef};
use outrigger_policy::check_tool_pattern;
use outrigger_spec::{
    Field,
    names::{OBJECT_NAME, is_object_name},
};
use url::Url;

pub use self::{
    candidate::Candidate,
    item::{Item, definition_for_gateways, state_window},
    offer::{ASKS_PEOPLE_KEY, Items, MASKED_KEY, Offer, ToolFilter},
    selection::{Selection, select, select_narrowed},
    sign_in::SignIn,
};
use crate::limits::Store;

pub const KIND: &str = "McpGateway";
const MAX_MEMBERS: usize = 1000;

/// The part of a McpGateway that a connection does not have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gateway {
    pub connections: Vec<MemberRef>,
    pub discovery: Discovery,
    pub sign_in: Option<crds::SignIn>,
    pub store: Option<crds::Store>,
    pub approvals: Option<crds::Approvals>,
}

impl Gateway {
    /// `at` is `spec`.
    pub(crate) fn check(&self, at: &Field<'_>) {
        let fits = self.connections.len() <= MAX_MEMBERS;
        at.field("connections").require(fits, format_args!("must have at most {MAX_MEMBERS} items"));
        at.items("connections", &self.connections).for_each(|(at, entry)| check_entry(entry, &at));
        at.field("approvals").require(
            self.approvals.is_none() || self.sign_in.is_some(),
            "needs signIn, by which approvers are known",
        );
    }

    pub(crate) fn sign_in(&self, external_url: Option<&Url>, at: &Field<'_>) -> Option<SignIn> {
        SignIn::compile(self.sign_in.as_ref()?, external_url, at)
    }

    pub(crate) fn store(&self, at: &Field<'_>) -> Option<Store> {
        Store::compile(self.store.as_ref()?, &at.field("store"))
    }
}

fn check_entry(entry: &MemberRef, at: &Field<'_>) {
    at.require(entry.name.is_some() != entry.selector.is_some(), "set exactly one of name, selector");
    for (field, name) in [("namespace", &entry.namespace), ("name", &entry.name)] {
        at.field(field).require(name.as_deref().is_none_or(is_object_name), OBJECT_NAME);
    }
    if let Some(prefix) = &entry.prefix {
        at.field("prefix").require(entry.selector.is_none(), "needs name, since two members cannot share it");
        at.field("prefix").check(names::check_prefix(prefix));
    }
    let tools = entry.tools.as_deref().unwrap_or_default();
    at.items("tools", tools).for_each(|(at, pattern)| check_tool_pattern(pattern, &at));
    let requirements = entry.selector.as_ref().map_or(&[][..], |selector| &selector.match_expressions);
    for (at, requirement) in at.items("selector.matchExpressions", requirements) {
        let takes_values = matches!(requirement.operator, LabelOperator::In | LabelOperator::NotIn);
        at.field("values")
            .require(takes_values != requirement.values.is_empty(), "is for In and NotIn, which need it");
    }
}

#[cfg(test)]
mod tests;
