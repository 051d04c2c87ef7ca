//! Verifies tokens from the gateways that a connection's policy admits.

use std::{
    collections::{BTreeMap, HashMap},
    time::SystemTime,
};

use outrigger_policy::{Caller, Policy, delegation, delegation::Delegation};
use outrigger_spec::Secret;
use serde::Deserialize;
use serde_json::json;

use super::{
    Error,
    jwt::{Expected, KeySet, Token},
};

/// The admitted gateways, keyed by their tokens' `iss`.
#[derive(Default)]
pub struct Gateways(HashMap<String, Gateway>);

pub struct Gateway {
    id: String,
    expected: Expected,
    key: KeySet,
}

impl Gateways {
    pub fn new(keys: &BTreeMap<String, String>, policy: &Policy, connection: &str) -> Self {
        let gateway = |(id, key): (&String, &String)| {
            let expected =
                Expected { issuer: delegation::issuer(id), audience: delegation::audience(connection) };
            let key = KeySet::read(&json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": key}]}));
            (expected.issuer.clone(), Gateway { id: id.clone(), expected, key })
        };
        Self(keys.iter().filter(|(id, _)| policy.admits_gateway(id)).map(gateway).collect())
    }

    /// The gateway that `token` claims to come from. The token is not verified here.
    pub fn named_by(&self, token: &Token<'_>) -> Option<&Gateway> {
        self.0.get(token.claims.get("iss")?.as_str()?)
    }
}

impl Gateway {
    pub fn caller(
        &self,
        token: &Token<'_>,
        policy: &Policy,
        now: SystemTime,
    ) -> Result<(Caller, SystemTime), Error> {
        let expires = self.expected.check(token, now)?;
        self.key.verify(token)?;
        let told =
            delegation::CLAIMS.iter().find_map(|name| Delegation::deserialize(token.claims.get(*name)?).ok());
        let mut told = told.ok_or(Error::bad("the gateway's token names no caller"))?;
        let Some(own) = told.token.take() else {
            return Ok((policy.through_gateway(&self.id, told), expires));
        };
        if told.claims.is_empty() {
            // The gateway has already verified the caller's own token.
            told.claims = Token::parse(own.as_bytes()).map(|own| own.claims).unwrap_or_default();
        }
        Ok((policy.through_gateway(&self.id, told).with_token(Secret::new(own), expires), expires))
    }
}
