//! Carries out one tool call or resource read: build the request, send it, shape the answer.

mod cache;

use std::time::SystemTime;

use http::{HeaderMap, HeaderName};
use outrigger_catalog::{
    operation::Operation,
    redact::Redacting,
    request::Outgoing,
    response::{Outcome, Reply},
    tool::Arguments,
};
use parking_lot::Mutex;
use url::{Position, Url};

pub use self::cache::Cache;
use crate::{
    body, client,
    offer::Offer,
    sandbox::Sandbox,
    upstream::{self, Terms},
};

pub struct Call<'a> {
    pub offer: &'a Offer,
    pub sandbox: &'a Sandbox,
    /// What tells this call from others with the same arguments: the tool's name, or the resource's URI.
    pub name: &'a str,
    pub operation: &'a Operation,
    pub arguments: &'a Arguments,
    /// The caller's headers, of which only `forwardHeaders` go on.
    pub caller_headers: &'a HeaderMap,
    /// The request id and trace context.
    pub correlation: &'a [(HeaderName, http::HeaderValue)],
}

impl Call<'_> {
    pub async fn run(&self) -> Outcome {
        let cache = &self.offer.cache;
        match self.operation.cache_ttl {
            Some(ttl) => {
                let key = cache.key(self.name, self.arguments, self.forwarded());
                Box::pin(cache.get_or_run(key, ttl, async { Box::pin(self.run_uncached()).await })).await
            }
            None => {
                let _clears_cache = (!self.operation.is_read).then(|| cache.write());
                self.run_uncached().await
            }
        }
    }

    pub async fn run_uncached(&self) -> Outcome {
        let mut outcome = self.try_run().await.unwrap_or_else(|failed| failed);
        self.offer.upstream.redactor().outcome(&mut outcome);
        outcome.cut(self.offer.catalog.limits.result_bytes)
    }

    /// The request, short of the connection's own headers and credentials.
    pub async fn request(&self) -> Result<Outgoing, Outcome> {
        let Operation { request, input, .. } = self.operation;
        let built = request.build(input, self.arguments, self.sandbox).await;
        let mut request = built.map_err(|error| Outcome::error(error.to_string()))?;
        let mut added = HeaderMap::new();
        for (name, value) in self.forwarded().filter(|(name, _)| !request.headers.contains_key(*name)) {
            added.append(name, value.clone());
        }
        request.headers.extend(added);
        for (name, value) in self.correlation {
            request.headers.entry(name).or_insert_with(|| value.clone());
        }
        Ok(request)
    }

    fn forwarded(&self) -> impl Iterator<Item = (&HeaderName, &http::HeaderValue)> {
        self.offer.upstream.forwarded(self.caller_headers)
    }

    async fn try_run(&self) -> Result<Outcome, Outcome> {
        let Operation { shaping, pagination, is_read, timeout, .. } = self.operation;
        let max_bytes = self.offer.catalog.limits.response_bytes;
        let terms = Terms::starting_now(*is_read, max_bytes, *timeout);
        let request = self.request().await?;
        let evaluator = &Redacting { evaluator: self.sandbox, redactor: || self.offer.upstream.redactor() };
        if let Some(pagination) = pagination {
            let origin = &self.offer.upstream.settings.url[..Position::BeforePath];
            let first = Url::parse(&format!("{origin}{}", request.target));
            let first =
                first.map_err(|error| Outcome::error(format!("The request's URL is invalid: {error}.")))?;
            let memory = Mutex::new(body::Share::default());
            let page = |url: Url, held: usize| {
                let room = memory.lock().resize(held).map_err(client::Error::Body);
                let target = url[Position::BeforePath..Position::AfterQuery].to_owned();
                let request = Outgoing { target, ..request.clone() };
                async move {
                    room.map_err(|error| self.failed(&error.into()))?;
                    self.send(&request, terms).await
                }
            };
            return Ok(Box::pin(pagination.collect(
                shaping,
                first,
                self.arguments,
                evaluator,
                max_bytes,
                page,
            ))
            .await);
        }
        let reply = self.send(&request, terms).await?;
        let wait = upstream::retry_after(&reply, SystemTime::now()).filter(|_| !reply.status.is_success());
        let mut outcome = shaping.shape(reply, self.arguments, evaluator).await;
        outcome.notes.extend(wait.map(|wait| format!("The upstream asks to wait {} s.", wait.as_secs())));
        Ok(outcome)
    }

    async fn send(&self, request: &Outgoing, terms: Terms) -> Result<Reply, Outcome> {
        self.offer.upstream.exchange(request, terms).await.map_err(|error| self.failed(&error))
    }

    fn failed(&self, error: &upstream::Error) -> Outcome {
        let advice = match error {
            _ if !self.operation.is_read && error.may_have_arrived() => {
                " The change may have been made: check before you try again."
            }
            upstream::Error::Http(client::Error::Body(body::Error::TooLarge(_))) => {
                " Narrow the call with a filter or a smaller page."
            }
            _ => "",
        };
        Outcome::error(format!("The call to the upstream failed: {error}.{advice}"))
    }
}
