//! Lists the principals that may call a connection or gateway.

use outrigger_crds::Client;
use outrigger_policy::{Caller, Kind, Policy};
use serde_json::json;

use super::{Entry, Tool};

pub struct Principal {
    pub name: String,
    /// A description of how the principal authenticates.
    pub credential: String,
    pub roles: Vec<String>,
    pub caller: Caller,
}

/// Lists each client, each role that a token can carry, and the anonymous caller if it may call any tool.
pub fn principals(entry: &Entry, policy: &Policy, tools: &[Tool]) -> Vec<Principal> {
    let access = &entry.manifest.spec.access;
    let clients = access.clients.iter().filter_map(|client| Principal::of_client(entry, policy, client));
    let roles = access.roles.iter().filter_map(|role| {
        let (name, caller) = (format!("(role {})", role.name), policy.role_holder(&role.name)?);
        let credential = format!("token with the role {}", role.name);
        Some(Principal { name, credential, roles: vec![role.name.clone()], caller })
    });
    let anyone = Principal::anyone(policy);
    clients.chain(roles).chain(tools.iter().any(|tool| anyone.may_call(tool)).then_some(anyone)).collect()
}

impl Principal {
    fn of_client(entry: &Entry, policy: &Policy, client: &Client) -> Option<Self> {
        let id = |namespace: &Option<String>, name: &str| {
            format!("{}/{name}", namespace.as_ref().unwrap_or(&entry.namespace))
        };
        let credential = match (&client.service_account, &client.gateway, &client.claims) {
            (Some(account), ..) => format!("ServiceAccount {}", id(&account.namespace, &account.name)),
            (_, Some(gateway), Some(claims)) => {
                format!("gateway {} with {}", id(&gateway.namespace, &gateway.name), json!(claims))
            }
            (_, Some(gateway), None) => format!("gateway {}", id(&gateway.namespace, &gateway.name)),
            (.., Some(claims)) => format!("token with {}", json!(claims)),
            _ => "key".into(),
        };
        let caller = policy.client(&client.name)?;
        Some(Self { name: client.name.clone(), credential, roles: client.roles.clone(), caller })
    }

    /// A ServiceAccount may match several clients, and then has the grants of them all.
    pub fn of_service_account(policy: &Policy, namespace: &str, name: &str) -> Self {
        let caller = policy.service_account(&format!("system:serviceaccount:{namespace}:{name}"));
        let clients = caller.clients().join(",");
        if clients.is_empty() {
            return Self::anyone(policy);
        }
        let credential = format!("ServiceAccount {namespace}/{name}");
        Self { name: clients, credential, roles: Vec::new(), caller }
    }

    fn anyone(policy: &Policy) -> Self {
        let caller = policy.anonymous();
        let credential = if policy.requires_login { "any" } else { "none" };
        Self { name: "(anyone)".into(), credential: credential.into(), roles: Vec::new(), caller }
    }

    pub fn may_call(&self, tool: &Tool) -> bool {
        if tool.is_query {
            return self.caller.may_use_any(Kind::Tool) && self.caller.gateway().is_none();
        }
        tool.is_public || self.caller.may(Kind::Tool, &tool.name)
    }

    /// The claims of an approver, for each rule that may hold this principal's calls to `tool`.
    pub fn approvers(&self, tool: &Tool) -> Vec<String> {
        let own = if tool.is_query { Vec::new() } else { self.caller.approvers_of(&tool.name) };
        own.iter().chain(&tool.member_approvers).map(ToString::to_string).collect()
    }

    /// Whether a rule may refuse this principal's calls to `tool`, or hide part of their results.
    pub fn is_under_rules(&self, tool: &Tool) -> bool {
        let of_inner_calls = tool.is_query && self.caller.has_rules();
        of_inner_calls || tool.has_member_rules || self.caller.has_rules_for_tool(&tool.name)
    }
}
