//! Turns checked arguments into an HTTP request.
//!
//! An argument is data wherever it lands: it is escaped for its place, and can change neither the
//! route nor any header but its own.

mod body;
mod multipart;
mod path;
mod style;

use std::collections::HashSet;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use outrigger_crds::{self as crds, Location, Method};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde_json::Value;

use self::body::BodyTemplate;
pub(crate) use self::path::{PathTemplate, origin_target};
use crate::{
    expression::Evaluate,
    problem::Field,
    tool::{Argument, Arguments, Input, InvalidArguments},
    upstream::Upstream,
};

/// Servers refuse less than this, and the HTTP client cannot send more.
const MAX_TARGET_BYTES: usize = 60_000;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Escapes all that RFC 3986 does not call unreserved.
pub fn encode(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}

/// A request that lacks only the connection's headers and credentials.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outgoing {
    pub method: http::Method,
    /// The path and query, from the upstream's origin.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error(transparent)]
    Arguments(#[from] InvalidArguments),
    #[error("The request body could not be built, so nothing was sent: {0}")]
    Body(String),
    #[error("The arguments make a URL of more than {MAX_TARGET_BYTES} bytes; nothing was sent.")]
    TooLong,
}

#[derive(Debug)]
pub struct RequestTemplate {
    method: Method,
    path: PathTemplate,
    /// The query parameters that are not the caller's to set.
    fixed_query: Vec<String>,
    headers: Vec<(HeaderName, HeaderValue)>,
    body: BodyTemplate,
}

impl RequestTemplate {
    pub(crate) fn compile(
        spec: &crds::Request,
        path: Option<PathTemplate>,
        input: &Input,
        upstream: &Upstream,
        at: &Field<'_>,
    ) -> Option<Self> {
        let request = at.field("request");
        let headers = spec.headers.iter().filter_map(|(name, value)| {
            let at = request.field("headers").field(name);
            at.check(upstream.unclaimed(name)).zip(at.check(crate::header::value(value.trim())))
        });
        let headers: Vec<_> = headers.collect();
        let body = BodyTemplate::compile(spec, input.arguments(), at);
        let path = path?.bind(input.arguments(), at);
        let mut fixed_query = upstream.supplied_query();
        fixed_query.extend(path.query_names());
        let template = Self { method: spec.method, path, fixed_query, headers, body: body? };
        template.check_places(input, upstream, at);
        Some(template)
    }

    /// Each argument needs a place on the wire that nothing else has.
    fn check_places(&self, input: &Input, upstream: &Upstream, at: &Field<'_>) {
        let mut places = HashSet::new();
        for (at, argument) in at.items("arguments", input.arguments()) {
            let mut name = argument.wire_name().to_owned();
            let is_fixed = match argument.location {
                Location::Header => {
                    let header =
                        at.check(upstream.unclaimed(&name).and_then(crate::header::without_credentials));
                    name.make_ascii_lowercase();
                    self.headers.iter().any(|(fixed, _)| Some(fixed) == header.as_ref())
                }
                Location::Query => self.fixed_query.contains(&name),
                Location::Path | Location::Cookie | Location::Body => false,
                Location::None => continue,
            };
            let place = format_args!("{name:?} in the {}", argument.location);
            at.require(!is_fixed, format_args!("{place} is already set by the connection or the request"));
            let is_new = places.insert((argument.location, name.clone()));
            at.require(is_new, format_args!("another argument is sent as {place}"));
        }
    }

    pub fn method(&self) -> Method {
        self.method
    }

    /// The path without its placeholders and its query.
    pub(crate) fn literal_path(&self) -> String {
        self.path.literal().split('?').next().unwrap_or_default().into()
    }

    pub async fn build(
        &self,
        input: &Input,
        values: &Arguments,
        evaluator: &impl Evaluate,
    ) -> Result<Outgoing, BuildError> {
        let given = |location| {
            let here = input.arguments().iter().filter(move |argument| argument.location == location);
            here.filter_map(|argument| Some((argument, values.get(&*argument.name)?)))
        };
        let mut target = self.path.expand(input.arguments(), values)?;
        for (argument, value) in given(Location::Query) {
            self.add_query(&mut target, argument, value)?;
        }
        if target.len() > MAX_TARGET_BYTES {
            return Err(BuildError::TooLong);
        }

        let mut headers = HeaderMap::with_capacity(8);
        headers.extend(self.headers.iter().cloned());
        for (argument, value) in given(Location::Header) {
            let invalid = |fault| InvalidArguments::one(&argument.name, fault);
            let value =
                crate::header::value(&style::joined(argument, value, str::to_owned)).map_err(invalid)?;
            headers.extend(HeaderName::try_from(argument.wire_name()).ok().map(|name| (name, value)));
        }
        add_cookies(&mut headers, given(Location::Cookie));

        let body = self.body.build(given(Location::Body).collect(), values, evaluator).await?;
        let body = body.map(|(content_type, bytes)| {
            headers.entry(header::CONTENT_TYPE).or_insert(content_type);
            bytes
        });
        Ok(Outgoing { method: http_method(self.method), target, headers, body: body.unwrap_or_default() })
    }

    fn add_query(
        &self,
        target: &mut String,
        argument: &Argument,
        value: &Value,
    ) -> Result<(), InvalidArguments> {
        for (name, text) in style::pairs(argument, value, |text| encode(text).to_string()) {
            // An exploded object names its own parameters.
            if self.fixed_query.iter().any(|fixed| fixed.eq_ignore_ascii_case(&name)) && value.is_object() {
                return Err(InvalidArguments::one(&argument.name, format_args!("may not set {name:?}")));
            }
            target.push(if target.contains('?') { '&' } else { '?' });
            target.extend(encode(&name).chain(["=", text.as_str()]));
        }
        Ok(())
    }
}

fn add_cookies<'a>(headers: &mut HeaderMap, given: impl Iterator<Item = (&'a Argument, &'a Value)>) {
    /// What RFC 6265 keeps out of a value, and the escape character itself.
    const UNSAFE: &AsciiSet =
        &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');
    let escape = |text: &str| utf8_percent_encode(text, UNSAFE).to_string();
    let cookie = |(argument, value): (&Argument, &Value)| {
        let name = escape(argument.wire_name()).replace('=', "%3D");
        format!("{name}={}", style::joined(argument, value, escape))
    };
    let mut cookies: Vec<String> = given.map(cookie).collect();
    if !cookies.is_empty() {
        cookies.splice(
            ..0,
            headers.get(header::COOKIE).map(|fixed| String::from_utf8_lossy(fixed.as_bytes()).into()),
        );
        if let Ok(value) = HeaderValue::try_from(cookies.join("; ")) {
            headers.insert(header::COOKIE, value);
        }
    }
}

fn http_method(method: Method) -> http::Method {
    match method {
        Method::Get => http::Method::GET,
        Method::Head => http::Method::HEAD,
        Method::Options => http::Method::OPTIONS,
        Method::Post => http::Method::POST,
        Method::Put => http::Method::PUT,
        Method::Patch => http::Method::PATCH,
        Method::Delete => http::Method::DELETE,
    }
}

#[cfg(test)]
mod tests;
