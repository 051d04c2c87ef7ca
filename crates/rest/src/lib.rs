//! Calls a REST or SOAP service, with no I/O: from a tool's arguments to requests, and from answers to a result.
//!
//! A [`Tool`] or [`Resource`] compiles to a `plan` of one or more steps. On a call, `input`
//! checks the arguments, `request` builds each HTTP request, a [`Host`] sends it, and `response` turns the
//! answer into a result. `redact` keeps credentials out of all of it.

pub mod account;
mod audience;
pub mod binding;
mod input;
mod login;
mod masking;
mod more;
mod notice;
mod once;
mod operation;
mod pagination;
pub mod placeholder;
mod plan;
mod redact;
mod reply;
mod request;
mod resource;
mod response;
mod settings;
pub mod soap;
#[cfg(test)]
mod testing;
mod tool;

pub use self::{
    audience::{Audience, Part, Sink, Slice},
    input::{Arguments, Encoding, InvalidArguments, Source, media_type},
    login::{LoginPlan, LoginValues},
    more::names_a_next_page,
    once::{Check, Once},
    operation::Operation,
    plan::{Host, Purpose, SendError, SendOptions, effect_of, step_failure},
    redact::{LiveTokens, REDACTED, Redacting, Redactor},
    request::{MASK, Outgoing, Secrecy, encode, report_literal_placeholders},
    resource::{Resource, ResourceContent, UriTemplate},
    response::{
        APPROVAL_KEY, Cause, Content, Decoded, GATEWAY_KEY, NOTICE_KEY, Notice, OUTCOME_KEY, Outcome,
        Redirect, Reply, Shaping, Summary, Ticket, Write, gaps_notice,
    },
    settings::{Auth, CircuitBreaker, HeaderSource, UpstreamSettings},
    tool::Tool,
};
