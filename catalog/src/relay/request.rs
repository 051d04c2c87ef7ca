//! A client's message, checked so far that the upstream cannot read it as anything else.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::object_at;
use crate::access::Kind;

/// The keys that decide what a message does: its own, those of `params`, and those of `params.ref`.
const DECIDING: [&[&str]; 3] = [
    &["id", "method", "params"],
    &["name", "uri", "arguments", "ref", "notifications", "task", "_meta"],
    &["type", "name", "uri"],
];

/// Up to this many keys are compared sooner than one is hashed.
const FEW_KEYS: usize = 8;

/// A request, a notification, or an answer to something that the client was asked.
#[derive(Clone, Debug)]
pub struct Request(Value);

/// What a caller must be granted to send a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need<'a> {
    Nothing,
    One(Kind, &'a str),
    /// Nobody knows here what the method does.
    Everything,
}

impl Request {
    pub fn new(method: &str, params: Value) -> Self {
        Self(json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}))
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

    /// A notification does not, and nor does an answer.
    pub fn wants_answer(&self) -> bool {
        self.id().is_some() && !self.method().is_empty()
    }

    /// Empty in an answer.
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
        self.params_mut()
            .get_mut("arguments")
            .and_then(Value::as_object_mut)
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Sets or clears what a request carries when it is sent again with the input that was required.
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

    /// What its `Mcp-Name` header repeats.
    pub fn name(&self) -> Option<&str> {
        let key = match self.method() {
            "tools/call" | "prompts/get" => "name",
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => "uri",
            "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
            _ => return None,
        };
        field(self.params(), key).as_str()
    }

    /// Whether sending it twice does no harm.
    pub fn is_read(&self) -> bool {
        self.is_cacheable() || matches!(self.method(), "prompts/get" | "completion/complete")
    }

    pub(super) fn is_cacheable(&self) -> bool {
        self.is_list() || matches!(self.method(), "server/discover" | "resources/read")
    }

    fn is_list(&self) -> bool {
        matches!(self.method(), "tools/list" | "prompts/list" | "resources/list" | "resources/templates/list")
    }

    /// An error names the parameter that is missing.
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

/// Go and .NET read `Name` as `name`, so it could stand in for the one that was authorized.
fn check_spelling(message: &Value) -> Result<(), String> {
    let params = field(message, "params");
    for (object, deciding) in [message, params, field(params, "ref")].into_iter().zip(DECIDING) {
        let keys = object.as_object().into_iter().flat_map(Map::keys);
        for key in keys.filter(|key| key.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii())) {
            let folded = || key.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
            if let Some(known) = deciding.iter().find(|known| key != **known && folded().eq(known.chars())) {
                return Err(format!("the key {key:?} must be spelt {known:?}"));
            }
        }
    }
    Ok(())
}
