//! Maps XML Schema's built-in simple types, and the facets that restrict them, to JSON Schema.

use std::sync::Arc;

use outrigger_formats::{
    excerpt, json,
    xml::tree::{Element, Name},
};
use outrigger_rest::soap::{
    ENCODING, ENCODING_1_2, XSD,
    types::{Content, Field, Scalar},
};
use serde_json::{Map, Value, json};

const MAX_ENUM: usize = 2000;
const STRINGS: &str = "string normalizedString token language Name NCName NMTOKEN NMTOKENS ID IDREF IDREFS \
    ENTITY ENTITIES QName NOTATION anyURI anySimpleType gYear gYearMonth gMonth gMonthDay gDay";

/// Every built-in type. `anyType` must come first, so that its index is `ANY`.
pub(super) fn all() -> Vec<(Name, Content)> {
    let text = |more: Value| (Scalar::String, more);
    let integer = |more: Value| (Scalar::Integer, more);
    let range = |minimum: i64, maximum: i64| integer(json!({"minimum": minimum, "maximum": maximum}));
    let groups = [
        (STRINGS, text(json!({}))),
        ("boolean", (Scalar::Boolean, json!({}))),
        ("decimal float double", (Scalar::Number, json!({}))),
        ("integer long", integer(json!({}))),
        ("int", range(i32::MIN.into(), i32::MAX.into())),
        ("short", range(i16::MIN.into(), i16::MAX.into())),
        ("byte", range(i8::MIN.into(), i8::MAX.into())),
        ("unsignedInt", range(0, u32::MAX.into())),
        ("unsignedShort", range(0, u16::MAX.into())),
        ("unsignedByte", range(0, u8::MAX.into())),
        ("nonNegativeInteger unsignedLong", integer(json!({"minimum": 0}))),
        ("positiveInteger", integer(json!({"minimum": 1}))),
        ("nonPositiveInteger", integer(json!({"maximum": 0}))),
        ("negativeInteger", integer(json!({"maximum": -1}))),
        ("dateTime dateTimeStamp timeInstant", text(json!({"format": "date-time"}))),
        ("date", text(json!({"format": "date"}))),
        ("time", text(json!({"format": "time"}))),
        ("duration", text(json!({"format": "duration"}))),
        ("base64Binary base64", text(json!({"contentEncoding": "base64"}))),
        ("hexBinary", text(json!({"contentEncoding": "base16"}))),
    ];
    let simple = groups.into_iter().flat_map(|(names, (scalar, more))| {
        let content = simple(scalar, more);
        names.split_whitespace().map(move |name| (Name::new(XSD, name), content.clone()))
    });
    let any = ["anyType", "ur-type", "Struct"].map(|name| (Name::new(XSD, name), Content::Any));
    let arrays =
        [ENCODING, ENCODING_1_2].map(|it| (Name::new(it, "Array"), Content::Array(item(Field::default()))));
    any.into_iter().chain(simple).chain(arrays).collect()
}

/// The item field of a SOAP-encoded array. Its element name does not matter.
pub(super) fn item(field: Field) -> Arc<Field> {
    let name = if field.name.local.is_empty() { Name::new("", "item") } else { field.name };
    Arc::new(Field { key: name.local.clone(), name, kind: field.kind, is_nillable: true, ..Field::default() })
}

pub(super) fn simple(scalar: Scalar, more: Value) -> Content {
    let name = match scalar {
        Scalar::String => "string",
        Scalar::Integer => "integer",
        Scalar::Number => "number",
        Scalar::Boolean => "boolean",
    };
    let mut schema = Map::from_iter([("type".into(), name.into())]);
    schema.extend(more.as_object().cloned().unwrap_or_default());
    Content::Simple(scalar, schema.into())
}

/// Applies a restriction's facets. A pattern is described but not enforced: XSD has its own regex dialect.
pub(super) fn restrict(scalar: Scalar, base: &Map<String, Value>, restriction: &Element) -> Content {
    let parse = |scalar: Scalar, text: &str| {
        json::parse::<Value>(&scalar.json(text)?).ok().filter(|value| !value.is_null())
    };
    let is_number = matches!(scalar, Scalar::Integer | Scalar::Number);
    // Length facets of binary data count bytes, so they do not apply to its encoded text.
    let is_text = scalar == Scalar::String && !base.contains_key("contentEncoding");
    let (mut schema, mut values) = (base.clone(), Vec::new());
    for facet in &restriction.children {
        let Some((_, text)) = facet.attributes.iter().find(|(name, _)| &*name.local == "value") else {
            continue;
        };
        let bound = parse(Scalar::Number, text).filter(|_| is_number);
        let length = text.trim().parse::<u32>().ok().filter(|_| is_text).map(Value::from);
        let (keywords, value): (&[&str], _) = match &*facet.name.local {
            "enumeration" => {
                values.extend(parse(scalar, text));
                continue;
            }
            "minInclusive" => (&["minimum"], bound),
            "maxInclusive" => (&["maximum"], bound),
            "minExclusive" => (&["exclusiveMinimum"], bound),
            "maxExclusive" => (&["exclusiveMaximum"], bound),
            "length" => (&["minLength", "maxLength"], length),
            "minLength" => (&["minLength"], length),
            "maxLength" => (&["maxLength"], length),
            "pattern" => (&["description"], Some(format!("Matches {}", excerpt(text, 200)).into())),
            _ => continue,
        };
        schema.extend(keywords.iter().filter_map(|keyword| Some((keyword.to_string(), value.clone()?))));
    }
    if (1..=MAX_ENUM).contains(&values.len()) {
        schema.insert("enum".into(), indexmap::IndexSet::<Value>::from_iter(values).into_iter().collect());
    }
    Content::Simple(scalar, schema.into())
}
