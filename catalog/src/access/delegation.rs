//! How a gateway tells a member who is calling: in a token that it signs, for that member alone.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Caller, FieldNames, Membership, Policy};

/// The claim that holds a [`Delegation`].
pub const CLAIM: &str = "caller";

/// The token travels in a header, so past this many bytes of names it says that every field is masked.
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
    /// Left empty beside a token, which has them.
    pub claims: Map<String, Value>,
    /// The caller's own token, for a member that exchanges it.
    pub token: Option<String>,
    /// The fields that the gateway's rules mask, which the member keeps out of its audit log.
    pub masked: Option<FieldNames>,
}

impl Delegation {
    pub fn of(caller: &Caller, with_token: bool) -> Self {
        let token = caller.token().filter(|_| with_token);
        let claims = caller.value()["claims"].as_object().filter(|_| token.is_none());
        let fits = caller.masked().iter().map(|name| name.len() + 3).sum::<usize>() <= MAX_MASKED_BYTES;
        Self {
            masked: Some(if fits { caller.masked().clone() } else { FieldNames::all() }),
            identity: (!caller.is_anonymous()).then(|| caller.id().into()),
            subject: caller.value()["subject"].as_str().map(String::from),
            claims: claims.cloned().unwrap_or_default(),
            token: token.map(|(token, _)| String::from_utf8_lossy(token.expose()).into()),
        }
    }

    /// The gateway itself, which only asks for lists.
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

    /// The most that any caller of the gateway `id` gets here.
    pub fn gateway(&self, id: &str) -> Caller {
        self.caller(id.into(), self.widest_membership(id))
    }

    /// The caller whom `gateway` vouches for. Only the entries that name the gateway match them.
    pub fn through_gateway(&self, gateway: &str, delegation: Delegation) -> Caller {
        let Delegation { identity, subject, claims, masked, .. } = delegation;
        let membership = match &identity {
            Some(identity) if *identity == own_identity(gateway) => self.widest_membership(gateway),
            _ => {
                // The holder of an API key has no claims, and is matched by their subject.
                let mut known = claims.clone();
                known.extend(subject.clone().map(|subject| ("sub".into(), subject.into())));
                let clients = self.gateways.get(gateway).into_iter().flat_map(|it| it.matching(&known));
                let missed_account = self.missed_account(Some(gateway), identity.as_deref(), &known);
                Membership { missed_account, ..self.membership(clients) }
            }
        };
        // A key's name at the gateway may be another's here, and sessions go by the id.
        let id = identity.as_ref().map(|identity| format!("{identity} via {gateway}"));
        Caller::new(id, membership, self.rules.clone())
            .with_claims(claims)
            .known_as(identity, subject)
            .through(gateway, masked.unwrap_or_else(FieldNames::all))
    }

    /// A gateway lists all that any of its callers is granted, but is none of them.
    fn widest_membership(&self, gateway: &str) -> Membership {
        let clients = self.gateways.get(gateway);
        let mut membership = self.membership(clients.into_iter().flat_map(|it| &it.for_all));
        let personal = clients.into_iter().flat_map(|it| it.by_claims.rules());
        membership.grants.extend(personal.flat_map(|(_, client)| client.grants.iter().cloned()));
        membership
    }
}
