//! Removes orphaned sidecars. `kubectl rollout undo` can restore a sidecar long after its connection was
//! deleted, and deleting a connection while no operator is installed leaves its sidecar behind.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use outrigger_crds::TargetRef;
use tracing::{info, warn};

use crate::{
    cluster::Error,
    connection::{Id, Stored},
    reconcile::{Context, withdraw},
};

/// The least time between removals of one sidecar, which an exported manifest may keep restoring.
const PAUSE: Duration = Duration::from_secs(60 * 60);

#[derive(Default)]
pub struct Strays {
    removed: HashMap<(Id, TargetRef), Instant>,
}

impl Strays {
    pub async fn sweep(&mut self, context: &Context, find: impl Fn(&Id) -> Option<Arc<Stored>>) {
        self.removed.retain(|_, at| at.elapsed() < PAUSE);
        for id in context.pods.connections() {
            let pods = context.pods.of(&id).into_iter().filter(|pod| !pod.terminating);
            for workload in pods.map(|pod| pod.mark.workload).collect::<HashSet<_>>() {
                let stray = (id.clone(), workload);
                if find(&id).is_some_and(|found| claims(&found, &stray.1))
                    || self.removed.contains_key(&stray)
                {
                    continue;
                }
                match remove(context, &id, &stray.1).await {
                    Ok(false) | Err(Error::Stale) => continue,
                    Ok(true) => info!(connection = ?id, workload = ?stray.1, "removed a stray sidecar"),
                    Err(error) => {
                        warn!(connection = ?id, workload = ?stray.1, %error, "cannot remove a stray sidecar")
                    }
                }
                self.removed.insert(stray, Instant::now());
            }
        }
    }
}

/// Whether the connection uses this workload. If its status lags its spec, it may use any workload.
fn claims(connection: &Stored, workload: &TargetRef) -> bool {
    let status = connection.status();
    status.observed_generation != connection.metadata.generation || status.workload.as_ref() == Some(workload)
}

async fn remove(context: &Context, id: &Id, workload: &TargetRef) -> Result<bool, Error> {
    // Bypass the cache, which may be stale: removing a wanted sidecar would restart the pods twice.
    let live = id.api(&context.client).get_opt(&id.name).await?;
    if live.is_some_and(|live| claims(&live, workload)) {
        return Ok(false);
    }
    context.objects.view_once(&id.namespace, "", async |view| withdraw(view, id, workload).await).await
}
