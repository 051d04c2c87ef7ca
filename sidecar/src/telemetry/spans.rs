//! OpenTelemetry spans over OTLP, set up by the standard `OTEL_*` variables.
//!
//! With no endpoint nothing is exported, but a caller's trace context still goes on upstream.

use std::{collections::HashMap, env, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response};
use opentelemetry::{
    Context, KeyValue,
    propagation::TextMapPropagator,
    trace::{SpanKind, Status, TraceContextExt, Tracer, TracerProvider},
};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};
use outrigger_catalog::{access::Kind, mounts::Mounts};
use rmcp::model::MetaObject;
use tokio::runtime::Handle;

use super::{Ending, Subject};
use crate::{admission::Visit, client::Client, tls};

const FLUSH_TIMEOUT: Duration = Duration::from_secs(2);
const CONTEXT_FIELDS: [&str; 2] = ["traceparent", "tracestate"];

pub struct Spans(Option<(SdkTracerProvider, SdkTracer)>);

/// Our own span, the caller's context if we make none, or nothing.
pub struct Span(Option<Context>);

impl Spans {
    pub fn from_env() -> Self {
        let is = |name, word: &str| variable(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
        let is_off = is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none");
        if is_off || (otlp_variable("ENDPOINT").is_none() && !is("OTEL_TRACES_EXPORTER", "otlp")) {
            return Self(None);
        }
        let provider =
            provider().inspect_err(|error| tracing::error!("no spans will be exported: {error}")).ok();
        Self(provider.map(|provider| (provider.clone(), provider.tracer("outrigger"))))
    }

    pub fn begin(&self, visit: &Visit, subject: Subject<'_>, headers: &HeaderMap, meta: &MetaObject) -> Span {
        // `_meta` belongs to this one request, while a header may be the whole session's.
        let parent = extract(|name| meta.get(name)?.as_str())
            .or_else(|| extract(|name| headers.get(name)?.to_str().ok()));
        let Some((_, tracer)) = &self.0 else { return Span(parent) };
        let (name, attribute) = match subject.kind {
            Kind::Tool => ("mcp.proxy.callTool", "tool.name"),
            Kind::Resource => ("mcp.proxy.readResource", "resource.name"),
            Kind::Prompt => ("mcp.proxy.getPrompt", "prompt.name"),
        };
        let attributes = [
            KeyValue::new("connection.id", visit.state.id.clone()),
            KeyValue::new(attribute, subject.name.to_owned()),
            KeyValue::new("request.id", visit.request_id.to_str().unwrap_or_default().to_owned()),
        ];
        let parent = parent.unwrap_or_default();
        let span = tracer.span_builder(name).with_kind(SpanKind::Server).with_attributes(attributes);
        Span(Some(parent.with_span(span.start_with_context(tracer, &parent))))
    }

    pub fn flush(&self) {
        self.0.as_ref().map(|(provider, _)| provider.shutdown_with_timeout(FLUSH_TIMEOUT));
    }
}

impl Span {
    pub fn propagate(&self, headers: &mut Vec<(HeaderName, HeaderValue)>) {
        let Some(context) = &self.0 else { return };
        let mut fields = HashMap::new();
        TraceContextPropagator::new().inject_context(context, &mut fields);
        let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
        headers.extend(fields.filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?))));
    }

    pub fn end(&self, ending: Ending) {
        let Some(span) = self.0.as_ref().map(Context::span) else { return };
        if !matches!(ending, Ending::Success | Ending::InputRequired) {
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

fn provider() -> Result<SdkTracerProvider, Box<dyn std::error::Error>> {
    let protocol = match otlp_variable("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => return Err(format!("OTLP over {other} is not supported; use http/protobuf").into()),
    };
    let uses_tls = otlp_variable("ENDPOINT").is_some_and(|endpoint| endpoint.starts_with("https"));
    let client = Client::new(tls::client(None, None, &Mounts::default(), uses_tls)?);
    let collector = Collector { client, runtime: Handle::current() };
    let exporter =
        SpanExporter::builder().with_http().with_http_client(collector).with_protocol(protocol).build()?;
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES")
            .is_some_and(|attributes| attributes.contains("service.name="));
    let resource =
        if is_named { Resource::builder() } else { Resource::builder().with_service_name("outrigger") };
    Ok(SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build())
}

/// Lends our client to the exporter's thread, which has no runtime of its own.
#[derive(Debug)]
struct Collector {
    client: Client,
    runtime: Handle,
}

#[async_trait::async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let client = self.client.clone();
        let sent = self.runtime.spawn(async move { client.fetch(request).await }).await?;
        Ok(sent.inspect_err(|error| tracing::warn!("cannot export spans: {error}"))?)
    }
}
