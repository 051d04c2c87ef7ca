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
    more::More,
    pagination::Advice,
    response::{Cause, Fetched, Outcome, Reply, Scope, Unshown, Write},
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
        let (unbuilt, built) = (args, self.build(args, None, evaluator).await?);
        let Built { request, args, has_hidden_values, start } = built;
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
            host.observe(&|| self.shaping.decoded(&reply));
            let (Some(screen), true, status) = (host.screen(), how.is_read, reply.status) else {
                return Ok(reply);
            };
            let screened = self.shaping.screen(reply, self.pagination.is_some(), screen, given, &evaluator);
            Box::pin(screened).await.map_err(|unshown| SendError::from(unshown.into_error(status)))
        };
        let mut fetched = if let Some(pagination) = &self.pagination {
            let advice = self.advice(pagination.first_page(self.url(&request.target)?, start), evaluator);
            let request = &request;
            let page = |url: Url, held: usize| async move {
                host.hold(usage.held.load(Relaxed) + held)?;
                let request = match pagination.position(&url) {
                    Some(position) => self.build(unbuilt, Some(&position), evaluator).await?.request,
                    None => pagination.page_request(request, &url).map_err(|error| *error)?,
                };
                send(request).await.map_err(ending)
            };
            Box::pin(pagination.collect(&self.shaping, &advice, &args, &evaluator, host.max_bytes(), page))
                .await
        } else {
            let target = request.target.clone();
            let reply = send(request).await?;
            let (mut fetched, more) = match host.screen().filter(|_| !how.is_read) {
                Some(screen) => Box::pin(self.screen_write(reply, screen, given, &args, evaluator)).await,
                None => self.shape(&reply, &args, evaluator).await,
            };
            if more != More::default() && !fetched.outcome.is_error() {
                let advice = self.advice(self.url(&target)?, evaluator);
                fetched.outcome.summary.notices.extend(advice.on_single_page(&more));
            }
            fetched
        };
        // An error often quotes the rejected value without its field name, so masking would miss it.
        if has_hidden_values && host.screen().is_some() {
            fetched.outcome = fetched.outcome.without_details();
        }
        Ok(fetched)
    }

    fn url(&self, target: &str) -> Result<Url, SendError> {
        let invalid =
            |error| Outcome::error(Cause::BadRequest, format!("The request's URL is invalid: {error}."));
        Url::parse(&format!("{}{target}", self.origin)).map_err(|error| invalid(error).into())
    }

    fn advice(&self, first: Url, evaluator: Evaluator<'_>) -> Advice<'_> {
        let is_step = evaluator.args.is_some();
        Advice {
            first,
            arguments: (!is_step).then(|| self.input.arguments()),
            may_repeat: self.may_repeat,
            is_one_of_many: evaluator.bindings.item.is_some(),
        }
    }

    async fn shape(&self, reply: &Reply, args: &Arguments, evaluator: Evaluator<'_>) -> (Fetched, More) {
        let (outcome, more) = self.shaping.shape_page(&Scope { reply, args, evaluator: &evaluator }).await;
        let mut fetched = Fetched { records: reply.records(), ..outcome.into() };
        if !self.shaping.is_step_value || fetched.outcome.is_error() {
            return (fetched, more);
        }
        let intact = reply.intact();
        if let Some(evaluator) = evaluator.revealing(intact.is_some()) {
            let real = Box::pin(self.shaping.shape(intact.as_ref().unwrap_or(reply), args, &evaluator)).await;
            if real.is_error() {
                return (real.without_details().into(), more);
            }
            fetched.intact = real.into_json();
        }
        (Fetched { head: reply.head(), ..fetched }, more)
    }

    /// Filters a write's response. Success is judged on the unfiltered response, so no rule can change it.
    async fn screen_write(
        &self,
        reply: Reply,
        screen: &Screen<'_>,
        given: &Map<String, Value>,
        args: &Arguments,
        evaluator: Evaluator<'_>,
    ) -> (Fetched, More) {
        let real = self.shaping.shape(&reply, args, &evaluator.revealing(true).unwrap_or(evaluator)).await;
        let (status, head) = (reply.status, reply.head());
        let (mut fetched, more) = match self.shaping.screen(reply, false, screen, given, &evaluator).await {
            Ok(reply) => self.shape(&reply, args, evaluator).await,
            Err(Unshown::Withheld(why)) if !real.is_error() => {
                let outcome = self.shaping.withheld_write(real.summary.clone(), &why);
                let fetched =
                    Fetched { head, intact: real.into_json(), withheld: Some(why), ..outcome.into() };
                return (fetched, More::default());
            }
            Err(unshown) => (unshown.into_error(status).into(), More::default()),
        };
        match (real.is_error(), fetched.outcome.is_error()) {
            (true, true) => fetched.outcome.summary = real.summary,
            (true, false) => fetched = real.without_details().into(),
            (false, _) => fetched.outcome.summary.write = real.summary.write,
        }
        (fetched, more)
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
