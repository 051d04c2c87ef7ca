//! Starts, checks and ends grants, and renews their claims at the issuer when those are due.

use std::{sync::Arc, time::Duration};

use outrigger_account::{digest, random};
use tokio::time::{Instant, timeout};

use crate::{
    Error, Identity, People,
    grant::{Grant, GrantId, GrantedClient, Login},
    state::{Person, StateKey},
    time::Time,
};

/// The start of every access token, by which the gateway and secret scanners know one.
pub const ACCESS_PREFIX: &str = "outrigger_at_";
/// A renewal must end before its lease does.
const RECHECK_TIMEOUT: Duration = Duration::from_secs(25);

/// What an access token was found to be good for. [`People::still_holds`] checks it again at little cost.
pub struct Session {
    id: GrantId,
    version: String,
    until: Time,
}

pub fn is_access_token(credential: &[u8]) -> bool {
    credential.starts_with(ACCESS_PREFIX.as_bytes())
}

impl People {
    pub async fn authenticate(self: &Arc<Self>, token: &[u8]) -> Result<(Identity, Session), Error> {
        let (key, token) = (self.state.key().await?, str::from_utf8(token).unwrap_or_default());
        let unknown = Error::SignedOut("the token has expired, or is not this gateway's");
        let (id, expires) = open_access_token(&key, token).ok_or(unknown)?;
        let (grant, version) = self.checked_grant(&id).await?;
        let until = grant.login.due(self.settings.recheck_every).min(expires).min(grant.expires);
        Ok((grant.login.into_identity(), Session { id, version, until }))
    }

    /// The grant of an access token, and the name of its client.
    pub async fn grant_of(&self, token: &[u8]) -> Result<(GrantId, String), Error> {
        let (key, token) = (self.state.key().await?, str::from_utf8(token).unwrap_or_default());
        let (id, _) = open_access_token(&key, token).ok_or(Error::ENDED)?;
        let client = self.grant(&id).await?.0.client.ok_or(Error::ENDED)?;
        Ok((id, format!("{} ({})", client.name, client.destination)))
    }

    /// The person of a grant, if they are still signed in with it.
    pub async fn identity_of(self: &Arc<Self>, id: &GrantId) -> Result<Identity, Error> {
        Ok(self.checked_grant(id).await?.0.login.into_identity())
    }

    /// Whether the session's grant is unchanged, and its claims are not yet due.
    pub async fn still_holds(&self, Session { id, version, until }: &Session) -> bool {
        Time::now() < *until
            && self
                .state
                .recent_person(&id.person)
                .await
                .is_ok_and(|it| it.version_of(&id.grant) == Some(version))
    }

    /// Subjects are unique only within an issuer, so a new issuer's people inherit nothing.
    pub(crate) fn person_id(&self, subject: &str) -> String {
        digest(&[&self.settings.issuer, subject])
    }

    pub(crate) async fn start_grant(
        &self,
        client: Option<GrantedClient>,
        login: Login,
    ) -> Result<GrantId, Error> {
        let (key, identity) = (self.state.key().await?, login.clone().into_identity());
        let id = GrantId { person: self.person_id(identity.subject()), grant: random()[..22].into() };
        let grant = Grant::new(client, login, Time::now());
        let add = |person: &mut Person| {
            person.describe(&identity);
            person.put_grant(&key, &id.grant, &grant);
            Ok(())
        };
        self.state.update_person(&id.person, add).await?;
        self.log(
            "signed in",
            identity.subject(),
            grant.client.as_ref().map_or("the gateway's pages", |it| &it.name),
        );
        Ok(id)
    }

    pub(crate) async fn end_grant(&self, id: &GrantId, why: &str) -> Result<(), Error> {
        let end = |person: &mut Person| person.end_grant(&id.grant).then(|| person.subject.clone());
        if let Some(subject) = self.state.revoke(&id.person, end).await? {
            self.log("signed out", &subject, why);
        }
        Ok(())
    }

    /// Applies `change` to a grant, which must still exist.
    pub(crate) async fn update_grant<T>(
        &self,
        id: &GrantId,
        mut change: impl FnMut(&mut Grant) -> T,
    ) -> Result<T, Error> {
        let key = self.state.key().await?;
        let change = |person: &mut Person| {
            let mut grant = person.grant(&key, &id.grant).ok_or(Error::ENDED)?;
            let result = change(&mut grant);
            person.put_grant(&key, &id.grant, &grant);
            Ok(result)
        };
        self.state.update_person(&id.person, change).await
    }

    /// The grant and its version, with claims that are no older than `recheckEvery`.
    pub(crate) async fn checked_grant(self: &Arc<Self>, id: &GrantId) -> Result<(Grant, String), Error> {
        let (began, now, mut has_renewed) = (Instant::now(), Time::now(), false);
        loop {
            let (grant, version) = self.grant(id).await?;
            if has_renewed || now < grant.login.due(self.settings.recheck_every) {
                return Ok((grant, version));
            }
            let renewal = Box::pin(self.clone().recheck(id.clone()));
            has_renewed = self.state.work_or_wait(&id.grant, began, renewal).await?;
        }
    }

    async fn grant(&self, id: &GrantId) -> Result<(Grant, String), Error> {
        let (key, person) = (self.state.key().await?, self.state.person(&id.person).await?);
        let grant = person.grant(&key, &id.grant).zip(person.version_of(&id.grant).map(String::from));
        // A grant from before `oidc.issuer` changed is for someone whom the new issuer may not know.
        grant.filter(|_| self.person_id(&person.subject) == id.person).ok_or(Error::ENDED)
    }

    async fn recheck(self: Arc<Self>, id: GrantId) -> Result<(), Error> {
        let before = self.grant(&id).await?.0.login;
        if Time::now() < before.due(self.settings.recheck_every) {
            return Ok(());
        }
        let renewal = async {
            let issued = self.issuer.refresh(&before.tokens).await?;
            // The old refresh token may be spent, so the new one is stored before anything else can fail.
            if issued.tokens.refresh != before.tokens.refresh {
                self.update_grant(&id, |it| it.login.tokens.refresh.clone_from(&issued.tokens.refresh))
                    .await?;
            }
            let login = self.issuer.renew(issued, &before).await?;
            self.update_grant(&id, |grant| grant.login = login.clone()).await
        };
        let late = |_| Err(Error::Issuer(format!("no answer within {RECHECK_TIMEOUT:?}")));
        let renewed = timeout(RECHECK_TIMEOUT, renewal).await.unwrap_or_else(late);
        if let Err(Error::SignedOut(why)) = &renewed {
            self.end_grant(&id, why).await?;
        }
        renewed
    }

    /// Logs a change to what a person holds. Debug formatting keeps their text on one line.
    pub(crate) fn log(&self, event: &str, subject: &str, detail: &str) {
        tracing::info!(gateway = self.settings.gateway, identity = ?format!("oidc:{subject}"), ?detail, "{event}");
    }
}

pub fn access_token(key: &StateKey, id: &GrantId, expires: Time) -> String {
    format!("{ACCESS_PREFIX}{}", key.seal(&["access"], &(id, expires), expires))
}

pub fn open_access_token(key: &StateKey, token: &str) -> Option<(GrantId, Time)> {
    key.open(&["access"], token.strip_prefix(ACCESS_PREFIX)?)
}
