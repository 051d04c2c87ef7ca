//! A client's JSON-RPC message, validated so that the upstream cannot interpret it differently.

use std::borrow::Cow;

use outrigger_formats::case;
use outrigger_policy::Kind;
use serde_json::{Map, Value, json};

use super::{List, object_at};

/// The keys that determine what a message does: at the top level, in `params`, and in `params.ref`.
const DECIDING: [&[&str]; 3] = [
    &["id", "method", "params"],
    &["name", "uri", "arguments", "ref", "notifications", "task", "_meta"],
    &["type", "name", "uri"],
];

/// Up to this many keys, a linear scan is faster than a hash lookup.
const FEW_KEYS: usize = 8;

/// A request, a notification, or the client's response to a server's request.
#[derive(Clone, Debug)]
pub struct McpRequest(Value);

/// What a caller must be granted to send a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need<'a> {
    Nothing,
    One(Kind, &'a str),
    /// The method is unknown, so the caller must be granted everything.
    Everything,
}

impl McpRequest {
    pub fn new(method: &str, params: Value) -> Self {
        Self(json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}))
    }

    pub fn with_id(mut self, id: Value) -> Self {
        self.0["id"] = id;
        self
    }

    pub fn check(mut message: Value) -> Result<Self, String> {
        if message["jsonrpc"] != "2.0" {
            return Err("jsonrpc must be \"2.0\"".into());
        }
        if message["params"].is_null() {
            super::remove(&mut message, "params");
        }
        check_spelling(&message)?;
        let request = Self(message);
        request.check_shape()?;
        Ok(request)
    }

    fn check_shape(&self) -> Result<(), &'static str> {
        let is_object = |value: &Value| value.is_object() || value.is_null();
        let answers = ["result", "error"].iter().any(|key| find(&self.0, key).is_some());
        let fault = match (find(&self.0, "method"), self.id()) {
            (_, Some(id)) if !id.is_string() && !id.is_number() => "id must be a string or a number",
            (None, Some(_)) if answers => return Ok(()),
            _ if self.method().is_empty() => "method must be a string",
            (_, None) if !self.method().starts_with("notifications/") => "a request must have an id",
            _ if !is_object(self.params()) => "params must be an object",
            _ if !is_object(self.meta()) => "params._meta must be an object",
            _ if self.method() == "tools/call" && !is_object(field(self.params(), "arguments")) => {
                "params.arguments must be an object"
            }
            _ => return Ok(()),
        };
        Err(fault)
    }

    /// Absent from a notification.
    pub fn id(&self) -> Option<&Value> {
        find(&self.0, "id")
    }

    /// Whether this is a request, rather than a notification or a response.
    pub fn wants_answer(&self) -> bool {
        self.id().is_some() && !self.method().is_empty()
    }

    /// The method, which is empty in a response.
    pub fn method(&self) -> &str {
        field(&self.0, "method").as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        field(&self.0, "params")
    }

    pub fn params_mut(&mut self) -> &mut Value {
        object_at(&mut self.0, "params")
    }

    pub fn arguments(&self) -> Cow<'_, Map<String, Value>> {
        field(self.params(), "arguments").as_object().map_or_else(Cow::default, Cow::Borrowed)
    }

    pub fn take_arguments(&mut self) -> Map<String, Value> {
        let arguments = self.params_mut().get_mut("arguments").and_then(Value::as_object_mut);
        arguments.map(std::mem::take).unwrap_or_default()
    }

    /// Sets or clears `inputResponses` and `requestState`, which a retry after `input_required` carries.
    pub fn resume(&mut self, answers: Option<Value>, state: Option<Value>) {
        for (key, value) in [("inputResponses", answers), ("requestState", state)] {
            match value {
                Some(value) => self.params_mut()[key] = value,
                None => drop(super::remove(self.params_mut(), key)),
            }
        }
    }

    pub fn meta(&self) -> &Value {
        field(self.params(), "_meta")
    }

    pub fn as_value(&self) -> &Value {
        &self.0
    }

    /// The tool or prompt name, URI or task id that the `Mcp-Name` header repeats.
    pub fn name(&self) -> Option<&str> {
        let key = match self.method() {
            "tools/call" | "prompts/get" => "name",
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => "uri",
            "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
            _ => return None,
        };
        field(self.params(), key).as_str()
    }

    /// Whether the request only reads, and so is safe to retry.
    pub fn is_read(&self) -> bool {
        self.is_cacheable() || matches!(self.method(), "prompts/get" | "completion/complete")
    }

    pub(super) fn is_cacheable(&self) -> bool {
        self.is_list() || matches!(self.method(), "server/discover" | "resources/read")
    }

    pub fn is_list(&self) -> bool {
        List::of_method(self.method()).is_some()
    }

    /// The grant that this message requires. The error names a missing parameter.
    pub fn need(&self) -> Result<Need<'_>, &'static str> {
        let reference = field(self.params(), "ref");
        let (kind, name, missing) = match self.method() {
            "tools/call" => (Kind::Tool, self.name(), "params.name"),
            "prompts/get" => (Kind::Prompt, self.name(), "params.name"),
            "resources/read" | "resources/subscribe" => (Kind::Resource, self.name(), "params.uri"),
            "completion/complete" => match reference["type"].as_str() {
                Some("ref/prompt") => (Kind::Prompt, reference["name"].as_str(), "params.ref.name"),
                Some("ref/resource") => (Kind::Resource, reference["uri"].as_str(), "params.ref.uri"),
                _ => return Ok(Need::Everything),
            },
            ""
            | "initialize"
            | "server/discover"
            | "ping"
            | "logging/setLevel"
            | "resources/unsubscribe"
            | "subscriptions/listen"
            | "notifications/initialized"
            | "notifications/cancelled"
            | "notifications/progress"
            | "notifications/roots/list_changed" => return Ok(Need::Nothing),
            _ if self.is_list() => return Ok(Need::Nothing),
            _ => return Ok(Need::Everything),
        };
        name.map(|name| Need::One(kind, name)).ok_or(missing)
    }
}

fn find<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    match object.as_object()? {
        few if few.len() <= FEW_KEYS => few.iter().find_map(|(name, value)| (name == key).then_some(value)),
        many => many.get(key),
    }
}

fn field<'a>(object: &'a Value, key: &str) -> &'a Value {
    find(object, key).unwrap_or(&Value::Null)
}

/// Rejects case variants of keys: Go and .NET read `Name` as `name`, which could bypass authorization.
fn check_spelling(message: &Value) -> Result<(), String> {
    let params = field(message, "params");
    for (object, deciding) in [message, params, field(params, "ref")].into_iter().zip(DECIDING) {
        for key in object.as_object().into_iter().flat_map(Map::keys) {
            if let Cow::Owned(folded) = case::fold(key)
                && let Some(known) = deciding.iter().find(|known| folded == **known)
            {
                return Err(format!("the key {key:?} must be spelt {known:?}"));
            }
        }
    }
    Ok(())
}
