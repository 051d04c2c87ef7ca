//! What this crate's unit tests share.

use outrigger_crds::McpConnectionSpec;
use outrigger_spec::{Problem, checked};
use serde_json::{Value, json};

use crate::{input::Source, settings::UpstreamSettings, tool::Tool};

/// The first tool of the spec `yaml`, with a loopback upstream unless the spec has its own.
pub fn tool(yaml: &str) -> Result<Tool, Vec<Problem>> {
    let mut spec: Value = outrigger_testing::yaml(yaml);
    spec.as_object_mut().unwrap().entry("upstream").or_insert(json!({"url": "http://127.0.0.1:8080/api"}));
    let spec: McpConnectionSpec = serde_json::from_value(spec).unwrap();
    checked("spec", |at| {
        let mut upstream = UpstreamSettings::compile(&spec.upstream, at)?;
        upstream.unknown_arguments = spec.unknown_arguments.unwrap_or_default();
        Tool::compile(&spec.tools[0], Source::Manifest, &upstream, at)
    })
}
