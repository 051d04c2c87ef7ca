//! Checks specs in worker processes, so that no spec can take the operator's memory or time.
//!
//! Nearly every spec is done in milliseconds in the quick lane. The few that outgrow it start again in the
//! slow lane, and a spec that outgrows that lane too is invalid. In each lane, namespaces take turns.

mod lane;
mod worker;

use std::{borrow::Cow, time::Duration};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use outrigger_crds::handoff::CONFIG_KEY;
use outrigger_worker::{Failure, Lease};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

pub use self::worker::{Limits, work};
use self::{lane::Lane, worker::Request};
use crate::{
    cluster::Error,
    connection::{Id, SMALL_SPEC, Stored},
    decide::{CheckedSpec, Extent, Validation, document, last_valid_in},
};

/// Both workers and the operator itself fit in the chart's memory limit.
const QUICK: Limits = Limits { heap_mib: 32, cpu_seconds: 1 };
const SLOW: Limits = Limits { heap_mib: 128, cpu_seconds: 10 };
const MAX_QUICK_BYTES: usize = 128 * 1024;
/// How many KiB of large specs may be in reconciles at once. Each is copied several times there.
const ROOM_KIB: usize = 3 * 1024;
const FETCH_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Judge {
    client: Client,
    quick: Lane,
    slow: Lane,
    room: Semaphore,
}

/// A verdict, or the problem that kept a spec from getting one.
type Outcome = Result<CheckedSpec, String>;

impl Judge {
    pub fn new(client: Client) -> Self {
        Self { client, quick: Lane::new(QUICK), slow: Lane::new(SLOW), room: Semaphore::new(ROOM_KIB) }
    }

    /// Checks the whole spec. If that passes a limit, it checks `access` alone, and failing that only `enabled`.
    pub async fn judge(&self, connection: &Stored) -> Result<CheckedSpec, Error> {
        let (id, mut refusal) = (connection.id(), None);
        for extent in [Extent::Whole, Extent::Access, Extent::EnabledOnly] {
            let text = || async move { Ok(document(&*self.with_spec(connection).await?, extent)) };
            match self.examine(&id, connection.spec_size(), Validation::Check, text).await? {
                Ok(spec) => {
                    let problems = refusal.map(|refusal| vec![refusal]);
                    return Ok(CheckedSpec { extent, problems: problems.unwrap_or(spec.problems), ..spec });
                }
                Err(problem) => refusal = refusal.or(Some(problem)),
            }
        }
        Err(Error::Check(refusal.unwrap_or_default()))
    }

    /// The last valid spec, from the ConfigMap that an earlier leader wrote.
    pub async fn recover(&self, id: &Id, digest: &str) -> Result<Option<CheckedSpec>, Error> {
        let api = &Api::<ConfigMap>::namespaced(self.client.clone(), &id.namespace);
        let text = || async move {
            let stored = timeout(FETCH_TIMEOUT, api.get_opt(&id.names().object())).await??;
            let handoff = stored.and_then(|stored| stored.data?.remove(CONFIG_KEY)).unwrap_or_default();
            Ok(last_valid_in(&handoff, digest).map(String::from).ok_or_else(|| "it is gone".into()))
        };
        Ok(self.examine(id, 0, Validation::Trust, text).await?.ok())
    }

    /// A permit to reconcile a spec of this size now, which bounds the memory that large specs take together.
    pub fn room_for(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        let kib = if bytes > SMALL_SPEC { (bytes / 1024).min(ROOM_KIB) } else { 0 };
        self.room.try_acquire_many(kib as u32).ok()
    }

    /// Gets the text only once a worker is free, so that a long queue holds no specs in memory.
    async fn examine<F: Future<Output = Result<Result<String, String>, Error>>>(
        &self,
        id: &Id,
        size: usize,
        validation: Validation,
        text: impl Fn() -> F,
    ) -> Result<Outcome, Error> {
        if size <= MAX_QUICK_BYTES {
            let (lease, _namespace) = self.quick.lease(&id.namespace).await;
            match text().await? {
                Err(problem) => return Ok(Err(problem)),
                Ok(text) => {
                    if let Ok(Some(spec)) = ask(&lease, text, validation).await {
                        return Ok(Ok(spec));
                    }
                }
            }
        }
        let (lease, _namespace) = self.slow.lease(&id.namespace).await;
        let examined = match text().await? {
            Ok(text) => ask(&lease, text, validation).await,
            Err(problem) => return Ok(Err(problem)),
        };
        // A fresh worker for each spec gives its memory back, and makes a refusal depend on the spec alone.
        lease.end_idle_workers();
        const ADVICE: &str = "simplify its schemas and patterns, or split it";
        Ok(Err(match examined {
            Ok(Some(spec)) => return Ok(Ok(spec)),
            Err(Failure::OutOfCpu) => format!("spec: takes over {} s to check; {ADVICE}", SLOW.cpu_seconds),
            Err(Failure::OutOfMemory) => format!("spec: takes over {} MiB to check; {ADVICE}", SLOW.heap_mib),
            Ok(None) | Err(Failure::Panicked | Failure::AnswerTooLong) => {
                "spec: cannot be checked; `outrigger check` may say why".into()
            }
            // These are not the spec's fault, so it is checked again later.
            Err(failure) => return Err(Error::Check(failure.to_string())),
        }))
    }

    async fn with_spec<'a>(&self, connection: &'a Stored) -> Result<Cow<'a, Stored>, Error> {
        if connection.has_spec() {
            return Ok(Cow::Borrowed(connection));
        }
        let whole = fetch(&self.client, &connection.id()).await?;
        let version = |stored: &Stored| (stored.metadata.uid.clone(), stored.metadata.generation);
        if version(&whole) == version(connection) { Ok(Cow::Owned(whole)) } else { Err(Error::Stale) }
    }
}

/// The worker's verdict on `document`, or `None` if it could not read the document.
async fn ask(
    lease: &Lease<'_>,
    document: String,
    validation: Validation,
) -> Result<Option<CheckedSpec>, Failure> {
    let mut request = serde_json::to_vec(&Request { validation, document }).expect("a request serializes");
    request.push(b'\n');
    Ok(serde_json::from_str(&lease.ask(&request).await?).ok())
}

/// Fetches a connection with its spec, however large.
pub async fn fetch(client: &Client, id: &Id) -> Result<Stored, Error> {
    Ok(timeout(FETCH_TIMEOUT, id.api(client).get(&id.name)).await??)
}
