//! The requests that need no grant, all of which the gateway answers itself.

use async_trait::async_trait;
use outrigger_catalog::mcp::{McpRequest, apps, era};
use outrigger_policy::{Caller, Subject};
use parking_lot::Mutex;
use rmcp::model::ServerCapabilities;

use super::Gateway;
use crate::backend::{Context, List, Output, Proof, Target, introduce};

pub struct Method<'a>(pub &'a Gateway);

/// The log level that a legacy client set for its session. It is repeated in each request to a member.
#[derive(Default)]
pub struct LogLevel(pub Mutex<Option<&'static str>>);

#[async_trait]
impl Target for Method<'_> {
    fn subject<'a>(&'a self, _: &'a McpRequest, _: &Caller) -> Option<Subject<'a>> {
        None
    }

    async fn invoke(&self, _: Proof, request: &mut McpRequest, context: Context<'_>) -> Output {
        let Self(gateway) = self;
        match (request.method(), context.session) {
            (method, _) if let Some(list) = List::of_method(method) => {
                return gateway
                    .list(list, context.caller, context.era, request.params()["cursor"].as_str())
                    .await;
            }
            ("initialize" | "server/discover", _) => {
                let own = gateway.catalog.instructions.clone();
                let instructions = own.or_else(|| gateway.instructions_of_members(context.caller));
                return introduce(request, capabilities(), instructions);
            }
            ("resources/unsubscribe", Some(session)) => {
                session.unsubscribe(request.name().unwrap_or_default())
            }
            ("logging/setLevel", Some(session)) => match era::log_level(&request.params()["level"]) {
                None => return Output::unknown_log_level(),
                level => *session.extension(LogLevel::default).0.lock() = level,
            },
            _ => {}
        }
        Output::empty()
    }
}

/// The capabilities are fixed, since members come and go.
fn capabilities() -> ServerCapabilities {
    let all = serde_json::json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "completions": {},
        "logging": {},
        "extensions": {apps::EXTENSION: {}},
    });
    serde_json::from_value(all).unwrap_or_default()
}
