mod bodies;
mod bundling;
mod discriminators;
mod documents;
mod fuzz;
mod naming;
mod omissions;
mod overrides;
mod parameters;
mod protection;
mod schemas;
mod selecting;

use outrigger_crds::{OpenApi, Tool};
use outrigger_spec::examine;
use serde_json::json;

use super::{Error, Imported, Reserved, Selection, import};
use crate::{selection::apply, testing::yaml};

const EVERYTHING: &str = "include: [{}]";

fn try_import(document: &[u8], settings: &str, reserved: &Reserved) -> Result<(Vec<Tool>, Imported), Error> {
    let spec: OpenApi = serde_json::from_value(yaml(settings)).unwrap();
    let (selection, problems) = examine("openapi", |at| Selection::compile(&spec, at));
    assert_eq!(problems, []);
    let mut tools = Vec::new();
    let imported = import(document, &selection, reserved, |selected| {
        tools.push(apply(selected.settings, selected.tool)?);
        Ok(true)
    })?;
    Ok((tools, imported))
}

fn imported(document: &str, settings: &str) -> (Vec<Tool>, Imported) {
    try_import(document.as_bytes(), settings, &Reserved::default()).unwrap()
}

fn names(tools: &[Tool]) -> Vec<&str> {
    tools.iter().map(|tool| tool.name.as_str()).collect()
}

/// Each skipped operation, as `GET /a: reason`.
fn skipped(imported: &Imported) -> Vec<String> {
    imported.report.skipped.iter().map(|it| format!("{}: {}", it.operation, it.reason)).collect()
}

/// The tool for `POST /things`, in an OpenAPI 3 document with these component schemas.
fn tool(operation: &str, schemas: &str) -> Tool {
    let document = json!({
        "openapi": "3.0.3",
        "paths": {"/things": {"post": yaml(operation)}},
        "components": {"schemas": yaml(schemas)},
    });
    // The tests write `#/Name` for a component.
    let (mut tools, imported) =
        imported(&document.to_string().replace("#/", "#/components/schemas/"), EVERYTHING);
    assert_eq!(imported.report.skipped, []);
    tools.remove(0)
}

/// Such as `id! page=Page<`: `!` marks a required argument, `=` gives its wire name, `*` the whole body.
fn signature(tool: &Tool) -> String {
    let argument = |argument: &outrigger_crds::Argument| {
        let wire = argument.wire_name.as_ref().map(|wire| format!("={wire}")).unwrap_or_default();
        let (whole, required) =
            (if argument.whole_body { "*" } else { "" }, if argument.required { "!" } else { "" });
        format!("{whole}{}{wire}{required}", argument.name)
    };
    tool.arguments.iter().map(argument).collect::<Vec<_>>().join(" ")
}
