//! Handles the requests that need no grant: the handshake, the lists, ping and unsubscribe.

use async_trait::async_trait;
use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Caller, Subject};
use rmcp::model::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ServerCapabilities, ServerResult,
};

use super::Rest;
use crate::backend::{Context, List, Output, Proof, Target, introduce};

pub struct Method<'a>(&'a Rest);

impl<'a> Method<'a> {
    pub fn named(rest: &'a Rest, method: &str) -> Option<Self> {
        let is_known = matches!(method, "initialize" | "server/discover" | "ping" | "resources/unsubscribe");
        (is_known || List::of_method(method).is_some()).then_some(Self(rest))
    }

    fn describe(&self, request: &McpRequest, can_notify: bool) -> Output {
        let mut capabilities = ServerCapabilities::default();
        // There are no prompts, but some clients ask anyway and handle an empty list better than an error.
        capabilities.prompts = Some(Default::default());
        capabilities.tools.get_or_insert_default().list_changed = Some(can_notify);
        let resources = capabilities.resources.get_or_insert_default();
        (resources.list_changed, resources.subscribe) = (Some(can_notify), Some(can_notify));
        introduce(request, capabilities, self.0.catalog.instructions.clone())
    }
}

#[async_trait]
impl Target for Method<'_> {
    fn subject<'a>(&'a self, _: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        None
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        let (Self(rest), caller) = (self, context.caller);
        Output::result(match request.method() {
            "initialize" => return self.describe(request, context.session.is_some()),
            "server/discover" => return self.describe(request, true),
            "tools/list" => return rest.list_tools(caller, request.params()["cursor"].as_str()).await,
            "resources/list" => ServerResult::ListResourcesResult(ListResourcesResult::with_all_items(
                rest.list_resources(caller, false),
            )),
            "resources/templates/list" => ServerResult::ListResourceTemplatesResult(
                ListResourceTemplatesResult::with_all_items(rest.list_resources(caller, true)),
            ),
            "prompts/list" => ServerResult::ListPromptsResult(ListPromptsResult::default()),
            "resources/unsubscribe" => {
                context.session.zip(request.name()).inspect(|(session, uri)| session.unsubscribe(uri));
                ServerResult::empty(())
            }
            _ => ServerResult::empty(()),
        })
    }
}
