//! Joins the watches of one scope to the reconciler.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{StreamExt, future::join_all, stream};
use kube::runtime::{
    Controller,
    controller::{Action, Config},
    reflector::{self, ObjectRef, Store},
    watcher::{self, Event},
};
use tracing::warn;

use crate::{
    cluster::{Error, Scope},
    connection::{Id, Stored},
    reconcile::{self, Context, Shared},
    strays::Strays,
};

/// Reconciles spend their time waiting, some of it on sidecars that do not answer.
const CONCURRENCY: u16 = 64;
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_STALE: Duration = Duration::from_millis(200);
const RETRY_FAILED: Duration = Duration::from_secs(5);
const HOUSEKEEPING: Duration = Duration::from_secs(5);

pub async fn run(scope: Scope, shared: Arc<Shared>) {
    let context = Arc::new(Context::new(scope.client.clone(), shared.clone()));
    // A reconcile that ran before the pods were listed would report that there are none.
    let watches = context.objects.watches(&scope).into_iter().chain([context.pods.watch(&scope)]);
    let in_step = join_all(watches.map(StreamExt::into_future)).await.into_iter().map(|(_, rest)| rest);
    let woken = stream::select_all(in_step).flat_map(stream::iter).map(|id| reference(&id));

    let (store, mut writer) = reflector::store();
    let connections = scope.watch::<Stored>(watcher::Config::default()).flat_map({
        let store = store.clone();
        move |event| {
            writer.apply_watcher_event(&event);
            // Until a list is complete, the store has the objects from before it.
            stream::iter(match event {
                Event::Apply(connection) => vec![Ok(connection)],
                Event::InitDone => {
                    store.state().iter().map(|connection| Ok(Stored::clone(connection))).collect()
                }
                Event::Init | Event::InitApply(_) | Event::Delete(_) => Vec::new(),
            })
        }
    });
    let reconciles = Controller::for_stream(connections, store.clone())
        .with_config(Config::default().concurrency(CONCURRENCY))
        .reconcile_on(woken)
        .reconcile_all_on(shared.issuer.changes())
        .run(measured, |_, error, _| retry(error), context.clone())
        .for_each(|_| async {});
    tokio::join!(reconciles, keep_house(&context, &store));
}

fn reference(id: &Id) -> ObjectRef<Stored> {
    ObjectRef::new(&id.name).within(&id.namespace)
}

async fn measured(connection: Arc<Stored>, context: Arc<Context>) -> Result<Action, Error> {
    let began = Instant::now();
    let reconcile = tokio::time::timeout(RECONCILE_TIMEOUT, reconcile::reconcile(connection, &context));
    let outcome = reconcile.await.map_err(Error::from).flatten();
    let result = match &outcome {
        Ok(_) => "success",
        Err(Error::Stale | Error::NamespaceEnding) => "retry",
        Err(error) => {
            warn!(%error, "reconcile failed");
            "error"
        }
    };
    context.shared.metrics.count_reconcile(result, began.elapsed());
    Ok(outcome?.map_or_else(Action::await_change, Action::requeue))
}

fn retry(error: &Error) -> Action {
    Action::requeue(if matches!(error, Error::Stale) { RETRY_STALE } else { RETRY_FAILED })
}

/// Deals with what no connection accounts for, and so no reconcile sees.
async fn keep_house(context: &Context, store: &Store<Stored>) {
    if store.wait_until_ready().await.is_err() {
        return;
    }
    let mut strays = Strays::default();
    loop {
        tokio::time::sleep(HOUSEKEEPING).await;
        let find = |id: &Id| store.get(&reference(id));
        context.forget_unless(|id| find(id).is_some());
        if let Err(error) = tokio::time::timeout(RECONCILE_TIMEOUT, strays.sweep(context, find)).await {
            warn!(%error, "the search for stray sidecars did not end");
        }
    }
}
