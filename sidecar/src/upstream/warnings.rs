//! Reports the logins and tokens that are failing, for the status.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::{Upstream, Upstreams};

impl Upstreams {
    /// A warning for each failing credential. The shared login's failure is part of the upstream's health.
    pub async fn warnings(&self, patience: Duration) -> Vec<String> {
        self.try_logins(patience).await;
        let mut warnings = Vec::from_iter(self.clients().filter_map(|(client, upstream)| {
            let why =
                upstream.login.as_ref().and_then(|login| login.failure()).or_else(|| upstream.warning())?;
            Some(format!("spec.access.clients: the upstreamAuth of {client}: {why}"))
        }));
        warnings.extend(self.shared.warning().map(|why| format!("spec.upstream.auth: {why}")));
        warnings.sort();
        warnings
    }

    /// Runs the clients' logins that have not run yet, one at a time, and waits up to `patience` for them.
    async fn try_logins(&self, patience: Duration) {
        let logins = self.clients().filter(|(_, it)| it.link.is_ok() && !it.is_offline());
        let untried = logins.filter_map(|(_, it)| it.login.clone()).filter(|login| login.needs_probe());
        let untried = Vec::from_iter(untried);
        let Some(turn) =
            Arc::clone(&self.trying_logins).try_lock_owned().ok().filter(|_| !untried.is_empty())
        else {
            return;
        };
        let task = tokio::spawn(async move {
            for login in untried {
                login.probe().await;
            }
            drop(turn);
        });
        timeout(patience, task).await.ok();
    }
}

impl Upstream {
    fn warning(&self) -> Option<String> {
        match &self.login {
            Some(login) => login.doubt(),
            None => self.link.as_ref().ok()?.credentials.failure().map(|error| error.to_string()),
        }
    }
}
