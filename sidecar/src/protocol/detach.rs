//! Lets a call outlive its client. Dropping a request usually cancels its call, but the answer to a guarded write
//! must still be read, so that a repeat can get it.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::SetOnce};

use super::{ExchangeResult, Server};

/// What a call and the future that waits for it share.
#[derive(Default)]
pub struct Attachment {
    is_detached: AtomicBool,
    early_answer: Mutex<Option<ExchangeResult>>,
    /// Set once nobody waits for the call.
    pub departure: SetOnce<()>,
}

/// Ends with the call, or with its early answer. On drop, a detached call moves to a task of its own.
pub struct Detachable {
    call: Option<BoxFuture<'static, ExchangeResult>>,
    attachment: Arc<Attachment>,
    server: Arc<Server>,
}

impl Attachment {
    pub fn detach(&self) {
        self.is_detached.store(true, Relaxed);
    }

    pub fn is_detached(&self) -> bool {
        self.is_detached.load(Relaxed)
    }

    /// It needs no waker, since the call is polled after each departure: by its new task, or because it answered early.
    pub fn departed(&self) -> impl Future<Output = ()> {
        poll_fn(|_| if self.departure.initialized() { Poll::Ready(()) } else { Poll::Pending })
    }

    /// Only the call itself may use this, since it wakes no task.
    pub fn answer_early(&self, answer: ExchangeResult) {
        if self.departure.set(()).is_ok() {
            *self.early_answer.lock() = Some(answer);
        }
    }
}

impl Detachable {
    pub fn new(
        call: BoxFuture<'static, ExchangeResult>,
        attachment: Arc<Attachment>,
        server: Arc<Server>,
    ) -> Self {
        Self { call: Some(call), attachment, server }
    }
}

impl Future for Detachable {
    type Output = ExchangeResult;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<ExchangeResult> {
        let polled = self.call.as_mut().map_or(Poll::Pending, |call| call.as_mut().poll(context));
        if polled.is_ready() {
            self.call = None;
        }
        self.attachment.early_answer.lock().take().map_or(polled, Poll::Ready)
    }
}

impl Drop for Detachable {
    fn drop(&mut self) {
        if let Some(call) = self.call.take().filter(|_| self.attachment.is_detached())
            && let Ok(runtime) = Handle::try_current()
        {
            self.attachment.departure.set(()).ok();
            self.server.detached.spawn_on(call, &runtime);
        }
    }
}
