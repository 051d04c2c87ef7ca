//! Leader election on a Lease. As in client-go, a lease counts as expired once this replica has seen it
//! unchanged for the lease duration, so the replicas' clocks need not agree.
//!
//! No crate does this for our kube: `kube-leader-election` needs an older one, and `kube-lease-manager`
//! compares wall clocks and goes on leading while it cannot renew.

use std::time::Duration;

use k8s_openapi::{
    api::coordination::v1 as api, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp,
};
use kube::{Api, Client, api::PostParams};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::warn;

use super::Error;

const DURATION: Duration = Duration::from_secs(15);
/// A leader steps down this long after its last renewal, well before another replica may take over.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(2);

pub struct Lease {
    api: Api<api::Lease>,
    name: String,
    identity: String,
    /// The Lease's latest resource version, and when this replica first saw that version.
    seen: (Option<String>, Instant),
    renewed: Instant,
}

impl Lease {
    pub fn new(client: Client, name: &str, identity: &str) -> Self {
        let now = Instant::now();
        let api = Api::default_namespaced(client);
        Self { api, name: name.into(), identity: identity.into(), seen: (None, now), renewed: now }
    }

    pub async fn acquire(&mut self) {
        loop {
            match timeout(RENEW_DEADLINE / 2, self.claim()).await.map_err(Error::from).flatten() {
                Ok(true) => return,
                Ok(false) | Err(Error::Stale) => {}
                Err(error) => warn!(%error, "cannot acquire the lease"),
            }
            sleep(RETRY).await;
        }
    }

    /// Renews the lease, and returns when it is lost.
    pub async fn hold(&mut self) {
        loop {
            let deadline = self.renewed + RENEW_DEADLINE;
            let renewal = async {
                sleep(RETRY).await;
                self.claim().await
            };
            match timeout_at(deadline, renewal).await {
                Ok(Ok(true)) => {}
                Ok(Err(error)) => warn!(%error, "cannot renew the lease"),
                Ok(Ok(false)) | Err(_) => return,
            }
        }
    }

    /// Gives up the lease, so that another replica can take over without waiting for it to expire.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.api.get(&self.name).await?;
            let holder = &mut lease.spec.get_or_insert_default().holder_identity;
            if holder.take_if(|holder| *holder == self.identity).is_some() {
                self.api.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            Ok(())
        };
        if let Err(error) = timeout(RETRY, release).await.map_err(Error::from).flatten() {
            warn!(%error, "cannot release the lease");
        }
    }

    /// Takes or renews the lease, unless another replica holds it.
    async fn claim(&mut self) -> Result<bool, Error> {
        let began = Instant::now();
        let mut lease = self.api.get_opt(&self.name).await?.unwrap_or_default();
        if lease.metadata.resource_version != self.seen.0 {
            self.seen = (lease.metadata.resource_version.clone(), Instant::now());
        }
        let (spec, now) = (lease.spec.get_or_insert_default(), MicroTime(Timestamp::now()));
        match spec.holder_identity.as_deref() {
            Some(holder) if holder == self.identity => {}
            Some(holder) if !holder.is_empty() && self.seen.1.elapsed() < DURATION => return Ok(false),
            _ => {
                spec.holder_identity = Some(self.identity.clone());
                spec.acquire_time = Some(now.clone());
                spec.lease_transitions =
                    Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
            }
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(DURATION.as_secs() as i32);
        lease.metadata.name = Some(self.name.clone());
        match lease.metadata.resource_version {
            Some(_) => self.api.replace(&self.name, &PostParams::default(), &lease).await?,
            None => self.api.create(&PostParams::default(), &lease).await?,
        };
        self.renewed = began;
        Ok(true)
    }
}
