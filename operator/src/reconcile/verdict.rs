//! Validates each generation of a spec in a background task. A reconcile that waited for the result would
//! occupy one of the few reconcile slots that all tenants share.

use std::sync::Arc;

use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio_util::task::AbortOnDropHandle;

use super::{ConnectionState, Context};
use crate::{cluster::Error, connection::Stored, decide::CheckedSpec};

#[derive(Default)]
pub(super) struct Verdicts {
    latest: Option<Arc<CheckedSpec>>,
    /// The last valid spec that was written to the ConfigMap.
    pub handed: Option<Arc<CheckedSpec>>,
    pending: Option<Pending>,
}

struct Pending {
    generation: Option<i64>,
    /// The validation result, and the last valid spec if it had to be recovered from the ConfigMap.
    outcome: oneshot::Receiver<Result<(CheckedSpec, Option<CheckedSpec>), Error>>,
    _task: AbortOnDropHandle<()>,
}

impl Verdicts {
    pub fn last_valid(&self) -> Option<Arc<CheckedSpec>> {
        self.latest.clone().filter(|latest| latest.is_valid()).or_else(|| self.handed.clone())
    }

    /// The bytes of spec that a reconcile may have to hold.
    pub fn weight(&self, connection: &Stored) -> usize {
        connection.spec_size().max(self.handed.as_ref().map_or(0, |spec| spec.size))
    }
}

impl ConnectionState {
    /// This generation's validation result. If `None`, the connection is requeued once the result is ready.
    pub(super) fn verdict(
        &mut self,
        connection: &Arc<Stored>,
        context: &Context,
    ) -> Result<Option<Arc<CheckedSpec>>, Error> {
        let (known, generation) = (&mut self.verdicts, connection.metadata.generation);
        if let Some(spec) = known.latest.as_ref().filter(|spec| Some(spec.generation) == generation) {
            return Ok(Some(spec.clone()));
        }
        let Some(mut pending) = known.pending.take().filter(|pending| pending.generation == generation)
        else {
            known.pending = Some(begin(connection.clone(), known.handed.is_none(), context));
            return Ok(None);
        };
        let (latest, recovered) = match pending.outcome.try_recv() {
            Ok(outcome) => outcome?,
            Err(TryRecvError::Closed) => return Err(Error::Check("its task was lost".into())),
            Err(TryRecvError::Empty) => {
                known.pending = Some(pending);
                return Ok(None);
            }
        };
        known.handed = known.handed.take().or(recovered.map(Arc::new));
        known.latest = Some(latest.into());
        self.backoff = Default::default();
        Ok(known.latest.clone())
    }
}

fn begin(connection: Arc<Stored>, may_recover: bool, context: &Context) -> Pending {
    let (shared, judged) = (context.shared.clone(), context.judged.clone());
    let (generation, (deliver, outcome)) = (connection.metadata.generation, oneshot::channel());
    let task = tokio::spawn(async move {
        let verdicts = async {
            let latest = shared.judge.judge(&connection).await?;
            let recorded =
                connection.status().last_valid_digest.filter(|_| may_recover && !latest.is_valid());
            Ok(match recorded {
                Some(digest) => (latest, shared.judge.recover(&connection.id(), &digest).await?),
                None => (latest, None),
            })
        };
        deliver.send(verdicts.await).ok();
        judged.send(connection.id()).ok();
    });
    Pending { generation, outcome, _task: AbortOnDropHandle::new(task) }
}
