use serde_json::{Map, Value, json};

use super::{EVERYTHING, imported, tool, yaml};

/// What `schema` becomes as an argument's schema.
fn converted(schema: &str, components: &str) -> Value {
    let mut tool = tool(&format!("parameters: [{{name: a, in: query, schema: {schema}}}]"), components);
    let schema = Value::from(tool.arguments.remove(0).schema.unwrap());
    jsonschema::draft202012::new(&schema).unwrap();
    schema
}

fn check(table: &[(&str, &str)], components: &str) {
    for (schema, expected) in table {
        assert_eq!(converted(schema, components), yaml(expected), "{schema}");
    }
}

#[test]
fn converts_each_way_to_say_nullable() {
    let table = [
        ("{type: string, nullable: true}", "{type: [string, 'null']}"),
        ("{type: string, x-nullable: true, enum: [a]}", "{type: [string, 'null'], enum: [a, null]}"),
        ("{type: [string, null]}", "{type: [string, 'null']}"),
        ("{anyOf: [{type: string}, {type: 'null'}]}", "{type: [string, 'null']}"),
        ("{anyOf: [{$ref: '#/Id'}, {nullable: true}]}", "{type: [integer, 'null']}"),
        ("{allOf: [{$ref: '#/Id'}], nullable: true}", "{type: [integer, 'null']}"),
        ("{$ref: '#/Id', nullable: true}", "{type: [integer, 'null']}"),
        (
            "{oneOf: [{type: string}, {$ref: '#/Id'}], nullable: true}",
            "{anyOf: [{type: string}, {type: integer}, {type: 'null'}]}",
        ),
    ];
    check(&table, "Id: {type: integer}");
}

#[test]
fn repairs_or_drops_unsound_keywords() {
    let table = [
        ("{type: Long, minimum: '1', exclusiveMinimum: true}", "{type: integer, exclusiveMinimum: 1}"),
        ("{type: number, maximum: 2, exclusiveMaximum: false, multipleOf: 0}", "{type: number, maximum: 2}"),
        ("{type: number, exclusiveMaximum: 2, minimum: 1e-99999}", "{type: number, exclusiveMaximum: 2}"),
        ("{type: string, minLength: -1, maxLength: 2147483647, minimum: 1}", "{type: string}"),
        ("{type: string, maxLength: 5.0, required: true, x-go-name: A}", "{type: string, maxLength: 5}"),
        ("{type: string, pattern: '[a-'}", "{type: string}"),
        ("{type: string, pattern: '/^a+$/'}", "{type: string, pattern: ^a+$}"),
        ("{type: string, pattern: '/^a+$/i'}", "{type: string}"),
        ("{type: string, pattern: '^(?!a)'}", "{type: string, pattern: '^(?!a)'}"),
        ("{type: string, enum: [1, true, a, a]}", "{type: string, enum: ['1', 'true', a]}"),
        ("{type: integer, enum: ['1', '2'], default: '2'}", "{type: integer, enum: [1, 2], default: 2}"),
        ("{type: integer, enum: [one], default: one, example: 1}", "{type: integer, examples: [1]}"),
        ("{type: string, enum: []}", "{type: string}"),
        ("{const: a}", "{enum: [a]}"),
        ("{type: array}", "{type: array, items: {}}"),
        (
            "{type: array, enum: [a], items: {type: string}}",
            "{type: array, items: {type: string, enum: [a]}}",
        ),
        ("{type: array, prefixItems: [{type: string}], items: {type: integer}}", "{type: array, items: {}}"),
        (
            "{type: array, prefixItems: [{type: number}, {type: number}], maxItems: 2}",
            "{type: array, maxItems: 2, items: {type: number}}",
        ),
        ("{type: string, contentEncoding: base64}", "{type: string}"),
        ("{type: string, format: int-or-string}", "{type: [integer, string], format: int-or-string}"),
        ("{type: Widget, not: {type: string}, $id: 'urn:x', $schema: 'urn:y'}", "{}"),
        (
            "{type: object, oneOf: [{type: string}, {type: integer}]}",
            "{anyOf: [{type: string}, {type: integer}]}",
        ),
        ("{type: string, anyOf: [{maxLength: 1}, {format: uri}]}", "{type: string}"),
    ];
    check(&table, "{}");
}

