//! Sends a query every page of a tool that has no `pagination`, and a large page a slice at a time.

use std::hash::{BuildHasher, RandomState};

use bytes::Bytes;

use super::{SendError, sender::Sender};
use crate::{
    audience::{Part, Sink, Slice},
    input::Arguments,
    more::More,
    pagination::{Advice, Follower, on_page, partial_record, shortfall},
    request::Outgoing,
    response::{Cause, Export, Notice, Outcome, Reply, Scope},
};

struct Stream<'a> {
    sender: Sender<'a>,
    args: &'a Arguments,
    sink: &'a dyn Sink,
    /// The notices that no part has carried yet.
    notices: Vec<Notice>,
    /// How many records the upstream has sent, if each page was a bare list.
    count: Option<usize>,
}

pub(super) async fn stream(
    sender: Sender<'_>,
    request: Outgoing,
    advice: &Advice<'_>,
    args: &Arguments,
    sink: &dyn Sink,
) -> Result<Outcome, SendError> {
    let first = sender.send_unscreened(request.clone()).await?;
    let mut stream = Stream { sender, args, sink, notices: Vec::new(), count: Some(0) };
    let mut outcome = stream.pages(first, &request, advice).await.err().unwrap_or_else(Outcome::streamed);
    outcome.summary.notices.append(&mut stream.notices);
    Ok(outcome)
}

impl Stream<'_> {
    async fn pages(
        &mut self,
        mut reply: Reply,
        request: &Outgoing,
        advice: &Advice<'_>,
    ) -> Result<(), Outcome> {
        let (mut follower, hasher) = (Follower::new(advice, &self.sender.exchange.base), RandomState::new());
        let incomplete =
            |why: &str| Outcome::error(Cause::BadAnswer, format!("The list is incomplete: {why}."));
        loop {
            let number = follower.arrive(hasher.hash_one(&reply.body)).map_err(incomplete)?;
            let before = self.count;
            let more = self.page(reply).await.map_err(|outcome| on_page(number, outcome))?;
            let so_far = self.count.filter(|_| self.count > before);
            let Some(next) = follower.next(&more, so_far).map_err(incomplete)? else {
                self.notices.extend(self.count.and_then(|count| shortfall(&more, count)));
                return Ok(());
            };
            let sent = self.sender.send_unscreened(request.for_page(next)).await;
            reply = sent.map_err(|unsent| on_page(number + 1, unsent.into()))?;
        }
    }

    /// Sends the page, and returns what it says of further pages.
    async fn page(&mut self, mut reply: Reply) -> Result<More, Outcome> {
        let (shaping, host, size) =
            (&self.sender.exchange.shaping, self.sender.evaluator.host, reply.body.len());
        let export = shaping.export(&mut reply, &mut self.notices);
        host.hold(export.as_ref().map_or(0, Export::copied_bytes))?;
        let list = export.as_ref().and_then(|export| export.list(host.max_bytes()));
        let Some(list) = list.filter(|list| host.screen().is_none_or(|it| it.allows_slices(&list.path)))
        else {
            return self.part(reply, size, None).await;
        };
        let (path, mut more) = (list.path.clone(), More::default());
        for (index, body) in Export::slices(list).enumerate() {
            let (size, slice) = (body.len(), Slice { list: path.clone(), index });
            more = self.part(Reply { body: Bytes::from(body), ..reply.head() }, size, Some(slice)).await?;
        }
        Ok(more)
    }

    async fn part(&mut self, reply: Reply, size: usize, slice: Option<Slice>) -> Result<More, Outcome> {
        let Sender { exchange, evaluator, .. } = self.sender;
        let limit = evaluator.host.max_bytes();
        if size > limit {
            let message = format!(
                "The upstream's answer has {size} bytes that cannot be read a record at a time, which is over \
                 the limit of {limit}."
            );
            return Err(Outcome::error(Cause::TooLarge, message));
        }
        let reply = self.sender.screen(reply).await?;
        let scope = Scope { reply: &reply, args: self.args, evaluator: &evaluator };
        let (mut outcome, more) = exchange.shaping.shape_page(&scope).await;
        if outcome.is_error() {
            return Err(outcome);
        }
        self.count =
            self.count.filter(|_| more.total.is_some()).and_then(|count| Some(count + reply.count()?));
        // The query may take long to ask for more, and the body need not wait in memory.
        drop(reply);
        let mut notices = std::mem::take(&mut self.notices);
        notices.extend(outcome.summary.notices.drain(..).chain(more.has_partial_record.then(partial_record)));
        let json = outcome.into_value().map_err(|outcome| *outcome)?;
        self.sink.send(Part { json, slice, notices }).await?;
        Ok(more)
    }
}
