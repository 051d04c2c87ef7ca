//! Runs the controllers of one scope, connecting its watches to the reconciler.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures::{StreamExt, future::join_all, stream};
use kube::runtime::{
    Controller,
    controller::{Action, Config},
    reflector::{ObjectRef, Store, store::Writer},
    watcher::{self, Event},
};
use tokio::sync::mpsc::{self, UnboundedSender};
use tracing::warn;

use crate::{
    cluster::{self, Autoscalers, CONNECTIONS_PAGE_SIZE, Error, Scope},
    connection::{Id, ResourceKind, Stored},
    reconcile::{self, Context, Shared},
    strays::Strays,
    upkeep,
};

/// Concurrency is high because reconciles mostly wait on I/O, including on unresponsive sidecars.
const CONCURRENCY: u16 = 64;
const RECONCILE_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_STALE: Duration = Duration::from_millis(200);
const RETRY_FAILED: Duration = Duration::from_secs(5);
const HOUSEKEEPING: Duration = Duration::from_secs(5);

/// Runs the controllers of one scope. `number` is the scope's unique index.
pub async fn run(scope: Scope, number: usize, shared: Arc<Shared>) {
    let (waker, mut news) = mpsc::unbounded_channel();
    shared.directory.wake_through(waker.clone());
    let (autoscalers, autoscalers_watch) = Autoscalers::watch(&scope);
    let context = Arc::new(Context::new(scope.client.clone(), shared.clone(), autoscalers, waker));
    // Wait for the watches to sync, or an early reconcile would report that there are no pods.
    let watches =
        context.objects.watches(&scope).into_iter().chain([context.pods.watch(&scope), autoscalers_watch]);
    let in_step = join_all(watches.map(StreamExt::into_future)).await.into_iter().map(|(_, rest)| rest);
    let woken = stream::select_all(in_step).flat_map(stream::iter);
    let woken = stream::select(woken, stream::poll_fn(move |task| news.poll_recv(task)));

    let [(connections, wake_connection, reconcile_connections), (gateways, wake_gateway, reconcile_gateways)] =
        ResourceKind::ALL.map(|kind| controller(&scope, number, kind, &context));
    let wake = woken.for_each(|id| {
        if id.kind.is_connection() { &wake_connection } else { &wake_gateway }.send(reference(&id)).ok();
        std::future::ready(())
    });
    let stores = [connections, gateways];
    tokio::join!(
        wake,
        reconcile_connections,
        reconcile_gateways,
        keep_house(&context, &stores),
        upkeep::run(&context)
    );
}

/// Returns the store of one kind, a sender that requeues an object, and the future that runs reconciles.
fn controller(
    scope: &Scope,
    number: usize,
    kind: ResourceKind,
    context: &Arc<Context>,
) -> (Store<Stored>, UnboundedSender<ObjectRef<Stored>>, impl Future<Output = ()> + use<>) {
    let (mut writer, (wake, mut woken)) = (Writer::new(kind), mpsc::unbounded_channel());
    let store = writer.as_reader();
    let events =
        cluster::watch(scope.stored(kind), watcher::Config::default().page_size(CONNECTIONS_PAGE_SIZE));
    let changed = events.flat_map({
        let (store, context, scope) = (store.clone(), context.clone(), scope.clone());
        move |event| {
            let directory = &context.shared.directory;
            match &event {
                Event::Apply(stored) | Event::InitApply(stored) => directory.set(&stored.id(), Some(stored)),
                Event::Delete(stored) => directory.set(&stored.id(), None),
                Event::Init | Event::InitDone => {}
            }
            let event = event.modify(Stored::shed);
            writer.apply_watcher_event(&event);
            // The store keeps its old objects until a relist completes, so reconcile only then.
            stream::iter(match event {
                Event::Apply(connection) => vec![Ok(connection)],
                Event::InitDone => {
                    directory.listed(number, kind, |id| {
                        scope.covers(&id.namespace) && store.get(&reference(id)).is_none()
                    });
                    store.state().iter().map(|connection| Ok(Stored::clone(connection))).collect()
                }
                Event::InitApply(connection) => {
                    context.recall_failure(&connection);
                    Vec::new()
                }
                Event::Init | Event::Delete(_) => Vec::new(),
            })
        }
    });
    let reconciles = Controller::for_stream_with(changed, store.clone(), kind)
        .with_config(Config::default().concurrency(CONCURRENCY))
        .reconcile_on(stream::poll_fn(move |task| woken.poll_recv(task)))
        .reconcile_all_on(context.shared.issuer.changes())
        .run(measured, |_, error, _| retry(error), context.clone())
        .for_each(|_| async {});
    (store, wake, reconciles)
}

fn reference(id: &Id) -> ObjectRef<Stored> {
    ObjectRef::new_with(&id.name, id.kind).within(&id.namespace)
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

/// Cleans up what no reconcile covers: the state of deleted connections, and orphaned sidecars.
async fn keep_house(context: &Context, [connections, gateways]: &[Store<Stored>; 2]) {
    if connections.wait_until_ready().await.is_err() {
        return;
    }
    let mut strays = Strays::default();
    loop {
        tokio::time::sleep(HOUSEKEEPING).await;
        let find = |id: &Id| if id.kind.is_connection() { connections } else { gateways }.get(&reference(id));
        context.forget_unless(|id| find(id).is_some());
        if let Err(error) = tokio::time::timeout(RECONCILE_TIMEOUT, strays.sweep(context, find)).await {
            warn!(%error, "the search for stray sidecars did not end");
        }
    }
}
