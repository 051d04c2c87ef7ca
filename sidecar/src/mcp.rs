//! The MCP server that a REST connection appears as. `rmcp` speaks the protocol; this answers it.

pub mod confirm;
mod content;
mod listener;
mod lists;
mod polls;
mod resources;
mod tools;

use std::sync::{Arc, OnceLock};

use http::{HeaderMap, request::Parts};
use outrigger_catalog::access::{Caller, Kind};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, Extensions, Implementation, InitializeRequestParams,
        InitializeResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
        PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ServerCapabilities,
        ServerConfig, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams,
    },
    service::{NotificationContext, Peer, RequestContext, SubscriptionContext},
};
use tokio_util::task::AbortOnDropHandle;

use self::listener::{Listener, Sink};
pub use self::{
    confirm::Approvals,
    listener::{Interest, RECHECK, check_subscription},
    polls::Polls,
};
use crate::{
    admission::{Admitted, Refusal, Visit},
    server::Slot,
    state::Sidecar,
    telemetry::Subject,
};

/// One for each session, or for each request that has none.
pub struct Handler {
    sidecar: Arc<Sidecar>,
    /// Set on stdio, where whoever started the process is the caller and no front has admitted them.
    local: Option<(Arc<Caller>, Interest)>,
    listener: OnceLock<AbortOnDropHandle<()>>,
}

/// An admitted request, as it is carried to a handler in the request's extensions.
#[derive(Clone)]
pub struct Asked {
    pub admitted: Admitted,
    pub headers: HeaderMap,
    /// Present when the client can be told and asked things between requests.
    pub interest: Option<Interest>,
    /// Held until the work is done.
    pub _slot: Option<Arc<Slot>>,
}

type Context = RequestContext<RoleServer>;

impl Handler {
    pub fn new(sidecar: Arc<Sidecar>) -> Self {
        Self { sidecar, local: None, listener: OnceLock::new() }
    }

    pub fn local(sidecar: Arc<Sidecar>) -> Self {
        Self { local: Some((Arc::new(Caller::local()), Interest::default())), ..Self::new(sidecar) }
    }

    fn asked(&self, extensions: &mut Extensions, subject: Option<Subject<'_>>) -> Result<Asked, ErrorData> {
        if let Some((caller, interest)) = &self.local {
            let mut visit = Visit::new(self.sidecar.state(), &HeaderMap::new(), None);
            let limited = |admitted: Admitted| {
                subject.map_or(Ok(()), |_| admitted.limit(&self.sidecar.limiter)).map(|()| admitted)
            };
            let admitted = visit.admit_as(caller.clone()).and_then(limited);
            let admitted = admitted.map_err(|refusal| self.refuse(&visit, subject, &refusal))?;
            return Ok(Asked {
                admitted,
                headers: HeaderMap::new(),
                interest: Some(interest.clone()),
                _slot: None,
            });
        }
        let over_http =
            |Parts { headers, mut extensions, .. }| Some(Asked { headers, ..extensions.remove()? });
        let asked = extensions.remove().or_else(|| over_http(extensions.remove()?));
        asked.ok_or_else(|| ErrorData::internal_error("the request was never admitted", None))
    }

    fn refuse(&self, visit: &Visit, subject: Option<Subject<'_>>, refusal: &Refusal) -> ErrorData {
        self.sidecar.telemetry.refused(visit, subject, refusal);
        refusal.to_error()
    }

    fn listener(&self, interest: Interest, sink: Sink) -> Listener {
        Listener::new(
            self.sidecar.clone(),
            self.local.as_ref().map(|(caller, _)| caller.clone()),
            interest,
            sink,
        )
    }

    /// Starts to tell a session's client of changes, for as long as the session lasts.
    fn listen_in_session(&self, interest: &Interest, peer: &Peer<RoleServer>) {
        self.listener.get_or_init(|| {
            AbortOnDropHandle::new(tokio::spawn(
                self.listener(interest.clone(), Sink::Session(peer.clone())).run(),
            ))
        });
    }

