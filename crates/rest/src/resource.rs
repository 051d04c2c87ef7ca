//! A validated, compiled resource. It is read-only by construction: a GET, or text from the spec.

mod uri;

use std::time::Duration;

use outrigger_crds::{self as crds, Method};
use outrigger_policy::{Caller, Kind, Uri};
use outrigger_spec::Field;
use serde_json::{Map, Value};

pub use self::uri::UriTemplate;
use crate::{
    input::Source, operation::Operation, response::Expected, settings::UpstreamSettings, tool::check_name,
};

/// Polling faster than this would be a load test of the upstream.
const MIN_POLL: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Resource {
    pub name: String,
    pub title: Option<String>,
    pub description: Option<String>,
    /// The URI or URI template, as written.
    pub uri: String,
    pub mime_type: Option<String>,
    pub content: ResourceContent,
    pub poll: Option<Duration>,
    template: UriTemplate,
}

#[derive(Debug)]
pub enum ResourceContent {
    Text(String),
    Fetched(Box<Operation>),
}

impl Resource {
    pub fn compile(spec: &crds::Resource, upstream: &UpstreamSettings, at: &Field<'_>) -> Option<Self> {
        check_name(&spec.name, &at.field("name"));
        if let Some(text) = &spec.mime_type {
            let valid = text.parse::<mime::Mime>().is_ok();
            at.field("mimeType")
                .require(valid, format_args!("{text:?} is not a media type such as text/markdown"));
        }
        let poll = at.field("poll").duration(spec.poll.as_deref());
        at.field("poll").require(poll.is_none_or(|poll| poll >= MIN_POLL), "must be at least 100ms");
        let template = at.field("uri").check(UriTemplate::parse(&spec.uri))?;
        let content = match (&spec.request, &spec.text) {
            (Some(request), None) => {
                ResourceContent::Fetched(Box::new(read(spec, request, &template, upstream, at)?))
            }
            (None, Some(text)) => {
                let is_plain = spec.response == crds::Response::default()
                    && (&spec.timeout, &spec.cache, &spec.pagination, &spec.poll)
                        == (&None, &None, &None, &None);
                at.require(is_plain, "response, timeout, cache, pagination and poll need a request");
                at.field("uri")
                    .require(template.variables().next().is_none(), "fixed text needs a fixed URI");
                ResourceContent::Text(text.clone())
            }
            _ => return at.check(Err("set exactly one of request, text")),
        };
        let crds::Resource { name, title, description, uri, mime_type, .. } = spec.clone();
        Some(Self { name, title, description, uri, mime_type, content, poll, template })
    }

    pub fn is_template(&self) -> bool {
        self.template.variables().next().is_some()
    }

    /// The values of the template's variables, if `uri` matches this resource.
    pub fn variables_in(&self, uri: &str) -> Option<Map<String, Value>> {
        self.template.matches(uri)
    }

    /// A grant may name the resource, its template, or the URI being read.
    pub fn is_granted(&self, caller: &Caller, uri: &str) -> bool {
        // For a caller who is granted the resource by name, dot segments in the query are harmless data.
        let path = uri.split_once('?').map_or(uri, |(path, _)| path);
        caller.may_read(uri, [self.name.as_str(), &self.uri])
            || (caller.may(Kind::Resource, &self.name) && !Uri::new(path).is_ambiguous())
    }
}

/// Compiles a resource read as a tool call whose arguments are the URI's variables.
fn read(
    spec: &crds::Resource,
    request: &crds::Request,
    template: &UriTemplate,
    upstream: &UpstreamSettings,
    at: &Field<'_>,
) -> Option<Operation> {
    at.field("request.method").require(request.method == Method::Get, "must be GET; anything else is a tool");
    at.field("request.body").require(request.body.is_none(), "a resource is read with no body");
    let arguments =
        template.variables().map(|name| crds::Argument { name: name.to_owned(), ..Default::default() });
    let tool = crds::Tool {
        request: request.clone(),
        arguments: arguments.collect(),
        response: spec.response.clone(),
        timeout: spec.timeout.clone(),
        cache: spec.cache.clone(),
        pagination: spec.pagination.clone(),
        ..Default::default()
    };
    let mut operation = Operation::compile(&tool, Source::Manifest, upstream, at)?;
    operation.plan.expecting(spec.mime_type.as_deref().map(Expected::of_media_types).unwrap_or_default());
    Some(operation)
}
