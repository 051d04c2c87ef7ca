//! Translates between MCP's two eras. A legacy client does one handshake, with `initialize`. A modern client,
//! from 2026-07-28 on, sends the same information in the `_meta` and headers of each request.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::{McpRequest, code, error, object_at, remove};

pub const MODERN: &str = "2026-07-28";
pub const NEWEST_LEGACY: &str = "2025-11-25";
const VERSIONS: [&str; 5] = [MODERN, NEWEST_LEGACY, "2025-06-18", "2025-03-26", "2024-11-05"];

pub const VERSION_HEADER: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const METHOD_HEADER: HeaderName = HeaderName::from_static("mcp-method");
const NAME_HEADER: HeaderName = HeaderName::from_static("mcp-name");

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    Legacy,
    Modern,
}

impl Era {
    /// The era that a client's message is in, or the error for one that breaks that era's rules.
    /// On stdio there are no headers.
    pub fn of(request: &McpRequest, headers: Option<&HeaderMap>) -> Result<Self, Value> {
        let in_header =
            headers.and_then(|it| it.get(VERSION_HEADER)).map(|it| it.to_str().unwrap_or_default());
        let in_body = request.meta()[VERSION].as_str();
        let is_legacy = |version: &str| VERSIONS[1..].contains(&version);
        let shakes_hands = request.method() == "initialize" && in_body.is_none();
        if shakes_hands || in_header.into_iter().chain(in_body).all(is_legacy) {
            return Ok(Self::Legacy);
        }
        if request.id().is_some() && (in_body.is_some() || in_header == Some(MODERN)) {
            check_modern(request, headers)?;
        }
        match in_body.or(in_header) {
            Some(MODERN) => Ok(Self::Modern),
            requested => {
                let mut answer = error(code::UNSUPPORTED_VERSION, "unsupported protocol version");
                answer["error"]["data"] = json!({"supported": VERSIONS, "requested": requested});
                Err(answer)
            }
        }
    }

    pub fn has_method(self, method: &str) -> bool {
        match method {
            "initialize" | "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" => {
                self == Self::Legacy
            }
            "server/discover" | "subscriptions/listen" => self == Self::Modern,
            _ => true,
        }
    }
}

fn check_modern(request: &McpRequest, headers: Option<&HeaderMap>) -> Result<(), Value> {
    let version = request.meta()[VERSION].as_str().filter(|_| request.meta()[CAPABILITIES].is_object());
    let lacking = || error(code::INVALID_PARAMS, format!("params._meta needs {VERSION} and {CAPABILITIES}"));
    let version = version.ok_or_else(lacking)?;
    let Some(headers) = headers else { return Ok(()) };
    let repeated = [(VERSION_HEADER, Some(version)), (METHOD_HEADER, Some(request.method()))];
    for (name, expected) in repeated.into_iter().chain([(NAME_HEADER, request.name())]) {
        if expected.is_some_and(|expected| header_text(headers, &name).as_deref() != Some(expected)) {
            return Err(error(code::HEADER_MISMATCH, format!("the header {name} must match the body")));
        }
    }
    Ok(())
}

/// Encodes `text` as a header value, in base64 if it cannot be sent verbatim.
pub fn header_value(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    let value = match is_plain && !text.starts_with("=?base64?") {
        true => HeaderValue::try_from(text),
        false => HeaderValue::try_from(format!("=?base64?{}?=", BASE64_STANDARD.encode(text))),
    };
    value.expect("printable ASCII makes a header")
}

/// The decoded value of the header `name`, or `None` if it is missing, repeated or malformed.
pub(super) fn header_text(headers: &HeaderMap, name: &HeaderName) -> Option<String> {
    let mut values = headers.get_all(name).iter();
    let text = values.next().filter(|_| values.next().is_none())?.to_str().ok()?;
    match text.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.into()),
    }
}

/// Whether a modern request's `Mcp-Name` header holds `name`.
pub fn names(headers: &HeaderMap, name: &str) -> bool {
    header_text(headers, &NAME_HEADER).as_deref() == Some(name)
}

/// The headers that repeat a modern request's body.
pub fn routing_headers(request: &McpRequest) -> impl Iterator<Item = (HeaderName, HeaderValue)> {
    let method = (METHOD_HEADER, header_value(request.method()));
    [method].into_iter().chain(request.name().map(|name| (NAME_HEADER, header_value(name))))
}

