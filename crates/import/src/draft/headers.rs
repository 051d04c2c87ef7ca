//! Decides what becomes of each recorded header.

use outrigger_spec::header;

use super::{
    secrets::{Secrets, asks_for_token, is_csrf, is_sensitive},
    selector::is_action,
    words::{folded, words},
};
use crate::{
    openapi::Credential,
    recording::{Pair, Request},
};

/// The headers that browsers, HTTP clients and tracers add. A `*` stands for any ending.
const NOISE: &str = ":* sec-* user-agent referer origin accept-charset cache-control pragma dnt priority upgrade-* \
    if-modified-since postman-token traceparent tracestate baggage sentry-* newrelic x-request-id x-correlation-id \
    x-b3-* x-datadog-* x-forwarded-* x-client-data content-type host hx-current-url";
/// Name suffixes of the headers whose recorded value is kept as a constant.
const CONSTANTS: &str = "accept acceptlanguage version requestedwith prefer depth tenant hxrequest hxboosted";
const MAX_CONSTANT_BYTES: usize = 200;

pub(super) enum Role<'h> {
    Noise,
    Cookie,
    Credential(Credential),
    /// It says what the service is to do, as `SOAPAction` does.
    Selector,
    Constant(&'h str),
    Argument,
}

pub(super) fn role<'h>(header: &'h Pair, request: &Request, secrets: &Secrets) -> Role<'h> {
    let (name, value) = (header.name.to_ascii_lowercase(), &*header.value);
    let is_plain = |value: &str| {
        value.len() <= MAX_CONSTANT_BYTES && !value.contains(['{', '}', '*']) && !secrets.are_in(value)
    };
    let is_listed = |it: &str| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start));
    let selects = header.selects
        || is_action(&name)
        || words(&name).last().is_some_and(|it| it == "operation" || it == "method");
    match &*name {
        _ if header.is_disabled || NOISE.split_whitespace().any(is_listed) => Role::Noise,
        "cookie" => Role::Cookie,
        "accept-language" if request.header("user-agent").is_some_and(|it| it.starts_with("Mozilla")) => {
            Role::Noise
        }
        "if-match" | "if-none-match" if value == "*" => Role::Constant(value),
        "if-none-match" => Role::Noise,
        "accept" => value.split(',').next().filter(|it| is_plain(it)).map_or(Role::Noise, Role::Constant),
        _ if asks_for_token(header) => Role::Constant(value),
        // A token that a tool needs is fetched by a step.
        _ if is_csrf(&name) => Role::Noise,
        // These have names that can look random, as `AmazonEC2ContainerServiceV20141113.ListTasks` does.
        "soapaction" | "x-amz-target" if !value.contains('{') => Role::Selector,
        _ if selects && is_plain(value) => Role::Selector,
        _ if is_sensitive(&name) => {
            let scheme = value.split(' ').next().unwrap_or_default().to_lowercase();
            Role::Credential(match (&*name, &*scheme) {
                ("authorization", "bearer") => Credential::Bearer,
                ("authorization", "basic") => Credential::Basic,
                _ => Credential::Header(header.name.clone()),
            })
        }
        _ if is_plain(value) && CONSTANTS.split_whitespace().any(|end| folded(&name).ends_with(end)) => {
            Role::Constant(value)
        }
        _ if header::configurable(&name).and_then(header::allow_from_caller).is_ok() => Role::Argument,
        _ => Role::Noise,
    }
}
