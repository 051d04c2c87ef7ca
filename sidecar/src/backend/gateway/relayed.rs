//! Forwards a request for a tool, prompt or resource to the member that owns it.

use std::{borrow::Cow, sync::Arc};

use async_trait::async_trait;
use http::HeaderName;
use outrigger_catalog::{
    gateway::{Item, Offer, names},
    mcp::{List, McpRequest},
    relay::{audience, listing::Resource, summary},
};
use outrigger_crds::UnknownArguments;
use outrigger_people::AccountState;
use outrigger_policy::{Caller, FieldNames, Kind, Subject, Writes};
use outrigger_rest::{Audience, Cause, Outcome, Write};
use serde_json::{Value, json};

use super::{Gateway, Member, link::describe, lists::may_read, methods::LogLevel};
use crate::backend::{
    Context, Guarded, GuardedWrite, Invalid, Output, Proof, Target,
    mcp::{Error, Forward, UNLISTED, UpstreamSession, tool_subject},
};

pub struct Relayed<'a> {
    gateway: &'a Gateway,
    member: &'a Member,
    kind: Kind,
    /// The name or URI, as the caller gave it.
    asked: String,
    /// Present if a resource is asked for.
    address: Option<Address>,
    /// The member's lists, or `None` while they are not available.
    offer: Option<Arc<Offer>>,
    item: Option<Arc<Item>>,
}

/// The forms of a resource's URI, which are the same whichever of them the caller used.
struct Address {
    own: String,
    full: String,
    app_alias: Option<String>,
}

impl<'a> Relayed<'a> {
    pub fn find(gateway: &'a Gateway, kind: Kind, asked: &str, caller: &Caller) -> Option<Self> {
        let list = match kind {
            Kind::Tool => List::Tools,
            Kind::Prompt => List::Prompts,
            Kind::Resource => return Self::find_resource(gateway, asked),
        };
        let member = gateway.members.get(names::prefix_of(asked)?)?;
        let offer = member.monitor.offer();
        let item = offer.as_ref().and_then(|offer| offer[list].get(asked));
        let item = item.filter(|item| kind != Kind::Tool || member.filter.shows(&item.own_name)).cloned();
        // If a member is down or its list fails, granted callers are told why.
        let is_known = offer.as_ref().is_some_and(|offer| offer[list].is_whole);
        let may_exist = item.is_some() || (!is_known && caller.may(kind, asked));
        may_exist.then(|| Self { gateway, member, kind, asked: asked.into(), address: None, offer, item })
    }

    /// Any URI of a member may exist, since a result or a tool may name an unlisted resource.
    fn find_resource(gateway: &'a Gateway, asked: &str) -> Option<Self> {
        let (prefix, own) = names::split_uri(asked)?;
        let member = gateway.members.get(prefix)?;
        let (full, app_alias) = (names::full_uri(prefix, &own), names::app_alias(prefix, &own));
        let (address, offer) = (Some(Address { own: own.into(), full, app_alias }), member.monitor.offer());
        Some(Self { gateway, member, kind: Kind::Resource, asked: asked.into(), address, offer, item: None })
    }

    fn resource(&self) -> Option<Resource<'_>> {
        let address = self.address.as_ref()?;
        self.offer.as_ref()?.uris().find(&address.full)
    }

    fn own_name(&self) -> Option<&str> {
        self.address.as_ref().map(|it| it.own.as_str()).or_else(|| Some(&self.item.as_ref()?.own_name))
    }

    fn rename(&self, request: &mut McpRequest, name: &str) {
        let is_reference = request.method() == "completion/complete";
        let params = request.params_mut();
        let holder = if is_reference { &mut params["ref"] } else { params };
        holder[if self.kind == Kind::Resource { "uri" } else { "name" }] = name.into();
    }

    async fn send(
        &self,
        request: &mut McpRequest,
        account: &AccountState,
        context: Context<'_>,
    ) -> Result<Output, Error> {
        let mut endpoint = self.member.endpoint_for(context)?;
        if let AccountState::Sealed(sealed) = account
            && let Ok(sealed) = sealed.parse()
        {
            endpoint.headers.insert(HeaderName::from_static(outrigger_account::HEADER), sealed);
        }
        if let Some(tool) = &self.item {
            endpoint.headers.extend(tool.mirrored.headers(&request.params()["arguments"]));
        }
        endpoint.headers.extend(context.write.into_iter().flat_map(GuardedWrite::headers));
        let session =
            UpstreamSession::modern(&endpoint, context.session.map_or(&Value::Null, |it| &it.hello));
        *session.log_level.lock() = context.session.and_then(|it| *it.extension(LogLevel::default).0.lock());
        // An outline must be made of the whole result, and after the gateway's rules have filtered it.
        let outlines =
            self.gateway.catalog.has_query() && self.kind == Kind::Tool && !context.audience.is_query();
        audience::state(request, if outlines { Audience::Gateway } else { context.audience });
        let forward = Forward::to(endpoint, session.into(), context);
        tokio::select! {
            biased;
            output = forward.send(request, forward.options(request.is_read(), None)) => output,
            () = self.member.monitor.wait_until_hung() => Err(Error::Unanswered),
        }
    }

    fn failure(&self, cause: Cause, why: &str, may_have_run: bool) -> Output {
        let member = &self.member.monitor.link.member;
        let advice = if may_have_run { "" } else { " Nothing was done." };
        let message = format!("The call to the member {member} failed: {why}.{advice}");
        Output::failed_write(cause, message, may_have_run)
    }
}

