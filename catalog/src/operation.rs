//! What a tool call and a resource read have in common: one way to ask the upstream.

use std::time::Duration;

use outrigger_crds::{self as crds, Effect};

use crate::{
    pagination::Pagination,
    problem::Field,
    request::{PathTemplate, RequestTemplate},
    response::Shaping,
    tool::{Input, Source},
    upstream::Upstream,
};

pub struct Operation {
    pub input: Input,
    pub request: RequestTemplate,
    pub shaping: Shaping,
    pub pagination: Option<Pagination>,
    pub cache_ttl: Option<Duration>,
    pub timeout: Duration,
    /// Only a read may be sent more than once.
    pub is_read: bool,
}

impl std::fmt::Debug for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Operation").field("request", &self.request).finish_non_exhaustive()
    }
}

impl Operation {
    pub(crate) fn compile(
        spec: &crds::Tool,
        effect: Effect,
        source: Source,
        upstream: &Upstream,
        at: &Field<'_>,
    ) -> Option<Self> {
        let is_read = effect == Effect::Read;
        let reads_only = "is only for reads; set effect: read if this request changes nothing";
        at.field("cache").require(is_read || spec.cache.is_none(), reads_only);
        at.field("pagination").require(is_read || spec.pagination.is_none(), reads_only);

        let path = at.field("request.path").check(PathTemplate::parse(&spec.request.path, &upstream.url));
        let placeholders: Vec<&str> = path.iter().flat_map(PathTemplate::placeholders).collect();
        let input = Input::compile(spec, &placeholders, source, at);
        Some(Self {
            shaping: Shaping::compile(&spec.response, spec.output_schema.as_ref(), at),
            pagination: spec
                .pagination
                .as_ref()
                .map(|spec| Pagination::compile(spec, &at.field("pagination"))),
            cache_ttl: at.field("cache.ttl").duration(spec.cache.as_ref().map(|cache| cache.ttl.as_str())),
            timeout: at.field("timeout").duration(spec.timeout.as_deref()).unwrap_or(upstream.timeout),
            request: RequestTemplate::compile(&spec.request, path, &input, upstream, at)?,
            input,
            is_read,
        })
    }
}
