//! Decides which of an MCP upstream's tools, prompts and resources one caller may see and use.

use outrigger_policy::{Caller, Kind};
use serde_json::Value;

use super::{Filter, listing, listing::Resource};
use crate::mcp::{McpRequest, era::CAPABILITIES, remove};

const TASKS: &str = "io.modelcontextprotocol/tasks";

#[derive(Clone, Copy, PartialEq)]
pub struct View<'a> {
    pub caller: &'a Caller,
    pub filter: &'a Filter,
    pub trusts_public_marks: bool,
    /// See [`Filter::lost_tool`].
    pub has_lost_a_tool: bool,
}

impl View<'_> {
    pub fn shows(&self, name: &str) -> bool {
        self.filter.shows(name) && (!self.has_lost_a_tool || self.filter.names(name))
    }

    pub fn may_call(&self, name: &str, is_marked_public: bool) -> bool {
        self.shows(name)
            && (self.caller.may(Kind::Tool, name) || (is_marked_public && self.trusts_public_marks))
    }

    /// A grant may name the URI, or the name or template under which it is `listed`.
    pub fn may_read(&self, uri: &str, listed: Option<Resource<'_>>) -> bool {
        self.caller.may_read(uri, listed.into_iter().flat_map(|it| [it.name, it.uri]))
    }

    /// Removes from the result of `method` everything that the caller may not use.
    pub fn narrow(&self, method: &str, result: &mut Value) {
        let name = |item: &Value| item["name"].as_str().map(str::to_owned);
        let readable = |item: &Value| Resource::read(item).is_some_and(|it| self.may_read(it.uri, Some(it)));
        match method {
            "tools/list" => retain(result, "tools", |tool| {
                name(tool).is_some_and(|name| self.may_call(&name, listing::is_marked_public(tool)))
            }),
            "prompts/list" => retain(result, "prompts", |prompt| {
                name(prompt).is_some_and(|name| self.caller.may(Kind::Prompt, &name))
            }),
            "resources/list" => retain(result, "resources", readable),
            "resources/templates/list" => retain(result, "resourceTemplates", readable),
            "initialize" | "server/discover" => self.withhold_tasks(result.get_mut("capabilities")),
            _ => {}
        }
        // The upstream sees all callers as one, so its claim that a result is shareable cannot be trusted.
        if let Some(scope) = result.get_mut("cacheScope") {
            *scope = "private".into();
        }
    }

    /// Stops a request from starting an MCP task that its caller would not be allowed to query.
    pub fn forbid_tasks(&self, request: &mut McpRequest) {
        if !self.caller.may_use_everything() && request.method() == "tools/call" {
            let params = request.params_mut();
            remove(params, "task");
            self.withhold_tasks(params.get_mut("_meta").and_then(|it| it.get_mut(CAPABILITIES)));
        }
    }

    fn withhold_tasks(&self, capabilities: Option<&mut Value>) {
        if let Some(capabilities) = capabilities.filter(|_| !self.caller.may_use_everything()) {
            remove(capabilities, "tasks");
            capabilities.get_mut("extensions").map(|extensions| remove(extensions, TASKS));
        }
    }
}

fn retain(result: &mut Value, key: &str, keep: impl Fn(&Value) -> bool) {
    match result.get_mut(key) {
        Some(Value::Array(items)) => items.retain(keep),
        Some(other) => *other = Value::Array(Vec::new()),
        None => {}
    }
}
