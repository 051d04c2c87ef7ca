//! Handles every message except `tools/call`. Most are relayed; those specific to one era are translated.

use std::{borrow::Cow, sync::Arc, time::Duration};

use async_trait::async_trait;
use outrigger_catalog::{
    Catalog,
    gateway::state_window,
    mcp::{self, Era, List, McpRequest, code, era},
    relay::listing::Resources,
};
use outrigger_policy::{Caller, Kind, Subject};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Error, Mcp, UNLISTED, cached::Freshness, forward::Forward, responses::refusal, watch::Watched};
use crate::backend::{Context, Output, Proof, SessionState, Target};

const TELL_TIMEOUT: Duration = Duration::from_secs(30);

/// How long `resources/subscribe` waits for a modern upstream to acknowledge it on an open stream.
const SUBSCRIBE_PATIENCE: Duration = Duration::from_secs(5);

pub struct Method<'a>(Cow<'a, Mcp>, Named);

enum Named {
    Nothing,
    Resource { uri: String, listed: Option<Arc<Resources>> },
    Prompt { name: String, is_listed: bool },
}

impl<'a> Method<'a> {
    pub fn of_nothing(mcp: Cow<'a, Mcp>) -> Self {
        Self(mcp, Named::Nothing)
    }

    /// Looks the resource up in the upstream's list, since a grant may refer to it by its listed name.
    pub async fn of_resource(mcp: Cow<'a, Mcp>, caller: &Caller, uri: &str) -> Self {
        let mut listed = mcp.list_cache.resources(Freshness::Recent).await;
        let found = listed.as_ref().and_then(|all| all.find(uri));
        // Refetch before refusing, or if the resource is unknown: rules may use its listed name too.
        if !mcp.view(caller).may_read(uri, found) || (found.is_none() && caller.has_rules()) {
            listed = mcp.list_cache.resources(Freshness::Newest).await;
        }
        Self(mcp, Named::Resource { uri: uri.into(), listed })
    }

    pub async fn of_prompt(mcp: Cow<'a, Mcp>, caller: &Caller, name: &str) -> Self {
        let is_in =
            async |freshness| mcp.list_cache.prompts(freshness).await.is_some_and(|all| all.contains(name));
        let is_listed = caller.may(Kind::Prompt, name)
            && (is_in(Freshness::Recent).await || is_in(Freshness::Newest).await);
        Self(mcp, Named::Prompt { name: name.into(), is_listed })
    }
}

#[async_trait]
impl Target for Method<'_> {
    fn label(&self) -> &str {
        match &self.1 {
            Named::Resource { uri, listed: Some(all) } => all.find(uri).map_or(UNLISTED, |it| it.name),
            Named::Prompt { name, is_listed: true } => name,
            _ => UNLISTED,
        }
    }

    fn is_granted(&self, caller: &Caller) -> bool {
        match &self.1 {
            Named::Resource { uri, listed } => {
                self.0.view(caller).may_read(uri, listed.as_ref().and_then(|all| all.find(uri)))
            }
            Named::Prompt { name, .. } => caller.may(Kind::Prompt, name),
            Named::Nothing => false,
        }
    }

    fn subject<'a>(&'a self, request: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        match &self.1 {
            Named::Resource { uri, listed: Some(all) } => Some(all.subject(uri)),
            Named::Resource { uri, listed: None } => Some(Subject::resource(uri, None, None)),
            Named::Prompt { name, .. } => Some(Subject::prompt(name, request.arguments())),
            Named::Nothing => None,
        }
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        let mcp = &*self.0;
        if !request.wants_answer() {
            // MCP cannot report a lost notification or reply. The client's next request will see the error.
            if context.session.is_some() {
                timeout(TELL_TIMEOUT, tell(&Forward::new(mcp, context), request)).await.ok();
            }
            return Output::empty();
        }
        let forward = Forward::new(mcp, context);
        let output = match (request.method(), context.session) {
            ("initialize" | "server/discover", _) => describe(&forward, request, context.era).await,
            (method, _) if Era::Modern.has_method(method) => {
                let mut options = forward.options(request.is_read(), None);
                // One broken list must not open the circuit for the server's tools.
                options.trips_breaker = !request.is_list();
                forward.send(request, options).await
            }
            (_, Some(session)) => in_session(&forward, session, request).await,
            ("ping", None) => Ok(Output::empty()),
            (_, None) => Ok(Output::needs_a_session()),
        };
        warn_of_failed_list(mcp, request, &output);
        let mut output = output
            .unwrap_or_else(|error| Output::Outcome(error.outcome(format!("the upstream failed: {error}"))));
        if let Output::Relayed(answer) = &mut output
            && let Some(result) = answer.get_mut("result")
        {
            if matches!(request.method(), "initialize" | "server/discover") {
                let Catalog { instructions, lock, .. } = &*mcp.catalog;
                if instructions.is_none() {
                    mcp.list_cache.surveyor.read_instructions(result["instructions"].as_str());
                }
                if lock.is_some() {
                    era::anonymize(result);
                }
                let locked = lock.as_ref().and_then(|lock| lock.instructions.as_deref());
                era::introduce(result, context.era, instructions.as_deref().or(locked));
            }
            mcp.list_cache.compare(request.method(), result);
            if request.method() == "tools/list" {
                // A single page cannot show which tools are new or gone, so fetch the whole list.
                let list_cache = mcp.list_cache.clone();
                let fetched = tokio::spawn(async move { list_cache.tools(Freshness::Recent).await });
                if mcp.catalog.filter.lost_tool(|_| false).is_some() {
                    fetched.await.ok();
                }
                mcp.list_cache.surveyor.admit_page(result);
            }
            mcp.view(context.caller).narrow(request.method(), result);
            if let (Some(Value::Array(tools)), Some(_)) = (result.get_mut("tools"), context.caller.gateway())
            {
                for tool in tools.iter_mut().filter(|it| it.is_object()) {
                    state_window(tool, tool["name"].as_str().and_then(|name| mcp.catalog.filter.once(name)));
                }
            }
        }
        output
    }
}

