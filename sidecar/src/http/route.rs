//! Routes a URL path to a connection.

use crate::{
    pipeline::{Pipeline, Refusal},
    registry::{Connection, Snapshot},
};

pub const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";
const KEYS: &str = "/.well-known/jwks.json";

pub enum Route<'a> {
    Mcp,
    /// The metadata of the endpoint at this path.
    Metadata(&'a str),
    /// The public keys of `signedJwt`.
    Keys,
}

/// A connection is returned even with a refusal, so that the refusal can be recorded under it.
pub fn find<'s, 'p>(snapshot: &'s Snapshot, path: &'p str) -> (&'s Connection, Result<Route<'p>, Refusal>) {
    let path = path.strip_suffix('/').unwrap_or(path);
    let (endpoint, route) = match path.strip_suffix(WELL_KNOWN).or_else(|| path.strip_prefix(WELL_KNOWN)) {
        Some("") => ("/mcp", Route::Metadata("/mcp")),
        Some(endpoint) => (endpoint, Route::Metadata(endpoint)),
        None => match path.strip_suffix(KEYS) {
            Some("") => ("/mcp", Route::Keys),
            Some(endpoint) => (endpoint, Route::Keys),
            None => (path, Route::Mcp),
        },
    };
    let by_name = || endpoint.strip_prefix("/api/")?.split_once("/mcp/");
    let is_named =
        |it: &&Connection| by_name().is_some_and(|name| Some(name) == it.pipeline.id.split_once('/'));
    let is_external = |it: &&Connection| {
        external_url(&it.pipeline).is_some_and(|url| url.path().trim_end_matches('/') == endpoint)
    };
    match &snapshot.connections[..] {
        _ if let Some(front) = snapshot.front().filter(|_| endpoint == "/mcp") => (front, Ok(route)),
        // Until a connection has been loaded, it is unknown whether the path belongs to it.
        [sole] if sole.pipeline.id.is_empty() => (sole, Err(Refusal::NotConfigured)),
        all => {
            // A path that two connections claim leads to neither.
            let external =
                || Some(Vec::from_iter(all.iter().filter(is_external))).filter(|it| it.len() == 1)?.pop();
            let found = all.iter().find(is_named).or_else(external);
            found.map_or((snapshot.sole(), Err(Refusal::NoSuchPath)), |found| (found, Ok(route)))
        }
    }
}

pub fn external_url(pipeline: &Pipeline) -> Option<&url::Url> {
    pipeline.service.as_ref()?.catalog.external_url.as_ref()
}
