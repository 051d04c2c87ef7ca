//! What this crate's unit tests share.

use outrigger_crds::McpConnectionSpec;
use outrigger_formats::document;
use outrigger_rest::UpstreamSettings;
use outrigger_spec::{Problem, checked};
use serde_json::Value;

use crate::{Importer, wsdl};

pub fn yaml(text: &str) -> Value {
    document::parse(text.as_bytes()).unwrap().remove(0)
}

/// The importer of a spec that has the field `source` and a loopback upstream.
pub fn importer(source: &str) -> Result<(Importer, UpstreamSettings), Vec<Problem>> {
    let spec: McpConnectionSpec =
        outrigger_testing::yaml(&format!("{{upstream: {{url: 'http://127.0.0.1:1'}}, {source}}}"));
    checked("spec", |at| {
        let mut upstream = UpstreamSettings::compile(&spec.upstream, at)?;
        upstream.secrets.extend(spec.wsdl.as_ref().and_then(wsdl::secret));
        Some((Importer::compile(&spec, &upstream, at)?, upstream))
    })
}
