//! Forwards a request to the upstream, and relays its questions, notifications and answer to the client.

use std::{pin::pin, sync::Arc, time::Duration};

use futures::future::try_join_all;
use http::StatusCode;
use outrigger_catalog::{
    mcp::{Era, McpRequest, era},
    relay::{audience, screen_notification, screen_question, screen_questions, summary},
};
use outrigger_formats::excerpt;
use outrigger_rest::{Audience, Cause};
use serde_json::{Map, Value};

use super::{
    Endpoint, Error, ListCache, Mcp, UpstreamSession,
    responses::{Incoming, Responses},
};
use crate::{
    backend::{Context, Output, keeping_alive},
    telemetry::AttemptStats,
    upstream::{self, Attempt, CallOptions},
};

/// How often a modern upstream may ask for more input within one request of a legacy client.
const MAX_ROUNDS: usize = 16;
const MAX_QUESTIONS: usize = 16;

pub struct Forward<'a> {
    /// The cache to invalidate when a list changes. `None` for a gateway member, which has a monitor.
    list_cache: Option<&'a ListCache>,
    context: Context<'a>,
    pub endpoint: Endpoint,
    pub session: Arc<UpstreamSession>,
}

/// An attempt that the upstream answered.
struct Answered<T>(T);

impl<T> Attempt for Answered<T> {
    fn status(&self) -> Result<StatusCode, &upstream::Error> {
        Ok(StatusCode::OK)
    }
}

impl<'a> Forward<'a> {
    pub fn new(mcp: &'a Mcp, context: Context<'a>) -> Self {
        let endpoint = mcp.list_cache.endpoint.on_behalf_of(context.headers);
        let session = mcp.session_for(context, &endpoint);
        Self { list_cache: Some(&mcp.list_cache), ..Self::to(endpoint, session, context) }
    }

    pub fn to(mut endpoint: Endpoint, session: Arc<UpstreamSession>, context: Context<'a>) -> Self {
        endpoint.headers.extend(context.correlation.iter().cloned());
        Self { list_cache: None, context, endpoint, session }
    }

    pub fn options(&self, is_read: bool, timeout: Option<Duration>) -> CallOptions {
        let timeout = timeout.unwrap_or(self.endpoint.upstream.settings.timeout);
        CallOptions::starting_now(is_read, self.endpoint.max_bytes, timeout)
    }

    /// Runs `work` within the deadline and the upstream's limits, and retries a read that fails transiently.
    pub async fn attempt<T, F>(&self, options: CallOptions, work: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let once = || async { options.once_sent().bound(work()).await?.map(Answered) };
        self.endpoint.upstream.retrying(options, once).await.map(|answered| answered.0)
    }

    pub async fn send(&self, request: &mut McpRequest, options: CallOptions) -> Result<Output, Error> {
        // Replace the caller's trace context in `_meta`, so that the upstream continues the sidecar's span.
        for (name, value) in self.context.correlation {
            if let (Some(_), Ok(value)) = (request.meta().get(name.as_str()), value.to_str()) {
                request.params_mut()["_meta"][name.as_str()] = value.into();
            }
        }
        keeping_alive(self.context.peer, pin!(self.send_with_input(request, options))).await
    }

    async fn send_with_input(&self, request: &mut McpRequest, options: CallOptions) -> Result<Output, Error> {
        for _ in 0..MAX_ROUNDS {
            let (mut answer, era) = self.attempt(options, || self.send_once(request)).await?;
            if era == self.context.era {
                return Ok(Output::Relayed(answer));
            }
            if era == Era::Legacy || !summary::is_question(&answer) {
                era::inbound(&mut answer, request, self.context.era);
                return Ok(Output::Relayed(answer));
            }
            // A call that asks for input has not run.
            self.context.write.inspect(|write| write.set_sent(false));
            // A member's own question, such as a confirmation, quotes only the caller and needs no filtering.
            if let Some(screen) =
                self.context.screen.filter(|_| self.list_cache.is_some() || !summary::is_own_words(&answer))
            {
                screen_questions(&mut answer, screen);
            }
            let required = &answer["result"];
            match options.bound(Box::pin(self.gather(&required["inputRequests"]))).await? {
                Ok(input) => request.resume(input, required.get("requestState").cloned()),
                Err(why) => return Ok(Output::failed_write(Cause::NotConfirmed, why, false)),
            }
        }
        Err(Error::Garbled("it never stops asking for input"))
    }

    async fn send_once(&self, request: &McpRequest) -> Result<(Value, Era), Error> {
        let mut attempt = AttemptStats::attempt(self.context.attempts);
        self.context.write.inspect(|write| write.set_sent(true));
        let answer = async {
            let responses = self.session.send(&self.endpoint, request).await?;
            attempt.status = Some(responses.status);
            self.answer_to(request, responses).await
        };
        answer.await.inspect_err(|error| attempt.status = error.answered().or(attempt.status))
    }

    async fn answer_to(&self, request: &McpRequest, mut responses: Responses) -> Result<(Value, Era), Error> {
        let Context { peer, era, screen, .. } = self.context;
        loop {
            match responses.next().await? {
                Incoming::Answer(answer) => return Ok((answer, responses.era)),
                Incoming::Question(mut question) if peer.can_be_asked() => {
                    screen.inspect(|screen| screen_question(&mut question, screen));
                    peer.forward(question).await
                }
                Incoming::Question(question) => responses.decline(&question).await?,
                Incoming::Notification(notification) if audience::is_part(&notification) => {
                    let part = audience::read_part(notification).filter(|_| self.list_cache.is_none());
                    let (Some(part), Audience::Records(sink)) = (part, self.context.audience) else {
                        return Err(Error::Garbled("it has a part of a list that was not asked for"));
                    };
                    sink.send(part).await.map_err(|outcome| Error::Stopped(outcome.into()))?;
                }
                Incoming::Notification(mut notification) => {
                    self.list_cache.inspect(|list_cache| list_cache.note(&notification));
                    if screen.is_some_and(|screen| !screen_notification(&mut notification, screen)) {
                        continue;
                    }
                    // A modern client gets log messages only if its request names a level.
                    if era == Era::Legacy
                        || notification["method"] != "notifications/message"
                        || era::meets_log_level(
                            &notification["params"]["level"],
                            &request.meta()[era::LOG_LEVEL],
                        )
                    {
                        peer.notify(notification).await;
                    }
                }
            }
        }
    }

    /// Asks a legacy client a modern upstream's `questions`, and collects the answers.
    async fn gather(&self, questions: &Value) -> Result<Option<Value>, String> {
        let questions = Vec::from_iter(questions.as_object().into_iter().flatten());
        if questions.len() > MAX_QUESTIONS {
            return Err(format!("The upstream asked more than {MAX_QUESTIONS} questions at once."));
        }
        let answers = try_join_all(questions.iter().map(|(_, question)| self.ask(question))).await?;
        let answers = Map::from_iter(questions.iter().map(|(key, _)| (*key).clone()).zip(answers));
        Ok((!answers.is_empty()).then(|| answers.into()))
    }

    async fn ask(&self, question: &Value) -> Result<Value, String> {
        let method =
            question["method"].as_str().ok_or("The upstream asked a question that has no method.")?;
        let needs = format!("The upstream needs {} from the client", excerpt(method, 80));
        if !self.context.peer.can_be_asked() {
            return Err(format!("{needs}, which must keep a session and accept streams."));
        }
        self.context.peer.ask(question.clone()).await.ok_or_else(|| format!("{needs}, which refused it."))
    }
}
