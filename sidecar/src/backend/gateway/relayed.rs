//! Forwards a request for a tool, prompt or resource to the member that owns it.

use std::{borrow::Cow, sync::Arc};

use async_trait::async_trait;
use outrigger_catalog::{
    gateway::{Item, Offer, names},
    mcp::McpRequest,
    relay::listing::Resource,
};
use outrigger_crds::UnknownArguments;
use outrigger_policy::{Caller, FieldNames, Kind, Subject};
use outrigger_rest::{Cause, Outcome};
use serde_json::{Value, json};

use super::{Gateway, Member, link::describe, methods::LogLevel};
use crate::backend::{
    Context, Invalid, Output, Proof, Target,
    mcp::{Error, Forward, UNLISTED, UpstreamSession, tool_subject},
};

pub struct Relayed<'a> {
    member: &'a Member,
    kind: Kind,
    /// The name or URI, as the caller gave it.
    asked: String,
    /// The member's lists, or `None` while they are not available.
    offer: Option<Arc<Offer>>,
    item: Option<Arc<Item>>,
}

impl<'a> Relayed<'a> {
    pub fn find(gateway: &'a Gateway, kind: Kind, asked: &str, caller: &Caller) -> Option<Self> {
        let prefix =
            if kind == Kind::Resource { names::split_uri(asked)?.0 } else { names::prefix_of(asked)? };
        let member = gateway.members.get(prefix)?;
        let offer = member.monitor.offer();
        let item = offer.as_ref().and_then(|offer| match kind {
            Kind::Tool => offer.tools.get(asked).filter(|tool| member.filter.shows(&tool.own_name)).cloned(),
            Kind::Prompt => offer.prompts.get(asked).cloned(),
            Kind::Resource => None,
        });
        // A result may link to an unlisted resource. If a member is down, granted callers are told why.
        let may_exist =
            item.is_some() || kind == Kind::Resource || (offer.is_none() && caller.may(kind, asked));
        may_exist.then(|| Self { member, kind, asked: asked.into(), offer, item })
    }

    fn resource(&self) -> Option<Resource<'_>> {
        self.offer.as_ref().filter(|_| self.kind == Kind::Resource)?.uris.find(&self.asked)
    }

    fn own_name(&self) -> Option<&str> {
        match self.kind {
            Kind::Resource => Some(names::split_uri(&self.asked)?.1),
            Kind::Tool | Kind::Prompt => Some(&self.item.as_ref()?.own_name),
        }
    }

    fn rename(&self, request: &mut McpRequest, name: &str) {
        let is_reference = request.method() == "completion/complete";
        let params = request.params_mut();
        let holder = if is_reference { &mut params["ref"] } else { params };
        holder[if self.kind == Kind::Resource { "uri" } else { "name" }] = name.into();
    }

    async fn send(&self, request: &mut McpRequest, context: Context<'_>) -> Result<Output, Error> {
        let endpoint = self.member.endpoint_for(context)?;
        let session =
            UpstreamSession::modern(&endpoint, context.session.map_or(&Value::Null, |it| &it.hello));
        *session.log_level.lock() = context.session.and_then(|it| *it.extension(LogLevel::default).0.lock());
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
        match self.kind {
            Kind::Resource => {
                caller.may_read(&self.asked, self.resource().into_iter().flat_map(|it| [it.name, it.uri]))
            }
            kind => caller.may(kind, &self.asked),
        }
    }

    fn subject<'a>(&'a self, request: &'a McpRequest, caller: &Caller) -> Option<Subject<'a>> {
        Some(match (self.kind, &self.offer) {
            (Kind::Resource, Some(offer)) => offer.uris.subject(&self.asked),
            (Kind::Resource, None) => Subject::resource(&self.asked, None, None),
            (Kind::Prompt, _) => Subject::prompt(&self.asked, request.arguments()),
            (Kind::Tool, _) => {
                let checker = self.item.as_ref().filter(|_| caller.has_rules()).and_then(|it| it.checker());
                tool_subject(&self.asked, request, checker, self.item.as_ref().map(|it| it.writes))
            }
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
        let tool = self.item.as_ref().filter(|_| self.kind == Kind::Tool && context.caller.has_rules());
        let (Some(tool), Some(sent)) = (tool, request.params().get("arguments").filter(|it| it.is_object()))
        else {
            return Ok(());
        };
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
            let why = why.as_deref().unwrap_or("it has only just come back, so try again");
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
        self.rename(request, own_name);
        let output = self.send(request, context).await;
        self.rename(request, &self.asked);
        match output {
            Ok(Output::Relayed(mut answer)) => {
                names::prefix_uris(&self.member.spec.prefix, &mut answer);
                Output::Relayed(answer)
            }
            Ok(other) => other,
            Err(error) => self.failure(error.cause(), &describe(&error), error.may_have_arrived()),
        }
    }
}
