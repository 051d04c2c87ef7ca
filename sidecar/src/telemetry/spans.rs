//! OpenTelemetry spans over OTLP, set up by the standard `OTEL_*` variables.
//!
//! With no endpoint nothing is exported, but a caller's trace context is still propagated to the upstream.

use std::{collections::HashMap, env, time::Duration};

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use opentelemetry_http::HttpClient;
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};
use outrigger_policy::Kind;
use serde_json::Value;

use super::{CallOutcome, Label, Origin};

type Error = Box<dyn std::error::Error>;

const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
const CONTEXT_FIELDS: [&str; 2] = ["traceparent", "tracestate"];

#[derive(Default)]
pub struct Spans(Option<(SdkTracerProvider, SdkTracer)>);

/// Holds our own span if spans are exported, and otherwise the caller's trace context, if any.
pub struct Span(Option<Context>, Option<SdkTracer>);

impl Spans {
    /// `client` makes the HTTP client, with or without TLS, if there is a collector to export to.
    pub fn from_env<C: HttpClient + 'static>(client: fn(bool) -> Result<C, Error>) -> Self {
        let is = |name, word: &str| variable(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        if is_off || (otlp_variable("ENDPOINT").is_none() && !is("OTEL_TRACES_EXPORTER", "otlp")) {
            return Self(None);
        }
        let provider =
            provider(client).inspect_err(|error| tracing::error!("no spans will be exported: {error}")).ok();
        Self(provider.map(|provider| (provider.clone(), provider.tracer("outrigger"))))
    }

    pub fn begin(&self, origin: Origin<'_>, label: Label<'_>, headers: &HeaderMap, meta: &Value) -> Span {
        // `_meta` wins because it belongs to this request, while a header may cover the whole session.
        let parent = extract(|name| meta.get(name)?.as_str())
            .or_else(|| extract(|name| headers.get(name)?.to_str().ok()));
        let Some((_, tracer)) = &self.0 else { return Span(parent, None) };
        let (name, attribute) = match label.kind {
            Kind::Tool => ("mcp.proxy.callTool", "tool.name"),
            Kind::Resource => ("mcp.proxy.readResource", "resource.name"),
            Kind::Prompt => ("mcp.proxy.getPrompt", "prompt.name"),
        };
        let attributes = [
            KeyValue::new("connection.id", origin.connection.to_owned()),
            KeyValue::new(attribute, label.name.to_owned()),
            KeyValue::new("request.id", origin.request_id.to_str().unwrap_or_default().to_owned()),
        ];
        let parent = parent.unwrap_or_default();
        let span = tracer.span_builder(name).with_kind(SpanKind::Server).with_attributes(attributes);
        Span(Some(parent.with_span(span.start_with_context(tracer, &parent))), Some(tracer.clone()))
    }

    pub fn flush(&self) {
        self.0.as_ref().map(|(provider, _)| provider.shutdown_with_timeout(FLUSH_TIMEOUT));
    }
}

impl Span {
    /// A span for one step of this call, if spans are exported.
    pub fn step(&self, name: &str) -> Option<Self> {
        let (parent, tracer) = self.0.as_ref().zip(self.1.as_ref())?;
        let attributes = [KeyValue::new("step.name", name.to_owned())];
        let span = tracer.span_builder("mcp.proxy.step").with_attributes(attributes);
        Some(Self(Some(parent.with_span(span.start_with_context(tracer, parent))), None))
    }

    /// The headers that propagate the trace context to the upstream.
    pub fn headers(&self) -> Vec<(HeaderName, HeaderValue)> {
        let Some(context) = &self.0 else { return Vec::new() };
        let mut fields = HashMap::new();
        TraceContextPropagator::new().inject_context(context, &mut fields);
        let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
        fields.filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))).collect()
    }

    pub(super) fn end_call(&self, ending: CallOutcome, status: Option<StatusCode>, attempts: u32) {
        if let Some(span) = self.0.as_ref().map(Context::span) {
            span.set_attribute(KeyValue::new("upstream.attempts", i64::from(attempts)));
            span.set_attributes(status.map(|it| KeyValue::new("upstream.status", i64::from(it.as_u16()))));
        }
        self.end(ending);
    }

    pub fn end(&self, ending: CallOutcome) {
        let Some(span) = self.0.as_ref().map(Context::span) else { return };
        span.set_attributes(ending.cause().map(|cause| KeyValue::new("error.type", cause)));
        if ending != CallOutcome::Success && !ending.is_interim() {
            span.set_status(Status::error(ending.as_str()));
        }
        span.end();
    }
}

fn extract<'a>(field: impl Fn(&str) -> Option<&'a str>) -> Option<Context> {
    field(CONTEXT_FIELDS[0])?;
    let fields = CONTEXT_FIELDS.iter().filter_map(|name| Some((name.to_string(), field(name)?.to_owned())));
    let context = TraceContextPropagator::new()
        .extract_with_context(&Context::new(), &HashMap::<_, _>::from_iter(fields));
    context.span().span_context().is_valid().then(|| context.clone())
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn otlp_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn provider<C: HttpClient + 'static>(
    client: fn(bool) -> Result<C, Error>,
) -> Result<SdkTracerProvider, Error> {
    let protocol = match otlp_variable("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => return Err(format!("OTLP over {other} is not supported; use http/protobuf").into()),
    };
    let uses_tls = otlp_variable("ENDPOINT").is_some_and(|endpoint| endpoint.starts_with("https"));
    let collector = client(uses_tls)?;
    let exporter =
        SpanExporter::builder().with_http().with_http_client(collector).with_protocol(protocol).build()?;
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES")
            .is_some_and(|attributes| attributes.contains("service.name="));
    let resource =
        if is_named { Resource::builder() } else { Resource::builder().with_service_name("outrigger") };
    Ok(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build())
}
