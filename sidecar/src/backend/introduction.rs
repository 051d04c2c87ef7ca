//! Builds the answer to `initialize` and `server/discover` for backends that do not relay them.

use outrigger_catalog::mcp::{McpRequest, era};
use rmcp::model::{
    DiscoverResult, Implementation, ProtocolVersion, ServerCapabilities, ServerConfig, ServerResult,
};

use super::Output;

pub fn introduce(
    request: &McpRequest,
    capabilities: ServerCapabilities,
    instructions: Option<String>,
) -> Output {
    let (mut server, versions) = (ServerConfig::new(capabilities), ProtocolVersion::KNOWN_VERSIONS);
    server.server_info = Implementation::new("outrigger", env!("CARGO_PKG_VERSION"));
    server.instructions = instructions;
    if request.method() != "initialize" {
        let discovery = DiscoverResult::from_server_info(versions.into(), server);
        return Output::result(ServerResult::DiscoverResult(discovery));
    }
    let agreed = era::agreed_version(request.params());
    let version = versions.iter().find(|known| known.as_str() == agreed).cloned();
    Output::result(ServerResult::InitializeResult(server.with_protocol_version(version.unwrap_or_default())))
}
