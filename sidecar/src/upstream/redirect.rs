//! Decides whether a redirect is followed.

use http::{Method, Response, StatusCode, header};
use outrigger_catalog::request::Outgoing;
use url::{Position, Url};

pub const MAX_REDIRECTS: usize = 5;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it answered {0} with a redirect to another origin, which is never followed")]
    OtherOrigin(StatusCode),
    #[error("it answered {0} to a {1}, which cannot be followed; the tool's path may be out of date")]
    Ambiguous(StatusCode, Method),
    #[error("it redirected more than {MAX_REDIRECTS} times")]
    TooMany,
}

/// The request that `response` points to, if it points anywhere.
pub fn follow<B>(base: &Url, request: &Outgoing, response: &Response<B>) -> Result<Option<Outgoing>, Error> {
    let status = response.status();
    let location =
        response.headers().get(header::LOCATION).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let (301..=303 | 307 | 308, Some(location)) = (status.as_u16(), location) else { return Ok(None) };
    let from = Url::parse(&format!("{}{}", &base[..Position::BeforePath], request.target));
    let to = from.and_then(|from| from.join(&location)).ok().filter(|to| to.origin() == base.origin());
    let target = to.ok_or(Error::OtherOrigin(status))?[Position::BeforePath..Position::AfterQuery].to_owned();
    let mut next = Outgoing { target, ..request.clone() };
    match (status.as_u16(), &request.method) {
        (307 | 308, _) | (_, &Method::GET | &Method::HEAD) => {}
        // The write is done, and its result is elsewhere.
        (303, _) | (302, &Method::POST) => {
            next.headers.remove(header::CONTENT_TYPE);
            (next.method, next.body) = (Method::GET, bytes::Bytes::new());
        }
        // A GET in its place would report a write that never happened.
        (_, method) => return Err(Error::Ambiguous(status, method.clone())),
    }
    Ok(Some(next))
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
            (Method::GET, 307, "//other.example/c", "another origin"),
            (Method::GET, 307, "/\\other.example/c", "another origin"),
        ] {
            let request = Outgoing { method, target: "/api/a".into(), ..Outgoing::default() };
            let response = Response::builder().status(status).header("location", location).body(()).unwrap();
            match follow(&base, &request, &response) {
                Ok(next) => {
                    assert_eq!(next.map(|it| format!("{} {}", it.method, it.target)).unwrap(), expected)
                }
                Err(error) => assert!(error.to_string().contains(expected), "{location}: {error}"),
            }
        }
    }
}
