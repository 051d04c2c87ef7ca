use super::*;

#[test]
fn publishes_what_any_client_can_load() {
    for (written, published) in [
        ("{enum: [1, 2.5]}", "{type: number, enum: [1, 2.5]}"),
        ("{items: {const: a}}", "{items: {type: string, const: a}}"),
        ("{properties: {pattern: {type: array}}}", "{properties: {pattern: {type: array, items: {}}}}"),
        ("{default: {enum: [1], pattern: '\\pL'}}", "{default: {enum: [1], pattern: '\\pL'}}"),
        ("{anyOf: [{pattern: '\\p{L}'}, {pattern: 'a\\Z'}]}", "{anyOf: [{}, {pattern: a$}]}"),
        ("{not: {pattern: '\\p{L}'}}", "{}"),
        (
            "{oneOf: [{$ref: '#/$defs/a'}], $defs: {a: {pattern: '\\pL'}}}",
            "{anyOf: [{$ref: '#/$defs/a'}], $defs: {a: {}}}",
        ),
        (
            "{patternProperties: {'\\pL': {}}, additionalProperties: false}",
            "{patternProperties: {}, additionalProperties: true}",
        ),
    ] {
        assert_eq!(Schema::new(&yaml(written), true).to_portable(), yaml(published), "{written}");
    }
}
