//! Builds an HTTP request from validated arguments.
//!
//! Each argument is escaped for its location, so it cannot change the route or any header but its own.

mod body;
mod encoded;
mod headers;
mod literal;
mod multipart;
mod path;
mod reserved;
mod style;

use std::{collections::HashSet, sync::Arc};

use bytes::Bytes;
use http::{HeaderMap, header};
use outrigger_crds::{self as crds, Location, Method, PaginationType};
use outrigger_jq::{Evaluate, Expression};
use outrigger_spec::{
    Field,
    header::{HeaderCase, allow_from_caller},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};

use self::{
    body::BodyTemplate,
    headers::HeaderTemplates,
    reserved::{Owner, ReservedNames},
};
pub use self::{headers::report_literal_placeholders, path::PathTemplate};
use crate::{
    binding::Binding,
    input::{Arguments, Input, InvalidArguments},
    settings::UpstreamSettings,
};

/// The limit on path plus query. The HTTP client cannot send more, and servers refuse even shorter URLs.
const MAX_TARGET_BYTES: usize = 60_000;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Encoded in a path despite `allowReserved`. Java servers cut a segment at `;`, so `..;` acts as `..`.
const RESERVED_IN_PATH: &AsciiSet = &RESERVED_IN_BOTH.remove(b'&').remove(b'+');
/// The same for a query: characters that could start another parameter, and `+`, which is read as a space.
const RESERVED_IN_QUERY: &AsciiSet = &RESERVED_IN_BOTH.remove(b'?').remove(b'[').remove(b']');
const RESERVED_IN_BOTH: &AsciiSet = &RESERVED
    .remove(b'/')
    .remove(b':')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'=');

/// Percent-encodes every character outside RFC 3986's unreserved set.
pub fn encode(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}

/// A request that lacks only the connection's headers and credentials.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outgoing {
    pub method: http::Method,
    /// The path and query, relative to the upstream's origin.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub header_case: HeaderCase,
    pub secrecy: Secrecy,
}

/// The text that replaces a secret when a request is displayed.
pub const MASK: &str = "********";

/// How much of a request may be displayed. An expression can transform a secret so that redaction misses it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Secrecy {
    #[default]
    Open,
    /// Built from credentials. Holds the real request, and a copy built with each credential masked.
    Masked(Arc<[Outgoing; 2]>),
    /// Built from credentials, with no masked copy to display.
    Withheld,
    /// Part of a login, so the response is secret too.
    Login,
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
    query: ReservedNames,
    headers: HeaderTemplates,
    header_case: HeaderCase,
    body: BodyTemplate,
}

impl RequestTemplate {
    pub(crate) fn compile(
        tool: &crds::Tool,
        path: Option<PathTemplate>,
        input: &Input,
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<Self> {
        let (spec, arguments) = (&tool.request, input.arguments());
        let headers = HeaderTemplates::compile(spec, arguments, upstream, at);
        let body = BodyTemplate::compile(spec, arguments, at);
        let path = path?.bind(arguments, at);
        let mut fixed_query = upstream.supplied_query();
        fixed_query.extend(path.query_names());
        let mut query = ReservedNames::new(arguments, Location::Query);
        fixed_query.iter().for_each(|name| query.add(name, Owner::Fixed));
        if let Some(pages) = tool.pagination.as_ref().filter(|pages| pages.kind != PaginationType::Link) {
            query.add(pages.parameter.as_deref().unwrap_or(pages.kind.as_str()), Owner::Pagination);
        }
        let in_header =
            arguments.iter().filter(|it| it.location == Location::Header).map(|it| it.wire_name());
        let header_case = spec.headers.keys().map(String::as_str).chain(in_header).collect();
        let template = Self { method: spec.method, path, query, headers, header_case, body: body? };
        template.check_places(input, &fixed_query, upstream, at);
        Some(template)
    }

    /// Reports an argument whose name and location collide with another argument or a fixed parameter.
    fn check_places(
        &self,
        input: &Input,
        fixed_query: &[String],
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) {
        let mut places = HashSet::new();
        for (at, argument) in at.items("arguments", input.arguments()) {
            let mut name = argument.wire_name().to_owned();
            let is_fixed = match argument.location {
                Location::Header => {
                    // Only an argument that the manifest computes may set a credential header.
                    let allowed =
                        |name| if argument.value.is_some() { Ok(name) } else { allow_from_caller(name) };
                    let header = at.check(upstream.parse_unused_header(&name).and_then(allowed));
                    name.make_ascii_lowercase();
                    header.is_some_and(|header| self.headers.sets(&header))
                }
                Location::Query => fixed_query.contains(&name),
                Location::Path | Location::Cookie | Location::Body => false,
                Location::None => continue,
            };
            let place = format_args!("{name:?} in the {}", argument.location);
            at.require(!is_fixed, format_args!("{place} is already set by the connection or the request"));
            let is_new = places.insert((argument.location, name.clone()));
            at.require(is_new, format_args!("another argument is sent as {place}"));
        }
    }

    pub(crate) fn expression(&self) -> Option<&Expression> {
        self.body.expression()
    }

    pub(crate) fn bind(&mut self, binding: Binding) {
        self.body.bind(binding);
    }

    pub fn method(&self) -> Method {
        self.method
    }

    /// The path without its query. Each placeholder has its argument's name.
    pub fn path_template(&self) -> String {
        self.path.text().split('?').next().unwrap_or_default().into()
    }

    pub async fn build(
        &self,
        input: &Input,
        values: &Arguments,
        evaluator: &impl Evaluate,
    ) -> Result<Outgoing, BuildError> {
        let arguments = input.arguments();
        let mut target = self.path.expand(arguments, values)?;
        let mut separator = if target.contains('?') { '&' } else { '?' };
        for argument in arguments.iter().filter(|argument| argument.location == Location::Query) {
            let Some(value) = values.get(&*argument.name) else { continue };
            let escaped = if argument.allow_reserved { RESERVED_IN_QUERY } else { RESERVED };
            let escape = |text: &str| utf8_percent_encode(text, escaped).to_string();
            for (name, text) in self.query.pairs(argument, value, escape)? {
                target.push(std::mem::replace(&mut separator, '&'));
                target.extend(encode(&name).chain(["=", text.as_str()]));
            }
        }
        if target.len() > MAX_TARGET_BYTES {
            return Err(BuildError::TooLong);
        }

        let mut headers = self.headers.build(arguments, values)?;
        let body = self.body.build(arguments, values, evaluator).await?.map(|body| {
            headers.entry(header::CONTENT_TYPE).or_insert(body.content_type);
            if let Some(disposition) = body.disposition {
                headers.entry(header::CONTENT_DISPOSITION).or_insert(disposition);
            }
            Bytes::from(body.bytes)
        });
        let (method, body) = (http_method(self.method), body.unwrap_or_default());
        let header_case = self.header_case.clone();
        Ok(Outgoing { method, target, headers, body, header_case, secrecy: Secrecy::Open })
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
        Method::Other(name) => name.parse().expect("a method's name is a token"),
    }
}

#[cfg(test)]
mod tests;
