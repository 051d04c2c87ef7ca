use serde_json::{Map, Value, json};

use super::{EVERYTHING, imported, signature, tool, yaml};

fn body(name: &str, components: &str) -> Value {
    let operation =
        format!("requestBody: {{content: {{application/json: {{schema: {{$ref: '#/{name}'}}}}}}}}");
    tool(&operation, components).arguments.remove(0).schema.unwrap().into()
}

fn accepts(schema: &Value, value: &str) -> bool {
    jsonschema::draft202012::is_valid(schema, &yaml(value))
}

const INHERITED: &str = "
    Pet:
      required: [kind]
      properties: {kind: {type: string}, friend: {$ref: '#/Pet'}}
      discriminator: {propertyName: kind, mapping: {cat: '#/Cat', dog: Dog, hound: Dog}}
    Cat: {allOf: [{$ref: '#/Pet'}, {required: [lives], properties: {lives: {type: integer}}}]}
    Dog: {allOf: [{$ref: '#/Pet'}], properties: {barks: {type: boolean}}}
    Kitten: {allOf: [{$ref: '#/Cat'}], properties: {weeks: {type: integer}}}";

#[test]
fn shows_the_mapped_values_of_a_choice() {
    let components = "
        Test:
          oneOf: [{$ref: '#/Eq'}, {$ref: '#/Ne'}]
          properties: {operator: {type: string}}
          discriminator: {propertyName: operator, mapping: {equals: '#/Eq', differs: '#/Ne'}}
        Eq: {properties: {value: {type: string}}}
        Ne: {properties: {other: {type: string}}}";
    let expected = "
        type: object
        properties: {operator: {type: string, enum: [equals, differs]}}
        anyOf:
          - {type: object, properties: {value: {type: string}, operator: {type: string, enum: [equals]}}}
          - {type: object, properties: {other: {type: string}, operator: {type: string, enum: [differs]}}}";
    assert_eq!(body("Test", components), yaml(expected));
}

#[test]
fn shows_the_fields_of_the_schemas_that_extend_a_base() {
    let pet = body("Pet", INHERITED);
    assert_eq!(pet["properties"]["kind"]["enum"], json!(["cat", "dog", "hound", "Kitten", "Pet"]));
    let dog =
        "{type: object, properties: {barks: {type: boolean}, kind: {type: string, enum: [dog, hound]}}}";
    assert_eq!(pet["anyOf"][1], yaml(dog));
    assert!(accepts(&pet, "{kind: Kitten, lives: 9, weeks: 2}") && accepts(&pet, "{kind: Pet}"));
    assert!(!accepts(&pet, "{kind: cat}") && !accepts(&pet, "{kind: fish}"));
}

#[test]
fn narrows_the_values_of_a_subtype_to_its_own() {
    assert_eq!(body("Cat", INHERITED)["properties"]["kind"]["enum"], json!(["cat", "Kitten"]));
    let dog = body("Dog", INHERITED);
    assert_eq!((&dog["properties"]["kind"]["enum"], dog.get("anyOf")), (&json!(["dog", "hound"]), None));
}

#[test]
fn shows_implied_values_and_accepts_others() {
    let document = "
        swagger: '2.0'
        paths: {/a: {post: {parameters: [{in: body, name: pet, schema: {$ref: '#/definitions/Pet'}}]}}}
        definitions:
          Pet: {discriminator: kind, properties: {kind: {type: string}}}
          Cat: {allOf: [{$ref: '#/definitions/Pet'}, {properties: {lives: {type: integer}}}]}
          Dog: {allOf: [{$ref: '#/definitions/Pet'}], x-ms-discriminator-value: dog}";
    let pet = Value::from(imported(document, EVERYTHING).0.remove(0).arguments.remove(0).schema.unwrap());
    assert_eq!(pet["properties"]["kind"]["anyOf"][0]["enum"], json!(["Cat", "dog", "Pet"]));
    assert_eq!(pet["anyOf"][0]["properties"]["lives"], json!({"type": "integer"}));
    assert!(accepts(&pet, "{kind: CAT, lives: 9}"));
}

#[test]
fn refuses_nothing_that_the_document_allows() {
    let components = "
        Own: {oneOf: [{$ref: '#/A'}, {type: string}], discriminator: {propertyName: t}}
        A: {properties: {t: {enum: [a]}}}
        Numbered: {oneOf: [{$ref: '#/N'}, {$ref: '#/A'}], discriminator: {propertyName: t, mapping: {1: N, a: A}}}
        N: {properties: {t: {type: integer}}}
        Nested: {oneOf: [{$ref: '#/Inner'}, {$ref: '#/A'}], discriminator: {propertyName: t, mapping: {b: B, a: A}}}
        Inner: {oneOf: [{$ref: '#/B'}, {$ref: '#/N'}]}
        B: {properties: {b: {}}}
        Gone: {oneOf: [{$ref: '#/A'}, {$ref: '#/B'}], discriminator: {propertyName: t, mapping: {x: '#/X'}}}
        Other: {oneOf: [{$ref: '#/A'}, {$ref: '#/B'}], discriminator: {propertyName: t, mapping: {a: A}, defaultMapping: B}}";
    for (name, value) in [
        ("Own", "{t: a}"),
        ("Own", "text"),
        ("Numbered", "{t: 1}"),
        ("Nested", "{t: b}"),
        ("Nested", "{t: 7}"),
        ("Gone", "{t: x}"),
        ("Other", "{t: z}"),
    ] {
        let schema = body(name, components);
        assert!(accepts(&schema, value), "{value} in {schema}");
    }
}

#[test]
fn offers_the_subtypes_fields_in_a_multipart_body() {
    let tool = tool("requestBody: {content: {multipart/form-data: {schema: {$ref: '#/Pet'}}}}", INHERITED);
    assert_eq!(signature(&tool), "kind! friend lives barks weeks");
    assert_eq!(tool.arguments[0].schema.as_ref().unwrap()["anyOf"][0]["enum"][0], "cat");
}

#[test]
fn keeps_the_values_when_the_subtypes_do_not_fit() {
    let fields: Value = (0..40).map(|index| (format!("field{index}"), json!({"type": "string"}))).collect();
    let subtype = json!({"allOf": [{"$ref": "#/Base"}], "properties": fields});
    let mut components: Map<_, _> = (0..100).map(|index| (format!("S{index}"), subtype.clone())).collect();
    let base = yaml("{discriminator: t, properties: {a: {properties: {b: {type: string}}}}}");
    components.insert("Base".into(), base);
    let base = body("Base", &Value::from(components).to_string());
    assert_eq!(base["properties"]["t"]["anyOf"][0]["enum"][99], "S99");
    assert_eq!(base["properties"]["a"]["properties"]["b"]["type"], "string");
}
