//! Follows redirects within the upstream's origin, and keeps a record of them for the result.

use std::borrow::Cow;

use bytes::Bytes;
use http::{Method, Response, StatusCode, header, response::Parts};
use outrigger_rest::{Outgoing, Redirect, Reply};
use url::{Position, Url};

use super::Upstream;
use crate::{
    login::{Session, Transport},
    outbound::{Error, MAX_REDIRECTS, RedirectError, Sent},
};

/// The redirects that one request has received.
pub struct RedirectChain {
    follows: bool,
    redirects: Vec<Redirect>,
}

impl Upstream {
    pub(super) async fn follow(
        &self,
        session: Option<&Session>,
        request: &Outgoing,
        is_read: bool,
        chain: &mut RedirectChain,
    ) -> Sent {
        let mut request = Cow::Borrowed(request);
        loop {
            let response = match session {
                Some(session) => Box::pin(session.send(self, &request, is_read)).await?,
                None => self.send_hop(&request, is_read).await?,
            };
            if let Some(session) = session.filter(|_| Redirect::is_status(response.status())) {
                Box::pin(session.check(response.status(), response.headers(), Bytes::new())).await?;
            }
            match chain.next(&self.settings.url, &request, &response)? {
                Some(next) => request = Cow::Owned(next),
                None => return Ok(response),
            }
        }
    }
}

impl RedirectChain {
    pub fn new(follows: bool) -> Self {
        Self { follows, redirects: Vec::new() }
    }

    /// Attaches the redirects to the final response, or to the error if a redirected write failed.
    pub fn end(self, answer: Result<(Parts, Bytes), Error>, is_read: bool) -> Result<Reply, Error> {
        let redirects = self.redirects;
        match answer {
            Ok((Parts { status, headers, .. }, body)) => {
                Ok(Reply { status, headers, body, redirects, screened: None })
            }
            Err(error) if is_read || redirects.is_empty() => Err(error),
            Err(error) => Err(Error::AfterRedirect(redirects, error.into())),
        }
    }

    /// The next request, if `response` is a redirect to follow.
    fn next<B>(
        &mut self,
        base: &Url,
        request: &Outgoing,
        response: &Response<B>,
    ) -> Result<Option<Outgoing>, RedirectError> {
        let status = response.status();
        let location = response.headers().get(header::LOCATION).filter(|_| Redirect::is_status(status));
        let Some(location) = location else { return Ok(None) };
        let target = resolve(base, request, &String::from_utf8_lossy(location.as_bytes()));
        let (Ok(to) | Err(to)) = target.clone();
        self.redirects.push(Redirect { status, to });
        match target {
            _ if !self.follows => Ok(None),
            Err(elsewhere) => Err(RedirectError::OtherOrigin(status, elsewhere)),
            Ok(_) if self.redirects.len() > MAX_REDIRECTS => Err(RedirectError::TooMany),
            Ok(target) => redirected(request, status, target).map(Some),
        }
    }
}

/// Returns the path and query of `location`, or `Err` with its URL if it is on another origin. That URL omits
/// the query, which may hold a signature.
fn resolve(base: &Url, request: &Outgoing, location: &str) -> Result<String, String> {
    let from = Url::parse(&format!("{}{}", &base[..Position::BeforePath], request.target));
    let to = from.and_then(|from| from.join(location)).map_err(|_| "an invalid URL")?;
    if to.scheme() == base.scheme() && to.origin() == base.origin() {
        return Ok(to[Position::BeforePath..Position::AfterQuery].into());
    }
    Err(format!("{}://{}", to.scheme(), &to[Position::BeforeHost..Position::AfterPath]))
}

fn redirected(request: &Outgoing, status: StatusCode, target: String) -> Result<Outgoing, RedirectError> {
    let mut next = Outgoing { target, ..request.clone() };
    match (status.as_u16(), &request.method) {
        (307 | 308, _) | (_, &Method::GET | &Method::HEAD) => {}
        // Switch to GET, as a browser does after it submits a form.
        (303, _) | (302, &Method::POST) => {
            next.headers.remove(header::CONTENT_TYPE);
            (next.method, next.body) = (Method::GET, Bytes::new());
        }
        // Following with a GET would report success for a write that never happened.
        (_, method) => return Err(RedirectError::Ambiguous(status, method.clone())),
    }
    Ok(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_within_the_origin_and_never_hides_a_lost_write() {
        let base = Url::parse("https://shop.example/api").unwrap();
        for (method, status, location, expected) in [
            (Method::GET, 301, "b?x=1#top", "GET /api/b?x=1"),
            (Method::GET, 302, "https://SHOP.example:443/c", "GET /c"),
            (Method::POST, 303, "/done", "GET /done"),
            (Method::PUT, 308, "/api/a/", "PUT /api/a/"),
            (Method::POST, 301, "/api/a/", "cannot be followed"),
            (Method::GET, 302, "http://shop.example/c", "another origin"),
            (Method::GET, 302, "https://shop.example:8443/c", "another origin"),
            (Method::GET, 307, "//a:b@other.example/c?sig=1", "followed: https://other.example/c"),
            (Method::GET, 307, "/\\other.example/c", "another origin"),
        ] {
            let request = Outgoing { method, target: "/api/a".into(), ..Outgoing::default() };
            let response = Response::builder().status(status).header("location", location).body(()).unwrap();
            match RedirectChain::new(true).next(&base, &request, &response) {
                Ok(next) => {
                    assert_eq!(next.map(|it| format!("{} {}", it.method, it.target)).unwrap(), expected)
                }
                Err(error) => assert!(error.to_string().contains(expected), "{location}: {error}"),
            }
        }
    }
}
