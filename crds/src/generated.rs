//! Generates and checks the committed CRDs, JSON Schema and reference. `make generate` rewrites them.

mod json_schema;

use std::{env, fmt::Write, fs, path::Path};

use serde_json::Value;

use crate::{definition, gateway_definition};

const NOTICE: &str = "Made from crds/src by `make generate`. Do not edit.";

/// Every object schema in both CRDs, by path. A gateway's paths start with `McpGateway.`.
fn all_objects(definitions: &[Value; 2]) -> Vec<(String, Vec<Field<'_>>)> {
    let roots = definitions.iter().zip(["", "McpGateway."]).flat_map(|(definition, kind)| {
        let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        ["spec", "status"].map(|top| (format!("{kind}{top}"), &schema["properties"][top]))
    });
    roots.flat_map(|(path, schema)| objects(path, schema)).collect()
}

fn definitions() -> [Value; 2] {
    [definition().unwrap(), gateway_definition().unwrap()]
}

fn yaml(definition: &Value) -> String {
    // Convert through text, since the YAML serializer cannot handle serde_json's arbitrary-precision numbers.
    let document: serde_yaml::Value = serde_yaml::from_str(&definition.to_string()).unwrap();
    format!("# {NOTICE}\n{}", serde_yaml::to_string(&document).unwrap())
}

/// One field of an object in a CRD's schema.
struct Field<'a> {
    name: &'a str,
    schema: &'a Value,
    required: bool,
}

/// Every object at or under `path`, with its fields.
fn objects<'a>(path: String, schema: &'a Value) -> Vec<(String, Vec<Field<'a>>)> {
    if let Some(items) = schema.get("items") {
        return objects(format!("{path}[]"), items);
    }
    if let Some(values) = schema.get("additionalProperties") {
        return objects(format!("{path}.*"), values);
    }
    let Some(properties) = schema["properties"].as_object() else { return Vec::new() };
    let required = |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let fields = properties.iter().map(|(name, schema)| Field { name, schema, required: required(name) });
    let nested = properties.iter().flat_map(|(name, schema)| objects(format!("{path}.{name}"), schema));
    [(path.clone(), fields.collect())].into_iter().chain(nested).collect()
}

fn anchor(path: &str) -> String {
    path.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

fn type_name(schema: &Value) -> String {
    match (schema.get("items"), schema.get("additionalProperties"), schema["type"].as_str()) {
        (Some(items), ..) => format!("list of {}", type_name(items)),
        (_, Some(values), _) => format!("map of {}", type_name(values)),
        (.., Some(name)) => name.into(),
        _ if schema.get("x-kubernetes-int-or-string").is_some() => "quantity".into(),
        _ => "any".into(),
    }
}

fn reference() -> String {
    let definitions = definitions();
    let all = all_objects(&definitions);
    // Objects with identical fields, such as all Secret key references, link to the first one's table.
    let first_like = |fields: &[Field<'_>]| {
        let shape = |field: &Field<'_>| (field.name.to_owned(), field.schema.clone());
        let same = |other: &[Field<'_>]| other.iter().map(shape).eq(fields.iter().map(shape));
        all.iter().find(|(_, other)| same(other)).map(|(path, _)| path.as_str()).unwrap()
    };

    let mut page = format!(
        "<!-- {NOTICE} -->\n# Reference\n\n\
         The fields of McpConnection (`mcpc`), and then of [McpGateway](#mcpgatewayspec) (`mcpg`). Both are \
         namespaced, with `apiVersion: mcp.outrigger.dev/v1alpha1`. \
         `kubectl explain mcpc.spec` shows the same text.\n"
    );
    for (path, fields) in all.iter().filter(|(path, fields)| first_like(fields) == path) {
        write!(page, "\n## `{path}`\n\n| Field | Type | Description |\n|---|---|---|\n").unwrap();
        for Field { name, schema, required } in fields {
            let kind = match objects(String::new(), schema).first() {
                Some((_, nested)) => format!("[{}](#{})", type_name(schema), anchor(first_like(nested))),
                None => type_name(schema),
            };
            let required = if *required { ", required" } else { "" };
            let text = schema["description"].as_str().unwrap_or_default();
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
            writeln!(page, "| `{name}` | {kind}{required} | {text} |").unwrap();
        }
    }
    page
}

#[test]
fn files_match_the_types() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let [connection, gateway] = definitions().each_ref().map(yaml);
    for (path, content) in [
        ("crds/mcpconnections.yaml", connection.clone()),
        ("charts/outrigger/files/mcpconnections.yaml", connection),
        ("crds/mcpgateways.yaml", gateway.clone()),
        ("charts/outrigger/files/mcpgateways.yaml", gateway),
        ("docs/reference.md", reference()),
        ("schemas/outrigger.json", format!("{:#}\n", json_schema::of_any_document(&definitions()))),
    ] {
        if env::var_os("GENERATE").is_some() {
            fs::write(root.join(path), &content).unwrap();
        }
        let committed = fs::read_to_string(root.join(path)).unwrap();
        assert!(committed.lines().eq(content.lines()), "{path} is out of date: run `make generate`");
    }
}

#[test]
fn every_field_has_a_description() {
    for (path, fields) in all_objects(&definitions()) {
        for field in fields {
            assert!(field.schema["description"].is_string(), "{path}.{} has none", field.name);
        }
    }
}
