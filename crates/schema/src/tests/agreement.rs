//! The validator against the jsonschema crate, on random schemas and values.

use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;

fn value() -> impl Strategy<Value = Value> {
    let scalars = yaml("[null, true, 0, 1, 1.0, -2.5, 10, '', a, ab, '1', zoë]");
    select(scalars.as_array().unwrap().clone()).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[abc]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn schema() -> impl Strategy<Value = Value> {
    let leaves = yaml(
        "[true, false, {type: integer}, {type: [string, 'null']}, {type: object}, {type: array}, {minimum: 1}, \
          {exclusiveMaximum: 1}, {multipleOf: 2.5}, {maxLength: 2}, {minItems: 2}, {maxProperties: 1}, {const: 1}, \
          {enum: [a, [], {a: 1}]}, {required: [a]}, {uniqueItems: true}, {pattern: '^\\w+$'}, \
          {dependentRequired: {a: [b]}}, {items: {$ref: '#'}}]",
    );
    select(leaves.as_array().unwrap().clone()).prop_recursive(3, 16, 3, |inner| {
        let keyword = (0..15, inner.clone(), inner).prop_map(|(kind, a, b)| match kind {
            0 => json!({"allOf": [a, b]}),
            1 => json!({"anyOf": [a, b]}),
            2 => json!({"oneOf": [a, b]}),
            3 => json!({"not": a}),
            4 => json!({"if": a, "then": b}),
            5 => json!({"if": a, "else": b}),
            6 => json!({"properties": {"a": a, "b": b}}),
            7 => json!({"patternProperties": {"[bc]": a}, "additionalProperties": b}),
            8 => json!({"prefixItems": [a], "items": b}),
            9 => json!({"prefixItems": [a, b]}),
            10 => json!({"contains": a, "maxContains": 2}),
            11 => json!({"propertyNames": a}),
            12 => json!({"dependentSchemas": {"a": a}}),
            13 => json!({"unevaluatedProperties": a}),
            _ => json!({"unevaluatedItems": a}),
        });
        let merge =
            |parts: Vec<Value>| parts.into_iter().flat_map(|it| it.as_object().cloned().unwrap()).collect();
        prop::collection::vec(keyword, 1..4).prop_map(merge)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn gives_the_same_verdicts(schema in schema(), values in prop::collection::vec(value(), 12)) {
        let (ours, theirs) = (Schema::new(&schema, true), jsonschema::validator_for(&schema).unwrap());
        for value in values {
            let is_valid = theirs.is_valid(&value);
            prop_assert_eq!(ours.faults(&value).is_empty(), is_valid, "{} {}", schema, value);
            match ours.accept(&value, &mut Budget::default()) {
                Ok(None) => prop_assert!(is_valid),
                Ok(Some(converted)) => prop_assert!(!is_valid && theirs.is_valid(&converted)),
                Err(faults) => prop_assert!(!is_valid && !faults.is_empty()),
            }
        }
    }
}

#[test]
fn reads_older_drafts_and_named_references() {
    let v4 = "$schema: 'http://json-schema.org/draft-04/schema#'";
    let v7 = "$schema: 'http://json-schema.org/draft-07/schema#'";
    for (schema, good, bad) in [
        (format!("{v4}, minimum: 1, exclusiveMinimum: true"), json!(2), json!(1)),
        (format!("{v7}, items: [{{type: 'null'}}], additionalItems: false"), json!([null]), json!([null, 1])),
        (format!("{v7}, dependencies: {{a: [b]}}"), json!({}), json!({"a": 1})),
        (
            format!("{v7}, $ref: '#/definitions/a', const: 0, definitions: {{a: {{minimum: 1}}}}"),
            json!(1),
            json!(0),
        ),
        ("$ref: '#x', $defs: {a: {$anchor: x, minimum: 1}}".into(), json!(1), json!(0)),
        ("$id: 'urn:a', $ref: 'urn:b', $defs: {b: {$id: 'urn:b', minimum: 1}}".into(), json!(1), json!(0)),
        ("$ref: '#/$defs/a%20~1', $defs: {'a /': {minimum: 1}}".into(), json!(1), json!(0)),
    ] {
        let schema = Schema::new(&yaml(&format!("{{{schema}}}")), true);
        assert!(schema.faults(&good).is_empty() && !schema.faults(&bad).is_empty(), "{schema:?}");
    }
}
