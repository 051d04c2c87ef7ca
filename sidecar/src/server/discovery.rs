//! The connection's addresses, and how a client learns where to log in (RFC 9728).

use http::{HeaderMap, HeaderValue, header, uri::Authority};
use serde_json::{Value, json};

use crate::{admission::Refusal, state::State};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

pub enum Route<'a> {
    Mcp,
    /// The metadata of the endpoint at this path.
    Metadata(&'a str),
}

pub fn route<'a>(state: &State, path: &'a str) -> Result<Route<'a>, Refusal> {
    let path = path.strip_suffix('/').unwrap_or(path);
    let described = path.strip_suffix(WELL_KNOWN).or_else(|| path.strip_prefix(WELL_KNOWN));
    match described {
        Some("") => Ok(Route::Metadata("/mcp")),
        Some(endpoint) if is_endpoint(state, endpoint) => Ok(Route::Metadata(endpoint)),
        None if is_endpoint(state, path) => Ok(Route::Mcp),
        // Until there is a connection, there is no telling whether the path is its own.
        _ if state.id.is_empty() => Err(Refusal::NotConfigured),
        _ => Err(Refusal::NoSuchPath),
    }
}

fn is_endpoint(state: &State, path: &str) -> bool {
    let named = || path.strip_prefix("/api/")?.split_once("/mcp/");
    path == "/mcp"
        || named().is_some_and(|named| Some(named) == state.id.split_once('/'))
        || external_url(state).is_some_and(|url| url.path().trim_end_matches('/') == path)
}

fn external_url(state: &State) -> Option<&url::Url> {
    state.offer.as_ref()?.catalog.external_url.as_ref()
}

/// The endpoint's URL as the caller knows it.
fn endpoint_url(state: &State, headers: &HeaderMap, path: &str) -> String {
    if let Some(url) = external_url(state) {
        return url[..url::Position::AfterPath].trim_end_matches('/').to_owned();
    }
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    format!("{}://{}{path}", state.transport.scheme(), host.as_ref().map_or("localhost", Authority::as_str))
}

pub fn challenge(state: &State, headers: &HeaderMap, path: &str) -> Option<HeaderValue> {
    let endpoint = endpoint_url(state, headers, path);
    format!(r#"Bearer realm="mcp",resource_metadata="{endpoint}{WELL_KNOWN}""#).try_into().ok()
}

pub fn metadata(state: &State, headers: &HeaderMap, path: &str) -> Value {
    let mut metadata =
        json!({"resource": endpoint_url(state, headers, path), "bearer_methods_supported": ["header"]});
    if let Some(oidc) = &state.authenticator.policy.oidc {
        metadata["authorization_servers"] = json!([oidc.issuer]);
        if !oidc.scopes.is_empty() {
            metadata["scopes_supported"] = json!(oidc.scopes);
        }
    }
    metadata
}
