//! Makes the calls that a query asks for, each through the whole pipeline, and counts them against its limits.

use std::{collections::HashMap, fmt::Display, sync::Arc};

use outrigger_query::{Notices, Reply, inner_arguments};
use outrigger_rest::{Audience, Cause, Content, Outcome, Part};

use super::stream::{Next, Stream};
use crate::{
    backend::Context,
    pipeline::{self, Admitted, Inbound, Transport, inner::InnerCall, refusal::shortened},
};

const MAX_CALLS: usize = 1000;
const MAX_PAGES: usize = 1000;
const MAX_OPEN_STREAMS: usize = 8;

/// `Err` ends the query. Its program can catch only the error within a [`Reply`].
type Answer = Result<Reply, Box<Outcome>>;

pub struct Calls<'a> {
    /// The caller, under the newest configuration.
    admitted: Admitted,
    context: Context<'a>,
    /// The streams that have not ended, each with its tool's name.
    streams: HashMap<u32, (String, Stream<'a>)>,
    calls: usize,
    pages: usize,
    pub notices: Notices,
}

pub fn stopped(cause: Cause, why: impl Display) -> Outcome {
    Outcome::error(cause, format!("The query was stopped: {why}."))
}

impl<'a> Calls<'a> {
    pub fn new(admitted: &Admitted, context: Context<'a>) -> Self {
        let (streams, calls, pages, notices) = Default::default();
        Self { admitted: admitted.clone(), context, streams, calls, pages, notices }
    }

    /// Moves on to the newest configuration, so that a revocation also stops a query that is under way.
    pub async fn readmit(&mut self) -> Result<(), Box<Outcome>> {
        let Inbound { pipeline, transport, headers, .. } = &*self.admitted.inbound;
        let newest = pipeline.newest.lock().upgrade();
        // A sign-in can end with no reload.
        let is_unchanged =
            newest.as_ref().is_some_and(|it| Arc::ptr_eq(it, pipeline) && it.authenticator.people.is_none());
        // Whoever started the process has no credential to lose.
        if !matches!(transport, Transport::Http(_)) || is_unchanged {
            return Ok(());
        }
        let revoked = || stopped(Cause::Withheld, "this caller's access has changed");
        let inbound = Inbound::new(newest.ok_or_else(revoked)?, *transport, headers.clone());
        let admitted = pipeline::admit(&inbound).await.ok().filter(|it| it.caller == self.admitted.caller);
        self.admitted = admitted.ok_or_else(revoked)?;
        Ok(())
    }

    pub async fn call(&mut self, tool: &str, arguments: &str) -> Answer {
        let outcome = self.prepare(tool, arguments)?.run(Audience::Query).await;
        // In a loop, only the arguments tell which call failed.
        Ok(self
            .reply(tool, outcome)?
            .map_err(|why| format!("{why}\nIts arguments were {}", shortened(arguments))))
    }

    pub async fn open(&mut self, id: u32, tool: String, arguments: &str) -> Answer {
        if self.streams.len() == MAX_OPEN_STREAMS {
            return Err(stopped(
                Cause::TooLarge,
                format_args!("it reads more than {MAX_OPEN_STREAMS} lists at once"),
            )
            .into());
        }
        let call = self.prepare(&tool, arguments)?;
        let stream = Stream::new(|sink| Box::pin(async move { call.run(Audience::Records(&sink)).await }));
        self.streams.insert(id, (tool, stream));
        self.next(id).await
    }

    pub async fn next(&mut self, id: u32) -> Answer {
        let Some((tool, mut stream)) = self.streams.remove(&id) else { return Ok(Ok(None)) };
        let has_begun = stream.has_begun();
        let mut part = match stream.next().await {
            Next::Part(part) => part,
            // The result of a call that sent no part is its only part.
            Next::End(outcome) => return Ok(self.reply(&tool, outcome)?.map(|it| it.filter(|_| !has_begun))),
        };
        self.pages += usize::from(part.begins_a_page());
        if self.pages > MAX_PAGES {
            let why =
                format_args!("it read more than {MAX_PAGES} pages. Ask for larger pages, or filter the list");
            return Err(stopped(Cause::TooLarge, why).into());
        }
        self.notices.add(&tool, std::mem::take(&mut part.notices));
        self.streams.insert(id, (tool, stream));
        Ok(Ok(Some(part)))
    }

    pub async fn close(&mut self, id: u32) -> Answer {
        if let Some((_, stream)) = self.streams.remove(&id) {
            stream.close().await;
        }
        Ok(Ok(None))
    }

    fn prepare(&mut self, tool: &str, arguments: &str) -> Result<InnerCall<'a>, Box<Outcome>> {
        self.calls += 1;
        if self.calls > MAX_CALLS {
            return Err(stopped(Cause::TooLarge, format_args!("it made more than {MAX_CALLS} calls")).into());
        }
        let invalid =
            |why| stopped(Cause::InvalidArguments, format_args!("it called {}, and {why}", shortened(tool)));
        let arguments = inner_arguments(arguments).map_err(invalid)?;
        Ok(InnerCall::new(self.admitted.clone(), self.context, tool, arguments))
    }

    fn reply(&mut self, tool: &str, mut outcome: Outcome) -> Answer {
        // A dry run can show only the first request, and only the client can sign in again.
        if (self.context.is_dry_run && !outcome.is_error()) || outcome.summary.step_up.is_some() {
            return Err(outcome.into());
        }
        let (tool, notices) = (shortened(tool), std::mem::take(&mut outcome.summary.notices));
        Ok(match outcome.into_value().map_err(|failure| failure.content) {
            Ok(json) => {
                self.notices.add(&tool, notices);
                Ok(Some(Part::whole(json)))
            }
            Err(content) => {
                let message = if let Content::Text { text, .. } = content { text } else { String::new() };
                Err(notices.iter().fold(format!("{tool}: {message}"), |all, it| format!("{all} {}", it.text)))
            }
        })
    }
}
