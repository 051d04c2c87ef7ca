//! Compiles the four meta-tools that are listed in place of the searchable tools.

use std::sync::Arc;

use outrigger_crds::{self as crds, Effect, Method, UnknownArguments};
use outrigger_formats::document;
use outrigger_rest::{Source, Tool, UpstreamSettings};
use outrigger_spec::checked;
use serde_json::{Value, json};

use super::CALL_WRITE;

/// `call_write_tool` gets the annotations of the most destructive tool that it can call.
pub(super) fn compile(deletes: bool, overwrites: bool, unknown: UnknownArguments) -> Option<Vec<Arc<Tool>>> {
    // A tool needs an upstream to compile, though these never send to it.
    let stand_in = serde_json::from_value(json!({"url": "https://unused.invalid"})).ok()?;
    let mut upstream = checked("", |at| UpstreamSettings::compile(&stand_in, at)).ok()?;
    upstream.unknown_arguments = unknown;
    let compile = |spec: Value| {
        let mut spec: crds::Tool = serde_json::from_value(spec).ok()?;
        if spec.name == CALL_WRITE {
            spec.effect = Some(if deletes { Effect::Destructive } else { Effect::Write });
            spec.request.method = if overwrites { Method::Patch } else { Method::Post };
        }
        spec.arguments.iter_mut().for_each(|argument| argument.location = Some(crds::Location::None));
        checked("", |at| Tool::compile(&spec, Source::Manifest, &upstream, at)).ok().map(Arc::new)
    };
    document::parse(include_bytes!("fronts.yaml")).ok()?.into_iter().map(compile).collect()
}
