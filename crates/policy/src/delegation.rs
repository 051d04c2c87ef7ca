//! Passes the caller's identity from a gateway to a member, in a token signed for that member only.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Caller, FieldNames, Membership, Policy, approval::Decision, scope_names};

/// The claims that hold a [`Delegation`], without and with a decision. They differ so that an older member
/// refuses a review, which it would otherwise run as a call.
pub const CLAIMS: [&str; 2] = ["caller", "storedCaller"];

/// The token must fit in a header, so a longer list of masked names is replaced with "all fields".
const MAX_MASKED_BYTES: usize = 2048;

/// The audience of a connection's or gateway's tokens. `id` is `namespace/name`.
pub fn audience(id: &str) -> String {
    format!("mcp.outrigger.dev/{id}")
}

pub fn issuer(gateway: &str) -> String {
    format!("mcp.outrigger.dev/gateways/{gateway}")
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delegation {
    /// Absent for an anonymous caller.
    pub identity: Option<String>,
    pub subject: Option<String>,
    /// Empty when `token` carries the claims.
    pub claims: Map<String, Value>,
    /// The full names of the scopes that the claims list short, which only the gateway's `oidc` can tell.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// The caller's own token, for a member that exchanges it.
    pub token: Option<String>,
    /// The fields that the gateway's rules mask, which the member keeps out of its audit log.
    pub masked: Option<FieldNames>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Box<Decision<Self>>>,
}

impl Delegation {
    pub fn of(caller: &Caller, with_token: bool) -> Self {
        let token = caller.token().filter(|_| with_token);
        let claims = caller.value()["claims"].as_object().filter(|_| token.is_none() || caller.is_signed_in);
        let fits = caller.masked().iter().map(|name| name.len() + 3).sum::<usize>() <= MAX_MASKED_BYTES;
        Self {
            masked: Some(if fits { caller.masked().clone() } else { FieldNames::all() }),
            identity: (!caller.is_anonymous()).then(|| caller.id().into()),
            subject: caller.value()["subject"].as_str().map(String::from),
            claims: claims.cloned().unwrap_or_default(),
            scopes: caller.scopes().map(|scopes| scopes.in_full.clone()).unwrap_or_default(),
            token: token.map(|(token, _)| String::from_utf8_lossy(token.expose()).into()),
            decision: caller.decision().map(|it| it.with(Self::of(&it.approver, false)).into()),
        }
    }

    pub fn claim(&self) -> &'static str {
        CLAIMS[usize::from(self.decision.is_some())]
    }

    /// The delegation for the gateway's own requests, which only fetch lists.
    pub fn of_gateway(gateway: &str) -> Self {
        let identity = Some(own_identity(gateway));
        Self { subject: identity.clone(), identity, ..Self::default() }
    }
}

fn own_identity(gateway: &str) -> String {
    format!("gateway:{gateway}")
}

impl Policy {
    pub fn admits_gateway(&self, gateway: &str) -> bool {
        self.gateways.contains_key(gateway)
    }

    /// A caller with every grant that any caller of the gateway `id` can have on this connection.
    pub fn gateway(&self, id: &str) -> Caller {
        self.caller(id.into(), self.widest_membership(id))
    }

    /// The caller that `gateway` has authenticated. Only client entries that name the gateway can match.
    pub fn through_gateway(&self, gateway: &str, delegation: Delegation) -> Caller {
        let Delegation { identity, subject, claims, scopes, masked, decision, .. } = delegation;
        let membership = match &identity {
            Some(identity) if *identity == own_identity(gateway) => self.widest_membership(gateway),
            _ => {
                // An API key's holder has no claims, so the subject is matched as the `sub` claim.
                let mut known = scope_names::with_scopes(&claims, &scopes).into_owned();
                known.extend(subject.clone().map(|subject| ("sub".into(), subject.into())));
                let clients = self.gateways.get(gateway).into_iter().flat_map(|it| it.matching(&known));
                let missed_account = self.missed_account(Some(gateway), identity.as_deref(), &known);
                Membership { missed_account, ..self.membership(clients) }
            }
        };
        // Sessions are keyed by id, and a key at the gateway may share its name with another key here.
        let id = identity.as_ref().map(|identity| format!("{identity} via {gateway}"));
        let caller = Caller::new(id, membership, self.rules.clone())
            .with_claims(claims)
            .known_as(identity, subject)
            .through(gateway, masked.unwrap_or_else(FieldNames::all));
        let Some(mut decision) = decision else { return caller };
        let approver = self.through_gateway(gateway, std::mem::take(&mut decision.approver));
        caller.with_decision(decision.with(approver))
    }

    /// The union of all its callers' grants, so a gateway can list everything without matching their entries.
    fn widest_membership(&self, gateway: &str) -> Membership {
        let clients = self.gateways.get(gateway);
        let mut membership = self.membership(clients.into_iter().flat_map(|it| &it.for_all));
        let personal = clients.into_iter().flat_map(|it| it.by_claims.rules());
        membership.grants.extend(personal.flat_map(|(_, client)| client.grants.iter().cloned()));
        membership
    }
}
