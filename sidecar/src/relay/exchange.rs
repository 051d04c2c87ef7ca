//! One message from a client: who may send it, and what becomes of it.

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, StatusCode};
use outrigger_catalog::{
    access::Kind,
    relay::{
        self, Need, Request, code,
        era::{self, Era},
    },
};
use rmcp::model::MetaObject;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    Error, Relay, SESSION_ID,
    channel::Channel,
    grants::view,
    line::Line,
    outlet::{self, Ending, Outlet},
    session::Session,
};
use crate::{
    admission::{Admitted, Refusal},
    server::{Response, Scope},
    telemetry::{self, Record, Subject},
    upstream::Terms,
};

const TELL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Exchange {
    pub relay: Arc<Relay>,
    pub admitted: Admitted,
    pub headers: HeaderMap,
    /// The client's era.
    pub era: Era,
    pub session: Option<Arc<Session>>,
    pub line: Line,
    pub outlet: Outlet,
}

impl Exchange {
    pub fn new(
        relay: &Arc<Relay>,
        admitted: Admitted,
        headers: &HeaderMap,
        era: Era,
        session: Option<Arc<Session>>,
    ) -> Self {
        let (line, outlet) = (Line::new(&admitted.offer, headers), Outlet::default());
        Self { relay: relay.clone(), admitted, headers: headers.clone(), era, session, line, outlet }
    }

    pub fn channel(&self) -> Arc<Channel> {
        match &self.session {
            Some(session) => session.channel.clone(),
            None => self.relay.channel_for(&self.admitted, &self.line),
        }
    }

    pub fn terms(&self, is_read: bool) -> Terms {
        Terms::starting_now(is_read, self.line.max_bytes, self.line.upstream.settings.timeout)
    }

    pub async fn initialize(&self, request: &Request) -> Response {
        let channel = Channel::new(request.params(), Era::Legacy, None);
        let agreement = match self.attempt(self.terms(true), || channel.agree(&self.line)).await {
            Ok(agreement) => agreement,
            Err(error) => return outlet::json(StatusCode::OK, self.failed(&error), request.id()),
        };
        let mut answer = relay::result(match agreement.era {
            Era::Legacy => agreement.description.clone(),
            Era::Modern => era::welcome(&agreement.description, &channel.hello),
        });
        self.present(request, &mut answer);
        let (session, owner) = (Session::new(channel), self.admitted.caller.clone());
        let mut response = outlet::json(StatusCode::OK, answer, request.id());
        response.headers_mut().insert(SESSION_ID, session.id.clone());
        if let Some((_, evicted)) = self.relay.sessions.opened(session.id.clone(), owner, session) {
            evicted.close();
        }
        response
    }

    /// Passes on a notification, or the answer to a question.
    pub async fn tell(&self, message: &Request) -> Result<(), Refusal> {
        if message.need() == Ok(Need::Everything) {
            self.admit_unknown(message)?;
        }
        if message.method() == "notifications/cancelled" {
            self.relay.cancellations.cancel(self.scope(), &message.params()["requestId"].to_string());
            return Ok(());
        }
        let is_answer = message.method().is_empty();
        let session = self.session.as_ref().filter(|it| !is_answer || it.is_for_upstream(message.as_value()));
        let Some(session) = session else { return Ok(()) };
        let tell = async {
            let agreement = session.channel.ready(&self.line).await?;
            // Getting ready has said this already, and a modern upstream has nothing to be told.
            if agreement.era == Era::Modern || message.method() == "notifications/initialized" {
                return Ok(());
            }
            agreement.tell(&self.line, message.as_value().clone()).await
        };
        // The protocol has no way to say that such a message was lost. The next request finds out why.
        timeout(TELL_TIMEOUT, tell).await.ok();
        Ok(())
    }

    pub async fn answer(&self, mut request: Request) -> Ending {
        if !self.era.has_method(request.method()) {
            return Ok(Some(relay::error(code::METHOD_NOT_FOUND, "this revision has no such method")));
        }
        if request.method() == "subscriptions/listen" {
            return Box::pin(self.listen(&request)).await;
        }
        view(&self.admitted).restrain(&mut request);
        let id = request.id().map(Value::to_string).unwrap_or_default();
        let call = self.relay.cancellations.register(self.scope(), &id);
        let closed = async {
            match &self.session {
                Some(session) => session.closed.cancelled().await,
                None => std::future::pending().await,
            }
        };
        let cancelled = || relay::error(code::CANCELLED, "cancelled");
        let mut answer = tokio::select! {
            biased;
            answer = self.dispatch(&mut request) => answer?,
            () = call.cancelled() => cancelled(),
            () = closed => cancelled(),
            refusal = self.revoked() => return Err(refusal),
        };
        self.present(&request, &mut answer);
        Ok(Some(answer))
    }

