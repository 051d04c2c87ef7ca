//! Whatever is put wherever in a document, each tool that comes out is sound.

use std::collections::HashSet;

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{EVERYTHING, Reserved, try_import, yaml};
use crate::openapi::outline;

const DOCUMENT: &str = "
    openapi: 3.1.0
    servers: [{url: 'https://{host}/v1', variables: {host: {default: a}}}]
    paths:
      /a/{id}:
        parameters: [{name: id, in: path, schema: {type: integer, minimum: 1}}]
        get: {operationId: a, parameters: [{name: f, in: query, style: deepObject, schema: {$ref: '#/s/A'}}]}
        put: {requestBody: {content: {application/json: {schema: {$ref: '#/s/A'}}}}}
        post: {requestBody: {content: {multipart/form-data: {schema: {$ref: '#/s/B'}, encoding: {a: {}}}}}}
        patch: {consumes: [text/xml], parameters: [{in: body, schema: {$ref: '#/s/A'}}]}
        delete: {parameters: [{name: f, in: formData, type: array, items: {type: file}}]}
    s:
      A: {required: [b], properties: {b: {$ref: '#/s/B'}, c: {type: string, enum: [x]}, d: {items: {$ref: '#/s/A'}}}}
      B: {allOf: [{properties: {a: {type: number}}}], oneOf: [{$ref: '#/s/A'}, {type: string, pattern: a}]}";

const KEYS: &str = "$ref type properties items allOf oneOf anyOf required enum const default example pattern \
    minimum exclusiveMinimum multipleOf maxLength nullable readOnly additionalProperties format name in schema \
    content style explode parameters requestBody operationId servers url xml get /{ /{}/é{x:{} description";
const WORDS: &str = "#/s/A #/s/B # #/ #/paths/~1a~1{id}/parameters/0 x.yaml object array string null integer \
    binary query path body header [ /é/ é{ }{ 1e999999 -0.5 {id} */* $ref";

fn word(list: &'static str) -> impl Strategy<Value = &'static str> {
    prop::sample::select(list.split_whitespace().collect::<Vec<_>>())
}

fn junk() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        3 => word(WORDS).prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
        1 => any::<f64>().prop_map(Value::from),
        1 => any::<String>().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word(KEYS), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    for (key, child) in value.as_object().into_iter().flatten() {
        pointers(child, format!("{here}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
    for (index, child) in value.as_array().into_iter().flatten().enumerate() {
        pointers(child, format!("{here}/{index}"), all);
    }
    all.push(here);
}

fn damage(document: &mut Value, place: Index, key: &str, junk: Value) {
    let mut all = Vec::new();
    pointers(document, String::new(), &mut all);
    match document.pointer_mut(place.get::<String>(&all)).unwrap() {
        Value::Object(members) => drop(members.insert(key.into(), junk)),
        other => *other = junk,
    }
}

fn is_name(name: &str, punctuation: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_document_gives_sound_tools(
        damages in prop::collection::vec((any::<Index>(), word(KEYS), junk()), 1..30),
    ) {
        let mut document = yaml(DOCUMENT);
        damages.into_iter().for_each(|(place, key, junk)| damage(&mut document, place, key, junk));
        let bytes = document.to_string().into_bytes();
        let imported = try_import(&bytes, EVERYTHING, &Reserved::default());
        prop_assert_eq!(outline(&bytes).is_ok(), imported.is_ok());

        let mut tool_names = HashSet::new();
        for tool in imported.map(|(tools, _)| tools).unwrap_or_default() {
            prop_assert!(is_name(&tool.name, "_-") && tool_names.insert(tool.name.clone()));
            let mut names = HashSet::new();
            for argument in tool.arguments {
                prop_assert!(is_name(&argument.name, "_.-") && names.insert(argument.name.clone()));
                let schema = json!(argument.schema);
                prop_assert!(jsonschema::draft202012::new(&schema).is_ok(), "{schema}");
                prop_assert!(!schema.to_string().contains(r#""$ref":"#), "{schema}");
            }
        }
    }

    #[test]
    fn damaged_text_is_read_or_refused(edits in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4)) {
        let mut bytes = DOCUMENT.as_bytes().to_vec();
        edits.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        if let Ok((tools, imported)) = try_import(&bytes, EVERYTHING, &Reserved::default()) {
            prop_assert_eq!(tools.len(), imported.report.imported);
        }
    }
}
