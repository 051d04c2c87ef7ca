//! The routes under `externalUrl`: the OAuth endpoints for clients, and the pages for people.

mod account;
mod approvals;
mod authorization;
mod authorize;
mod callback;
mod connect;
mod cookies;
mod flow;
mod page;
mod parameters;
mod registration;
mod token;
mod visit;

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, StatusCode, header};

use self::visit::Visit;
use crate::{Members, People, approvals::Calls};

const METADATA: &str = "/.well-known/oauth-authorization-server";

type Response = http::Response<Bytes>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route<'a> {
    Metadata,
    Register,
    Token,
    Revoke,
    Authorize,
    /// Where the issuer sends a person back to.
    Callback,
    /// Where the service of the member with this prefix does. Each has its own address, so that none can have
    /// another's code delivered to it (RFC 9700, section 4.4).
    ServiceCallback(&'a str),
    Account,
    Connect(&'a str),
    Approvals,
    Approval(&'a str),
}

impl<'a> Route<'a> {
    /// Splits `path` into the path of an MCP endpoint and a route under it.
    pub fn find(path: &'a str) -> Option<(&'a str, Self)> {
        let fixed = [
            (METADATA, Self::Metadata),
            ("/oauth/register", Self::Register),
            ("/oauth/token", Self::Token),
            ("/oauth/revoke", Self::Revoke),
            ("/oauth/authorize", Self::Authorize),
            ("/oauth/callback", Self::Callback),
            ("/account", Self::Account),
            ("/approvals", Self::Approvals),
        ];
        let (start, prefix) = path.rsplit_once('/')?;
        let mut routes = [
            (path.strip_prefix(METADATA), Self::Metadata),
            (start.strip_suffix("/oauth/callback"), Self::ServiceCallback(prefix)),
            (start.strip_suffix("/account/connect"), Self::Connect(prefix)),
            (start.strip_suffix("/approvals"), Self::Approval(prefix)),
        ]
        .into_iter()
        .chain(fixed.map(|(end, route)| (path.strip_suffix(end), route)));
        routes.find_map(|(endpoint, route)| Some((endpoint?, route)))
    }

    /// Whether it answers a person's browser. The other routes answer a client, in JSON.
    pub fn is_page(self) -> bool {
        !matches!(self, Self::Metadata | Self::Register | Self::Token | Self::Revoke)
    }
}

impl People {
    pub async fn handle(
        self: &Arc<Self>,
        route: Route<'_>,
        request: &Request<Bytes>,
        members: &dyn Members,
        calls: Arc<dyn Calls>,
    ) -> Response {
        let visit = async || Visit::new(self, request, members).await;
        let answer = async {
            match (route, request.method()) {
                (Route::Metadata, &Method::GET) => Ok(registration::metadata(self)),
                (Route::Register, &Method::POST) => Ok(registration::register(request.body())),
                (Route::Token, &Method::POST) => token::issue(self, request).await,
                (Route::Revoke, &Method::POST) => token::revoke(self, request).await,
                (Route::Authorize, &Method::GET) => authorize::ask(&visit().await?).await,
                (Route::Authorize, &Method::POST) => authorize::decide(&visit().await?).await,
                (Route::Callback, &Method::GET) => callback::from_issuer(&visit().await?).await,
                (Route::ServiceCallback(prefix), &Method::GET) => {
                    connect::back(&visit().await?, prefix).await
                }
                (Route::Account, &Method::GET) => account::show(&visit().await?).await,
                (Route::Account, &Method::POST) => account::end(&visit().await?).await,
                (Route::Connect(prefix), &Method::GET) => connect::show(&visit().await?, prefix).await,
                (Route::Connect(prefix), &Method::POST) => connect::submit(&visit().await?, prefix).await,
                (Route::Approvals, &Method::GET) => approvals::list(&visit().await?).await,
                (Route::Approval(id), &Method::GET) => approvals::show(&visit().await?, id, &*calls).await,
                (Route::Approval(id), &Method::POST) => approvals::decide(&visit().await?, id, calls).await,
                _ => Ok(respond(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "text/plain",
                    "this method is not allowed here\n",
                )),
            }
        };
        let mut response = answer.await.unwrap_or_else(|error| match route.is_page() {
            true => page::failure(self, &error),
            false => token::failure(&error),
        });
        page::protect(response.headers_mut());
        response
    }
}

fn respond(status: StatusCode, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn json(status: StatusCode, value: &serde_json::Value) -> Response {
    respond(status, "application/json", value.to_string())
}

/// 303, so that a browser never repeats a form's fields to the next address.
fn redirect(url: &str, cookies: impl IntoIterator<Item = HeaderValue>) -> Response {
    let mut response = respond(StatusCode::SEE_OTHER, "text/plain", "");
    response.headers_mut().extend(url.parse().map(|url| (header::LOCATION, url)));
    with_cookies(response, cookies)
}

fn with_cookies(mut response: Response, cookies: impl IntoIterator<Item = HeaderValue>) -> Response {
    for cookie in cookies {
        response.headers_mut().append(header::SET_COOKIE, cookie);
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_endpoint_that_a_route_is_under() {
        assert_eq!(Route::find(&format!("{METADATA}/a/mcp")), Some(("/a/mcp", Route::Metadata)));
        assert_eq!(Route::find(METADATA), Some(("", Route::Metadata)));
        assert_eq!(Route::find("/mcp/oauth/callback"), Some(("/mcp", Route::Callback)));
        assert_eq!(Route::find("/mcp/account/connect/account"), Some(("/mcp", Route::Connect("account"))));
        assert_eq!(Route::find("/mcp/accounts"), None);
    }
}