    async fn dispatch(&self, request: &mut Request) -> Result<Value, Refusal> {
        let (kind, name) = match request.need() {
            Ok(Need::One(Kind::Tool, name)) => {
                let name = name.to_owned();
                return self.call(request, &name).await;
            }
            Ok(Need::One(kind, name)) => (kind, name),
            Ok(Need::Nothing) => return Ok(Box::pin(self.pass(request)).await),
            Ok(Need::Everything) => {
                self.admit_unknown(request)?;
                return Ok(Box::pin(self.pass(request)).await);
            }
            Err(field) => return Ok(relay::error(code::INVALID_PARAMS, format!("{field} must be a string"))),
        };
        let label = self.authorize(&self.admitted, kind, name).await?;
        self.admitted.limit(&self.relay.sidecar.limiter)?;
        if !matches!(request.method(), "resources/read" | "prompts/get") {
            return Ok(Box::pin(self.pass(request)).await);
        }
        let mut line = self.line.clone();
        let mut record = self.record(Subject { kind, name: &label }, request, &mut line);
        request.params()["arguments"].as_object().inspect(|arguments| record.note_arguments(arguments));
        let answer = Box::pin(self.ask(&line, request, self.terms(true))).await;
        let answer = answer.unwrap_or_else(|error| self.failed(&error));
        record.end(ending(&answer));
        Ok(answer)
    }

    /// Answers a request that is no call, here if the upstream's era lacks its method.
    async fn pass(&self, request: &Request) -> Value {
        let answer = async {
            if Era::Legacy.has_method(request.method()) && Era::Modern.has_method(request.method()) {
                return self.ask(&self.line, request, self.terms(request.is_read())).await;
            }
            match (request.method(), &self.session) {
                ("server/discover", _) => self.discover(request).await,
                (_, Some(session)) => self.wish(session, request).await,
                ("ping", None) => Ok(relay::result(json!({}))),
                (_, None) => Ok(relay::error(code::INVALID_REQUEST, "this method needs a session")),
            }
        };
        answer.await.unwrap_or_else(|error| self.failed(&error))
    }

    async fn discover(&self, request: &Request) -> Result<Value, Error> {
        let (channel, terms) = (self.channel(), self.terms(true));
        let agreement = self.attempt(terms, || channel.agree(&self.line)).await?;
        if agreement.era == Era::Modern {
            return self.ask(&self.line, request, terms).await;
        }
        let mut answer = relay::result(era::discovery(&agreement.description));
        era::inbound(&mut answer, request, Era::Modern);
        Ok(answer)
    }

    /// Makes an answer fit for this caller.
    fn present(&self, request: &Request, answer: &mut Value) {
        let (offer, method) = (&self.admitted.offer, request.method());
        let Some(result) = answer.get_mut("result") else { return };
        if matches!(method, "initialize" | "server/discover") {
            era::introduce(result, self.era, offer.catalog.instructions.as_deref());
        }
        self.relay.sidecar.directory.compare(offer, method, result);
        view(&self.admitted).narrow(method, result);
    }

    /// Begins the record of a call, and has the upstream's trace continue it.
    pub fn record<'a>(&'a self, subject: Subject<'a>, request: &mut Request, line: &mut Line) -> Record<'a> {
        let meta = MetaObject(request.meta().as_object().cloned().unwrap_or_default());
        let record = self.relay.sidecar.telemetry.begin(&self.admitted, subject, &self.headers, &meta);
        for (name, value) in &record.correlation {
            line.headers.insert(name, value.clone());
            if let (true, Ok(value)) = (meta.contains_key(name.as_str()), value.to_str()) {
                request.params_mut()["_meta"][name.as_str()] = value.into();
            }
        }
        record
    }

    pub fn failed(&self, error: &Error) -> Value {
        relay::error(
            code::INTERNAL,
            self.line.upstream.redactor().display(format!("the upstream failed: {error}")),
        )
    }

    fn scope(&self) -> Scope<'_> {
        self.session.as_ref().map_or(Scope::Caller(&self.admitted), |session| Scope::Session(&session.id))
    }
}

pub fn ending(answer: &Value) -> telemetry::Ending {
    match &answer["result"] {
        result if result["resultType"] == "input_required" => telemetry::Ending::InputRequired,
        result => telemetry::Ending::of(!result.is_object() || result["isError"] == true),
    }
}
