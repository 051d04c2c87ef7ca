//! Executes one exchange: builds and sends the request, then filters and shapes the response.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use outrigger_crds::Effect;
use outrigger_jq::Expression;
use outrigger_policy::Screen;
use serde_json::{Map, Value};
use url::Url;

use super::{Exchange, SendError, SendOptions, build::Built, host::Evaluator};
use crate::{
    input::Arguments,
    masking::Masking,
    response::{Cause, Fetched, Outcome, Reply, Unshown, Write},
};

/// The limit for one call, counting all steps, items, pages and polls.
const MAX_REQUESTS: usize = 1000;

/// What one call has used so far.
#[derive(Default)]
pub(super) struct Usage {
    requests: AtomicUsize,
    /// The total size of the step values, in bytes.
    pub held: AtomicUsize,
}

impl Exchange {
    pub(super) async fn fetch(&self, args: &Arguments, evaluator: Evaluator<'_>, usage: &Usage) -> Fetched {
        let mut tried = self.try_fetch(args, evaluator, usage, false).await;
        if let Err(SendError::LoggedInAgain) = tried {
            tried = Box::pin(self.try_fetch(args, evaluator, usage, true)).await;
        }
        tried.unwrap_or_else(|unsent| {
            // The host sets the write status if it tried to send the request. Otherwise nothing was sent.
            let outcome = ending(unsent);
            let write = outcome.summary.write.or((self.effect != Effect::Read).then_some(Write::NotSent));
            outcome.with_write(write).into()
        })
    }

    async fn try_fetch(
        &self,
        args: &Arguments,
        evaluator: Evaluator<'_>,
        usage: &Usage,
        is_repeat: bool,
    ) -> Result<Fetched, SendError> {
        let (host, given) = (evaluator.host, evaluator.args.unwrap_or(args));
        let Built { request, args, has_hidden_values } = self.build(args, evaluator).await?;
        let how = SendOptions {
            is_read: self.effect == Effect::Read,
            follows_redirects: self.shaping.follows_redirects(),
            is_tied_to_session: self.builders().any(Expression::reads_cookies),
            has_credentials: self.builders().any(Expression::reads_credentials),
            is_repeat,
        };
        let send = |request| async move {
            if usage.requests.fetch_add(1, Relaxed) >= MAX_REQUESTS {
                let message = format!("A call may make at most {MAX_REQUESTS} requests.");
                return Err(Outcome::error(Cause::TooLarge, message).into());
            }
            let reply = host.send(request, how).await?;
            let (Some(screen), true, status) = (host.screen(), how.is_read, reply.status) else {
                return Ok(reply);
            };
            let screened = self.shaping.screen(reply, self.pagination.is_some(), screen, given, &evaluator);
            Box::pin(screened).await.map_err(|unshown| SendError::from(unshown.into_error(status)))
        };
        let mut fetched = match (&self.pagination, host.screen()) {
            (None, Some(screen)) if !how.is_read => {
                Box::pin(self.screen_write(send(request).await?, screen, given, &args, evaluator)).await
            }
            (None, _) => self.shape(&send(request).await?, &args, evaluator).await,
            (Some((pagination, origin)), _) => {
                let first = Url::parse(&format!("{origin}{}", request.target)).map_err(|error| {
                    Outcome::error(Cause::BadRequest, format!("The request's URL is invalid: {error}."))
                })?;
                let first = pagination.first_page(&request, first);
                let page = |url: Url, held: usize| {
                    let request = pagination.page_request(&request, &url);
                    async move {
                        host.hold(usage.held.load(Relaxed) + held)?;
                        send(request.map_err(|error| *error)?).await.map_err(ending)
                    }
                };
                let pages =
                    pagination.collect(&self.shaping, first, &args, &evaluator, host.max_bytes(), page);
                Box::pin(pages).await
            }
        };
        // An error often quotes the rejected value without its field name, so masking would miss it.
        if has_hidden_values && host.screen().is_some() {
            fetched.outcome = fetched.outcome.without_details();
        }
        Ok(fetched)
    }

    async fn shape(&self, reply: &Reply, args: &Arguments, evaluator: Evaluator<'_>) -> Fetched {
        let outcome = self.shaping.shape(reply, args, &evaluator).await;
        let mut fetched = Fetched { records: reply.records(), ..outcome.into() };
        if !self.shaping.is_step_value || fetched.outcome.is_error() {
            return fetched;
        }
        let intact = reply.intact();
        if let Some(evaluator) = evaluator.revealing(intact.is_some()) {
            let real = Box::pin(self.shaping.shape(intact.as_ref().unwrap_or(reply), args, &evaluator)).await;
            if real.is_error() {
                return real.without_details().into();
            }
            fetched.intact = real.into_json();
        }
        Fetched { head: reply.head(), ..fetched }
    }

    /// Filters a write's response. Success is judged on the unfiltered response, so no rule can change it.
    async fn screen_write(
        &self,
        reply: Reply,
        screen: &Screen<'_>,
        given: &Map<String, Value>,
        args: &Arguments,
        evaluator: Evaluator<'_>,
    ) -> Fetched {
        let real = self.shaping.shape(&reply, args, &evaluator.revealing(true).unwrap_or(evaluator)).await;
        let (status, head) = (reply.status, reply.head());
        let mut fetched = match self.shaping.screen(reply, false, screen, given, &evaluator).await {
            Ok(reply) => self.shape(&reply, args, evaluator).await,
            Err(Unshown::Withheld(why)) if !real.is_error() => {
                let outcome = self.shaping.withheld_write(real.summary.clone(), &why);
                return Fetched { head, intact: real.into_json(), withheld: Some(why), ..outcome.into() };
            }
            Err(unshown) => unshown.into_error(status).into(),
        };
        match (real.is_error(), fetched.outcome.is_error()) {
            (true, true) => fetched.outcome.summary = real.summary,
            (true, false) => fetched = real.without_details().into(),
            (false, _) => fetched.outcome.summary.write = real.summary.write,
        }
        fetched
    }
}

fn ending(unsent: SendError) -> Outcome {
    match unsent {
        SendError::Final(outcome) => *outcome,
        SendError::LoggedInAgain => {
            Outcome::error(Cause::Login, "The upstream's session ended meanwhile; try again.")
        }
    }
}
