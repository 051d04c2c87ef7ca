//! What a gateway does for people: it signs them in, keeps their accounts, and asks for their approval.
//!
//! `web` has the routes. `sessions` checks tokens and renews claims at the `issuer`, `accounts` gives a call its
//! account, and `approvals` holds a call for a decision. They keep what they know in `state`.
//! All I/O goes through the traits in `host`.

mod accounts;
pub mod approvals;
mod client;
mod error;
mod grant;
mod host;
mod issuer;
mod sessions;
mod state;
mod time;
mod upkeep;
mod web;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use outrigger_spec::Secret;
use url::Url;

pub use self::{
    accounts::{AccountState, AfterRefusal},
    error::Error,
    grant::GrantId,
    host::{Claims, Durability, Http, Identity, Incarnation, Member, Members, Store},
    sessions::{Session, is_access_token},
    web::Route,
};
use self::{client::Documents, issuer::Issuer, state::State, upkeep::Upkeep};

#[derive(Clone, PartialEq)]
pub struct Settings {
    /// `namespace/name`.
    pub gateway: String,
    pub external_url: Url,
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Secret,
    pub scopes: Vec<String>,
    /// Added to each authorization request to the issuer, in place of any of the same name.
    pub parameters: BTreeMap<String, String>,
    pub recheck_every: Duration,
    pub takes_client_documents: bool,
}

pub struct People {
    pub settings: Settings,
    /// `externalUrl` with no slash at its end. It is both the OAuth issuer and the resource.
    base: String,
    state: State,
    issuer: Issuer,
    documents: Documents,
    upkeep: Upkeep,
}

impl People {
    /// `before` is the same gateway under its last settings. It hands on the state key, so that a new client
    /// secret signs nobody out.
    pub fn new(
        settings: Settings,
        store: Arc<dyn Store>,
        http: Arc<dyn Http>,
        before: Option<&Self>,
    ) -> Self {
        let base = settings.external_url[..url::Position::AfterPath].trim_end_matches('/').to_owned();
        Self {
            state: State::new(store, &settings, before.map(|it| &it.state)),
            issuer: Issuer::new(settings.clone(), format!("{base}/oauth/callback"), http.clone()),
            documents: Documents::new(http),
            upkeep: Upkeep::default(),
            settings,
            base,
        }
    }
}
