//! MCP's JSON-RPC messages, as every backend receives and answers them.
//!
//! [`era`] translates between the MCP revisions that have a handshake and those that do not.

pub mod apps;
pub mod era;
mod list;
mod message;
mod mirrored;
mod rejection;
pub mod structured;

use http::HeaderName;
use serde_json::{Value, json};

pub use self::{
    era::Era,
    list::List,
    message::{McpRequest, Need},
    mirrored::Mirrored,
    rejection::Rejection,
};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// JSON-RPC's error codes, and MCP's.
pub mod code {
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const CANCELLED: i64 = -32800;
}

/// A JSON-RPC result whose `id` is still to be filled in.
pub fn result(result: Value) -> Value {
    Value::from_iter([("jsonrpc", "2.0".into()), ("id", Value::Null), ("result", result)])
}

/// A JSON-RPC error whose `id` is still to be filled in.
pub fn error(code: i64, message: impl ToString) -> Value {
    json!({"jsonrpc": "2.0", "id": null, "error": {"code": code, "message": message.to_string()}})
}

/// The object at `key`. A missing or non-object value there is first replaced with an empty object.
pub fn object_at<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = json!({});
    }
    let child = &mut parent[key];
    if !child.is_object() {
        *child = json!({});
    }
    child
}

/// Removes `key` from `parent`, and keeps the order of the other members.
pub fn remove(parent: &mut Value, key: &str) -> Option<Value> {
    parent.as_object_mut()?.shift_remove(key)
}