#[test]
fn merges_all_of_and_leaves_out_what_cannot_be_written() {
    let components = "
        Base:
          required: [id, name, typo]
          additionalProperties: false
          properties: {id: {$ref: '#/Id'}, name: {type: string}}
        Id: {type: integer, readOnly: true}";
    let table = [
        (
            "{allOf: [{$ref: '#/Base'}, {properties: {name: {maxLength: 3}, $ref: {type: string}}}]}",
            "{type: object, properties: {name: {type: string, maxLength: 3}}, required: [name]}",
        ),
        (
            "{properties: {a: true}, additionalProperties: false}",
            "{type: object, properties: {a: {}}, additionalProperties: false}",
        ),
    ];
    check(&table, components);
}

#[test]
fn cuts_recursion_where_it_starts() {
    let components = "
        Tree: {properties: {children: {type: array, items: {$ref: '#/Tree'}}}}
        List: {type: array, items: {$ref: '#/List'}}
        Itself: {allOf: [{$ref: '#/Itself'}]}
        Entity: {properties: {id: {type: integer}}}
        Order: {allOf: [{$ref: '#/Entity'}], properties: {parent: {$ref: '#/Entity'}}}
        Pet: {oneOf: [{$ref: '#/Cat'}, {type: string}]}
        Cat: {allOf: [{$ref: '#/Pet'}, {properties: {lives: {type: integer}}}]}";
    let table = [
        ("{$ref: '#/Tree'}", "{type: object, properties: {children: {type: array, items: {type: object}}}}"),
        ("{$ref: '#/List'}", "{type: array, items: {type: array, items: {}}}"),
        ("{$ref: '#/Itself'}", "{}"),
        (
            "{$ref: '#/Order'}",
            "{type: object, properties: {id: {type: integer}, parent: {type: object, properties: {id: {type: integer}}}}}",
        ),
        (
            "{$ref: '#/Pet'}",
            "{anyOf: [{type: object, properties: {lives: {type: integer}}}, {type: string}]}",
        ),
    ];
    check(&table, components);
}

#[test]
fn bounds_a_schema_that_would_grow_exponentially() {
    for keyword in ["properties", "anyOf", "allOf"] {
        let level = |n: usize| {
            let next = (0..9).map(|_| json!({"$ref": format!("#/S{}", n + 1)}));
            let children: Value = match keyword {
                "properties" => next.enumerate().map(|(index, next)| (format!("p{index}"), next)).collect(),
                _ => next.collect(),
            };
            (format!("S{n}"), json!({keyword: children}))
        };
        let mut components: Map<_, _> = (0..20).map(level).collect();
        components.insert("S20".into(), json!({"type": "string"}));
        let schema = converted("{$ref: '#/S0'}", &Value::from(components).to_string());
        assert!(schema.to_string().len() < 40_000, "{keyword}");
        assert!(keyword != "properties" || schema.pointer("/properties/p8/properties/p8/type").is_some());
    }
}

#[test]
fn gives_up_nested_descriptions_before_structure() {
    let field = json!({"type": "string", "description": "word ".repeat(300)});
    let wide: Value = (0..40).map(|index| (format!("p{index}"), field.clone())).collect();
    let schema = json!({"properties": {"outer": {"description": "Kept.", "properties": wide}}});
    let outer = &converted(&schema.to_string(), "{}")["properties"]["outer"];
    assert_eq!(outer["description"], "Kept.");
    assert_eq!(outer["properties"]["p39"], json!({"type": "string"}));
}

#[test]
fn accepts_anything_for_a_field_in_another_document_and_says_so() {
    let document =
        "paths: {/a: {post: {parameters: [{in: body, schema: {properties: {b: {$ref: 'x.yaml#/B'}}}}]}}}";
    let (tools, imported) = imported(document, EVERYTHING);
    assert_eq!(tools[0].arguments[0].schema, Some(Map::new()));
    assert!(imported.warnings[0].message.contains(r#"refers to "x.yaml#/B", which is in another document"#));
}
