use super::*;

/// The published schema of an argument of the type `T0`.
fn published(types: &str) -> (Offer, Value) {
    let offer = imported(shop_with(types, "<x:element name='top' type='s:T0'/>"));
    let schema = offer.tools[0].definition()["inputSchema"]["properties"]["top"].clone();
    (offer, schema)
}

fn optional(count: usize) -> String {
    (0..count).map(|n| format!("<x:element name='optional{n}' type='x:string' minOccurs='0'/>")).collect()
}

/// Types that each hold the next one, and `width` optional fields. The last one requires `key`.
fn chain(levels: usize, width: usize, min_occurs: u8) -> String {
    let kind = |n, field: &str| {
        format!(
            "<x:complexType name='T{n}'><x:sequence>{}{field}</x:sequence></x:complexType>",
            optional(width)
        )
    };
    let next = |n| format!("<x:element name='next' type='s:T{}' minOccurs='{min_occurs}'/>", n + 1);
    String::from_iter((0..levels).map(|n| kind(n, &next(n))))
        + &kind(levels, "<x:element name='key' type='c:Size'/>")
}

/// A value with just what `schema` requires.
fn least(schema: &Value) -> Value {
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match schema.get("enum") {
        Some(values) => values[0].clone(),
        None => required.map(|key| (key, least(&schema["properties"][key]))).collect(),
    }
}

#[test]
fn what_a_large_schema_requires_is_enough_for_a_request() {
    for (levels, width) in [(2, 2000), (5, 300), (20, 0), (30, 400)] {
        let (offer, schema) = published(&chain(levels, width, 1));
        assert!(sent(&offer, json!({"top": least(&schema)})).contains("<ns1:key>S</ns1:key>"));
        assert!(schema.to_string().len() < 100_000);
    }
}

#[test]
fn an_optional_field_is_published_with_what_it_requires() {
    let (_, schema) = published(&chain(4, 400, 0));
    let last = schema.pointer(&"/properties/next".repeat(4)).unwrap();
    assert_eq!(last["required"], json!(["key"]));
    assert!(last["description"].as_str().unwrap().ends_with("optional398, optional399."), "{last}");
}

#[test]
fn a_large_schema_publishes_what_a_subtype_requires() {
    let types = format!(
        "<x:complexType name='T0' abstract='true'><x:sequence>{}</x:sequence></x:complexType>
         <x:complexType name='Crate'><x:complexContent><x:extension base='s:T0'>
           <x:sequence><x:element name='key' type='x:int'/></x:sequence>
         </x:extension></x:complexContent></x:complexType>",
        optional(2000)
    );
    let (_, schema) = published(&types);
    assert_eq!(least(&schema), json!({"@xsi:type": "Crate"}));
    assert_eq!(schema["properties"]["key"]["description"], "Of Crate. Required if @xsi:type is Crate.");
}

#[test]
fn skips_an_operation_whose_required_fields_cannot_be_published() {
    let offer = imported(shop_with(&chain(40, 0, 1), "<x:element name='top' type='s:T0'/>"));
    assert_eq!(offer.skipped[0].reason, "its required fields need more than 1 MiB of schema, or 36 levels");
}
