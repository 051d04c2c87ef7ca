//! Builds a request's headers and cookies from the tool's templates and arguments.

use http::{HeaderMap, HeaderName, HeaderValue, header};
use outrigger_crds::{self as crds, Location};
use outrigger_spec::Field;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value;

use super::style;
use crate::{
    input::{Argument, Arguments, InvalidArguments, placeholders},
    settings::UpstreamSettings,
};

/// The characters that RFC 6265 forbids in a cookie value, plus `%`, which starts an escape.
const NOT_IN_COOKIE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b',').add(b';').add(b'\\').add(b'%');

#[derive(Debug)]
pub struct HeaderTemplates(Vec<(HeaderName, Template)>);

#[derive(Debug)]
enum Template {
    Fixed(HeaderValue),
    /// A template with `{name}` placeholders for arguments.
    Filled(Box<str>),
}

impl HeaderTemplates {
    pub fn compile(
        spec: &crds::Request,
        arguments: &[Argument],
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Self {
        let headers = spec.headers.iter().filter_map(|(name, text)| {
            let (at, text) = (at.field("request.headers").field(name), text.trim());
            let (name, value) = at
                .check(upstream.parse_unused_header(name))
                .zip(at.check(outrigger_spec::header::value(text)))?;
            let is_filled = placeholders(text).any(|(_, name)| arguments.iter().any(|it| *it.name == *name));
            Some((name, if is_filled { Template::Filled(text.into()) } else { Template::Fixed(value) }))
        });
        Self(headers.collect())
    }

    pub fn sets(&self, name: &HeaderName) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    pub fn build(&self, arguments: &[Argument], values: &Arguments) -> Result<HeaderMap, InvalidArguments> {
        let given = |location| {
            let here = arguments.iter().filter(move |argument| argument.location == location);
            here.filter_map(|argument| Some((argument, values.get(&*argument.name)?)))
        };
        let mut headers = HeaderMap::with_capacity(8);
        for (name, template) in &self.0 {
            let value = match template {
                Template::Fixed(value) => Some(value.clone()),
                Template::Filled(text) => fill(name, text, arguments, values)?,
            };
            if let Some(value) = value {
                headers.append(name, value);
            }
        }
        for (argument, value) in given(Location::Header) {
            let value = header_value(argument, &style::joined(argument, value, str::to_owned))?;
            headers.extend(HeaderName::try_from(argument.wire_name()).ok().map(|name| (name, value)));
        }
        add_cookies(&mut headers, given(Location::Cookie));
        Ok(headers)
    }
}

/// Reports each `{name}` in a header that matches no argument, and so is sent literally.
pub fn report_literal_placeholders(spec: &crds::Request, is_argument: impl Fn(&str) -> bool, at: &Field<'_>) {
    for (header, text) in &spec.headers {
        for (_, name) in placeholders(text).filter(|(_, name)| !is_argument(name)) {
            let at = at.field("request.headers").field(header);
            at.report(format_args!("{{{name}}} is sent as it stands, since no argument has that name"));
        }
    }
}

/// The header value with its placeholders filled in, or `None` if one of their arguments is unset.
fn fill(
    header: &HeaderName,
    text: &str,
    arguments: &[Argument],
    values: &Arguments,
) -> Result<Option<HeaderValue>, InvalidArguments> {
    let (mut filled, mut done) = (String::new(), 0);
    for (start, name) in placeholders(text) {
        let Some(argument) = arguments.iter().find(|argument| *argument.name == *name) else { continue };
        let Some(value) = values.get(name).filter(|value| !value.is_null()) else { return Ok(None) };
        filled += &text[done..start];
        let mut piece = if header == header::COOKIE {
            cookie_value(argument, value)
        } else {
            style::joined(argument, value, str::to_owned)
        };
        // Inside a quoted string, an unescaped quote would let the caller add a header parameter.
        if text[..start].matches('"').count() % 2 == 1 {
            piece = piece.replace('\\', r"\\").replace('"', "\\\"");
        }
        header_value(argument, &piece)?;
        filled += &piece;
        done = start + name.len() + 2;
    }
    filled += &text[done..];
    outrigger_spec::header::value(&filled)
        .map(Some)
        .map_err(|fault| InvalidArguments::one(header.as_str(), fault))
}

fn header_value(argument: &Argument, text: &str) -> Result<HeaderValue, InvalidArguments> {
    outrigger_spec::header::value(text).map_err(|fault| InvalidArguments::one(&argument.name, fault))
}

fn cookie_escape(text: &str) -> String {
    utf8_percent_encode(text, NOT_IN_COOKIE).to_string()
}

/// The matrix style writes `;` itself, which would start another cookie.
fn cookie_value(argument: &Argument, value: &Value) -> String {
    style::joined(argument, value, cookie_escape).replace(';', "%3B")
}

fn add_cookies<'a>(headers: &mut HeaderMap, given: impl Iterator<Item = (&'a Argument, &'a Value)>) {
    let cookie = |(argument, value): (&Argument, &Value)| {
        let name = cookie_escape(argument.wire_name()).replace('=', "%3D");
        format!("{name}={}", cookie_value(argument, value))
    };
    let mut cookies: Vec<String> = given.map(cookie).collect();
    if !cookies.is_empty() {
        let fixed = headers.get(header::COOKIE).map(|fixed| String::from_utf8_lossy(fixed.as_bytes()).into());
        cookies.splice(..0, fixed);
        if let Ok(value) = HeaderValue::try_from(cookies.join("; ")) {
            headers.insert(header::COOKIE, value);
        }
    }
}
