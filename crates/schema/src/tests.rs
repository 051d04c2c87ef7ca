mod agreement;
mod conversions;
mod official_suite;
mod portable;

use serde_json::json;

use super::*;

fn yaml(text: &str) -> Value {
    outrigger_formats::document::parse(text.as_bytes()).unwrap().remove(0)
}

/// The faults of `value`, and the steps that it took to find them.
fn judge(schema: &Value, value: &Value) -> (String, usize) {
    let left = |budget: &mut Budget| {
        budget.switch();
        budget.left()
    };
    let all = |budget: &mut Budget| left(budget) + left(budget);
    let (schema, mut budget) = (Schema::new(schema, true), Budget::default());
    let before = all(&mut budget);
    let faults = schema.accept(value, &mut budget).err().unwrap_or_default();
    (faults.iter().map(|fault| fault.of("v")).collect::<Vec<_>>().join("\n"), before - all(&mut budget))
}

#[test]
fn a_typo_deep_in_a_recursive_choice_is_named_and_cheap() {
    for tag in [|kind| json!({"const": kind}), |kind| json!({"pattern": kind})] {
        let parts = json!({"type": "array", "items": {"$ref": "#"}});
        let group =
            |kind| json!({"required": ["kind", "parts"], "properties": {"parts": parts, "kind": tag(kind)}});
        let leaf = json!({"required": ["column"], "properties": {"column": {"type": "string"}}});
        let schema = json!({"oneOf": [group("and"), group("or"), group("not"), leaf]});
        let nest = |leaf| (0..30).fold(leaf, |inner, _| json!({"parts": [inner], "kind": "and"}));

        assert_eq!(judge(&schema, &nest(json!({"column": "x"}))).0, "");
        let (faults, steps) = judge(&schema, &nest(json!({"colum": "x"})));
        let expected = r#""column" is a required property, and the schema does not know "colum""#;
        assert_eq!(faults, format!("v{}: {expected}", "/parts/0".repeat(30)));
        assert!(steps < 30_000, "{steps}");
    }
}

#[test]
fn a_long_wrong_list_costs_less_than_a_right_one() {
    let branches: Vec<_> =
        (0..20).map(|n| json!({"type": "object", "required": [format!("k{n}")]})).collect();
    let schema = json!({"type": "array", "items": {"anyOf": branches}});
    let (faults, right) = judge(&schema, &vec![json!({"k19": 1}); 24_000].into());
    assert_eq!(faults, "");
    let (faults, wrong) = judge(&schema, &vec![json!({}); 24_000].into());
    assert!(faults.starts_with("v/0: ") && wrong < right / 100, "{faults} {wrong} {right}");
}

#[test]
fn a_pattern_cannot_outlast_the_budget() {
    let (password, long) = (r"(?=.*\d)(?=.*[A-Z]).{8,}", json!("a".repeat(100_000)));
    let (faults, steps) = judge(&json!({"pattern": password, "maxLength": 64}), &long);
    assert_eq!(faults, "v: the value is longer than 64 characters");
    assert!(steps < 20_000, "{steps}");
    // Running out is a refusal, even where not matching would be a pass.
    for schema in [json!({"pattern": password}), json!({"not": {"pattern": password}})] {
        assert!(judge(&schema, &long).0.contains("too much work"));
    }
    let (faults, steps) = judge(&json!({"pattern": r"^(\w+\s?)*$"}), &json!("a".repeat(60) + "!"));
    assert!(faults.contains("does not match") && steps < 100_000, "{faults} {steps}");

    let base64 = "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$";
    assert_eq!(judge(&json!({"pattern": base64}), &json!("YWJj".repeat(1_000_000) + "YQ==")).0, "");
}