#[async_trait]
impl Target for Relayed<'_> {
    fn label(&self) -> &str {
        let listed = self.item.as_ref().map(|item| item.name.as_str());
        listed.or_else(|| Some(self.resource()?.name)).unwrap_or(UNLISTED)
    }

    fn is_granted(&self, caller: &Caller) -> bool {
        match &self.address {
            Some(address) => may_read(caller, &address.full, self.resource()),
            None => caller.may(self.kind, &self.asked),
        }
    }

    fn subject<'a>(&'a self, request: &'a McpRequest, caller: &Caller) -> Option<Subject<'a>> {
        Some(match &self.address {
            Some(Address { full, app_alias, .. }) => {
                let listed = self.offer.as_ref().map(|offer| offer.uris().subject(full));
                let subject = listed.unwrap_or_else(|| Subject::resource(full, None, None));
                Subject { uri: subject.uri.map(|uri| uri.with_alias(app_alias.as_deref())), ..subject }
            }
            None if self.kind == Kind::Prompt => Subject::prompt(&self.asked, request.arguments()),
            None => {
                let checker = self.item.as_ref().filter(|_| caller.has_rules()).and_then(|it| it.checker());
                tool_subject(&self.asked, request, checker, self.item.as_ref().map(|it| it.writes))
            }
        })
    }

    fn has_wrapped_schema(&self) -> bool {
        self.item.as_ref().is_some_and(|tool| tool.has_wrapped_schema)
    }

    fn once(&self) -> Option<Guarded<'_>> {
        let (once, timeout) = (self.item.as_ref()?.once.as_ref()?, self.gateway.catalog.upstream.timeout);
        Some(Guarded {
            once,
            timeout,
            is_deduplicated: false,
            has_one_write: false,
            has_output_schema: false,
        })
    }

    fn masked_by_member(&self) -> Option<Cow<'_, FieldNames>> {
        let masked = self.offer.as_ref().map(|offer| Cow::Borrowed(&offer.masked));
        masked.or_else(|| Some(Cow::Owned(FieldNames::all())))
    }

    fn input_schema(&self) -> Value {
        self.item.as_ref().map(|tool| tool.definition()["inputSchema"].take()).unwrap_or_default()
    }

    /// The member validates too, but the gateway's rules must see the arguments as the member will read them.
    async fn validate(&mut self, request: &mut McpRequest, context: Context<'_>) -> Result<(), Invalid> {
        let Some(tool) = self.item.as_ref().filter(|_| self.kind == Kind::Tool) else { return Ok(()) };
        context.check_mirrored(&tool.mirrored, request)?;
        let sent = request.params().get("arguments").filter(|it| it.is_object());
        let Some(sent) = sent.filter(|_| context.caller.has_rules()) else { return Ok(()) };
        let accepted =
            tool.checker().map_or(Ok(None), |checker| checker.accept(sent, UnknownArguments::Refuse));
        if let Some(converted) = accepted? {
            request.params_mut()["arguments"] = converted;
        }
        Ok(())
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        let monitor = &self.member.monitor;
        let why = monitor.why_unavailable().await;
        let Some(own_name) = self.own_name().filter(|_| why.is_none() && self.offer.is_some()) else {
            let why = why.or_else(|| monitor.status().failure);
            let why = why.as_deref().unwrap_or("its lists have yet to arrive, so try again");
            return self.failure(Cause::MemberDown, why, false);
        };
        if request.method() == "resources/subscribe" {
            let Some(session) = context.session else { return Output::needs_a_session() };
            return session.subscribe(&self.asked).map_or_else(Output::Error, |()| Output::empty());
        }
        if context.is_dry_run {
            let call = json!({"member": monitor.link.member, "name": own_name, "arguments": request.params()["arguments"]});
            return Output::Outcome(Outcome::text(call.to_string(), "application/json"));
        }
        let Some(_slot) = monitor.calls.take(context.caller.id()) else {
            let why = "it has all the calls in flight that one member may have";
            return self.failure(Cause::Overloaded, why, false);
        };
        let account = match self.gateway.account(self.member, context.caller).await {
            Ok(account) => account,
            Err(failure) => return Output::Outcome(failure.with_write(Some(Write::NotSent))),
        };
        self.rename(request, own_name);
        let output = self.send(request, &account, context).await;
        self.rename(request, &self.asked);
        match output {
            Ok(Output::Relayed(mut answer))
                if let Some(cause @ (Cause::NoAccount | Cause::AccountRefused)) = summary::cause(&answer) =>
            {
                let write = summary::take_from_member(&mut answer, Writes::No).write;
                let asking = self.gateway.ask_for_account(self.member, context.caller, cause, &account);
                Output::Outcome(Box::pin(asking).await.with_write(write))
            }
            Ok(Output::Relayed(mut answer)) => {
                names::prefix_uris(&self.member.spec.prefix, &mut answer);
                Output::Relayed(answer)
            }
            Ok(other) => other,
            Err(Error::Stopped(outcome)) => Output::Outcome(*outcome),
            Err(error) => self.failure(error.cause(), &describe(&error), error.may_have_arrived()),
        }
    }
}
