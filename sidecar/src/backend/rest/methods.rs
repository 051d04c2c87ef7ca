//! Handles the requests that need no grant: the handshake, the lists, ping and unsubscribe.

use async_trait::async_trait;
use outrigger_catalog::mcp::McpRequest;
use outrigger_policy::{Caller, Subject};
use rmcp::model::{
    ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ServerCapabilities, ServerResult,
};

use super::Rest;
use crate::backend::{Context, Output, Proof, Target, introduce};

pub struct Method<'a>(&'a Rest, Name);

enum Name {
    Initialize,
    Discover,
    Ping,
    Tools,
    Resources,
    Templates,
    Prompts,
    Unsubscribe,
}

impl<'a> Method<'a> {
    pub fn named(rest: &'a Rest, method: &str) -> Option<Self> {
        let name = match method {
            "initialize" => Name::Initialize,
            "server/discover" => Name::Discover,
            "ping" => Name::Ping,
            "tools/list" => Name::Tools,
            "resources/list" => Name::Resources,
            "resources/templates/list" => Name::Templates,
            "prompts/list" => Name::Prompts,
            "resources/unsubscribe" => Name::Unsubscribe,
            _ => return None,
        };
        Some(Self(rest, name))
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
        let (Self(rest, name), caller) = (self, context.caller);
        Output::result(match name {
            Name::Initialize => return self.describe(request, context.session.is_some()),
            Name::Discover => return self.describe(request, true),
            Name::Ping => ServerResult::empty(()),
            Name::Tools => return rest.list_tools(caller, request.params()["cursor"].as_str()).await,
            Name::Resources => ServerResult::ListResourcesResult(ListResourcesResult::with_all_items(
                rest.list_resources(caller, false),
            )),
            Name::Templates => ServerResult::ListResourceTemplatesResult(
                ListResourceTemplatesResult::with_all_items(rest.list_resources(caller, true)),
            ),
            Name::Prompts => ServerResult::ListPromptsResult(ListPromptsResult::default()),
            Name::Unsubscribe => {
                context.session.zip(request.name()).inspect(|(session, uri)| session.unsubscribe(uri));
                ServerResult::empty(())
            }
        })
    }
}
