//! One request from a browser: its parameters, its cookies, and the person who is signed in there.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, header};
use url::Position;

use super::{cookies::Cookies, parameters::Parameters};
use crate::{
    Error, Identity, Members, People,
    grant::{BROWSER_LIFETIME, GrantId},
    state::StateKey,
    time::Time,
};

const SESSION: &str = "session";

pub struct Visit<'a> {
    pub people: &'a Arc<People>,
    pub members: &'a dyn Members,
    pub key: Arc<StateKey>,
    /// The query of a GET, or the form of a POST.
    pub parameters: Parameters,
    pub cookies: Cookies<'a>,
}

/// A person who is signed in to the gateway's own pages.
pub struct Visitor {
    pub id: GrantId,
    pub identity: Identity,
    /// The value of `_csrf` in their forms, which no other site can know.
    pub csrf: String,
}

impl<'a> Visit<'a> {
    pub async fn new(
        people: &'a Arc<People>,
        request: &'a Request<Bytes>,
        members: &'a dyn Members,
    ) -> Result<Self, Error> {
        let own_origin = &people.settings.external_url[..Position::BeforePath];
        let encoded = match *request.method() {
            Method::POST
                if request.headers().get(header::ORIGIN).is_some_and(|origin| origin != own_origin) =>
            {
                return Err(Error::SignedOut("this form was sent from another site"));
            }
            Method::POST => request.body(),
            _ => request.uri().query().unwrap_or_default().as_bytes(),
        };
        let (parameters, cookies) =
            (Parameters::parse(encoded)?, Cookies::new(&people.settings, request.headers()));
        Ok(Self { people, members, key: people.state.key().await?, parameters, cookies })
    }

    pub async fn visitor(&self) -> Result<Option<Visitor>, Error> {
        let id = self.cookies.get(SESSION).and_then(|sealed| self.key.open::<GrantId>(&[SESSION], sealed));
        let Some(id) = id else { return Ok(None) };
        let grant = match self.people.checked_grant(&id).await {
            Err(Error::SignedOut(_)) => return Ok(None),
            checked => checked?.0,
        };
        let csrf = self.key.seal(&["csrf", &id.grant], &(), grant.expires);
        Ok(Some(Visitor { id, identity: grant.login.into_identity(), csrf }))
    }

    /// The person who sent this form from one of the gateway's own pages.
    pub async fn sender(&self) -> Result<Visitor, Error> {
        let token = self.parameters.get("_csrf").unwrap_or_default();
        let is_own = |visitor: &Visitor| self.key.open::<()>(&["csrf", &visitor.id.grant], token).is_some();
        self.visitor()
            .await?
            .filter(is_own)
            .ok_or(Error::SignedOut("this form has expired, so nothing was changed"))
    }

    pub fn start_session(&self, id: &GrantId) -> Option<HeaderValue> {
        self.cookies.set(
            SESSION,
            &self.key.seal(&[SESSION], id, Time::now() + BROWSER_LIFETIME),
            BROWSER_LIFETIME,
        )
    }

    pub fn end_session(&self) -> Option<HeaderValue> {
        self.cookies.clear(SESSION)
    }
}

impl Visitor {
    pub fn name(&self) -> &str {
        self.identity.name()
    }
}