    fn info(&self, can_notify: bool) -> ServerConfig {
        // There are no prompts, but an empty list suits the clients that ask regardless better than an error.
        let mut capabilities =
            ServerCapabilities::builder().enable_tools().enable_resources().enable_prompts().build();
        if let (Some(tools), Some(resources)) = (&mut capabilities.tools, &mut capabilities.resources) {
            (tools.list_changed, resources.list_changed) = (Some(can_notify), Some(can_notify));
            resources.subscribe = Some(can_notify);
        }
        let mut info = ServerConfig::new(capabilities);
        info.server_info = Implementation::new("outrigger", env!("CARGO_PKG_VERSION"));
        info.instructions =
            self.sidecar.state().offer.as_ref().and_then(|offer| offer.catalog.instructions.clone());
        info
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.info(true)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: Context,
    ) -> Result<InitializeResult, ErrorData> {
        let protocol_version = self.negotiate_initialize(&request)?.protocol_version;
        context.peer.set_peer_info(request);
        let has_session =
            self.local.is_some() || self.sidecar.state().offer.as_ref().is_some_and(|it| it.needs_sessions);
        Ok(self.info(has_session).with_protocol_version(protocol_version))
    }

    async fn on_initialized(&self, mut context: NotificationContext<RoleServer>) {
        let local = self.local.as_ref().map(|(_, interest)| interest.clone());
        if let Some(interest) = local.or_else(|| self.asked(&mut context.extensions, None).ok()?.interest) {
            self.listen_in_session(&interest, &context.peer);
        }
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        mut context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        lists::tools(&self.asked(&mut context.extensions, None)?.admitted, page.and_then(|page| page.cursor))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        mut context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let asked =
            self.asked(&mut context.extensions, Some(Subject { kind: Kind::Tool, name: &call.name }))?;
        until_cancelled(&context, Box::pin(self.call(&asked, call, &context))).await
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        mut context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        lists::resources(&self.asked(&mut context.extensions, None)?.admitted, false)
            .map(ListResourcesResult::with_all_items)
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        mut context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let asked = self.asked(&mut context.extensions, None)?;
        lists::resources(&asked.admitted, true).map(ListResourceTemplatesResult::with_all_items)
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        mut context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let asked =
            self.asked(&mut context.extensions, Some(Subject { kind: Kind::Resource, name: &read.uri }))?;
        until_cancelled(&context, Box::pin(self.read(&asked, &read.uri, &context))).await.map(Into::into)
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = requested.clone();
        accepted
            .resource_subscriptions
            .iter_mut()
            .for_each(|uris| uris.truncate(listener::MAX_SUBSCRIPTIONS));
        Some(accepted)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let asked = self.asked(&mut subscription.request_context().extensions.clone(), None)?;
        let interest = Interest::default();
        interest.renew(&asked.headers);
        for uri in subscription.accepted().resource_subscriptions.iter().flatten() {
            interest.subscribe(uri)?;
            self.sidecar.polls.check_room(uri)?;
        }
        let listener = self.listener(interest, Sink::Subscription(subscription.sink().clone()));
        tokio::select! {
            () = Box::pin(listener.run()) => {}
            () = subscription.cancelled() => {}
            () = self.sidecar.draining.cancelled() => {}
        }
        Ok(())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        mut context: Context,
    ) -> Result<(), ErrorData> {
        let subject = Some(Subject { kind: Kind::Resource, name: &request.uri });
        let Asked { admitted, interest, .. } = self.asked(&mut context.extensions, subject)?;
        let (resource, _) =
            admitted.resource(&request.uri).map_err(|it| self.refuse(&admitted.visit, subject, &it))?;
        let no_session =
            "subscriptions need a session, which a connection opens only if a resource has `poll`";
        let interest = interest.ok_or_else(|| ErrorData::invalid_request(no_session, None))?;
        interest.subscribe(&request.uri)?;
        self.listen_in_session(&interest, &context.peer);
        if resource.poll.is_some() {
            Box::pin(Polls::primed(&self.sidecar, &request.uri)).await?;
        }
        Ok(())
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        mut context: Context,
    ) -> Result<(), ErrorData> {
        self.asked(&mut context.extensions, None)?
            .interest
            .inspect(|interest| interest.unsubscribe(&request.uri));
        Ok(())
    }
}

/// Dropping the work closes its upstream request. It comes boxed, because rmcp copies the largest of
/// these methods' futures several times for every request.
async fn until_cancelled<T>(
    context: &Context,
    work: impl Future<Output = Result<T, ErrorData>> + Unpin,
) -> Result<T, ErrorData> {
    context
        .ct
        .run_until_cancelled(work)
        .await
        .unwrap_or_else(|| Err(ErrorData::internal_error("cancelled", None)))
}
