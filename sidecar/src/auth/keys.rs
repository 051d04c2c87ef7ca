//! Caches what an issuer publishes, and decides when to refetch it.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use outrigger_catalog::limits::Rate;
use parking_lot::RwLock;
use tokio::{sync::Mutex, time::Instant};

use super::{
    Error,
    jwt::{KeySet, Token},
};

/// The rate limit on fetches, since anyone can trigger one by sending a token with an unknown key.
const FETCHES: Rate = Rate::new(2, Duration::from_secs(5));

/// Keys older than this are refetched in the background, so that a revoked key stops working.
const MAX_AGE: Duration = Duration::from_secs(300);

pub struct Published {
    pub keys: KeySet,
    /// The `iss` of its access tokens, if that differs from its own name, as with AD FS.
    pub access_token_issuer: Option<String>,
}

type Fetch = dyn Fn() -> BoxFuture<'static, Option<Published>> + Send + Sync;

pub struct Keys {
    fetch: Box<Fetch>,
    known: RwLock<Option<(Arc<Published>, Instant)>>,
    /// The token bucket for [`FETCHES`]. It is locked during a fetch, which concurrent requests share.
    fetches: Arc<Mutex<Option<std::time::Instant>>>,
}

impl Keys {
    pub fn new(
        fetch: impl Fn() -> BoxFuture<'static, Option<Published>> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { fetch: Box::new(fetch), known: RwLock::default(), fetches: Arc::default() })
    }

    pub async fn verify(self: &Arc<Self>, token: &Token<'_>) -> Result<(), Error> {
        self.check(|published| published.keys.verify(token)).await
    }

    /// Checks that the token is from the `access_token_issuer` in the issuer's metadata.
    pub async fn check_second_issuer(self: &Arc<Self>, token: &Token<'_>) -> Result<(), Error> {
        let is_named =
            |it: &Published| it.access_token_issuer.as_ref().is_some_and(|name| token.is_from(name));
        self.check(|published| is_named(published).then_some(()).ok_or_else(Error::another_issuer)).await
    }

    /// Runs `test` on what is cached, and if that fails, on what the issuer publishes now.
    async fn check(self: &Arc<Self>, test: impl Fn(&Published) -> Result<(), Error>) -> Result<(), Error> {
        let known = self.known.read().clone();
        if let Some((_, fetched_at)) = known.filter(|(published, _)| test(published).is_ok()) {
            if fetched_at.elapsed() > MAX_AGE {
                self.refresh();
            }
            return Ok(());
        }
        self.refresh();
        drop(self.fetches.lock().await);
        let (published, _) = self.known.read().clone().ok_or(Error::IssuerUnavailable)?;
        test(&published)
    }

    /// Starts a fetch in its own task, so that it completes even if every caller gives up. A failure leaves
    /// the old keys in place.
    fn refresh(self: &Arc<Self>) {
        let Ok(mut fetches) = self.fetches.clone().try_lock_owned() else { return };
        let Ok(full_at) = FETCHES.take(*fetches, Instant::now().into_std()) else { return };
        *fetches = Some(full_at);
        let this = self.clone();
        tokio::spawn(async move {
            if let Some(published) = (this.fetch)().await {
                *this.known.write() = Some((Arc::new(published), Instant::now()));
            }
            drop(fetches);
        });
    }
}