#[test]
fn numbers_are_compared_exactly_and_never_written_out() {
    let number = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    for (schema, value, is_valid) in [
        (r#"{"type": "integer", "multipleOf": 0.25, "minimum": 1e399}"#, "1e999999999", true),
        (r#"{"multipleOf": 3}"#, "1e999999999", false),
        (r#"{"exclusiveMinimum": 0, "maximum": 1e-400}"#, "1e-999999999", true),
        (r#"{"maximum": 9007199254740992}"#, "9007199254740993", false),
        (r#"{"multipleOf": 0.01}"#, "19.99", true),
        (r#"{"uniqueItems": true}"#, "[100, 1.0e2]", false),
    ] {
        let (faults, steps) = judge(&number(schema), &number(value));
        assert!(faults.is_empty() == is_valid && steps < 1000, "{schema} {value}: {faults} {steps}");
    }
    let big: Value = (0..49_000).map(|n| number(&format!("1{n:030}"))).collect();
    assert_eq!(judge(&json!({"uniqueItems": true}), &big).0, "");
}

#[test]
fn refuses_definitions_that_double() {
    let doubling = |first: Value| {
        let level = |n: usize| json!({"$ref": format!("#/$defs/{n}")});
        let levels = (1..=26).map(|n| (n.to_string(), json!({"anyOf": [level(n - 1), level(n - 1)]})));
        json!({"$ref": "#/$defs/26", "$defs": levels.chain([("0".into(), first)]).collect::<Value>()})
    };
    let error = Schema::new(&doubling(json!({"type": "null"})), true).check().unwrap_err();
    assert_eq!(error, "schema: its $refs expand to more than 1000000 subschemas");

    // Recursion hides the doubling from that check, but not from the remembered verdicts.
    let (faults, steps) = judge(&doubling(json!({"type": "array", "items": {"$ref": "#"}})), &json!([true]));
    assert!(faults.starts_with('v') && steps <= 5_000_000, "{faults}");
    assert_eq!(judge(&doubling(json!({"type": "array", "items": {"$ref": "#"}})), &json!([[]])).0, "");
}

#[test]
fn a_dynamic_reference_follows_the_way_that_reached_it() {
    let list_of = |kind: &str| json!({"$id": kind, "$ref": "list", "$defs": {"item": {"$dynamicAnchor": "item", "type": kind}}});
    let list = json!({"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"item": {"$dynamicAnchor": "item"}}});
    let schema = json!({
        "properties": {"flags": list_of("boolean"), "rows": list_of("object"), "any": list},
    });
    assert_eq!(judge(&schema, &json!({"flags": [true], "rows": [{}], "any": [1]})).0, "");
    assert_eq!(judge(&schema, &json!({"rows": [true]})).0, r#"v/rows/0: the value is not of type "object""#);
}

#[test]
fn refuses_dynamic_scopes_that_double() {
    let doubling = |levels: usize, last: Value| {
        let level = |n: usize| {
            let side = |side| json!({"$id": format!("{side}{n}"), "$dynamicAnchor": format!("a{n}"), "$ref": format!("/#/$defs/{}", n + 1)});
            (n.to_string(), json!({"anyOf": [side("left"), side("right")]}))
        };
        let levels: Value = (0..levels).map(level).chain([(levels.to_string(), last)]).collect();
        Schema::new(&json!({"$ref": "#/$defs/0", "$defs": levels}), true).check()
    };
    assert_eq!(doubling(8, json!({})), Ok(()));
    let too_large = "schema: its dynamic anchors expand it by more than 2 MiB";
    assert_eq!(doubling(16, json!({})).unwrap_err(), too_large);
    assert_eq!(doubling(8, json!({"enum": Vec::from_iter(0..20_000)})).unwrap_err(), too_large);
    let too_many = "schema: declares more than 16 dynamic anchors more than once";
    assert_eq!(doubling(17, json!({})).unwrap_err(), too_many);
}

#[test]
fn a_long_chain_of_references_does_not_overflow_the_stack() {
    for keyword in ["allOf", "anyOf"] {
        let link = |n: usize| (n.to_string(), json!({keyword: [{"$ref": format!("#/$defs/{}", n + 1)}]}));
        let chain = |length: usize| {
            let links: Value = (0..length).map(link).chain([(length.to_string(), json!(false))]).collect();
            json!({"$ref": "#/$defs/0", "$defs": links})
        };
        assert!(judge(&chain(5000), &json!(1)).0.contains("too much work"));
        assert!(judge(&chain(155), &json!(1)).0.starts_with("v: the value"));
    }
    assert_eq!(judge(&json!({"$ref": "#", "minimum": 2}), &json!(2)).0, "");
}

#[test]
fn says_what_to_fix() {
    for (schema, value, expected) in [
        (
            "{anyOf: [{type: string, maxLength: 1}, {type: 'null'}]}",
            json!("ab"),
            "v: the value is longer than 1 characters",
        ),
        (
            "{oneOf: [{properties: {k: {const: a}}}, {properties: {k: {const: b}}}]}",
            json!({"k": "c"}),
            r#"v: the value fits none of the alternatives: "k" is not one of ["a"]; "k" is not one of ["b"]"#,
        ),
        (
            "{properties: {a: {}}, additionalProperties: false}",
            json!({"b/": 1}),
            r#"v/b~1: is not a property of this object, which takes "a""#,
        ),
        ("{format: date}", json!("2026-02-30"), r#"v: the value is not a "date""#),
        ("{type: integer, maximum: 100}", json!("500"), "v: the value is greater than the maximum of 100"),
    ] {
        assert_eq!(judge(&yaml(schema), &value).0, expected);
    }
    let error = Schema::new(&yaml("{properties: {a: {minimum: x}}}"), true).check().unwrap_err();
    assert!(error.starts_with("schema/properties/a/minimum: must be a number"), "{error}");
}
