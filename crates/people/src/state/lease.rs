//! Lets one replica at a time use a refresh token. Issuers that rotate them take a second use for theft.

use std::{sync::Arc, time::Duration};

use outrigger_account::random;
use tokio::time::{Instant, sleep};

use super::State;
use crate::{Durability::Usual, Error};

/// Longer than a renewal may take. A replica that dies holds up one person for this long.
const LEASE: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_millis(50);

impl State {
    /// Runs `work` under the lease `name`, or else pauses while its holder works. Either way the caller then
    /// reads the record again. Returns whether `work` ran.
    ///
    /// `work` runs to its end even if the caller leaves, so that no new token is lost.
    pub async fn work_or_wait(
        &self,
        name: &str,
        waiting_since: Instant,
        work: impl Future<Output = Result<(), Error>> + Send + 'static,
    ) -> Result<bool, Error> {
        let (store, key, mark) = (Arc::clone(&self.store), format!("{}lease:{name}", self.prefix), random());
        let leased = tokio::spawn(async move {
            if !store
                .swap(&key, None, Some(mark.as_bytes()), Some(LEASE), Usual)
                .await
                .map_err(Error::Store)?
            {
                return Ok(false);
            }
            let done = work.await;
            store.swap(&key, Some(mark.as_bytes()), None, None, Usual).await.ok();
            done.map(|()| true)
        });
        if leased.await.map_err(|error| Error::Store(error.to_string()))?? {
            return Ok(true);
        }
        if waiting_since.elapsed() > LEASE + Duration::from_secs(1) {
            return Err(Error::Store("another replica has held this person's record for too long".into()));
        }
        sleep(POLL_EVERY).await;
        Ok(false)
    }
}