/// Translates `request` for an upstream of `era`. `hello` is the client's `initialize` params.
pub fn outbound(request: &McpRequest, era: Era, hello: &Value, log_level: Option<&str>) -> Value {
    let mut message = request.as_value().clone();
    match (request.meta()[VERSION] == MODERN, era) {
        (false, Era::Modern) => {
            let meta = object_at(object_at(&mut message, "params"), "_meta");
            meta[VERSION] = MODERN.into();
            meta[CAPABILITIES] = hello["capabilities"].clone();
            meta[CLIENT_INFO] = hello["clientInfo"].clone();
            if let Some(level) = log_level {
                meta[LOG_LEVEL] = level.into();
            }
        }
        (true, Era::Legacy) => {
            for key in [VERSION, CAPABILITIES, CLIENT_INFO, LOG_LEVEL] {
                remove(&mut message["params"]["_meta"], key);
            }
        }
        _ => {}
    }
    message
}

/// Translates the response to `request`, from an upstream of the other era, for a client of `era`.
pub fn inbound(answer: &mut Value, request: &McpRequest, era: Era) {
    if let Some(error) = answer.get_mut("error").filter(|_| request.method() == "resources/read") {
        let is_not_found = error["code"] == code::INVALID_PARAMS && error["data"]["uri"].is_string();
        match era {
            Era::Modern if error["code"] == code::RESOURCE_NOT_FOUND => {
                error["code"] = code::INVALID_PARAMS.into()
            }
            Era::Legacy if is_not_found => error["code"] = code::RESOURCE_NOT_FOUND.into(),
            _ => {}
        }
    }
    let Some(result) = answer.get_mut("result").and_then(Value::as_object_mut) else { return };
    let modern = [("resultType", json!("complete")), ("ttlMs", json!(0)), ("cacheScope", json!("private"))];
    for (key, value) in modern.into_iter().take(if request.is_cacheable() { 3 } else { 1 }) {
        match era {
            Era::Modern => drop(result.entry(key).or_insert(value)),
            Era::Legacy => drop(result.shift_remove(key)),
        }
    }
}

/// The revision that a client asked for in `initialize` if supported, or else the newest legacy revision.
pub fn agreed_version(hello: &Value) -> &'static str {
    VERSIONS[1..].iter().find(|version| hello["protocolVersion"] == **version).unwrap_or(&NEWEST_LEGACY)
}

/// Builds the result of `initialize` from the result of `server/discover`.
pub fn welcome(discovered: &Value, hello: &Value) -> Value {
    let unnamed = own_info();
    let mut result = json!({
        "protocolVersion": agreed_version(hello),
        "capabilities": discovered["capabilities"],
        "serverInfo": discovered["_meta"].get(SERVER_INFO).unwrap_or(&unnamed),
    });
    copy_instructions(discovered, &mut result);
    result
}

/// Builds the result of `server/discover` from the result of `initialize`.
pub fn discovery(welcome: &Value) -> Value {
    let mut result =
        json!({"capabilities": welcome["capabilities"], "_meta": {SERVER_INFO: welcome["serverInfo"]}});
    remove(&mut result["capabilities"], "tasks");
    copy_instructions(welcome, &mut result);
    result
}

/// The name and version that stand in for a client or server that gives none.
fn own_info() -> Value {
    json!({"name": "outrigger", "version": env!("CARGO_PKG_VERSION")})
}

fn copy_instructions(from: &Value, to: &mut Value) {
    if let Some(instructions) = from.get("instructions") {
        to["instructions"] = instructions.clone();
    }
}

/// Puts the relay's supported versions and instructions in the result of `initialize` or `server/discover`.
pub fn introduce(result: &mut Value, era: Era, instructions: Option<&str>) {
    object_at(result, "capabilities");
    if era == Era::Modern {
        result["supportedVersions"] = json!(VERSIONS);
    }
    if let Some(instructions) = instructions {
        result["instructions"] = instructions.into();
    }
}

/// Takes the server's own words out of the result of `initialize` or `server/discover`.
pub fn anonymize(result: &mut Value) {
    remove(result, "instructions");
    if let Some(info) = result.get_mut("serverInfo") {
        *info = own_info();
    }
    if let Some(info) = result.get_mut("_meta").and_then(|meta| meta.get_mut(SERVER_INFO)) {
        *info = own_info();
    }
}

/// The `initialize` params to send upstream for a client that sent `params`. The protocol version is limited
/// to the revisions that the relay supports.
pub fn hello(params: &Value) -> Value {
    let mut hello = params.clone();
    object_at(&mut hello, "capabilities");
    hello["protocolVersion"] = agreed_version(params).into();
    if !hello["clientInfo"].is_object() {
        hello["clientInfo"] = own_info();
    }
    hello
}

pub fn log_level(level: &Value) -> Option<&'static str> {
    LOG_LEVELS.into_iter().find(|known| level == known)
}

pub fn meets_log_level(level: &Value, least: &Value) -> bool {
    LOG_LEVELS.iter().skip_while(|known| least != *known).any(|known| level == known)
}