/// Notes that a list failed for a client, since the sidecar reads only the tools without being asked. A later
/// page does not count, as the client's cursor may be at fault.
fn warn_of_failed_list(mcp: &Mcp, request: &McpRequest, output: &Result<Output, Error>) {
    let list = List::of_method(request.method()).filter(|list| *list != List::Tools);
    let Some(list) = list.filter(|_| request.params()["cursor"].is_null()) else { return };
    let why = match output {
        Err(error) => error.to_string(),
        Ok(Output::Relayed(answer)) => match answer.get("error") {
            Some(error) if error["code"] != code::METHOD_NOT_FOUND => {
                refusal(error, list.method()).to_string()
            }
            _ => return,
        },
        Ok(_) => return,
    };
    mcp.list_cache.warnings.set(list, &mcp.list_cache.endpoint.upstream.redactor().display(why));
}

/// Forwards a client's notification, or its answer to a question.
async fn tell(Forward { endpoint, session, .. }: &Forward<'_>, message: &McpRequest) -> Result<(), Error> {
    let handshake = session.ready(endpoint).await?;
    // `ready` has already sent `initialized`, and a modern upstream takes no such messages.
    if handshake.era == Era::Modern || message.method() == "notifications/initialized" {
        return Ok(());
    }
    handshake.tell(endpoint, message.as_value().clone()).await
}

/// Answers `initialize` or `server/discover`, translating if the upstream supports only the other method.
async fn describe(forward: &Forward<'_>, request: &mut McpRequest, client: Era) -> Result<Output, Error> {
    let options = forward.options(true, None);
    let handshake = forward.attempt(options, || forward.session.handshake(&forward.endpoint)).await?;
    let description = &handshake.description;
    let mut answer = mcp::result(match (client, handshake.era) {
        (Era::Legacy, Era::Legacy) => description.clone(),
        (Era::Legacy, Era::Modern) => era::welcome(description, request.params()),
        (Era::Modern, Era::Legacy) => era::discovery(description),
        (Era::Modern, Era::Modern) => return forward.send(request, options).await,
    });
    era::inbound(&mut answer, request, client);
    Ok(Output::Relayed(answer))
}

/// Handles a method that only legacy sessions have, and stores the subscription or log level that it sets.
async fn in_session(
    forward: &Forward<'_>,
    session: &SessionState,
    request: &mut McpRequest,
) -> Result<Output, Error> {
    let (options, uri) = (forward.options(true, None), request.name().unwrap_or_default().to_owned());
    if let ("resources/subscribe", Err(full)) = (request.method(), session.check_room(&uri)) {
        return Ok(Output::Error(full));
    }
    let level = era::log_level(&request.params()["level"]);
    let era = forward.attempt(options, || forward.session.handshake(&forward.endpoint)).await?.era;
    let output = match era {
        Era::Legacy => forward.send(request, options).await?,
        Era::Modern if request.method() == "logging/setLevel" && level.is_none() => {
            Output::unknown_log_level()
        }
        Era::Modern => Output::Relayed(mcp::result(json!({}))),
    };
    match request.method() {
        _ if !matches!(&output, Output::Relayed(answer) if answer["result"].is_object()) => {}
        "resources/subscribe" => match session.subscribe(&uri) {
            Ok(()) => {
                drop(timeout(SUBSCRIBE_PATIENCE, session.extension(Watched::default).includes(&uri)).await)
            }
            Err(full) => return Ok(Output::Error(full)),
        },
        "resources/unsubscribe" => session.unsubscribe(&uri),
        "logging/setLevel" => *forward.session.log_level.lock() = level,
        _ => {}
    }
    Ok(output)
}
