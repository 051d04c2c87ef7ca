//! Executes one exchange: builds and sends the request, then filters and shapes the response.

use std::sync::atomic::Ordering::Relaxed;

use outrigger_crds::Effect;
use outrigger_jq::Expression;
use outrigger_policy::Screen;
use serde_json::{Map, Value};
use url::{Position, Url};

use super::{
    Exchange, SendError, SendOptions,
    build::Built,
    host::Evaluator,
    records,
    sender::{MAX_REQUESTS, Sender, Usage},
};
use crate::{
    audience::Audience,
    input::Arguments,
    masking::Masking,
    more::More,
    pagination::{Advice, Extent, shortfall},
    response::{Cause, Fetched, Outcome, Reply, Scope, Unshown, Write},
};

const USE_RECORDS: &str = "call gives one page, and records gives all.";

impl Exchange {
    pub(super) async fn fetch(&self, args: &Arguments, evaluator: Evaluator<'_>, usage: &Usage) -> Fetched {
        let mut tried = self.try_fetch(args, evaluator, usage, false).await;
        if let Err(SendError::LoggedInAgain) = tried {
            tried = Box::pin(self.try_fetch(args, evaluator, usage, true)).await;
        }
        tried.unwrap_or_else(|unsent| {
            // The host sets the write status if it tried to send the request. Otherwise nothing was sent.
            let outcome = Outcome::from(unsent);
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
        let wanted = if let Audience::Records(sink) = host.audience() { Some(sink) } else { None };
        // A step's list is for the steps after it.
        let sink = wanted.filter(|_| evaluator.args.is_none());
        let how = SendOptions {
            is_read: self.effect == Effect::Read,
            follows_redirects: self.shaping.follows_redirects(),
            is_tied_to_session: self.builders().any(Expression::reads_cookies),
            has_credentials: self.builders().any(Expression::reads_credentials),
            is_repeat,
            is_export: sink.is_some() && self.pagination.is_none() && self.shaping.takes_slices(),
        };
        let sender = Sender { exchange: self, evaluator, usage, how, given };
        let mut fetched = if let Some(pagination) = &self.pagination {
            let advice = self.advice(pagination.first_page(self.url(&request.target)?, start), evaluator);
            let request = &request;
            let page = |url: Url, held: usize| async move {
                host.hold(usage.held.load(Relaxed) + held)?;
                let request = match pagination.position(&url) {
                    Some(position) => self.build(unbuilt, Some(&position), evaluator).await?.request,
                    None => pagination.page_request(request, &url).map_err(|error| *error)?,
                };
                sender.send(request).await.map_err(Outcome::from)
            };
            let extent = Extent {
                pages: wanted.map(|_| MAX_REQUESTS),
                bytes: host.max_bytes(),
                sink: sink.filter(|_| !self.shaping.needs_value()),
            };
            Box::pin(pagination.collect(&self.shaping, &advice, &args, &evaluator, extent, page)).await
        } else if let Some(sink) = sink {
            let advice = self.advice(self.url(&request.target)?, evaluator);
            Box::pin(records::stream(sender, request, &advice, &args, sink)).await?.into()
        } else {
            let target = request.target.clone();
            let reply = sender.send(request).await?;
            // Only a query is told of a bare total, since the last page has one too and a model knows its page.
            let count = host.audience().is_query().then(|| reply.count()).flatten();
            let (mut fetched, more) = match host.screen().filter(|_| !how.is_read) {
                Some(screen) => Box::pin(self.screen_write(reply, screen, given, &args, evaluator)).await,
                None => self.shape(&reply, &args, evaluator).await,
            };
            if more != More::default() && !fetched.outcome.is_error() {
                let advice = self.advice(self.url(&target)?, evaluator);
                let is_for_call = matches!(host.audience(), Audience::Query) && evaluator.args.is_none();
                let use_records = (is_for_call && more.next.is_some()).then(|| USE_RECORDS.into());
                let shortfall =
                    count.filter(|_| more.next.is_none()).and_then(|count| shortfall(&more, count));
                fetched
                    .outcome
                    .summary
                    .notices
                    .extend(advice.on_single_page(&more).chain(shortfall).chain(use_records));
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
        Url::parse(&format!("{}{target}", &self.base[..Position::BeforePath]))
            .map_err(|error| invalid(error).into())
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
