//! Compiles an exchange: one request template, and the handling of its response.

use std::sync::Arc;

use outrigger_crds::{self as crds, Effect, Method};
use outrigger_jq::{Expression, InScope};
use outrigger_spec::Field;
use url::Url;

use crate::{
    input::{Encoding, Input, Source, media_type},
    pagination::Pagination,
    request::{PathTemplate, RequestTemplate},
    response::{Expected, Shaping},
    settings::{Auth, HeaderSource, UpstreamSettings},
};

pub(crate) const READS_ONLY: &str = "is only for reads; set effect: read if this request changes nothing";

pub struct Exchange {
    pub input: Arc<Input>,
    pub request: RequestTemplate,
    pub shaping: Shaping,
    pub(super) pagination: Option<Box<Pagination>>,
    /// `upstream.url`.
    pub(super) base: Url,
    /// Whether the whole tool only reads, so that a model may be told to call it again.
    pub(super) may_repeat: bool,
    /// Only a read may be sent more than once.
    pub effect: Effect,
}

impl Exchange {
    pub(super) fn compile(
        spec: &crds::Tool,
        source: Source,
        expected: Expected,
        in_scope: InScope<'_>,
        upstream: &UpstreamSettings,
        at: &Field<'_>,
    ) -> Option<Self> {
        let effect = spec.effect.unwrap_or_else(|| effect_of(spec.request.method));
        at.field("pagination").require(effect == Effect::Read || spec.pagination.is_none(), READS_ONLY);
        let has_json_body = matches!(media_type(&spec.request), Ok((Encoding::Json, _)));

        let path = at.field("request.path").check(PathTemplate::parse(&spec.request.path, &upstream.url));
        let placeholders: Vec<&str> = path.iter().flat_map(PathTemplate::placeholders).collect();
        let input = Input::compile(spec, &placeholders, source, upstream.unknown_arguments, at);
        let shaping = Shaping::compile(&response(spec), spec.output_schema.as_ref(), at)
            .for_request(effect == Effect::Read, expected.max(asked_for(spec, upstream)));
        let pagination = spec.pagination.as_ref().map(|spec| {
            Pagination::compile(
                spec,
                &upstream.url,
                input.arguments(),
                has_json_body,
                &at.field("pagination"),
            )
        });
        let request = RequestTemplate::compile(spec, path, &input, upstream, at);

        let secrets = Vec::from_iter(upstream.secrets.keys().cloned());
        let has_cookies = upstream.has_client_logins || matches!(upstream.auth, Some(Auth::Login(_)));
        let building = InScope {
            secrets: Some(&secrets),
            account: Some(&upstream.account_names),
            has_cookies,
            has_idempotency_key: effect != Effect::Read,
            ..in_scope
        };
        input.computations().for_each(|(_, it)| it.check(building, at));
        request.iter().filter_map(RequestTemplate::expression).for_each(|it| it.check(building, at));
        let reading = shaping.expressions().chain(pagination.iter().flat_map(Pagination::expressions));
        reading.for_each(|it| it.check(in_scope, at));

        Some(Self {
            input: input.into(),
            request: request?,
            shaping,
            pagination: pagination.map(Box::new),
            base: upstream.url.clone(),
            may_repeat: effect == Effect::Read,
            effect,
        })
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let paging = self.pagination.iter().flat_map(|pagination| pagination.expressions());
        self.builders().chain(self.shaping.expressions()).chain(paging)
    }

    pub(super) fn sends_idempotency_key(&self) -> bool {
        self.builders().any(Expression::reads_idempotency_key)
    }

    /// The expressions that build the request.
    pub(super) fn builders(&self) -> impl Iterator<Item = &Expression> {
        self.input.computations().map(|(_, expression)| expression).chain(self.request.expression())
    }
}

/// The effect of a request whose spec does not state one.
pub fn effect_of(method: Method) -> Effect {
    match method {
        method if method.is_safe() => Effect::Read,
        Method::Delete => Effect::Destructive,
        _ => Effect::Write,
    }
}

/// An XML-RPC call gets an XML-RPC answer, unless the spec says otherwise.
fn response(spec: &crds::Tool) -> crds::Response {
    let is_rpc = matches!(media_type(&spec.request), Ok((Encoding::XmlRpc, _)));
    let format = spec.response.format.or(is_rpc.then_some(crds::Format::XmlRpc));
    crds::Response { format, ..spec.response.clone() }
}

/// The kind of response that the request's `Accept` header asks for.
fn asked_for(spec: &crds::Tool, upstream: &UpstreamSettings) -> Expected {
    let own = spec.request.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("accept"));
    let shared = upstream.headers.iter().find_map(|(name, value)| match value {
        HeaderSource::Fixed(value) if name == http::header::ACCEPT => value.to_str().ok(),
        _ => None,
    });
    own.map(|(_, value)| &**value).or(shared).map(Expected::of_media_types).unwrap_or_default()
}
