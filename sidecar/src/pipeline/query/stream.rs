//! A call whose records a query takes a part at a time. The call stands still until the next part is wanted.

use async_trait::async_trait;
use futures::future::BoxFuture;
use outrigger_rest::{Outcome, Part, Sink};
use tokio::sync::{mpsc, oneshot};

type Offer = (Part, oneshot::Sender<()>);

pub struct Stream<'a> {
    call: BoxFuture<'a, Outcome>,
    offers: mpsc::Receiver<Offer>,
    /// Lets the call go on. Dropping it tells the call to end.
    resume: Option<oneshot::Sender<()>>,
}

pub struct Handover(mpsc::Sender<Offer>);

pub enum Next {
    Part(Part),
    End(Outcome),
}

impl<'a> Stream<'a> {
    pub fn new(call: impl FnOnce(Handover) -> BoxFuture<'a, Outcome>) -> Self {
        let (sender, offers) = mpsc::channel(1);
        Self { call: call(Handover(sender)), offers, resume: None }
    }

    pub fn has_begun(&self) -> bool {
        self.resume.is_some()
    }

    /// Must not be called again after the end.
    pub async fn next(&mut self) -> Next {
        self.resume.take().map(|resume| resume.send(()));
        tokio::select! {
            biased;
            end = &mut self.call => Next::End(end),
            Some((part, resume)) = self.offers.recv() => {
                self.resume = Some(resume);
                Next::Part(part)
            }
        }
    }

    /// Lets the call end by itself, so that it is not recorded as cancelled.
    pub async fn close(self) {
        drop((self.offers, self.resume));
        self.call.await;
    }
}

#[async_trait]
impl Sink for Handover {
    async fn send(&self, part: Part) -> Result<(), Outcome> {
        let (resume, resumed) = oneshot::channel();
        self.0.send((part, resume)).await.ok();
        resumed.await.map_err(|_| Outcome::streamed())
    }
}
